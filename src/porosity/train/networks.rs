//! The two network architectures. Both end in two logits: one for good, and one for porous.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::learn::{Activation, Architecture, Layer};
use crate::porosity::input::Preprocessing;

const RELU: Layer = Layer::Activation(Activation::Relu);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NetworkKind {
    /// Three convolutions, global average pooling and one hidden dense layer.
    Compact,
    /// The paper's network.
    Vgg16,
}

impl NetworkKind {
    /// Returns how many layers have weights, apart from the output layer.
    pub(super) fn freezable_layers(self) -> usize {
        match self {
            Self::Compact => 4,
            Self::Vgg16 => 15,
        }
    }

    /// Returns this network's layers for the inputs that `preprocessing` makes.
    pub(super) fn architecture(self, preprocessing: &Preprocessing) -> Architecture {
        let side_input_len = preprocessing.side_input_len();

        let mut layers = self.feature_layers();
        if side_input_len > 0 {
            layers.push(Layer::Join);
        }
        layers.extend(self.hidden_dense_layers());
        layers.push(Layer::Dense { units: 2 });
        Architecture {
            input: preprocessing.image(),
            side: side_input_len,
            layers,
        }
    }

    /// Returns the layers that see only the image.
    ///
    /// Max pooling comes before ReLU, which gives the same values for a quarter of ReLU's work.
    fn feature_layers(self) -> Vec<Layer> {
        let convolution = |filters| Layer::Conv {
            filters,
            kernel: [3, 3],
        };
        let mut layers = Vec::new();
        match self {
            Self::Compact => {
                for filters in [8, 16, 32] {
                    layers.extend([convolution(filters), Layer::MaxPool, RELU]);
                }
                layers.push(Layer::MeanPool);
            }
            Self::Vgg16 => {
                for (convolutions, filters) in [(2, 64), (2, 128), (3, 256), (3, 512), (3, 512)] {
                    layers.extend([convolution(filters), RELU].repeat(convolutions - 1));
                    layers.extend([convolution(filters), Layer::MaxPool, RELU]);
                }
            }
        }
        layers
    }

    fn hidden_dense_layers(self) -> Vec<Layer> {
        match self {
            Self::Compact => vec![
                Layer::Dropout { rate: 0.2 },
                Layer::Dense { units: 32 },
                RELU,
            ],
            Self::Vgg16 => vec![
                Layer::Dense { units: 4096 },
                RELU,
                Layer::Dense { units: 4096 },
                RELU,
                Layer::Dropout { rate: 0.5 },
            ],
        }
    }
}
