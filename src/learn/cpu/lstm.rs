//! The LSTM, with its gates in the order of ONNX: input, output, forget, candidate.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::lanes::{Lanes, sigmoid, tanh};
use super::stencil::{Stencil, fill_bias, sum_planes};
use super::{Backward, Forward, Operator};
use crate::learn::Shape;
use crate::simd::vectorised;

/// For each direction, the memory holds these planes of units × steps: the four gates, the cell,
/// its hyperbolic tangent, and the state.
const PLANES: usize = 7;

pub struct Lstm {
    units: usize,
    steps: usize,
    directions: usize,
    sequence: bool,
    from_input: Stencil,
    to_input: Stencil,
    from_state: Stencil,
    to_state: Stencil,
    /// `from_state` over all steps that have a predecessor.
    from_states: Stencil,
}

impl Lstm {
    pub fn new(input: Shape, units: usize, bidirectional: bool, sequence: bool) -> Self {
        let (steps, gates) = (input.width, 4 * units);
        Self {
            units,
            steps,
            directions: 1 + usize::from(bidirectional),
            sequence,
            from_input: Stencil::matrix(gates, input.channels, steps, steps),
            to_input: Stencil::transposed(gates, input.channels, steps, steps),
            from_state: Stencil::matrix(gates, units, steps, 1),
            to_state: Stencil::transposed(gates, units, steps, 1),
            from_states: Stencil::matrix(gates, units, steps, steps - 1),
        }
    }

    fn plane(&self) -> usize {
        self.units * self.steps
    }

    /// The `n`-th step that `direction` takes, and the one it took before.
    fn step(&self, direction: usize, n: usize) -> (usize, Option<usize>) {
        let place = |n| {
            if direction == 0 {
                n
            } else {
                self.steps - 1 - n
            }
        };
        (place(n), n.checked_sub(1).map(place))
    }

    /// Where the recurrent weights and the bias start among a direction's weights.
    fn bounds(&self) -> (usize, usize) {
        let recurrent = 4 * self.units * self.from_input.weight_step;
        (recurrent, recurrent + 4 * self.units * self.units)
    }

    /// The places in the plane of states that the layer yields.
    fn yielded(&self, direction: usize) -> impl Iterator<Item = usize> {
        let (first, stride) = if self.sequence {
            (0, 1)
        } else {
            (self.step(direction, self.steps - 1).0, self.steps)
        };
        (first..self.plane()).step_by(stride)
    }
}

impl Operator for Lstm {
    fn memory(&self) -> usize {
        self.directions * PLANES * self.plane()
    }

    fn forward(&self, pass: Forward<'_>) {
        let (plane, (recurrent, bias)) = (self.plane(), self.bounds());
        let weights = pass
            .weights
            .chunks_exact(pass.weights.len() / self.directions);
        let outputs = pass
            .output
            .chunks_exact_mut(pass.output.len() / self.directions);
        for (direction, ((weights, output), memory)) in weights
            .zip(outputs)
            .zip(pass.memory.chunks_exact_mut(PLANES * plane))
            .enumerate()
        {
            let (gates, rest) = memory.split_at_mut(4 * plane);
            let (cells, states) = rest.split_at_mut(2 * plane);
            fill_bias(&weights[bias..], gates);
            self.from_input.project(weights, pass.input, gates);
            for n in 0..self.steps {
                let (step, before) = self.step(direction, n);
                if let Some(before) = before {
                    self.from_state.project(
                        &weights[recurrent..],
                        &states[before..],
                        &mut gates[step..],
                    );
                }
                // Two loops of short, independent chains run faster than one long chain.
                vectorised!(simd => {
                    for unit in 0..self.units {
                        let at = unit * self.steps + step;
                        for gate in 0..3 {
                            let gate = &mut gates[gate * plane + at];
                            gate.set(sigmoid(gate.get(simd)));
                        }
                        let candidate = &mut gates[3 * plane + at];
                        candidate.set(tanh(candidate.get(simd)));
                    }
                    for unit in 0..self.units {
                        let at = unit * self.steps + step;
                        let mut cell = gates[at].get(simd) * gates[3 * plane + at].get(simd);
                        if let Some(before) = before {
                            cell += gates[2 * plane + at].get(simd) * cells[at - step + before].get(simd);
                        }
                        let squashed = tanh(cell);
                        cells[at].set(cell);
                        cells[plane + at].set(squashed);
                        states[at].set(gates[plane + at].get(simd) * squashed);
                    }
                });
            }
            output
                .iter_mut()
                .zip(self.yielded(direction))
                .for_each(|(output, at)| *output = states[at]);
        }
    }

    fn backward(&self, mut pass: Backward<'_>) {
        let (plane, (recurrent, bias)) = (self.plane(), self.bounds());
        let (weight_count, output_count) = (
            pass.weights.len() / self.directions,
            pass.output.len() / self.directions,
        );
        if let Some(gradient) = &mut pass.input_gradient {
            gradient.fill(Lanes::ZERO);
        }
        for (direction, memory) in pass.memory.chunks_exact_mut(PLANES * plane).enumerate() {
            let weights = &pass.weights[direction * weight_count..];
            // Each gate's gradient takes the gate's place.
            let (gates, rest) = memory.split_at_mut(4 * plane);
            let (cells, states) = rest.split_at(2 * plane);
            pass.scratch.clear();
            pass.scratch.resize(plane + self.units, Lanes::ZERO);
            let (d_states, d_cells) = pass.scratch.split_at_mut(plane);
            for (at, gradient) in self
                .yielded(direction)
                .zip(&pass.output_gradient[direction * output_count..])
            {
                d_states[at] = *gradient;
            }
            for n in (0..self.steps).rev() {
                let (step, before) = self.step(direction, n);
                vectorised!(simd => for (unit, carried) in d_cells.iter_mut().enumerate() {
                    let at = unit * self.steps + step;
                    let (input, output) = (gates[at].get(simd), gates[plane + at].get(simd));
                    let (forget, candidate) = (gates[2 * plane + at].get(simd), gates[3 * plane + at].get(simd));
                    let (d_state, squashed) = (d_states[at].get(simd), cells[plane + at].get(simd));
                    let cell_before = match before {
                        Some(before) => cells[at - step + before].get(simd),
                        None => f32x16::splat(simd, 0.0),
                    };
                    let d_cell = carried.get(simd) + d_state * output * (1.0 - squashed * squashed);
                    carried.set(d_cell * forget);
                    gates[at].set(d_cell * candidate * input * (1.0 - input));
                    gates[plane + at].set(d_state * squashed * output * (1.0 - output));
                    gates[2 * plane + at].set(d_cell * cell_before * forget * (1.0 - forget));
                    gates[3 * plane + at].set(d_cell * input * (1.0 - candidate * candidate));
                });
                if let Some(before) = before {
                    self.to_state.project(
                        &weights[recurrent..],
                        &gates[step..],
                        &mut d_states[before..],
                    );
                }
            }
            let gradient = &mut pass.weight_gradient[direction * weight_count..][..weight_count];
            self.from_input.correlate(gates, pass.input, gradient);
            self.from_states.correlate(
                &gates[1 - direction..],
                &states[direction..],
                &mut gradient[recurrent..],
            );
            sum_planes(gates, &mut gradient[bias..]);
            if let Some(gradient) = &mut pass.input_gradient {
                self.to_input.project(weights, gates, gradient);
            }
        }
    }
}
