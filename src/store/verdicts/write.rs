//! Inserts, locks and updates verdicts.
//!
//! Rows are always locked in the order of their ids, so that two transactions cannot deadlock.

use std::collections::{BTreeMap, HashMap};

use sqlx::PgExecutor;

use super::{Verdict, add_frames, to_json_rows};
use crate::error::Result;
use crate::learn::ModelKind;
use crate::store::dispositions::ReviewState;
use crate::store::events::NewEvent;
use crate::store::{Tx, VerdictId, datasets};

/// Keeps the datasets that `verdicts` name from being deleted until the transaction ends.
pub(crate) async fn lock_datasets(tx: &mut Tx, verdicts: &[Verdict]) -> Result<()> {
    let mut processes = Vec::new();
    let mut datasets = Vec::new();
    for verdict in verdicts {
        if let Some(dataset) = &verdict.origin.dataset {
            processes.push(verdict.process.as_str());
            datasets.push(dataset.as_str());
        }
    }
    if datasets.is_empty() {
        return Ok(());
    }

    let query = sqlx::query!(
        "select id
         from datasets
         where (process, name) in (select * from unnest($1::text[], $2::text[]))
         order by id
         for key share",
        &processes as _,
        &datasets as _
    );
    query.fetch_all(&mut **tx).await?;
    Ok(())
}

/// Inserts `verdicts`. If a verdict names a dataset that still exists, its frame is added to that
/// dataset.
pub(crate) async fn insert(tx: &mut Tx, verdicts: &mut [Verdict]) -> Result<()> {
    // A frame usually keeps its file's name. The exceptions are corrected below, because a frame
    // refers to its verdict and so must be inserted after it.
    for verdict in verdicts.iter_mut() {
        verdict.frame_name = if verdict.origin.dataset.is_some() {
            verdict.name.clone()
        } else {
            None
        };
    }
    let query = sqlx::query!(
        "insert into verdicts
         select * from json_populate_recordset(null::verdicts, $1::text::json)",
        to_json_rows(verdicts.iter())?
    );
    query.execute(&mut **tx).await?;

    let frame_names = add_to_datasets(tx, verdicts).await?;
    for verdict in verdicts.iter_mut().filter(|verdict| verdict.name.is_some()) {
        let frame_name = frame_names.get(&verdict.id);
        if frame_name != verdict.frame_name.as_ref() {
            verdict.frame_name = frame_name.cloned();
            let query = sqlx::query!(
                "update verdicts set frame_name = $2 where id = $1",
                verdict.id.0,
                verdict.frame_name
            );
            query.execute(&mut **tx).await?;
        }
    }
    Ok(())
}

/// Returns the name of each frame that a dataset now holds.
async fn add_to_datasets(tx: &mut Tx, verdicts: &[Verdict]) -> Result<HashMap<VerdictId, String>> {
    let mut by_dataset: BTreeMap<(&str, &str), Vec<&Verdict>> = BTreeMap::new();
    for verdict in verdicts {
        if let Some(dataset) = &verdict.origin.dataset {
            by_dataset
                .entry((&verdict.process, dataset))
                .or_default()
                .push(verdict);
        }
    }

    let mut frame_names = HashMap::new();
    for ((process, name), verdicts) in by_dataset {
        if let Some(dataset) = datasets::find(&mut **tx, process, name).await?
            && dataset.kind == ModelKind::Porosity
        {
            frame_names.extend(add_frames(tx, dataset.id, &verdicts).await?);
        }
    }
    Ok(frame_names)
}

/// Inserts verdicts that belong to no part or dataset, together with their `events`. This is one
/// statement, so it is atomic without a transaction.
pub(crate) async fn insert_with_events(
    db: impl PgExecutor<'_>,
    verdicts: &[Verdict],
    events: &[NewEvent],
) -> Result<()> {
    let query = sqlx::query!(
        "with verdict as (
             insert into verdicts
             select * from json_populate_recordset(null::verdicts, $1::text::json)
             returning id
         )
         insert into events (process, kind, data)
         select *
         from json_to_recordset($2::text::json) as event (process text, kind text, data jsonb)",
        to_json_rows(verdicts)?,
        serde_json::to_string(events)?
    );
    query.execute(db).await?;
    Ok(())
}

/// Locks verdicts against other writers until the transaction ends.
pub(crate) async fn lock(tx: &mut Tx, ids: &[VerdictId]) -> Result<()> {
    let query = sqlx::query!(
        "select id
         from verdicts
         where id = any($1)
         order by id
         for no key update",
        ids as _
    );
    query.fetch_all(&mut **tx).await?;
    Ok(())
}

/// Sets the review state of each given verdict.
pub(crate) async fn set_reviews(tx: &mut Tx, reviews: Vec<(VerdictId, ReviewState)>) -> Result<()> {
    let (ids, states): (Vec<VerdictId>, Vec<ReviewState>) = reviews.into_iter().unzip();
    let query = sqlx::query!(
        "update verdicts v
         set review = new.review
         from unnest($1::uuid[], $2::text[]) as new (id, review)
         where new.id = v.id",
        &ids as _,
        &states as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}
