//! The long short-term memory layer (Hochreiter and Schmidhuber, 1997), with forget gates.
//!
//! Each time step takes an input `x`, and the state `h'` and cell `c'` of the step before, which
//! are zero at first. With input weights `W`, recurrent weights `R` and biases `b` for each gate:
//!
//! ```text
//! input gate    i = σ(Wi·x + Ri·h' + bi)        cell    c = i·g + f·c'
//! output gate   o = σ(Wo·x + Ro·h' + bo)        state   h = o·tanh(c)
//! forget gate   f = σ(Wf·x + Rf·h' + bf)
//! candidate     g = tanh(Wg·x + Rg·h' + bg)
//! ```
//!
//! Only the products with `R` depend on the step before. Those with `W` are computed for all steps
//! at once. A bidirectional layer is two independent LSTMs, of which the second reads backwards.
//!
//! Values are stored in planes, with a row for each unit and a column for each time step.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::lanes::{Lanes, sigmoid, tanh, zeros};
use super::operator::{Backward, Forward, Operator};
use super::stencil::{Stencil, add_bias_gradient, fill_with_bias};
use crate::learn::Shape;
use crate::learn::architecture::lstm_gate::{self, CANDIDATE, FORGET, INPUT, OUTPUT};
use crate::simd::vectorised;

/// The number of planes in one direction's [`Memory`].
pub const MEMORY_PLANES: usize = lstm_gate::COUNT + 3;

pub struct Lstm {
    input_channels: usize,
    units: usize,
    steps: usize,
    directions: &'static [Direction],
    /// Whether the output holds the state of every step, or only the final state.
    outputs_sequence: bool,
    /// `W·x`, for all steps.
    input_to_gates: Stencil,
    /// The transpose of `input_to_gates`, which carries gradients back.
    gates_to_input: Stencil,
    /// `R·h'`, for one step.
    state_to_gates: Stencil,
    /// The transpose of `state_to_gates`.
    gates_to_state: Stencil,
    /// `R·h'`, for all steps but the first. It gives the gradient of `R`.
    all_states_to_gates: Stencil,
}

/// The order in which an LSTM reads its sequence.
#[derive(Clone, Copy)]
enum Direction {
    FirstToLast,
    LastToFirst,
}

/// A time step, as columns of a plane.
#[derive(Clone, Copy)]
struct TimeStep {
    column: usize,
    /// The column that was read just before, if any.
    previous: Option<usize>,
}

/// What the forward pass of one direction keeps for the backward pass.
struct Memory<'a> {
    /// A plane for each gate. The backward pass overwrites each value with its gradient.
    gates: &'a mut [Lanes],
    cells: &'a mut [Lanes],
    /// `tanh(c)`
    cell_tanhs: &'a mut [Lanes],
    states: &'a mut [Lanes],
}

impl<'a> Memory<'a> {
    fn new(values: &'a mut [Lanes], plane_size: usize) -> Self {
        let (gates, rest) = values.split_at_mut(lstm_gate::COUNT * plane_size);
        let (cells, rest) = rest.split_at_mut(plane_size);
        let (cell_tanhs, states) = rest.split_at_mut(plane_size);
        Self {
            gates,
            cells,
            cell_tanhs,
            states,
        }
    }
}

impl Operator for Lstm {
    fn memory_size(&self) -> usize {
        self.directions.len() * MEMORY_PLANES * self.plane_size()
    }

    fn forward(&self, pass: Forward<'_>) {
        for (index, &direction) in self.directions.iter().enumerate() {
            let weights = &pass.weights[self.direction_range(index, pass.weights.len())];
            let memory_range = self.direction_range(index, pass.memory.len());
            let mut memory = Memory::new(&mut pass.memory[memory_range], self.plane_size());

            self.run_steps(direction, weights, pass.input, &mut memory);

            let output_range = self.direction_range(index, pass.output.len());
            let outputs = pass.output[output_range].iter_mut();
            for (output, at) in outputs.zip(self.output_positions(direction)) {
                *output = memory.states[at];
            }
        }
    }

    fn backward(&self, mut pass: Backward<'_>) {
        let plane_size = self.plane_size();
        if let Some(input_gradient) = &mut pass.input_gradient {
            input_gradient.fill(Lanes::ZERO);
        }
        for (index, &direction) in self.directions.iter().enumerate() {
            let weight_range = self.direction_range(index, pass.weights.len());
            let weights = &pass.weights[weight_range.clone()];
            let memory_range = self.direction_range(index, pass.memory.len());
            let mut memory = Memory::new(&mut pass.memory[memory_range], plane_size);

            // The states that the layer outputs start with the output's gradient, the rest with 0.
            pass.scratch.clear();
            pass.scratch.resize(plane_size + self.units, Lanes::ZERO);
            let (d_states, d_cells) = pass.scratch.split_at_mut(plane_size);
            let output_range = self.direction_range(index, pass.output.len());
            let output_gradient = &pass.output_gradient[output_range];
            for (at, gradient) in self.output_positions(direction).zip(output_gradient) {
                d_states[at] = *gradient;
            }

            self.backpropagate_steps(direction, weights, &mut memory, d_states, d_cells);

            let weight_gradient = &mut pass.weight_gradient[weight_range];
            self.add_weight_gradient(direction, pass.input, &memory, weight_gradient);
            if let Some(input_gradient) = &mut pass.input_gradient {
                let input_weights = &weights[self.input_weights()];
                self.gates_to_input
                    .apply(input_weights, memory.gates, input_gradient);
            }
        }
    }
}

/// The layout of weights and values.
impl Lstm {
    pub fn new(input: Shape, units: usize, bidirectional: bool, outputs_sequence: bool) -> Self {
        let steps = input.width;
        let gate_rows = lstm_gate::COUNT * units;
        let directions: &[Direction] = if bidirectional {
            &[Direction::FirstToLast, Direction::LastToFirst]
        } else {
            &[Direction::FirstToLast]
        };
        Self {
            input_channels: input.channels,
            units,
            steps,
            directions,
            outputs_sequence,
            input_to_gates: Stencil::matrix(gate_rows, input.channels, steps, steps),
            gates_to_input: Stencil::transposed_matrix(gate_rows, input.channels, steps, steps),
            state_to_gates: Stencil::matrix(gate_rows, units, steps, 1),
            gates_to_state: Stencil::transposed_matrix(gate_rows, units, steps, 1),
            all_states_to_gates: Stencil::matrix(gate_rows, units, steps, steps - 1),
        }
    }

    #[inline(always)]
    fn plane_size(&self) -> usize {
        self.units * self.steps
    }

    /// The part that the direction at `index` owns of a buffer with `length` values. The weights,
    /// the memory and the output are each divided equally between the directions.
    fn direction_range(&self, index: usize, length: usize) -> Range<usize> {
        let size = length / self.directions.len();
        index * size..(index + 1) * size
    }

    /// Where `W` lies among one direction's weights.
    fn input_weights(&self) -> Range<usize> {
        0..lstm_gate::COUNT * self.units * self.input_channels
    }

    /// Where `R` lies among one direction's weights.
    fn recurrent_weights(&self) -> Range<usize> {
        let start = self.input_weights().end;
        start..start + lstm_gate::COUNT * self.units * self.units
    }

    /// Where `b` lies among one direction's weights.
    fn biases(&self) -> Range<usize> {
        let start = self.recurrent_weights().end;
        start..start + lstm_gate::COUNT * self.units
    }

    /// The step that `direction` reads in the `n`-th place, counted from 0.
    fn time_step(&self, direction: Direction, n: usize) -> TimeStep {
        let column = |n| match direction {
            Direction::FirstToLast => n,
            Direction::LastToFirst => self.steps - 1 - n,
        };
        TimeStep {
            column: column(n),
            previous: n.checked_sub(1).map(column),
        }
    }

    /// The positions in the plane of states that make up the output.
    fn output_positions(&self, direction: Direction) -> impl Iterator<Item = usize> {
        if self.outputs_sequence {
            (0..self.plane_size()).step_by(1)
        } else {
            let last_step = self.time_step(direction, self.steps - 1);
            (last_step.column..self.plane_size()).step_by(self.steps)
        }
    }
}

/// The forward pass of one direction.
impl Lstm {
    fn run_steps(
        &self,
        direction: Direction,
        weights: &[f32],
        input: &[Lanes],
        memory: &mut Memory<'_>,
    ) {
        let input_weights = &weights[self.input_weights()];
        let recurrent_weights = &weights[self.recurrent_weights()];
        fill_with_bias(&weights[self.biases()], memory.gates);
        self.input_to_gates
            .apply(input_weights, input, memory.gates);

        for n in 0..self.steps {
            let step = self.time_step(direction, n);
            if let Some(previous) = step.previous {
                let state = &memory.states[previous..];
                let gates = &mut memory.gates[step.column..];
                self.state_to_gates.apply(recurrent_weights, state, gates);
            }
            // Two loops with short, independent dependency chains run faster than one long chain.
            vectorised!(simd => {
                self.activate_gates(simd, step, memory.gates);
                self.update_cells(simd, step, memory);
            });
        }
    }

    /// Replaces the weighted sums of one step's gates by their activations.
    #[inline(always)]
    fn activate_gates<S: Simd>(&self, simd: S, step: TimeStep, gates: &mut [Lanes]) {
        let plane_size = self.plane_size();
        for unit in 0..self.units {
            let at = unit * self.steps + step.column;
            // The gates before the candidate are the input, output and forget gates.
            for gate in 0..CANDIDATE {
                let value = &mut gates[gate * plane_size + at];
                value.store(sigmoid(value.load(simd)));
            }
            let candidate = &mut gates[CANDIDATE * plane_size + at];
            candidate.store(tanh(candidate.load(simd)));
        }
    }

    /// Computes one step's cells and states from its activated gates.
    #[inline(always)]
    fn update_cells<S: Simd>(&self, simd: S, step: TimeStep, memory: &mut Memory<'_>) {
        let plane_size = self.plane_size();
        let gates = &*memory.gates;
        let cells = &mut *memory.cells;
        let cell_tanhs = &mut *memory.cell_tanhs;
        let states = &mut *memory.states;
        for unit in 0..self.units {
            let row = unit * self.steps;
            let at = row + step.column;

            let input = gates[INPUT * plane_size + at].load(simd);
            let candidate = gates[CANDIDATE * plane_size + at].load(simd);
            let mut cell = input * candidate;
            if let Some(previous) = step.previous {
                let forget = gates[FORGET * plane_size + at].load(simd);
                cell += forget * cells[row + previous].load(simd);
            }

            let cell_tanh = tanh(cell);
            cells[at].store(cell);
            cell_tanhs[at].store(cell_tanh);
            let output = gates[OUTPUT * plane_size + at].load(simd);
            states[at].store(output * cell_tanh);
        }
    }
}

/// The backward pass of one direction. `d_x` stands for the gradient of the loss with respect to x.
impl Lstm {
    /// Backpropagation through time: visits the steps in reverse, and replaces every gate in
    /// `memory` by the gradient of its weighted sum.
    ///
    /// A step passes gradients to the step before it on two paths: through `R` into the plane
    /// `d_states`, and through the forget gate into `d_cells`, which has one value for each unit.
    fn backpropagate_steps(
        &self,
        direction: Direction,
        weights: &[f32],
        memory: &mut Memory<'_>,
        d_states: &mut [Lanes],
        d_cells: &mut [Lanes],
    ) {
        let recurrent_weights = &weights[self.recurrent_weights()];
        for n in (0..self.steps).rev() {
            let step = self.time_step(direction, n);
            vectorised!(simd => self.backpropagate_gates(simd, step, memory, d_states, d_cells));
            if let Some(previous) = step.previous {
                let d_gates = &memory.gates[step.column..];
                let d_state = &mut d_states[previous..];
                self.gates_to_state
                    .apply(recurrent_weights, d_gates, d_state);
            }
        }
    }

    /// Applies the chain rule to one step of the module's formulas. It uses that the derivative of
    /// `y = σ(x)` is `y·(1 − y)`, and that of `y = tanh(x)` is `1 − y²`:
    ///
    /// ```text
    /// dc  = (dc from the next step) + dh·o·(1 − tanh²(c))
    /// dc' = dc·f
    /// di  = dc·g·i·(1 − i)            do = dh·tanh(c)·o·(1 − o)
    /// df  = dc·c'·f·(1 − f)           dg = dc·i·(1 − g²)
    /// ```
    #[inline(always)]
    fn backpropagate_gates<S: Simd>(
        &self,
        simd: S,
        step: TimeStep,
        memory: &mut Memory<'_>,
        d_states: &[Lanes],
        d_cells: &mut [Lanes],
    ) {
        let plane_size = self.plane_size();
        let gates = &mut *memory.gates;
        let cells = &*memory.cells;
        let cell_tanhs = &*memory.cell_tanhs;
        for (unit, carried) in d_cells.iter_mut().enumerate() {
            let row = unit * self.steps;
            let at = row + step.column;

            let input = gates[INPUT * plane_size + at].load(simd);
            let output = gates[OUTPUT * plane_size + at].load(simd);
            let forget = gates[FORGET * plane_size + at].load(simd);
            let candidate = gates[CANDIDATE * plane_size + at].load(simd);
            let d_state = d_states[at].load(simd);
            let cell_tanh = cell_tanhs[at].load(simd);
            let previous_cell = match step.previous {
                Some(previous) => cells[row + previous].load(simd),
                None => zeros(simd),
            };

            let d_cell = carried.load(simd) + d_state * output * (1.0 - cell_tanh * cell_tanh);
            carried.store(d_cell * forget);

            let d_input = d_cell * candidate * input * (1.0 - input);
            let d_output = d_state * cell_tanh * output * (1.0 - output);
            let d_forget = d_cell * previous_cell * forget * (1.0 - forget);
            let d_candidate = d_cell * input * (1.0 - candidate * candidate);
            gates[INPUT * plane_size + at].store(d_input);
            gates[OUTPUT * plane_size + at].store(d_output);
            gates[FORGET * plane_size + at].store(d_forget);
            gates[CANDIDATE * plane_size + at].store(d_candidate);
        }
    }

    /// Adds the gradients of `W`, `R` and `b`, once `memory` holds the gradients of all gates.
    fn add_weight_gradient(
        &self,
        direction: Direction,
        input: &[Lanes],
        memory: &Memory<'_>,
        gradient: &mut [f32],
    ) {
        let d_gates = &*memory.gates;
        let states = &*memory.states;

        let d_input_weights = &mut gradient[self.input_weights()];
        self.input_to_gates
            .add_weight_gradient(d_gates, input, d_input_weights);

        // Shifting by one column pairs each step's gates with the state of the step before.
        let (later_d_gates, earlier_states) = match direction {
            Direction::FirstToLast => (&d_gates[1..], states),
            Direction::LastToFirst => (d_gates, &states[1..]),
        };
        let d_recurrent = &mut gradient[self.recurrent_weights()];
        self.all_states_to_gates
            .add_weight_gradient(later_d_gates, earlier_states, d_recurrent);

        add_bias_gradient(d_gates, &mut gradient[self.biases()]);
    }
}
