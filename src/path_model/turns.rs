//! Finding the dark readings that cleaning has kept.
//!
//! Cleaning works on groups of readings, so at low rates it keeps turns that last only a few. That hardly
//! moves a section's mean, but it would teach the model that the ends of tracks are cold.
//!
//! The dark level is that of the short stretches in which the scanner is slow. If it differs clearly from
//! the usual level, a two-state Viterbi search classifies each reading by its brightness.

use super::tracer::Reading;
use crate::learn::metrics::{DEVIATIONS_PER_MAD, median};

/// The scanner is slow below this share of the scan speed, and a turn is over within this time.
const SLOW_SHARE: f32 = 0.6;
const MAX_TURN_S: f32 = 0.003;
/// Fewer slow readings than this, or than this share of all, show no dark level.
const MIN_TURN_READINGS: usize = 10;
const MIN_TURN_SHARE: f32 = 0.003;
const MIN_CONTRAST_TO_NOISE: f32 = 2.5;
/// A greater ratio counts as this one, so that a signal without noise has finite likelihoods.
const MAX_CONTRAST_TO_NOISE: f32 = 100.0;
/// Tracks vary, so the threshold lies nearer to the dark level: at this share of the contrast.
const THRESHOLD_SHARE: f32 = 0.33;
/// The cost of switching the beam, as a log-likelihood.
const SWITCH_PENALTY: f32 = 3.0;

/// Removes the dark ones from `readings`, which are `reading_s` apart. Returns whether there were dark turns.
pub fn drop_dark(readings: &mut Vec<Reading>, speed_mm_s: f32, reading_s: f32) -> bool {
    let turns = values_in_turns(readings, speed_mm_s, reading_s);
    if turns.len() < MIN_TURN_READINGS.max((MIN_TURN_SHARE * readings.len() as f32) as usize) {
        return false;
    }
    let dark = median(turns.iter().copied());
    let noise = DEVIATIONS_PER_MAD * median(turns.iter().map(|value| (value - dark).abs()));
    // Most readings may be dark, so the lit level is the median of the brighter half.
    let values = || readings.iter().map(|reading| reading.value);
    let middle = median(values());
    let contrast = median(values().filter(|&value| value >= middle)) - dark;
    if contrast <= MIN_CONTRAST_TO_NOISE * noise {
        return false;
    }

    let threshold = dark + THRESHOLD_SHARE * contrast;
    let weight = contrast / noise.max(contrast / MAX_CONTRAST_TO_NOISE).powi(2);
    let mut is_lit = viterbi(readings, threshold, weight).into_iter();
    readings.retain(|_| is_lit.next() == Some(true));
    true
}

/// Whether each of `readings` is lit. There must be at least one. A reading's log-likelihood ratio of lit
/// to dark is `weight` times its excess over the `threshold`.
fn viterbi(readings: &[Reading], threshold: f32, weight: f32) -> Vec<bool> {
    // How far the best path that ends lit leads the best one that ends dark.
    let mut lead = 0.0_f32;
    let mut leads = Vec::with_capacity(readings.len());
    for reading in readings {
        lead = lead.clamp(-SWITCH_PENALTY, SWITCH_PENALTY) + weight * (reading.value - threshold);
        leads.push(lead);
    }

    // Going back, the state holds until a lead outweighs a switch.
    let mut is_lit = vec![lead >= 0.0; readings.len()];
    for index in (0..readings.len() - 1).rev() {
        let is_certain = leads[index].abs() > SWITCH_PENALTY;
        is_lit[index] = if is_certain {
            leads[index] > 0.0
        } else {
            is_lit[index + 1]
        };
    }
    is_lit
}

/// The values of the readings in short, slow stretches.
fn values_in_turns(readings: &[Reading], speed_mm_s: f32, reading_s: f32) -> Vec<f32> {
    let max_span_mm = SLOW_SHARE * speed_mm_s * 2.0 * reading_s;
    let is_slow = |[before, _, after]: &[Reading; 3]| {
        after.number - before.number == 2 && (after.at - before.at).norm() < max_span_mm
    };

    let mut values = Vec::new();
    let mut stretch = Vec::new();
    for window in readings.array_windows() {
        if is_slow(window) {
            stretch.push(window[1].value);
        } else if stretch.len() as f32 * reading_s <= MAX_TURN_S {
            values.append(&mut stretch);
        } else {
            stretch.clear();
        }
    }
    values
}
