//! A recording while it is being streamed.
//!
//! Each chunk is handled in one transaction: it locks the recording's row, continues from the state
//! that is stored there, and writes the new state back. The state's route is too large to write for
//! every chunk. It is stored with some chunks, as a checkpoint from which later ones can be replayed.

use sqlx::types::Json;

use super::Recording;
use crate::emission::stream::{Checksum, StreamState};
use crate::emission::{ALL_PARTS, Route};
use crate::error::{Code, Result};
use crate::store::emission::formats::documents;
use crate::store::{DatasetId, Hash, Tx};

/// A recording whose row is locked until the transaction ends.
pub struct LockedRecording {
    pub id: i64,
    /// The offset at which the stream continues. `None` for an imported file.
    pub received_bytes: Option<i64>,
    pub has_readings: bool,
    /// The CRC-32 of all received bytes. `None` if the stream began before checksums were stored.
    crc32: Option<i64>,
    /// The encoded [`StreamState`]: empty before the first chunk, and `None` after the last.
    state: Option<Vec<u8>>,
}

/// What is stored after a chunk that does not end its layer.
pub struct StreamUpdate<'a> {
    /// The recording as it is with this chunk.
    pub recording: &'a Recording,
    /// What the next chunk continues from.
    pub state: &'a StreamState,
    /// The chunk's readings, as packed blocks.
    pub blocks: &'a [u8],
    /// The route after this chunk, if it is to be stored.
    pub checkpoint: Option<&'a Route>,
}

/// A stream's last stored route.
pub struct Checkpoint {
    pub route: Route,
    /// The packed blocks of each chunk that has come since, in order.
    pub later_chunks: Vec<Vec<u8>>,
}

/// Locks a recording, if it exists. Its dataset cannot be deleted until the transaction ends.
pub(crate) async fn lock(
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
pub(crate) async fn open(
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
    ///
    /// It has a route only if an earlier release stored it. Otherwise see [`Self::checkpoint`].
    pub fn state(&self) -> Result<Option<StreamState>> {
        match self.state.as_deref() {
            None | Some([]) => Ok(None),
            Some(bytes) => Ok(Some(documents::read(bytes)?)),
        }
    }

    /// The checksum of all bytes so far. `None` if the stream began before checksums were stored.
    pub fn checksum(&self) -> Option<Checksum> {
        whole_checksum(self.received_bytes, self.crc32)
    }

    /// The stream's checksum once `new_bytes` are appended.
    pub async fn checksum_with(&self, tx: &mut Tx, new_bytes: &[u8]) -> Result<Checksum> {
        match self.checksum() {
            Some(checksum) => Ok(checksum.extended(new_bytes)),
            None => Ok(head_checksum(&self.head(tx).await?)),
        }
    }

    /// Reads the stream's first bytes.
    pub async fn head(&self, tx: &mut Tx) -> Result<Vec<u8>> {
        let query = sqlx::query_scalar!(
            "select head
             from stream_heads
             where recording_id = $1",
            self.id
        );
        Ok(query.fetch_optional(&mut **tx).await?.unwrap_or_default())
    }

    /// Adds `bytes` to the end of the stream's stored first bytes.
    pub async fn extend_head(&self, tx: &mut Tx, bytes: &[u8]) -> Result<()> {
        let query = sqlx::query!(
            "insert into stream_heads (recording_id, head)
             values ($1, $2)
             on conflict (recording_id) do update
             set head = stream_heads.head || excluded.head",
            self.id,
            bytes
        );
        query.execute(&mut **tx).await?;
        Ok(())
    }

    /// Reads the last checkpoint. `None` if the stream has none.
    pub async fn checkpoint(&self, tx: &mut Tx) -> Result<Option<Checkpoint>> {
        let query = sqlx::query!(
            "select frames, checkpoint
             from recording_chunks
             where recording_id = $1
               and end_offset >= (
                   select max(end_offset)
                   from recording_chunks
                   where recording_id = $1 and checkpoint is not null
               )
             order by end_offset",
            self.id
        );
        let mut chunks = query.fetch_all(&mut **tx).await?.into_iter();

        let Some(route) = chunks.next().and_then(|chunk| chunk.checkpoint) else {
            return Ok(None);
        };
        Ok(Some(Checkpoint {
            route: documents::read(&route)?,
            later_chunks: chunks.map(|chunk| chunk.frames).collect(),
        }))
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
    pub async fn advance(&self, tx: &mut Tx, update: StreamUpdate<'_>) -> Result<()> {
        let recording = update.recording;
        let checkpoint = update.checkpoint.map(documents::write).transpose()?;
        let query = sqlx::query!(
            "with chunk as (
                 insert into recording_chunks (recording_id, end_offset, frames, checkpoint)
                 select $1, $2, $8, $9
                 where length($8::bytea) > 0 or $9::bytea is not null
             )
             update recordings
             set (received_bytes, crc32, scale, tally, skipped_rows, state)
               = ($2, $3, $4, $5, $6, $7)
             where id = $1",
            self.id,
            recording.received_bytes,
            self.crc32_of(recording),
            recording.scale.map(Json) as _,
            Json(recording.tally) as _,
            recording.skipped_rows as i64,
            documents::write(update.state)?,
            update.blocks,
            checkpoint
        );
        query.execute(&mut **tx).await?;
        Ok(())
    }

    /// Ends the stream. Its `blob` holds all readings, so its chunks are deleted.
    pub async fn end(&self, tx: &mut Tx, recording: &Recording, blob: &Hash) -> Result<()> {
        let query = sqlx::query!(
            "with chunks as (
                 delete from recording_chunks
                 where recording_id = $1
             )
             update recordings
             set (received_bytes, crc32, scale, tally, skipped_rows, blob, state, ended_at)
               = ($2, $3, $4, $5, $6, $7, null, now())
             where id = $1",
            self.id,
            recording.received_bytes,
            self.crc32_of(recording),
            recording.scale.map(Json) as _,
            Json(recording.tally) as _,
            recording.skipped_rows as i64,
            blob as _
        );
        query.execute(&mut **tx).await?;
        Ok(())
    }

    /// The CRC to store. A stream without one gets none, because the bytes that it would have to
    /// cover are gone.
    fn crc32_of(&self, recording: &Recording) -> Option<i64> {
        let checksum = recording.checksum.filter(|_| self.crc32.is_some());
        checksum.map(|checksum| checksum.crc32.into())
    }
}

/// The checksum of all bytes of a stream, from its columns.
pub(super) fn whole_checksum(received_bytes: Option<i64>, crc32: Option<i64>) -> Option<Checksum> {
    Some(Checksum {
        bytes: received_bytes? as u64,
        crc32: crc32? as u32,
    })
}

/// The checksum of a stream that began before checksums were stored. It covers only the `head`, and
/// cannot be continued.
pub(super) fn head_checksum(head: &[u8]) -> Checksum {
    Checksum::default().extended(head)
}
