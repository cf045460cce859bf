//! Measuring how the scanner moves.
//!
//! Every test here compares two lengths, so the positions may be in any unit.

use nalgebra::Vector2;
use serde::{Deserialize, Serialize};

use crate::emission::readings::Block;
use crate::simd::vectorised;

/// The readings in one [`Beat`].
pub const BEAT_READINGS: usize = 4;
/// A beat's motion is measured over this many beats to either side, which shows it through the
/// scanner's jitter.
pub const WINDOW_RADIUS: usize = 4;
/// Its speed is measured over this many beats to either side.
const SPEED_RADIUS: usize = 2;

/// The scanner is still if it gets no farther than this share of the length of its path.
const MAX_STILL_SHARE: f32 = 0.3;
/// The scanner is steady if its steps over the two halves of the window differ by less than this
/// share of their expected length.
const MAX_STEADY_CHANGE: f32 = 0.15;
/// Two steps are opposite if the cosine of their angle is below this.
const MAX_OPPOSITE_COSINE: f32 = -0.9;
/// The mean absolute difference of two normal values, in standard deviations: 2 / √π.
const MEAN_DIFFERENCE_IN_STDS: f32 = 1.128;

/// One field of the beats around one beat.
type Window = [f32; 2 * WINDOW_RADIUS + 1];

/// What the scanner is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MotionState {
    /// Still for a long time.
    Parked,
    /// Still for a moment, or well below the scan speed.
    Slow,
    /// Speeding up, slowing down or turning.
    Changing,
    /// Straight and steady.
    Cruising,
    /// Straight, steady, and much faster than the scan speed.
    Racing,
}

impl MotionState {
    #[inline]
    pub fn is_straight(self) -> bool {
        matches!(self, Self::Cruising | Self::Racing)
    }
}

/// The means of [`BEAT_READINGS`] consecutive readings. It is the cleaner's unit of time: all
/// readings of a beat get the same class.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Beat {
    x: f32,
    y: f32,
    /// The distance from the previous beat.
    step: f32,
    /// The mean emission.
    pub value: f32,
    /// An estimate of the standard deviation of one reading's noise.
    pub noise: f32,
    /// The cleaner fills in this field and the next, once it has seen the beats that follow.
    #[serde(rename = "gait")]
    pub state: MotionState,
    /// The distance to the nearest beat at which the scanner does not move straight.
    #[serde(rename = "calm")]
    pub beats_from_turn: u8,
}

/// The scanner's motion in the window around one beat.
#[derive(Clone, Copy, Default)]
pub struct Motion {
    /// The distance covered in one beat.
    pub speed: f32,
    /// Whether it moves with a constant speed and direction.
    pub is_steady: bool,
    /// Whether its steps cancel out, as those of jitter do.
    pub is_still: bool,
    /// Whether it turns back at full speed, which no scanner can: the turn's readings are missing.
    pub skips_turn: bool,
}

impl Motion {
    /// Corrects the motion at the beat `centre` by the single steps of its `readings`. The means of
    /// beats take short lines, scanned back and forth without a pause, for jitter.
    pub fn refine(&mut self, readings: &Block, centre: usize) {
        let steps = [centre - 1, centre, centre + 1].map(|beat| even_step(readings, beat));
        self.is_still &= steps.iter().all(Option::is_none);

        let [Some(before), later @ ..] = steps else {
            return;
        };
        let is_opposite = |step: Vector2<f32>| {
            before.dot(&step) < MAX_OPPOSITE_COSINE * before.norm() * step.norm()
        };
        self.skips_turn = later.into_iter().flatten().any(is_opposite);
    }
}

/// The step from one reading to the next, if that is the same throughout a beat and not zero.
fn even_step(readings: &Block, beat: usize) -> Option<Vector2<f32>> {
    let position = |i: usize| Vector2::new(readings.x[i], readings.y[i]);
    let step_after = |i: usize| position(i + 1) - position(i);
    let first = beat * BEAT_READINGS;

    let step = step_after(first);
    let mut later_steps = (first + 1..first + BEAT_READINGS - 1).map(step_after);
    let is_even = later_steps.all(|later| (later - step).norm() < MAX_STEADY_CHANGE * step.norm());
    is_even.then_some(step)
}

/// Appends a beat for each whole group of `readings` that `beats` does not cover yet.
pub fn append_beats(beats: &mut Vec<Beat>, readings: &Block) {
    let start = beats.len() * BEAT_READINGS;
    let (x_groups, _) = readings.x[start..].as_chunks::<BEAT_READINGS>();
    let (y_groups, _) = readings.y[start..].as_chunks::<BEAT_READINGS>();
    let (value_groups, _) = readings.value[start..].as_chunks::<BEAT_READINGS>();
    let groups = x_groups.iter().zip(y_groups).zip(value_groups);

    let mut previous = beats.last().map(|beat| (beat.x, beat.y));
    beats.extend(groups.map(|((xs, ys), values)| {
        let x = mean(xs);
        let y = mean(ys);
        let step = match previous {
            Some((previous_x, previous_y)) => length(x - previous_x, y - previous_y),
            None => 0.0,
        };
        previous = Some((x, y));

        Beat {
            x,
            y,
            step,
            value: mean(values),
            noise: noise(values),
            state: MotionState::Changing,
            beats_from_turn: 0,
        }
    }));
}

/// Measures the motion at each of `beats` that has [`WINDOW_RADIUS`] others on each side.
pub fn measure_all(beats: &[Beat]) -> Vec<Motion> {
    // With a column for each field, the loop vectorises.
    let column = |field: fn(&Beat) -> f32| -> Vec<f32> { beats.iter().map(field).collect() };
    let xs = column(|beat| beat.x);
    let ys = column(|beat| beat.y);
    let steps = column(|beat| beat.step);

    let mut motions = vec![Motion::default(); beats.len().saturating_sub(2 * WINDOW_RADIUS)];
    let windows = xs
        .array_windows()
        .zip(ys.array_windows())
        .zip(steps.array_windows());
    vectorised!(_simd => for (motion, ((xs, ys), steps)) in motions.iter_mut().zip(windows) {
        *motion = measure(xs, ys, steps);
    });
    motions
}

/// Measures the motion at the middle of a window.
#[inline(always)]
fn measure(xs: &Window, ys: &Window, steps: &Window) -> Motion {
    let position = |beat: usize| Vector2::new(xs[beat], ys[beat]);
    let first = position(0);
    let middle = position(WINDOW_RADIUS);
    let last = position(2 * WINDOW_RADIUS);

    // The speed is a central difference of the position.
    let before = position(WINDOW_RADIUS - SPEED_RADIUS);
    let after = position(WINDOW_RADIUS + SPEED_RADIUS);
    let speed = length(after.x - before.x, after.y - before.y) / (2 * SPEED_RADIUS) as f32;

    // Jitter makes a long path that leads nowhere.
    let path_length: f32 = steps[1..].iter().sum();
    let displacement_squared = (last.x - first.x).powi(2) + (last.y - first.y).powi(2);
    let is_still = displacement_squared <= (MAX_STILL_SHARE * path_length).powi(2);

    // The second difference of the position is zero at a constant velocity.
    let change_x = first.x - middle.x + (last.x - middle.x);
    let change_y = first.y - middle.y + (last.y - middle.y);
    let change_squared = change_x.powi(2) + change_y.powi(2);
    let max_change = MAX_STEADY_CHANGE * WINDOW_RADIUS as f32 * speed;

    Motion {
        speed,
        is_steady: !is_still & (change_squared < max_change.powi(2)),
        is_still,
        skips_turn: false,
    }
}

#[inline]
fn mean([a, b, c, d]: &[f32; BEAT_READINGS]) -> f32 {
    ((a + b) + (c + d)) / BEAT_READINGS as f32
}

/// Estimates a standard deviation from the mean absolute difference of two pairs of values.
#[inline]
fn noise([a, b, c, d]: &[f32; BEAT_READINGS]) -> f32 {
    ((a - c).abs() + (b - d).abs()) / (2.0 * MEAN_DIFFERENCE_IN_STDS)
}

#[inline]
fn length(x: f32, y: f32) -> f32 {
    (x * x + y * y).sqrt()
}
