//! Sample models of every kind, trained for a few steps on simulated data. `meltwatch doctor`
//! checks with them that a machine can train and serve.

use super::{MELTING_ISOTHERM_C, build, sketch};
use crate::emission::train::{EmissionConfig, EmissionTask};
use crate::emission::{Build, Cutting, LayerSections, Pipeline};
use crate::error::Result;
use crate::learn::config::Config;
use crate::learn::{Lineage, ModelKind, Processor, Supervisor, TrainedModel, random};
use crate::porosity::labels::FrameAnnotation;
use crate::porosity::train::{PorosityConfig, PorosityTask, Sample};
use crate::porosity::{Frame, Label, Position};

const FRAMES: i32 = 16;
const FRAMES_PER_LAYER: i32 = 4;
/// One frame in this many is porous.
const POROUS_PERIOD: i32 = 3;

const EMISSION_LAYERS: u32 = 4;
const EMISSION_EPOCHS: u32 = 3;
const PART_SIZE_MM: f32 = 4.0;
const SECTION_READINGS: u32 = 125;

/// A model to train.
#[derive(Clone, Copy)]
pub struct Specimen {
    /// The heading of its results.
    pub title: &'static str,
    kind: ModelKind,
    /// The training settings that differ from the defaults, as a JSON object.
    settings_json: &'static str,
}

impl Specimen {
    /// Whether its training uses the `processor` that is passed to [`train`].
    pub fn can_train_on_gpu(&self) -> bool {
        match self.kind {
            ModelKind::Porosity => true,
            ModelKind::Emission => false,
        }
    }
}

/// The models that train quickly on any machine.
pub const SMALL: [Specimen; 8] = [
    Specimen {
        title: "Porosity, default",
        kind: ModelKind::Porosity,
        settings_json: r#"{"fit.epochs": 3, "split.folds": 2}"#,
    },
    Specimen {
        title: "Porosity, compact on jet",
        kind: ModelKind::Porosity,
        settings_json: r#"{"preset": "paper", "fit.epochs": 2, "network": "compact"}"#,
    },
    Specimen {
        title: "Emission, default",
        kind: ModelKind::Emission,
        settings_json: "{}",
    },
    Specimen {
        title: "Emission, design 2",
        kind: ModelKind::Emission,
        settings_json: r#"{"preset": "paper"}"#,
    },
    Specimen {
        title: "Emission, Bi-LSTM",
        kind: ModelKind::Emission,
        settings_json: r#"{"preset": "paper", "network": "bi_lstm", "activation": "selu"}"#,
    },
    Specimen {
        title: "Emission, MLP",
        kind: ModelKind::Emission,
        settings_json: r#"{"preset": "paper", "network": "mlp", "activation": "relu"}"#,
    },
    Specimen {
        title: "Emission, 1D CNN",
        kind: ModelKind::Emission,
        settings_json: r#"{"preset": "paper", "network": "cnn1d"}"#,
    },
    Specimen {
        title: "Emission, 2D CNN",
        kind: ModelKind::Emission,
        settings_json: r#"{"preset": "paper", "network": "cnn2d"}"#,
    },
];

/// On a CPU, this one takes about a minute and 5 GB.
pub const VGG16: Specimen = Specimen {
    title: "Porosity, VGG16",
    kind: ModelKind::Porosity,
    settings_json: r#"{"preset": "paper", "fit.epochs": 1}"#,
};

/// Trains one sample model. Only porosity models use `processor`.
pub fn train(
    specimen: Specimen,
    processor: Processor,
    supervisor: &dyn Supervisor,
) -> Result<TrainedModel> {
    let settings = serde_json::from_str(specimen.settings_json)?;
    let lineage = Lineage {
        simulated: true,
        ..Lineage::default()
    };
    match specimen.kind {
        ModelKind::Porosity => {
            let config = PorosityConfig::resolve(&settings)?;
            train_porosity(&config, processor, &lineage, supervisor)
        }
        ModelKind::Emission => {
            let config = EmissionConfig::resolve(&settings)?;
            train_emission(config, &lineage, supervisor)
        }
    }
}

fn train_porosity(
    config: &PorosityConfig,
    processor: Processor,
    lineage: &Lineage,
    supervisor: &dyn Supervisor,
) -> Result<TrainedModel> {
    let preprocessing = config.preprocessing(MELTING_ISOTHERM_C);
    let mut random = random(0, &[]);

    let mut samples = Vec::new();
    for index in 0..FRAMES {
        let is_porous = index % POROUS_PERIOD == 0;
        let frame = Frame::celsius(sketch::frame(is_porous, &mut random));
        let annotation = FrameAnnotation {
            label: Some(if is_porous { Label::Bad } else { Label::Good }),
            pore_size_mm: None,
            position: Position {
                layer: Some(index / FRAMES_PER_LAYER),
                ..Position::default()
            },
        };
        let name = index.to_string();
        let sample = Sample::new("sketch", &name, &frame, &annotation, &preprocessing)?;
        samples.push(sample);
    }

    let task = PorosityTask {
        config,
        preprocessing,
        samples: &samples,
        temperature_scale: None,
        first_weights: None,
        processor,
        lineage,
        supervisor,
    };
    task.train()
}

fn train_emission(
    mut config: EmissionConfig,
    lineage: &Lineage,
    supervisor: &dyn Supervisor,
) -> Result<TrainedModel> {
    config.fit.epochs = EMISSION_EPOCHS;
    let settings = build::Settings {
        size_mm: PART_SIZE_MM,
        ..build::Settings::default()
    };
    let cutting = Cutting {
        section_readings: SECTION_READINGS,
        ..Cutting::default()
    };

    let layers = (1..=EMISSION_LAYERS).map(|layer| simulate_layer(&settings, &cutting, layer));
    let build = Build {
        parts: vec![settings.part(0)],
        layers: layers.collect(),
        episodes: None,
    };

    let task = EmissionTask {
        config: &config,
        builds: &[build],
        cutting: &cutting,
        lineage,
        supervisor,
    };
    task.train()
}

/// Simulates one layer of the first part, and cuts it into sections.
fn simulate_layer(settings: &build::Settings, cutting: &Cutting, layer: u32) -> LayerSections {
    let recording = settings.record(0..1, layer);
    let mut pipeline = Pipeline::new(cutting, Some(build::BITS_PER_MM.into()), Vec::new());
    let sections = pipeline.push(&recording.readings, true);
    LayerSections {
        part: "1".into(),
        layer: layer as i32,
        sections: sections.into_iter().map(|(_, section)| section).collect(),
        end: Some(pipeline.layer_end(0)),
    }
}
