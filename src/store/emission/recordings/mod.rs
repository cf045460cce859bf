//! Recordings: the readings of one layer file, imported or streamed.
//!
//! The packed readings of an ended layer are a blob. While a layer is open, they are in the
//! database, together with the state from which its next chunk continues: see [`LockedRecording`].

mod stream;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

pub(crate) use self::stream::{LockedRecording, StreamUpdate, lock, open};
use self::stream::{head_checksum, whole_checksum};
use crate::emission::stream::Checksum;
use crate::emission::survey::ScannerScale;
use crate::emission::{ALL_PARTS, ReadingCounts};
use crate::error::{Code, Error, Result};
use crate::store::blobs::Blobs;
use crate::store::{DatasetId, Hash, missing};

/// One layer file, imported or streamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Recording {
    /// `*` for a file that holds all parts.
    pub part: String,
    pub layer: i32,
    /// The hash of the packed readings. Null while the layer is open.
    pub blob: Option<Hash>,
    pub scale: Option<ScannerScale>,
    pub tally: ReadingCounts,
    /// The offset at which a stream continues. Null for an imported file.
    pub received_bytes: Option<i64>,
    /// The checksum of a stream's bytes. Null for an imported file.
    pub checksum: Option<Checksum>,
    /// How many rows of a stream could not be read, and were left out.
    #[serde(default)]
    #[schema(required)]
    pub skipped_rows: u64,
    /// Whether the process's `keep_raw_days` has passed, so that only the sections are left.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub discarded: bool,
}

impl Recording {
    /// The recording of an imported file that has not been cut into sections yet.
    pub fn imported(part: String, layer: i32, blob: Hash) -> Self {
        Self {
            part,
            layer,
            blob: Some(blob),
            scale: None,
            tally: ReadingCounts::default(),
            received_bytes: None,
            checksum: None,
            skipped_rows: 0,
            discarded: false,
        }
    }

    /// Reads the packed readings. Refuses a layer that is open, or whose readings were discarded.
    pub async fn packed_readings(&self, blobs: &Blobs) -> Result<Bytes> {
        let Some(blob) = &self.blob else {
            return Err(self.conflict("is still open; end it first"));
        };
        if self.discarded {
            let state = "has only its sections left, because of the process's keep_raw_days";
            return Err(self.conflict(state));
        }
        blobs.get(blob).await
    }

    fn conflict(&self, state: &str) -> Error {
        let Self { layer, part, .. } = self;
        Code::Conflict.because(format!("layer {layer} of part {part} {state}"))
    }
}

/// Lists all recordings of a dataset, from the bottom layer up, and by part within a layer.
pub(crate) async fn all(db: impl PgExecutor<'_>, dataset: DatasetId) -> Result<Vec<Recording>> {
    // `head` is only fetched for a stream whose checksum must be computed from it.
    let query = sqlx::query!(
        r#"select part,
                  layer,
                  blob as "blob: Hash",
                  scale as "scale: Json<ScannerScale>",
                  tally as "tally: Json<ReadingCounts>",
                  received_bytes,
                  crc32,
                  (select head from stream_heads where recording_id = id and crc32 is null),
                  skipped_rows,
                  discarded
           from recordings
           where dataset_id = $1
           order by layer, length(part), part collate "C""#,
        dataset.0
    );
    let rows = query.fetch_all(db).await?;

    let recordings = rows.into_iter().map(|row| {
        let head = row.head.unwrap_or_default();
        let is_stream = row.received_bytes.is_some();
        let checksum = whole_checksum(row.received_bytes, row.crc32)
            .or_else(|| is_stream.then(|| head_checksum(&head)));
        Recording {
            part: row.part,
            layer: row.layer,
            blob: row.blob,
            scale: row.scale.map(|Json(scale)| scale),
            tally: row.tally.0,
            received_bytes: row.received_bytes,
            checksum,
            skipped_rows: row.skipped_rows as u64,
            discarded: row.discarded,
        }
    });
    Ok(recordings.collect())
}

/// Whether any of a dataset's recordings has received bytes from a live stream.
pub(crate) async fn has_streams(db: impl PgExecutor<'_>, dataset: DatasetId) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"select exists (
               select from recordings
               where dataset_id = $1 and received_bytes > 0
           ) as "any!""#,
        dataset.0
    );
    Ok(query.fetch_one(db).await?)
}

/// Adds the recordings of whole files. For one that exists, as after a recut, only the scale and
/// the tally are updated.
pub(crate) async fn put_all(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    recordings: &[Recording],
) -> Result<()> {
    // The JSON fields of `Recording` are matched to the table's columns by their names.
    let query = sqlx::query!(
        "insert into recordings (dataset_id, part, layer, blob, scale, tally)
         select $1, part, layer, blob, scale, tally
         from jsonb_populate_recordset(null::recordings, $2)
         on conflict (dataset_id, part, layer) do update
         set scale = excluded.scale, tally = excluded.tally",
        dataset.0,
        Json(recordings) as _
    );
    query.execute(db).await?;
    Ok(())
}

/// Deletes a recording, and the layers and sections that were cut from it. Its alarms stay.
pub(crate) async fn delete(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    part: &str,
    layer: i32,
) -> Result<()> {
    // A file that holds all parts (`$2 = $4`) takes this layer of every part with it.
    let query = sqlx::query_scalar!(
        r#"with file as (
               delete from recordings
               where dataset_id = $1 and part = $2 and layer = $3
               returning id
           ), cut as (
               delete from layers
               where dataset_id = $1
                 and (part = $2 or $2 = $4)
                 and layer = $3
                 and exists (select from file)
           )
           select count(*) as "count!"
           from file"#,
        dataset.0,
        part,
        layer,
        ALL_PARTS
    );
    let deleted_files = query.fetch_one(db).await?;

    if deleted_files == 0 {
        return Err(missing("file for layer", format!("{layer} of part {part}")));
    }
    Ok(())
}
