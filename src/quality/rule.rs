//! What each piece of evidence counts for, and what a part's counts mean. docs/mes.md states the same rule.

use crate::porosity::{Label, VerdictLabel};
use crate::store::alarms::RecordedAlarm;
use crate::store::dispositions::{Decision, Disposition, ReviewState};
use crate::store::parts::layers::{Coverage, PartLayer};
use crate::store::parts::{PartCounts, PartEvaluation, PartResult, StoredPart};
use crate::store::verdicts::Verdict;

fn is_rejected(disposition: Option<&Disposition>) -> bool {
    disposition.is_some_and(|disposition| disposition.decision == Decision::Rejected)
}

/// Without its frame, which other verdicts may share. A trial's label does not count, but what CT or a reviewer
/// found at its place does.
pub fn of_verdict(verdict: &Verdict) -> PartCounts {
    let disposition = verdict.disposition.as_ref();
    let counts_as = |label: VerdictLabel| !verdict.trial && verdict.label == label;
    let pore = verdict
        .ct_result
        .as_ref()
        .filter(|result| result.label == Some(Label::Bad));
    let answered_result = disposition.and_then(|disposition| disposition.ct_result_id);
    PartCounts {
        good: counts_as(VerdictLabel::Good).into(),
        bad: counts_as(VerdictLabel::Bad).into(),
        undecidable: counts_as(VerdictLabel::Undecidable).into(),
        open_bad: (counts_as(VerdictLabel::Bad) && disposition.is_none()).into(),
        open_undecidable: (counts_as(VerdictLabel::Undecidable) && disposition.is_none()).into(),
        open_pores: pore
            .is_some_and(|pore| answered_result != Some(pore.id))
            .into(),
        rejected: is_rejected(disposition).into(),
        ..PartCounts::default()
    }
}

pub fn review_of(verdict: &Verdict) -> ReviewState {
    let PartCounts {
        open_bad,
        open_undecidable,
        open_pores,
        ..
    } = of_verdict(verdict);
    if open_bad + open_undecidable + open_pores > 0 {
        ReviewState::Open
    } else if verdict.disposition.is_some() {
        ReviewState::Decided
    } else {
        ReviewState::None
    }
}

pub fn of_alarm(alarm: &RecordedAlarm) -> PartCounts {
    PartCounts {
        alarms: 1,
        open_alarms: alarm.disposition.is_none().into(),
        rejected: is_rejected(alarm.disposition.as_ref()).into(),
        ..PartCounts::default()
    }
}

/// One dataset's record of a layer, without the layer itself, which other datasets may record too.
pub fn of_layer(layer: &PartLayer) -> PartCounts {
    PartCounts {
        open_layers: (layer.coverage == Coverage::Open).into(),
        open_unmonitored: (layer.coverage == Coverage::Unmonitored && layer.disposition.is_none())
            .into(),
        rejected: is_rejected(layer.disposition.as_ref()).into(),
        ..PartCounts::default()
    }
}

/// All `records` of one layer of a part.
pub fn of_layer_records(records: &[PartLayer]) -> PartCounts {
    let has = |coverage: Coverage| records.iter().any(|record| record.coverage == coverage);
    let has_ended = has(Coverage::Monitored) || has(Coverage::First) || has(Coverage::Unmonitored);
    let layer = PartCounts {
        layers: has_ended.into(),
        monitored_layers: has(Coverage::Monitored).into(),
        ..PartCounts::default()
    };
    records
        .iter()
        .fold(layer, |sum, record| sum + of_layer(record))
}

/// A fault outweighs a doubt, and a part is OK only without either.
pub fn evaluate(part: &StoredPart) -> (PartEvaluation, Vec<String>) {
    let faults = faults(part.counts);
    let doubts = doubts(part);
    let evaluation = if !faults.is_empty() {
        PartEvaluation::NotOk
    } else if !doubts.is_empty() {
        PartEvaluation::NotDecidable
    } else {
        PartEvaluation::Ok
    };
    (evaluation, [faults, doubts].concat())
}

fn reasons(counts: &[(&str, i64)]) -> Vec<String> {
    counts
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(what, count)| format!("{what}: {count}"))
        .collect()
}

fn faults(counts: PartCounts) -> Vec<String> {
    reasons(&[
        ("rejected findings", counts.rejected),
        ("pores that CT found", counts.open_pores),
        ("bad verdicts without a disposition", counts.open_bad),
    ])
}

/// The declared number, unless the layers that came show that there are more.
fn all_layers(part: &StoredPart) -> i64 {
    part.layer_span
        .max(part.expected_layers.unwrap_or(0))
        .into()
}

fn doubts(part: &StoredPart) -> Vec<String> {
    let counts = part.counts;
    let mut doubts = reasons(&[
        (
            "undecidable verdicts without a disposition",
            counts.open_undecidable,
        ),
        ("alarms without a disposition", counts.open_alarms),
        ("layers that have not ended", counts.open_layers),
    ]);
    if let Some(expected) = part.expected_frames {
        doubts.extend(reasons(&[(
            "missing frames",
            i64::from(expected) - counts.frames,
        )]));
    }
    if part.expected_layers.is_some() {
        doubts.extend(reasons(&[
            (
                "missing layers",
                all_layers(part) - counts.layers - counts.open_layers,
            ),
            (
                "unmonitored layers without a disposition",
                counts.open_unmonitored,
            ),
        ]));
        if counts.layers > 0 && counts.monitored_layers == 0 {
            doubts.push("no layer was monitored".into());
        }
    }
    if part.closed_at.is_none() {
        doubts.push("the part is not closed".into());
    }
    doubts
}

pub fn result(part: StoredPart) -> PartResult {
    let (evaluation, reasons) = evaluate(&part);
    let counts = part.counts;
    let all_layers = all_layers(&part);
    PartResult {
        id: part.id,
        job: part.key.job().map(Into::into),
        process: part.key.process,
        part: part.spelling.unwrap_or(part.key.part),
        machine: part.machine,
        evaluation,
        reasons,
        expected_frames: part.expected_frames,
        expected_layers: part.expected_layers,
        counts,
        monitored_share: (all_layers > 0)
            .then(|| counts.monitored_layers as f64 / all_layers as f64),
        simulated: part.simulated,
        models: part.models,
        created_at: part.created_at,
        closed_at: part.closed_at,
    }
}
