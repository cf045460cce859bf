//! New verdicts, as evidence of their parts.

use std::collections::HashMap;

use super::ledger::{EvidenceSource, Ledger};
use super::{Evidence, record, rule};
use crate::error::Result;
use crate::porosity::{UndecidableCause, VerdictLabel};
use crate::store::Store;
use crate::store::dispositions::ReviewState;
use crate::store::events::{EventData, NewEvent};
use crate::store::parts::{PartCounts, PartId};
use crate::store::verdicts::{self, EarlierVerdict, Verdict};

/// A camera is frozen once a part has more frames than this with exactly the same bytes. A real
/// sensor's noise makes any two differ, but a camera's buffer may repeat a frame once or twice.
const MAX_IDENTICAL_FRAMES: i64 = 3;

/// Commits all of the `new` verdicts, or none of them.
pub(crate) async fn commit_verdicts(store: &Store, new: &mut [Verdict]) -> Result<()> {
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

/// Makes a good verdict undecidable, because its frame shows an earlier moment.
fn mark_as_frozen(verdict: &mut Verdict) {
    if verdict.label != VerdictLabel::Good {
        return;
    }
    verdict.label = VerdictLabel::Undecidable;
    verdict.probability = None;
    verdict.drift_scores = None;
    verdict.reason_code = Some(UndecidableCause::Frozen);
    verdict.reason = Some(format!(
        "the camera seems frozen: {MAX_IDENTICAL_FRAMES} earlier frames of this part have exactly \
         the same bytes"
    ));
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
        let frames = verdicts::frame_histories(self.tx, &lookup, MAX_IDENTICAL_FRAMES).await?;

        // The same frame or picture may also occur twice in `new`, so these grow along the way.
        let mut earlier_by_frame = HashMap::new();
        let mut frames_by_picture = HashMap::new();
        for ((part, verdict), frame) in new.into_iter().zip(frames) {
            let earlier = earlier_by_frame
                .entry((frame.picture_key, frame.frame_key))
                .or_insert(frame.verdicts.0);
            let identical_frames = frames_by_picture
                .entry(frame.picture_key)
                .or_insert(frame.frames_with_picture);

            let is_new_frame = earlier.is_empty();
            *identical_frames += i64::from(is_new_frame);
            let was_frozen = earlier
                .iter()
                .any(|earlier| earlier.reason_code == Some(UndecidableCause::Frozen));
            if was_frozen || (is_new_frame && *identical_frames > MAX_IDENTICAL_FRAMES) {
                mark_as_frozen(verdict);
            }

            let with_same_label = earlier
                .iter()
                .find(|earlier| earlier.label == verdict.label);
            verdict.repeat_of = with_same_label.map(|original| original.id);
            if verdict.repeat_of.is_some() {
                continue;
            }

            let change = PartCounts {
                frames: is_new_frame.into(),
                ..rule::verdict_counts(verdict)
            };
            self.add_counts(&part, change)?;
            earlier.push(EarlierVerdict {
                id: verdict.id,
                label: verdict.label,
                reason_code: verdict.reason_code,
            });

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
