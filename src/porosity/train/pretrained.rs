//! VGG16's weights from a safetensors file, as timm or torchvision name them.

use safetensors::{Dtype, SafeTensors};

use super::{PorosityConfig, networks};
use crate::error::{Code, Result};

/// For each layer but the last, the names that it may have.
fn names() -> impl Iterator<Item = Vec<String>> {
    let convolutions = [0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28]
        .map(|index| vec![format!("features.{index}")]);
    let dense = [
        ("pre_logits.fc1", "classifier.0"),
        ("pre_logits.fc2", "classifier.3"),
    ]
    .map(|(timm, torchvision)| vec![timm.into(), torchvision.into()]);
    convolutions.into_iter().chain(dense)
}

/// The weights of all layers but the last, which had ImageNet's thousand classes.
pub fn read(file: &[u8], config: &PorosityConfig) -> Result<Vec<f32>> {
    let unfit = |detail: String| Code::InvalidFile.because(detail).in_field("weights");
    let tensors = SafeTensors::deserialize(file)
        .map_err(|error| unfit(format!("this is not a safetensors file: {error}")))?;
    let architecture = networks::architecture(config.network, &config.preprocessing(1.0));
    let mut weights = Vec::with_capacity(architecture.weights());
    for (stage, names) in architecture
        .stages()
        .iter()
        .filter(|stage| !stage.weights.is_empty())
        .zip(names())
    {
        for ((rows, columns), part) in stage.matrices().into_iter().zip(["weight", "bias"]) {
            let tensor = names
                .iter()
                .find_map(|name| tensors.tensor(&format!("{name}.{part}")).ok());
            let fits = |shape: &[usize]| {
                shape.first() == Some(&rows)
                    && shape.iter().product::<usize>() == rows * columns.unwrap_or(1)
            };
            let tensor =
                tensor.filter(|tensor| tensor.dtype() == Dtype::F32 && fits(tensor.shape()));
            let tensor = tensor.ok_or_else(|| {
                unfit(format!(
                    "{}.{part} is missing, or is not VGG16's float32 tensor",
                    names[0]
                ))
            })?;
            weights.extend(
                tensor
                    .data()
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&bytes| f32::from_le_bytes(bytes)),
            );
        }
    }
    Ok(weights)
}

#[cfg(test)]
mod tests {
    use safetensors::tensor::TensorView;

    use super::*;
    use crate::learn::config::Config;

    #[test]
    fn the_first_tensor_that_does_not_fit_is_named() {
        let (config, zeros) = (PorosityConfig::preset("paper").unwrap(), [0; 4 * 64 * 27]);
        let tensor = |name, shape: &[usize]| {
            (
                name,
                TensorView::new(
                    Dtype::F32,
                    shape.to_vec(),
                    &zeros[..4 * shape.iter().product::<usize>()],
                )
                .unwrap(),
            )
        };
        let file = safetensors::serialize(
            [
                tensor("features.0.weight", &[64, 3, 3, 3]),
                tensor("features.0.bias", &[64]),
                tensor("features.2.weight", &[64, 27]),
            ],
            None,
        )
        .unwrap();
        assert!(
            read(&file, &config)
                .unwrap_err()
                .detail
                .starts_with("features.2.weight")
        );
        assert!(
            read(b"pickle", &config)
                .unwrap_err()
                .detail
                .contains("not a safetensors file")
        );
        assert_eq!(
            networks::architecture(config.network, &config.preprocessing(1.0)).weights(),
            134_268_738
        );
    }
}
