//! Scores for alarms, against the episodes of overheating that are known.

use super::{Assessment, Lookup};
use crate::emission::alarms::{
    AlarmKind, ChartState, Check, Course, Excursion, Excursions, LayerMonitor,
};
use crate::emission::episodes::Episode;
use crate::emission::{Section, Span};
use crate::formats::report::Better::{Higher, Lower};
use crate::formats::report::{ResultColumn, ResultTable, number, text};
use crate::learn::Metrics;
use crate::learn::metrics::quantile;

#[derive(Clone, Copy)]
enum Source {
    All,
    Measured,
    Forecast,
}

/// Each with the name in its metrics, and its title.
const SOURCES: [(Source, &str, &str); 3] = [
    (Source::All, "all", "All alarms"),
    (Source::Measured, "measured", "On measured values alone"),
    (Source::Forecast, "forecast", "On forecasts alone"),
];

impl Assessment<'_> {
    pub fn alarms(&self, set: &str, spans: &[&Span<'_>], metrics: &mut Metrics) {
        if spans.is_empty() {
            return;
        }
        let are_episodes_known = spans.iter().all(|span| span.episodes.is_some());
        for (source, name, _) in SOURCES {
            let mut score = Score::default();
            for span in spans {
                score.add(span, &self.excursions(span, source));
            }
            let mut record = |metric: &str, value: f64| {
                metrics.insert(format!("{set}/alarms/{name}/{metric}"), value)
            };
            record("raised", f64::from(score.raised));
            if are_episodes_known {
                record("episodes", f64::from(score.episodes));
                record(
                    "false_per_1000",
                    1e3 * f64::from(score.false_alarms) / score.healthy_sections.max(1) as f64,
                );
            }
            if score.episodes > 0 {
                record(
                    "caught",
                    score.leads.len() as f64 / f64::from(score.episodes),
                );
            }
            if !score.leads.is_empty() {
                score.leads.sort_by(f64::total_cmp);
                record(
                    "lead_ms",
                    1e3 * quantile(&score.leads, 0.5) / self.sample_rate_hz,
                );
            }
        }
    }

    fn excursions(&self, span: &Span<'_>, source: Source) -> Vec<Excursion> {
        let rules = self.recipe.rules(span.parameters);
        let expectation = span.expectation.as_ref();
        let mut monitor = LayerMonitor::default();
        let mut chart = ChartState::default();
        let mut course = Course::default();
        let check = |(row, section): (usize, &Section)| match source {
            Source::All => monitor.step(section, self.forecast(row), expectation, &rules),
            Source::Measured => monitor.step(section, None, expectation, &rules),
            Source::Forecast => {
                let expected = course.follow(section, expectation);
                let mean = self.forecast(row).map(|forecast| forecast.statistics.mean);
                Check {
                    alarm: mean.and_then(|mean| chart.step(mean, expected, &rules)),
                    ..Check::default()
                }
            }
        };
        let checks: Vec<Check> = span
            .rows
            .clone()
            .zip(&span.layer.sections)
            .map(check)
            .collect();
        let mut excursions = Excursions::of_layer(&span.layer.sections, &checks, true);
        if !matches!(source, Source::Forecast) {
            excursions.extend(span.fault);
        }
        excursions
    }
}

#[derive(Default)]
struct Score {
    raised: u32,
    episodes: u32,
    false_alarms: u32,
    healthy_sections: usize,
    /// For each episode caught, in readings.
    leads: Vec<f64>,
}

impl Score {
    /// Only a hot alarm catches an episode, and every other alarm is false.
    fn add(&mut self, span: &Span<'_>, excursions: &[Excursion]) {
        let sections = &span.layer.sections;
        let episodes = span.episodes.as_deref().unwrap_or_default();
        let overlaps = |episode: &Episode, section: &Section| {
            section.first_reading <= episode.last_reading
                && episode.first_reading <= section.last_reading
        };
        let catches = |excursion: &Excursion, episode: &Episode| {
            let covered =
                &sections[excursion.section..excursion.cleared_section.unwrap_or(sections.len())];
            excursion.signal.kind == AlarmKind::Hot
                && covered.iter().any(|section| overlaps(episode, section))
        };
        let is_healthy =
            |section: &&Section| !episodes.iter().any(|episode| overlaps(episode, section));
        let is_false =
            |excursion: &&Excursion| !episodes.iter().any(|episode| catches(excursion, episode));
        self.raised += excursions.len() as u32;
        self.episodes += episodes.len() as u32;
        self.healthy_sections += sections.iter().filter(is_healthy).count();
        self.false_alarms += excursions.iter().filter(is_false).count() as u32;
        for episode in episodes {
            let Some(first) = excursions
                .iter()
                .find(|excursion| catches(excursion, episode))
            else {
                continue;
            };
            let section = if span.fault == Some(*first) {
                sections.len() - 1
            } else {
                first.section
            };
            // An alarm that stood before the episode began gets no credit for the time before.
            let raised_at = sections[section].last_reading.max(episode.first_reading);
            self.leads
                .push(f64::from(episode.peak_reading) - f64::from(raised_at));
        }
    }
}

pub(super) fn table(metric: Lookup<'_>) -> Option<ResultTable> {
    metric("alarms/all/raised")?;
    let names = ["raised", "episodes", "caught", "lead_ms", "false_per_1000"];
    let columns = [
        ResultColumn::label("Chart"),
        ResultColumn::figure("Alarms", 0, None),
        ResultColumn::figure("Episodes", 0, None),
        ResultColumn::figure("Share caught", 3, Higher),
        ResultColumn::figure("Median lead (ms)", 0, Higher),
        ResultColumn::figure("False alarms per 1,000", 2, Lower),
    ];
    let mut table = ResultTable::new("alarms", "Alarms", columns);
    for (_, source, title) in SOURCES {
        let figures = names.map(|name| number(metric(&format!("alarms/{source}/{name}"))));
        table.push([text(title)].into_iter().chain(figures));
    }
    let note = match metric("alarms/all/episodes") {
        Some(_) => {
            "Lead is the time from an alarm to its episode's peak. False alarms are counted in healthy sections."
        }
        None => "No episodes are known for this data, so its alarms cannot be scored.",
    };
    table.notes.push(note.into());
    Some(table)
}
