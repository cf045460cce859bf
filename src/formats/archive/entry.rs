//! One file of an upload, and reading its contents.

use std::io::Read;
use std::path::Path;

use zip::ZipArchive;

use super::slice::Slice;
use super::{damaged, paths};
use crate::error::{Code, Result};

/// A file that was uploaded, by itself or inside an archive.
#[derive(Clone, Debug)]
pub struct InputFile {
    /// Its path, with forward slashes.
    pub name: String,
    /// Its uncompressed size in bytes.
    pub size: u64,
    pub(super) source: Source,
}

/// Where an entry's bytes are.
#[derive(Clone, Debug)]
pub(super) enum Source {
    /// They lie uncompressed in a file.
    Plain(Slice),
    /// They are decompressed from a zip archive each time that they are read.
    Zipped {
        archive: ZipArchive<Slice>,
        index: usize,
    },
}

impl InputFile {
    /// An entry whose contents are the bytes of `slice`.
    pub fn plain(name: &str, slice: Slice) -> Self {
        Self {
            name: paths::normalise(name),
            size: slice.length(),
            source: Source::Plain(slice),
        }
    }

    /// Runs `read` on the entry's contents, and adds the entry's name to any error.
    pub fn stream<T>(&self, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        let result = match self.source.clone() {
            Source::Plain(mut slice) => read(&mut slice),
            Source::Zipped { mut archive, index } => match archive.by_index(index) {
                // The archive may understate the size, so the reader is held to it.
                Ok(file) => read(&mut file.take(self.size.saturating_add(1))),
                Err(error) => Err(damaged(error)),
            },
        };
        result.map_err(|error| error.in_file(&self.name))
    }

    /// Reads the first `length` bytes, or all of them if the entry is shorter.
    pub fn start(&self, length: usize) -> Result<Vec<u8>> {
        self.stream(|reader| {
            let mut bytes = Vec::new();
            let mut prefix = reader.take(length as u64);
            prefix.read_to_end(&mut bytes).map_err(damaged)?;
            Ok(bytes)
        })
    }

    /// Reads the whole entry into memory, or refuses it if it has more than `max_bytes`.
    pub fn read(&self, max_bytes: usize) -> Result<Vec<u8>> {
        self.stream(|reader| {
            if self.size > max_bytes as u64 {
                let detail = format!("this kind of file may have at most {max_bytes} bytes");
                return Err(Code::TooLarge.because(detail));
            }
            let mut bytes = Vec::with_capacity(self.size as usize + 1);
            reader.read_to_end(&mut bytes).map_err(damaged)?;
            Ok(bytes)
        })
    }

    /// The name without its folders.
    pub fn base_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// The name's extension in lower case, or an empty string if it has none.
    pub fn extension(&self) -> String {
        let extension = Path::new(&self.name).extension().unwrap_or_default();
        extension.to_string_lossy().to_lowercase()
    }
}
