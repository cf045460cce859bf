//! The cause of an overheating episode: for a while the pool absorbs more power, as it does when a
//! keyhole opens.

use std::f32::consts::PI;
use std::ops::Range;

use rand::RngExt;

use crate::learn::Random;

const LENGTH_READINGS: Range<usize> = 15_000..50_000;
const AMPLITUDE: Range<f32> = 0.15..0.6;

pub struct Surge {
    /// Counted from the first reading of the part's layer.
    pub readings: Range<usize>,
    /// The extra absorption at the surge's middle, as a share of the normal one.
    amplitude: f32,
}

impl Surge {
    /// A random surge that lasts at most a third of a layer, and avoids its first and last tenth.
    pub fn draw(layer_readings: usize, random: &mut Random) -> Self {
        let length = random.random_range(LENGTH_READINGS).min(layer_readings / 3);
        let start = random.random_range(layer_readings / 10..layer_readings * 9 / 10 - length);
        Self {
            readings: start..start + length,
            amplitude: random.random_range(AMPLITUDE),
        }
    }

    /// The absorption at `reading`, as a multiple of the normal one. It rises and falls as sin².
    pub fn absorption_factor(&self, reading: usize) -> f32 {
        let length = self.readings.len();
        let elapsed = reading.saturating_sub(self.readings.start).min(length);
        let phase = elapsed as f32 / length as f32;
        1.0 + self.amplitude * (PI * phase).sin().powi(2)
    }
}
