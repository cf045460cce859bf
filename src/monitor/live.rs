//! A layer's bytes, arriving in chunks.
//!
//! All that a chunk changes (the offset, the carried state, sections, forecasts and events) commits
//! in one transaction under the stream's row lock. The server remembers nothing, so the next chunk
//! may go to any server, or to this one after a restart.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::follow::{CONTEXT, Followed, FollowedSection};
use crate::emission::readings::{Block, Header, Owner, Parser, packed};
use crate::emission::{Forecast, LayerSections, Plate, Route, unsurveyed};
use crate::error::{Code, Result};
use crate::formats::unreadable;
use crate::learn::Kind;
use crate::serving::Loaded;
use crate::store::alarms::{self, Alarm, RecordedAlarm};
use crate::store::datasets::{self, Dataset};
use crate::store::emission::layers::{self, StoredLayer};
use crate::store::emission::recordings::{self, Advance, Recording, Stream};
use crate::store::events::{self, EventKind};
use crate::store::workpieces::{self, Identity};
use crate::store::{Store, Tx, emission};

/// So many first bytes are kept, to tell a repeat from another file.
const HEAD: usize = 1024;

pub struct Chunk {
    pub part: String,
    pub layer: i32,
    pub offset: u64,
    pub bytes: Bytes,
    pub ends_layer: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    /// Where the next chunk starts.
    pub offset: u64,
    pub ended: bool,
    /// Those that this chunk completed.
    pub sections: Vec<FollowedSection>,
    /// For the section after the last of them. Null if the process has no champion for sections of this size.
    pub next: Option<Forecast>,
    /// Those that this chunk raised or cleared.
    pub alarms: Vec<Alarm>,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    parser: Parser,
    /// Absent until the scale and the parts' places are known. The readings wait in the store.
    route: Option<Route>,
}

pub struct Live<'a> {
    pub store: &'a Store,
    pub dataset: Dataset,
    pub model: Option<&'a Loaded>,
}

impl Live<'_> {
    pub async fn receive(mut self, chunk: Chunk) -> Result<Receipt> {
        let mut tx = self.store.begin().await?;
        let stream = match recordings::lock(&mut tx, self.dataset.id, &chunk.part, chunk.layer).await? {
            Some(stream) => stream,
            None => {
                self.claim(&mut tx).await?;
                recordings::open(&mut tx, self.dataset.id, &chunk.part, chunk.layer).await?
            }
        };
        let (received, fresh) = unseen(&stream, &chunk)?;
        let mut receipt = Receipt {
            offset: received + fresh.len() as u64,
            ended: stream.state.is_none(),
            ..Receipt::default()
        };
        let Some(state) = stream.state.as_deref().filter(|_| !fresh.is_empty() || chunk.ends_layer) else {
            return Ok(receipt);
        };
        let state = if state.is_empty() { State::default() } else { serde_json::from_slice(state)? };
        receipt.ended = chunk.ends_layer;

        let head = [&stream.head[..], &fresh[..fresh.len().min(HEAD - stream.head.len())]].concat();
        let (layer, ends) = (chunk.layer, chunk.ends_layer);
        let (mut state, frames) =
            super::compute_if_large(fresh.len(), move || parse(state, &fresh, layer, ends)).await?;
        let mut plate = emission::plate(&mut *tx, &self.dataset).await?;
        let pending = if state.route.is_some() {
            frames.clone()
        } else {
            self.find_route(&mut tx, &stream, &chunk, &frames, &mut plate, &mut state).await?
        };
        let (state, cut) = super::compute_if_large(10 * pending.len(), move || {
            let cut = state.route.as_mut().map(|route| route.push(&pending, ends)).transpose()?;
            Ok((state, cut.unwrap_or_default()))
        })
        .await?;

        // At a layer's end, each of its parts may have an alarm to clear.
        let quiet = state
            .route
            .iter()
            .flat_map(|route| &route.parts)
            .filter(|part| ends && cut.iter().all(|cut| cut.0 != **part));
        let (quiet, mut news) = (Vec::from_iter(quiet.map(|part| (part.clone(), Vec::new()))), Vec::new());
        for (part, sections) in quiet.into_iter().chain(cut) {
            news.extend(
                self.follow(&mut tx, &stream, &plate, LayerSections { part, layer, sections }, &mut receipt)
                    .await?,
            );
        }
        let blob = match ends {
            true => Some(
                self.store
                    .blobs
                    .put(packed::file(
                        &state.parser.header,
                        &[stream.frames(&mut tx).await?, frames.clone()].concat(),
                    )?)
                    .await?,
            ),
            false => None,
        };
        let (scale, tally) = state.route.as_ref().map(|route| (route.scale, route.pipeline.tally())).unzip();
        let recording = Recording {
            part: chunk.part,
            layer,
            blob,
            scale,
            tally: tally.unwrap_or_default(),
            received_bytes: Some(receipt.offset as i64),
            discarded: false,
        };
        let state = (!ends).then(|| serde_json::to_vec(&state)).transpose()?;
        stream
            .advance(&mut tx, Advance { recording: &recording, head: &head, state, frames: &frames })
            .await?;
        self.publish(&mut tx, &news, &receipt.alarms).await?;
        tx.commit().await?;
        Ok(receipt)
    }

    /// Writes the events, and makes `alarms` count for their parts.
    async fn publish(
        &self,
        tx: &mut Tx,
        news: &[(EventKind, serde_json::Value)],
        alarms: &[Alarm],
    ) -> Result<()> {
        let Dataset { process, settings, .. } = &self.dataset;
        let parts = Vec::from_iter(alarms.iter().map(|alarm| Identity {
            process,
            job: Some(&alarm.job),
            part: &alarm.part,
        }));
        let closed = workpieces::lock_closed(tx, &parts).await?;
        events::publish(&mut **tx, process, news).await?;
        for part in parts {
            part.ensure(&mut **tx, settings.machine.as_deref()).await?;
        }
        super::quality::retell(tx, &closed).await
    }

    /// Locks the dataset, and reads it afresh.
    async fn claim(&mut self, tx: &mut Tx) -> Result<()> {
        self.dataset =
            datasets::claim(tx, &self.dataset.process, &self.dataset.name, Kind::Emission, false).await?;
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
        state: &mut State,
    ) -> Result<Vec<u8>> {
        let (part, header, ends) = (chunk.part.clone(), state.parser.header, chunk.ends_layer);
        let is_known = plate.route(&part, &header)?.is_some();
        if !state.parser.has_rows() || (plate.lacks_footprints(&part) && !ends) {
            return Ok(Vec::new());
        }
        let mut all = [&stream.frames(tx).await?, frames].concat();
        if !is_known {
            self.claim(tx).await?;
            let mut surveyed = emission::plate(&mut **tx, &self.dataset).await?;
            (*plate, all) =
                super::compute(move || surveyed.survey(&part, &header, &all, ends).map(|()| (surveyed, all)))
                    .await?;
            emission::set_plate(tx, &self.dataset, plate).await?;
        }
        state.route = plate.route(&chunk.part, &header)?;
        if ends && state.route.is_none() { Err(unsurveyed()) } else { Ok(all) }
    }

    /// Appends a part's new sections to its layer, forecasts from them, and returns the events.
    async fn follow(
        &self,
        tx: &mut Tx,
        stream: &Stream,
        plate: &Plate,
        new: LayerSections,
        receipt: &mut Receipt,
    ) -> Result<Vec<(EventKind, serde_json::Value)>> {
        let mut layers =
            layers::up_to(&mut **tx, self.dataset.id, &new.part, new.layer, CONTEXT + 1, 2).await?;
        if layers.last().is_none_or(|last| last.sections.layer != new.layer) {
            if new.sections.is_empty() {
                return Ok(Vec::new());
            }
            layers.push(StoredLayer {
                sections: LayerSections { sections: Vec::new(), ..new.clone() },
                outlooks: Vec::new(),
            });
        }
        let (index, known) = (layers.len() - 1, layers[layers.len() - 1].sections.sections.len());
        let unchanged = layers[index].outlooks.len();
        layers[index].sections.sections.extend(&new.sections);
        let mut followed = Followed { layers, simulated: self.dataset.simulated };
        followed.complete(plate, self.model, index..index + 1).await?;
        layers::extend(tx, self.dataset.id, &followed.layers[index], unchanged).await?;

        let (outlooks, mut news) = (&followed.layers[index].outlooks, Vec::new());
        receipt.sections.extend(followed.sections(index, known..outlooks.len()));
        if let Some(last) = receipt.sections.last().filter(|_| !new.sections.is_empty()) {
            receipt.next = outlooks.last().and_then(|outlook| outlook.forecast());
            news.push((EventKind::Section, json!({ "dataset": self.dataset.name, "count": new.sections.len(), "last": last, "next": receipt.next })));
        }
        for alarm in followed.alarms(&self.dataset, index, receipt.ended) {
            let raised = (alarm.section >= known).then(|| Alarm { cleared_section: None, ..alarm.clone() });
            let cleared = alarm.cleared_section.is_some_and(|section| section >= known).then_some(alarm);
            receipt.alarms.extend(cleared.clone().or_else(|| raised.clone()));
            for alarm in raised.into_iter().chain(cleared) {
                news.push((EventKind::Alarm, self.record(tx, stream, alarm).await?));
            }
        }
        Ok(news)
    }

    /// Stores that an alarm was raised or has cleared, and returns its event.
    async fn record(&self, tx: &mut Tx, stream: &Stream, alarm: Alarm) -> Result<serde_json::Value> {
        let mut data = serde_json::to_value(&alarm)?;
        data["state"] = if alarm.cleared_section.is_some() { "cleared" } else { "raised" }.into();
        let recorded = RecordedAlarm {
            id: uuid::Uuid::now_v7().into(),
            created_at: chrono::Utc::now(),
            process: self.dataset.process.clone(),
            alarm,
            model: self.model.map(|model| model.served_by.clone()),
            disposition: None,
        };
        data["id"] = json!(alarms::put(tx, stream.id, &recorded).await?);
        Ok(data)
    }
}

/// How many bytes the stream has, and those of `chunk` that lie beyond them.
fn unseen(stream: &Stream, chunk: &Chunk) -> Result<(u64, Bytes)> {
    let received =
        stream.received_bytes.ok_or_else(|| Code::Conflict.because("this layer was imported"))? as u64;
    let gap = |detail: String| Code::OffsetGap.because(detail).at_offset(received);
    let seen = received
        .checked_sub(chunk.offset)
        .ok_or_else(|| gap(format!("the stream continues at {received}, not at {}", chunk.offset)))?;
    let kept = stream.head.get(chunk.offset as usize..).unwrap_or_default();
    if kept.iter().zip(&chunk.bytes).any(|(kept, sent)| kept != sent) {
        return Err(Code::Conflict
            .because("this layer has other bytes at that offset; another build needs another dataset"));
    }
    let fresh = chunk.bytes.slice((seen as usize).min(chunk.bytes.len())..);
    if stream.state.is_none() && !fresh.is_empty() {
        return Err(Code::Conflict.because(format!("this layer ended at {received} bytes")));
    }
    if chunk.ends_layer && seen > chunk.bytes.len() as u64 {
        return Err(gap(format!("the layer cannot end before the {received} bytes that it has")));
    }
    if received + fresh.len() as u64 > crate::limits::STREAM_BYTES {
        return Err(Code::TooLarge
            .because(format!("a layer's stream may have at most {} bytes", crate::limits::STREAM_BYTES)));
    }
    Ok((received, fresh))
}

/// The state after `bytes`, and their readings as packed frames.
fn parse(mut state: State, bytes: &[u8], layer: i32, ends: bool) -> Result<(State, Vec<u8>)> {
    let mut frames = Vec::new();
    let mut sink = |_: &Header, owner: &Owner, block: &Block| match owner.layer {
        Some(other) if other != layer => {
            Err(unreadable(format!("these rows are of layer {other}, not of layer {layer}")))
        }
        _ => packed::append(block, &mut frames),
    };
    state.parser.feed(bytes, &mut sink)?;
    if ends {
        state.parser.finish(&mut sink)?;
    }
    Ok((state, frames))
}
