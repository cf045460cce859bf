//! Reading VGG16's pretrained weights from a safetensors file of timm or torchvision.

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::PorosityConfig;
use crate::error::{Code, Error, Result};

/// The names that each layer with weights can have, apart from the output layer. The libraries
/// differ only in the dense layers, where timm's name comes first.
const LAYER_NAMES: [&[&str]; 15] = [
    &["features.0"],
    &["features.2"],
    &["features.5"],
    &["features.7"],
    &["features.10"],
    &["features.12"],
    &["features.14"],
    &["features.17"],
    &["features.19"],
    &["features.21"],
    &["features.24"],
    &["features.26"],
    &["features.28"],
    &["pre_logits.fc1", "classifier.0"],
    &["pre_logits.fc2", "classifier.3"],
];

/// Returns the weights of all layers but the output layer, which was for ImageNet's 1,000 classes.
pub fn read(file: &[u8], config: &PorosityConfig) -> Result<Vec<f32>> {
    let tensors = SafeTensors::deserialize(file)
        .map_err(|error| invalid_weights(format!("this is not a safetensors file: {error}")))?;
    let architecture = config.architecture();
    let stages = architecture.stages();
    let weighted_stages = stages.iter().filter(|stage| !stage.weights.is_empty());

    let mut weights = Vec::with_capacity(architecture.weights());
    for (stage, layer_names) in weighted_stages.zip(LAYER_NAMES) {
        for ((rows, columns), suffix) in stage.matrices().into_iter().zip(["weight", "bias"]) {
            let tensor = layer_names
                .iter()
                .find_map(|layer| tensors.tensor(&format!("{layer}.{suffix}")).ok())
                .filter(|tensor| is_f32_matrix(tensor, rows, columns.unwrap_or(1)));
            let Some(tensor) = tensor else {
                let layer = layer_names[0];
                return Err(invalid_weights(format!(
                    "{layer}.{suffix} is missing, or is not VGG16's float32 tensor"
                )));
            };
            let (values, _) = tensor.data().as_chunks();
            weights.extend(values.iter().map(|&bytes| f32::from_le_bytes(bytes)));
        }
    }
    Ok(weights)
}

/// Whether the tensor is such a matrix once all of its axes after the first are flattened.
fn is_f32_matrix(tensor: &TensorView<'_>, rows: usize, columns: usize) -> bool {
    let shape = tensor.shape();
    tensor.dtype() == Dtype::F32
        && shape.first() == Some(&rows)
        && shape.iter().product::<usize>() == rows * columns
}

fn invalid_weights(detail: String) -> Error {
    Code::InvalidFile.because(detail).in_field("weights")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::config::Config;

    fn paper() -> PorosityConfig {
        PorosityConfig::preset("paper").unwrap()
    }

    #[test]
    fn the_first_tensor_that_does_not_fit_is_named() {
        let zeros = [0; 4 * 64 * 27];
        let tensor = |shape: &[usize]| {
            let bytes = &zeros[..4 * shape.iter().product::<usize>()];
            TensorView::new(Dtype::F32, shape.to_vec(), bytes).unwrap()
        };
        let tensors = [
            ("features.0.weight", tensor(&[64, 3, 3, 3])),
            ("features.0.bias", tensor(&[64])),
            ("features.2.weight", tensor(&[64, 27])),
        ];
        let file = safetensors::serialize(tensors, None).unwrap();

        let error = read(&file, &paper()).unwrap_err();
        assert!(error.detail.starts_with("features.2.weight"));
    }

    #[test]
    fn another_format_is_refused() {
        let error = read(b"pickle", &paper()).unwrap_err();
        assert!(error.detail.contains("not a safetensors file"));
    }

    #[test]
    fn the_network_has_the_size_of_vgg16_with_two_classes() {
        assert_eq!(paper().architecture().weights(), 134_268_738);
    }
}
