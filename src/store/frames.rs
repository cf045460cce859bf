//! The frames of porosity datasets.
//!
//! A row describes a frame. Its file is in the blob store, compressed with zstd.

use std::collections::HashMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::blobs::Blobs;
use super::{DatasetId, FrameId, Hash, Page, Paging, Tx, VerdictId, missing};
use crate::error::Result;
use crate::porosity::labels::FrameAnnotation;
use crate::porosity::{Label, MeltPool, SimulatedPool, TemperatureScale};

/// A frame's file is compressed in chunks of this size.
const COMPRESSION_CHUNK_BYTES: usize = 128 * 1024;
const ZSTD_LEVEL: i32 = 1;

/// Everything about a frame except its pixels.
// Rows are read and written as JSON, so the fields must have the names of the table's columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FrameRecord {
    pub name: String,
    /// The hash of the file as the sensor saved it.
    pub input_sha256: Hash,
    /// The blob that holds the file, compressed.
    pub blob: Hash,
    pub width_px: u32,
    pub height_px: u32,
    pub temperature_scale: Option<TemperatureScale>,
    /// The melt pool at the process's melting isotherm. Null for a picture without a temperature
    /// scale.
    pub melt_pool: Option<MeltPool>,
    pub simulated_pool: Option<SimulatedPool>,
    #[serde(flatten)]
    pub annotation: FrameAnnotation,
    /// The verdict with which the frame arrived, if it came live.
    pub verdict_id: Option<VerdictId>,
}

/// A frame of a dataset.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Frame)]
pub struct StoredFrame {
    pub id: FrameId,
    #[serde(flatten)]
    pub record: FrameRecord,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FrameFilter {
    pub name: Option<String>,
    pub layer: Option<i32>,
    pub label: Option<Label>,
    /// If true, only the frames with a label; if false, only those without.
    pub labelled: Option<bool>,
}

/// Compresses a frame's file for the blob store.
///
/// The verdict on a flagged frame waits for this, so chunks of the file are compressed in parallel.
/// A zstd decoder reads the concatenated results as one stream.
pub fn compress(file: &[u8]) -> Result<Vec<u8>> {
    let chunks: Vec<Vec<u8>> = file
        .par_chunks(COMPRESSION_CHUNK_BYTES)
        .map(|chunk| zstd::bulk::compress(chunk, ZSTD_LEVEL))
        .collect::<Result<_, _>>()?;
    Ok(chunks.concat())
}

/// Decompresses a blob that [`pack`] made.
pub fn decompress(blob: &[u8]) -> Result<Vec<u8>> {
    Ok(zstd::decode_all(blob)?)
}

impl FrameRecord {
    /// Reads the file as the sensor saved it.
    pub async fn read_file(&self, blobs: &Blobs) -> Result<Vec<u8>> {
        let compressed = blobs.get(&self.blob).await?;
        decompress(&compressed)
    }
}

async fn select(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    filter: &FrameFilter,
    after_id: i64,
    limit: i64,
) -> Result<Vec<StoredFrame>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(frames) as "frame!: Json<StoredFrame>"
           from frames
           where dataset_id = $1
             and id > $2
             and ($3::text is null or name = $3)
             and ($4::int is null or layer = $4)
             and ($5::text is null or label = $5)
             and ($6::bool is null or (label is not null) = $6)
           order by id
           limit $7"#,
        dataset.0,
        after_id,
        filter.name,
        filter.layer,
        filter.label as _,
        filter.labelled,
        limit
    );
    let rows = query.fetch_all(db).await?;
    Ok(rows.into_iter().map(|Json(frame)| frame).collect())
}

/// Lists the frames of `dataset` that match `filter`, oldest first.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    filter: &FrameFilter,
    paging: &Paging,
) -> Result<Page<StoredFrame>> {
    let after_id = paging.after()?.unwrap_or(0);
    let frames = select(db, dataset, filter, after_id, paging.query_limit()?).await?;
    paging.page(frames, |frame| frame.id)
}

/// All frames of `dataset`, oldest first.
pub(crate) async fn all(db: impl PgExecutor<'_>, dataset: DatasetId) -> Result<Vec<FrameRecord>> {
    let frames = select(db, dataset, &FrameFilter::default(), 0, i64::MAX).await?;
    Ok(frames.into_iter().map(|frame| frame.record).collect())
}

pub(crate) async fn get(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    id: FrameId,
) -> Result<StoredFrame> {
    // If the frame does not exist, this reads the next one.
    let after_id = id.0.saturating_sub(1);
    let mut frames = select(db, dataset, &FrameFilter::default(), after_id, 1).await?;
    let frame = frames.pop().filter(|frame| frame.id == id);
    frame.ok_or_else(|| missing("frame", id))
}

/// The frame of `dataset` with this name, if there is one.
pub(crate) async fn find_by_name(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    name: &str,
) -> Result<Option<StoredFrame>> {
    let filter = FrameFilter {
        name: Some(name.into()),
        ..FrameFilter::default()
    };
    let mut frames = select(db, dataset, &filter, 0, 1).await?;
    Ok(frames.pop())
}

/// Adds `frames` to `dataset`. A stored frame of the same name is updated instead, but it keeps its
/// pixels.
pub(crate) async fn put(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    frames: &[FrameRecord],
) -> Result<()> {
    let query = sqlx::query!(
        "insert into frames (
             dataset_id, name, input_sha256, blob, width_px, height_px, temperature_scale,
             melt_pool, simulated_pool, label, pore_size_mm, layer, time_s, x_mm, y_mm, z_mm,
             verdict_id
         )
         select $1, name, input_sha256, blob, width_px, height_px, temperature_scale,
                melt_pool, simulated_pool, label, pore_size_mm, layer, time_s, x_mm, y_mm, z_mm,
                verdict_id
         from json_populate_recordset(null::frames, $2::text::json)
         on conflict (dataset_id, name) do update
         set temperature_scale = excluded.temperature_scale,
             melt_pool = excluded.melt_pool,
             simulated_pool = excluded.simulated_pool,
             label = excluded.label,
             pore_size_mm = excluded.pore_size_mm,
             layer = excluded.layer,
             time_s = excluded.time_s,
             x_mm = excluded.x_mm,
             y_mm = excluded.y_mm,
             z_mm = excluded.z_mm",
        dataset.0,
        serde_json::to_string(frames)?
    );
    query.execute(db).await?;
    Ok(())
}

/// Like [`put`] for one frame. Returns the frame as it is stored.
pub(crate) async fn put_one(
    tx: &mut Tx,
    dataset: DatasetId,
    frame: FrameRecord,
) -> Result<StoredFrame> {
    put(&mut **tx, dataset, std::slice::from_ref(&frame)).await?;
    let stored = find_by_name(&mut **tx, dataset, &frame.name).await?;
    stored.ok_or_else(|| missing("frame", frame.name))
}

/// Gives a frame the label and the pore size of `annotation`. Its position stays as it is.
pub(crate) async fn relabel(
    db: impl PgExecutor<'_>,
    id: FrameId,
    annotation: &FrameAnnotation,
) -> Result<()> {
    let query = sqlx::query!(
        "update frames set label = $2, pore_size_mm = $3 where id = $1",
        id.0,
        annotation.label as _,
        annotation.pore_size_mm
    );
    query.execute(db).await?;
    Ok(())
}

/// Replaces the simulated melt pools of all frames of `dataset`. A frame whose name is not in
/// `pools_by_name` is left without one.
pub(crate) async fn set_simulated_pools(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    pools_by_name: &HashMap<&str, SimulatedPool>,
) -> Result<()> {
    let query = sqlx::query!(
        "update frames set simulated_pool = $2::jsonb -> name where dataset_id = $1",
        dataset.0,
        Json(pools_by_name) as _
    );
    query.execute(db).await?;
    Ok(())
}

/// Stores the melt pools of `frames`, and nothing else about them.
pub(crate) async fn set_melt_pools(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    frames: &[FrameRecord],
) -> Result<()> {
    let query = sqlx::query!(
        "update frames
         set melt_pool = measured.melt_pool
         from json_populate_recordset(null::frames, $2::text::json) as measured
         where frames.dataset_id = $1 and frames.name = measured.name",
        dataset.0,
        serde_json::to_string(frames)?
    );
    query.execute(db).await?;
    Ok(())
}

/// Deletes a frame. Fails if `dataset` has none with this id.
pub(crate) async fn delete(db: impl PgExecutor<'_>, dataset: DatasetId, id: FrameId) -> Result<()> {
    let query = sqlx::query!(
        "delete from frames where dataset_id = $1 and id = $2",
        dataset.0,
        id.0
    );
    let deleted = query.execute(db).await?;
    if deleted.rows_affected() == 0 {
        return Err(missing("frame", id));
    }
    Ok(())
}
