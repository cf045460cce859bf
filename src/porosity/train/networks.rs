//! The two architectures. Both end in two logits: good, and porous.

use super::NetworkKind;
use crate::learn::{Activation, Architecture, Layer};
use crate::porosity::input::Preprocessing;

const RELU: Layer = Layer::Activation(Activation::Relu);

fn conv(filters: usize) -> Layer {
    Layer::Conv {
        filters,
        kernel: [3, 3],
    }
}

pub fn architecture(kind: NetworkKind, preprocessing: &Preprocessing) -> Architecture {
    let side = preprocessing.side_inputs();
    let join = (side > 0).then_some(Layer::Join);
    let mut layers = Vec::new();
    match kind {
        NetworkKind::Compact => {
            // Pooling before the rectifier gives the same values for a quarter of the work.
            layers.extend(
                [8, 16, 32]
                    .into_iter()
                    .flat_map(|filters| [conv(filters), Layer::MaxPool, RELU]),
            );
            layers.extend([Layer::MeanPool].into_iter().chain(join));
            layers.extend([
                Layer::Dropout { rate: 0.2 },
                Layer::Dense { units: 32 },
                RELU,
            ]);
        }
        NetworkKind::Vgg16 => {
            for (depth, filters) in [(2, 64), (2, 128), (3, 256), (3, 512), (3, 512)] {
                layers.extend([conv(filters), RELU].repeat(depth - 1));
                layers.extend([conv(filters), Layer::MaxPool, RELU]);
            }
            layers.extend(join);
            layers.extend([
                Layer::Dense { units: 4096 },
                RELU,
                Layer::Dense { units: 4096 },
                RELU,
                Layer::Dropout { rate: 0.5 },
            ]);
        }
    }
    layers.push(Layer::Dense { units: 2 });
    Architecture {
        input: preprocessing.image(),
        side,
        layers,
    }
}
