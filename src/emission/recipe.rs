//! From a model's outputs to a forecast with its interval.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::chart::{Chart, Reading};
use super::encoding::Encoding;
use super::series::moving_range;
use super::{Row, Series, Statistics};
use crate::error::{Result, require, within};
use crate::learn::Scaling;

/// The emission part of a model's card.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    pub section_readings: u32,
    pub encoding: Encoding,
    /// Of the outputs, as changes from the encoding's origin.
    pub targets: Scaling,
    /// The linear baseline for the first output: a weight for each input, then the intercept.
    pub linear: Vec<f32>,
    pub interval: Interval,
    pub chart: Chart,
    /// The same chart on measured values, for comparison.
    pub measured_chart: Chart,
}

/// A statistic's half-width is its factor times the sum of `floor` and the window's moving range.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Interval {
    pub coverage: f64,
    pub floor: f32,
    pub factors: [f32; 6],
}

/// A section's expected statistics, and the bounds of their prediction intervals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, Pod, Zeroable)]
#[repr(C)]
pub struct Forecast {
    #[serde(flatten)]
    pub statistics: Statistics,
    pub low: Statistics,
    pub high: Statistics,
}

/// What was known when a section ended. It is stored as these little-endian words.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Outlook {
    /// For the section after it. NaN without a model or a whole window.
    pub next: Forecast,
    pub chart: Reading,
    /// The model's version; 0 without one.
    pub version: i32,
}

impl Outlook {
    pub fn blank() -> Self {
        Self { next: bytemuck::cast([f32::NAN; 18]), chart: Reading::BLANK, version: 0 }
    }

    pub fn forecast(&self) -> Option<Forecast> {
        Some(self.next).filter(|next| next.statistics.mean.is_finite())
    }
}

impl Recipe {
    /// For a recipe that Meltwatch may not have written.
    pub fn check(&self) -> Result<()> {
        within("window", self.encoding.window, 1..=500).and(within(
            "section_readings",
            self.section_readings,
            20..=100_000,
        ))?;
        require(
            self.encoding.is_whole() && self.targets.has_columns(6),
            "encoding",
            "lacks a scale for some input or output",
        )
    }

    pub fn forecast(&self, window: &[Row], outputs: &[f32]) -> Forecast {
        let (origin, spread) =
            (self.encoding.origin(&window[window.len() - 1]), self.interval.floor + moving_range(window));
        let centre: [f32; 6] = std::array::from_fn(|i| {
            origin[i] + self.unscaled(i, outputs.get(i).copied().unwrap_or(f32::NAN))
        });
        let [statistics, low, high] = [0.0, -spread, spread].map(|reach| {
            let shifted =
                Statistics::from_array(std::array::from_fn(|i| centre[i] + reach * self.interval.factors[i]));
            Statistics { std: shifted.std.max(0.0), ..shifted }
        });
        Forecast { statistics, low, high }
    }

    /// The linear baseline's mean for the next section.
    pub fn linear_mean(&self, window: &[Row]) -> f32 {
        let inputs = self.encoding.inputs(window);
        let output =
            inputs.iter().chain(&[1.0]).zip(&self.linear).map(|(input, weight)| input * weight).sum();
        self.encoding.origin(&window[window.len() - 1])[0] + self.unscaled(0, output)
    }

    /// Continues `outlooks`, which cover the first sections of `span`, to its last section.
    /// `outputs` are the model's for each of the missing rows that ends a whole window.
    pub fn extend(
        &self,
        series: &Series<'_>,
        span: usize,
        outputs: &[f32],
        version: i32,
        outlooks: &mut Vec<Outlook>,
    ) {
        let (length, here) = (self.encoding.window, &series.spans[span]);
        let (mut outputs, mut charted) = (outputs.chunks(6), self.chart.follow(series, span));
        for row in here.rows.clone().skip(outlooks.len()) {
            let outputs = here.window_ends(length).contains(&row).then(|| outputs.next()).flatten();
            let next = outputs
                .map_or(Outlook::blank().next, |outputs| self.forecast(series.window(row, length), outputs));
            let chart = charted(
                outlooks.len(),
                outlooks.last().map_or(Reading::BLANK, |last| last.chart),
                next.statistics.mean,
            );
            outlooks.push(Outlook { next, chart, version });
        }
    }

    /// The model's inputs for [`Self::extend`], window by window.
    pub fn missing_inputs(&self, series: &Series<'_>, span: usize, known: usize) -> Vec<Vec<f32>> {
        let (length, here) = (self.encoding.window, &series.spans[span]);
        here.window_ends(length)
            .filter(|row| *row >= here.rows.start + known)
            .map(|row| self.encoding.inputs(series.window(row, length)))
            .collect()
    }

    fn unscaled(&self, statistic: usize, output: f32) -> f32 {
        self.targets.mean[statistic] + self.targets.deviation(statistic) * output
    }
}
