//! What people add to a part's findings: dispositions and CT results.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::ledger::Ledger;
use super::rule;
use crate::access::Permission;
use crate::error::{Code, Result, require, within};
use crate::limits;
use crate::porosity::Label;
use crate::store::alarms::{self, RecordedAlarm};
use crate::store::audit::{Action, NewAuditEntry};
use crate::store::ct_results::{self, NewCtResult};
use crate::store::dispositions::{self, Decision, Disposition, Finding};
use crate::store::events::{DispositionEvent, EventData};
use crate::store::keys::Caller;
use crate::store::parts::layers::{self, LayerChoice, PartLayer};
use crate::store::parts::{PartCounts, PartId};
use crate::store::verdicts::{self, Verdict};
use crate::store::{Tx, VerdictId};

/// One decision on one or more findings.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = JointRuling)]
pub struct Ruling {
    pub decision: Decision,
    #[schema(example = "Inside the machining allowance")]
    pub note: Option<String>,
    pub findings: Vec<SeenFinding>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SeenFinding {
    pub finding: Finding,
    /// The finding's `revision` when it was read. If it has another now, nothing is decided.
    pub revision: Option<i64>,
}

impl Ruling {
    pub(super) fn subjects(&self) -> Vec<Finding> {
        self.findings.iter().map(|seen| seen.finding).collect()
    }

    pub fn check(&self) -> Result<()> {
        within(
            "findings",
            self.findings.len(),
            1..=limits::DISPOSITION_FINDINGS,
        )?;
        let note_chars = self.note.as_ref().map_or(0, |note| note.chars().count());
        require(
            note_chars <= limits::NOTE_CHARS,
            "note",
            "may have at most 8,000 characters",
        )
    }
}

/// A finding as it stands.
enum Subject {
    Verdict(Box<Verdict>),
    Alarm(Box<RecordedAlarm>),
    Layer(Box<PartLayer>),
}

/// What all kinds of finding have.
struct Standing<'a> {
    process: &'a str,
    job: Option<&'a str>,
    part: Option<&'a str>,
    disposition: Option<&'a Disposition>,
    revision: i64,
    counts: PartCounts,
}

impl Subject {
    /// The finding that takes its dispositions: itself, or for a repeated verdict the original.
    fn original(&self) -> Finding {
        match self {
            Self::Verdict(verdict) => Finding::Verdict(verdict.original()),
            Self::Alarm(alarm) => Finding::Alarm(alarm.id),
            Self::Layer(layer) => Finding::Layer(layer.id),
        }
    }

    fn standing(&self) -> Standing<'_> {
        match self {
            Self::Verdict(verdict) => Standing {
                process: &verdict.process,
                job: verdict.origin.job.as_deref(),
                part: verdict.origin.part.as_deref(),
                disposition: verdict.disposition.as_ref(),
                revision: verdict.revision,
                counts: rule::of_verdict(verdict),
            },
            Self::Alarm(recorded) => Standing {
                process: &recorded.process,
                job: Some(&recorded.alarm.job),
                part: Some(&recorded.alarm.part),
                disposition: recorded.disposition.as_ref(),
                revision: recorded.revision,
                counts: rule::of_alarm(recorded),
            },
            Self::Layer(layer) => Standing {
                process: &layer.process,
                job: Some(&layer.job),
                part: Some(&layer.part),
                disposition: layer.disposition.as_ref(),
                revision: layer.revision,
                counts: rule::of_layer(layer),
            },
        }
    }

    fn part_id(&self) -> Option<PartId> {
        let Standing {
            process, job, part, ..
        } = self.standing();
        Some(PartId::new(process, job, part?))
    }
}

type Subjects = BTreeMap<Finding, Subject>;

/// Fails if any of `findings` does not exist.
async fn load(tx: &mut Tx, findings: &[Finding]) -> Result<Subjects> {
    let mut verdict_ids = Vec::new();
    let mut alarm_ids = Vec::new();
    let mut layer_ids = Vec::new();
    for finding in findings {
        match *finding {
            Finding::Verdict(id) => verdict_ids.push(id),
            Finding::Alarm(id) => alarm_ids.push(id),
            Finding::Layer(id) => layer_ids.push(id),
        }
    }
    let mut subjects = Subjects::new();
    if !verdict_ids.is_empty() {
        for verdict in verdicts::find_all(&mut **tx, &verdict_ids).await? {
            subjects.insert(
                Finding::Verdict(verdict.id),
                Subject::Verdict(verdict.into()),
            );
        }
    }
    if !alarm_ids.is_empty() {
        for alarm in alarms::find_all(&mut **tx, &alarm_ids).await? {
            subjects.insert(Finding::Alarm(alarm.id), Subject::Alarm(alarm.into()));
        }
    }
    if !layer_ids.is_empty() {
        let choice = LayerChoice {
            ids: Some(&layer_ids),
            ..LayerChoice::default()
        };
        for layer in layers::select(&mut **tx, choice).await? {
            subjects.insert(Finding::Layer(layer.id), Subject::Layer(layer.into()));
        }
    }
    match findings
        .iter()
        .find(|finding| !subjects.contains_key(finding))
    {
        Some(finding) => Err(Code::NotFound.because(format!("there is no {finding}"))),
        None => Ok(subjects),
    }
}

pub(super) async fn parts_of(tx: &mut Tx, findings: &[Finding]) -> Result<Vec<PartId>> {
    Ok(load(tx, findings)
        .await?
        .values()
        .filter_map(Subject::part_id)
        .collect())
}

pub(super) fn verdicts_of(results: &[NewCtResult]) -> Vec<Finding> {
    results
        .iter()
        .map(|result| Finding::Verdict(result.verdict_id))
        .collect()
}

/// Refuses to act on a finding that has changed since it was `seen`.
fn check_revision(finding: Finding, now: &Standing<'_>, seen: Option<i64>) -> Result<()> {
    if seen.is_none_or(|seen| seen == now.revision) {
        return Ok(());
    }
    let news = match now.disposition {
        Some(Disposition {
            decision, actor, ..
        }) => {
            format!("its last disposition is {decision}, by {actor}")
        }
        None => "it has new evidence".into(),
    };
    Err(Code::Stale
        .because(format!("{finding} has changed since it was read: {news}"))
        .in_field("revision"))
}

impl Ledger<'_> {
    /// Verdicts without a part have no other lock.
    async fn lock_and_load(&mut self, findings: &[Finding]) -> Result<Subjects> {
        let verdict = |finding: &Finding| {
            if let Finding::Verdict(id) = finding {
                Some(*id)
            } else {
                None
            }
        };
        let ids: Vec<VerdictId> = findings.iter().filter_map(verdict).collect();
        verdicts::lock(self.tx, &ids).await?;
        load(self.tx, findings).await
    }

    /// Counts what has changed since `before`, which holds originals alone. Returns them as they stand now.
    async fn recount(&mut self, before: &Subjects) -> Result<Subjects> {
        let findings: Vec<Finding> = before.keys().copied().collect();
        let after = load(self.tx, &findings).await?;
        let mut reviews = Vec::new();
        for (before, after) in before.values().zip(after.values()) {
            if let Some(part) = after.part_id() {
                self.count(&part, after.standing().counts - before.standing().counts)?;
                // A trial is no evidence until now.
                if let Subject::Verdict(verdict) = after {
                    self.part(&part)?.simulated |= verdict.simulated;
                }
            }
            if let (Finding::Verdict(id), Subject::Verdict(verdict)) = (after.original(), after) {
                reviews.push((id, rule::review_of(verdict)));
            }
        }
        verdicts::set_reviews(self.tx, reviews).await?;
        Ok(after)
    }

    pub(super) async fn add_ruling(&mut self, by: &Caller, ruling: &Ruling) -> Result<()> {
        let named = self.lock_and_load(&ruling.subjects()).await?;
        for SeenFinding { finding, revision } in &ruling.findings {
            check_revision(*finding, &named[finding].standing(), *revision)?;
        }
        let before: Subjects = named
            .into_values()
            .map(|subject| (subject.original(), subject))
            .collect();
        let findings: Vec<Finding> = before.keys().copied().collect();
        let Ruling { decision, note, .. } = ruling;
        dispositions::add(self.tx, &findings, *decision, note.as_deref(), &by.name).await?;

        let mut entries = Vec::new();
        for (finding, subject) in self.recount(&before).await? {
            let Standing {
                process,
                job,
                part,
                disposition,
                ..
            } = subject.standing();
            self.recorded.dispositions.extend(disposition.cloned());
            let event = DispositionEvent {
                finding,
                job: job.map(Into::into),
                part: part.map(Into::into),
                decision: *decision,
                actor: by.name.clone(),
            };
            self.publish(process, EventData::Disposition(event));
            entries.push(NewAuditEntry {
                action: Action::Dispose,
                subject: finding.to_string(),
                detail: json!({ "decision": decision, "note": note }),
                part: subject.part_id(),
            });
        }
        by.record_all(self.tx, &entries).await
    }

    /// A result that says the same as the one before it is not recorded, and reopens nothing.
    pub(super) async fn add_ct_results(
        &mut self,
        by: &Caller,
        mut results: Vec<NewCtResult>,
    ) -> Result<()> {
        let mut named = self.lock_and_load(&verdicts_of(&results)).await?;
        let mut before = Subjects::new();
        let mut changes = Vec::new();
        let mut entries = Vec::new();
        // A verdict and its repeat may be given different results at once. The first counts, so a pore must come first.
        results.sort_by_key(|result| result.label != Some(Label::Bad));
        let mut inspected = BTreeSet::new();
        for result in results {
            let finding = Finding::Verdict(result.verdict_id);
            let Some(subject) = named.remove(&finding) else {
                continue;
            };
            check_revision(finding, &subject.standing(), result.revision)?;
            let Subject::Verdict(verdict) = subject else {
                continue;
            };
            if !inspected.insert(verdict.original()) {
                continue;
            }
            let size_before = verdict
                .ct_result
                .as_ref()
                .and_then(|known| known.pore_size_mm);
            if (verdict.ct_label, size_before) == (result.label, result.pore_size_mm) {
                continue;
            }
            let original = Finding::Verdict(verdict.original());
            changes.push(NewCtResult {
                verdict_id: verdict.original(),
                ..result
            });
            entries.push(NewAuditEntry {
                action: Action::Label,
                subject: original.to_string(),
                detail: json!({ "process": verdict.process, "before": verdict.ct_label, "label": result.label, "pore_size_mm": result.pore_size_mm }),
                part: verdict.part_id(),
            });
            before.insert(original, Subject::Verdict(verdict));
        }
        if changes.is_empty() {
            return Ok(());
        }
        by.require_for("changing the CT result of a verdict", Permission::Review)?;
        ct_results::add(self.tx, &changes, &by.name).await?;
        self.recount(&before).await?;
        by.record_all(self.tx, &entries).await
    }
}
