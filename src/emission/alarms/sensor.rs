//! Signs that the sensor, and not the melt pool, is at fault.

use super::{AlarmCause, AlarmKind, Band, Signal};
use crate::emission::Statistics;
use crate::learn::metrics::median;

/// No melt pool is so much darker than expected.
const DEAD_SHARE: f32 = 0.15;
/// A converter whose readings span fewer counts than this often repeats its highest one by chance.
const COARSE_COUNTS: f32 = 8.0;
/// A signal is whole above the first of these shares of its expectation, and weakened below the second.
const WHOLE_SHARE: f32 = 0.8;
const WEAKENED_SHARE: f32 = 0.65;
/// It must stay weakened for so many sections.
const WEAKENED_SECTIONS: usize = 4;

/// The fault that one section shows.
pub(super) fn fault(section: &Statistics, expected: Option<Band>) -> Option<Signal> {
    let Statistics {
        mean, min, max, q3, ..
    } = *section;
    let is_constant = min == max;
    let is_coarse = max - min < COARSE_COUNTS && max.fract() == 0.0;
    let is_dead = match expected {
        Some(expected) if expected.low > 0.0 => mean < DEAD_SHARE * expected.mean,
        _ => is_constant && mean == 0.0,
    };
    let is_above_band = expected.is_some_and(|expected| mean > expected.high);
    let cause = if is_dead {
        AlarmCause::Dead
    } else if is_constant {
        if is_above_band {
            AlarmCause::Saturated
        } else {
            AlarmCause::Stuck
        }
    } else if q3 == max && !is_coarse {
        // A quarter of the readings lie at the highest one.
        AlarmCause::Saturated
    } else {
        return None;
    };
    let limit = expected.map_or(mean, |expected| expected.mean);
    Some(Signal {
        kind: AlarmKind::Sensor,
        cause,
        value: mean,
        limit,
    })
}

/// The section from which a whole signal is a fraction of itself until the layer's end. `shares` are the
/// sections' means over their expectations.
pub(super) fn weakened_from(shares: &[f32]) -> Option<usize> {
    let last_whole = shares.iter().rposition(|&share| share > WHOLE_SHARE)?;
    // The fall itself may lie inside the next section.
    let after_fall = shares.get(last_whole + 2..)?;
    let is_weakened = after_fall.len() >= WEAKENED_SECTIONS
        && after_fall[0] < WEAKENED_SHARE
        && median(after_fall.iter().copied()) < WEAKENED_SHARE;
    is_weakened.then_some(last_whole + 1)
}
