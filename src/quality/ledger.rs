//! The working state of one call of [`super::record`]: its locked parts and its pending events.
//!
//! The sibling modules give [`Ledger`] one method for each kind of evidence.

use std::collections::{BTreeMap, BTreeSet};

use super::rule;
use crate::error::{Code, Result};
use crate::store::ServedBy;
use crate::store::Tx;
use crate::store::alarms::Alarm;
use crate::store::dispositions::Disposition;
use crate::store::events::{self, EventData, NewEvent};
use crate::store::parts::{self, PartCounts, PartId, PartResult, StoredPart};

/// Collects changes to locked parts in memory, so that each part is written and published once.
pub struct Ledger<'a> {
    pub tx: &'a mut Tx,
    parts: BTreeMap<PartId, LockedPart>,
    pending_events: Vec<NewEvent>,
    pub outcome: RecordOutcome,
}

struct LockedPart {
    /// The part as it was when it was locked.
    original: StoredPart,
    current: StoredPart,
    /// Whether the part's result is to be published, provided that the part is closed.
    has_new_evidence: bool,
}

/// What recording some evidence has led to.
#[derive(Default)]
pub struct RecordOutcome {
    /// The results of the affected parts.
    pub results: Vec<PartResult>,
    /// The dispositions that were added.
    pub dispositions: Vec<Disposition>,
    /// The alarms that were deleted because their layer was sent again and ended without them.
    pub withdrawn_alarms: Vec<Alarm>,
}

/// Where a piece of evidence came from.
pub struct EvidenceSource<'a> {
    pub machine: Option<&'a str>,
    pub model: Option<&'a ServedBy>,
    pub simulated: bool,
}

impl<'a> Ledger<'a> {
    /// Locks the parts `ids`. The given `events` will be published before any others.
    pub async fn lock_parts(
        tx: &'a mut Tx,
        ids: BTreeSet<PartId>,
        events: Vec<NewEvent>,
    ) -> Result<Self> {
        let mut locked_parts = BTreeMap::new();
        if !ids.is_empty() {
            let ids: Vec<PartId> = ids.into_iter().collect();
            for part in parts::lock(tx, &ids).await? {
                let id = part.key.clone();
                let locked = LockedPart {
                    original: part.clone(),
                    current: part,
                    has_new_evidence: false,
                };
                locked_parts.insert(id, locked);
            }
        }
        Ok(Self {
            tx,
            parts: locked_parts,
            pending_events: events,
            outcome: RecordOutcome::default(),
        })
    }

    /// Fails if the part is not locked. That happens when another transaction changed which parts
    /// the evidence affects, just before the locks were taken.
    fn locked_part(&mut self, id: &PartId) -> Result<&mut LockedPart> {
        self.parts.get_mut(id).ok_or_else(|| {
            Code::Conflict.because(format!("part {id} changed meanwhile; try again"))
        })
    }

    /// A locked part, with all changes so far.
    pub fn part(&mut self, id: &PartId) -> Result<&mut StoredPart> {
        Ok(&mut self.locked_part(id)?.current)
    }

    /// Adds `change` to a part's counts, and marks its result for publishing. A change of zero is
    /// published too, such as that of a CT result that finds no pore.
    pub fn add_counts(&mut self, id: &PartId, change: PartCounts) -> Result<()> {
        let locked = self.locked_part(id)?;
        locked.current.counts += change;
        locked.has_new_evidence = true;
        Ok(())
    }

    /// Notes where a part's evidence came from. The part keeps its first machine, and all models.
    pub async fn note_source(&mut self, id: &PartId, source: EvidenceSource<'_>) -> Result<()> {
        let part = self.part(id)?;
        part.simulated |= source.simulated;
        if part.machine.is_none() {
            part.machine = source.machine.map(String::from);
        }

        let Some(model) = source.model else {
            return Ok(());
        };
        let is_known = part
            .models
            .iter()
            .any(|known| known.name == model.name && known.version == model.version);
        if !is_known {
            let lineage = parts::lineage(&mut **self.tx, model).await?;
            self.part(id)?.models.push(lineage);
        }
        Ok(())
    }

    /// Keeps the first spelling of a part's name that differs from the normalised name in its id,
    /// because an MES looks for the name that it sent.
    pub fn note_spelling(&mut self, id: &PartId, spelling: &str) -> Result<()> {
        if spelling != id.part {
            let part = self.part(id)?;
            part.spelling.get_or_insert_with(|| spelling.into());
        }
        Ok(())
    }

    /// Adds an event to those that [`Self::publish_part_results`] will publish.
    pub fn queue_event(&mut self, process: &str, data: EventData) {
        self.pending_events.push(data.in_process(process));
    }

    /// Queues a part's result if its evaluation differs from the one published before an upgrade.
    pub fn correct_last_event(&mut self, id: &PartId) -> Result<()> {
        let part = self.part(id)?;
        let evaluation = rule::evaluate(part).evaluation;
        let published = part.evaluation_before_upgrade.take();

        // This holds for an open part too. The upgrade may have reopened it, by merging it with
        // another spelling of its name.
        if published.is_some_and(|published| published != evaluation) {
            let result = rule::part_result(part.clone());
            self.queue_event(&id.process, EventData::Part(result.into()));
        }
        Ok(())
    }

    /// Writes the parts that have changed since they were locked.
    pub async fn store_changed_parts(&mut self) -> Result<()> {
        let changed: Vec<&StoredPart> = self
            .parts
            .values()
            .filter(|locked| locked.current != locked.original)
            .map(|locked| &locked.current)
            .collect();
        if !changed.is_empty() {
            parts::update(self.tx, &changed).await?;
        }
        Ok(())
    }

    /// Publishes the queued events, and then the result of each closed part that has new evidence.
    pub async fn publish_part_results(mut self) -> Result<RecordOutcome> {
        for locked in self.parts.into_values() {
            let result = rule::part_result(locked.current);
            if locked.has_new_evidence && result.closed_at.is_some() {
                let event = EventData::Part(result.clone().into());
                self.pending_events.push(event.in_process(&result.process));
            }
            self.outcome.results.push(result);
        }
        events::publish(&mut **self.tx, &self.pending_events).await?;
        Ok(self.outcome)
    }
}
