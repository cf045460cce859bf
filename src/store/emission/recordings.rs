//! Layer files: whole ones in the blob store, and open streams in the database.

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::formats::documents;
use crate::emission::stream::{Checksum, StreamState};
use crate::emission::survey::ScannerScale;
use crate::emission::{ALL_PARTS, Tally};
use crate::error::{Code, Result};
use crate::store::blobs::Blobs;
use crate::store::{DatasetId, Hash, Tx};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Recording {
    /// `*` for a file of all parts.
    pub part: String,
    pub layer: i32,
    /// The packed readings. Null while the layer is open.
    pub blob: Option<Hash>,
    pub scale: Option<ScannerScale>,
    pub tally: Tally,
    /// The offset at which a stream continues. Null for an imported file.
    pub received_bytes: Option<i64>,
    /// Of a stream's bytes. Null for an imported file.
    pub checksum: Option<Checksum>,
    /// The rows of a stream that could not be read, and were left out.
    #[serde(default)]
    #[schema(required)]
    pub skipped_rows: u64,
    /// Whether the process's `keep_raw_days` has passed, so that only the sections are left.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub discarded: bool,
}

impl Recording {
    /// A whole file that has yet to be cut.
    pub fn imported(part: String, layer: i32, blob: Hash) -> Self {
        Self {
            part,
            layer,
            blob: Some(blob),
            scale: None,
            tally: Tally::default(),
            received_bytes: None,
            checksum: None,
            skipped_rows: 0,
            discarded: false,
        }
    }

    /// The packed readings.
    pub async fn file(&self, blobs: &Blobs) -> Result<bytes::Bytes> {
        let conflict = |state: &str| {
            Code::Conflict.because(format!(
                "layer {} of part {} {state}",
                self.layer, self.part
            ))
        };
        match &self.blob {
            None => Err(conflict("is still open; end it first")),
            Some(_) if self.discarded => Err(conflict(
                "has only its sections left, because of the process's keep_raw_days",
            )),
            Some(blob) => blobs.get(blob).await,
        }
    }
}

/// A recording, locked until the transaction ends.
pub struct Stream {
    pub id: i64,
    pub received_bytes: Option<i64>,
    pub head: Vec<u8>,
    pub has_readings: bool,
    crc32: Option<i64>,
    /// `None` once the layer has ended, and empty before its first chunk.
    state: Option<Vec<u8>>,
}

/// A stream that began before checksums were kept has one of its first bytes only.
fn checksum(received_bytes: Option<i64>, crc32: Option<i64>, head: &[u8]) -> Option<Checksum> {
    let bytes = received_bytes? as u64;
    Some(crc32.map_or_else(
        || Checksum::default().extended(head),
        |crc32| Checksum {
            bytes,
            crc32: crc32 as u32,
        },
    ))
}

/// What one chunk leaves of a stream.
pub struct Advance<'a> {
    pub recording: &'a Recording,
    pub head: &'a [u8],
    /// `None` once the layer has ended.
    pub state: Option<&'a StreamState>,
    pub frames: &'a [u8],
}

/// From the bottom up.
pub async fn all(db: impl PgExecutor<'_>, dataset: DatasetId) -> Result<Vec<Recording>> {
    let query = sqlx::query!(
        r#"select part, layer, blob as "blob: Hash", scale as "scale: Json<ScannerScale>", tally as "tally: Json<Tally>", received_bytes,
                  crc32, case when crc32 is null then head end as head, skipped_rows, discarded
           from recordings where dataset_id = $1 order by layer, length(part), part collate "C""#,
        dataset.0
    );
    let recordings = query.fetch_all(db).await?.into_iter().map(|row| Recording {
        part: row.part,
        layer: row.layer,
        blob: row.blob,
        scale: row.scale.map(|scale| scale.0),
        tally: row.tally.0,
        received_bytes: row.received_bytes,
        checksum: checksum(row.received_bytes, row.crc32, &row.head.unwrap_or_default()),
        skipped_rows: row.skipped_rows as u64,
        discarded: row.discarded,
    });
    Ok(recordings.collect())
}

pub async fn has_streams(db: impl PgExecutor<'_>, dataset: DatasetId) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"select exists (select from recordings where dataset_id = $1 and received_bytes > 0) as "any!""#,
        dataset.0
    );
    Ok(query.fetch_one(db).await?)
}

/// Adds whole files, or records how they were cut anew.
pub async fn put_all(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    recordings: &[Recording],
) -> Result<()> {
    let query = sqlx::query!(
        "insert into recordings (dataset_id, part, layer, blob, scale, tally)
         select $1, part, layer, blob, scale, tally from jsonb_populate_recordset(null::recordings, $2)
         on conflict (dataset_id, part, layer) do update set scale = excluded.scale, tally = excluded.tally",
        dataset.0,
        Json(recordings) as _
    );
    query.execute(db).await?;
    Ok(())
}

/// Also keeps the dataset from being deleted. That lock comes first, as it does for whoever deletes it.
pub async fn lock(
    tx: &mut Tx,
    dataset: DatasetId,
    part: &str,
    layer: i32,
) -> Result<Option<Stream>> {
    let query = sqlx::query_as!(
        Stream,
        r#"select id, received_bytes, coalesce(head, '') as "head!", coalesce(tally -> 'readings' > '0', false) as "has_readings!", crc32, state
           from recordings where dataset_id = (select id from datasets where id = $1 for key share) and part = $2 and layer = $3
           for no key update"#,
        dataset.0,
        part,
        layer
    );
    Ok(query.fetch_optional(&mut **tx).await?)
}

/// Opens a stream with an empty state, unless there is one. The caller has claimed the dataset.
pub async fn open(tx: &mut Tx, dataset: DatasetId, part: &str, layer: i32) -> Result<Stream> {
    let query = sqlx::query!(
        "insert into recordings (dataset_id, part, layer, received_bytes, crc32, state)
         select $1, $2, $3, 0, 0, '' where not exists (select from recordings where dataset_id = $1 and layer = $3 and (part in ($2, $4) or $2 = $4))",
        dataset.0,
        part,
        layer,
        ALL_PARTS
    );
    query.execute(&mut **tx).await?;
    lock(tx, dataset, part, layer).await?.ok_or_else(|| {
        Code::Conflict.because("a layer comes either as one file or as a file for each part")
    })
}

impl Stream {
    pub fn has_ended(&self) -> bool {
        self.state.is_none()
    }

    /// `None` before the first chunk, and after the last.
    pub fn state(&self) -> Result<Option<StreamState>> {
        self.state
            .as_deref()
            .filter(|state| !state.is_empty())
            .map(documents::read)
            .transpose()
    }

    /// The checksum once `fresh` bytes are added.
    pub fn checksum_with(&self, fresh: &[u8]) -> Checksum {
        let checksum = checksum(self.received_bytes, self.crc32, &self.head).unwrap_or_default();
        if self.crc32.is_some() {
            checksum.extended(fresh)
        } else {
            checksum
        }
    }

    /// The packed readings of all chunks so far.
    pub async fn frames(&self, tx: &mut Tx) -> Result<Vec<u8>> {
        let query = sqlx::query_scalar!(
            "select frames from recording_chunks where recording_id = $1 order by end_offset",
            self.id
        );
        Ok(query.fetch_all(&mut **tx).await?.concat())
    }

    /// Stores a chunk. Once the recording has its blob, the chunks are deleted instead.
    pub async fn advance(
        &self,
        tx: &mut Tx,
        Advance {
            recording,
            head,
            state,
            frames,
        }: Advance<'_>,
    ) -> Result<()> {
        let query = sqlx::query!(
            "with chunk as (
                 insert into recording_chunks select $1, $2, $3 where length($3::bytea) > 0 and $4::text is null
             ), done as (
                 delete from recording_chunks where recording_id = $1 and $4 is not null
             )
             update recordings set received_bytes = $2, blob = $4, scale = $5, tally = $6, state = $7, skipped_rows = $9,
                                   crc32 = case when crc32 is not null then $10::bigint end,
                                   ended_at = case when $4 is not null then now() end,
                                   head = case when length($8::bytea) > coalesce(length(head), 0) then $8 else head end
             where id = $1",
            self.id,
            recording.received_bytes,
            frames,
            recording.blob as _,
            recording.scale.map(Json) as _,
            Json(recording.tally) as _,
            state.map(documents::write).transpose()?,
            head,
            recording.skipped_rows as i64,
            recording.checksum.map(|checksum| i64::from(checksum.crc32))
        );
        query.execute(&mut **tx).await?;
        Ok(())
    }
}

/// Forgets a layer's file, and all that was made from it but its alarms.
pub async fn delete(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    part: &str,
    layer: i32,
) -> Result<()> {
    let query = sqlx::query_scalar!(
        r#"with file as (delete from recordings where dataset_id = $1 and part = $2 and layer = $3 returning id),
           cut as (delete from layers where dataset_id = $1 and (part = $2 or $2 = $4) and layer = $3 and exists (select from file))
           select count(*) as "count!" from file"#,
        dataset.0,
        part,
        layer,
        ALL_PARTS
    );
    if query.fetch_one(db).await? == 0 {
        Err(crate::store::missing(
            "file for layer",
            format!("{layer} of part {part}"),
        ))
    } else {
        Ok(())
    }
}
