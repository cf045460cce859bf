//! Inserts, locks and updates verdicts.
//!
//! Rows are always locked in the order of their ids, so that two transactions cannot deadlock.

use sqlx::PgExecutor;

use super::{Verdict, to_json_rows};
use crate::error::Result;
use crate::store::dispositions::ReviewState;
use crate::store::events::NewEvent;
use crate::store::{Tx, VerdictId};

/// Keeps the datasets that `verdicts` name from being deleted until the transaction ends.
pub async fn lock_datasets(tx: &mut Tx, verdicts: &[Verdict]) -> Result<()> {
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
pub async fn insert(tx: &mut Tx, verdicts: &[Verdict]) -> Result<()> {
    let query = sqlx::query!(
        "with verdict as (
             insert into verdicts
             select * from json_populate_recordset(null::verdicts, $1::text::json)
             returning *
         )
         insert into frames (
             dataset_id, name, input_sha256, blob, width_px, height_px, temperature_scale,
             melt_pool, layer, time_s, x_mm, y_mm, z_mm, verdict_id
         )
         select d.id, v.id::text, input_sha256, blob, width_px, height_px, temperature_scale,
                melt_pool, layer, time_s, x_mm, y_mm, z_mm, v.id
         from verdict v
         join datasets d on (d.process, d.name, d.kind) = (v.process, v.dataset, 'porosity')",
        to_json_rows(verdicts)?
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// Inserts verdicts that belong to no part or dataset, together with their `events`. This is one
/// statement, so it is atomic without a transaction.
pub async fn insert_with_events(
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
pub async fn lock(tx: &mut Tx, ids: &[VerdictId]) -> Result<()> {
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
pub async fn set_reviews(tx: &mut Tx, reviews: Vec<(VerdictId, ReviewState)>) -> Result<()> {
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
