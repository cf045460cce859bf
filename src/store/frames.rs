//! The frames of porosity datasets.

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

/// All about a frame but its pixels. The fields are named as the table's columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FrameRecord {
    pub name: String,
    /// Of the file as the sensor saved it.
    pub input_sha256: Hash,
    /// The blob that holds the file, compressed.
    pub blob: Hash,
    pub width_px: u32,
    pub height_px: u32,
    pub temperature_scale: Option<TemperatureScale>,
    /// As measured when the frame arrived. Null for a picture that had no scale then.
    pub melt_pool: Option<MeltPool>,
    pub simulated_pool: Option<SimulatedPool>,
    #[serde(flatten)]
    pub described: FrameAnnotation,
    /// The verdict with which the frame arrived, if it came live.
    pub verdict_id: Option<VerdictId>,
}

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
    /// Only frames with, or only frames without, a label.
    pub labelled: Option<bool>,
}

/// A frame's file, compressed for the blob store. A flagged frame's verdict waits for this, so all cores share it.
pub fn pack(file: &[u8]) -> Result<Vec<u8>> {
    let pieces = file
        .par_chunks(1 << 18)
        .map(|piece| zstd::bulk::compress(piece, 1));
    Ok(pieces.collect::<Result<Vec<_>, _>>()?.concat())
}

pub fn unpack(blob: &[u8]) -> Result<Vec<u8>> {
    Ok(zstd::decode_all(blob)?)
}

impl FrameRecord {
    /// The file as the sensor saved it.
    pub async fn file(&self, blobs: &Blobs) -> Result<Vec<u8>> {
        unpack(&blobs.get(&self.blob).await?)
    }
}

async fn select(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    filter: &FrameFilter,
    after: i64,
    rows: i64,
) -> Result<Vec<StoredFrame>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(frames) as "frame!: Json<StoredFrame>" from frames
           where dataset_id = $1 and id > $2 and ($3::text is null or name = $3) and ($4::int is null or layer = $4)
             and ($5::text is null or label = $5) and ($6::bool is null or (label is not null) = $6)
           order by id limit $7"#,
        dataset.0,
        after,
        filter.name,
        filter.layer,
        filter.label as _,
        filter.labelled,
        rows
    );
    Ok(query
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|frame| frame.0)
        .collect())
}

pub async fn list(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    filter: &FrameFilter,
    paging: &Paging,
) -> Result<Page<StoredFrame>> {
    paging.page(
        select(
            db,
            dataset,
            filter,
            paging.after()?.unwrap_or(0),
            paging.rows()?,
        )
        .await?,
        |frame| frame.id,
    )
}

pub async fn all(db: impl PgExecutor<'_>, dataset: DatasetId) -> Result<Vec<FrameRecord>> {
    Ok(select(db, dataset, &FrameFilter::default(), 0, i64::MAX)
        .await?
        .into_iter()
        .map(|frame| frame.record)
        .collect())
}

pub async fn get(db: impl PgExecutor<'_>, dataset: DatasetId, id: FrameId) -> Result<StoredFrame> {
    let next = select(
        db,
        dataset,
        &FrameFilter::default(),
        id.0.saturating_sub(1),
        1,
    )
    .await?
    .pop();
    next.filter(|frame| frame.id == id)
        .ok_or_else(|| missing("frame", id))
}

pub async fn named(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    name: &str,
) -> Result<Option<StoredFrame>> {
    Ok(select(
        db,
        dataset,
        &FrameFilter {
            name: Some(name.into()),
            ..FrameFilter::default()
        },
        0,
        1,
    )
    .await?
    .pop())
}

/// Adds frames, or rewrites those of the same names. The pixels of a stored frame never change.
pub async fn put(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    frames: &[FrameRecord],
) -> Result<()> {
    let query = sqlx::query!(
        "insert into frames (dataset_id, name, input_sha256, blob, width_px, height_px, temperature_scale, melt_pool,
                             simulated_pool, label, pore_size_mm, layer, time_s, x_mm, y_mm, z_mm, verdict_id)
         select $1, name, input_sha256, blob, width_px, height_px, temperature_scale, melt_pool,
                simulated_pool, label, pore_size_mm, layer, time_s, x_mm, y_mm, z_mm, verdict_id
         from json_populate_recordset(null::frames, $2::text::json)
         on conflict (dataset_id, name) do update
         set (temperature_scale, melt_pool, simulated_pool, label, pore_size_mm, layer, time_s, x_mm, y_mm, z_mm) =
             (excluded.temperature_scale, excluded.melt_pool, excluded.simulated_pool, excluded.label, excluded.pore_size_mm,
              excluded.layer, excluded.time_s, excluded.x_mm, excluded.y_mm, excluded.z_mm)",
        dataset.0,
        serde_json::to_string(frames)?
    );
    query.execute(db).await?;
    Ok(())
}

pub async fn put_one(tx: &mut Tx, dataset: DatasetId, frame: FrameRecord) -> Result<StoredFrame> {
    put(&mut **tx, dataset, std::slice::from_ref(&frame)).await?;
    named(&mut **tx, dataset, &frame.name)
        .await?
        .ok_or_else(|| missing("frame", frame.name))
}

pub async fn relabel(
    db: impl PgExecutor<'_>,
    id: FrameId,
    described: &FrameAnnotation,
) -> Result<()> {
    let query = sqlx::query!(
        "update frames set label = $2, pore_size_mm = $3 where id = $1",
        id.0,
        described.label as _,
        described.pore_size_mm
    );
    query.execute(db).await?;
    Ok(())
}

/// Gives each frame its pool by name, and the others none.
pub async fn set_simulated(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    pools: &HashMap<&str, SimulatedPool>,
) -> Result<()> {
    sqlx::query!(
        "update frames set simulated_pool = $2::jsonb -> name where dataset_id = $1",
        dataset.0,
        Json(pools) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn delete(db: impl PgExecutor<'_>, dataset: DatasetId, id: FrameId) -> Result<()> {
    let deleted = sqlx::query!(
        "delete from frames where dataset_id = $1 and id = $2",
        dataset.0,
        id.0
    )
    .execute(db)
    .await?;
    if deleted.rows_affected() == 0 {
        Err(missing("frame", id))
    } else {
        Ok(())
    }
}
