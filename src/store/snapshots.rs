//! A snapshot is a dataset's state at one moment: a blob that lists its contents, named by its hash.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use super::blobs::Blobs;
use super::datasets::{self, Dataset};
use super::emission;
use super::emission::formats::sections;
use super::emission::layers::LayerId;
use super::emission::pieces;
use super::emission::recordings::{self, Recording};
use super::frames::FrameRecord;
use super::{DatasetId, Hash, Page, Paging, Store, missing};
use crate::emission::episodes::Episode;
use crate::emission::{LayerEnd, LayerSections, Plate};
use crate::error::Result;
use crate::formats::part_order;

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
    pub layers: Vec<SnapshotLayer>,
    /// The blob with the sections of all `layers`, one after another.
    pub sections: Hash,
    /// The format of the sections in that blob.
    #[serde(default = "first_format")]
    pub sections_format: i16,
}

fn first_format() -> i16 {
    1
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SnapshotLayer {
    pub part: String,
    pub layer: i32,
    pub sections: i32,
    /// Null if the layer was open.
    #[serde(default = "unknown_end")]
    pub end: Option<LayerEnd>,
}

fn unknown_end() -> Option<LayerEnd> {
    Some(LayerEnd::UNKNOWN)
}

impl EmissionState {
    pub async fn read(store: &Store, dataset: &Dataset) -> Result<Self> {
        // Streams go on meanwhile, and all that is read must be of one moment.
        let mut tx = store
            .db
            .begin_with("begin isolation level repeatable read, read only")
            .await?;
        let dataset = datasets::get(&mut *tx, &dataset.process, &dataset.name).await?;
        let plate = emission::plate(&mut *tx, &dataset).await?;
        let episodes = emission::episodes(&mut *tx, dataset.id).await?;
        let mut recordings = recordings::all(&mut *tx, dataset.id).await?;
        recordings.retain(|recording| recording.blob.is_some());
        let mut parts: Vec<&str> = plate.parts.iter().map(|part| part.part.as_str()).collect();
        parts.sort_by_key(|part| part_order(part));
        let mut layers = Vec::new();
        let mut bytes = Vec::new();
        for part in parts {
            let top = LayerId {
                dataset: dataset.id,
                part,
                layer: i32::MAX,
            };
            for stored in pieces::up_to(&mut *tx, top, usize::MAX, 0).await? {
                let LayerSections {
                    part,
                    layer,
                    sections,
                    end,
                } = stored.sections;
                bytes.extend(sections::write(&sections));
                layers.push(SnapshotLayer {
                    part,
                    layer,
                    sections: sections.len() as i32,
                    end,
                });
            }
        }
        drop(tx);
        let sections = store.blobs.put(bytes).await?;
        Ok(Self {
            plate,
            episodes,
            recordings,
            layers,
            sections,
            sections_format: sections::FORMAT,
        })
    }

    pub async fn layers(&self, blobs: &Blobs) -> Result<Vec<LayerSections>> {
        let bytes = blobs.get(&self.sections).await?;
        let mut sections = sections::read(self.sections_format, &bytes)?.into_iter();
        let layer = |layer: &SnapshotLayer| LayerSections {
            part: layer.part.clone(),
            layer: layer.layer,
            sections: sections.by_ref().take(layer.sections as usize).collect(),
            end: layer.end,
        };
        Ok(self.layers.iter().map(layer).collect())
    }
}

/// Stores a snapshot of `dataset`, which holds `items` frames or sections, and returns its id.
pub async fn put(
    store: &Store,
    dataset: &Dataset,
    manifest: &Manifest,
    items: i64,
) -> Result<Hash> {
    let id = store.blobs.put(serde_json::to_vec(manifest)?).await?;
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
    let query = sqlx::query_as!(
        Snapshot,
        "select id, dataset, items, created_at from snapshots where id = $1",
        id.0
    );
    query
        .fetch_optional(db)
        .await?
        .ok_or_else(|| missing("snapshot", &id.0))
}

pub async fn list(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    paging: &Paging,
) -> Result<Page<Snapshot>> {
    let (time, id) = paging
        .after::<(DateTime<Utc>, String)>()?
        .unwrap_or_default();
    let query = sqlx::query_as!(
        Snapshot,
        "select id, dataset, items, created_at from snapshots
         where dataset_id = $1 and (created_at, id) > ($2, $3) order by created_at, id limit $4",
        dataset.0,
        time,
        id,
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |snapshot| {
        (snapshot.created_at, snapshot.id.clone())
    })
}
