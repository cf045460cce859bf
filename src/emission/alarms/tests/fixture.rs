//! A made-up part whose scan pattern repeats every three layers, and the alarms that it raises.

use std::ops::Range;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::emission::alarms::{
    AlarmCalibration, AlarmCause, AlarmKind, Excursion, Excursions, LayerMonitor, Reference,
    ReferenceLayer,
};
use crate::emission::parts::{Part, PartParameters};
use crate::emission::{Build, LayerEnd, LayerSections, Section, Series, Statistics};

pub const LAYERS: i32 = 70;
/// The pattern is learned during this many layers, which may raise false alarms.
pub const LEARNING_LAYERS: i32 = 6;
/// The number of sections in the lowest layers. The part grows slowly with its height.
pub const SECTIONS: usize = 48;
/// The number of readings in a section.
pub const READINGS: usize = 40;
/// The standard deviation of one reading. That of a section's mean is about a sixth of it.
const NOISE: f32 = 24.0;

/// An alarm's layer, kind and cause.
pub type AlarmSummary = (i32, AlarmKind, AlarmCause);

/// The signal without noise, at `progress` from 0 to 1 through a layer. It has a cool contour, and
/// a hot corner whose position depends on the scan pattern.
fn true_signal(layer: i32, progress: f32) -> f32 {
    let corner = [0.3, 0.6, 0.85][layer.rem_euclid(3) as usize];
    let contour = if progress < 0.06 { -90.0 } else { 0.0 };
    300.0 + contour + 70.0 * (-((progress - corner) / 0.05).powi(2)).exp()
}

fn healthy_readings(layer: i32) -> Vec<f32> {
    let mut random = crate::learn::random(3, &[layer as u64]);
    let mut normal = || random.sample::<f32, _>(StandardNormal);

    let offset = 3.0 * normal();
    let count = SECTIONS * READINGS + 3 * layer as usize;
    (0..count)
        .map(|i| true_signal(layer, i as f32 / count as f32) + offset + NOISE * normal())
        .collect()
}

fn cut_into_sections(layer: i32, readings: &[f32]) -> LayerSections {
    let sections = readings.chunks_exact(READINGS).map(|readings| Section {
        statistics: Statistics::of(readings),
        ..Section::default()
    });
    let end = LayerEnd {
        remainder: (readings.len() % READINGS) as f32 / READINGS as f32,
        longest_unlit: 0.0,
    };
    LayerSections {
        sections: sections.collect(),
        end: Some(end),
        ..LayerSections::new("1", layer)
    }
}

/// A build of the part. `inject_fault` gets each layer's number, and may change its readings.
pub fn build(inject_fault: impl Fn(i32, &mut Vec<f32>)) -> Build {
    let mut layers = Vec::new();
    for layer in 1..=LAYERS {
        let mut readings = healthy_readings(layer);
        inject_fault(layer, &mut readings);
        layers.push(cut_into_sections(layer, &readings));
    }

    let part = Part {
        part: "1".into(),
        parameters: PartParameters {
            power_w: 200.0,
            speed_mm_s: 800.0,
            ..PartParameters::default()
        },
    };
    Build {
        parts: vec![part],
        layers,
        episodes: None,
    }
}

pub fn healthy() -> Build {
    build(|_, _| {})
}

pub fn scale(readings: &mut [f32], factor: f32) {
    for reading in readings {
        *reading *= factor;
    }
}

/// A build in which each layer's readings are multiplied by its own factor.
pub fn scaled(factor_of_layer: impl Fn(i32) -> f32) -> Build {
    build(|layer, readings| scale(readings, factor_of_layer(layer)))
}

/// A build in which the readings of `layers` are multiplied by `factor`.
pub fn scaled_in(layers: Range<i32>, factor: f32) -> Build {
    scaled(|layer| if layers.contains(&layer) { factor } else { 1.0 })
}

/// All alarms of `build`, each with its layer.
pub fn excursions(build: Build, calibration: &AlarmCalibration) -> Vec<(i32, Excursion)> {
    let builds = [build];
    let mut all = Vec::new();
    for span in Series::new(&builds, false, calibration).spans {
        let rules = calibration.rules(span.parameters, None);
        let sections = &span.layer.sections;

        let mut monitor = LayerMonitor::default();
        let mut checks = Vec::new();
        for section in sections {
            checks.push(monitor.step(section, None, span.expectation.as_ref(), &rules));
        }

        let mut found = Excursions::of_layer(sections, &checks, true);
        found.extend(span.fault);
        for excursion in found {
            all.push((span.layer.layer, excursion));
        }
    }
    all
}

/// The alarms that `build` raises without a model, once its pattern has been learned.
pub fn alarms(build: Build) -> Vec<AlarmSummary> {
    excursions(build, &AlarmCalibration::default())
        .into_iter()
        .filter(|&(layer, _)| layer > LEARNING_LAYERS)
        .map(|(layer, excursion)| (layer, excursion.signal.kind, excursion.signal.cause))
        .collect()
}

/// The layers that have `alarms`. It asserts that all alarms are of `expected_kind`.
pub fn layers_of(alarms: &[AlarmSummary], expected_kind: AlarmKind) -> Vec<i32> {
    let mut layers = Vec::new();
    for &(layer, kind, _) in alarms {
        assert_eq!(kind, expected_kind, "{alarms:?}");
        layers.push(layer);
    }
    layers.dedup();
    layers
}

/// A calibration that has `build` as its reference.
pub fn calibration_of(build: Build) -> AlarmCalibration {
    let builds = [build];
    let series = Series::new(&builds, false, &AlarmCalibration::default());
    let layers = series.spans.iter().map(|span| ReferenceLayer {
        layer: span.layer.layer,
        level: span.healthy_level.unwrap(),
        expectation: span.expectation.as_ref(),
    });
    let reference = Reference::from_layers(series.spans[0].parameters, layers.collect()).unwrap();
    AlarmCalibration {
        references: vec![reference],
        ..AlarmCalibration::default()
    }
}
