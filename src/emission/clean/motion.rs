//! How the scanner moves. Everything here is a ratio, so it needs no scale.

use serde::{Deserialize, Serialize};

use super::BEAT;
use crate::emission::readings::Block;

/// How many beats to either side show a beat's motion through the jitter.
pub const REACH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gait {
    Parked,
    Slow,
    /// Speeding up, slowing down or turning.
    Changing,
    /// Straight and steady.
    Cruising,
    /// Straight, steady, and much faster than scanning.
    Racing,
}

/// The means of a few readings.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Beat {
    x: f32,
    y: f32,
    /// The distance from the beat before.
    step: f32,
    pub value: f32,
    /// An estimate of one reading's noise.
    pub noise: f32,
    pub gait: Gait,
    /// How many beats away the nearest turn is.
    pub calm: u8,
}

#[derive(Clone, Copy)]
pub struct Motion {
    /// Distance a beat.
    pub speed: f32,
    pub is_steady: bool,
    /// Whether the steps cancel out, as jitter does.
    pub is_still: bool,
}

/// Adds the beats of those whole groups of `readings` that `beats` lacks.
pub fn extend(beats: &mut Vec<Beat>, readings: &Block) {
    let from = beats.len() * BEAT;
    let [x, y, value] = [&readings.x, &readings.y, &readings.value]
        .map(|column| column[from..].as_chunks::<BEAT>().0);
    let mean = |[a, b, c, d]: &[f32; BEAT]| ((a + b) + (c + d)) / BEAT as f32;
    let mut before = beats.last().map(|beat| (beat.x, beat.y));
    beats.extend(x.iter().zip(y).zip(value).map(|((x, y), value)| {
        let (x, y) = (mean(x), mean(y));
        let step = before
            .replace((x, y))
            .map_or(0.0, |before| length(x - before.0, y - before.1));
        // The mean distance between two normal readings is 1.128 standard deviations.
        let noise = ((value[0] - value[2]).abs() + (value[1] - value[3]).abs()) / (2.0 * 1.128);
        Beat {
            x,
            y,
            step,
            value: mean(value),
            noise,
            gait: Gait::Changing,
            calm: 0,
        }
    }));
}

#[inline]
pub fn at(beats: &[Beat], centre: usize) -> Motion {
    let around = &beats[centre - REACH..=centre + REACH];
    let (first, middle, last) = (around[0], around[REACH], around[2 * REACH]);
    let speed = length(
        around[REACH + 2].x - around[REACH - 2].x,
        around[REACH + 2].y - around[REACH - 2].y,
    ) / 4.0;
    let bend = (first.x - middle.x + (last.x - middle.x)).powi(2)
        + (first.y - middle.y + (last.y - middle.y)).powi(2);
    let path: f32 = around[1..].iter().map(|beat| beat.step).sum();
    let is_still = (last.x - first.x).powi(2) + (last.y - first.y).powi(2) <= (0.3 * path).powi(2);
    Motion {
        speed,
        is_steady: !is_still && bend < (0.15 * REACH as f32 * speed).powi(2),
        is_still,
    }
}

#[inline]
fn length(x: f32, y: f32) -> f32 {
    (x * x + y * y).sqrt()
}
