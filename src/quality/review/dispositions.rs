//! Accepting or rejecting findings.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{LoadedFindings, check_revision};
use crate::error::{Result, require, within};
use crate::limits::{DISPOSITION_FINDINGS, NOTE_CHARS};
use crate::quality::ledger::Ledger;
use crate::store::audit::{Action, NewAuditEntry};
use crate::store::dispositions::{self, Decision, Finding};
use crate::store::events::{DispositionEvent, EventData};
use crate::store::keys::Caller;

/// A request to give the same disposition to one or more findings.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = JointRuling)]
pub struct DispositionRequest {
    pub decision: Decision,
    #[schema(example = "Inside the machining allowance")]
    pub note: Option<String>,
    pub findings: Vec<SeenFinding>,
}

/// A finding, in the revision that the reviewer has seen.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SeenFinding {
    pub finding: Finding,
    /// The finding's `revision` when it was read. If it has changed since, nothing is decided.
    pub revision: Option<i64>,
}

impl DispositionRequest {
    /// The findings without their revisions.
    pub(in crate::quality) fn finding_ids(&self) -> Vec<Finding> {
        self.findings.iter().map(|seen| seen.finding).collect()
    }

    /// Refuses a request with no findings, too many findings, or too long a note.
    pub fn check(&self) -> Result<()> {
        within("findings", self.findings.len(), 1..=DISPOSITION_FINDINGS)?;

        let note_chars = self.note.as_ref().map_or(0, |note| note.chars().count());
        require(
            note_chars <= NOTE_CHARS,
            "note",
            "may have at most 8,000 characters",
        )
    }
}

impl Ledger<'_> {
    /// Gives each finding of `request` a disposition, an event and an audit entry.
    pub(in crate::quality) async fn add_dispositions(
        &mut self,
        caller: &Caller,
        request: &DispositionRequest,
    ) -> Result<()> {
        let requested = self.lock_and_load(&request.finding_ids()).await?;
        for SeenFinding { finding, revision } in &request.findings {
            check_revision(*finding, &requested[finding].summary(), *revision)?;
        }

        // The disposition of a repeated verdict goes to its original.
        let before: LoadedFindings = requested
            .into_values()
            .map(|loaded| (loaded.original(), loaded))
            .collect();
        let originals: Vec<Finding> = before.keys().copied().collect();

        let decision = request.decision;
        let note = request.note.as_deref();
        dispositions::add(self.tx, &originals, decision, note, &caller.name).await?;
        let after = self.recount(&before).await?;

        let mut entries = Vec::new();
        for (finding, loaded) in after {
            let summary = loaded.summary();
            if let Some(disposition) = summary.disposition {
                self.outcome.dispositions.push(disposition.clone());
            }

            let event = DispositionEvent {
                finding,
                job: summary.job.map(String::from),
                part: summary.part.map(String::from),
                decision,
                actor: caller.name.clone(),
            };
            self.queue_event(summary.process, EventData::Disposition(event));

            entries.push(NewAuditEntry {
                action: Action::Dispose,
                subject: finding.to_string(),
                detail: json!({ "decision": decision, "note": note }),
                part: loaded.part_id(),
            });
        }
        caller.record_all(self.tx, &entries).await
    }
}
