//! How good forecasts, previews and alarms are, beside what needs no model.

mod alarms;
mod forecasts;
mod previews;

use super::{Build, EmissionRecipe, Forecast, Outputs, Row, Series, Span};
use crate::error::Result;
use crate::formats::report::Report;
use crate::learn::{Metrics, Supervisor};

/// Gives a model's outputs for windows, one after another.
pub type Model<'a> = &'a mut dyn FnMut(&[f32]) -> Result<Vec<f32>>;

pub struct Assessment<'a> {
    pub series: &'a Series<'a>,
    pub recipe: &'a EmissionRecipe,
    /// The model's, for each row of the series.
    pub outputs: &'a [Outputs],
    pub sample_rate_hz: f64,
}

/// The outputs of `model` for each row of `span`.
pub fn outputs_of_span(
    series: &Series<'_>,
    span: &Span<'_>,
    recipe: &EmissionRecipe,
    model: Model<'_>,
) -> Result<Vec<Outputs>> {
    let windows = recipe.last_windows(series.rows_up_to(span), span.rows.len());
    Ok(EmissionRecipe::deal(
        &windows,
        &model(&recipe.inputs(&windows))?,
    ))
}

/// The outputs of `model` for each row of `series`.
pub fn outputs(
    series: &Series<'_>,
    recipe: &EmissionRecipe,
    supervisor: &dyn Supervisor,
    model: Model<'_>,
) -> Result<Vec<Outputs>> {
    let mut outputs = Vec::with_capacity(series.rows.len());
    for (index, span) in series.spans.iter().enumerate() {
        supervisor.progress("forecasting", index as u64, series.spans.len() as u64)?;
        outputs.extend(outputs_of_span(series, span, recipe, model)?);
    }
    Ok(outputs)
}

/// Scores a model on all of a build.
pub fn of_build(
    build: &Build,
    recipe: &EmissionRecipe,
    sample_rate_hz: f64,
    supervisor: &dyn Supervisor,
    model: Model<'_>,
) -> Result<(Metrics, Report)> {
    let series = Series::new(
        std::slice::from_ref(build),
        recipe.encoding.previous_layer,
        &recipe.calibration,
    );
    let outputs = outputs(&series, recipe, supervisor, model)?;
    let mut ends = Vec::new();
    for part in series.spans.chunk_by(|a, b| a.first_span == b.first_span) {
        let rows = part[0].rows.start..part[part.len() - 1].rows.end;
        ends.extend(recipe.encoding.window_ends(&series.rows, rows));
    }
    let assessment = Assessment {
        series: &series,
        recipe,
        outputs: &outputs,
        sample_rate_hz,
    };
    let spans: Vec<&Span<'_>> = series.spans.iter().collect();
    let mut metrics = Metrics::new();
    assessment.forecasts("test", &ends, true, &mut metrics);
    assessment.previews("test", &spans, &mut metrics);
    assessment.alarms("test", &spans, &mut metrics);
    let report = assessment.report("test", &metrics);
    Ok((metrics, report))
}

impl Assessment<'_> {
    /// The window that ends at the row `end`, which the caller knows to exist.
    pub fn window(&self, end: usize) -> &[Row] {
        self.recipe.encoding.window_at(&self.series.rows, end)
    }

    /// What was forecast when the row `end` ended.
    pub fn forecast(&self, end: usize) -> Option<Forecast> {
        self.recipe.forecast(
            self.recipe.encoding.window_of(&self.series.rows[..=end])?,
            &self.outputs[end],
        )
    }

    /// The tables of `set`'s metrics. That of the next section comes first.
    pub fn report(&self, set: &str, metrics: &Metrics) -> Report {
        let metric = |name: &str| metrics.get(&format!("{set}/{name}")).copied();
        let tables = [
            Some(forecasts::table(&metric, self.recipe.interval.coverage)),
            previews::table(&metric, self.recipe.calibration.band_coverage),
            alarms::table(&metric),
        ];
        Report {
            tables: tables.into_iter().flatten().collect(),
        }
    }
}

/// Looks up a metric of one set.
type Lookup<'a> = &'a dyn Fn(&str) -> Option<f64>;

/// Sums of a forecaster's errors.
#[derive(Default)]
struct Errors {
    count: f64,
    squared: f64,
    absolute: f64,
    percent: f64,
}

impl Errors {
    fn add(&mut self, forecast: f32, actual: f32) {
        let error = f64::from(forecast - actual).abs();
        self.count += 1.0;
        self.squared += error * error;
        self.absolute += error;
        self.percent += 100.0 * error / f64::from(actual).abs().max(1e-9);
    }

    fn record(&self, prefix: &str, metrics: &mut Metrics) {
        metrics.insert(format!("{prefix}rmse"), (self.squared / self.count).sqrt());
        metrics.insert(format!("{prefix}mae"), self.absolute / self.count);
        metrics.insert(format!("{prefix}mape"), self.percent / self.count);
    }
}
