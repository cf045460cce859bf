//! What `watch` tells the person at the terminal, and the problems that it tells the service too.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use indicatif::ProgressBar;

use super::file::{DiskFile, LayerKey};
use super::sender::Counts;
use super::service::Service;
use crate::cli::client::Client;
use crate::emission::Plate;
use crate::emission::alarms::{AlarmCause, AlarmKind, MonitoredBy, Monitoring};
use crate::limits;
use crate::monitor::live::Receipt;
use crate::store::alarms::Alarm;
use crate::store::emission::layers::LayerSummary;
use crate::store::emission::problems::NewStreamProblem;

pub fn problem(file: &str, detail: impl AsRef<str>) -> NewStreamProblem {
    let storable = |text: &str| {
        text.chars()
            .filter(|&c| c != '\0')
            .take(limits::PROBLEM_CHARS)
            .collect()
    };
    NewStreamProblem {
        file: storable(file),
        detail: storable(detail.as_ref()),
    }
}

#[derive(PartialEq, Eq, Hash)]
struct AlarmKey {
    part: String,
    layer: i32,
    section: usize,
    cause: AlarmCause,
}

impl From<&Alarm> for AlarmKey {
    fn from(alarm: &Alarm) -> Self {
        Self {
            part: alarm.part.clone(),
            layer: alarm.layer,
            section: alarm.section,
            cause: alarm.cause,
        }
    }
}

pub struct Log<'a> {
    client: &'a Client,
    bar: ProgressBar,
    reported: HashSet<NewStreamProblem>,
    unsent: VecDeque<NewStreamProblem>,
    /// Each alarm that was printed, with its kind and whether it had cleared.
    alarms: HashMap<AlarmKey, (AlarmKind, bool)>,
    /// What was last said of each part's monitoring.
    monitoring: BTreeMap<String, Monitoring>,
    /// The sections so far of each open layer.
    sections: BTreeMap<LayerKey, usize>,
    ended_layers: usize,
    skipped_rows: u64,
}

impl<'a> Log<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self {
            client,
            bar: client.bar("{spinner} {wide_msg}"),
            reported: HashSet::new(),
            unsent: VecDeque::new(),
            alarms: HashMap::new(),
            monitoring: BTreeMap::new(),
            sections: BTreeMap::new(),
            ended_layers: 0,
            skipped_rows: 0,
        }
    }

    pub fn note(&self, text: &str) -> anyhow::Result<()> {
        self.bar.suspend(|| self.client.note(text))
    }

    pub fn show_progress(&self, text: &str) {
        self.bar.set_message(crate::cli::printable(text));
    }

    pub fn introduce(
        &self,
        folder: &str,
        dataset: &str,
        plate: &Plate,
        champion: Option<i32>,
    ) -> anyhow::Result<()> {
        let process = self.client.process();
        self.note(&format!(
            "Following {folder} into the dataset {dataset} of the process {process}."
        ))?;
        let cutting = &plate.cutting;
        self.note(&format!(
            "Parts listed: {}. A section has {} readings, at {} Hz.",
            plate.parts.len(),
            cutting.section_readings,
            cutting.sample_rate_hz
        ))?;
        for part in &plate.parts {
            if let Some(limit) = part.parameters.limit {
                self.note(&format!("Part {} has the fixed limit {limit}.", part.part))?;
            }
        }
        self.note(&match champion {
            Some(version) => format!("The champion is version {version} of the emission model."),
            None => "There is no emission champion, so alarms rest on each part's earlier layers."
                .into(),
        })
    }

    /// Prints a problem and keeps it for the service, unless it has been reported before.
    pub fn report(&mut self, problem: NewStreamProblem) -> anyhow::Result<()> {
        if self.reported.contains(&problem) {
            Ok(())
        } else {
            self.report_again(problem)
        }
    }

    pub fn report_again(&mut self, problem: NewStreamProblem) -> anyhow::Result<()> {
        self.note(&format!(
            "Problem with {}: {}",
            problem.file, problem.detail
        ))?;
        self.reported.insert(problem.clone());
        self.unsent.push_back(problem);
        Ok(())
    }

    pub async fn send_problems(&mut self, service: Service<'_>) -> anyhow::Result<()> {
        while let Some(problem) = self.unsent.front() {
            service.report(problem).await?;
            self.unsent.pop_front();
        }
        Ok(())
    }

    /// Forgets the sections of a layer that is sent anew.
    pub fn restart(&mut self, key: &LayerKey) {
        self.sections.remove(key);
    }

    pub fn receipt(
        &mut self,
        key: &LayerKey,
        file: &DiskFile,
        receipt: &Receipt,
    ) -> anyhow::Result<()> {
        let LayerKey { part, layer } = key;
        if let Some(monitoring) = receipt
            .monitoring
            .as_ref()
            .filter(|&now| self.monitoring.get(part) != Some(now))
        {
            self.note(&format!("Part {part}, from layer {layer}: {monitoring}"))?;
            self.monitoring.insert(part.clone(), monitoring.clone());
        }
        // The service has recorded this one itself.
        if let Some(problem) = &receipt.problem {
            self.note(&format!("Problem with {}: {}", file.name, problem.detail))?;
            self.reported.insert(problem.clone());
        }
        for alarm in &receipt.alarms {
            self.alarm(alarm)?;
        }
        for alarm in &receipt.withdrawn_alarms {
            self.alarms.remove(&alarm.into());
            self.note(&format!(
                "Withdrawn, since the layer's new readings do not raise it: {}",
                describe(alarm)
            ))?;
        }
        let sections = self.sections.entry(key.clone()).or_default();
        *sections += receipt.sections.len();
        let progress = format!(
            "{}: {} bytes, {sections} new sections",
            file.name, receipt.offset
        );
        self.show_progress(&progress);
        if receipt.ended {
            self.sections.remove(key);
            self.ended_layers += 1;
            self.skipped_rows += receipt.skipped_rows;
            self.note(&format!("Part {part}, layer {layer} has ended. {progress}"))?;
        }
        Ok(())
    }

    /// Prints an alarm when it is raised and when it clears, but not again if its layer is sent anew.
    fn alarm(&mut self, alarm: &Alarm) -> anyhow::Result<()> {
        let key = AlarmKey::from(alarm);
        let has_cleared = alarm.cleared_section.is_some();
        if self
            .alarms
            .get(&key)
            .is_some_and(|&(_, had_cleared)| had_cleared || !has_cleared)
        {
            return Ok(());
        }
        self.alarms.insert(key, (alarm.kind, has_cleared));
        self.bar
            .suspend(|| self.client.print(alarm, &describe(alarm)))
    }

    /// `layers` are the dataset's, if the service could be asked.
    pub fn sum_up(&self, counts: &Counts, layers: Option<&[LayerSummary]>) -> anyhow::Result<()> {
        self.bar.finish_and_clear();
        self.note(&format!(
            "Layer files: {}. Ended in this run: {}. Still open: {}. Imported before: {}. Not sent: {}.",
            counts.files, self.ended_layers, counts.open, counts.imported, counts.set_aside
        ))?;
        let raised = |kind| {
            self.alarms
                .values()
                .filter(|(each, _)| *each == kind)
                .count()
        };
        self.note(&format!(
            "Alarms in this run: {} hot, {} cold, {} sensor. Problems: {}. Rows skipped: {}.",
            raised(AlarmKind::Hot),
            raised(AlarmKind::Cold),
            raised(AlarmKind::Sensor),
            self.reported.len(),
            self.skipped_rows
        ))?;
        let Some(layers) = layers else { return Ok(()) };
        let count = |by| {
            layers
                .iter()
                .filter(|layer| layer.monitoring.as_ref().is_some_and(|each| each.by == by))
                .count()
        };
        self.note(&format!(
            "The dataset's layers were monitored: {} by a model, {} by the layers below, {} by a fixed limit, {} not at all.",
            count(MonitoredBy::Model),
            count(MonitoredBy::History),
            count(MonitoredBy::Limit),
            count(MonitoredBy::None)
        ))
    }
}

fn describe(alarm: &Alarm) -> String {
    let title = match alarm.kind {
        AlarmKind::Hot => "Overheating",
        AlarmKind::Cold => "Too cold",
        AlarmKind::Sensor => "Sensor fault",
    };
    let section = alarm.section;
    let extent = match alarm.cleared_section {
        None => format!(", from section {section}: stands"),
        Some(cleared) if cleared > section => {
            format!(", from section {section}: cleared at section {cleared}")
        }
        Some(_) => ", at its end".into(),
    };
    let height = alarm
        .height
        .filter(|_| alarm.kind != AlarmKind::Sensor)
        .map_or_else(String::new, |height| format!(", by up to {height:+.1}"));
    let note = if alarm.simulated { " (simulated)" } else { "" };
    let cause = alarm.cause.describe();
    format!(
        "{title} in part {}, layer {}{extent}; {cause}{height}{note}",
        alarm.part, alarm.layer
    )
}
