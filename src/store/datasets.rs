//! Datasets and their settings. A dataset is the recording of one build.
//!
//! Its contents are in [`super::frames`] or in [`super::emission`], depending on its kind.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::text::check_optional_text;
use super::{DatasetId, Page, Paging, Tx, missing};
use crate::emission::{Cutting, Plate, SignalSource, cells};
use crate::error::{Code, Result, within};
use crate::formats::table::ColumnNames;
use crate::learn::ModelKind;
use crate::limits;
use crate::porosity::TemperatureScale;

/// A named collection of frames or of emission readings.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Dataset {
    pub id: DatasetId,
    pub process: String,
    pub name: String,
    pub kind: ModelKind,
    /// Whether the sensor data or the labels are simulated.
    pub simulated: bool,
    #[schema(value_type = DatasetSettings)]
    pub settings: Json<DatasetSettings>,
    pub created_at: DateTime<Utc>,
}

/// How a dataset's files are read, and which build they come from.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DatasetSettings {
    /// The scale for pictures that came without one.
    pub temperature_scale: Option<TemperatureScale>,
    /// How an emission dataset's readings become sections.
    pub cutting: Option<Cutting>,
    /// The column headings that were given for its tables and its files of readings.
    pub columns: ColumnNames,
    /// The sensor, the channel and the unit of its readings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<SignalSource>,
    /// The scanner's scale, if it had to be measured.
    pub measured_bits_per_mm: Option<f64>,
    /// The size of an emission dataset's cells. Without it, one is chosen that suits the readings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell_mm: Option<f32>,
    /// This and `job` are the caller's ids for an emission dataset's build. Its alarms carry them.
    pub machine: Option<String>,
    pub job: Option<String>,
}

/// A dataset, and how much it holds.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DatasetSummary {
    #[serde(flatten)]
    pub dataset: Dataset,
    pub layers: i64,
    pub frames: i64,
    pub labelled: i64,
    pub porous: i64,
    /// The frames for which a melt pool has been simulated.
    pub with_simulation: i64,
    pub parts: i64,
    pub sections: i64,
    pub readings: i64,
    /// Whether any layer came as a live stream.
    pub streamed: bool,
}

impl Dataset {
    /// The print job that its parts belong to. The default is the dataset's name.
    pub fn job(&self) -> &str {
        self.settings.job.as_deref().unwrap_or(&self.name)
    }

    /// The size of its cells. `plate` must be its own.
    pub fn cell_mm(&self, plate: &Plate) -> f32 {
        let chosen = self.settings.cell_mm;
        chosen.unwrap_or_else(|| cells::default_size_mm(plate))
    }

    /// Returns the dataset, or fails if it is of another kind.
    pub fn require_kind(self, kind: ModelKind) -> Result<Self> {
        if self.kind != kind {
            return Err(Code::Conflict.because(format!(
                "the dataset {} holds {} data, not {kind} data",
                self.name, self.kind
            )));
        }
        Ok(self)
    }
}

impl DatasetSettings {
    fn check(&self) -> Result<()> {
        if let Some(scale) = self.temperature_scale {
            scale.check()?;
        }
        if let Some(cell_mm) = self.cell_mm {
            within("cell_mm", cell_mm, limits::CELL_MM)?;
        }
        check_optional_text("machine", self.machine.as_deref())?;
        check_optional_text("job", self.job.as_deref())
    }
}

async fn select(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    name: Option<&str>,
    after_id: i64,
    limit: i64,
) -> Result<Vec<Dataset>> {
    let query = sqlx::query_as!(
        Dataset,
        r#"select id, process, name, kind as "kind: _", simulated, settings as "settings: _",
                  created_at
           from datasets
           where ($1::text is null or process = $1)
             and ($2::text is null or name = $2)
             and id > $3
           order by id
           limit $4"#,
        process,
        name,
        after_id,
        limit
    );
    Ok(query.fetch_all(db).await?)
}

/// Lists the datasets of `process`, or of all processes, oldest first.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    paging: &Paging,
) -> Result<Page<Dataset>> {
    let after_id = paging.after()?.unwrap_or(0);
    let datasets = select(db, process, None, after_id, paging.query_limit()?).await?;
    paging.page(datasets, |dataset| dataset.id)
}

/// Like [`get`], but returns `None` if there is no such dataset.
pub(crate) async fn find(
    db: impl PgExecutor<'_>,
    process: &str,
    name: &str,
) -> Result<Option<Dataset>> {
    let mut datasets = select(db, Some(process), Some(name), 0, 1).await?;
    Ok(datasets.pop())
}

pub(crate) async fn get(db: impl PgExecutor<'_>, process: &str, name: &str) -> Result<Dataset> {
    let dataset = find(db, process, name).await?;
    dataset.ok_or_else(|| missing("dataset", format!("{name} in the process {process}")))
}

/// Counts what `dataset` holds.
pub(crate) async fn summarise(db: impl PgExecutor<'_>, dataset: Dataset) -> Result<DatasetSummary> {
    // A dataset has either frames or recordings, so one of the two counts of layers is zero.
    let query = sqlx::query!(
        r#"select count(distinct layer)
                      + (select count(distinct layer) from recordings where dataset_id = $1)
                      as "layers!",
                  count(*) as "frames!",
                  count(label) as "labelled!",
                  count(*) filter (where label = 'bad') as "porous!",
                  count(simulated_pool) as "with_simulation!",
                  (select count(*) from parts where dataset_id = $1) as "parts!",
                  (
                      select coalesce(sum(section_count), 0)
                      from layer_pieces
                      where dataset_id = $1
                  ) as "sections!",
                  (
                      select coalesce(sum((tally -> 'readings')::bigint), 0)::bigint
                      from recordings
                      where dataset_id = $1
                  ) as "readings!",
                  exists (
                      select from recordings
                      where dataset_id = $1 and received_bytes is not null
                  ) as "streamed!"
           from frames
           where dataset_id = $1"#,
        dataset.id.0
    );
    let counts = query.fetch_one(db).await?;

    Ok(DatasetSummary {
        dataset,
        layers: counts.layers,
        frames: counts.frames,
        labelled: counts.labelled,
        porous: counts.porous,
        with_simulation: counts.with_simulation,
        parts: counts.parts,
        sections: counts.sections,
        readings: counts.readings,
        streamed: counts.streamed,
    })
}

/// Locks a dataset against other writers until the transaction ends, and returns it. Fails unless
/// it is of this `kind`.
pub(crate) async fn lock(
    tx: &mut Tx,
    process: &str,
    name: &str,
    kind: ModelKind,
) -> Result<Dataset> {
    let query = sqlx::query!(
        "select id
         from datasets
         where process = $1 and name = $2
         for no key update",
        process,
        name
    );
    query.fetch_optional(&mut **tx).await?;

    let dataset = get(&mut **tx, process, name).await?;
    dataset.require_kind(kind)
}

/// Like [`lock`], but creates the dataset if the process has none of this name.
pub(crate) async fn lock_or_create(
    tx: &mut Tx,
    process: &str,
    name: &str,
    kind: ModelKind,
    simulated: bool,
) -> Result<Dataset> {
    // The update changes nothing. But unlike `do nothing`, it locks the existing row.
    let upsert = sqlx::query!(
        "insert into datasets (process, name, kind, simulated)
         values ($1, $2, $3, $4)
         on conflict (process, name) do update
         set settings = datasets.settings",
        process,
        name,
        kind as _,
        simulated
    );
    upsert.execute(&mut **tx).await?;

    let dataset = get(&mut **tx, process, name).await?;
    dataset.require_kind(kind)
}

/// Checks `settings`, and replaces the dataset's settings with them.
pub(crate) async fn set_settings(
    db: impl PgExecutor<'_>,
    id: DatasetId,
    settings: &DatasetSettings,
) -> Result<()> {
    settings.check()?;
    let query = sqlx::query!(
        "update datasets set settings = $2 where id = $1",
        id.0,
        Json(settings) as _
    );
    query.execute(db).await?;
    Ok(())
}

/// Deletes a dataset and its contents. Its snapshots remain, and so do the blobs they refer to.
pub(crate) async fn delete(db: impl PgExecutor<'_>, id: DatasetId) -> Result<()> {
    let query = sqlx::query!("delete from datasets where id = $1", id.0);
    query.execute(db).await?;
    Ok(())
}
