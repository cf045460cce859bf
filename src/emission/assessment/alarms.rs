//! Scores for alarms, against the known episodes of overheating.
//!
//! A hot alarm catches an episode if one of its sections overlaps the episode. An alarm that
//! catches none is false, and so is every cold alarm and every sensor alarm.

use super::{Assessment, SetMetrics};
use crate::emission::alarms::{
    AlarmKind, EarlyWarning, Excursion, Excursions, LayerCursor, LayerMonitor, SectionCheck,
};
use crate::emission::episodes::Episode;
use crate::emission::{LayerSpan, Section};
use crate::formats::report::Better::{Higher, Lower};
use crate::formats::report::{ResultColumn, ResultTable, number, text};
use crate::learn::Metrics;
use crate::learn::metrics::quantile;

const MS_PER_SECOND: f64 = 1000.0;

/// The charts whose alarms are scored.
#[derive(Clone, Copy)]
enum Source {
    All,
    Measured,
    Forecast,
}

impl Source {
    const EACH: [Self; 3] = [Self::All, Self::Measured, Self::Forecast];

    /// Its name within the names of metrics.
    fn name(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Measured => "measured",
            Self::Forecast => "forecast",
        }
    }

    /// The title of its row in the table.
    fn title(self) -> &'static str {
        match self {
            Self::All => "All alarms",
            Self::Measured => "On measured values alone",
            Self::Forecast => "On forecasts alone",
        }
    }
}

impl Assessment<'_> {
    /// Scores the alarms that the layers of `spans` would have raised in a live build.
    pub fn alarms(&self, set: &str, spans: &[&LayerSpan<'_>], metrics: &mut Metrics) {
        if spans.is_empty() {
            return;
        }

        let are_episodes_known = spans.iter().all(|span| span.episodes.is_some());
        for source in Source::EACH {
            let mut score = AlarmScore::default();
            for span in spans {
                score.add_layer(span, &self.excursions(span, source));
            }

            let prefix = format!("{set}/alarms/{}", source.name());
            metrics.insert(format!("{prefix}/raised"), f64::from(score.raised));
            if are_episodes_known {
                metrics.insert(format!("{prefix}/episodes"), f64::from(score.episodes));
                metrics.insert(format!("{prefix}/false_per_1000"), score.false_per_1000());
            }
            if let Some(share) = score.share_caught() {
                metrics.insert(format!("{prefix}/caught"), share);
            }
            if let Some(lead_readings) = score.median_lead() {
                let lead_ms = MS_PER_SECOND * lead_readings / self.sample_rate_hz;
                metrics.insert(format!("{prefix}/lead_ms"), lead_ms);
            }
        }
    }

    /// The alarms that `source` raises in one layer. A fault that the layer's end showed counts as
    /// measured.
    fn excursions(&self, span: &LayerSpan<'_>, source: Source) -> Vec<Excursion> {
        let (checks, fault_at_end) = match source {
            Source::All | Source::Measured => (self.replay_monitor(span, source), span.fault),
            Source::Forecast => (self.replay_early_warning(span), None),
        };
        let mut excursions = Excursions::of_layer(&span.layer.sections, &checks, true);
        excursions.extend(fault_at_end);
        excursions
    }

    /// Runs a layer's monitor, which gets forecasts only if `source` includes them.
    fn replay_monitor(&self, span: &LayerSpan<'_>, source: Source) -> Vec<SectionCheck> {
        let rules = self.recipe.rules(span.parameters);
        let mut monitor = LayerMonitor::default();

        let mut checks = Vec::with_capacity(span.rows.len());
        for (row, section) in span.rows.clone().zip(&span.layer.sections) {
            let forecast = match source {
                Source::All | Source::Forecast => self.forecast(row),
                Source::Measured => None,
            };
            checks.push(monitor.step(section, forecast, span.expectation.as_ref(), &rules));
        }
        checks
    }

    /// Runs the chart of forecasts alone. The checks hold nothing but its alarms.
    fn replay_early_warning(&self, span: &LayerSpan<'_>) -> Vec<SectionCheck> {
        let rules = self.recipe.rules(span.parameters);
        let mut cursor = LayerCursor::default();
        let mut chart = EarlyWarning::default();

        let mut checks = Vec::with_capacity(span.rows.len());
        for (row, section) in span.rows.clone().zip(&span.layer.sections) {
            let expected = cursor.advance(section, span.expectation.as_ref());
            let mut check = SectionCheck::default();
            if let Some(forecast) = self.forecast(row) {
                check.alarm = chart.step(forecast.statistics.mean, expected, &rules);
            }
            checks.push(check);
        }
        checks
    }
}

/// The counts of alarms and episodes over some layers.
#[derive(Default)]
struct AlarmScore {
    raised: u32,
    episodes: u32,
    false_alarms: u32,
    /// The number of sections that overlap no episode.
    healthy_sections: usize,
    /// For each episode that was caught, the number of readings from its alarm to its peak.
    leads: Vec<f64>,
}

impl AlarmScore {
    fn add_layer(&mut self, span: &LayerSpan<'_>, excursions: &[Excursion]) {
        let sections = &span.layer.sections;
        let episodes = span.episodes.as_deref().unwrap_or_default();
        self.raised += excursions.len() as u32;
        self.episodes += episodes.len() as u32;

        for section in sections {
            let is_overheated = episodes.iter().any(|episode| overlaps(section, episode));
            if !is_overheated {
                self.healthy_sections += 1;
            }
        }

        for excursion in excursions {
            let is_true_alarm = episodes
                .iter()
                .any(|episode| catches(excursion, episode, sections));
            if !is_true_alarm {
                self.false_alarms += 1;
            }
        }

        for episode in episodes {
            let first_alarm = excursions
                .iter()
                .find(|excursion| catches(excursion, episode, sections));
            if let Some(alarm) = first_alarm {
                self.leads.push(lead_readings(alarm, episode, span));
            }
        }
    }

    /// The number of false alarms in 1,000 healthy sections.
    fn false_per_1000(&self) -> f64 {
        1000.0 * f64::from(self.false_alarms) / self.healthy_sections.max(1) as f64
    }

    /// `None` if there were no episodes.
    fn share_caught(&self) -> Option<f64> {
        if self.episodes == 0 {
            return None;
        }
        Some(self.leads.len() as f64 / f64::from(self.episodes))
    }

    /// In readings. `None` if no episode was caught.
    fn median_lead(mut self) -> Option<f64> {
        if self.leads.is_empty() {
            return None;
        }
        self.leads.sort_by(f64::total_cmp);
        Some(quantile(&self.leads, 0.5))
    }
}

fn overlaps(section: &Section, episode: &Episode) -> bool {
    section.first_reading <= episode.last_reading && episode.first_reading <= section.last_reading
}

/// Whether `alarm` catches `episode`. Both lie in the layer that has these `sections`.
fn catches(alarm: &Excursion, episode: &Episode, sections: &[Section]) -> bool {
    let end = alarm.cleared_section.unwrap_or(sections.len());
    let covered = &sections[alarm.section..end];
    alarm.signal.kind == AlarmKind::Hot && covered.iter().any(|section| overlaps(section, episode))
}

/// The number of readings from the raising of `alarm` to the peak of the `episode` that it catches.
/// It is negative if the alarm came after the peak.
fn lead_readings(alarm: &Excursion, episode: &Episode, span: &LayerSpan<'_>) -> f64 {
    let sections = &span.layer.sections;
    let was_raised_at_end = span.fault == Some(*alarm);
    let raising_section = if was_raised_at_end {
        &sections[sections.len() - 1]
    } else {
        &sections[alarm.section]
    };

    // An alarm that already stood when the episode began gets no credit for the time before.
    let raised_at = raising_section.last_reading.max(episode.first_reading);
    f64::from(episode.peak_reading) - f64::from(raised_at)
}

/// The table of each source's scores, or `None` if alarms were not scored.
pub(super) fn table(metrics: SetMetrics<'_>) -> Option<ResultTable> {
    metrics.get("alarms/all/raised")?;

    let columns = [
        ResultColumn::label("Chart"),
        ResultColumn::numeric("Alarms", 0, None),
        ResultColumn::numeric("Episodes", 0, None),
        ResultColumn::numeric("Share caught", 3, Higher),
        ResultColumn::numeric("Median lead (ms)", 0, Higher),
        ResultColumn::numeric("False alarms per 1,000", 2, Lower),
    ];
    let mut table = ResultTable::new("alarms", "Alarms", columns);
    for source in Source::EACH {
        let cell = |name: &str| number(metrics.get(&format!("alarms/{}/{name}", source.name())));
        table.push([
            text(source.title()),
            cell("raised"),
            cell("episodes"),
            cell("caught"),
            cell("lead_ms"),
            cell("false_per_1000"),
        ]);
    }

    let are_episodes_known = metrics.get("alarms/all/episodes").is_some();
    let note = if are_episodes_known {
        "Lead is the time from an alarm to its episode's peak. \
         False alarms are counted in healthy sections."
    } else {
        "No episodes are known for this data, so its alarms cannot be scored."
    };
    table.notes.push(note.into());
    Some(table)
}
