//! Helpers that the unit tests of several modules share.

use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::emission::readings::Block;
use crate::learn::random;

const TRACE_LINES: usize = 40;
/// The distance between two lines, in steps.
const HATCH_STEPS: f32 = 5.0;
/// The mean reading with the beam off.
const DARK_LEVEL: f32 = 800.0;
/// The dark level drifts as a sine, whose phase grows by one radian in this many readings.
const DRIFT_READINGS_PER_RADIAN: f32 = 12_000.0;

/// The configuration of a property test that tries the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Describes lines that are scanned back and forth. They are made independently of the simulator,
/// so that tests do not rest on its habits alone.
#[derive(Clone, Copy)]
pub struct Trace {
    /// The readings before the scanner starts to move.
    pub parked: usize,
    /// The readings of each line, with the beam on.
    pub line: usize,
    /// The readings at full speed with the beam off, before and again after each line.
    pub run_in: usize,
    /// The readings of each turn.
    pub turn: usize,
    /// The distance between two readings at full speed, in scanner bits.
    pub step: f32,
    /// The standard deviation of each coordinate, in scanner bits.
    pub jitter: f32,
    /// How much higher a reading is with the beam on.
    pub contrast: f32,
    /// The standard deviation of each reading.
    pub noise: f32,
    /// The amplitude of the dark level's slow drift.
    pub drift: f32,
}

impl Default for Trace {
    fn default() -> Self {
        Self {
            parked: 500,
            line: 900,
            run_in: 20,
            turn: 70,
            step: 32.0,
            jitter: 5.0,
            contrast: 65.0,
            noise: 19.0,
            drift: 0.0,
        }
    }
}

/// What the scanner does from one reading to the next.
#[derive(Clone, Copy, Default)]
struct Move {
    dx: f32,
    dy: f32,
    beam_on: bool,
}

impl Trace {
    fn moves(&self) -> Vec<Move> {
        let mut moves = vec![Move::default(); self.parked];
        for line in 0..TRACE_LINES {
            let dx = if line % 2 == 0 { self.step } else { -self.step };
            let straight = |beam_on| Move {
                dx,
                dy: 0.0,
                beam_on,
            };
            moves.extend(vec![straight(false); self.run_in]);
            moves.extend(vec![straight(true); self.line]);
            moves.extend(vec![straight(false); self.run_in]);

            // The scanner reverses at a steady rate, while it moves over to the next line.
            moves.extend((0..self.turn).map(|i| Move {
                dx: dx * (1.0 - 2.0 * i as f32 / self.turn as f32),
                dy: HATCH_STEPS * self.step / self.turn as f32,
                beam_on: false,
            }));
        }
        moves
    }
}

/// The readings of forty lines, and whether the beam was on for each reading.
pub fn trace(shape: Trace) -> (Block, Vec<bool>) {
    let mut random = random(1, &[]);
    let mut normal = || random.sample::<f32, _>(StandardNormal);

    let mut block = Block::default();
    let mut beam_states = Vec::new();
    let mut x = 0.0;
    let mut y = 0.0;
    for (i, Move { dx, dy, beam_on }) in shape.moves().into_iter().enumerate() {
        x += dx;
        y += dy;
        block.x.push(f32::round(x + shape.jitter * normal()));
        block.y.push(f32::round(y + shape.jitter * normal()));

        let dark = DARK_LEVEL + shape.drift * (i as f32 / DRIFT_READINGS_PER_RADIAN).sin();
        let value = dark + shape.contrast * f32::from(beam_on) + shape.noise * normal();
        block.value.push(value.round());
        beam_states.push(beam_on);
    }
    (block, beam_states)
}
