//! Models of every kind, trained for a few steps on simulated data, to check a machine with.

use serde_json::json;

use super::sketch;
use crate::error::Result;
use crate::learn::config::Config;
use crate::learn::{Lineage, Trained, Unsupervised, random};
use crate::porosity::labels::Described;
use crate::porosity::train::{PorosityConfig, Sample, Task};
use crate::porosity::{Frame, Label, Position};

type Specimen = (&'static str, fn() -> Result<Trained>);

pub const ALL: &[Specimen] =
    &[("Porosity, default", || porosity(&json!({ "fit.epochs": 3, "split.folds": 2 })))];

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
