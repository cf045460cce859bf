use rand::RngExt;

use super::*;
use crate::learn::{Network, random};

fn values(count: usize, stream: u64) -> Vec<f32> {
    let mut random = random(1, &[stream]);
    (0..count).map(|_| random.random_range(-1.0..1.0)).collect()
}

/// Compares the gradient of a random linear loss with central differences, weight by weight.
fn assert_gradients(input: Shape, side: usize, layers: &[Layer]) {
    const STEP: f32 = 2e-3;
    let architecture = Architecture {
        input,
        side,
        layers: layers.to_vec(),
    };
    let (examples, loss) = (
        values(19 * architecture.inputs(), 1),
        values(19 * architecture.outputs(), 2),
    );
    let mut passes = CpuPasses::new(&architecture);
    let mut weights = Network::new(architecture, &mut random(1, &[])).weights;
    let mut gradient = vec![0.0; weights.len()];
    passes.forward(&weights, &examples, Some(&mut random(2, &[])));
    passes.backward(&weights, &loss, &mut gradient);

    let mut errors = Vec::new();
    for (index, exact) in gradient
        .iter()
        .map(|&gradient| f64::from(gradient))
        .enumerate()
    {
        let original = weights[index];
        let [above, below] = [STEP, -STEP].map(|step| {
            weights[index] = original + step;
            let outputs = passes.forward(&weights, &examples, Some(&mut random(2, &[])));
            outputs
                .iter()
                .zip(&loss)
                .map(|(y, w)| f64::from(y * w))
                .sum::<f64>()
        });
        weights[index] = original;
        errors.push(((above - below) / f64::from(2.0 * STEP) - exact).abs() / (1.0 + exact.abs()));
    }
    // A step across a rectifier's or a maximum's kink spoils a difference, so only smooth networks
    // must agree everywhere.
    let kinked = layers
        .iter()
        .any(|layer| matches!(layer, Layer::MaxPool | Layer::Activation(_)));
    errors.sort_by(f64::total_cmp);
    let (most, worst) = (errors[errors.len() * 3 / 4], errors[errors.len() - 1]);
    assert!(
        most < 3e-3 && worst < if kinked { 0.2 } else { 3e-3 },
        "{layers:?}: {most}, {worst}"
    );
    assert!(
        gradient
            .iter()
            .filter(|gradient| gradient.abs() > 1e-2)
            .count()
            > gradient.len() / 2
    );
}

#[test]
fn convolutions_match_finite_differences() {
    let conv = |filters, kernel| Layer::Conv { filters, kernel };
    let head = Layer::Dense { units: 3 };
    assert_gradients(
        Shape::new(2, 5, 7),
        3,
        &[
            conv(7, [3, 3]),
            conv(5, [1, 3]),
            Layer::MeanPool,
            Layer::Join,
            head,
        ],
    );
    assert_gradients(
        Shape::new(1, 5, 7),
        0,
        &[
            conv(3, [3, 3]),
            Layer::MaxPool,
            Layer::Dropout { rate: 0.3 },
            head,
        ],
    );
}

#[test]
fn winograd_agrees_with_the_direct_convolution() {
    // Odd sides, and more tiles than one block holds.
    let (input, output) = (Shape::new(5, 13, 17), Shape::new(7, 13, 17));
    let lanes =
        |shape: Shape, stream| bytemuck::pod_collect_to_vec(&values(LANES * shape.size(), stream));
    let (weights, x, dy) = (values(7 * 5 * 9 + 7, 1), lanes(input, 2), lanes(output, 3));
    let results = |operator: &dyn Operator| {
        let (mut y, mut dx, mut dw) = (lanes(output, 4), lanes(input, 5), vec![1.0; weights.len()]);
        let (weights, input, scratch) = (&weights[..], &x[..], &mut Vec::new());
        let (memory, seed) = (&mut [][..], None);
        operator.forward(Forward {
            weights,
            input,
            side: &[],
            output: &mut y,
            memory,
            scratch,
            seed,
        });
        operator.backward(Backward {
            weights,
            input,
            output: &y,
            memory,
            scratch,
            seed,
            output_gradient: &dy,
            input_gradient: Some(&mut dx),
            weight_gradient: &mut dw,
        });
        [bytemuck::cast_slice(&y), bytemuck::cast_slice(&dx), &dw[..]].concat()
    };
    let direct = results(&linear::Linear::new(input, output, [3, 3]));
    for (direct, found) in direct
        .into_iter()
        .zip(results(&winograd::Winograd { input, output }))
    {
        assert!(
            (direct - found).abs() < 1e-4 * (1.0 + direct.abs()),
            "{direct}, {found}"
        );
    }
}

#[test]
fn activations_match_finite_differences() {
    for activation in [Activation::Relu, Activation::Selu, Activation::Prelu] {
        let layers = [
            Layer::Conv {
                filters: 4,
                kernel: [1, 3],
            },
            Layer::Activation(activation),
            Layer::Dense { units: 2 },
        ];
        assert_gradients(Shape::new(3, 1, 4), 0, &layers);
    }
}

#[test]
fn lstms_match_finite_differences() {
    for bidirectional in [false, true] {
        let lstm = |sequence| Layer::Lstm {
            units: 3,
            bidirectional,
            sequence,
        };
        assert_gradients(
            Shape::new(5, 1, 7),
            0,
            &[
                lstm(true),
                Layer::Dropout { rate: 0.2 },
                lstm(false),
                Layer::Dense { units: 2 },
            ],
        );
    }
}

#[test]
fn dropout_drops_its_share_and_keeps_the_mean() {
    let architecture = Architecture {
        input: Shape::flat(2000),
        side: 0,
        layers: vec![Layer::Dropout { rate: 0.2 }],
    };
    let ones = vec![1.0; 32_000];
    let outputs = CpuPasses::new(&architecture).forward(&[], &ones, Some(&mut random(1, &[])));
    assert!((outputs.iter().filter(|&&y| y == 0.0).count() as f32 / 32_000.0 - 0.2).abs() < 0.01);
    assert!((outputs.iter().sum::<f32>() / 32_000.0 - 1.0).abs() < 0.015);
    assert_eq!(
        CpuPasses::new(&architecture).forward(&[], &ones, None),
        ones
    );
}

#[test]
fn the_thread_count_changes_no_result() {
    let conv = |filters| Layer::Conv {
        filters,
        kernel: [3, 3],
    };
    let architecture = Architecture {
        input: Shape::new(1, 24, 24),
        side: 0,
        layers: vec![conv(22), conv(34), conv(34), Layer::MeanPool],
    };
    let weights = Network::new(architecture.clone(), &mut random(1, &[])).weights;
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| {
                let (mut passes, mut gradient) =
                    (CpuPasses::new(&architecture), vec![0.0; weights.len()]);
                let outputs =
                    passes.forward(&weights, &values(4 * 576, 1), Some(&mut random(1, &[])));
                passes.backward(&weights, &outputs, &mut gradient);
                gradient
            })
    });
    assert_eq!(one, three);
}
