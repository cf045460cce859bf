//! Live layers and their alarms, as evidence of their parts.

use serde_json::json;

use super::ledger::{Ledger, Source};
use super::rule;
use crate::emission::ALL_PARTS;
use crate::emission::alarms::{MonitoredBy, Monitoring};
use crate::error::Result;
use crate::store::alarms::{self, Alarm, RecordedAlarm};
use crate::store::audit::{Action, NewAuditEntry};
use crate::store::datasets::Dataset;
use crate::store::emission::layers::LayerId;
use crate::store::events::{AlarmEvent, AlarmState, EventData};
use crate::store::keys::Caller;
use crate::store::parts::layers::{self, Coverage, LayerChoice, PartLayer};
use crate::store::parts::{PartCounts, PartId};
use crate::store::verdicts::ServedBy;
use crate::store::{AlarmId, Tx};

/// A layer has begun, or has ended.
pub struct LayerReport<'a> {
    pub dataset: &'a Dataset,
    pub stream: i64,
    pub part: String,
    pub layer: i32,
    pub progress: LayerProgress,
    pub monitoring: Monitoring,
    pub model: Option<ServedBy>,
    pub simulated: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LayerProgress {
    Open,
    Ended,
    /// It has ended, and some of it could not be checked.
    Lost,
}

/// An alarm was raised, or has cleared.
pub struct RaisedAlarm<'a> {
    pub dataset: &'a Dataset,
    pub stream: i64,
    pub alarm: RecordedAlarm,
}

/// Some of a dataset's layers are gone, and count as missing until they are sent again.
pub enum LayerRemoval<'a> {
    /// One layer's file was deleted or replaced. Its `part` may stand for all parts.
    File {
        by: &'a Caller,
        action: Action,
        dataset: &'a Dataset,
        part: &'a str,
        layer: i32,
    },
    /// The dataset was deleted, so its open layers will never end. The ended ones still count.
    Dataset {
        by: &'a Caller,
        dataset: &'a Dataset,
    },
}

impl LayerReport<'_> {
    pub(super) fn part_id(&self) -> PartId {
        PartId::new(&self.dataset.process, Some(self.dataset.job()), &self.part)
    }
}

impl LayerRemoval<'_> {
    async fn layers(&self, tx: &mut Tx) -> Result<Vec<PartLayer>> {
        match *self {
            Self::File {
                dataset,
                part,
                layer,
                ..
            } => {
                let choice = LayerChoice {
                    dataset: Some(dataset.id),
                    layer: Some(layer),
                    ..LayerChoice::default()
                };
                let mut layers = layers::select(&mut **tx, choice).await?;
                layers.retain(|found| part == ALL_PARTS || found.part == part);
                Ok(layers)
            }
            Self::Dataset { dataset, .. } => {
                let coverage = Some(Coverage::Open);
                layers::select(
                    &mut **tx,
                    LayerChoice {
                        dataset: Some(dataset.id),
                        coverage,
                        ..LayerChoice::default()
                    },
                )
                .await
            }
        }
    }

    pub(super) async fn parts(&self, tx: &mut Tx) -> Result<Vec<PartId>> {
        Ok(self
            .layers(tx)
            .await?
            .iter()
            .map(PartLayer::part_id)
            .collect())
    }
}

impl Ledger<'_> {
    pub(super) async fn add_layer(&mut self, report: &LayerReport<'_>) -> Result<()> {
        let LayerReport { dataset, layer, .. } = *report;
        let part = report.part_id();
        let coverage = self.coverage(&part, report).await?;
        self.put_layer(&part, dataset, layer, coverage, &report.monitoring)
            .await?;
        let machine = dataset.settings.machine.as_deref();
        self.note_source(
            &part,
            Source {
                machine,
                model: report.model.as_ref(),
                simulated: report.simulated,
            },
        )
        .await?;
        if report.progress == LayerProgress::Open {
            return Ok(());
        }
        let id = LayerId {
            dataset: dataset.id,
            part: &report.part,
            layer,
        };
        for withdrawn in alarms::withdraw_others(self.tx, id, dataset.job(), report.stream).await? {
            self.count(&part, PartCounts::default() - rule::of_alarm(&withdrawn))?;
            self.publish_alarm(
                dataset,
                withdrawn.id,
                withdrawn.alarm.clone(),
                AlarmState::Withdrawn,
            );
            self.recorded.withdrawn_alarms.push(withdrawn.alarm);
        }
        Ok(())
    }

    async fn coverage(&mut self, part: &PartId, report: &LayerReport<'_>) -> Result<Coverage> {
        let stored = self.part(part)?.id;
        Ok(match report.progress {
            LayerProgress::Open => Coverage::Open,
            LayerProgress::Ended if report.monitoring.by != MonitoredBy::None => {
                Coverage::Monitored
            }
            LayerProgress::Ended if layers::can_be_first(self.tx, stored, report.layer).await? => {
                Coverage::First
            }
            LayerProgress::Ended | LayerProgress::Lost => Coverage::Unmonitored,
        })
    }

    async fn put_layer(
        &mut self,
        part: &PartId,
        dataset: &Dataset,
        layer: i32,
        coverage: Coverage,
        monitoring: &Monitoring,
    ) -> Result<()> {
        let stored = self.part(part)?.id;
        let records = LayerChoice {
            part: Some(stored),
            layer: Some(layer),
            ..LayerChoice::default()
        };
        let before = layers::select(&mut **self.tx, records).await?;
        layers::put(self.tx, stored, dataset, layer, coverage, monitoring).await?;
        let after = layers::select(&mut **self.tx, records).await?;
        self.part(part)?.layer_span = layers::span(self.tx, stored).await?;
        self.count(
            part,
            rule::of_layer_records(&after) - rule::of_layer_records(&before),
        )
    }

    pub(super) async fn remove_layers(&mut self, removal: &LayerRemoval<'_>) -> Result<()> {
        let (by, action, dataset) = match *removal {
            LayerRemoval::File {
                by,
                action,
                dataset,
                ..
            } => (by, action, dataset),
            LayerRemoval::Dataset { by, dataset } => (by, Action::Delete, dataset),
        };
        let entry = |part: &str, layer: i32, id: Option<PartId>| NewAuditEntry {
            action,
            subject: format!("layer {}/{part}/{layer}", dataset.name),
            detail: json!({ "process": dataset.process }),
            part: id,
        };
        let mut entries = Vec::new();
        for removed in removal.layers(self.tx).await? {
            let part = removed.part_id();
            self.put_layer(
                &part,
                dataset,
                removed.layer,
                Coverage::Deleted,
                &removed.monitoring,
            )
            .await?;
            entries.push(entry(&removed.part, removed.layer, Some(part)));
        }
        // An imported file is evidence of no part, but its removal is audited too.
        if let LayerRemoval::File { part, layer, .. } = *removal
            && entries.is_empty()
        {
            entries.push(entry(part, layer, None));
        }
        by.record_all(self.tx, &entries).await
    }

    /// Raising and clearing make one event each, however often the layer is sent.
    pub(super) async fn add_alarm(&mut self, raised: RaisedAlarm<'_>) -> Result<()> {
        let RaisedAlarm {
            dataset,
            stream,
            alarm: recorded,
        } = raised;
        let earlier = alarms::same_as(self.tx, dataset.id, &recorded.alarm).await?;
        match &earlier {
            Some(earlier) => self.update_alarm(earlier, stream, &recorded.alarm).await?,
            None => self.insert_alarm(dataset, stream, &recorded).await?,
        }
        let was_cleared = earlier
            .as_ref()
            .is_some_and(|earlier| earlier.alarm.cleared_section.is_some());
        if recorded.alarm.cleared_section.is_some() && !was_cleared {
            let id = earlier.map_or(recorded.id, |earlier| earlier.id);
            self.publish_alarm(dataset, id, recorded.alarm, AlarmState::Cleared);
        }
        Ok(())
    }

    async fn insert_alarm(
        &mut self,
        dataset: &Dataset,
        stream: i64,
        recorded: &RecordedAlarm,
    ) -> Result<()> {
        alarms::insert(self.tx, dataset.id, stream, recorded).await?;
        let part = recorded.part_id();
        self.count(&part, rule::of_alarm(recorded))?;
        let alarm = &recorded.alarm;
        let source = Source {
            machine: alarm.machine.as_deref(),
            model: recorded.model.as_ref(),
            simulated: alarm.simulated,
        };
        self.note_source(&part, source).await?;
        let raised = Alarm {
            cleared_section: None,
            ..alarm.clone()
        };
        self.publish_alarm(dataset, recorded.id, raised, AlarmState::Raised);
        Ok(())
    }

    /// An alarm that changes loses its acceptance.
    async fn update_alarm(
        &mut self,
        earlier: &RecordedAlarm,
        stream: i64,
        alarm: &Alarm,
    ) -> Result<()> {
        // While a layer is sent again, only the whole alarm can be compared with the earlier one.
        let is_unfinished_repeat =
            earlier.alarm.cleared_section.is_some() && alarm.cleared_section.is_none();
        let measures = if is_unfinished_repeat {
            &earlier.alarm
        } else {
            alarm
        };
        alarms::update(self.tx, earlier.id, stream, measures).await?;
        let updated = alarms::get(&mut **self.tx, earlier.id).await?;
        self.count(
            &earlier.part_id(),
            rule::of_alarm(&updated) - rule::of_alarm(earlier),
        )
    }

    fn publish_alarm(&mut self, dataset: &Dataset, id: AlarmId, alarm: Alarm, state: AlarmState) {
        self.publish(
            &dataset.process,
            EventData::Alarm(AlarmEvent { id, state, alarm }),
        );
    }
}
