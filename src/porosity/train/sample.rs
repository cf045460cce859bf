//! A labelled frame, reduced to what training needs.

use crate::error::Result;
use crate::porosity::input::{PreparedFrame, Preprocessing};
use crate::porosity::labels::FrameAnnotation;
use crate::porosity::{Frame, Label, MeltPool, SimulatedPool};

/// A labelled frame without its pixels. Training refers to a sample by its index in the task.
pub struct Sample {
    pub dataset: String,
    pub name: String,
    pub layer: Option<i32>,
    pub porous: bool,
    pub prepared: PreparedFrame,
    /// Absent for a picture without a temperature scale.
    pub melt_pool: Option<MeltPool>,
    pub simulated_pool: Option<SimulatedPool>,
    /// The standard deviation of the frame's valid pixels.
    pub(super) pixel_deviation: f64,
}

impl Sample {
    /// Prepares a frame for training. The sample starts without a simulated pool.
    pub fn new(
        dataset: &str,
        name: &str,
        frame: &Frame,
        annotation: &FrameAnnotation,
        preprocessing: &Preprocessing,
    ) -> Result<Self> {
        let prepared = preprocessing
            .prepare(frame, &annotation.position)
            .map_err(|error| error.in_file(name))?;
        Ok(Self {
            dataset: dataset.into(),
            name: name.into(),
            layer: annotation.position.layer,
            porous: annotation.label == Some(Label::Bad),
            prepared,
            melt_pool: frame.melt_pool(preprocessing.isotherm_c),
            simulated_pool: None,
            pixel_deviation: frame.standard_deviation(),
        })
    }

    /// Identifies the sample's layer among those of all datasets.
    pub(super) fn layer_key(&self) -> (&str, Option<i32>) {
        (&self.dataset, self.layer)
    }
}
