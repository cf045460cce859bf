//! Sensor faults that only a whole layer shows: missing readings, and a weakened signal.

use super::EndedLayer;
use crate::emission::alarms::profile::is_same_cross_section;
use crate::emission::alarms::{AlarmCause, AlarmKind, Excursion, Expectation, Signal};
use crate::learn::metrics::median;

/// A layer with less than this share of its expected sections has too few readings.
const MIN_SECTIONS_SHARE: f32 = 0.6;
/// The longest stretch without light that is always tolerated, in sections.
const MAX_UNLIT_SECTIONS: f32 = 10.0;
/// The greatest share of a layer that may always be dropped as dark starts.
const MAX_DARK_SHARE: f32 = 0.2;
/// Beyond those two bounds, a layer may still have this many times what the layers below had.
const DARKNESS_TOLERANCE: f32 = 2.0;

/// A signal has its full strength above this share of its expectation.
const FULL_STRENGTH_SHARE: f32 = 0.8;
/// A signal is weakened below this share of its expectation.
const WEAKENED_SHARE: f32 = 0.65;
/// It must stay weakened for at least this many sections.
const MIN_WEAKENED_SECTIONS: usize = 4;

impl EndedLayer<'_> {
    /// Tests for both faults. Neither can be found without an expectation.
    pub(super) fn sensor_fault(&self) -> Option<Excursion> {
        let expectation = self.expectation?;
        self.few_readings(expectation)
            .or_else(|| self.weakened_signal(expectation))
    }

    /// An alarm at the layer's end, if readings are missing. It covers no section.
    fn few_readings(&self, expectation: &Expectation) -> Option<Excursion> {
        let lacks_readings =
            self.has_long_unlit_stretch() || self.has_dropouts() || self.is_too_short(expectation);
        if !lacks_readings {
            return None;
        }

        let sections = self.means.len();
        let signal = Signal {
            kind: AlarmKind::Sensor,
            cause: AlarmCause::FewReadings,
            value: sections as f32,
            limit: expectation.sections() as f32,
        };
        Some(self.excursion_from(sections, signal, None))
    }

    /// Whether the scanner moved for unusually long while the sensor saw no light.
    fn has_long_unlit_stretch(&self) -> bool {
        let longest_below = self
            .layers_below()
            .iter()
            .map(|below| below.longest_unlit)
            .fold(0.0, f32::max);
        self.end.longest_unlit > MAX_UNLIT_SECTIONS.max(DARKNESS_TOLERANCE * longest_below)
    }

    /// Whether unusually much was dropped as dark. A sensor that fails for moments at a time looks
    /// like many dark starts of tracks.
    fn has_dropouts(&self) -> bool {
        let smallest_share_below = self
            .layers_below()
            .iter()
            .map(|below| below.timeline.dark_length() / below.length)
            .fold(f32::INFINITY, f32::min);
        let dark_share = self.timeline.dark_length() / self.length;
        dark_share > MAX_DARK_SHARE.max(DARKNESS_TOLERANCE * smallest_share_below)
    }

    /// Whether the layer has far fewer sections than expected. If the layer below was just as
    /// short, the part has narrowed, and the sensor is not at fault.
    fn is_too_short(&self, expectation: &Expectation) -> bool {
        let min_sections = MIN_SECTIONS_SHARE * expectation.sections() as f32 - 1.0;
        let is_short = (self.means.len() as f32) < min_sections;

        let is_like_layer_below = self
            .layer_below()
            .is_some_and(|below| is_same_cross_section(self.length, below.measured_length));
        let has_narrowed = !self.means.is_empty() && is_like_layer_below;
        is_short && !has_narrowed
    }

    /// An alarm from the section in which the signal suddenly fell, if it never recovered.
    fn weakened_signal(&self, expectation: &Expectation) -> Option<Excursion> {
        // A share of the expectation means something only for a positive signal.
        let is_positive = expectation.recent_level > 0.0;
        if !is_positive {
            return None;
        }

        let shares: Vec<f32> = self
            .means
            .iter()
            .zip(&self.estimates)
            .map(|(mean, estimate)| mean / estimate.mean)
            .collect();
        let first = first_weakened_section(&shares)?;

        let signal = Signal {
            kind: AlarmKind::Sensor,
            cause: AlarmCause::Weakened,
            value: median(self.means[first..].iter().copied()),
            limit: self.estimates[first].mean,
        };
        Some(self.excursion_from(first, signal, None))
    }
}

/// Finds a sudden fall from full strength that lasts until the layer's end. `shares` holds each
/// section's mean divided by its expected mean.
fn first_weakened_section(shares: &[f32]) -> Option<usize> {
    let last_at_full_strength = shares
        .iter()
        .rposition(|&share| share > FULL_STRENGTH_SHARE)?;

    // The section in which the signal falls mixes both strengths, so it is not tested.
    let fall = last_at_full_strength + 1;
    let after_fall = shares.get(fall + 1..)?;
    if after_fall.len() < MIN_WEAKENED_SECTIONS {
        return None;
    }

    let is_sudden = after_fall[0] < WEAKENED_SHARE;
    let is_lasting = median(after_fall.iter().copied()) < WEAKENED_SHARE;
    if is_sudden && is_lasting {
        Some(fall)
    } else {
        None
    }
}
