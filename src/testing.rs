//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// Property tests that try the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Lines scanned back and forth, by a machine with other habits than the simulator's.
#[derive(Clone, Copy)]
pub struct Trace {
    /// Numbers of readings.
    pub parked: usize,
    pub line: usize,
    pub run_in: usize,
    pub turn: usize,
    /// In bits.
    pub step: f32,
    pub jitter: f32,
    /// In the sensor's unit.
    pub contrast: f32,
    pub noise: f32,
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

/// The readings of forty lines, and whether the beam was on for each.
pub fn trace(shape: Trace) -> (crate::emission::readings::Block, Vec<bool>) {
    use rand::RngExt;

    let mut moves = vec![(0.0, 0.0, false); shape.parked];
    for line in 0..40 {
        let speed = if line % 2 == 0 {
            shape.step
        } else {
            -shape.step
        };
        moves.extend(
            [
                (shape.run_in, false),
                (shape.line, true),
                (shape.run_in, false),
            ]
            .into_iter()
            .flat_map(|(count, on)| vec![(speed, 0.0, on); count]),
        );
        moves.extend((0..shape.turn).map(|i| {
            (
                speed * (1.0 - 2.0 * i as f32 / shape.turn as f32),
                5.0 * shape.step / shape.turn as f32,
                false,
            )
        }));
    }
    let (mut block, mut random, mut at) = (
        crate::emission::readings::Block::default(),
        crate::learn::random(1, &[]),
        (0.0, 0.0),
    );
    let mut normal = || random.sample::<f32, _>(rand_distr::StandardNormal);
    for (i, &(dx, dy, on)) in moves.iter().enumerate() {
        at = (at.0 + dx, at.1 + dy);
        block.x.push((at.0 + shape.jitter * normal()).round());
        block.y.push((at.1 + shape.jitter * normal()).round());
        let dark = 800.0 + shape.drift * (i as f32 / 12_000.0).sin();
        block
            .value
            .push((dark + shape.contrast * f32::from(on) + shape.noise * normal()).round());
    }
    (block, moves.into_iter().map(|step| step.2).collect())
}
