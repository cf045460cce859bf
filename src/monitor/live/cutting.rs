//! The CPU-bound steps of a chunk: parsing its bytes, and cutting its readings into sections.
//!
//! Large chunks are handled on another thread, so each step takes the stream's state by value and
//! gives it back. Nothing here touches the store.

use bytes::Bytes;

use super::chunk::Chunk;
use crate::emission::cells::LayerCells;
use crate::emission::stream::StreamState;
use crate::emission::{LayerSections, Plate, ReadingCounts, Route};
use crate::error::Result;
use crate::monitor::compute_if_large;

/// Cutting one byte of packed blocks takes about as long as parsing this many bytes of text.
const PACKED_BYTE_COST: usize = 10;

/// Parses the `new_bytes` of `chunk`. Returns the new state, and the readings as packed blocks.
pub(crate) async fn parse(
    mut state: StreamState,
    new_bytes: Bytes,
    chunk: &Chunk,
) -> Result<(StreamState, Vec<u8>)> {
    state.parser.skips_bad_rows = chunk.skips_bad_rows;
    let part = chunk.part.clone();
    let layer = chunk.layer;
    let ends_layer = chunk.ends_layer;

    compute_if_large(new_bytes.len(), move || {
        let blocks = state.parse(&new_bytes, &part, layer, ends_layer)?;
        Ok((state, blocks))
    })
    .await
}

/// Cuts packed `blocks`. Returns the new state, and the completed sections of each of the stream's
/// parts. Nothing is cut while the state has no route.
pub(crate) async fn cut(
    mut state: StreamState,
    blocks: Vec<u8>,
    chunk: &Chunk,
    plate: &Plate,
) -> Result<(StreamState, Vec<LayerSections>)> {
    let layer = chunk.layer;
    let ends_layer = chunk.ends_layer;

    let Some(mut route) = state.route.take() else {
        // A file that ends without any readings still ends its parts' layers.
        let layers = if ends_layer {
            plate.empty_layers(&chunk.part, layer)?
        } else {
            Vec::new()
        };
        return Ok((state, layers));
    };

    compute_if_large(PACKED_BYTE_COST * blocks.len(), move || {
        let layers = route.push(layer, &blocks, ends_layer, &mut [])?;
        state.route = Some(route);
        Ok((state, layers))
    })
    .await
}

/// Advances `route` over packed `blocks` whose sections are stored already.
pub(crate) async fn replay(mut route: Route, blocks: Vec<u8>, layer: i32) -> Result<Route> {
    compute_if_large(PACKED_BYTE_COST * blocks.len(), move || {
        route.push(layer, &blocks, false, &mut [])?;
        Ok(route)
    })
    .await
}

/// The cells of the whole packed `file` that `chunk` ends.
pub(crate) async fn bin(
    file: Bytes,
    chunk: &Chunk,
    plate: Plate,
    cell_mm: f32,
) -> Result<Vec<LayerCells>> {
    let part = chunk.part.clone();
    let layer = chunk.layer;
    compute_if_large(PACKED_BYTE_COST * file.len(), move || {
        plate.bin(&part, layer, &file, cell_mm)
    })
    .await
}

/// What has become of the readings that were cut so far.
pub fn tally(state: &StreamState) -> ReadingCounts {
    match &state.route {
        Some(route) => route.pipeline.tally(),
        None => ReadingCounts::default(),
    }
}
