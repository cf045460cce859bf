//! Estimating the memory that training needs, so that a run can be refused before it starts.

use super::cpu::{LANES, LSTM_MEMORY_PLANES};
use super::{Architecture, Layer, Stage};
use crate::error::{Code, Result};
use crate::limits;

const GIB: u64 = 1 << 30;
/// The weights themselves, their gradient, Adam's two moments, and the best epoch's weights.
const WEIGHT_COPIES: usize = 5;
/// A batch is held once as it was loaded, and once transposed into SIMD lanes.
const INPUT_COPIES: usize = 2;

impl Architecture {
    /// Refuses to train this many `networks` at once if they would exceed the memory limit.
    pub fn check_memory(&self, batch_size: usize, networks: usize) -> Result<()> {
        let activations: usize = self.stages().iter().map(stored_activations).sum();
        let values_per_example = activations + INPUT_COPIES * self.inputs();
        let examples = batch_size.next_multiple_of(LANES);
        let values_per_network = WEIGHT_COPIES * self.weights() + values_per_example * examples;
        let bytes = (size_of::<f32>() * networks * values_per_network) as u64;

        if bytes > limits::TRAINING_BYTES {
            let needed = bytes.div_ceil(GIB);
            let limit = limits::TRAINING_BYTES / GIB;
            return Err(Code::TooLarge.because(format!(
                "this run needs {needed} GiB, and the limit is {limit}; \
                 use a smaller network or batch, or fewer folds"
            )));
        }
        Ok(())
    }
}

/// About how many values a layer keeps of each example for the backward pass.
fn stored_activations(stage: &Stage) -> usize {
    let copies = match stage.layer {
        // An LSTM keeps every time step, even if its output holds only the last.
        Layer::Lstm { .. } => LSTM_MEMORY_PLANES * stage.input.width / stage.output.width,
        _ => 1,
    };
    stage.output.size() * copies
}
