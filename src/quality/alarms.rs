//! The alarms of live layers, as evidence of their parts.

use super::ledger::{EvidenceSource, Ledger};
use super::rule;
use crate::error::Result;
use crate::store::AlarmId;
use crate::store::alarms::{self, Alarm, RecordedAlarm};
use crate::store::datasets::Dataset;
use crate::store::emission::layers::LayerId;
use crate::store::events::{AlarmEvent, AlarmState, EventData};
use crate::store::parts::{PartCounts, PartId};

/// Reports that an alarm was raised or has cleared.
pub struct AlarmReport<'a> {
    pub dataset: &'a Dataset,
    /// The id of the stream that raised the alarm.
    pub stream_id: i64,
    pub alarm: RecordedAlarm,
}

impl Ledger<'_> {
    /// Stores a new alarm, or updates a known one. An alarm has one event for being raised and one
    /// for clearing, however often its layer is sent.
    pub(super) async fn add_alarm(&mut self, report: AlarmReport<'_>) -> Result<()> {
        let AlarmReport {
            dataset,
            stream_id,
            alarm: new,
        } = report;

        let known = alarms::find_matching(self.tx, dataset.id, &new.alarm).await?;
        match &known {
            Some(known) => self.update_alarm(known, stream_id, &new.alarm).await?,
            None => self.insert_alarm(dataset, stream_id, &new).await?,
        }

        let was_cleared = known.as_ref().is_some_and(|known| is_cleared(&known.alarm));
        if is_cleared(&new.alarm) && !was_cleared {
            let id = known.map_or(new.id, |known| known.id);
            self.queue_alarm_event(dataset, id, new.alarm, AlarmState::Cleared);
        }
        Ok(())
    }

    async fn insert_alarm(
        &mut self,
        dataset: &Dataset,
        stream_id: i64,
        new: &RecordedAlarm,
    ) -> Result<()> {
        alarms::insert(self.tx, dataset.id, stream_id, new).await?;

        let part = new.part_id();
        self.add_counts(&part, rule::alarm_counts(new))?;
        let source = EvidenceSource {
            machine: new.alarm.machine.as_deref(),
            model: new.model.as_ref(),
            simulated: new.alarm.simulated,
        };
        self.note_source(&part, source).await?;

        // The alarm may have cleared within the same chunk. That gets an event of its own.
        let as_raised = Alarm {
            cleared_section: None,
            ..new.alarm.clone()
        };
        self.queue_alarm_event(dataset, new.id, as_raised, AlarmState::Raised);
        Ok(())
    }

    /// Updates a `known` alarm. If its values change, an earlier acceptance no longer applies.
    async fn update_alarm(
        &mut self,
        known: &RecordedAlarm,
        stream_id: i64,
        new: &Alarm,
    ) -> Result<()> {
        // When a layer is sent again, an alarm can be compared with the earlier one only once it
        // has cleared. Until then it keeps the earlier values.
        let is_unfinished_repeat = is_cleared(&known.alarm) && !is_cleared(new);
        let values = if is_unfinished_repeat {
            &known.alarm
        } else {
            new
        };
        alarms::update(self.tx, known.id, stream_id, values).await?;

        let updated = alarms::get(&mut **self.tx, known.id).await?;
        let change = rule::alarm_counts(&updated) - rule::alarm_counts(known);
        self.add_counts(&known.part_id(), change)
    }

    /// Deletes the alarms of an ended layer that only streams before `stream_id` have raised.
    /// Alarms that have a disposition stay.
    pub(super) async fn withdraw_alarms(
        &mut self,
        part: &PartId,
        dataset: &Dataset,
        layer: LayerId<'_>,
        stream_id: i64,
    ) -> Result<()> {
        for withdrawn in alarms::delete_superseded(self.tx, layer, dataset.job(), stream_id).await?
        {
            let change = PartCounts::default() - rule::alarm_counts(&withdrawn);
            self.add_counts(part, change)?;

            let RecordedAlarm { id, alarm, .. } = withdrawn;
            self.queue_alarm_event(dataset, id, alarm.clone(), AlarmState::Withdrawn);
            self.outcome.withdrawn_alarms.push(alarm);
        }
        Ok(())
    }

    fn queue_alarm_event(
        &mut self,
        dataset: &Dataset,
        id: AlarmId,
        alarm: Alarm,
        state: AlarmState,
    ) {
        let event = AlarmEvent { id, state, alarm };
        self.queue_event(&dataset.process, EventData::Alarm(event));
    }
}

fn is_cleared(alarm: &Alarm) -> bool {
    alarm.cleared_section.is_some()
}
