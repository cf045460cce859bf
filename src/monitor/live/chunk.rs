//! A chunk, its answer, and whether it fits its stream.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::emission::Forecast;
use crate::emission::alarms::Monitoring;
use crate::emission::monitored::MonitoredSection;
use crate::emission::stream::Checksum;
use crate::error::{Code, Result};
use crate::limits;
use crate::store::alarms::Alarm;
use crate::store::emission::problems::NewStreamProblem;
use crate::store::emission::recordings::Stream;

pub struct Chunk {
    pub part: String,
    pub layer: i32,
    pub offset: u64,
    pub bytes: Bytes,
    pub ends_layer: bool,
    /// Whether the layer starts anew with this chunk, whatever was streamed of it before.
    pub replaces_layer: bool,
    pub skips_bad_rows: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    /// Where the next chunk starts.
    pub offset: u64,
    /// Of the bytes that the stream has.
    pub checksum: Checksum,
    pub ended: bool,
    /// How the layer is monitored; for a file of several parts, the worst of them. Null until it has readings,
    /// and for a chunk that adds nothing.
    pub monitoring: Option<Monitoring>,
    /// Those that this chunk completed.
    pub sections: Vec<MonitoredSection>,
    /// For the section after the last of them. Null if no model fits the dataset.
    pub next: Option<Forecast>,
    /// Those that this chunk raised or cleared.
    pub alarms: Vec<Alarm>,
    /// Those that the layer had before it was sent anew, and has ended without.
    pub withdrawn_alarms: Vec<Alarm>,
    /// How many of the layer's rows have been skipped so far.
    pub skipped_rows: u64,
    /// The first of those, if this chunk held it.
    pub problem: Option<NewStreamProblem>,
}

impl Chunk {
    /// How many bytes `stream` has, and those of this chunk that lie beyond them.
    pub(super) fn unseen(&self, stream: &Stream) -> Result<(u64, Bytes)> {
        let received = stream
            .received_bytes
            .ok_or_else(|| Code::Conflict.because("this layer was imported"))?
            as u64;
        let gap = |detail: String| Code::OffsetGap.because(detail).at_offset(received);
        let seen = received.checked_sub(self.offset).ok_or_else(|| {
            gap(format!(
                "the stream continues at {received}, not at {}",
                self.offset
            ))
        })?;
        let kept = stream.head.get(self.offset as usize..).unwrap_or_default();
        if kept
            .iter()
            .zip(&self.bytes)
            .any(|(kept, sent)| kept != sent)
        {
            return Err(Code::Conflict.because(
                "this layer has other bytes at that offset; another build needs another dataset",
            ));
        }
        let fresh = self.bytes.slice((seen as usize).min(self.bytes.len())..);
        if stream.has_ended() && !fresh.is_empty() {
            return Err(Code::Conflict.because(format!("this layer ended at {received} bytes")));
        }
        if self.ends_layer && seen > self.bytes.len() as u64 {
            return Err(gap(format!(
                "the layer cannot end before the {received} bytes that it has"
            )));
        }
        if received + fresh.len() as u64 > limits::STREAM_BYTES {
            return Err(Code::TooLarge.because(format!(
                "a layer's stream may have at most {} bytes",
                limits::STREAM_BYTES
            )));
        }
        Ok((received, fresh))
    }
}
