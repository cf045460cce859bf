//! The state of the alarms is stored as JSON, which has no NaN or infinity. One such number would
//! make its layer unreadable.

use proptest::collection::vec;
use proptest::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::emission::alarms::{
    AlarmCalibration, Excursions, ForecastChart, LayerConclusion, LayerHistory, LayerMonitor,
};
use crate::emission::parts::PartParameters;
use crate::emission::{Forecast, LayerEnd, LayerSections, Section, Statistics};

const CHART: ForecastChart = ForecastChart {
    smoothing: 0.4,
    width: 3.0,
};

/// A section whose mean is zero, tiny, small or huge, and whose readings may all be equal.
fn awkward_section() -> impl Strategy<Value = Section> {
    let mean = prop_oneof![Just(0.0), Just(1e-30), -5.0..5.0_f32, -9e8..9e8_f32];
    (mean, any::<bool>()).prop_map(|(mean, varies): (f32, bool)| {
        let step = if varies {
            (0.01 * mean.abs()).max(0.3)
        } else {
            0.0
        };
        Section {
            statistics: Statistics::of(&[mean - step, mean, mean + step]),
            ..Section::default()
        }
    })
}

fn reads_back<T: Serialize + DeserializeOwned>(value: &T) -> bool {
    let json = serde_json::to_value(value).unwrap();
    serde_json::from_value::<T>(json).is_ok()
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn whatever_the_readings_all_that_is_stored_reads_back(
        layers in vec(vec(awkward_section(), 0..7), 1..14),
        limit in prop::option::of(-1.0..1.0),
    ) {
        let parameters = PartParameters { limit, ..PartParameters::default() };
        let calibration = AlarmCalibration::default();
        let rules = calibration.rules(&parameters, Some(CHART));

        let mut history = LayerHistory::default();
        for (number, sections) in (1..).zip(layers) {
            let layer = LayerSections { sections, ..LayerSections::new("1", number) };
            let expectation = history.expect(number, &parameters);
            prop_assert!(reads_back(&expectation), "{expectation:?}");

            let mut monitor = LayerMonitor::default();
            let mut excursions = Excursions::default();
            for section in &layer.sections {
                let statistics = section.statistics;
                let next = Forecast { statistics, low: statistics, high: statistics };
                let check = monitor.step(section, Some(next), expectation.as_ref(), &rules);
                excursions.push(section, &check);
                prop_assert!(reads_back(&monitor), "{monitor:?}");
                prop_assert!(reads_back(&excursions), "{excursions:?}");
            }

            let LayerConclusion { fault, profile } =
                history.conclude(&layer, LayerEnd::UNKNOWN, expectation.as_ref(), &rules);
            prop_assert!(reads_back(&fault), "{fault:?}");
            prop_assert!(reads_back(&profile), "{profile:?}");
            if let Some(profile) = profile {
                history.push(profile);
            }
        }
    }
}
