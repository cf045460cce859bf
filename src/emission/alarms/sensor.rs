//! Signs in a single section that the sensor is at fault, and not the melt pool.

use super::{AlarmCause, AlarmKind, Band, Signal};
use crate::emission::Statistics;

/// No melt pool reads less than this share of its expectation.
const DEAD_SHARE: f32 = 0.15;
/// If whole-number readings span fewer counts than this, the highest one often repeats by chance.
const MIN_SPAN_COUNTS: f32 = 8.0;

/// Tests whether a section comes from a dead, stuck or saturated sensor.
pub(super) fn fault(section: &Statistics, expected: Option<Band>) -> Option<Signal> {
    Some(Signal {
        kind: AlarmKind::Sensor,
        cause: diagnose(section, expected)?,
        value: section.mean,
        limit: expected.map_or(section.mean, |band| band.mean),
    })
}

fn diagnose(section: &Statistics, expected: Option<Band>) -> Option<AlarmCause> {
    let is_constant = section.min == section.max;

    // A share of the expectation means something only for a signal that is clearly positive.
    let is_dead = match expected {
        Some(band) if band.low > 0.0 => section.mean < DEAD_SHARE * band.mean,
        _ => is_constant && section.mean == 0.0,
    };
    if is_dead {
        return Some(AlarmCause::Dead);
    }

    if is_constant {
        return match expected {
            Some(band) if section.mean > band.high => Some(AlarmCause::Saturated),
            _ => Some(AlarmCause::Stuck),
        };
    }

    let is_top_quarter_clipped = section.q3 == section.max;
    let is_coarsely_quantised =
        section.max - section.min < MIN_SPAN_COUNTS && section.max.fract() == 0.0;
    if is_top_quarter_clipped && !is_coarsely_quantised {
        return Some(AlarmCause::Saturated);
    }
    None
}
