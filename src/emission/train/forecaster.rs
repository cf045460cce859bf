//! A trained model as a whole: running it, and writing it as ONNX. The two must compute the same.

use super::linear::LinearModel;
use crate::emission::{EmissionRecipe, Statistics};
use crate::error::Result;
use crate::learn::onnx::Graph;
use crate::learn::{Engine, Lineage, ModelCard, ModelKind, Network, Optimiser};

/// As a number of frozen layers, this freezes all, so that an engine keeps no state for learning.
const ALL_LAYERS: usize = usize::MAX;
/// In the shape of an ONNX `Reshape`, this keeps the input's size on that axis.
const KEEP_AXIS: i64 = 0;

/// A network, and the linear model that it corrects, if any. Their outputs are added.
#[derive(Clone, Copy)]
pub struct Forecaster<'a> {
    pub network: &'a Network,
    pub linear: Option<&'a LinearModel>,
}

/// A [`Forecaster`] with the buffers to run it on one thread.
pub struct Predictor<'a> {
    engine: Engine,
    linear: Option<&'a LinearModel>,
}

impl<'a> Forecaster<'a> {
    pub fn predictor(self) -> Predictor<'a> {
        Predictor {
            engine: Engine::new(self.network.clone(), Optimiser::Adam, ALL_LAYERS),
            linear: self.linear,
        }
    }

    /// The bytes of the ONNX file, whose metadata holds `recipe` and `lineage`.
    pub fn to_onnx(self, recipe: &EmissionRecipe, lineage: &Lineage) -> Result<Vec<u8>> {
        let mut graph = Graph::default();
        let window_shape = [recipe.encoding.channels(), recipe.encoding.window];
        let window = graph.input("window", &window_shape);

        let input = self.network.architecture.input;
        let planes_shape = [
            KEEP_AXIS,
            input.channels as i64,
            input.height as i64,
            input.width as i64,
        ];
        let planes = graph.reshape(&window, &planes_shape);
        let mut output = graph.network(self.network, &planes, None);

        if let Some(linear) = self.linear {
            let flat = graph.node("Flatten", &[&window], []);
            let linear_output = graph.affine(&flat, &linear.weights, &linear.intercepts);
            output = graph.node("Add", &[&output, &linear_output], []);
        }

        let card = ModelCard::new(ModelKind::Emission, lineage, recipe);
        graph.finish(&output, "next", Statistics::COUNT, &card)
    }
}

impl Predictor<'_> {
    /// Takes the inputs of several windows, one after another, and returns their outputs likewise.
    pub fn predict(&mut self, inputs: &[f32]) -> Vec<f32> {
        let mut outputs = self.engine.predict(inputs);
        let Some(linear) = self.linear else {
            return outputs;
        };

        let inputs_by_window = inputs.chunks_exact(self.engine.network.architecture.inputs());
        let (outputs_by_window, _) = outputs.as_chunks_mut::<{ Statistics::COUNT }>();
        for (window_inputs, window_outputs) in inputs_by_window.zip(outputs_by_window) {
            let linear_outputs = linear.predict(window_inputs);
            for (output, linear_output) in window_outputs.iter_mut().zip(linear_outputs) {
                *output += linear_output;
            }
        }
        outputs
    }
}
