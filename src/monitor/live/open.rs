//! All that a chunk needs to know of its stream's earlier chunks: how it is stored, and rebuilt.

use std::collections::BTreeMap;

use super::cutting;
use super::layer::OpenLayer;
use crate::emission::stream::StreamState;
use crate::error::Result;
use crate::store::Tx;
use crate::store::emission::recordings::{LockedRecording, Recording, StreamUpdate};

/// A checkpoint is stored once this many chunks, or packed bytes, would have to be replayed.
const MAX_REPLAYED_CHUNKS: usize = 128;
const MAX_REPLAYED_BYTES: usize = 512 << 10;

/// A stream between two chunks.
pub struct OpenStream {
    pub state: StreamState,
    /// Those of its parts' layers that have been read from the store, by the part's name.
    pub layers: BTreeMap<String, OpenLayer>,
    /// `None` while the stream has no checkpoint.
    backlog: Option<Backlog>,
}

/// The chunks since a stream's last checkpoint.
#[derive(Clone, Copy, Default)]
struct Backlog {
    chunks: usize,
    bytes: usize,
}

impl Backlog {
    /// The backlog with one more chunk of packed `blocks`. `None` if a checkpoint is due instead.
    fn with(self, blocks: &[u8]) -> Option<Self> {
        let chunks = self.chunks + 1;
        let bytes = self.bytes + blocks.len();
        let has_room = chunks < MAX_REPLAYED_CHUNKS && bytes < MAX_REPLAYED_BYTES;
        has_room.then_some(Self { chunks, bytes })
    }
}

impl OpenStream {
    pub fn new(state: StreamState) -> Self {
        Self {
            state,
            layers: BTreeMap::new(),
            backlog: None,
        }
    }

    /// Reads the stream of a `layer`. `None` before its first chunk, and after its last.
    pub async fn load(tx: &mut Tx, stream: &LockedRecording, layer: i32) -> Result<Option<Self>> {
        let Some(state) = stream.state()? else {
            return Ok(None);
        };
        let mut open = Self::new(state);

        if let Some(checkpoint) = stream.checkpoint(tx).await? {
            let blocks = checkpoint.later_chunks.concat();
            open.backlog = Some(Backlog {
                chunks: checkpoint.later_chunks.len(),
                bytes: blocks.len(),
            });
            open.state.route = Some(cutting::replay(checkpoint.route, blocks, layer).await?);
        }
        Ok(Some(open))
    }

    /// Stores the stream after a chunk of packed `blocks`, with a checkpoint if one is due.
    pub async fn store(
        &mut self,
        tx: &mut Tx,
        stream: &LockedRecording,
        recording: &Recording,
        blocks: &[u8],
    ) -> Result<()> {
        self.backlog = self.backlog.and_then(|backlog| backlog.with(blocks));
        let mut checkpoint = None;
        if self.backlog.is_none() && self.state.route.is_some() {
            checkpoint = self.state.route.as_ref();
            self.backlog = Some(Backlog::default());
        }

        let update = StreamUpdate {
            recording,
            state: &self.state,
            blocks,
            checkpoint,
        };
        stream.advance(tx, update).await
    }
}
