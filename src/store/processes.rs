//! Processes and their settings.
//!
//! A process is one combination of machine, material and sensor. It has its own datasets, models
//! and parts.

use std::ops::RangeInclusive;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::text::check_optional_text;
use super::{JobId, Page, Paging, Tx, check_name, missing};
use crate::emission::Cutting;
use crate::error::{Result, within};
use crate::porosity::TemperatureScale;
use crate::volume::acceptance::{AcceptanceRule, Zone};

/// The process of a request that names none. The migrations create it.
pub const DEFAULT: &str = "default";
/// The process that holds the demo's simulated data.
pub const DEMO: &str = "demo";

/// The melting isotherm of Ti-6Al-4V.
const DEFAULT_MELTING_ISOTHERM_C: f32 = 1636.0;
const MELTING_ISOTHERM_RANGE_C: RangeInclusive<f32> = 100.0..=5000.0;
const KEEP_RAW_DAYS_RANGE: RangeInclusive<f64> = 0.0..=100_000.0;

/// One combination of machine, material and sensor.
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
    /// The melt pool is the area that is hotter than this. The default is that of Ti-6Al-4V.
    pub melting_isotherm_c: f32,
    /// The scale for pictures whose request and dataset give none.
    pub temperature_scale: Option<TemperatureScale>,
    /// The scanner's scale, for new emission datasets. It overrides the files' headers.
    pub bits_per_mm: Option<f64>,
    /// The clockwise rotation of coordinates, for new emission datasets.
    pub rotation_deg: f64,
    /// After this many days, the frames of verdicts and the readings of live streams are discarded.
    /// Null keeps them forever.
    pub keep_raw_days: Option<f64>,
    /// A live part with a larger hot or cold region is NotOK, until a reviewer accepts that region.
    /// With null, regions do not count towards any result.
    pub max_region_mm3: Option<f32>,
    /// Where regions do not count against `max_region_mm3`.
    pub ignored_zones: Vec<Zone>,
}

impl Default for ProcessSettings {
    fn default() -> Self {
        Self {
            melting_isotherm_c: DEFAULT_MELTING_ISOTHERM_C,
            temperature_scale: None,
            bits_per_mm: None,
            rotation_deg: 0.0,
            keep_raw_days: None,
            max_region_mm3: None,
            ignored_zones: Vec::new(),
        }
    }
}

impl ProcessSettings {
    /// How a new emission dataset of this process is cut into sections.
    pub fn cutting(&self) -> Cutting {
        Cutting {
            bits_per_mm: self.bits_per_mm,
            rotation_deg: self.rotation_deg,
            ..Cutting::default()
        }
    }

    pub fn acceptance_rule(&self) -> AcceptanceRule {
        AcceptanceRule::new(self.max_region_mm3, &self.ignored_zones)
    }

    fn check(&self) -> Result<()> {
        self.acceptance_rule().check()?;
        for zone in &self.ignored_zones {
            check_optional_text("ignored_zones", zone.part.as_deref())?;
        }
        self.cutting().check()?;
        if let Some(scale) = self.temperature_scale {
            scale.check()?;
        }
        if let Some(days) = self.keep_raw_days {
            within("keep_raw_days", days, KEEP_RAW_DAYS_RANGE)?;
        }
        within(
            "melting_isotherm_c",
            self.melting_isotherm_c,
            MELTING_ISOTHERM_RANGE_C,
        )
    }
}

/// Lists the processes, ordered by name.
pub(crate) async fn list(db: impl PgExecutor<'_>, paging: &Paging) -> Result<Page<Process>> {
    let after_name: String = paging.after()?.unwrap_or_default();
    let query = sqlx::query_as!(
        Process,
        r#"select name, settings as "settings: _", created_at
           from processes
           where name > $1
           order by name
           limit $2"#,
        after_name,
        paging.query_limit()?
    );
    let processes = query.fetch_all(db).await?;
    paging.page(processes, |process| process.name.clone())
}

/// Refuses a filter that names an unknown process. A misspelt name would otherwise give an empty
/// list, which looks as if there were no findings.
pub(crate) async fn check_filter(db: impl PgExecutor<'_>, process: Option<&str>) -> Result<()> {
    if let Some(name) = process {
        get(db, name).await?;
    }
    Ok(())
}

pub(crate) async fn get(db: impl PgExecutor<'_>, name: &str) -> Result<Process> {
    const ADVICE: &str =
        "check its spelling, or have an admin create it with `meltwatch processes create`";

    let process = find(db, name).await?;
    process.ok_or_else(|| missing("process", format!("{name}; {ADVICE}")))
}

/// Like [`get`], but returns `None` if there is no such process.
pub(crate) async fn find(db: impl PgExecutor<'_>, name: &str) -> Result<Option<Process>> {
    let query = sqlx::query_as!(
        Process,
        r#"select name, settings as "settings: _", created_at
           from processes
           where name = $1"#,
        name
    );
    Ok(query.fetch_optional(db).await?)
}

/// Creates the process, or replaces its settings.
pub(crate) async fn put(
    db: impl PgExecutor<'_>,
    name: &str,
    settings: &ProcessSettings,
) -> Result<Process> {
    check_name("name", name)?;
    settings.check()?;

    let query = sqlx::query_as!(
        Process,
        r#"insert into processes (name, settings)
           values ($1, $2)
           on conflict (name) do update
           set settings = excluded.settings
           returning name, settings as "settings: _", created_at"#,
        name,
        Json(settings) as _
    );
    Ok(query.fetch_one(db).await?)
}

/// Locks a process against other changes of its settings until the transaction ends, and returns
/// it.
pub(crate) async fn lock(tx: &mut Tx, name: &str) -> Result<Process> {
    let query = sqlx::query!(
        "select name from processes where name = $1 for no key update",
        name
    );
    query.fetch_optional(&mut **tx).await?;
    get(&mut **tx, name).await
}

/// Creates the process with the default settings, unless it exists.
pub(crate) async fn ensure(db: impl PgExecutor<'_>, name: &str) -> Result<()> {
    let query = sqlx::query!(
        "insert into processes (name) values ($1) on conflict do nothing",
        name
    );
    query.execute(db).await?;
    Ok(())
}

/// Whether the process has a part that is not simulated.
pub(crate) async fn has_real_parts(db: impl PgExecutor<'_>, name: &str) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"select exists (select from workpieces where process = $1 and not simulated) as "any!""#,
        name
    );
    Ok(query.fetch_one(db).await?)
}

/// Whether the process has a dataset, a run, a verdict or a model version that is not simulated.
pub(crate) async fn has_real_data(db: impl PgExecutor<'_>, name: &str) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"select exists (select from datasets where process = $1 and not simulated)
               or exists (select from runs where process = $1 and not simulated)
               or exists (select from verdicts where process = $1 and not simulated)
               or exists (
                   select from model_versions
                   join registered_models on name = model
                   where process = $1 and not simulated
               ) as "real!""#,
        name
    );
    Ok(query.fetch_one(db).await?)
}

/// Keeps anything from being added to the process until the transaction ends.
///
/// The locks are taken in the same order as by the transactions that add to a process: jobs,
/// datasets, parts, and then the process. So this waits for them, and does not deadlock with them.
pub(crate) async fn lock_for_deletion(tx: &mut Tx, name: &str) -> Result<()> {
    let lock_jobs = sqlx::query!(
        "select id from jobs where process = $1 and ended_at is null order by id for update",
        name
    );
    lock_jobs.fetch_all(&mut **tx).await?;

    let lock_datasets = sqlx::query!(
        "select id from datasets where process = $1 order by id for update",
        name
    );
    lock_datasets.fetch_all(&mut **tx).await?;

    let lock_parts = sqlx::query!(
        "select id from workpieces where process = $1 order by job, part for update",
        name
    );
    lock_parts.fetch_all(&mut **tx).await?;

    let lock_process = sqlx::query!(
        "select name from processes where name = $1 for update",
        name
    );
    match lock_process.fetch_optional(&mut **tx).await? {
        Some(_) => Ok(()),
        None => Err(missing("process", name)),
    }
}

/// Deletes a process and all that belongs to it, except its models. The caller must have called
/// [`lock_for_deletion`].
///
/// `model_names` are the names of the process's models. An experiment with such a name is deleted
/// too, unless it holds anything other than this process's runs.
///
/// Returns the ids of the deleted jobs, whose scratch objects are still in the blob store.
pub(crate) async fn delete(tx: &mut Tx, name: &str, model_names: &[String]) -> Result<Vec<JobId>> {
    // These tables refer to each other in cycles. Postgres checks foreign keys at the end of a
    // statement, so they can be deleted from in a single statement.
    let query = sqlx::query_scalar!(
        r#"with run as (
               delete from runs where process = $1 returning id
           ), copied_version as (
               update model_versions set run_id = null where run_id in (select id from run)
           ), artifact as (
               delete from artifacts where owner in (select id from run)
           ), metric as (
               delete from metrics where run_id in (select id from run)
           ), input as (
               delete from run_inputs where run_id in (select id from run) returning snapshot
           ), snapshot as (
               delete from snapshots
               where id in (select snapshot from input)
                  or dataset_id in (select id from datasets where process = $1)
           ), frame as (
               delete from frames where dataset_id in (select id from datasets where process = $1)
           ), dataset as (
               delete from datasets where process = $1
           ), verdict as (
               delete from verdicts where process = $1
           ), alarm as (
               delete from alarms where process = $1
           ), workpiece as (
               delete from workpieces where process = $1
           ), event as (
               delete from events where process = $1
           ), expired_event as (
               delete from expired_events where process = $1
           ), experiment as (
               delete from experiments e
               where name = any($2)
                 and not exists (select from logged_models where experiment_id = e.id)
                 and not exists (
                     select from runs where experiment_id = e.id and process is distinct from $1
                 )
           ), process as (
               delete from processes where name = $1
           )
           delete from jobs
           where process = $1
           returning id as "id: JobId""#,
        name,
        model_names
    );
    Ok(query.fetch_all(&mut **tx).await?)
}
