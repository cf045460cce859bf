//! A made-up part with a scan pattern of three layers, and faults injected into it.

use proptest::prelude::*;
use rand_distr::StandardNormal;

use super::AlarmCause::{
    Dead, Drift, FewReadings, Level, Limit, Local, Reference as OffReference, Saturated, Stuck,
    Weakened,
};
use super::AlarmKind::{Cold, Hot, Sensor};
use super::*;
use crate::emission::parts::{Part, PartParameters};
use crate::emission::{Build, LayerEnd, LayerSections, Section, Series, Statistics};

const LAYERS: i32 = 70;
const SECTIONS: usize = 48;
const READINGS: usize = 40;
/// Of one reading. A section's mean has a sixth of it.
const NOISE: f32 = 24.0;

/// A cool contour, and a hot corner whose place depends on the pattern.
fn true_level(layer: i32, share: f32) -> f32 {
    let corner = [0.3, 0.6, 0.85][layer.rem_euclid(3) as usize];
    let contour = if share < 0.06 { -90.0 } else { 0.0 };
    300.0 + contour + 70.0 * (-((share - corner) / 0.05).powi(2)).exp()
}

/// `fault` may change each layer's readings.
fn build(fault: impl Fn(i32, &mut Vec<f32>)) -> Build {
    let layer = |layer: i32| {
        let mut random = crate::learn::random(3, &[layer as u64]);
        let mut normal = || rand::RngExt::sample::<f32, _>(&mut random, StandardNormal);
        let offset = 3.0 * normal();
        let count = SECTIONS * READINGS + 3 * layer as usize;
        let reading =
            |i: usize| true_level(layer, i as f32 / count as f32) + offset + NOISE * normal();
        let mut readings: Vec<f32> = (0..count).map(reading).collect();
        fault(layer, &mut readings);
        let section = |readings: &[f32]| Section {
            statistics: Statistics::of(readings),
            ..Section::default()
        };
        let remainder = (readings.len() % READINGS) as f32 / READINGS as f32;
        LayerSections {
            sections: readings.chunks_exact(READINGS).map(section).collect(),
            end: Some(LayerEnd {
                remainder,
                longest_unlit: 0.0,
            }),
            ..LayerSections::new("1", layer)
        }
    };
    let parameters = PartParameters {
        power_w: 200.0,
        speed_mm_s: 800.0,
        ..PartParameters::default()
    };
    Build {
        parts: vec![Part {
            part: "1".into(),
            parameters,
        }],
        layers: (1..=LAYERS).map(layer).collect(),
        episodes: None,
    }
}

fn scale(readings: &mut [f32], factor: f32) {
    readings.iter_mut().for_each(|reading| *reading *= factor);
}

fn scaled(factor: impl Fn(i32) -> f32) -> Build {
    build(|layer, readings| scale(readings, factor(layer)))
}

fn excursions(build: Build, calibration: &AlarmCalibration) -> Vec<(i32, Excursion)> {
    let builds = [build];
    let mut all = Vec::new();
    for span in Series::new(&builds, false, calibration).spans {
        let rules = calibration.rules(span.parameters, None);
        let mut monitor = LayerMonitor::default();
        let sections = &span.layer.sections;
        let check =
            |section: &Section| monitor.step(section, None, span.expectation.as_ref(), &rules);
        let checks: Vec<Check> = sections.iter().map(check).collect();
        let found = Excursions::of_layer(sections, &checks, true)
            .into_iter()
            .chain(span.fault);
        all.extend(found.map(|excursion| (span.layer.layer, excursion)));
    }
    all
}

/// The alarms once the pattern has been learned, without a model.
fn alarms(build: Build) -> Vec<(i32, AlarmKind, AlarmCause)> {
    let all = excursions(build, &AlarmCalibration::default())
        .into_iter()
        .filter(|(layer, _)| *layer > 6);
    all.map(|(layer, excursion)| (layer, excursion.signal.kind, excursion.signal.cause))
        .collect()
}

fn layers_of(alarms: &[(i32, AlarmKind, AlarmCause)], wanted: AlarmKind) -> Vec<i32> {
    assert!(
        alarms.iter().all(|&(_, kind, _)| kind == wanted),
        "{alarms:?}"
    );
    let mut layers: Vec<i32> = alarms.iter().map(|&(layer, ..)| layer).collect();
    layers.dedup();
    layers
}

fn calibration_of(build: Build) -> AlarmCalibration {
    let builds = [build];
    let series = Series::new(&builds, false, &AlarmCalibration::default());
    let layers = series.spans.iter().map(|span| ReferenceLayer {
        layer: span.layer.layer,
        level: span.healthy_level.unwrap(),
        expectation: span.expectation.as_ref(),
    });
    let reference = Reference::of(series.spans[0].parameters, layers.collect()).unwrap();
    AlarmCalibration {
        references: vec![reference],
        ..AlarmCalibration::default()
    }
}

#[test]
fn the_pattern_is_learned_and_a_healthy_part_raises_nothing() {
    let builds = [scaled(|_| 1.0)];
    let series = Series::new(&builds, false, &AlarmCalibration::default());
    let later = series.rows.iter().filter(|row| row.layer > 20.0);
    let gaps = later.map(|row| (row.statistics.mean - row.expected.unwrap().own).powi(2));
    // The noise alone gives 4.8, and the layer below about 25.
    let rmse = crate::learn::metrics::mean(gaps).sqrt();
    assert!(rmse < 6.5, "{rmse}");
    for span in &series.spans[20..] {
        assert!(
            span.expectation
                .as_ref()
                .unwrap()
                .sections()
                .abs_diff(span.rows.len())
                <= 1
        );
    }
    assert_eq!(alarms(scaled(|_| 1.0)), []);
}

#[test]
fn a_layer_with_many_dark_starts_is_compared_at_the_right_places() {
    // A fifth of layer 30's readings were dark, so its corner comes several sections early.
    let mut build = build(|layer, readings| {
        let mut numbers = 0..;
        readings.retain(|_| layer != 30 || numbers.next().unwrap() % 5 != 0);
    });
    build.layers[29]
        .sections
        .iter_mut()
        .for_each(|section| section.dark = 0.25);
    let builds = [build];
    let series = Series::new(&builds, false, &AlarmCalibration::default());
    let gaps = series.rows[series.spans[29].rows.clone()]
        .iter()
        .map(|row| row.statistics.mean - row.expected.unwrap().own);
    assert!(
        gaps.clone().all(|gap| gap.abs() < 20.0),
        "{:?}",
        gaps.collect::<Vec<_>>()
    );
}

#[test]
fn a_hot_stretch_has_its_extent_and_height_and_alarms_for_as_long_as_it_returns() {
    let stretch = 20 * READINGS..26 * READINGS;
    let faulty = |layers: std::ops::Range<i32>| {
        build(|layer, readings| {
            scale(
                &mut readings[stretch.clone()],
                if layers.contains(&layer) { 1.15 } else { 1.0 },
            )
        })
    };
    let found = excursions(faulty(30..31), &AlarmCalibration::default());
    let [(30, alarm)] = found[found.partition_point(|(layer, _)| *layer <= 6)..] else {
        panic!("{found:?}")
    };
    let peak = alarm.peak.unwrap();
    assert_eq!((alarm.signal.kind, alarm.signal.cause), (Hot, Local));
    assert!(
        (20..=23).contains(&alarm.section) && (26..=31).contains(&alarm.cleared_section.unwrap()),
        "{alarm:?}"
    );
    assert!(
        (20..26).contains(&peak.section) && (40.0..65.0).contains(&peak.height),
        "{peak:?}"
    );

    assert_eq!(
        layers_of(&alarms(faulty(30..60)), Hot),
        Vec::from_iter(30..60)
    );
}

#[test]
fn a_lasting_step_keeps_alarming_and_leaves_no_trace() {
    for (factor, kind) in [(1.15, Hot), (1.4, Hot), (0.7, Cold)] {
        let found = alarms(scaled(|layer| {
            if (20..60).contains(&layer) {
                factor
            } else {
                1.0
            }
        }));
        assert_eq!(layers_of(&found, kind), Vec::from_iter(20..60), "{factor}");
    }
}

#[test]
fn a_lasting_step_outlasts_a_change_of_cross_section() {
    let found = alarms(build(|layer, readings| {
        scale(readings, if layer >= 30 { 1.15 } else { 1.0 });
        if layer >= 40 {
            *readings = readings
                .iter()
                .flat_map(|&reading| [reading, reading + 1.0])
                .collect();
        }
    }));
    let is_hot = |layer: i32| {
        found
            .iter()
            .any(|&(own, kind, _)| (own, kind) == (layer, Hot))
    };
    assert!((42..=LAYERS).all(is_hot), "{found:?}");
}

#[test]
fn one_section_that_is_far_too_hot_alarms() {
    for start in [0, 15, 30].map(|late| 20 * READINGS + late) {
        let found = alarms(build(|layer, readings| {
            scale(
                &mut readings[start..start + READINGS],
                if layer == 30 { 3.0 } else { 1.0 },
            );
        }));
        assert_eq!(found, [(30, Hot, Local)], "{start}");
    }
}

#[test]
fn a_cold_layer_taints_no_later_one() {
    assert_eq!(
        alarms(scaled(|layer| if layer == 30 { 0.4 } else { 1.0 })),
        [(30, Cold, Level)]
    );
    assert_eq!(
        alarms(scaled(|layer| if layer == 1 { 0.4 } else { 1.0 })),
        []
    );
}

#[test]
fn drifts_are_caught_however_slow() {
    let first_alarm =
        |per_layer: f32| alarms(scaled(|layer| 1.0 + per_layer * (layer - 10).max(0) as f32))[0];
    assert!(
        matches!(first_alarm(0.01), (12..=18, Hot, Drift | Level)),
        "{:?}",
        first_alarm(0.01)
    );
    assert!(
        matches!(first_alarm(-0.002), (_, Cold, Drift | OffReference)),
        "{:?}",
        first_alarm(-0.002)
    );
}

#[test]
fn only_the_training_builds_show_a_part_that_is_hot_from_its_first_layer() {
    let calibration = calibration_of(scaled(|_| 1.0));
    let hot_layers = |factor: fn(i32) -> f32| {
        let all = excursions(scaled(factor), &calibration).into_iter();
        let is_of_whole_layer = |(_, excursion): &(i32, Excursion)| excursion.signal.cause != Local;
        let mut layers: Vec<i32> = all
            .filter(is_of_whole_layer)
            .map(|(layer, _)| layer)
            .collect();
        layers.dedup();
        layers
    };
    assert_eq!(alarms(scaled(|_| 1.25)), []);
    assert_eq!(hot_layers(|_| 1.0), [0; 0]);
    assert_eq!(
        hot_layers(|layer| if layer <= 2 { 1.25 } else { 1.0 }),
        [1, 2]
    );

    let found = excursions(
        scaled(|layer| if layer <= 40 { 1.25 } else { 1.0 }),
        &calibration,
    );
    let alarmed = |layer: i32| {
        found
            .iter()
            .any(|(own, excursion)| *own == layer && excursion.signal.kind == Hot)
    };
    assert!(
        (1..=40).all(alarmed) && found.iter().all(|(layer, _)| *layer <= 40),
        "{found:?}"
    );
}

#[test]
fn a_failing_sensor_is_called_that_wherever_in_a_section_it_fails() {
    type Fault = fn(f32) -> f32;
    let faults: [(AlarmCause, Fault); 5] = [
        (Dead, |_| 0.0),
        (Dead, |reading| reading / 100.0),
        (Stuck, |_| 290.0),
        (Saturated, |_| 4095.0),
        (Saturated, |reading| reading.min(280.0)),
    ];
    for (cause, fault) in faults {
        for start in [0, 3, 9, 20, 38].map(|late| 20 * READINGS + late) {
            let found = alarms(build(|layer, readings| {
                if layer == 30 {
                    readings[start..]
                        .iter_mut()
                        .for_each(|reading| *reading = fault(*reading));
                }
            }));
            assert!(
                matches!(found[..], [(30, Sensor, first)] if first == cause || first == Saturated),
                "{cause:?}: {found:?}"
            );
        }
    }
    let halved =
        build(|layer, readings| scale(&mut readings[900..], if layer == 30 { 0.5 } else { 1.0 }));
    assert_eq!(alarms(halved), [(30, Cold, Local), (30, Sensor, Weakened)]);
}

#[test]
fn a_long_outage_alarms_throughout_and_is_not_learned() {
    for fault in [Vec::clear, |readings: &mut Vec<f32>| readings.fill(0.0)] {
        let found = alarms(build(|layer, readings| {
            if (20..45).contains(&layer) {
                fault(readings);
            }
        }));
        let (during, after): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|&(layer, ..)| layer < 45);
        assert_eq!(layers_of(&during, Sensor), Vec::from_iter(20..45));
        // The part has grown meanwhile, so its pattern must be learned again.
        assert!(
            after
                .iter()
                .all(|&(layer, _, cause)| layer < 55 && cause == Local),
            "{after:?}"
        );
    }
}

#[test]
fn missing_readings_alarm_but_a_part_that_narrows_does_so_once() {
    let shortened = |layers: std::ops::Range<i32>| {
        let found = alarms(build(|layer, readings| {
            readings.truncate(if layers.contains(&layer) {
                800
            } else {
                usize::MAX
            })
        }));
        found
            .into_iter()
            .filter(|&(layer, kind, _)| kind == Sensor || layer > 40)
            .collect::<Vec<_>>()
    };
    assert_eq!(shortened(30..31), [(30, Sensor, FewReadings)]);
    assert_eq!(shortened(30..100), [(30, Sensor, FewReadings)]);

    let mut unlit = scaled(|_| 1.0);
    unlit.layers[29].end = Some(LayerEnd {
        remainder: 0.0,
        longest_unlit: 12.0,
    });
    assert_eq!(alarms(unlit), [(30, Sensor, FewReadings)]);
}

#[test]
fn a_sensor_that_keeps_dropping_out_alarms_on_every_layer() {
    let mut flickering = scaled(|_| 1.0);
    for layer in &mut flickering.layers[29..39] {
        layer.sections.truncate(SECTIONS * 2 / 3);
        layer
            .sections
            .iter_mut()
            .for_each(|section| section.dark = 0.5);
    }
    let found = alarms(flickering);
    assert!(
        (30..40).all(|layer| found.contains(&(layer, Sensor, FewReadings))),
        "{found:?}"
    );
}

#[test]
fn a_fixed_limit_needs_neither_a_model_nor_a_layer_below() {
    let mut build = scaled(|_| 1.0);
    build.parts[0].parameters.limit = Some(325.0);
    let found = excursions(build, &AlarmCalibration::default());
    assert_eq!(
        (found[0].0, found[0].1.signal.cause, found[0].1.signal.limit),
        (1, Limit, 325.0)
    );
    assert!((1..=LAYERS).all(|layer| found.iter().any(|(own, _)| *own == layer)));
}

#[test]
fn other_parameters_start_a_new_history() {
    let build = scaled(|_| 1.0);
    let parameters = build.parts[0].parameters;
    let history = History::of(
        build.layers.iter(),
        &AlarmCalibration::default().rules(&parameters, None),
    );
    assert!(history.expect(LAYERS + 1, &parameters).is_some());
    assert_eq!(
        history.expect(
            LAYERS + 1,
            &PartParameters {
                power_w: 250.0,
                ..parameters
            }
        ),
        None
    );
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    /// JSON has no NaN, so a number that is not finite would make its layer unreadable.
    #[test]
    fn whatever_the_readings_all_that_is_stored_reads_back(
        layers in prop::collection::vec(prop::collection::vec((prop_oneof![Just(0.0), Just(1e-30), -5.0..5.0_f32, -9e8..9e8_f32], any::<bool>()), 0..7), 1..14),
        limit in prop::option::of(-1.0..1.0),
    ) {
        fn reads_back<T: Serialize + serde::de::DeserializeOwned>(value: &T) -> bool {
            serde_json::from_value::<T>(serde_json::to_value(value).unwrap()).is_ok()
        }
        let parameters = PartParameters { limit, ..PartParameters::default() };
        let calibration = AlarmCalibration::default();
        let rules = calibration.rules(&parameters, Some(ForecastChart { smoothing: 0.4, width: 3.0 }));
        let mut history = History::default();
        for (layer, values) in (1..).zip(layers) {
            let section = |(value, varies): (f32, bool)| {
                let step = f32::from(varies) * (0.01 * value.abs()).max(0.3);
                Section { statistics: Statistics::of(&[value - step, value, value + step]), ..Section::default() }
            };
            let layer = LayerSections { sections: values.into_iter().map(section).collect(), ..LayerSections::new("1", layer) };
            let expectation = history.expect(layer.layer, &parameters);
            let mut monitor = LayerMonitor::default();
            let mut excursions = Excursions::default();
            for section in &layer.sections {
                let statistics = section.statistics;
                let next = crate::emission::Forecast { statistics, low: statistics, high: statistics };
                excursions.push(section, &monitor.step(section, Some(next), expectation.as_ref(), &rules));
                prop_assert!(reads_back(&monitor) && reads_back(&excursions), "{monitor:?} {excursions:?}");
            }
            let Conclusion { fault, profile } = history.conclude(&layer, LayerEnd::UNKNOWN, expectation.as_ref(), &rules);
            prop_assert!(reads_back(&expectation) && reads_back(&fault) && reads_back(&profile), "{expectation:?} {profile:?}");
            profile.into_iter().for_each(|profile| history.push(profile));
        }
    }
}
