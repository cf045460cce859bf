//! New verdicts, as evidence of their parts.

use std::collections::HashMap;

use super::ledger::{Ledger, Source};
use super::{Evidence, record, rule};
use crate::error::Result;
use crate::store::Store;
use crate::store::events::{EventData, NewEvent};
use crate::store::parts::{PartCounts, PartId};
use crate::store::verdicts::{self, Verdict};

/// Commits `new`, all or none.
pub async fn commit_verdicts(store: &Store, new: &mut [Verdict]) -> Result<()> {
    if new
        .iter()
        .any(|verdict| counted_part(verdict).is_some() || verdict.origin.dataset.is_some())
    {
        let mut tx = store.begin().await?;
        record(&mut tx, vec![Evidence::Verdicts(new)], Vec::new()).await?;
        return Ok(tx.commit().await?);
    }
    // With nothing to lock, one statement saves the round trips of a transaction.
    set_reviews(new);
    let events: Vec<NewEvent> = new
        .iter()
        .map(|verdict| event(verdict).in_process(&verdict.process))
        .collect();
    verdicts::insert_with_events(&store.db, new, &events).await
}

fn counted_part(verdict: &Verdict) -> Option<PartId> {
    verdict.part_id().filter(|_| !verdict.trial)
}

pub(super) fn counted_parts(verdicts: &[Verdict]) -> Vec<PartId> {
    verdicts.iter().filter_map(counted_part).collect()
}

fn set_reviews(verdicts: &mut [Verdict]) {
    for verdict in verdicts {
        verdict.review = if verdict.repeat_of.is_some() {
            Default::default()
        } else {
            rule::review_of(verdict)
        };
    }
}

fn event(verdict: &Verdict) -> EventData {
    EventData::Verdict(verdict.into())
}

impl Ledger<'_> {
    pub(super) async fn add_verdicts(&mut self, new: &mut [Verdict]) -> Result<()> {
        let counted = new
            .iter_mut()
            .filter_map(|verdict| Some((counted_part(verdict)?, verdict)));
        self.count_verdicts(counted.collect()).await?;
        set_reviews(new);
        verdicts::insert(self.tx, new).await?;
        for verdict in new {
            self.publish(&verdict.process, event(verdict));
        }
        Ok(())
    }

    /// A frame counts once, and so does each label that it has been given.
    async fn count_verdicts(&mut self, new: Vec<(PartId, &mut Verdict)>) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let sent: Vec<&Verdict> = new.iter().map(|(_, verdict)| &**verdict).collect();
        let frames = verdicts::known_frames(self.tx, &sent).await?;
        let mut earlier_by_frame = HashMap::new();
        for ((part, verdict), frame) in new.into_iter().zip(frames) {
            let earlier = earlier_by_frame
                .entry(frame.key)
                .or_insert(frame.verdicts.0);
            verdict.repeat_of = earlier
                .iter()
                .find(|(_, label)| *label == verdict.label)
                .map(|(id, _)| *id);
            if verdict.repeat_of.is_some() {
                continue;
            }
            self.count(
                &part,
                PartCounts {
                    frames: earlier.is_empty().into(),
                    ..rule::of_verdict(verdict)
                },
            )?;
            earlier.push((verdict.id, verdict.label));

            let machine = verdict.origin.machine.as_deref();
            let source = Source {
                machine,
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
