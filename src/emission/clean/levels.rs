//! What dark, bright and scanning look like in this part of the file.

use serde::{Deserialize, Serialize};

use super::motion::{Beat, Gait, Motion};

/// A mean of all values so far that turns into a moving one after `MEMORY` of them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Average<const MEMORY: u32> {
    value: f32,
    count: u32,
}

impl<const MEMORY: u32> Average<MEMORY> {
    #[inline]
    fn add(&mut self, value: f32) {
        let weight = if self.count < MEMORY {
            1.0 / (self.count + 1) as f32
        } else {
            1.0 / MEMORY as f32
        };
        self.count = MEMORY.min(self.count + 1);
        self.value += (value - self.value) * weight;
    }

    fn is_known(&self) -> bool {
        self.count > 0
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Levels {
    /// The emission while the scanner lingers, and while it cruises.
    dark: Average<12>,
    bright: Average<32>,
    noise: Average<64>,
    /// The speed of scanning.
    pace: Average<32>,
    /// Whether `dark` is known to mean that the beam is off. Readings that were cleaned already, or
    /// a machine that never switches the beam off, never show that, and then only motion counts.
    trusted: bool,
    slow_beats: u32,
    still_beats: u32,
}

impl Levels {
    #[inline]
    pub fn learn(&mut self, beat: &Beat, motion: Motion) -> Gait {
        let is_slow = motion.is_still || motion.speed < 0.6 * self.pace.value;
        self.slow_beats = if is_slow {
            self.slow_beats.saturating_add(1)
        } else {
            0
        };
        // Jitter now and then looks like a step, which must not end a long rest.
        self.still_beats = if motion.is_still {
            (self.still_beats + 1).min(20)
        } else {
            self.still_beats.saturating_sub(4)
        };
        self.noise.add(beat.noise);
        let is_bright = self.trusted && beat.value > self.threshold();

        // A reversal without a stop looks slow for up to three beats.
        if self.slow_beats >= 5 && !is_bright {
            self.dark.add(beat.value);
        }
        if motion.is_steady {
            self.bright.add(beat.value);
            if is_bright || !self.trusted {
                self.pace.add(motion.speed);
            }
        }
        let is_parked = self.still_beats >= 16;
        self.trusted |= self.dark.count >= 4
            && (is_parked || (self.bright.is_known() && self.contrast() > 1.5 * self.noise.value));
        match () {
            () if is_parked => Gait::Parked,
            () if is_slow => Gait::Slow,
            () if !motion.is_steady => Gait::Changing,
            () if self.pace.is_known() && motion.speed > 1.4 * self.pace.value => Gait::Racing,
            () => Gait::Cruising,
        }
    }

    /// How much `beat` speaks for the beam being on. It is bounded, so that no spike decides alone.
    #[inline]
    pub fn evidence(&self, beat: &Beat) -> f32 {
        let by_motion = match beat.gait {
            Gait::Parked | Gait::Slow => -1.0,
            Gait::Racing => -0.7,
            Gait::Changing => 0.0,
            Gait::Cruising => 0.1,
        };
        if !self.trusted {
            return by_motion + 0.3;
        }
        let unit = self.noise.value.max(0.05 * self.contrast()).max(1e-6);
        by_motion + ((beat.value - self.threshold()) / unit).clamp(-1.5, 2.0)
    }

    #[inline]
    fn contrast(&self) -> f32 {
        self.bright.value - self.dark.value
    }

    #[inline]
    fn threshold(&self) -> f32 {
        self.dark.value + (0.4 * self.contrast()).max(1.3 * self.noise.value)
    }
}
