//! A part: its evidence, its result, and the event that tells of it.
//!
//! All evidence enters through [`record`], in its caller's transaction. That locks the parts, stores the evidence,
//! adds to their running counts whatever it changed, and publishes. So a result cannot fall behind its evidence,
//! and a part's last event is its result. [`rule`] alone says what each piece counts for.
//!
//! Every transaction takes its locks in one order: job, dataset, stream, parts, verdicts, event log.

mod declaration;
pub mod deletion;
pub mod findings;
pub mod labels;
mod layers;
mod ledger;
pub mod limits;
mod review;
mod rule;
mod verdicts;

use std::collections::BTreeSet;

pub use self::declaration::{Declaration, PartDeclaration};
pub use self::layers::{LayerProgress, LayerRemoval, LayerReport, RaisedAlarm};
use self::ledger::Ledger;
pub use self::ledger::Recorded;
pub use self::review::{Ruling, SeenFinding};
pub use self::verdicts::commit_verdicts;
use crate::error::Result;
use crate::store::ct_results::NewCtResult;
use crate::store::dispositions::Disposition;
use crate::store::events::NewEvent;
use crate::store::keys::Caller;
use crate::store::parts::{self, Having, PartFilter, PartId, PartResult};
use crate::store::verdicts::Verdict;
use crate::store::{self, Db, Page, Paging, Store, Tx};

/// Whatever bears on a part's result.
pub enum Evidence<'a> {
    /// New ones. Each learns whether it is a repeat, and whether it needs a review.
    Verdicts(&'a mut [Verdict]),
    Layer(LayerReport<'a>),
    Alarm(Box<RaisedAlarm<'a>>),
    LayerRemoval(LayerRemoval<'a>),
    CtResults {
        by: &'a Caller,
        results: Vec<NewCtResult>,
    },
    Ruling {
        by: &'a Caller,
        ruling: &'a Ruling,
    },
    Declaration(Declaration<'a>),
    /// The store was upgraded, and the part's last event may no longer hold.
    Upgrade(PartId),
}

/// Stores `evidence` in its order. `events` are the caller's own, and are published first. Other writers of
/// events wait from here until the commit, so call this last.
pub async fn record(
    tx: &mut Tx,
    evidence: Vec<Evidence<'_>>,
    events: Vec<NewEvent>,
) -> Result<Recorded> {
    let mut concerned = BTreeSet::new();
    for each in &evidence {
        if let Evidence::Verdicts(verdicts) = each {
            store::verdicts::lock_datasets(tx, verdicts).await?;
        }
        concerned.extend(each.parts(tx).await?);
    }
    let mut ledger = Ledger::open(tx, concerned, events).await?;
    for each in evidence {
        match each {
            Evidence::Verdicts(verdicts) => ledger.add_verdicts(verdicts).await?,
            Evidence::Layer(report) => ledger.add_layer(&report).await?,
            Evidence::Alarm(raised) => ledger.add_alarm(*raised).await?,
            Evidence::LayerRemoval(removal) => ledger.remove_layers(&removal).await?,
            Evidence::CtResults { by, results } => ledger.add_ct_results(by, results).await?,
            Evidence::Ruling { by, ruling } => ledger.add_ruling(by, ruling).await?,
            Evidence::Declaration(declaration) => ledger.declare(&declaration).await?,
            Evidence::Upgrade(part) => ledger.check_last_event(&part)?,
        }
    }
    ledger.close().await
}

impl Evidence<'_> {
    /// The parts that it concerns.
    async fn parts(&self, tx: &mut Tx) -> Result<Vec<PartId>> {
        Ok(match self {
            Self::Verdicts(verdicts) => verdicts::counted_parts(verdicts),
            Self::Layer(report) => vec![report.part_id()],
            Self::Alarm(raised) => vec![raised.alarm.part_id()],
            Self::LayerRemoval(removal) => removal.parts(tx).await?,
            Self::CtResults { results, .. } => {
                review::parts_of(tx, &review::verdicts_of(results)).await?
            }
            Self::Ruling { ruling, .. } => review::parts_of(tx, &ruling.subjects()).await?,
            Self::Declaration(declaration) => vec![declaration.part.clone()],
            Self::Upgrade(part) => vec![part.clone()],
        })
    }
}

/// Declares or closes a part, and returns its result.
pub async fn declare(store: &Store, declaration: Declaration<'_>) -> Result<PartResult> {
    store::check_text("part", declaration.spelling)?;
    declaration.part.check()?;
    declaration.given.check()?;
    store::processes::get(&store.db, &declaration.part.process).await?;

    let mut tx = store.begin().await?;
    let evidence = vec![Evidence::Declaration(declaration)];
    let mut recorded = record(&mut tx, evidence, Vec::new()).await?;
    tx.commit().await?;
    Ok(recorded.results.remove(0))
}

/// Gives the findings of `ruling` their dispositions, which stand once `tx` commits.
pub async fn dispose(tx: &mut Tx, by: &Caller, ruling: &Ruling) -> Result<Vec<Disposition>> {
    ruling.check()?;
    let recorded = record(tx, vec![Evidence::Ruling { by, ruling }], Vec::new()).await?;
    Ok(recorded.dispositions)
}

pub async fn result(store: &Store, part: &PartId) -> Result<PartResult> {
    parts::get(&store.db, part).await.map(rule::result)
}

/// The newest parts first.
pub async fn results(db: &Db, filter: &PartFilter, paging: &Paging) -> Result<Page<PartResult>> {
    let page = parts::list(db, filter, Having::Anything, paging).await?;
    Ok(page.map(rule::result))
}

/// Publishes the result of each part whose last event, from before an upgrade, says something else.
pub async fn correct_old_events(store: &Store) -> Result<()> {
    loop {
        let unchecked = parts::unchecked_since_upgrade(&store.db).await?;
        if unchecked.is_empty() {
            return Ok(());
        }
        let mut tx = store.begin().await?;
        record(
            &mut tx,
            unchecked.into_iter().map(Evidence::Upgrade).collect(),
            Vec::new(),
        )
        .await?;
        tx.commit().await?;
    }
}
