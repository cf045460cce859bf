//! Runs that are trained outside Meltwatch, and report to it through MLflow's API.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::error::{Code, Error, Result, require};
use crate::limits;
use crate::store::{ExperimentId, RunId, Status, TextMap, Tx, check_text, missing};

/// The datasets and logged models that a run read or wrote, as MLflow describes them. Each key is
/// `<kind> <name>`.
pub type Links = BTreeMap<String, Value>;

/// A dataset as MLflow identifies it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LoggedDataset {
    pub name: String,
    pub digest: String,
    /// What the run used it for, such as `training`.
    pub context: Option<String>,
}

/// The datasets among a run's `links`.
pub(super) fn logged_datasets(links: &Links) -> Vec<LoggedDataset> {
    links.values().filter_map(logged_dataset).collect()
}

fn logged_dataset(link: &Value) -> Option<LoggedDataset> {
    let mut dataset = LoggedDataset::deserialize(link.get("dataset")?).ok()?;
    let mut tags = link["tags"].as_array().into_iter().flatten();
    let context = tags.find(|tag| tag["key"] == "mlflow.data.context");
    dataset.context = context
        .and_then(|tag| tag["value"].as_str())
        .map(str::to_owned);
    Some(dataset)
}

/// A run that a client has started.
pub struct NewExternalRun<'a> {
    pub experiment: ExperimentId,
    pub name: &'a str,
    pub user: Option<&'a str>,
    /// When the run started, by the client's account.
    pub time: DateTime<Utc>,
}

/// Who trains, or has trained, a run.
#[derive(Clone, Copy, PartialEq)]
pub enum TrainedBy {
    Meltwatch,
    /// A program that reports through MLflow's API.
    Client,
}

/// Creates a run with the status `running`.
pub(crate) async fn start(tx: &mut Tx, run: NewExternalRun<'_>) -> Result<RunId> {
    check_text("run_name", run.name)?;
    if let Some(user) = run.user {
        check_text("user_id", user)?;
    }

    let query = sqlx::query_scalar!(
        "insert into runs (id, experiment_id, name, user_name, start_time, status, heard_at)
         values ($1, $2, $3, $4, $5, 'running', now())
         returning id",
        Uuid::now_v7(),
        run.experiment.0,
        run.name,
        run.user,
        run.time
    );
    let id = query.fetch_one(&mut **tx).await?;
    Ok(RunId(id))
}

/// Refuses a run that is missing or deleted. Returns who trained it.
pub(crate) async fn check_active(db: impl PgExecutor<'_>, id: RunId) -> Result<TrainedBy> {
    let query = sqlx::query!("select kind, deleted_at from runs where id = $1", id.0);
    let Some(run) = query.fetch_optional(db).await? else {
        // MLflow writes a run's id without hyphens.
        return Err(missing("run", id.0.simple()));
    };

    if run.deleted_at.is_some() {
        return Err(Code::Conflict.because("the run is deleted; restore it first"));
    }
    match run.kind {
        Some(_) => Ok(TrainedBy::Meltwatch),
        None => Ok(TrainedBy::Client),
    }
}

/// Like [`check_active`], but also refuses a run that Meltwatch trained. The metrics of such a run
/// decide promotions, so no client may change them.
pub(crate) async fn check_writable(db: impl PgExecutor<'_>, id: RunId) -> Result<()> {
    match check_active(db, id).await? {
        TrainedBy::Client => Ok(()),
        TrainedBy::Meltwatch => Err(Code::Conflict.because(
            "Meltwatch trained this run, so only its name, its tags and new files can be written",
        )),
    }
}

/// Sets a run's status and its end time. `None` leaves a value as it is, but a run that is
/// resumed loses its end time.
pub(crate) async fn set_status(
    db: impl PgExecutor<'_>,
    id: RunId,
    status: Option<Status>,
    end_time: Option<DateTime<Utc>>,
) -> Result<()> {
    let query = sqlx::query!(
        "update runs
         set status = coalesce($2, status),
             end_time = case when $2 is distinct from 'running' then coalesce($3, end_time) end,
             heard_at = now()
         where id = $1",
        id.0,
        status as _,
        end_time
    );
    query.execute(db).await?;
    Ok(())
}

/// Notes that a run's client is alive. Logging a metric does so by itself.
pub(crate) async fn mark_heard(db: impl PgExecutor<'_>, id: RunId) -> Result<()> {
    let query = sqlx::query!(
        "update runs set heard_at = now() where id = $1 and kind is null",
        id.0
    );
    query.execute(db).await?;
    Ok(())
}

/// Ends a run in its client's place, as of the client's last write. An ended run stays as it is.
pub(crate) async fn kill(db: impl PgExecutor<'_>, id: RunId) -> Result<()> {
    let query = sqlx::query!(
        "update runs
         set status = 'killed', end_time = greatest(start_time, heard_at)
         where id = $1 and kind is null and status in ('scheduled', 'running')",
        id.0
    );
    query.execute(db).await?;
    Ok(())
}

/// Returns a run's tag, and keeps others who call this waiting until the transaction ends.
pub(crate) async fn lock_tag(tx: &mut Tx, id: RunId, key: &str) -> Result<Option<String>> {
    let lock = sqlx::query!("select id from runs where id = $1 for no key update", id.0);
    lock.fetch_optional(&mut **tx).await?;

    let query = sqlx::query_scalar!(
        "select value from tags where run_id = $1 and key = $2",
        id.0,
        key
    );
    Ok(query.fetch_optional(&mut **tx).await?)
}

/// Stores parameters. As in MLflow, one may be logged again, but only with the same value.
pub(crate) async fn log_params(tx: &mut Tx, id: RunId, params: &TextMap) -> Result<()> {
    for (key, value) in params {
        check_text("params", key)?;
        require(
            value.chars().count() <= limits::PARAM_VALUE_CHARS,
            "params",
            "a value may have at most 6,000 characters",
        )?;
    }

    // The update changes nothing. It makes the statement return the stored value of a parameter
    // that differs, beside the rows that are new.
    let query = sqlx::query!(
        "insert into params as old (run_id, key, value)
         select $1, *
         from jsonb_each_text($2)
         on conflict (run_id, key) do update
         set value = old.value
         where old.value <> excluded.value
         returning key, value",
        id.0,
        Json(params) as _
    );
    for stored in query.fetch_all(&mut **tx).await? {
        if stored.value != params[&stored.key] {
            let detail = format!(
                "was logged as {:?}, and a param cannot change",
                stored.value
            );
            return Err(Error::invalid(&stored.key, detail));
        }
    }
    Ok(())
}

/// Adds links to a run. A link that exists already keeps its first value.
pub(crate) async fn add_links(db: impl PgExecutor<'_>, id: RunId, links: &Links) -> Result<()> {
    let query = sqlx::query!(
        "update runs set links = $2 || links, heard_at = now() where id = $1",
        id.0,
        Json(links) as _
    );
    query.execute(db).await?;
    Ok(())
}
