//! What a live stream carries from one chunk to the next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Route;
use super::alarms::{Excursions, LayerMonitor, Monitoring};
use super::readings::{Block, ColumnNames, Header, Owner, Parser, packed};
use crate::emission::ALL_PARTS;
use crate::error::Result;
use crate::formats::unreadable;

#[derive(Debug, Serialize, Deserialize)]
pub struct StreamState {
    pub parser: Parser,
    /// Absent until the scale is known. The readings wait in the store.
    pub route: Option<Route>,
    /// By part, for those whose layer has begun.
    pub parts: BTreeMap<String, PartState>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PartState {
    pub monitor: LayerMonitor,
    pub excursions: Excursions,
    pub monitoring: Monitoring,
}

impl StreamState {
    pub fn new(columns: ColumnNames) -> Self {
        Self {
            parser: Parser::new(columns),
            route: None,
            parts: BTreeMap::new(),
        }
    }

    /// Reads the next `bytes` of the file of this `part` and `layer`, and returns their readings as packed frames.
    pub fn parse(&mut self, bytes: &[u8], part: &str, layer: i32, ends: bool) -> Result<Vec<u8>> {
        let mut frames = Vec::new();
        let mut sink = |_: &Header, owner: &Owner, block: &Block| {
            if let Some(other) = owner.layer.filter(|&other| other != layer) {
                return Err(unreadable(format!(
                    "these rows are of layer {other}, not of layer {layer}"
                )));
            }
            if let Some(other) = owner
                .part
                .as_ref()
                .filter(|&other| part != ALL_PARTS && other != part)
            {
                return Err(unreadable(format!(
                    "these rows are of part {other}, not of part {part}"
                )));
            }
            packed::append(block, &mut frames)
        };
        self.parser.feed(bytes, &mut sink)?;
        if ends {
            self.parser.finish(&mut sink)?;
        }
        Ok(frames)
    }
}

/// The CRC-32 of a file's first bytes, by which a sender can tell whether its file is still the one that it sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Checksum {
    /// How many bytes it covers.
    pub bytes: u64,
    #[schema(value_type = i64)]
    pub crc32: u32,
}

impl Checksum {
    /// The checksum of these bytes and then `more`.
    pub fn extended(self, more: &[u8]) -> Self {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.crc32);
        hasher.update(more);
        Self {
            bytes: self.bytes + more.len() as u64,
            crc32: hasher.finalize(),
        }
    }
}
