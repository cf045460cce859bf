//! A layer's bytes, arriving in chunks.
//!
//! All that a chunk changes (the offset, the carried state, sections, forecasts and events) commits
//! in one transaction under the stream's row lock. The server remembers nothing, so the next chunk
//! may go to any server, or to this one after a restart.

mod chunk;
mod effects;
mod layer;

use bytes::Bytes;

pub use self::chunk::{Chunk, Receipt};
use self::effects::Effects;
use self::layer::LiveLayer;
use super::watcher::Watcher;
use crate::emission::readings::packed;
use crate::emission::stream::StreamState;
use crate::emission::{LayerSections, Plate, Tally, unsurveyed};
use crate::error::Result;
use crate::formats::unreadable;
use crate::learn::ModelKind;
use crate::quality::LayerRemoval;
use crate::serving::LoadedModel;
use crate::store::audit::Action;
use crate::store::datasets::{self, Dataset};
use crate::store::emission::layers::LayerId;
use crate::store::emission::problems::NewStreamProblem;
use crate::store::emission::recordings::{self, Advance, Recording, Stream};
use crate::store::events::Feed;
use crate::store::keys::Caller;
use crate::store::{Hash, Store, Tx, emission};

/// So many first bytes are kept, to tell a repeat from another file.
const HEAD: usize = 1024;
/// Cutting packed readings costs about as much as parsing so many times their bytes.
const PACKED_COST: usize = 10;

pub struct Live<'a> {
    pub store: &'a Store,
    pub feed: &'a Feed,
    pub caller: &'a Caller,
    pub dataset: Dataset,
    pub model: Option<&'a LoadedModel>,
}

impl Live<'_> {
    pub async fn receive(mut self, chunk: Chunk) -> Result<Receipt> {
        let mut tx = self.store.begin().await?;
        let replaced = if chunk.replaces_layer {
            self.remove_stream(&mut tx, &chunk).await?
        } else {
            None
        };
        let stream = self.lock_stream(&mut tx, &chunk).await?;
        let (received, fresh) = chunk.unseen(&stream)?;
        let mut receipt = Receipt {
            offset: received + fresh.len() as u64,
            checksum: stream.checksum_with(&fresh),
            ended: stream.has_ended(),
            ..Receipt::default()
        };
        if stream.has_ended() || (fresh.is_empty() && !chunk.ends_layer && replaced.is_none()) {
            return Ok(receipt);
        }
        receipt.ended = chunk.ends_layer;
        let head = [
            &stream.head[..],
            &fresh[..fresh.len().min(HEAD - stream.head.len())],
        ]
        .concat();

        let mut plate = emission::plate(&mut *tx, &self.dataset).await?;
        plate.parts_in(&chunk.part)?;
        let state = stream
            .state()?
            .unwrap_or_else(|| StreamState::new(plate.columns.clone()));
        let had_skipped_rows = state.parser.skipped.count > 0;
        let (mut state, frames) = parse(state, fresh, &chunk).await?;
        if replaced.as_ref().is_some_and(|old| old.has_readings) && !state.parser.has_rows() {
            return Err(unreadable(
                "the new bytes hold no reading, so the layer stays as it was",
            ));
        }
        let uncut = if state.route.is_some() {
            frames.clone()
        } else {
            self.find_route(&mut tx, &stream, &chunk, &frames, &mut plate, &mut state)
                .await?
        };
        let (mut state, layers) = cut(state, uncut, &chunk, &plate).await?;
        let tally = state
            .route
            .as_ref()
            .map(|route| route.pipeline.tally())
            .unwrap_or_default();

        let mut effects = Effects::new(&self.dataset, stream.id, receipt);
        if replaced.is_some() {
            let Chunk { part, layer, .. } = &chunk;
            let action = Action::Change;
            effects.add_removal(LayerRemoval::File {
                by: self.caller,
                action,
                dataset: &self.dataset,
                part,
                layer: *layer,
            });
        }
        if let Some(problem) = first_skipped_row(&state, &chunk).filter(|_| !had_skipped_rows) {
            effects.report(&mut tx, &problem).await?;
        }
        self.follow(&mut tx, &plate, tally, layers, &mut state, &mut effects)
            .await?;

        let blob = if chunk.ends_layer {
            Some(self.store_file(&mut tx, &stream, &state, &frames).await?)
        } else {
            None
        };
        effects.receipt.skipped_rows = state.parser.skipped.count;
        let recording = Recording {
            part: chunk.part.clone(),
            layer: chunk.layer,
            blob,
            scale: state.route.as_ref().and_then(|route| route.scale),
            tally,
            received_bytes: Some(effects.receipt.offset as i64),
            checksum: Some(effects.receipt.checksum),
            skipped_rows: state.parser.skipped.count,
            discarded: false,
        };
        let state = (!chunk.ends_layer).then_some(&state);
        stream
            .advance(
                &mut tx,
                Advance {
                    recording: &recording,
                    head: &head,
                    state,
                    frames: &frames,
                },
            )
            .await?;
        effects.commit(tx, self.feed).await
    }

    /// Removes and returns what was streamed of the chunk's layer.
    async fn remove_stream(&mut self, tx: &mut Tx, chunk: &Chunk) -> Result<Option<Stream>> {
        self.lock_dataset(tx).await?;
        let stream = recordings::lock(tx, self.dataset.id, &chunk.part, chunk.layer).await?;
        let stream = stream.filter(|stream| stream.received_bytes.is_some());
        if stream.is_some() {
            recordings::delete(&mut **tx, self.dataset.id, &chunk.part, chunk.layer).await?;
        }
        Ok(stream)
    }

    /// The chunk's stream, opened if need be.
    async fn lock_stream(&mut self, tx: &mut Tx, chunk: &Chunk) -> Result<Stream> {
        if let Some(stream) =
            recordings::lock(tx, self.dataset.id, &chunk.part, chunk.layer).await?
        {
            return Ok(stream);
        }
        self.lock_dataset(tx).await?;
        recordings::open(tx, self.dataset.id, &chunk.part, chunk.layer).await
    }

    /// Locks the dataset, and reads it afresh.
    async fn lock_dataset(&mut self, tx: &mut Tx) -> Result<()> {
        self.dataset = datasets::lock(
            tx,
            &self.dataset.process,
            &self.dataset.name,
            ModelKind::Emission,
        )
        .await?;
        Ok(())
    }

    /// Sets the state's route if it can be known by now, and then returns all frames so far.
    async fn find_route(
        &mut self,
        tx: &mut Tx,
        stream: &Stream,
        chunk: &Chunk,
        frames: &[u8],
        plate: &mut Plate,
        state: &mut StreamState,
    ) -> Result<Vec<u8>> {
        if !state.parser.has_rows() {
            return Ok(Vec::new());
        }
        let header = state.parser.header;
        let mut all = [&stream.frames(tx).await?, frames].concat();
        if plate.route(&chunk.part, &header)?.is_none() {
            self.lock_dataset(tx).await?;
            let mut latest = emission::plate(&mut **tx, &self.dataset).await?;
            let part = chunk.part.clone();
            let ends = chunk.ends_layer;
            let measure = move || {
                if latest.lacks_scale(&header) {
                    latest.measure_scale(&part, &all, ends)?;
                }
                Ok((latest, all))
            };
            (*plate, all) = super::compute(measure).await?;
            emission::set_plate(tx, &self.dataset, plate).await?;
        }
        state.route = plate.route(&chunk.part, &header)?;
        if chunk.ends_layer && state.route.is_none() {
            Err(unsurveyed())
        } else {
            Ok(all)
        }
    }

    /// Monitors the new sections of each of the stream's parts.
    async fn follow(
        &self,
        tx: &mut Tx,
        plate: &Plate,
        tally: Tally,
        layers: Vec<LayerSections>,
        state: &mut StreamState,
        effects: &mut Effects<'_>,
    ) -> Result<()> {
        let watcher = Watcher::new(self.model, &plate.cutting);
        let is_alone = layers.len() == 1;
        for new in layers {
            // A part that is missing from a file of several has yet to be scanned, or has reached its top.
            let is_dark_throughout = new.end.is_some() && tally.in_sections == 0;
            let id = LayerId {
                dataset: self.dataset.id,
                part: &new.part,
                layer: new.layer,
            };
            let carried = state.parts.remove(&new.part);
            let is_absent =
                carried.is_none() && new.sections.is_empty() && !is_alone && !is_dark_throughout;
            if is_absent && !(new.end.is_some() && id.exists(&mut **tx).await?) {
                continue;
            }
            let layer = LiveLayer {
                id,
                watcher: &watcher,
                rules: watcher.rules(plate.parameters(&new.part)?),
                simulated: self.dataset.simulated || watcher.is_simulated(),
                loss: new.end.and_then(|_| loss(plate, tally, state)),
                skipped_rows: new.end.map_or(0, |_| state.parser.skipped.count),
                section_readings: plate.cutting.section_readings,
            };
            let carried = layer.extend(tx, carried, &new, effects).await?;
            state.parts.insert(new.part, carried);
        }
        let monitoring = state.parts.values().map(|part| part.monitoring.clone());
        effects.receipt.monitoring = monitoring.reduce(|weakest, other| weakest.weaker(other));
        Ok(())
    }

    /// Stores an ended stream's readings, whose last `frames` are not in the store yet.
    async fn store_file(
        &self,
        tx: &mut Tx,
        stream: &Stream,
        state: &StreamState,
        frames: &[u8],
    ) -> Result<Hash> {
        let all = [&stream.frames(tx).await?, frames].concat();
        self.store
            .blobs
            .put(packed::file(&state.parser.header, &all)?)
            .await
    }
}

/// The state after the `fresh` bytes of `chunk`, and their readings as packed frames.
async fn parse(
    mut state: StreamState,
    fresh: Bytes,
    chunk: &Chunk,
) -> Result<(StreamState, Vec<u8>)> {
    state.parser.skips_bad_rows = chunk.skips_bad_rows;
    let Chunk {
        layer, ends_layer, ..
    } = *chunk;
    let part = chunk.part.clone();
    super::compute_if_large(fresh.len(), move || {
        let frames = state.parse(&fresh, &part, layer, ends_layer)?;
        Ok((state, frames))
    })
    .await
}

/// The state after `frames`, and the sections that they complete for each of the stream's parts.
async fn cut(
    mut state: StreamState,
    frames: Vec<u8>,
    chunk: &Chunk,
    plate: &Plate,
) -> Result<(StreamState, Vec<LayerSections>)> {
    let Chunk {
        layer, ends_layer, ..
    } = *chunk;
    let Some(mut route) = state.route.take() else {
        let layers = if ends_layer {
            plate.empty_layers(&chunk.part, layer)?
        } else {
            Vec::new()
        };
        return Ok((state, layers));
    };
    super::compute_if_large(PACKED_COST * frames.len(), move || {
        let layers = route.push(layer, &frames, ends_layer)?;
        Ok((
            StreamState {
                route: Some(route),
                ..state
            },
            layers,
        ))
    })
    .await
}

/// Why a stream that ended now could not count as monitored.
fn loss(plate: &Plate, tally: Tally, state: &StreamState) -> Option<String> {
    let rate = state
        .route
        .as_ref()
        .map_or(Ok(()), |route| plate.check_sample_rate(route));
    let skipped_rows = state.parser.skipped.count;
    if let Err(error) = rate.and_then(|()| tally.check(&plate.cutting)) {
        Some(error.detail)
    } else if skipped_rows > tally.readings {
        Some(format!(
            "{skipped_rows} of its {} rows could not be read",
            skipped_rows + tally.readings
        ))
    } else {
        tally.why_no_section()
    }
}

fn first_skipped_row(state: &StreamState, chunk: &Chunk) -> Option<NewStreamProblem> {
    let reason = state.parser.skipped.first.as_ref()?;
    Some(NewStreamProblem {
        file: format!("part {}, layer {}", chunk.part, chunk.layer),
        detail: format!("{reason}; this row is skipped, and so are any later bad ones"),
    })
}
