//! A recording while it is being streamed.
//!
//! Each chunk is handled in one transaction: it locks the recording's row, continues from the state
//! that is stored there, and writes the new state back. The server keeps nothing between chunks.

use sqlx::types::Json;

use super::Recording;
use crate::emission::ALL_PARTS;
use crate::emission::stream::{Checksum, StreamState};
use crate::error::{Code, Result};
use crate::store::emission::formats::documents;
use crate::store::{DatasetId, Tx};

/// A recording whose row is locked until the transaction ends.
pub struct LockedRecording {
    pub id: i64,
    /// The offset at which the stream continues. `None` for an imported file.
    pub received_bytes: Option<i64>,
    /// The first bytes that were received.
    pub head: Vec<u8>,
    pub has_readings: bool,
    /// The CRC-32 of all received bytes. `None` if the stream began before checksums were stored.
    crc32: Option<i64>,
    /// The encoded [`StreamState`]: empty before the first chunk, and `None` after the last.
    state: Option<Vec<u8>>,
}

/// What is stored after one chunk.
pub struct StreamUpdate<'a> {
    /// The recording as it is with this chunk.
    pub recording: &'a Recording,
    /// The first bytes of the stream. They replace the stored ones only if they are longer.
    pub head: &'a [u8],
    /// What the next chunk continues from. `None` once the layer has ended.
    pub state: Option<&'a StreamState>,
    /// The chunk's readings, as packed blocks.
    pub blocks: &'a [u8],
}

/// Locks a recording, if it exists. Its dataset cannot be deleted until the transaction ends.
pub async fn lock(
    tx: &mut Tx,
    dataset: DatasetId,
    part: &str,
    layer: i32,
) -> Result<Option<LockedRecording>> {
    // The subquery locks the dataset's row before the recording's. Deleting a dataset takes the
    // locks in the same order, so the two cannot deadlock.
    let query = sqlx::query_as!(
        LockedRecording,
        r#"select id,
                  received_bytes,
                  coalesce(head, '') as "head!",
                  coalesce(tally -> 'readings' > '0', false) as "has_readings!",
                  crc32,
                  state
           from recordings
           where dataset_id = (select id from datasets where id = $1 for key share)
             and part = $2
             and layer = $3
           for no key update"#,
        dataset.0,
        part,
        layer
    );
    Ok(query.fetch_optional(&mut **tx).await?)
}

/// Locks a recording, after creating it as an empty stream if it does not exist.
///
/// The caller must have locked the dataset.
pub async fn open(
    tx: &mut Tx,
    dataset: DatasetId,
    part: &str,
    layer: i32,
) -> Result<LockedRecording> {
    // Nothing is inserted if the layer has a file for this part or for all parts (`$4`). Nor is a
    // file for all parts inserted if the layer has any file.
    let query = sqlx::query!(
        "insert into recordings (dataset_id, part, layer, received_bytes, crc32, state)
         select $1, $2, $3, 0, 0, ''
         where not exists (
             select from recordings
             where dataset_id = $1
               and layer = $3
               and (part in ($2, $4) or $2 = $4)
         )",
        dataset.0,
        part,
        layer,
        ALL_PARTS
    );
    query.execute(&mut **tx).await?;

    let stream = lock(tx, dataset, part, layer).await?;
    stream.ok_or_else(|| {
        Code::Conflict.because("a layer comes either as one file or as a file for each part")
    })
}

impl LockedRecording {
    pub fn has_ended(&self) -> bool {
        self.state.is_none()
    }

    /// What the next chunk continues from. `None` before the first chunk, and after the last.
    pub fn state(&self) -> Result<Option<StreamState>> {
        match self.state.as_deref() {
            None | Some([]) => Ok(None),
            Some(bytes) => Ok(Some(documents::read(bytes)?)),
        }
    }

    /// The stream's checksum once `new_bytes` are appended.
    pub fn checksum_with(&self, new_bytes: &[u8]) -> Checksum {
        let stored = stored_checksum(self.received_bytes, self.crc32, &self.head);
        let stored = stored.unwrap_or_default();

        // Without a stored CRC, the checksum covers only the head, and cannot be continued.
        if self.crc32.is_none() {
            return stored;
        }
        stored.extended(new_bytes)
    }

    /// Reads the packed blocks of all chunks so far, joined in order.
    pub async fn blocks(&self, tx: &mut Tx) -> Result<Vec<u8>> {
        let query = sqlx::query_scalar!(
            "select frames
             from recording_chunks
             where recording_id = $1
             order by end_offset",
            self.id
        );
        let chunks = query.fetch_all(&mut **tx).await?;
        Ok(chunks.concat())
    }

    /// Stores a chunk's readings and the stream's new state.
    ///
    /// Once the recording has its blob, that holds all readings, and the chunks are deleted.
    pub async fn advance(&self, tx: &mut Tx, update: StreamUpdate<'_>) -> Result<()> {
        let recording = update.recording;
        let state = update.state.map(documents::write).transpose()?;
        let crc32 = recording.checksum.map(|checksum| i64::from(checksum.crc32));

        // `$4` is the blob, which is null until the layer ends. A null `crc32` stays null, because
        // the bytes that it would have to cover are gone.
        let query = sqlx::query!(
            "with chunk as (
                 insert into recording_chunks
                 select $1, $2, $3
                 where length($3::bytea) > 0 and $4::text is null
             ), done as (
                 delete from recording_chunks
                 where recording_id = $1 and $4 is not null
             )
             update recordings
             set received_bytes = $2,
                 blob = $4,
                 scale = $5,
                 tally = $6,
                 state = $7,
                 skipped_rows = $9,
                 crc32 = case when crc32 is not null then $10::bigint end,
                 ended_at = case when $4 is not null then now() end,
                 head = case when length($8::bytea) > coalesce(length(head), 0)
                             then $8
                             else head
                        end
             where id = $1",
            self.id,
            recording.received_bytes,
            update.blocks,
            recording.blob as _,
            recording.scale.map(Json) as _,
            Json(recording.tally) as _,
            state,
            update.head,
            recording.skipped_rows as i64,
            crc32
        );
        query.execute(&mut **tx).await?;
        Ok(())
    }
}

/// A recording's checksum, from its columns. An imported file has none.
///
/// A stream that began before checksums were stored gets one that covers only its `head`.
pub(super) fn stored_checksum(
    received_bytes: Option<i64>,
    crc32: Option<i64>,
    head: &[u8],
) -> Option<Checksum> {
    let received_bytes = received_bytes?;
    let checksum = match crc32 {
        Some(crc32) => Checksum {
            bytes: received_bytes as u64,
            crc32: crc32 as u32,
        },
        None => Checksum::default().extended(head),
    };
    Some(checksum)
}
