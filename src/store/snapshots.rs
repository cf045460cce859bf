//! Snapshots, which record a dataset as it was at one moment.
//!
//! A snapshot's contents are listed in a [`Manifest`], which is stored as a blob of JSON. That
//! blob's hash is the snapshot's id, so an unchanged dataset gives the same snapshot again.
//! Manifests are never rewritten, so those of earlier releases must stay readable.

use std::collections::HashSet;

use bytes::{Buf, BytesMut};
use chrono::{DateTime, Utc};
use futures_util::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use super::blobs::{BlobWriter, Blobs};
use super::datasets::{self, Dataset};
use super::emission::formats::sections;
use super::emission::layers::LayerId;
use super::emission::recordings::{self, Recording};
use super::emission::{self, pieces};
use super::frames::FrameRecord;
use super::{BEGIN_CONSISTENT_READ, DatasetId, Hash, Page, Paging, Store, Tx, missing};
use crate::emission::episodes::Episode;
use crate::emission::{LayerEnd, LayerSections, Plate};
use crate::error::Result;
use crate::formats::part_order;

/// A dataset as it was at one moment.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Snapshot {
    pub id: Hash,
    pub dataset: String,
    /// How many frames or sections it holds.
    pub items: i64,
    pub created_at: DateTime<Utc>,
}

/// The contents of a snapshot: the frames of a porosity dataset, or the state of an emission
/// dataset.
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
    /// Whether a frame, a file of readings or all sections are the same as in `other`.
    pub fn shares_data_with(&self, other: &Self) -> bool {
        let own: HashSet<&Hash> = self.blobs().collect();
        other.blobs().any(|blob| own.contains(blob))
    }

    /// The hashes of all blobs that the manifest refers to.
    pub(super) fn blobs(&self) -> impl Iterator<Item = &Hash> {
        let frames = self.frames.iter().map(|frame| &frame.blob);
        let readings = self
            .emission
            .iter()
            .flat_map(|state| &state.recordings)
            .filter(|recording| !recording.discarded)
            .filter_map(|recording| recording.blob.as_ref());
        let sections = self.emission.iter().map(|state| &state.sections);
        frames.chain(readings).chain(sections)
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

/// The format in a manifest that was written before formats were numbered.
fn first_format() -> i16 {
    1
}

/// One layer of one part in a snapshot.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SnapshotLayer {
    pub part: String,
    pub layer: i32,
    /// How many sections it has.
    pub sections: i32,
    /// Null if the layer had not ended yet.
    #[serde(default = "unknown_end")]
    pub end: Option<LayerEnd>,
}

/// The end of a layer in a manifest that was written before ends were recorded.
fn unknown_end() -> Option<LayerEnd> {
    Some(LayerEnd::UNKNOWN)
}

impl EmissionState {
    /// Reads the present state of `dataset`, and writes all its sections to one blob.
    pub async fn capture(store: &Store, dataset: &Dataset) -> Result<Self> {
        // Live streams keep writing meanwhile, so everything is read in one repeatable-read
        // transaction. That includes the dataset, whose settings may have changed.
        let mut tx = store
            .begin_without_idle_timeout(BEGIN_CONSISTENT_READ)
            .await?;
        let dataset = datasets::get(&mut *tx, &dataset.process, &dataset.name).await?;
        let plate = emission::plate(&mut *tx, &dataset).await?;
        let episodes = emission::episodes(&mut *tx, dataset.id).await?;
        let mut recordings = recordings::all(&mut *tx, dataset.id).await?;
        // A recording gets its blob when its layer ends.
        recordings.retain(|recording| recording.blob.is_some());
        let mut writer = BlobWriter::new(&store.blobs);
        let layers = write_layers(&mut tx, dataset.id, &plate, &mut writer).await?;
        drop(tx);

        let sections_blob = writer.finish().await?;
        Ok(Self {
            plate,
            episodes,
            recordings,
            layers,
            sections: sections_blob.sha256,
            sections_format: sections::FORMAT,
        })
    }

    /// Reads the blob of sections, and splits it into its layers again.
    pub async fn layers(&self, blobs: &Blobs) -> Result<Vec<LayerSections>> {
        let mut chunks = blobs.read(&self.sections).await?.chunks.fuse();
        let mut buffer = BytesMut::new();

        let mut layers = Vec::with_capacity(self.layers.len());
        for layer in &self.layers {
            let count = layer.sections as usize;
            while buffer.len() < count * sections::MAX_RECORD_BYTES
                && let Some(chunk) = chunks.try_next().await?
            {
                buffer.extend_from_slice(&chunk);
            }
            let mut unread = &buffer[..];
            let sections = sections::take_many(self.sections_format, &mut unread, count)?;
            buffer.advance(buffer.len() - unread.len());

            layers.push(LayerSections {
                part: layer.part.clone(),
                layer: layer.layer,
                sections,
                end: layer.end,
            });
        }
        // The blob's hash is verified at its end.
        while chunks.try_next().await?.is_some() {}
        Ok(layers)
    }
}

/// Writes the sections of all layers of `dataset`: part by part, and each part from the bottom up.
async fn write_layers(
    tx: &mut Tx,
    dataset: DatasetId,
    plate: &Plate,
    writer: &mut BlobWriter,
) -> Result<Vec<SnapshotLayer>> {
    let mut parts: Vec<&str> = plate.parts.iter().map(|part| part.part.as_str()).collect();
    parts.sort_by_key(|part| part_order(part));

    let mut layers = Vec::new();
    for part in parts {
        let top = LayerId {
            dataset,
            part,
            layer: i32::MAX,
        };
        // This reads the sections of every layer of the part, and none of their `checks`.
        let stored_layers = pieces::up_to(&mut **tx, top, usize::MAX, 0).await?;

        for stored in stored_layers {
            let layer = stored.sections;
            writer
                .write(sections::write(&layer.sections).into())
                .await?;
            layers.push(SnapshotLayer {
                part: layer.part,
                layer: layer.layer,
                sections: layer.sections.len() as i32,
                end: layer.end,
            });
        }
    }
    Ok(layers)
}

/// Stores a snapshot of `dataset`, which holds `item_count` frames or sections, and returns its id.
pub(crate) async fn put(
    store: &Store,
    dataset: &Dataset,
    manifest: &Manifest,
    item_count: i64,
) -> Result<Hash> {
    let id = store.blobs.put(serde_json::to_vec(manifest)?).await?;

    // The subquery gives null if the dataset has just been deleted. The update attaches an existing
    // snapshot to a dataset that was deleted and then imported again.
    let query = sqlx::query!(
        "insert into snapshots (id, dataset_id, dataset, items)
         values ($1, (select id from datasets where id = $2), $3, $4)
         on conflict (id) do update
         set dataset_id = excluded.dataset_id",
        id.0,
        dataset.id.0,
        dataset.name,
        item_count
    );
    query.execute(&store.db).await?;
    Ok(id)
}

/// Reads the manifest of the snapshot with this id.
pub(crate) async fn read_manifest(blobs: &Blobs, id: &Hash) -> Result<Manifest> {
    let json = blobs.get(id).await?;
    Ok(serde_json::from_slice(&json)?)
}

pub(crate) async fn get(db: impl PgExecutor<'_>, id: &Hash) -> Result<Snapshot> {
    let query = sqlx::query_as!(
        Snapshot,
        "select id, dataset, items, created_at from snapshots where id = $1",
        id.0
    );
    let snapshot = query.fetch_optional(db).await?;
    snapshot.ok_or_else(|| missing("snapshot", &id.0))
}

/// Lists the snapshots of `dataset`, oldest first.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    paging: &Paging,
) -> Result<Page<Snapshot>> {
    let sort_key: Option<(DateTime<Utc>, String)> = paging.after()?;
    let (after_time, after_id) = sort_key.unwrap_or_default();
    let query = sqlx::query_as!(
        Snapshot,
        "select id, dataset, items, created_at
         from snapshots
         where dataset_id = $1 and (created_at, id) > ($2, $3)
         order by created_at, id
         limit $4",
        dataset.0,
        after_time,
        after_id,
        paging.query_limit()?
    );
    let snapshots = query.fetch_all(db).await?;
    paging.page(snapshots, |snapshot| {
        (snapshot.created_at, snapshot.id.clone())
    })
}
