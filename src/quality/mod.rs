//! A part's evidence, the result that follows from it, and the event that reports the result.
//!
//! All evidence enters through [`record`], in its caller's transaction. That function locks the
//! parts, stores the evidence, updates the parts' running counts and publishes their results. So a
//! result cannot fall behind its evidence, and a part's last event always holds its current result.
//! Only [`rule`] decides how each piece of evidence is counted.
//!
//! To avoid deadlocks, every transaction takes its locks in one order: job, dataset, stream, parts,
//! verdicts, event log.

mod alarms;
mod declaration;
pub mod deletion;
pub mod findings;
mod indications;
pub mod labels;
mod layers;
mod ledger;
pub mod limits;
mod review;
mod rule;
mod verdicts;

use std::collections::BTreeSet;

pub use self::alarms::AlarmReport;
pub use self::declaration::{DeclarationRequest, PartDeclaration};
pub use self::indications::{PoreListReport, RegionCheck};
pub use self::layers::{LateLasers, LayerProgress, LayerRemoval, LayerReport};
use self::ledger::Ledger;
pub use self::ledger::RecordOutcome;
pub use self::review::{DispositionRequest, SeenFinding};
pub(crate) use self::verdicts::commit_verdicts;
use crate::error::Result;
use crate::store::ct_results::NewCtResult;
use crate::store::dispositions::Disposition;
use crate::store::events::NewEvent;
use crate::store::keys::Caller;
use crate::store::parts::{self, EvidenceFilter, PartFilter, PartId, PartResult};
use crate::store::verdicts::Verdict;
use crate::store::{self, Db, Page, Paging, Store, Tx};

/// Anything that can change a part's result.
pub enum Evidence<'a> {
    /// New verdicts. Recording them fills in their fields `repeat_of` and `review`.
    Verdicts(&'a mut [Verdict]),
    Layer(LayerReport<'a>),
    Alarm(Box<AlarmReport<'a>>),
    LayerRemoval(LayerRemoval<'a>),
    LateLasers(LateLasers<'a>),
    CtResults {
        caller: &'a Caller,
        results: Vec<NewCtResult>,
    },
    Dispositions {
        caller: &'a Caller,
        request: &'a DispositionRequest,
    },
    RegionCheck(RegionCheck),
    PoreList(Box<PoreListReport<'a>>),
    Declaration(DeclarationRequest<'a>),
    /// The database was upgraded, so this part's last event may be out of date.
    Upgrade(PartId),
}

impl Evidence<'_> {
    /// The parts whose results this evidence can change.
    async fn affected_parts(&self, tx: &mut Tx) -> Result<Vec<PartId>> {
        match self {
            Self::Verdicts(verdicts) => Ok(verdicts::counted_parts(verdicts)),
            Self::Layer(report) => Ok(vec![report.part_id()]),
            Self::Alarm(report) => Ok(vec![report.alarm.part_id()]),
            Self::LayerRemoval(removal) => removal.affected_parts(tx).await,
            Self::LateLasers(lasers) => lasers.affected_parts(tx).await,
            Self::CtResults { results, .. } => {
                let findings = review::inspected_findings(results);
                review::parts_of_findings(tx, &findings).await
            }
            Self::Dispositions { request, .. } => {
                review::parts_of_findings(tx, &request.finding_ids()).await
            }
            Self::RegionCheck(check) => Ok(vec![check.part.clone()]),
            Self::PoreList(report) => Ok(vec![report.part.clone()]),
            Self::Declaration(declaration) => Ok(vec![declaration.part.clone()]),
            Self::Upgrade(part) => Ok(vec![part.clone()]),
        }
    }
}

/// Stores each piece of `evidence` in order, and updates the parts that it affects.
///
/// `events` are the caller's own, and are published before those of the evidence. Publishing locks
/// the event log until the commit, so call this as the last step of a transaction.
pub(crate) async fn record(
    tx: &mut Tx,
    evidence: Vec<Evidence<'_>>,
    events: Vec<NewEvent>,
) -> Result<RecordOutcome> {
    let mut affected_parts = BTreeSet::new();
    for piece in &evidence {
        // Datasets come before parts in the order of locks.
        if let Evidence::Verdicts(verdicts) = piece {
            store::verdicts::lock_datasets(tx, verdicts).await?;
        }
        affected_parts.extend(piece.affected_parts(tx).await?);
    }

    let mut ledger = Ledger::lock_parts(tx, affected_parts, events).await?;
    for piece in evidence {
        match piece {
            Evidence::Verdicts(verdicts) => ledger.add_verdicts(verdicts).await?,
            Evidence::Layer(report) => ledger.add_layer(&report).await?,
            Evidence::Alarm(report) => ledger.add_alarm(*report).await?,
            Evidence::LayerRemoval(removal) => ledger.remove_layers(&removal).await?,
            Evidence::LateLasers(lasers) => ledger.add_late_lasers(&lasers).await?,
            Evidence::CtResults { caller, results } => {
                ledger.add_ct_results(caller, results).await?;
            }
            Evidence::Dispositions { caller, request } => {
                ledger.add_dispositions(caller, request).await?;
            }
            Evidence::RegionCheck(check) => ledger.add_region_check(&check).await?,
            Evidence::PoreList(report) => ledger.add_pore_list(&report).await?,
            Evidence::Declaration(declaration) => ledger.declare(&declaration).await?,
            Evidence::Upgrade(part) => ledger.correct_last_event(&part)?,
        }
    }

    ledger.store_changed_parts().await?;
    ledger.publish_part_results().await
}

/// Declares or closes a part, and returns its result. A `check` of its regions is recorded with it, so
/// that the first result of a closed part is complete.
pub(crate) async fn declare(
    store: &Store,
    declaration: DeclarationRequest<'_>,
    check: Option<RegionCheck>,
) -> Result<PartResult> {
    store::check_text("part", declaration.spelling)?;
    declaration.part.check()?;
    declaration.declared.check()?;
    // This fails if the process does not exist.
    store::processes::get(&store.db, &declaration.part.process).await?;

    let mut tx = store.begin().await?;
    let mut evidence = vec![Evidence::Declaration(declaration)];
    evidence.extend(check.map(Evidence::RegionCheck));
    let mut outcome = record(&mut tx, evidence, Vec::new()).await?;
    tx.commit().await?;
    Ok(outcome.results.remove(0))
}

/// Gives each finding of `request` a disposition. The caller commits `tx`.
pub(crate) async fn dispose(
    tx: &mut Tx,
    caller: &Caller,
    request: &DispositionRequest,
) -> Result<Vec<Disposition>> {
    request.check()?;

    let evidence = vec![Evidence::Dispositions { caller, request }];
    let outcome = record(tx, evidence, Vec::new()).await?;
    Ok(outcome.dispositions)
}

/// The current result of one part.
pub(crate) async fn result(store: &Store, part: &PartId) -> Result<PartResult> {
    let stored = parts::get(&store.db, part).await?;
    Ok(rule::part_result(stored))
}

/// One page of the results of the parts that match `filter`, the newest part first.
pub(crate) async fn results(
    db: &Db,
    filter: &PartFilter,
    paging: &Paging,
) -> Result<Page<PartResult>> {
    let page = parts::list(db, filter, EvidenceFilter::Anything, paging).await?;
    Ok(page.map(rule::part_result))
}

/// After an upgrade, publishes the result of each part whose last event has another evaluation.
pub(crate) async fn correct_old_events(store: &Store) -> Result<()> {
    loop {
        let unchecked = parts::unchecked_since_upgrade(&store.db).await?;
        if unchecked.is_empty() {
            return Ok(());
        }

        let mut tx = store.begin().await?;
        let evidence = unchecked.into_iter().map(Evidence::Upgrade).collect();
        record(&mut tx, evidence, Vec::new()).await?;
        tx.commit().await?;
    }
}
