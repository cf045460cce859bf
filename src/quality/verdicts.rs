//! New verdicts, as evidence of their parts.

use std::collections::HashMap;

use super::ledger::{EvidenceSource, Ledger};
use super::{Evidence, record, rule};
use crate::error::Result;
use crate::store::Store;
use crate::store::dispositions::ReviewState;
use crate::store::events::{EventData, NewEvent};
use crate::store::parts::{PartCounts, PartId};
use crate::store::verdicts::{self, Verdict};

/// Commits all of the `new` verdicts, or none of them.
pub async fn commit_verdicts(store: &Store, new: &mut [Verdict]) -> Result<()> {
    if new.iter().any(needs_locks) {
        let mut tx = store.begin().await?;
        record(&mut tx, vec![Evidence::Verdicts(new)], Vec::new()).await?;
        tx.commit().await?;
        return Ok(());
    }

    // With nothing to lock, a single statement saves the round trips of a transaction.
    set_review_states(new);
    let events: Vec<NewEvent> = new
        .iter()
        .map(|verdict| verdict_event(verdict).in_process(&verdict.process))
        .collect();
    verdicts::insert_with_events(&store.db, new, &events).await
}

/// Whether storing the verdict changes a part or a dataset.
fn needs_locks(verdict: &Verdict) -> bool {
    counted_part(verdict).is_some() || verdict.origin.dataset.is_some()
}

/// The part for which a verdict counts. A trial counts for none, even if it names one.
fn counted_part(verdict: &Verdict) -> Option<PartId> {
    if verdict.trial {
        return None;
    }
    verdict.part_id()
}

/// The parts for which `verdicts` count.
pub(super) fn counted_parts(verdicts: &[Verdict]) -> Vec<PartId> {
    verdicts.iter().filter_map(counted_part).collect()
}

/// Sets whether each verdict needs a review. A repeat needs none, since its original gets one.
fn set_review_states(verdicts: &mut [Verdict]) {
    for verdict in verdicts {
        verdict.review = if verdict.repeat_of.is_some() {
            ReviewState::None
        } else {
            rule::review_state(verdict)
        };
    }
}

fn verdict_event(verdict: &Verdict) -> EventData {
    EventData::Verdict(verdict.into())
}

impl Ledger<'_> {
    /// Counts and stores the `new` verdicts, and queues an event for each.
    pub(super) async fn add_verdicts(&mut self, new: &mut [Verdict]) -> Result<()> {
        let mut counted = Vec::new();
        for verdict in new.iter_mut() {
            if let Some(part) = counted_part(verdict) {
                counted.push((part, verdict));
            }
        }
        if !counted.is_empty() {
            self.count_verdicts(counted).await?;
        }

        set_review_states(new);
        verdicts::insert(self.tx, new).await?;
        for verdict in new {
            self.queue_event(&verdict.process, verdict_event(verdict));
        }
        Ok(())
    }

    /// Adds each verdict to the counts of its part, or marks it as a repeat.
    ///
    /// A frame may be sent several times. It counts as one frame, and each label that it gets
    /// counts once. A later verdict with the same label is a repeat of the first.
    async fn count_verdicts(&mut self, new: Vec<(PartId, &mut Verdict)>) -> Result<()> {
        let lookup: Vec<&Verdict> = new.iter().map(|(_, verdict)| &**verdict).collect();
        let frames = verdicts::frame_histories(self.tx, &lookup).await?;

        // The same frame may also occur twice in `new`, so its list grows along the way.
        let mut earlier_by_frame = HashMap::new();
        for ((part, verdict), frame) in new.into_iter().zip(frames) {
            let stored_verdicts = frame.verdicts.0;
            let earlier = earlier_by_frame.entry(frame.key).or_insert(stored_verdicts);

            let with_same_label = earlier.iter().find(|(_, label)| *label == verdict.label);
            verdict.repeat_of = with_same_label.map(|(id, _)| *id);
            if verdict.repeat_of.is_some() {
                continue;
            }

            let is_new_frame = earlier.is_empty();
            let change = PartCounts {
                frames: is_new_frame.into(),
                ..rule::verdict_counts(verdict)
            };
            self.add_counts(&part, change)?;
            earlier.push((verdict.id, verdict.label));

            let source = EvidenceSource {
                machine: verdict.origin.machine.as_deref(),
                model: Some(&verdict.model),
                simulated: verdict.simulated,
            };
            self.note_source(&part, source).await?;
            if let Some(spelling) = &verdict.origin.part {
                self.note_spelling(&part, spelling)?;
            }
        }
        Ok(())
    }
}
