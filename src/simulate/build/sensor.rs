//! What the pyrometer and the scanner report. The levels and the noise are those of real excerpts.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::heat::{Heat, READINGS_PER_STEP};
use super::path::Step;
use super::{Recording, Surge};
use crate::learn::Random;

pub const BITS_PER_MM: f32 = 524_287.0 / 200.0;
const JITTER_BITS: f32 = 5.0;
const DARK_MV: f32 = 785.0;
const NOISE_MV: f32 = 18.0;
/// Above the dark level, at 165 W and 900 mm/s on cold metal.
const POOL_MV: f32 = 80.0;
/// The pool is larger, and so brighter, the less the metal needs to reach this.
const MELTING_K: f32 = 1400.0;
const SECTION: usize = 1250;

/// Noise that forgets itself over a number of updates.
struct Wander {
    value: f32,
    kept: f32,
    kick: f32,
}

impl Wander {
    fn new(deviation: f32, memory: f32, random: &mut Random) -> Self {
        let kept = (-1.0 / memory).exp();
        Self {
            value: deviation * normal(random),
            kept,
            kick: deviation * (1.0 - kept * kept).sqrt(),
        }
    }

    fn next(&mut self, random: &mut Random) -> f32 {
        self.value = self.kept * self.value + self.kick * normal(random);
        self.value
    }
}

fn normal(random: &mut Random) -> f32 {
    random.sample(StandardNormal)
}

pub struct Sensor {
    /// The amplifier's offset drifts over seconds, and the plume thickens and clears over a tenth of one.
    offset: Wander,
    plume: Wander,
    /// The pool flickers over some 25 readings.
    flicker: Wander,
    /// Readings left of a spatter that hides the pool, and the share that it hides.
    spatter: (u32, f32),
    /// The glow, after the pool's and the amplifier's lag, with and without the fast noise.
    glow: [f32; 2],
}

impl Sensor {
    pub fn new(random: &mut Random) -> Self {
        let [offset, plume, flicker] = [(6.0, 3000.0), (0.03, 100.0), (0.08, 25.0)]
            .map(|(deviation, memory)| Wander::new(deviation, memory, random));
        Self {
            offset,
            plume,
            flicker,
            spatter: (0, 0.0),
            glow: [0.0; 2],
        }
    }

    /// Appends the readings of one part's `steps`, and returns the step at which a `surge` glowed most.
    pub fn observe(
        &mut self,
        steps: &[Step],
        mut heat: Heat,
        surge: Option<&Surge>,
        random: &mut Random,
        recording: &mut Recording,
    ) -> usize {
        const SPATTER: (f32, f32, f32) = (1.0 / 2500.0, 30.0, 0.6);
        let cold_glow = POOL_MV * (heat.power_w / 165.0) * (900.0 / heat.speed_mm_s).powf(0.4);
        let (mut lit, mut noise_sum, mut slow_glow, mut peak) = (0, 0.0, cold_glow, (0.0, 0));
        for (chunk, steps) in steps.chunks(READINGS_PER_STEP).enumerate() {
            let first = chunk * READINGS_PER_STEP;
            let (dark, clearness) = (
                DARK_MV + self.offset.next(random),
                1.0 + self.plume.next(random),
            );
            let factor = surge.map_or(1.0, |surge| surge.factor(first));
            for step in steps {
                if random.random::<f32>() < SPATTER.0 {
                    self.spatter = (random.random_range(20..=40), random.random_range(0.3..0.9));
                }
                let hidden = if self.spatter.0 > 0 {
                    self.spatter.1
                } else {
                    0.0
                };
                self.spatter.0 = self.spatter.0.saturating_sub(1);
                let (absorbed, preheat_k) = if step.beam_on {
                    heat.shine(step.at, factor)
                } else {
                    (0.0, 0.0)
                };
                let glow = cold_glow * clearness * absorbed * (1.0 + preheat_k / MELTING_K);
                let targets = [
                    glow * (1.0 + self.flicker.next(random) - hidden),
                    glow * (1.0 - SPATTER.0 * SPATTER.1 * SPATTER.2),
                ];
                self.glow = [0, 1].map(|i| self.glow[i] + 0.4 * (targets[i] - self.glow[i]));

                let (value, readings) = (
                    (dark + self.glow[0] + NOISE_MV * normal(random)).round(),
                    &mut recording.readings,
                );
                readings
                    .x
                    .push((step.at.x * BITS_PER_MM + JITTER_BITS * normal(random)).round());
                readings
                    .y
                    .push((step.at.y * BITS_PER_MM + JITTER_BITS * normal(random)).round());
                readings.value.push(value);
                readings.status.push(f32::from(step.beam_on));
                if step.beam_on {
                    (lit, noise_sum) = (lit + 1, noise_sum + value - dark - self.glow[1]);
                    slow_glow += (glow - slow_glow) / SECTION as f32;
                    recording.section_noise.extend(
                        (lit % SECTION == 0)
                            .then(|| std::mem::take(&mut noise_sum) / SECTION as f32),
                    );
                }
            }
            heat.conduct();
            if surge.is_some_and(|surge| surge.steps.contains(&first)) && slow_glow > peak.0 {
                peak = (slow_glow, first);
            }
        }
        peak.1
    }
}
