//! A dataset is the recording of one build.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::{DatasetId, Page, Paging, Tx, check_text, missing};
use crate::emission::Cutting;
use crate::emission::readings::ColumnNames;
use crate::error::{Code, Result};
use crate::learn::ModelKind;
use crate::porosity::TemperatureScale;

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

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DatasetSettings {
    /// For pictures that came without one.
    pub temperature_scale: Option<TemperatureScale>,
    /// How an emission dataset's readings become sections.
    pub cutting: Option<Cutting>,
    /// The headings that were named for the columns of its readings.
    pub columns: ColumnNames,
    /// The scanner's scale, where it had to be measured.
    pub measured_bits_per_mm: Option<f64>,
    /// The caller's ids for an emission dataset's build, which its alarms carry.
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
    /// Frames that have a simulated melt pool beside them.
    pub with_simulation: i64,
    pub parts: i64,
    pub sections: i64,
    pub readings: i64,
    /// Whether any layer came as a live stream.
    pub streamed: bool,
}

impl Dataset {
    pub fn job(&self) -> &str {
        self.settings.job.as_deref().unwrap_or(&self.name)
    }

    pub fn of_kind(self, kind: ModelKind) -> Result<Self> {
        if self.kind != kind {
            return Err(Code::Conflict.because(format!(
                "the dataset {} holds {} data, not {kind} data",
                self.name, self.kind
            )));
        }
        Ok(self)
    }
}

async fn select(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    name: Option<&str>,
    after: i64,
    rows: i64,
) -> Result<Vec<Dataset>> {
    let query = sqlx::query_as!(
        Dataset,
        r#"select id, process, name, kind as "kind: _", simulated, settings as "settings: _", created_at from datasets
           where ($1::text is null or process = $1) and ($2::text is null or name = $2) and id > $3 order by id limit $4"#,
        process,
        name,
        after,
        rows
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn list(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    paging: &Paging,
) -> Result<Page<Dataset>> {
    paging.page(
        select(
            db,
            process,
            None,
            paging.after()?.unwrap_or(0),
            paging.rows()?,
        )
        .await?,
        |dataset| dataset.id,
    )
}

pub async fn find(db: impl PgExecutor<'_>, process: &str, name: &str) -> Result<Option<Dataset>> {
    Ok(select(db, Some(process), Some(name), 0, 1).await?.pop())
}

pub async fn get(db: impl PgExecutor<'_>, process: &str, name: &str) -> Result<Dataset> {
    find(db, process, name)
        .await?
        .ok_or_else(|| missing("dataset", format!("{name} in the process {process}")))
}

pub async fn summarise(db: impl PgExecutor<'_>, dataset: Dataset) -> Result<DatasetSummary> {
    let query = sqlx::query!(
        r#"select count(distinct layer) + (select count(distinct layer) from recordings where dataset_id = $1) as "layers!",
                  count(*) as "frames!", count(label) as "labelled!",
                  count(*) filter (where label = 'bad') as "porous!", count(simulated_pool) as "with_simulation!",
                  (select count(*) from parts where dataset_id = $1) as "parts!",
                  (select coalesce(sum(section_count), 0) from layer_pieces where dataset_id = $1) as "sections!",
                  (select coalesce(sum((tally -> 'readings')::bigint), 0)::bigint from recordings where dataset_id = $1) as "readings!",
                  exists (select from recordings where dataset_id = $1 and received_bytes is not null) as "streamed!"
           from frames where dataset_id = $1"#,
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

/// The dataset, locked against other writers until the transaction ends.
pub async fn lock(tx: &mut Tx, process: &str, name: &str, kind: ModelKind) -> Result<Dataset> {
    sqlx::query!(
        "select id from datasets where process = $1 and name = $2 for no key update",
        process,
        name
    )
    .fetch_optional(&mut **tx)
    .await?;
    get(&mut **tx, process, name).await?.of_kind(kind)
}

/// Like [`lock`], but creates the dataset if the process has none of this name.
pub async fn lock_or_create(
    tx: &mut Tx,
    process: &str,
    name: &str,
    kind: ModelKind,
    simulated: bool,
) -> Result<Dataset> {
    let upsert = sqlx::query!(
        "insert into datasets (process, name, kind, simulated) values ($1, $2, $3, $4)
         on conflict (process, name) do update set settings = datasets.settings",
        process,
        name,
        kind as _,
        simulated
    );
    upsert.execute(&mut **tx).await?;
    get(&mut **tx, process, name).await?.of_kind(kind)
}

pub async fn set_settings(
    db: impl PgExecutor<'_>,
    id: DatasetId,
    settings: &DatasetSettings,
) -> Result<()> {
    settings
        .temperature_scale
        .map(TemperatureScale::check)
        .transpose()?;
    for (field, text) in [("machine", &settings.machine), ("job", &settings.job)] {
        text.as_ref()
            .map_or(Ok(()), |text| check_text(field, text))?;
    }
    sqlx::query!(
        "update datasets set settings = $2 where id = $1",
        id.0,
        Json(settings) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Its snapshots stay, and so do their blobs.
pub async fn delete(db: impl PgExecutor<'_>, id: DatasetId) -> Result<()> {
    sqlx::query!("delete from datasets where id = $1", id.0)
        .execute(db)
        .await?;
    Ok(())
}
