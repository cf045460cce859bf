//! A process is one machine, material and sensor.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::{JobId, Page, Paging, Tx, check_name, missing};
use crate::emission::Cutting;
use crate::error::{Result, within};
use crate::porosity::TemperatureScale;

pub const DEFAULT: &str = "default";
pub const DEMO: &str = "demo";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Process {
    pub name: String,
    #[schema(value_type = ProcessSettings)]
    pub settings: Json<ProcessSettings>,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(example = json!({ "melting_isotherm_c": 1400, "keep_raw_days": 90 }))]
pub struct ProcessSettings {
    /// The melt pool is what lies above this. The default is that of Ti-6Al-4V.
    pub melting_isotherm_c: f32,
    /// For pictures whose request and dataset give none.
    pub temperature_scale: Option<TemperatureScale>,
    /// The scanner's scale, for new emission datasets. It overrides the files' headers.
    pub bits_per_mm: Option<f64>,
    /// The clockwise turn of coordinates, for new emission datasets.
    pub rotation_deg: f64,
    /// After so many days, the frames of verdicts and the readings of live streams are discarded.
    /// Null keeps them for good.
    pub keep_raw_days: Option<f64>,
}

impl Default for ProcessSettings {
    fn default() -> Self {
        Self {
            melting_isotherm_c: 1636.0,
            temperature_scale: None,
            bits_per_mm: None,
            rotation_deg: 0.0,
            keep_raw_days: None,
        }
    }
}

impl ProcessSettings {
    pub fn cutting(&self) -> Cutting {
        Cutting {
            bits_per_mm: self.bits_per_mm,
            rotation_deg: self.rotation_deg,
            ..Cutting::default()
        }
    }

    fn check(&self) -> Result<()> {
        self.cutting().check()?;
        self.temperature_scale
            .map(TemperatureScale::check)
            .transpose()?;
        self.keep_raw_days.map_or(Ok(()), |days| {
            within("keep_raw_days", days, 0.0..=100_000.0)
        })?;
        within(
            "melting_isotherm_c",
            self.melting_isotherm_c,
            100.0..=5000.0,
        )
    }
}

pub async fn list(db: impl PgExecutor<'_>, paging: &Paging) -> Result<Page<Process>> {
    let after = paging.after::<String>()?.unwrap_or_default();
    let query = sqlx::query_as!(
        Process,
        r#"select name, settings as "settings: _", created_at from processes where name > $1 order by name limit $2"#,
        after,
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |process| process.name.clone())
}

/// Refuses a filter with a misspelt process, whose empty list would look like good news.
pub async fn check_filter(db: impl PgExecutor<'_>, process: Option<&str>) -> Result<()> {
    if let Some(name) = process {
        get(db, name).await?;
    }
    Ok(())
}

pub async fn get(db: impl PgExecutor<'_>, name: &str) -> Result<Process> {
    let query = sqlx::query_as!(
        Process,
        r#"select name, settings as "settings: _", created_at from processes where name = $1"#,
        name
    );
    let advice = || {
        format!(
            "{name}; check its spelling, or have an admin create it with `meltwatch processes create`"
        )
    };
    query
        .fetch_optional(db)
        .await?
        .ok_or_else(|| missing("process", advice()))
}

/// Creates the process, or replaces its settings.
pub async fn put(
    db: impl PgExecutor<'_>,
    name: &str,
    settings: &ProcessSettings,
) -> Result<Process> {
    check_name("name", name)?;
    settings.check()?;
    let query = sqlx::query_as!(
        Process,
        r#"insert into processes (name, settings) values ($1, $2)
           on conflict (name) do update set settings = excluded.settings
           returning name, settings as "settings: _", created_at"#,
        name,
        Json(settings) as _
    );
    Ok(query.fetch_one(db).await?)
}

/// The process, locked against other changes of its settings until the transaction ends.
pub async fn lock(tx: &mut Tx, name: &str) -> Result<Process> {
    sqlx::query!(
        "select name from processes where name = $1 for no key update",
        name
    )
    .fetch_optional(&mut **tx)
    .await?;
    get(&mut **tx, name).await
}

/// Creates the process with the default settings, unless it exists.
pub async fn ensure(db: impl PgExecutor<'_>, name: &str) -> Result<()> {
    sqlx::query!(
        "insert into processes (name) values ($1) on conflict do nothing",
        name
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Whether the process has a part that is not simulated.
pub async fn has_real_parts(db: impl PgExecutor<'_>, name: &str) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"select exists (select from workpieces where process = $1 and not simulated) as "any!""#,
        name
    );
    Ok(query.fetch_one(db).await?)
}

/// Whether the process holds real data, or has ever judged by it.
pub async fn has_real_data(db: impl PgExecutor<'_>, name: &str) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"select exists (select from datasets where process = $1 and not simulated) or exists (select from runs where process = $1 and not simulated)
                  or exists (select from verdicts where process = $1 and not simulated)
                  or exists (select from model_versions join registered_models on name = model where process = $1 and not simulated) as "real!""#,
        name
    );
    Ok(query.fetch_one(db).await?)
}

/// Keeps anything from being added to the process until the transaction ends. It takes its locks in the order of
/// those who add to it, so that it waits for them and does not deadlock.
pub async fn lock_for_deletion(tx: &mut Tx, name: &str) -> Result<()> {
    sqlx::query!(
        "select id from jobs where process = $1 and ended_at is null order by id for update",
        name
    )
    .fetch_all(&mut **tx)
    .await?;
    sqlx::query!(
        "select id from datasets where process = $1 order by id for update",
        name
    )
    .fetch_all(&mut **tx)
    .await?;
    sqlx::query!(
        "select id from workpieces where process = $1 order by job, part for update",
        name
    )
    .fetch_all(&mut **tx)
    .await?;
    let lock = sqlx::query!(
        "select name from processes where name = $1 for update",
        name
    );
    lock.fetch_optional(&mut **tx)
        .await?
        .ok_or_else(|| missing("process", name))?;
    Ok(())
}

/// Deletes a process that the caller has locked, and all that belongs to it but its models, whose
/// names are `model_names`. Returns its jobs, whose scratch objects are left.
pub async fn delete(tx: &mut Tx, name: &str, model_names: &[String]) -> Result<Vec<JobId>> {
    // Foreign keys are checked at the end of a statement, so one statement can break their cycles.
    let query = sqlx::query_scalar!(
        r#"with run as (delete from runs where process = $1 returning id),
           copied as (update model_versions set run_id = null where run_id in (select id from run)),
           file as (delete from artifacts where owner in (select id from run)),
           point as (delete from metrics where run_id in (select id from run)),
           input as (delete from run_inputs where run_id in (select id from run) returning snapshot),
           snapshot as (delete from snapshots where id in (select snapshot from input) or dataset_id in (select id from datasets where process = $1)),
           frame as (delete from frames where dataset_id in (select id from datasets where process = $1)),
           dataset as (delete from datasets where process = $1),
           verdict as (delete from verdicts where process = $1),
           alarm as (delete from alarms where process = $1),
           workpiece as (delete from workpieces where process = $1),
           event as (delete from events where process = $1),
           expired as (delete from expired_events where process = $1),
           experiment as (
               delete from experiments e where name = any($2) and not exists (select from logged_models where experiment_id = e.id)
                 and not exists (select from runs where experiment_id = e.id and process is distinct from $1)
           ),
           process as (delete from processes where name = $1)
           delete from jobs where process = $1 returning id as "id: JobId""#,
        name,
        model_names
    );
    Ok(query.fetch_all(&mut **tx).await?)
}
