//! What a chunk makes known: its receipt, recorded alarms, events and metrics.

use serde::Serialize;
use serde_json::{Value, json};

use super::Receipt;
use crate::emission::Forecast;
use crate::emission::alarms::{Excursion, MonitoredBy, Monitoring};
use crate::error::Result;
use crate::metrics::METRICS;
use crate::monitor::followed::FollowedSection;
use crate::monitor::{problems, quality};
use crate::store::alarms::{self, Alarm, RecordedAlarm};
use crate::store::datasets::Dataset;
use crate::store::emission::layers::LayerId;
use crate::store::emission::problems::NewStreamProblem;
use crate::store::events::{self, EventKind};
use crate::store::verdicts::ServedBy;
use crate::store::workpieces::{self, Identity};
use crate::store::{AlarmId, Tx, emission};

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum AlarmState {
    Raised,
    Cleared,
    /// Its layer was sent again, and did not raise it.
    Withdrawn,
}

#[derive(Serialize)]
struct AlarmEvent<'a> {
    #[serde(flatten)]
    alarm: &'a Alarm,
    state: AlarmState,
    id: AlarmId,
}

pub struct Effects<'a> {
    dataset: &'a Dataset,
    stream: i64,
    pub receipt: Receipt,
    events: Vec<(EventKind, Value)>,
    /// The parts whose alarms have changed.
    alarmed_parts: Vec<String>,
    ended_layers: Vec<MonitoredBy>,
}

impl<'a> Effects<'a> {
    pub fn new(dataset: &'a Dataset, stream: i64, receipt: Receipt) -> Self {
        Self {
            dataset,
            stream,
            receipt,
            events: Vec::new(),
            alarmed_parts: Vec::new(),
            ended_layers: Vec::new(),
        }
    }

    /// One part's new sections, and the forecast after them.
    pub fn add_sections(&mut self, sections: Vec<FollowedSection>, next: Option<Forecast>) {
        let Some(last) = sections.last() else { return };
        let data =
            json!({ "dataset": self.dataset.name, "count": sections.len(), "last": last, "next": next });
        self.events.push((EventKind::Section, data));
        self.receipt.sections.extend(sections);
        self.receipt.next = next;
    }

    /// Stores an alarm that was raised or has cleared. Each of the two makes one event, however often the
    /// layer is sent.
    pub async fn add_alarm(
        &mut self,
        tx: &mut Tx,
        layer: LayerId<'_>,
        excursion: &Excursion,
        model: Option<ServedBy>,
        simulated: bool,
    ) -> Result<()> {
        let recorded = RecordedAlarm {
            id: uuid::Uuid::now_v7().into(),
            created_at: chrono::Utc::now(),
            process: self.dataset.process.clone(),
            alarm: Alarm::new(self.dataset, layer.part, layer.layer, excursion, simulated),
            model,
            disposition: None,
        };
        let put = alarms::put(tx, self.dataset.id, self.stream, &recorded).await?;
        if !put.was_raised {
            let raised = Alarm { cleared_section: None, ..recorded.alarm.clone() };
            self.add_alarm_event(put.id, &raised, AlarmState::Raised);
        }
        if excursion.cleared_section.is_some() && !put.was_cleared {
            self.add_alarm_event(put.id, &recorded.alarm, AlarmState::Cleared);
        }
        self.receipt.alarms.push(recorded.alarm);
        Ok(())
    }

    fn add_alarm_event(&mut self, id: AlarmId, alarm: &Alarm, state: AlarmState) {
        self.events.push((EventKind::Alarm, json!(AlarmEvent { alarm, state, id })));
        if !self.alarmed_parts.contains(&alarm.part) {
            self.alarmed_parts.push(alarm.part.clone());
        }
    }

    /// Tells of a layer's `monitoring`, unless that is by a model.
    pub fn add_monitoring(&mut self, layer: LayerId<'_>, monitoring: &Monitoring) {
        if monitoring.by != MonitoredBy::Model {
            let data = json!({
                "dataset": self.dataset.name,
                "machine": self.dataset.settings.machine,
                "job": self.dataset.job(),
                "part": layer.part,
                "layer": layer.layer,
                "monitoring": monitoring,
            });
            self.events.push((EventKind::Monitoring, data));
        }
    }

    pub async fn end_layer(
        &mut self,
        tx: &mut Tx,
        layer: LayerId<'_>,
        monitoring: &Monitoring,
    ) -> Result<()> {
        for withdrawn in alarms::withdraw_others(tx, layer, self.stream).await? {
            self.add_alarm_event(withdrawn.id, &withdrawn.alarm, AlarmState::Withdrawn);
            self.receipt.withdrawn_alarms.push(withdrawn.alarm);
        }
        self.ended_layers.push(monitoring.by);
        Ok(())
    }

    pub async fn report(&mut self, tx: &mut Tx, problem: &NewStreamProblem) -> Result<()> {
        emission::problems::put(&mut **tx, self.dataset.id, problem).await?;
        self.events.push(problems::event(self.dataset, problem));
        self.receipt.problem = Some(problem.clone());
        Ok(())
    }

    /// Writes the events, makes the alarms count for their parts, and commits.
    pub async fn commit(self, mut tx: Tx) -> Result<Receipt> {
        let Dataset { process, settings, .. } = self.dataset;
        let job = Some(self.dataset.job());
        let parts: Vec<_> = self.alarmed_parts.iter().map(|part| Identity { process, job, part }).collect();
        let closed = workpieces::lock_closed(&mut tx, &parts).await?;
        events::publish(&mut *tx, process, &self.events).await?;
        for part in parts {
            part.ensure(&mut *tx, settings.machine.as_deref()).await?;
        }
        quality::retell(&mut tx, &closed).await?;
        tx.commit().await?;

        for by in self.ended_layers {
            METRICS
                .layers
                .get_or_create(&[("process", process.clone()), ("monitored_by", by.to_string())])
                .inc();
        }
        if self.receipt.problem.is_some() {
            problems::count(self.dataset);
        }
        Ok(self.receipt)
    }
}
