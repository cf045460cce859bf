//! Receiving a layer's file in chunks, while it is being scanned.
//!
//! Each chunk is parsed and cut into sections ([`cutting`]), and each part's new sections are
//! monitored ([`parts`], [`layer`]). What that leads to is collected and published ([`effects`]).
//!
//! Everything that a chunk changes commits in one transaction, under the lock on its stream's row:
//! the offset, the stream's state, sections, forecasts and events. So the next chunk may go to any
//! server, or to this one after a restart. A server that has the stream in its [`cache`] only
//! reads less.

mod cache;
mod chunk;
mod cutting;
mod effects;
mod layer;
mod open;
mod parts;
mod rows;
mod skipped;

use bytes::Bytes;

pub use self::cache::StreamCache;
pub use self::chunk::{Chunk, Receipt};
use self::effects::Effects;
use self::open::OpenStream;
use self::skipped::{first_skipped_row, other_lasers};
use super::compute;
use super::method::MonitoringMethod;
use crate::emission::readings::packed;
use crate::emission::stream::StreamState;
use crate::emission::{Plate, SignalSource, lasers, unknown_scale_error};
use crate::error::Result;
use crate::formats::unreadable;
use crate::learn::ModelKind;
use crate::quality::{self, Evidence, LateLasers};
use crate::serving::LoadedModel;
use crate::store::datasets::{self, Dataset};
use crate::store::emission::recordings::{self, LockedRecording, Recording};
use crate::store::events::Feed;
use crate::store::keys::Caller;
use crate::store::parts::layers::LayerLasers;
use crate::store::{Hash, Store, Tx, emission};

/// Receives one chunk of one of a dataset's streams.
pub struct ChunkReceiver<'a> {
    pub store: &'a Store,
    pub cache: &'a StreamCache,
    /// Where new sections are broadcast.
    pub feed: &'a Feed,
    pub caller: &'a Caller,
    pub dataset: Dataset,
    /// The process's emission champion, if it has one.
    pub model: Option<&'a LoadedModel>,
}

/// A stream, and the transaction that holds its lock.
struct LockedStream {
    tx: Tx,
    stream: LockedRecording,
    /// `None` before the first chunk, and after the last.
    open: Option<OpenStream>,
    /// The earlier stream of the same layer, if the chunk has replaced one.
    replaced: Option<LockedRecording>,
}

impl ChunkReceiver<'_> {
    /// Appends `chunk` to its stream. Bytes that the stream already has are ignored, so a sender
    /// can safely repeat a chunk.
    pub async fn receive(mut self, chunk: Chunk) -> Result<Receipt> {
        let LockedStream {
            mut tx,
            stream,
            open,
            replaced,
        } = self.lock_stream(&chunk).await?;

        // Answer at once if the chunk changes nothing.
        let new = chunk.new_bytes(&mut tx, &stream).await?;
        let mut receipt = Receipt {
            offset: new.end_offset,
            checksum: stream.checksum_with(&mut tx, &new.bytes).await?,
            ended: stream.has_ended(),
            ..Receipt::default()
        };
        let adds_nothing = new.bytes.is_empty() && !chunk.ends_layer && replaced.is_none();
        if stream.has_ended() && !chunk.other_lasers.is_empty() {
            self.record_late_lasers(tx, &chunk).await?;
            return Ok(receipt);
        }
        if stream.has_ended() || adds_nothing {
            if let Some(open) = open {
                self.cache.put(stream.id, receipt.checksum, open);
            }
            return Ok(receipt);
        }
        receipt.ended = chunk.ends_layer;
        if !new.of_head().is_empty() {
            stream.extend_head(&mut tx, new.of_head()).await?;
        }

        let mut plate = emission::plate(&mut *tx, &self.dataset).await?;
        // This fails if the plate does not have the part.
        plate.parts_in(&chunk.part)?;

        // Parse the new bytes into readings.
        let mut open =
            open.unwrap_or_else(|| OpenStream::new(StreamState::new(plate.columns.clone())));
        let mut state = open.state;
        state.lasers.chosen = lasers::merge(plate.cutting.laser, chunk.laser)?;
        state.lasers.note_elsewhere(&chunk.other_lasers);
        let had_other_lasers = state.lasers.others().is_some();
        let had_skipped_rows = state.parser.skipped.count > 0;
        let (mut state, new_blocks) = cutting::parse(state, new.bytes, &chunk).await?;
        let replaces_readings = replaced.as_ref().is_some_and(|old| old.has_readings);
        if replaces_readings && !state.parser.has_rows() {
            let detail = "the new bytes hold no reading, so the layer stays as it was";
            return Err(unreadable(detail));
        }
        self.learn_sensor(&mut tx, &mut plate, &state, &chunk)
            .await?;

        // Cut the readings into sections.
        let uncut_blocks = if state.route.is_some() {
            new_blocks.clone()
        } else {
            self.set_up_route(
                &mut tx,
                &stream,
                &chunk,
                &new_blocks,
                &mut plate,
                &mut state,
            )
            .await?
        };
        let (state, layers) = cutting::cut(state, uncut_blocks, &chunk, &plate).await?;
        open.state = state;

        // Monitor the sections.
        let lasers = LayerLasers {
            laser: plate.cutting.laser,
            other_lasers: open.state.lasers.sharing(),
        };
        let mut effects = Effects::new(&self.dataset, stream.id, lasers, receipt);
        if replaced.is_some() {
            effects.add_replacement(self.caller, &chunk);
        }
        if !had_skipped_rows && let Some(problem) = first_skipped_row(&open.state, &chunk) {
            effects.store_problem(&mut tx, &problem).await?;
        }
        // The receipt shows only the later problem, but it counts the skipped rows anyway.
        if !had_other_lasers && let Some(problem) = other_lasers(&open.state, &chunk) {
            effects.store_problem(&mut tx, &problem).await?;
        }
        let method = MonitoringMethod::choose(self.model, &plate.cutting);
        parts::monitor_parts(&mut tx, &plate, &method, layers, &mut open, &mut effects).await?;
        effects.receipt.skipped_rows = open.state.parser.skipped.count;

        // Store the finished file, or the state from which the next chunk continues.
        let recording = open_recording(&chunk, &open.state, &effects.receipt);
        if chunk.ends_layer {
            let blocks = all_blocks(&mut tx, &stream, &new_blocks).await?;
            let file = packed::make_file(&open.state.parser.header, &blocks)?;
            let blob = self.store_file(&mut tx, file.into(), &chunk, plate).await?;
            stream.end(&mut tx, &recording, &blob).await?;
            return effects.commit(tx, self.feed).await;
        }

        open.store(&mut tx, &stream, &recording, &new_blocks)
            .await?;
        let receipt = effects.commit(tx, self.feed).await?;
        self.cache.put(stream.id, receipt.checksum, open);
        Ok(receipt)
    }

    /// Makes a layer that has ended wait for the other lasers that `chunk` names.
    async fn record_late_lasers(&self, mut tx: Tx, chunk: &Chunk) -> Result<()> {
        let lasers = LateLasers {
            dataset: &self.dataset,
            part: &chunk.part,
            layer: chunk.layer,
            lasers: &chunk.other_lasers,
        };
        quality::record(&mut tx, vec![Evidence::LateLasers(lasers)], Vec::new()).await?;
        Ok(tx.commit().await?)
    }

    /// Begins the chunk's transaction, and locks its stream.
    ///
    /// Most chunks need no other lock. One that opens or replaces a stream also needs the dataset's,
    /// and so does one that may measure the scanner's scale. That lock must be taken first.
    async fn lock_stream(&mut self, chunk: &Chunk) -> Result<LockedStream> {
        let mut tx = self.store.begin().await?;
        if !chunk.replaces_layer
            && let Some(stream) =
                recordings::lock(&mut tx, self.dataset.id, &chunk.part, chunk.layer).await?
        {
            let open = self.resume(&mut tx, &stream, chunk).await?;
            let has_route = open.as_ref().is_some_and(|open| open.state.route.is_some());
            if has_route || stream.has_ended() {
                return Ok(LockedStream {
                    tx,
                    stream,
                    open,
                    replaced: None,
                });
            }
            // Waiting for the dataset while holding the stream could deadlock, so start again.
            tx.rollback().await?;
            tx = self.store.begin().await?;
        }

        let Dataset { process, name, .. } = &self.dataset;
        self.dataset = datasets::lock(&mut tx, process, name, ModelKind::Emission).await?;
        let replaced = if chunk.replaces_layer {
            self.remove_stream(&mut tx, chunk).await?
        } else {
            None
        };
        let stream = recordings::open(&mut tx, self.dataset.id, &chunk.part, chunk.layer).await?;
        let open = self.resume(&mut tx, &stream, chunk).await?;
        Ok(LockedStream {
            tx,
            stream,
            open,
            replaced,
        })
    }

    /// What the stream's earlier chunks have left. `None` before the first, and after the last.
    async fn resume(
        &self,
        tx: &mut Tx,
        stream: &LockedRecording,
        chunk: &Chunk,
    ) -> Result<Option<OpenStream>> {
        match self.cache.take(stream) {
            Some(open) => Ok(Some(open)),
            None => OpenStream::load(tx, stream, chunk.layer).await,
        }
    }

    /// Deletes and returns the earlier stream of the chunk's layer. An imported file is left alone.
    async fn remove_stream(&self, tx: &mut Tx, chunk: &Chunk) -> Result<Option<LockedRecording>> {
        let dataset_id = self.dataset.id;
        let Some(stream) = recordings::lock(tx, dataset_id, &chunk.part, chunk.layer).await? else {
            return Ok(None);
        };

        let is_imported = stream.received_bytes.is_none();
        if is_imported {
            return Ok(None);
        }
        recordings::delete(&mut **tx, dataset_id, &chunk.part, chunk.layer).await?;
        Ok(Some(stream))
    }

    /// Lets the dataset remember the stream's laser and signal, or refuses a stream that
    /// does not fit them.
    async fn learn_sensor(
        &mut self,
        tx: &mut Tx,
        plate: &mut Plate,
        state: &StreamState,
        chunk: &Chunk,
    ) -> Result<()> {
        let laser = state.lasers.resolve()?;
        // The dataset is locked only until the stream has its route, which is after its first rows.
        if state.route.is_some() {
            return Ok(());
        }

        let signal = &mut self.dataset.settings.signal;
        let old_signal = signal.clone();
        if state.parser.has_rows() {
            SignalSource::of_file(chunk.pyrometer, &state.parser.header, &plate.columns)
                .add_to(signal)?;
        }
        if laser != plate.cutting.laser || *signal != old_signal {
            plate.cutting.laser = laser;
            plate.cutting.check()?;
            emission::set_plate(tx, &self.dataset, plate).await?;
        }
        Ok(())
    }

    /// Tries to give `state` its route, which needs the scanner's scale. If the plate has no scale
    /// yet, it is measured from the readings so far, which may still be too few. The dataset must be
    /// locked.
    ///
    /// Returns the packed blocks of all chunks so far, because none of them has been cut.
    async fn set_up_route(
        &self,
        tx: &mut Tx,
        stream: &LockedRecording,
        chunk: &Chunk,
        new_blocks: &[u8],
        plate: &mut Plate,
        state: &mut StreamState,
    ) -> Result<Vec<u8>> {
        if !state.parser.has_rows() {
            return Ok(Vec::new());
        }
        let header = state.parser.header;
        let mut blocks = all_blocks(tx, stream, new_blocks).await?;
        // All rows so far may be of other lasers.
        if blocks.is_empty() {
            return Ok(blocks);
        }

        if plate.route(&chunk.part, &header)?.is_none() {
            let mut measured_plate = std::mem::take(plate);
            let part = chunk.part.clone();
            let ends_layer = chunk.ends_layer;
            let measure = move || {
                measured_plate.measure_scale(&part, &blocks, ends_layer)?;
                Ok((measured_plate, blocks))
            };
            (*plate, blocks) = compute(measure).await?;
            emission::set_plate(tx, &self.dataset, plate).await?;
        }

        state.route = plate.route(&chunk.part, &header)?;
        if chunk.ends_layer && state.route.is_none() {
            return Err(unknown_scale_error());
        }
        Ok(blocks)
    }

    /// Stores the packed `file` of an ended stream as one blob, and its cells.
    ///
    /// The cells are made only now, because keeping them between chunks would make each chunk write
    /// far more.
    async fn store_file(
        &self,
        tx: &mut Tx,
        file: Bytes,
        chunk: &Chunk,
        plate: Plate,
    ) -> Result<Hash> {
        let cell_mm = self.dataset.cell_mm(&plate);
        let binning = cutting::bin(file.clone(), chunk, plate, cell_mm);
        let (blob, cells) = tokio::try_join!(self.store.blobs.put(file), binning)?;
        emission::cells::put_all(tx, self.dataset.id, &cells).await?;
        Ok(blob)
    }
}

/// The packed blocks of the stream's earlier chunks, followed by `new_blocks`.
async fn all_blocks(tx: &mut Tx, stream: &LockedRecording, new_blocks: &[u8]) -> Result<Vec<u8>> {
    let earlier_blocks = stream.blocks(tx).await?;
    Ok([earlier_blocks.as_slice(), new_blocks].concat())
}

/// The stream's recording after `chunk`, without a blob.
fn open_recording(chunk: &Chunk, state: &StreamState, receipt: &Receipt) -> Recording {
    Recording {
        part: chunk.part.clone(),
        layer: chunk.layer,
        blob: None,
        scale: state.route.as_ref().and_then(|route| route.scale),
        tally: cutting::tally(state),
        received_bytes: Some(receipt.offset as i64),
        checksum: Some(receipt.checksum),
        skipped_rows: state.parser.skipped.count,
        discarded: false,
    }
}
