//! A snapshot is a dataset's state at one moment: a blob that lists its contents, named by its hash.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use super::blobs::Blobs;
use super::datasets::{self, Dataset};
use super::emission;
use super::emission::layers::{self, LayerFilter, LayerSummary};
use super::emission::recordings::{self, Recording};
use super::frames::{self, FrameRecord};
use super::{DatasetId, Hash, Page, Paging, Store, missing, processes};
use crate::emission::episodes::Episode;
use crate::emission::{LayerSections, Plate, Section};
use crate::error::{Code, Result};
use crate::learn::Kind;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub emission: Option<EmissionState>,
}

impl Manifest {
    /// All that it refers to.
    pub(super) fn blobs(&self) -> impl Iterator<Item = &Hash> {
        let recordings = self.emission.iter().flat_map(|state| &state.recordings);
        let readings = recordings
            .filter(|recording| !recording.discarded)
            .filter_map(|recording| recording.blob.as_ref());
        self.frames
            .iter()
            .map(|frame| &frame.blob)
            .chain(readings)
            .chain(self.emission.iter().map(|state| &state.sections))
    }
}

/// An emission dataset's state.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct EmissionState {
    pub plate: Plate,
    pub episodes: Option<Vec<Episode>>,
    /// The files whose layers had ended.
    pub recordings: Vec<Recording>,
    pub layers: Vec<LayerSummary>,
    /// The blob with the sections of all `layers`, one after another.
    pub sections: Hash,
}

impl EmissionState {
    async fn take(store: &Store, dataset: &Dataset) -> Result<Self> {
        // Streams go on meanwhile, and all that is read must be of one moment.
        let mut tx = store.db.begin_with("begin isolation level repeatable read, read only").await?;
        let dataset = datasets::get(&mut *tx, &dataset.process, &dataset.name).await?;
        let (plate, episodes) =
            (emission::plate(&mut *tx, &dataset).await?, emission::episodes(&mut *tx, dataset.id).await?);
        let mut recordings = recordings::all(&mut *tx, dataset.id).await?;
        recordings.retain(|recording| recording.blob.is_some());
        let (layers, mut sections) =
            (layers::list(&mut *tx, dataset.id, &LayerFilter::default()).await?, Vec::new());
        for part in layers.chunk_by(|a, b| a.part == b.part) {
            for layer in layers::up_to(&mut *tx, dataset.id, &part[0].part, i32::MAX, part.len(), 0).await? {
                sections.extend_from_slice(bytemuck::cast_slice::<_, u8>(&layer.sections.sections));
            }
        }
        drop(tx);
        Ok(Self { plate, episodes, recordings, layers, sections: store.blobs.put(sections).await? })
    }

    pub async fn layers(&self, blobs: &Blobs) -> Result<Vec<LayerSections>> {
        let mut sections =
            bytemuck::pod_collect_to_vec::<_, Section>(&blobs.get(&self.sections).await?).into_iter();
        let layer = |layer: &LayerSummary| LayerSections {
            part: layer.part.clone(),
            layer: layer.layer,
            sections: sections.by_ref().take(layer.sections as usize).collect(),
        };
        Ok(self.layers.iter().map(layer).collect())
    }
}

pub async fn take(store: &Store, dataset: &Dataset) -> Result<Hash> {
    let scale = dataset
        .settings
        .temperature_scale
        .or(processes::get(&store.db, &dataset.process).await?.settings.temperature_scale);
    let mut frames = frames::all(&store.db, dataset.id).await?;
    frames.iter_mut().for_each(|frame| frame.temperature_scale = frame.temperature_scale.or(scale));
    let emission = match dataset.kind {
        Kind::Porosity => None,
        Kind::Emission => Some(EmissionState::take(store, dataset).await?),
    };
    let sections: i64 =
        emission.iter().flat_map(|state| &state.layers).map(|layer| i64::from(layer.sections)).sum();
    if sections == 0 && !frames.iter().any(|frame| frame.described.label.is_some()) {
        return Err(Code::UnfitData.because(format!(
            "the dataset {} has no labelled frames or sections to learn from",
            dataset.name
        )));
    }

    let items = sections + frames.len() as i64;
    let manifest = Manifest {
        process: dataset.process.clone(),
        dataset: dataset.name.clone(),
        simulated: dataset.simulated,
        frames,
        emission,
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
