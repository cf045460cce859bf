//! Models of every kind, trained for a few steps on simulated data, to check a machine with.

use serde_json::json;

use super::{build, sketch};
use crate::emission::train::EmissionConfig;
use crate::emission::{self, Build, Cutting, LayerSections, Pipeline};
use crate::error::Result;
use crate::learn::config::Config;
use crate::learn::{Lineage, Trained, Unsupervised, random};
use crate::porosity::labels::Described;
use crate::porosity::train::{PorosityConfig, Sample, Task};
use crate::porosity::{Frame, Label, Position};

type Specimen = (&'static str, fn() -> Result<Trained>);

pub const ALL: &[Specimen] = &[
    ("Porosity, default", || porosity(&json!({ "fit.epochs": 3, "split.folds": 2 }))),
    ("Emission, default", || emission(&json!({}))),
    ("Emission, design 2", || emission(&json!({ "preset": "paper" }))),
    ("Emission, Bi-LSTM", || {
        emission(&json!({ "preset": "paper", "network": "bi_lstm", "activation": "selu" }))
    }),
    ("Emission, MLP", || emission(&json!({ "preset": "paper", "network": "mlp", "activation": "relu" }))),
    ("Emission, 1D CNN", || emission(&json!({ "preset": "paper", "network": "cnn1d" }))),
    ("Emission, 2D CNN", || emission(&json!({ "preset": "paper", "network": "cnn2d" }))),
];

fn porosity(changes: &serde_json::Value) -> Result<Trained> {
    let config = PorosityConfig::resolve(&serde_json::from_value(changes.clone())?)?;
    let (preprocessing, mut random) = (config.preprocessing(1636.0), random(0, &[]));
    let sample = |i: i32| {
        let label = if i % 3 == 0 { Label::Bad } else { Label::Good };
        let described = Described {
            label: Some(label),
            pore_size_mm: None,
            position: Position { layer: Some(i / 6), ..Position::default() },
        };
        Sample::new(
            "sketch",
            &i.to_string(),
            &Frame::celsius(sketch::frame(label == Label::Bad, &mut random)),
            &described,
            &preprocessing,
        )
    };
    let samples = (0..24).map(sample).collect::<Result<Vec<_>>>()?;
    let lineage = Lineage { simulated: true, ..Lineage::default() };
    Task {
        config: &config,
        preprocessing,
        samples: &samples,
        temperature_scale: None,
        first_weights: None,
        lineage: &lineage,
        supervisor: &Unsupervised,
    }
    .train()
}

fn emission(changes: &serde_json::Value) -> Result<Trained> {
    let mut config = EmissionConfig::resolve(&serde_json::from_value(changes.clone())?)?;
    config.fit.epochs = 3;
    let (settings, cutting) = (
        build::Settings { size_mm: 4.0, ..build::Settings::default() },
        Cutting { section_readings: 125, ..Cutting::default() },
    );
    let layer = |layer: u32| {
        let sections = Pipeline::new(&cutting, build::BITS_PER_MM.into(), Vec::new())
            .push(&settings.record(0..1, layer).readings, true);
        LayerSections {
            part: "1".into(),
            layer: layer as i32,
            sections: sections.into_iter().map(|(_, section)| section).collect(),
        }
    };
    let builds =
        [Build { parts: vec![settings.part(0)], layers: (1..=4).map(layer).collect(), episodes: None }];
    let lineage = Lineage { simulated: true, ..Lineage::default() };
    emission::train::Task {
        config: &config,
        builds: &builds,
        cutting: &cutting,
        lineage: &lineage,
        supervisor: &Unsupervised,
    }
    .train()
}
