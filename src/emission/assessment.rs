//! How good forecasts and alarms are, beside what needs no model.

use super::chart::{Reading, alarms};
use super::{Build, Outlook, Recipe, Series};
use crate::error::Result;
use crate::formats::report::Better::{Higher, Lower};
use crate::formats::report::{Report, ResultColumn, ResultTable, number, text};
use crate::learn::metrics::quantile;
use crate::learn::{Metrics, Supervisor};

/// The prefix of each forecaster's metrics, and its title.
const FORECASTERS: [(&str, &str); 4] = [
    ("", "This model"),
    ("persistence_", "Persistence"),
    ("window_mean_", "Window mean"),
    ("linear_", "Linear"),
];
const CHARTS: [(&str, &str); 2] = [("forecast", "On forecasts"), ("measured", "On measured values")];

pub struct Assessment<'a> {
    pub series: &'a Series<'a>,
    pub recipe: &'a Recipe,
    /// One for each row of the series.
    pub outlooks: &'a [Outlook],
    pub sample_rate_hz: f64,
}

/// Scores a model on all of a build. `model` gives its outputs for windows, one after another.
pub fn of_build(
    build: &Build,
    recipe: &Recipe,
    sample_rate_hz: f64,
    supervisor: &dyn Supervisor,
    mut model: impl FnMut(&[f32]) -> Result<Vec<f32>>,
) -> Result<(Metrics, Report)> {
    let series = Series::new(std::slice::from_ref(build), recipe.encoding.previous_layer);
    let (mut outlooks, mut ends) = (Vec::new(), Vec::new());
    for (index, span) in series.spans.iter().enumerate() {
        supervisor.progress("forecasting", index as u64, series.spans.len() as u64)?;
        let mut layer = Vec::new();
        recipe.extend(
            &series,
            index,
            &model(&recipe.missing_inputs(&series, index, 0).concat())?,
            0,
            &mut layer,
        );
        outlooks.extend(layer);
        let is_last = series.spans.get(index + 1).is_none_or(|next| next.first_span != span.first_span);
        ends.extend(
            span.window_ends(recipe.encoding.window).filter(|end| !is_last || end + 1 < span.rows.end),
        );
    }
    let (assessment, mut metrics) =
        (Assessment { series: &series, recipe, outlooks: &outlooks, sample_rate_hz }, Metrics::new());
    assessment.forecasts("test", &ends, true, &mut metrics);
    assessment.alarms("test", &Vec::from_iter(0..series.spans.len()), &mut metrics);
    let report = assessment.report("test", &metrics);
    Ok((metrics, report))
}

impl Assessment<'_> {
    /// The errors of the mean of the sections that follow the windows ending at `ends`.
    pub fn forecasts(&self, set: &str, ends: &[usize], with_baselines: bool, metrics: &mut Metrics) {
        if ends.is_empty() {
            return;
        }
        let window = |end: usize| self.series.window(end, self.recipe.encoding.window);
        let actual = |end: usize| self.series.rows[end + 1].statistics;
        let mean =
            |term: &dyn Fn(usize) -> f64| ends.iter().map(|&end| term(end)).sum::<f64>() / ends.len() as f64;
        let forecasters: [&dyn Fn(usize) -> f32; 4] = [
            &|end| self.outlooks[end].next.statistics.mean,
            &|end| self.series.rows[end].statistics.mean,
            &|end| window(end).iter().map(|row| row.statistics.mean).sum::<f32>() / window(end).len() as f32,
            &|end| self.recipe.linear_mean(window(end)),
        ];
        for ((prefix, _), forecast) in
            FORECASTERS.into_iter().zip(forecasters).take(if with_baselines { 4 } else { 1 })
        {
            let mut sums = [0.0; 3];
            for &end in ends {
                let error = f64::from(forecast(end) - actual(end).mean).abs();
                sums = [
                    sums[0] + error * error,
                    sums[1] + error,
                    sums[2] + 100.0 * error / f64::from(actual(end).mean).abs().max(1e-9),
                ];
            }
            let [squared, absolute, percent] = sums.map(|sum| sum / ends.len() as f64);
            metrics.extend(
                [("rmse", squared.sqrt()), ("mae", absolute), ("mape", percent)]
                    .map(|(name, value)| (format!("{set}/{prefix}{name}"), value)),
            );
        }
        let next = |end: usize| self.outlooks[end].next;
        metrics.insert(format!("{set}/windows"), ends.len() as f64);
        metrics.insert(
            format!("{set}/coverage"),
            mean(&|end| f64::from((next(end).low.mean..=next(end).high.mean).contains(&actual(end).mean))),
        );
        metrics.insert(
            format!("{set}/interval_width"),
            mean(&|end| f64::from(next(end).high.mean - next(end).low.mean)),
        );
    }

    /// Both charts' alarms in `spans`, against the known episodes.
    pub fn alarms(&self, set: &str, spans: &[usize], metrics: &mut Metrics) {
        let on_forecasts = |span: usize| {
            self.outlooks[self.series.spans[span].rows.clone()].iter().map(|outlook| outlook.chart).collect()
        };
        let measured = |span: usize| {
            self.series.rows[self.series.spans[span].rows.clone()].iter().map(|row| row.statistics.mean)
        };
        let on_measured = |span: usize| self.recipe.measured_chart.run(self.series, span, measured(span));
        let charts: [&dyn Fn(usize) -> Vec<Reading>; 2] = [&on_forecasts, &on_measured];
        for ((name, _), chart) in CHARTS.into_iter().zip(charts).filter(|_| !spans.is_empty()) {
            let mut score = AlarmScore::default();
            spans.iter().for_each(|&span| score.add(&self.series.spans[span], &chart(span)));
            score.leads.sort_by(f64::total_cmp);
            let is_known = spans.iter().all(|&span| self.series.spans[span].episodes.is_some());
            let values = [
                ("raised", Some(f64::from(score.raised))),
                ("episodes", is_known.then_some(f64::from(score.episodes))),
                (
                    "caught",
                    (score.episodes > 0).then(|| score.leads.len() as f64 / f64::from(score.episodes)),
                ),
                (
                    "lead_ms",
                    (!score.leads.is_empty())
                        .then(|| 1e3 * quantile(&score.leads, 0.5) / self.sample_rate_hz),
                ),
                (
                    "false_per_1000",
                    is_known.then(|| 1e3 * f64::from(score.false_alarms) / score.healthy.max(1) as f64),
                ),
            ];
            metrics.extend(
                values
                    .into_iter()
                    .filter_map(|(metric, value)| Some((format!("{set}/alarms/{name}/{metric}"), value?))),
            );
        }
    }

    /// The tables of `set`'s metrics.
    pub fn report(&self, set: &str, metrics: &Metrics) -> Report {
        let get = |name: String| metrics.get(&format!("{set}/{name}")).copied();
        let errors = [("RMSE", 3), ("MAE", 3), ("MAPE (%)", 3)]
            .map(|(title, decimals)| ResultColumn::figure(title, decimals, Lower));
        let mut forecasts = ResultTable::new(
            "forecasts",
            "Error of the next section's mean",
            [ResultColumn::label("Forecast")].into_iter().chain(errors),
        );
        for (prefix, title) in FORECASTERS {
            forecasts.push(
                [text(title)]
                    .into_iter()
                    .chain(["rmse", "mae", "mape"].map(|name| number(get(format!("{prefix}{name}"))))),
            );
        }
        forecasts.notes.extend(get("coverage".into()).zip(get("windows".into())).map(
            |(covered, windows)| {
                format!(
                    "The {:.0}% interval held the mean in {:.1}% of {windows} windows.",
                    100.0 * self.recipe.interval.coverage,
                    100.0 * covered
                )
            },
        ));

        let figures = [
            ("raised", ResultColumn::figure("Alarms", 0, None)),
            ("episodes", ResultColumn::figure("Episodes", 0, None)),
            ("caught", ResultColumn::figure("Share caught", 3, Higher)),
            ("lead_ms", ResultColumn::figure("Median lead (ms)", 0, Higher)),
            ("false_per_1000", ResultColumn::figure("False alarms per 1,000", 2, Lower)),
        ];
        let mut charts = ResultTable::new(
            "alarms",
            "Overheating alarms",
            [ResultColumn::label("Chart")].into_iter().chain(figures.iter().map(|figure| figure.1.clone())),
        );
        for (name, title) in CHARTS {
            charts.push(
                [text(title)]
                    .into_iter()
                    .chain(figures.iter().map(|figure| number(get(format!("alarms/{name}/{}", figure.0))))),
            );
        }
        charts.notes.push(match get("alarms/forecast/episodes".into()) {
            Some(_) => "Lead is the time from an alarm to its episode's peak. False alarms are counted in healthy sections.".into(),
            None => "No episodes are known for this data, so its alarms cannot be scored.".into(),
        });
        Report {
            tables: [Some(forecasts), get("alarms/forecast/raised".into()).map(|_| charts)]
                .into_iter()
                .flatten()
                .collect(),
        }
    }
}

#[derive(Default)]
struct AlarmScore {
    raised: u32,
    episodes: u32,
    false_alarms: u32,
    healthy: usize,
    /// For each episode caught, in readings.
    leads: Vec<f64>,
}

impl AlarmScore {
    fn add(&mut self, span: &super::series::Span<'_>, readings: &[Reading]) {
        let (sections, episodes) = (&span.layer.sections, span.episodes.as_deref().unwrap_or_default());
        let touches = |episode: &super::episodes::Episode, first: usize, last: usize| {
            sections[first].first_reading <= episode.last_reading
                && episode.first_reading <= sections[last].last_reading
        };
        let raised: Vec<_> = alarms(readings).collect();
        self.raised += raised.len() as u32;
        self.episodes += episodes.len() as u32;
        self.healthy += (0..sections.len())
            .filter(|&section| !episodes.iter().any(|episode| touches(episode, section, section)))
            .count();
        self.false_alarms += raised
            .iter()
            .filter(|alarm| !episodes.iter().any(|episode| touches(episode, alarm.start, alarm.end - 1)))
            .count() as u32;
        for episode in episodes {
            // An alarm that stood before the episode began gets no credit for the time before.
            let first = raised.iter().find(|alarm| touches(episode, alarm.start, alarm.end - 1));
            self.leads.extend(first.map(|alarm| {
                f64::from(episode.peak_reading)
                    - f64::from(sections[alarm.start].last_reading.max(episode.first_reading))
            }));
        }
    }
}
