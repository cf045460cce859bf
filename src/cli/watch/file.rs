//! One layer's file on the disk.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use crate::emission::stream::Checksum;

const CHUNK: u64 = 4 << 20;

/// Sorts each part's layers together, from the bottom up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LayerKey {
    pub part: String,
    pub layer: i32,
}

/// What tells that a file has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub length: u64,
    modified: Option<SystemTime>,
}

impl From<Metadata> for Stamp {
    fn from(metadata: Metadata) -> Self {
        Self {
            length: metadata.len(),
            modified: metadata.modified().ok(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct DiskFile {
    /// Its path from the watched folder on, for people.
    pub name: String,
    pub path: PathBuf,
    pub stamp: Stamp,
    /// When that stamp was first seen. The file's own time may come from another machine's clock.
    pub changed: Instant,
}

impl DiskFile {
    /// Takes a newer stamp, and returns whether it differs.
    pub fn restamp(&mut self, stamp: Stamp) -> bool {
        let has_changed = stamp != self.stamp;
        if has_changed {
            self.stamp = stamp;
            self.changed = Instant::now();
        }
        has_changed
    }

    /// The stamp of the open file, which on a share may be newer than that of the folder's listing.
    pub fn fresh_stamp(&mut self) -> io::Result<Stamp> {
        self.restamp(File::open(&self.path)?.metadata()?.into());
        Ok(self.stamp)
    }

    /// The next chunk from `offset` on; empty at the file's end.
    pub fn read_from(&mut self, offset: u64) -> io::Result<Vec<u8>> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        let mut bytes = Vec::new();
        file.by_ref().take(CHUNK).read_to_end(&mut bytes)?;
        // Only now, so that a growing file never looks shorter than what was read of it.
        self.restamp(file.metadata()?.into());
        Ok(bytes)
    }

    pub fn ends_with_whole_row(&mut self) -> io::Result<bool> {
        let last = self.read_from(self.stamp.length.saturating_sub(1))?;
        Ok(matches!(last[..], [b'\n' | b'\r']))
    }

    /// Whether the file starts with the bytes that `checksum` covers.
    pub fn starts_with(&mut self, checksum: Checksum) -> io::Result<bool> {
        let mut own = Checksum::default();
        while own.bytes < checksum.bytes {
            let mut bytes = self.read_from(own.bytes)?;
            bytes.truncate((checksum.bytes - own.bytes).min(CHUNK) as usize);
            if bytes.is_empty() {
                break;
            }
            own = own.extended(&bytes);
        }
        Ok(own == checksum)
    }
}
