//! Models of every kind, trained for a few steps on simulated data, to check a machine with.

use super::{build, sketch};
use crate::emission::train::EmissionConfig;
use crate::emission::{self, Build, Cutting, LayerSections, Pipeline};
use crate::error::Result;
use crate::learn::config::Config;
use crate::learn::{Lineage, ModelKind, Processor, Supervisor, TrainedModel, random};
use crate::porosity::labels::FrameAnnotation;
use crate::porosity::train::{PorosityConfig, PorosityTask, Sample};
use crate::porosity::{Frame, Label, Position};

/// A name, the kind, and the settings as JSON.
pub type Specimen = (&'static str, ModelKind, &'static str);

pub const SMALL: [Specimen; 8] = [
    (
        "Porosity, default",
        ModelKind::Porosity,
        r#"{"fit.epochs": 3, "split.folds": 2}"#,
    ),
    (
        "Porosity, compact on jet",
        ModelKind::Porosity,
        r#"{"preset": "paper", "fit.epochs": 2, "network": "compact"}"#,
    ),
    ("Emission, default", ModelKind::Emission, "{}"),
    (
        "Emission, design 2",
        ModelKind::Emission,
        r#"{"preset": "paper"}"#,
    ),
    (
        "Emission, Bi-LSTM",
        ModelKind::Emission,
        r#"{"preset": "paper", "network": "bi_lstm", "activation": "selu"}"#,
    ),
    (
        "Emission, MLP",
        ModelKind::Emission,
        r#"{"preset": "paper", "network": "mlp", "activation": "relu"}"#,
    ),
    (
        "Emission, 1D CNN",
        ModelKind::Emission,
        r#"{"preset": "paper", "network": "cnn1d"}"#,
    ),
    (
        "Emission, 2D CNN",
        ModelKind::Emission,
        r#"{"preset": "paper", "network": "cnn2d"}"#,
    ),
];

/// On a CPU, this one takes about a minute and 5 GB.
pub const VGG16: Specimen = (
    "Porosity, VGG16",
    ModelKind::Porosity,
    r#"{"preset": "paper", "fit.epochs": 1}"#,
);

/// `processor` applies to porosity models.
pub fn train(
    (_, kind, settings): Specimen,
    processor: Processor,
    supervisor: &dyn Supervisor,
) -> Result<TrainedModel> {
    let (settings, lineage) = (
        serde_json::from_str(settings)?,
        Lineage {
            simulated: true,
            ..Lineage::default()
        },
    );
    match kind {
        ModelKind::Porosity => porosity(
            &PorosityConfig::resolve(&settings)?,
            processor,
            &lineage,
            supervisor,
        ),
        ModelKind::Emission => emission(EmissionConfig::resolve(&settings)?, &lineage, supervisor),
    }
}

fn porosity(
    config: &PorosityConfig,
    processor: Processor,
    lineage: &Lineage,
    supervisor: &dyn Supervisor,
) -> Result<TrainedModel> {
    let (preprocessing, mut random) = (config.preprocessing(1636.0), random(0, &[]));
    let sample = |i: i32| {
        let label = if i % 3 == 0 { Label::Bad } else { Label::Good };
        let described = FrameAnnotation {
            label: Some(label),
            pore_size_mm: None,
            position: Position {
                layer: Some(i / 4),
                ..Position::default()
            },
        };
        Sample::new(
            "sketch",
            &i.to_string(),
            &Frame::celsius(sketch::frame(label == Label::Bad, &mut random)),
            &described,
            &preprocessing,
        )
    };
    let samples = (0..16).map(sample).collect::<Result<Vec<_>>>()?;
    PorosityTask {
        config,
        preprocessing,
        samples: &samples,
        temperature_scale: None,
        first_weights: None,
        processor,
        lineage,
        supervisor,
    }
    .train()
}

fn emission(
    mut config: EmissionConfig,
    lineage: &Lineage,
    supervisor: &dyn Supervisor,
) -> Result<TrainedModel> {
    config.fit.epochs = 3;
    let (settings, cutting) = (
        build::Settings {
            size_mm: 4.0,
            ..build::Settings::default()
        },
        Cutting {
            section_readings: 125,
            ..Cutting::default()
        },
    );
    let layer = |layer: u32| {
        let mut pipeline = Pipeline::new(&cutting, Some(build::BITS_PER_MM.into()), Vec::new());
        let sections = pipeline.push(&settings.record(0..1, layer).readings, true);
        LayerSections {
            part: "1".into(),
            layer: layer as i32,
            sections: sections.into_iter().map(|(_, section)| section).collect(),
            end: Some(pipeline.layer_end(0)),
        }
    };
    let builds = [Build {
        parts: vec![settings.part(0)],
        layers: (1..=4).map(layer).collect(),
        episodes: None,
    }];
    emission::train::EmissionTask {
        config: &config,
        builds: &builds,
        cutting: &cutting,
        lineage,
        supervisor,
    }
    .train()
}
