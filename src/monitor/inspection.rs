//! Inspecting a frame: all that its verdict needs of its file, before the model runs.
//!
//! Small frames are inspected in batches. That spares each a change of thread, and their inputs then
//! reach the model together, which nearly halves its time for each.

use std::sync::Arc;

use bytes::Bytes;

use super::compute;
use crate::error::Result;
use crate::porosity::drift::FrameShifts;
use crate::porosity::{Frame, MeltPool, Position, Reason, TemperatureScale};
use crate::serving::{BatchWorker, Batcher, LoadedModel};
use crate::store::Hash;

/// A file of this size is worth two threads: one hashes it while the other decodes it.
const LARGE_FILE_BYTES: usize = 512 << 10;
/// The most small frames that one thread takes at once.
const FRAMES_PER_TASK: usize = 16;
/// The memory budget for bodies refuses requests long before so many frames wait.
const QUEUE_CAPACITY: usize = 1 << 16;

/// A frame, and the model that is to judge it.
pub struct Specimen {
    pub model: Arc<LoadedModel>,
    pub file: Bytes,
    pub scale: Option<TemperatureScale>,
    pub position: Position,
}

pub struct Inspection {
    pub input_sha256: Hash,
    pub decoded: DecodedFrame,
}

pub struct DecodedFrame {
    pub width_px: u32,
    pub height_px: u32,
    pub melt_pool: Option<MeltPool>,
    /// Why the model's score cannot be trusted for this frame.
    pub doubt: Option<Reason>,
    pub drift_scores: Option<FrameShifts>,
    pub model_inputs: Vec<f32>,
}

pub struct Inspector {
    small_frames: Batcher<SmallFrames>,
}

impl Inspector {
    /// Starts a worker for each core.
    pub fn spawn() -> Self {
        let workers = (0..rayon::current_num_threads()).map(|_| SmallFrames);
        Self {
            small_frames: Batcher::spawn("frames", QUEUE_CAPACITY, FRAMES_PER_TASK, workers),
        }
    }

    pub async fn inspect(&self, specimen: Specimen) -> Result<Inspection> {
        if specimen.file.len() < LARGE_FILE_BYTES {
            return self.small_frames.submit(specimen).await?;
        }
        let file = specimen.file.clone();
        let decoding = compute(move || specimen.decode());
        let hashing = compute(move || Ok(Hash::of(&file)));
        let (decoded, input_sha256) = tokio::try_join!(decoding, hashing)?;
        Ok(Inspection {
            input_sha256,
            decoded,
        })
    }
}

struct SmallFrames;

impl BatchWorker for SmallFrames {
    type Item = Specimen;
    type Output = Result<Inspection>;

    async fn run(&mut self, specimens: Vec<Specimen>) -> Result<Vec<Self::Output>> {
        compute(move || Ok(specimens.iter().map(Specimen::inspect).collect())).await
    }
}

impl Specimen {
    fn inspect(&self) -> Result<Inspection> {
        Ok(Inspection {
            input_sha256: Hash::of(&self.file),
            decoded: self.decode()?,
        })
    }

    fn decode(&self) -> Result<DecodedFrame> {
        let recipe = self.model.recipe.porosity()?;
        let frame = Frame::decode(&self.file, self.scale)?;
        frame.check_plausible(&self.file)?;
        let prepared = recipe.preprocessing.prepare(&frame, &self.position)?;
        Ok(DecodedFrame {
            width_px: frame.grid.width as u32,
            height_px: frame.grid.height as u32,
            melt_pool: frame.melt_pool(recipe.preprocessing.isotherm_c),
            doubt: recipe.undecidable_reason(&prepared),
            drift_scores: recipe.drift_scores(&prepared),
            model_inputs: recipe.preprocessing.inputs(&prepared),
        })
    }
}
