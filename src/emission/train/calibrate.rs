//! Setting a model's intervals and limits on data that is not for testing.

use super::split::{Partition, Set};
use super::{EmissionTask, sample};
use crate::emission::alarms::{AlarmCalibration, ForecastChart, Reference, ReferenceLayer};
use crate::emission::assessment::{Assessment, Model};
use crate::emission::parts::PartParameters;
use crate::emission::recipe::ForecastInterval;
use crate::emission::{EmissionRecipe, Outputs, Row, Series, Span};
use crate::error::Result;
use crate::learn::metrics::{mean, quantile};

const INTERVAL_WINDOWS: usize = 100_000;
/// These need the model to run again.
const UNGUIDED_WINDOWS: usize = 2000;
const LEAST_FLOOR: f32 = 1e-6;

/// A window, the model's outputs for it, and the section that followed.
struct Case<'a> {
    window: &'a [Row],
    outputs: Outputs,
    actual: [f32; 6],
}

impl EmissionTask<'_> {
    /// Sets the intervals on the validation windows, and the limits on all layers that are not for testing.
    pub(super) fn calibrate(
        &self,
        series: &Series<'_>,
        partition: &Partition,
        outputs: &[Outputs],
        recipe: &mut EmissionRecipe,
        model: Model<'_>,
    ) -> Result<()> {
        self.calibrate_interval(series, partition, outputs, recipe, model)?;

        let seen = partition.spans(series, |sets| sets.iter().any(|&set| set != Set::Test));
        let validating = partition.spans(series, |sets| sets.contains(&Set::Validation));
        let band_factor = band_factor(&validating, self.config.coverage)
            .or(band_factor(&seen, self.config.coverage));
        if let Some(band_factor) = band_factor {
            recipe.calibration = AlarmCalibration {
                band_factor,
                band_coverage: self.config.coverage,
                ..self.first_calibration()
            };
        }
        recipe.calibration.references = references(&seen);

        let assessment = Assessment {
            series,
            recipe,
            outputs,
            sample_rate_hz: self.cutting.sample_rate_hz,
        };
        let layers = seen.iter().filter_map(|span| {
            let forecasts = span.rows.clone().filter_map(|row| assessment.forecast(row));
            Some((
                span.expectation.as_ref()?,
                forecasts.map(|forecast| forecast.statistics.mean).collect(),
            ))
        });
        let settings = self.config.chart;
        recipe.chart = ForecastChart::calibrate(
            layers,
            settings.smoothing as f32,
            settings.false_alarms_per_1000,
        );
        Ok(())
    }

    /// Split conformal prediction: an interval is as wide as the misses that it is to hold.
    fn calibrate_interval(
        &self,
        series: &Series<'_>,
        partition: &Partition,
        outputs: &[Outputs],
        recipe: &mut EmissionRecipe,
        model: Model<'_>,
    ) -> Result<()> {
        let coverage = self.config.coverage;
        let encoding = recipe.encoding.clone();
        let case = |end: usize| Case {
            window: encoding.window_at(&series.rows, end),
            outputs: outputs[end],
            actual: series.rows[end + 1].statistics.array(),
        };
        let (within, starts) = series.within_and_starts(partition.calibration_ends());
        let cases: Vec<Case<'_>> = sample(&within, INTERVAL_WINDOWS).map(case).collect();
        let floor = mean(cases.iter().map(|case| encoding.unrest(case.window))).max(LEAST_FLOOR);
        recipe.interval = ForecastInterval {
            coverage,
            floor,
            ..ForecastInterval::default()
        };
        let factors: [f32; 6] =
            std::array::from_fn(|statistic| factor(recipe, &cases, statistic).unwrap_or(0.0));

        let widening = |cases: &[Case<'_>]| {
            Some(factor(recipe, cases, 0)? / factors[0]).filter(|ratio| ratio.is_finite())
        };
        let start_cases: Vec<Case<'_>> = sample(&starts, INTERVAL_WINDOWS).map(case).collect();
        let start_widening = widening(&start_cases);

        let mut unguided_widening = None;
        if encoding.guided {
            let ends: Vec<usize> = sample(&within, UNGUIDED_WINDOWS).collect();
            let without_expectation = |&end: &usize| {
                case(end)
                    .window
                    .iter()
                    .map(|row| Row {
                        expected: None,
                        ..*row
                    })
                    .collect()
            };
            let rows: Vec<Vec<Row>> = ends.iter().map(without_expectation).collect();
            let windows: Vec<Option<&[Row]>> = rows.iter().map(|rows| Some(&rows[..])).collect();
            let outputs = EmissionRecipe::deal(&windows, &model(&recipe.inputs(&windows))?);
            let unguided = |index: usize| Case {
                window: &rows[index],
                outputs: outputs[index],
                ..case(ends[index])
            };
            unguided_widening = widening(&(0..ends.len()).map(unguided).collect::<Vec<_>>());
        }
        recipe.interval = ForecastInterval {
            coverage,
            floor,
            factors,
            start_widening,
            unguided_widening,
        };
        Ok(())
    }
}

/// The factor by which the recipe's interval would hold its coverage of `cases`, for one statistic.
fn factor(recipe: &EmissionRecipe, cases: &[Case<'_>], statistic: usize) -> Option<f32> {
    let miss = |case: &Case<'_>| {
        let forecast = recipe
            .forecast(case.window, &case.outputs)?
            .statistics
            .array();
        let spread = recipe.interval.floor + recipe.encoding.unrest(case.window);
        Some((forecast[statistic] - case.actual[statistic]).abs() / spread)
    };
    conformal_quantile(
        cases.iter().filter_map(miss).collect(),
        recipe.interval.coverage,
    )
}

/// The reach, in standard deviations, at which the expected bands of `spans` hold `coverage` of their sections.
fn band_factor(spans: &[&Span<'_>], coverage: f64) -> Option<f32> {
    let mut misses = Vec::new();
    for span in spans {
        let Some(expectation) = &span.expectation else {
            continue;
        };
        for (order, section) in span.layer.sections.iter().enumerate() {
            let band = expectation.section(order).band(1.0);
            misses.push((section.statistics.mean - band.mean).abs() / (band.high - band.mean));
        }
    }
    conformal_quantile(misses, coverage)
}

/// A little above the plain quantile, which holds the coverage for few misses too.
fn conformal_quantile(mut misses: Vec<f32>, coverage: f64) -> Option<f32> {
    misses.retain(|miss| miss.is_finite());
    misses.sort_unstable_by(f32::total_cmp);
    let share = coverage * (1.0 + 1.0 / misses.len() as f64);
    (!misses.is_empty()).then(|| quantile(&misses, share.min(1.0)) as f32)
}

/// One reference for each set of parameters among `spans`.
fn references(spans: &[&Span<'_>]) -> Vec<Reference> {
    let mut groups: Vec<(&PartParameters, Vec<ReferenceLayer<'_>>)> = Vec::new();
    for span in spans {
        let Some(level) = span.healthy_level else {
            continue;
        };
        let layer = ReferenceLayer {
            layer: span.layer.layer,
            level,
            expectation: span.expectation.as_ref(),
        };
        match groups
            .iter_mut()
            .find(|(parameters, _)| Reference::is_shared(parameters, span.parameters))
        {
            Some((_, layers)) => layers.push(layer),
            None => groups.push((span.parameters, vec![layer])),
        }
    }
    groups
        .into_iter()
        .filter_map(|(parameters, layers)| Reference::of(parameters, layers))
        .collect()
}
