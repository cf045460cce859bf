//! Runs that are trained elsewhere, and only report here.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::PgExecutor;
use sqlx::types::Json;
use uuid::Uuid;

use crate::error::{Code, Error, Result, require};
use crate::store::{ExperimentId, RunId, Status, Texts, Tx, check_text, missing};

/// The datasets and logged models that a run read or wrote, each under its kind, a space and its name.
pub type Links = BTreeMap<String, Value>;

pub struct Start<'a> {
    pub experiment: ExperimentId,
    pub name: &'a str,
    pub user: Option<&'a str>,
    pub time: DateTime<Utc>,
}

pub async fn start(
    tx: &mut Tx,
    Start {
        experiment,
        name,
        user,
        time,
    }: Start<'_>,
) -> Result<RunId> {
    check_text("run_name", name)?;
    user.map_or(Ok(()), |user| check_text("user_id", user))?;
    let query = sqlx::query_scalar!(
        "insert into runs (id, experiment_id, name, user_name, start_time, status) values ($1, $2, $3, $4, $5, 'running') returning id",
        Uuid::now_v7(),
        experiment.0,
        name,
        user,
        time
    );
    Ok(query.fetch_one(&mut **tx).await?.into())
}

/// Refuses a run that is missing or deleted. Returns whether Meltwatch trained it.
pub async fn check_active(db: impl PgExecutor<'_>, id: RunId) -> Result<bool> {
    let query = sqlx::query!("select kind, deleted_at from runs where id = $1", id.0);
    let run = query
        .fetch_optional(db)
        .await?
        .ok_or_else(|| missing("run", id.0.simple()))?;
    if run.deleted_at.is_some() {
        return Err(Code::Conflict.because("the run is deleted; restore it first"));
    }
    Ok(run.kind.is_some())
}

/// Also refuses a run that Meltwatch trained: what it measured decides promotions.
pub async fn check_writable(db: impl PgExecutor<'_>, id: RunId) -> Result<()> {
    if check_active(db, id).await? {
        return Err(Code::Conflict.because(
            "Meltwatch trained this run, so only its name, its tags and new files can be written",
        ));
    }
    Ok(())
}

pub async fn set_status(
    db: impl PgExecutor<'_>,
    id: RunId,
    status: Option<Status>,
    end: Option<DateTime<Utc>>,
) -> Result<()> {
    let query = sqlx::query!(
        "update runs set status = coalesce($2, status), end_time = coalesce($3, end_time) where id = $1",
        id.0,
        status as _,
        end
    );
    query.execute(db).await?;
    Ok(())
}

/// A param may be logged again, but not changed.
pub async fn log_params(tx: &mut Tx, id: RunId, params: &Texts) -> Result<()> {
    for (key, value) in params {
        check_text("params", key)?;
        require(
            value.chars().count() <= 6000,
            "params",
            "a value may have at most 6,000 characters",
        )?;
    }
    let query = sqlx::query!(
        "insert into params as old (run_id, key, value) select $1, * from jsonb_each_text($2)
         on conflict (run_id, key) do update set value = old.value where old.value <> excluded.value returning key, value",
        id.0,
        Json(params) as _
    );
    match query
        .fetch_all(&mut **tx)
        .await?
        .into_iter()
        .find(|row| params[&row.key] != row.value)
    {
        Some(old) => Err(Error::invalid(
            &old.key,
            format!("was logged as {:?}, and a param cannot change", old.value),
        )),
        None => Ok(()),
    }
}

pub async fn link(db: impl PgExecutor<'_>, id: RunId, links: &Links) -> Result<()> {
    sqlx::query!(
        "update runs set links = $2 || links where id = $1",
        id.0,
        Json(links) as _
    )
    .execute(db)
    .await?;
    Ok(())
}
