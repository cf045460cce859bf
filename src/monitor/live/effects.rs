//! What a chunk makes known: its receipt, evidence of its parts, events and metrics.

use super::Receipt;
use super::layer::LiveLayer;
use crate::emission::Forecast;
use crate::emission::alarms::{Excursion, MonitoredBy, Monitoring};
use crate::emission::monitored::MonitoredSection;
use crate::error::Result;
use crate::metrics::METRICS;
use crate::monitor::problems;
use crate::quality::{self, Evidence, LayerProgress, LayerRemoval, LayerReport, RaisedAlarm};
use crate::store::alarms::{Alarm, RecordedAlarm};
use crate::store::datasets::Dataset;
use crate::store::emission::layers::LayerId;
use crate::store::emission::problems::NewStreamProblem;
use crate::store::events::{EventData, Feed, MonitoringEvent, NewEvent, SectionEvent};
use crate::store::{Tx, emission};

pub struct Effects<'a> {
    dataset: &'a Dataset,
    stream: i64,
    pub receipt: Receipt,
    evidence: Vec<Evidence<'a>>,
    events: Vec<NewEvent>,
    broadcasts: Vec<NewEvent>,
    ended_layers: Vec<MonitoredBy>,
}

impl<'a> Effects<'a> {
    pub fn new(dataset: &'a Dataset, stream: i64, receipt: Receipt) -> Self {
        Self {
            dataset,
            stream,
            receipt,
            evidence: Vec::new(),
            events: Vec::new(),
            broadcasts: Vec::new(),
            ended_layers: Vec::new(),
        }
    }

    pub fn add_removal(&mut self, removal: LayerRemoval<'a>) {
        self.evidence.push(Evidence::LayerRemoval(removal));
    }

    /// One part's new sections, and the forecast after them.
    pub fn add_sections(&mut self, sections: Vec<MonitoredSection>, next: Option<Forecast>) {
        let Some(last) = sections.last().cloned() else {
            return;
        };
        let event = SectionEvent {
            dataset: self.dataset.name.clone(),
            count: sections.len(),
            last,
            next,
        };
        self.broadcasts
            .push(EventData::Section(event.into()).in_process(&self.dataset.process));
        self.receipt.sections.extend(sections);
        self.receipt.next = next;
    }

    /// An alarm that was raised or has cleared.
    pub fn add_alarm(&mut self, layer: &LiveLayer<'_>, excursion: &Excursion) {
        let alarm = Alarm::new(
            self.dataset,
            layer.id.part,
            layer.id.layer,
            excursion,
            layer.simulated,
        );
        self.receipt.alarms.push(alarm.clone());
        let alarm = RecordedAlarm {
            id: uuid::Uuid::now_v7().into(),
            created_at: chrono::Utc::now(),
            process: self.dataset.process.clone(),
            alarm,
            model: layer.watcher.served_by(),
            disposition: None,
            revision: 0,
        };
        let raised = RaisedAlarm {
            dataset: self.dataset,
            stream: self.stream,
            alarm,
        };
        self.evidence.push(Evidence::Alarm(raised.into()));
    }

    /// Tells of a layer's `monitoring`, unless that is by a model.
    pub fn add_monitoring(&mut self, layer: LayerId<'_>, monitoring: &Monitoring) {
        if monitoring.by == MonitoredBy::Model {
            return;
        }
        let event = MonitoringEvent {
            dataset: self.dataset.name.clone(),
            machine: self.dataset.settings.machine.clone(),
            job: self.dataset.job().into(),
            part: layer.part.into(),
            layer: layer.layer,
            monitoring: monitoring.clone(),
        };
        self.events
            .push(EventData::Monitoring(event).in_process(&self.dataset.process));
    }

    /// A layer has begun, or has ended.
    pub fn add_progress(
        &mut self,
        layer: &LiveLayer<'_>,
        progress: LayerProgress,
        monitoring: &Monitoring,
    ) {
        if progress != LayerProgress::Open {
            self.ended_layers.push(monitoring.by);
        }
        self.evidence.push(Evidence::Layer(LayerReport {
            dataset: self.dataset,
            stream: self.stream,
            part: layer.id.part.into(),
            layer: layer.id.layer,
            progress,
            monitoring: monitoring.clone(),
            model: layer.watcher.served_by(),
            simulated: layer.simulated,
        }));
    }

    pub async fn report(&mut self, tx: &mut Tx, problem: &NewStreamProblem) -> Result<()> {
        emission::problems::put(&mut **tx, self.dataset.id, problem).await?;
        self.events.push(problems::event(self.dataset, problem));
        self.receipt.problem = Some(problem.clone());
        Ok(())
    }

    /// Records the evidence and commits. Only then are the sections broadcast.
    pub async fn commit(mut self, mut tx: Tx, feed: &Feed) -> Result<Receipt> {
        let recorded = quality::record(&mut tx, self.evidence, self.events).await?;
        tx.commit().await?;
        self.receipt.withdrawn_alarms = recorded.withdrawn_alarms;

        for event in &self.broadcasts {
            feed.broadcast(event);
        }
        for by in self.ended_layers {
            let labels = [
                ("process", self.dataset.process.clone()),
                ("monitored_by", by.to_string()),
            ];
            METRICS.layers.get_or_create(&labels).inc();
        }
        if self.receipt.problem.is_some() {
            problems::count(self.dataset);
        }
        Ok(self.receipt)
    }
}
