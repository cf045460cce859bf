//! A snapshot is a dataset's state at one moment: a blob that lists its contents, named by its hash.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use super::blobs::Blobs;
use super::datasets::Dataset;
use super::frames::{self, FrameRecord};
use super::{DatasetId, Hash, Page, Paging, Store, missing, processes};
use crate::error::{Code, Result};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Snapshot {
    pub id: Hash,
    pub dataset: String,
    /// Frames or sections.
    pub items: i64,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Manifest {
    pub process: String,
    pub dataset: String,
    pub simulated: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub frames: Vec<FrameRecord>,
}

pub async fn take(store: &Store, dataset: &Dataset) -> Result<Hash> {
    let scale = dataset
        .settings
        .temperature_scale
        .or(processes::get(&store.db, &dataset.process).await?.settings.temperature_scale);
    let mut frames = frames::all(&store.db, dataset.id).await?;
    frames.iter_mut().for_each(|frame| frame.temperature_scale = frame.temperature_scale.or(scale));
    let items = frames.len() as i64;
    if !frames.iter().any(|frame| frame.described.label.is_some()) {
        return Err(Code::UnfitData
            .because(format!("the dataset {} has no labelled frame; import a label table", dataset.name)));
    }

    let manifest = Manifest {
        process: dataset.process.clone(),
        dataset: dataset.name.clone(),
        simulated: dataset.simulated,
        frames,
    };
    let id = store.blobs.put(serde_json::to_vec(&manifest)?).await?;
    let query = sqlx::query!(
        "insert into snapshots (id, dataset_id, dataset, items) values ($1, (select id from datasets where id = $2), $3, $4)
         on conflict (id) do update set dataset_id = excluded.dataset_id",
        id.0,
        dataset.id.0,
        dataset.name,
        items
    );
    query.execute(&store.db).await?;
    Ok(id)
}

pub async fn manifest(blobs: &Blobs, id: &Hash) -> Result<Manifest> {
    Ok(serde_json::from_slice(&blobs.get(id).await?)?)
}

pub async fn get(db: impl PgExecutor<'_>, id: &Hash) -> Result<Snapshot> {
    let query =
        sqlx::query_as!(Snapshot, "select id, dataset, items, created_at from snapshots where id = $1", id.0);
    query.fetch_optional(db).await?.ok_or_else(|| missing("snapshot", &id.0))
}

pub async fn list(db: impl PgExecutor<'_>, dataset: DatasetId, paging: &Paging) -> Result<Page<Snapshot>> {
    let (time, id) = paging.after::<(DateTime<Utc>, String)>()?.unwrap_or_default();
    let query = sqlx::query_as!(
        Snapshot,
        "select id, dataset, items, created_at from snapshots
         where dataset_id = $1 and (created_at, id) > ($2, $3) order by created_at, id limit $4",
        dataset.0,
        time,
        id,
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |snapshot| (snapshot.created_at, snapshot.id.clone()))
}
