//! Recording what a CT scan found at the place of a verdict's frame.

use std::collections::BTreeSet;

use serde_json::json;

use super::{LoadedFinding, LoadedFindings, check_revision};
use crate::access::Permission;
use crate::error::Result;
use crate::porosity::Label;
use crate::quality::ledger::Ledger;
use crate::store::audit::{Action, NewAuditEntry};
use crate::store::ct_results::{self, NewCtResult};
use crate::store::dispositions::Finding;
use crate::store::keys::Caller;
use crate::store::verdicts::Verdict;

/// The verdicts that `results` are about, as findings.
pub fn inspected_findings(results: &[NewCtResult]) -> Vec<Finding> {
    results
        .iter()
        .map(|result| Finding::Verdict(result.verdict_id))
        .collect()
}

impl Ledger<'_> {
    /// Stores and audits CT results. One that equals its verdict's current result is left out, so
    /// it does not reopen a finding that has been decided.
    pub(in crate::quality) async fn add_ct_results(
        &mut self,
        caller: &Caller,
        mut results: Vec<NewCtResult>,
    ) -> Result<()> {
        let mut requested = self.lock_and_load(&inspected_findings(&results)).await?;

        // A verdict and its repeat may be given different results at once. Only the first of them
        // counts, so the results that show a pore are moved to the front.
        results.sort_by_key(|result| result.label != Some(Label::Bad));

        let mut handled_originals = BTreeSet::new();
        let mut before = LoadedFindings::new();
        let mut changes = Vec::new();
        let mut entries = Vec::new();
        for result in results {
            let finding = Finding::Verdict(result.verdict_id);
            let Some(loaded) = requested.remove(&finding) else {
                continue;
            };
            check_revision(finding, &loaded.summary(), result.revision)?;
            let LoadedFinding::Verdict(verdict) = loaded else {
                continue;
            };

            let original = verdict.original();
            let is_first_result = handled_originals.insert(original);
            if !is_first_result || has_same_result(&verdict, &result) {
                continue;
            }

            entries.push(audit_entry(&verdict, &result));
            changes.push(NewCtResult {
                verdict_id: original,
                ..result
            });
            before.insert(Finding::Verdict(original), LoadedFinding::Verdict(verdict));
        }
        if changes.is_empty() {
            return Ok(());
        }

        caller.require_for("changing the CT result of a verdict", Permission::Review)?;
        ct_results::add(self.tx, &changes, &caller.name).await?;
        self.recount(&before).await?;
        caller.record_all(self.tx, &entries).await
    }
}

/// Whether the verdict already has the label and the pore size of `result`.
fn has_same_result(verdict: &Verdict, result: &NewCtResult) -> bool {
    let current = verdict.ct_result.as_ref();
    let pore_size_mm = current.and_then(|current| current.pore_size_mm);
    verdict.ct_label == result.label && pore_size_mm == result.pore_size_mm
}

fn audit_entry(verdict: &Verdict, result: &NewCtResult) -> NewAuditEntry {
    NewAuditEntry {
        action: Action::Label,
        subject: Finding::Verdict(verdict.original()).to_string(),
        detail: json!({
            "process": verdict.process,
            "before": verdict.ct_label,
            "label": result.label,
            "pore_size_mm": result.pore_size_mm,
        }),
        part: verdict.part_id(),
    }
}
