//! The EWMA control chart that raises and clears overheating alarms.
//!
//! A part's level depends on its parameters and rises with its height, so the limit follows the
//! part's own last layers. Sections are autocorrelated, so its distance from them is not a textbook
//! multiple but calibrated to a rate of false alarms. Each layer starts a chart of its own.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::series::{Series, moving_range};
use crate::learn::metrics::quantile;

/// How many layers below set the limit.
pub const HISTORY_LAYERS: usize = 5;
/// With fewer sections below, the layer's own join in; with under a fifth of these there is no limit.
const ENOUGH: usize = 100;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Chart {
    /// The weight of the newest value.
    pub smoothing: f32,
    /// How many standard deviations the limit lies above the median.
    pub width: f32,
}

/// The chart after one section. NaN stands for what is not known yet.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Reading {
    pub ewma: f32,
    pub limit: f32,
    /// 1 while an alarm stands.
    pub alarm: u32,
}

impl Reading {
    pub const BLANK: Self = Self { ewma: f32::NAN, limit: f32::NAN, alarm: 0 };
}

#[derive(Clone, Copy)]
struct Baseline {
    centre: f32,
    spread: f32,
}

impl Baseline {
    /// The median, and the deviation by the mean moving range. Neither episodes nor a drifting level
    /// widen that much, as they would a deviation around the centre.
    fn of(series: &Series<'_>, rows: Range<usize>) -> Self {
        let rows = &series.rows[rows];
        let mut means: Vec<f32> = rows.iter().map(|row| row.statistics.mean).collect();
        means.sort_unstable_by(f32::total_cmp);
        let centre = quantile(&means, 0.5) as f32;
        let doubt =
            if means.len() < ENOUGH / 5 { f32::NAN } else { 1.0 + ENOUGH as f32 / means.len() as f32 };
        Self { centre, spread: doubt * (moving_range(rows) / 1.128).max(1e-4 * centre.abs()) }
    }

    /// The baseline after each section of `span`, by the section's order.
    fn follow(series: &Series<'_>, span: usize) -> impl FnMut(usize) -> Self {
        let here = &series.spans[span];
        let from = series.spans[span.saturating_sub(HISTORY_LAYERS).max(here.first_span)].rows.start;
        let mut known: Option<(usize, Self)> = None;
        move |order| {
            let own = if here.rows.start - from >= ENOUGH { 0 } else { (order / 10 * 10).min(10 * ENOUGH) };
            known = known.filter(|known| known.0 == own);
            known.get_or_insert_with(|| (own, Self::of(series, from..here.rows.start + own))).1
        }
    }
}

impl Chart {
    /// The step from one section of `span` to the next: given the section's order, the reading
    /// before it and the new value, the reading after it.
    pub fn follow(self, series: &Series<'_>, span: usize) -> impl FnMut(usize, Reading, f32) -> Reading {
        let (mut baseline, fixed) = (Baseline::follow(series, span), series.spans[span].parameters.limit);
        move |order, before, value| self.step(before, value, baseline(order), fixed)
    }

    /// The readings of a whole layer, one for each of `values`.
    pub fn run(self, series: &Series<'_>, span: usize, values: impl Iterator<Item = f32>) -> Vec<Reading> {
        let mut step = self.follow(series, span);
        let next = |reading: &mut Reading, (order, value)| {
            *reading = step(order, *reading, value);
            Some(*reading)
        };
        values.enumerate().scan(Reading::BLANK, next).collect()
    }

    fn step(
        self,
        before: Reading,
        value: f32,
        Baseline { centre, spread }: Baseline,
        fixed: Option<f64>,
    ) -> Reading {
        let start =
            [before.ewma, centre, value].into_iter().find(|start| start.is_finite()).unwrap_or(f32::NAN);
        let ewma = if value.is_finite() { start + self.smoothing * (value - start) } else { before.ewma };
        let limit = fixed.map_or(centre + self.width * spread, |limit| limit as f32);
        // Clearing only well below the limit keeps one episode from raising many alarms.
        let release = limit - (0.5 * self.width * spread).min(0.5 * (limit - centre)).max(0.0);
        Reading { ewma, limit, alarm: u32::from(ewma > if before.alarm == 1 { release } else { limit }) }
    }

    /// The narrowest chart that raises at most `per_1000` alarms in 1,000 healthy sections of
    /// `spans`. `value` gives what is charted after each row.
    ///
    /// Nobody labels overheating, so a layer counts as healthy unless its peak is an outlier among
    /// the layers' peaks.
    pub fn calibrate(
        series: &Series<'_>,
        spans: &[usize],
        value: impl Fn(usize) -> f32,
        smoothing: f32,
        per_1000: f64,
    ) -> Self {
        let layer = |&span: &usize| -> Vec<(f32, Baseline)> {
            let mut baseline = Baseline::follow(series, span);
            series.spans[span]
                .rows
                .clone()
                .enumerate()
                .map(|(order, row)| (value(row), baseline(order)))
                .collect()
        };
        let readings = |width: f32, layer: &[(f32, Baseline)]| -> Vec<Reading> {
            let step = |reading: &mut Reading, &(value, baseline): &(f32, Baseline)| {
                *reading = Self { smoothing, width }.step(*reading, value, baseline, None);
                Some(*reading)
            };
            layer.iter().scan(Reading::BLANK, step).collect()
        };
        let peak = |layer: &[(f32, Baseline)]| {
            readings(0.0, layer)
                .iter()
                .zip(layer)
                .map(|(reading, (_, base))| (reading.ewma - base.centre) / base.spread)
                .fold(f32::NAN, f32::max)
        };
        let mut layers: Vec<_> = spans
            .iter()
            .map(layer)
            .map(|layer| (peak(&layer), layer))
            .filter(|layer| layer.0.is_finite())
            .collect();
        layers.sort_by(|a, b| a.0.total_cmp(&b.0));
        let peaks: Vec<f32> = layers.iter().map(|layer| layer.0).collect();
        let [low, high] = [0.25, 0.75].map(|share| quantile(&peaks, share) as f32);
        layers.retain(|layer| layer.0 <= high + 1.5 * (high - low));

        let allowed = per_1000 / 1000.0 * layers.iter().map(|layer| layer.1.len()).sum::<usize>() as f64;
        let raised = |width: f32| {
            layers
                .iter()
                .filter(|layer| layer.0 > width)
                .map(|layer| alarms(&readings(width, &layer.1)).count())
                .sum::<usize>()
        };
        let widest = layers.last().map_or(10.0, |layer| layer.0.max(0.5) * 1.05);
        let widths = (0..200_u8).map(|step| widest * (1.0 - f32::from(step) / 200.0));
        Self {
            smoothing,
            width: widths.take_while(|&width| raised(width) as f64 <= allowed).last().unwrap_or(widest),
        }
    }
}

/// The sections during which each alarm stands.
pub fn alarms(readings: &[Reading]) -> impl Iterator<Item = Range<usize>> {
    let runs = readings.chunk_by(|a, b| a.alarm == b.alarm).scan(0, |end, run| {
        *end += run.len();
        Some((run[0].alarm == 1).then(|| *end - run.len()..*end))
    });
    runs.flatten()
}
