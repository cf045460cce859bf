//! Setting a model's prediction intervals and alarm limits, on data outside the test set.
//!
//! Intervals and bands use split conformal prediction. Each error is divided by the spread that was
//! expected for it, which gives its nonconformity score. The quantile of the scores at the wanted
//! coverage is then the factor by which a spread becomes an interval's half-width.

use super::split::{Partition, Set};
use super::{EmissionTask, MEAN, sample_evenly};
use crate::emission::alarms::{AlarmCalibration, ForecastChart, Reference, ReferenceLayer};
use crate::emission::assessment::{Assessment, RunModel};
use crate::emission::parts::PartParameters;
use crate::emission::recipe::ForecastInterval;
use crate::emission::{
    EmissionRecipe, FeatureRow, LayerSpan, Outputs, Section, Series, Statistics,
};
use crate::error::Result;
use crate::learn::metrics::{mean, quantile};

/// Intervals are calibrated on an even sample of at most this many windows.
const MAX_INTERVAL_WINDOWS: usize = 100_000;
/// The sample without expectations is smaller, because the model must run again for it.
const MAX_UNGUIDED_WINDOWS: usize = 2000;
/// Keeps the spread of a constant signal above zero.
const MIN_SPREAD_FLOOR: f32 = 1e-6;

/// How a model did on one window.
struct Case {
    /// The absolute error of each statistic. `None` if the model gave no forecast.
    errors: Option<Outputs>,
    volatility: f32,
}

impl Case {
    fn new(
        recipe: &EmissionRecipe,
        window: &[FeatureRow],
        outputs: &Outputs,
        next: &Section,
    ) -> Self {
        let actual = next.statistics.to_array();
        let errors = recipe.forecast(window, outputs).map(|forecast| {
            let predicted = forecast.statistics.to_array();
            std::array::from_fn(|i| (predicted[i] - actual[i]).abs())
        });
        Self {
            errors,
            volatility: recipe.encoding.volatility(window),
        }
    }
}

impl EmissionTask<'_> {
    /// Completes `recipe`: its intervals from the validation windows, and its alarm limits from all
    /// layers that do not lie wholly in the test set. `outputs` has those of `model` for each row.
    pub(super) fn calibrate(
        &self,
        series: &Series<'_>,
        partition: &Partition,
        outputs: &[Outputs],
        recipe: &mut EmissionRecipe,
        model: RunModel<'_>,
    ) -> Result<()> {
        let ends = partition.calibration_ends();
        self.calibrate_interval(series, ends, outputs, recipe, model)?;

        let seen_spans = partition.spans(series, |sets| sets.iter().any(|&set| set != Set::Test));
        let validation_spans = partition.spans(series, |sets| sets.contains(&Set::Validation));

        let coverage = self.config.coverage;
        let band_factor =
            band_factor(&validation_spans, coverage).or_else(|| band_factor(&seen_spans, coverage));
        if let Some(band_factor) = band_factor {
            recipe.calibration = AlarmCalibration {
                band_factor,
                band_coverage: coverage,
                ..self.initial_calibration()
            };
        }
        recipe.calibration.references = references(&seen_spans);

        let assessment = self.assessment(series, recipe, outputs);
        recipe.chart = self.calibrate_chart(&assessment, &seen_spans);
        Ok(())
    }

    /// Sets the recipe's prediction intervals from the windows at `ends`.
    fn calibrate_interval(
        &self,
        series: &Series<'_>,
        ends: &[usize],
        outputs: &[Outputs],
        recipe: &mut EmissionRecipe,
        model: RunModel<'_>,
    ) -> Result<()> {
        let sample_cases = |ends: &[usize]| -> Vec<Case> {
            let case_at = |end: usize| {
                let window = series.window_at(&recipe.encoding, end);
                Case::new(recipe, &window, &outputs[end], series.section(end + 1))
            };
            sample_evenly(ends, MAX_INTERVAL_WINDOWS)
                .map(case_at)
                .collect()
        };
        let groups = series.split_off_layer_starts(ends);
        let [within_layers, at_starts]: [Vec<usize>; 2] = groups.map(Iterator::collect);
        let cases = sample_cases(&within_layers);
        let start_cases = sample_cases(&at_starts);

        // The scores depend on the floor and the coverage, so those are set first.
        let mean_unrest = mean(cases.iter().map(|case| case.volatility));
        recipe.interval = ForecastInterval {
            coverage: self.config.coverage,
            floor: mean_unrest.max(MIN_SPREAD_FLOOR),
            ..ForecastInterval::default()
        };
        let factors: [f32; Statistics::COUNT] = std::array::from_fn(|statistic| {
            interval_factor(recipe, &cases, statistic).unwrap_or(0.0)
        });

        let start_widening = widening(recipe, &start_cases, factors[MEAN]);

        let unguided_widening = if recipe.encoding.guided {
            let ends: Vec<usize> = sample_evenly(&within_layers, MAX_UNGUIDED_WINDOWS).collect();
            let cases = unguided_cases(series, &ends, recipe, model)?;
            widening(recipe, &cases, factors[MEAN])
        } else {
            None
        };

        recipe.interval.factors = factors;
        recipe.interval.start_widening = start_widening;
        recipe.interval.unguided_widening = unguided_widening;
        Ok(())
    }

    /// Sets the control chart of forecasts from those of `spans` that have an expectation.
    fn calibrate_chart(
        &self,
        assessment: &Assessment<'_>,
        spans: &[&LayerSpan<'_>],
    ) -> ForecastChart {
        let layers = spans.iter().filter_map(|span| {
            let expectation = span.expectation.as_ref()?;
            let forecasts = span.rows.clone().filter_map(|end| assessment.forecast(end));
            let means = forecasts.map(|forecast| forecast.statistics.mean).collect();
            Some((expectation, means))
        });

        let settings = self.config.chart;
        let smoothing = settings.smoothing as f32;
        ForecastChart::calibrate(layers, smoothing, settings.false_alarms_per_1000)
    }
}

/// The factor with which the interval of one statistic has the recipe's coverage on `cases`.
fn interval_factor(recipe: &EmissionRecipe, cases: &[Case], statistic: usize) -> Option<f32> {
    let mut scores = Vec::new();
    for case in cases {
        if let Some(errors) = case.errors {
            let spread = recipe.interval.floor + case.volatility;
            scores.push(errors[statistic] / spread);
        }
    }
    conformal_quantile(scores, recipe.interval.coverage)
}

/// How many times as wide the interval of the mean must be for `cases` as it is with `base_factor`.
fn widening(recipe: &EmissionRecipe, cases: &[Case], base_factor: f32) -> Option<f32> {
    let ratio = interval_factor(recipe, cases, MEAN)? / base_factor;
    if ratio.is_finite() { Some(ratio) } else { None }
}

/// How a guided model does in a layer without an expectation. This runs `model` on the windows at
/// `ends` with their expectations removed.
fn unguided_cases(
    series: &Series<'_>,
    ends: &[usize],
    recipe: &EmissionRecipe,
    model: RunModel<'_>,
) -> Result<Vec<Case>> {
    let rows: Vec<Vec<FeatureRow>> = ends
        .iter()
        .map(|&end| without_expectations(series.window_at(&recipe.encoding, end)))
        .collect();
    let windows: Vec<Option<&[FeatureRow]>> =
        rows.iter().map(|rows| Some(rows.as_slice())).collect();
    let flat_outputs = model(&recipe.inputs(&windows))?;
    let outputs = EmissionRecipe::split_outputs(&windows, &flat_outputs);

    let case = |i: usize| Case::new(recipe, &rows[i], &outputs[i], series.section(ends[i] + 1));
    Ok((0..ends.len()).map(case).collect())
}

fn without_expectations(mut window: Vec<FeatureRow>) -> Vec<FeatureRow> {
    for row in &mut window {
        row.expected = None;
    }
    window
}

/// The half-width, in standard deviations, at which the previews' bands hold `coverage` of the
/// sections of `spans`.
fn band_factor(spans: &[&LayerSpan<'_>], coverage: f64) -> Option<f32> {
    let mut scores = Vec::new();
    for span in spans {
        let Some(expectation) = &span.expectation else {
            continue;
        };
        for (order, section) in span.layer.sections.iter().enumerate() {
            let band = expectation.section(order).band(1.0);
            let standard_deviation = band.high - band.mean;
            let error = section.statistics.mean - band.mean;
            scores.push(error.abs() / standard_deviation);
        }
    }
    conformal_quantile(scores, coverage)
}

/// The quantile of the n finite `scores` at coverage · (1 + 1/n). This finite-sample correction
/// makes the coverage hold for few scores too. `None` if there are none.
fn conformal_quantile(mut scores: Vec<f32>, coverage: f64) -> Option<f32> {
    scores.retain(|score| score.is_finite());
    if scores.is_empty() {
        return None;
    }
    scores.sort_unstable_by(f32::total_cmp);
    let share = coverage * (1.0 + 1.0 / scores.len() as f64);
    Some(quantile(&scores, share.min(1.0)) as f32)
}

/// The healthy layers that were scanned with one set of parameters.
struct ReferenceGroup<'a> {
    parameters: &'a PartParameters,
    layers: Vec<ReferenceLayer<'a>>,
}

/// One reference for each set of parameters among the healthy layers of `spans`.
fn references(spans: &[&LayerSpan<'_>]) -> Vec<Reference> {
    let mut groups: Vec<ReferenceGroup<'_>> = Vec::new();
    for span in spans {
        let Some(level) = span.healthy_level else {
            continue;
        };
        let layer = ReferenceLayer {
            layer: span.layer.layer,
            level,
            expectation: span.expectation.as_ref(),
        };

        let group = groups
            .iter_mut()
            .find(|group| Reference::is_shared(group.parameters, span.parameters));
        match group {
            Some(group) => group.layers.push(layer),
            None => groups.push(ReferenceGroup {
                parameters: span.parameters,
                layers: vec![layer],
            }),
        }
    }

    groups
        .into_iter()
        .filter_map(|group| Reference::from_layers(group.parameters, group.layers))
        .collect()
}
