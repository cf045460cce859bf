//! The files of an upload, with zip and tar archives opened.
//!
//! Nothing is extracted by name, so a name cannot lead anywhere. Every entry can be read at any
//! time and from any thread.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use zip::ZipArchive;

use super::unreadable;
use crate::error::{Code, Error, Result};
use crate::limits;

/// A stretch of a file, with a position of its own.
#[derive(Clone, Debug)]
pub struct Slice {
    file: Arc<File>,
    start: u64,
    length: u64,
    position: u64,
}

impl Slice {
    pub fn whole(file: File) -> io::Result<Self> {
        Ok(Self {
            length: file.metadata()?.len(),
            file: Arc::new(file),
            start: 0,
            position: 0,
        })
    }

    pub fn part(&self, offset: u64, length: u64) -> Self {
        let offset = offset.min(self.length);
        Self {
            file: self.file.clone(),
            start: self.start + offset,
            length: length.min(self.length - offset),
            position: 0,
        }
    }
}

impl Read for Slice {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self
            .length
            .saturating_sub(self.position)
            .min(buffer.len() as u64) as usize;
        let read = self.file.read_at(
            &mut buffer[..wanted],
            self.start + self.position.min(self.length),
        )?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for Slice {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Its path, with forward slashes.
    pub name: String,
    pub size: u64,
    source: Source,
}

#[derive(Clone, Debug)]
enum Source {
    Plain(Slice),
    Zipped(ZipArchive<Slice>, usize),
}

impl Entry {
    pub fn plain(name: &str, slice: Slice) -> Self {
        Self {
            name: tidy(name),
            size: slice.length,
            source: Source::Plain(slice),
        }
    }

    /// Runs `read` on the entry's bytes, and names the entry in any error.
    pub fn stream<T>(&self, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        match self.source.clone() {
            Source::Plain(mut slice) => read(&mut slice),
            Source::Zipped(mut zip, index) => zip
                .by_index(index)
                .map_err(damaged)
                .and_then(|file| read(&mut file.take(self.size.saturating_add(1)))),
        }
        .map_err(|error| error.in_file(&self.name))
    }

    /// Its first bytes, up to `length`.
    pub fn start(&self, length: usize) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.stream(|reader| {
            reader
                .take(length as u64)
                .read_to_end(&mut start)
                .map_err(damaged)
        })
        .map(|_| start)
    }

    pub fn read(&self, limit: usize) -> Result<Vec<u8>> {
        self.stream(|reader| {
            if self.size > limit as u64 {
                return Err(Code::TooLarge
                    .because(format!("this kind of file may have at most {limit} bytes")));
            }
            let mut bytes = Vec::with_capacity(self.size as usize + 1);
            reader.read_to_end(&mut bytes).map_err(damaged)?;
            Ok(bytes)
        })
    }

    /// The entries of an archive, or else this entry. Archives inside an archive stay closed.
    fn open(self) -> Result<Vec<Self>> {
        let Source::Plain(slice) = &self.source else {
            return Ok(vec![self]);
        };
        match &self.start(4)?[..] {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] if self.extension() != "xlsx" => {
                unzip(slice.clone())
            }
            [0x1f, 0x8b, ..] => {
                let inflated = Self::plain(
                    self.name.trim_end_matches(".gz"),
                    gunzip(slice.clone()).map_err(|error| error.in_file(&self.name))?,
                );
                inflated.open_tar()
            }
            _ => self.clone().open_tar(),
        }
        .map_err(|error| error.in_file(&self.name))
    }

    fn open_tar(self) -> Result<Vec<Self>> {
        let Source::Plain(slice) = &self.source else {
            return Ok(vec![self]);
        };
        let mut magic = [0; 5];
        if slice.part(257, 5).read_exact(&mut magic).is_err() || &magic != b"ustar" {
            return Ok(vec![self]);
        }
        let mut entries = Vec::new();
        for entry in tar::Archive::new(slice.clone())
            .entries_with_seek()
            .map_err(damaged)?
        {
            let entry = entry.map_err(damaged)?;
            if entry.header().entry_type().is_file() {
                let file = Self::plain(
                    &String::from_utf8_lossy(&entry.path_bytes()),
                    slice.part(entry.raw_file_position(), entry.size()),
                );
                if file.size < entry.size() {
                    return Err(damaged("it is cut short"));
                }
                entries.push(file);
                check_count(entries.len())?;
            }
        }
        Ok(entries)
    }

    pub fn base_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// In lower case, and empty if the name has none.
    pub fn extension(&self) -> String {
        std::path::Path::new(&self.name)
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
    }
}

/// The files in `uploads` and in the archives among them, less what operating systems leave behind.
pub fn unpack(uploads: Vec<Entry>) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for upload in uploads {
        entries.extend(
            upload
                .open()?
                .into_iter()
                .filter(|entry| !is_clutter(&entry.name)),
        );
        check_count(entries.len())?;
    }
    Ok(entries)
}

pub fn is_clutter(path: &str) -> bool {
    path.split('/').any(|name| {
        (name.starts_with('.') && name != "..")
            || name.starts_with("~$")
            || ["__macosx", "thumbs.db", "desktop.ini"].contains(&name.to_lowercase().as_str())
    })
}

/// A key that sorts `Frame_9` before `Frame_10`.
pub fn natural_key(name: &str) -> Vec<(usize, Vec<u8>)> {
    let pieces = name
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    pieces
        .map(|piece| {
            (
                if piece[0].is_ascii_digit() {
                    piece.len()
                } else {
                    0
                },
                piece.to_vec(),
            )
        })
        .collect()
}

/// Removes the folders that all `paths` lie in, so that a folder and its archive give the same names.
pub fn strip_shared_folder(paths: Vec<&mut String>) {
    let Some(first) = paths.first() else { return };
    let folders = first.match_indices('/').map(|(at, _)| &first[..=at]);
    let shared = folders
        .take_while(|folder| paths.iter().all(|path| path.starts_with(folder)))
        .last()
        .map_or(0, str::len);
    paths
        .into_iter()
        .for_each(|path| path.replace_range(..shared, ""));
}

fn unzip(slice: Slice) -> Result<Vec<Entry>> {
    let room = room_for(slice.length);
    let zip = ZipArchive::new(slice).map_err(damaged)?;
    check_count(zip.len())?;
    let (mut entries, mut unpacked) = (Vec::new(), 0_u64);
    for index in 0..zip.len() {
        let file = zip.by_index_data(index).map_err(damaged)?;
        unpacked = unpacked.saturating_add(file.size());
        if unpacked > room {
            return Err(too_dense());
        }
        if !file.is_dir() {
            let name = tidy(&file.name().map_err(damaged)?);
            entries.push(Entry {
                name,
                size: file.size(),
                source: Source::Zipped(zip.clone(), index),
            });
        }
    }
    Ok(entries)
}

fn gunzip(slice: Slice) -> Result<Slice> {
    let (room, mut file) = (room_for(slice.length), tempfile::tempfile()?);
    let inflated = flate2::bufread::MultiGzDecoder::new(BufReader::new(slice)).take(room + 1);
    if io::copy(&mut BufReader::with_capacity(1 << 20, inflated), &mut file).map_err(damaged)?
        > room
    {
        return Err(too_dense());
    }
    Ok(Slice::whole(file)?)
}

fn room_for(packed: u64) -> u64 {
    packed
        .saturating_mul(limits::PACKING_RATIO)
        .clamp(limits::FRAME_BYTES as u64, limits::UNPACKED_BYTES)
}

fn tidy(name: &str) -> String {
    let names: Vec<&str> = name
        .split(['/', '\\'])
        .filter(|name| !["", "."].contains(name))
        .collect();
    names.join("/").replace(char::is_control, "\u{fffd}")
}

pub fn check_count(files: usize) -> Result<()> {
    if files > limits::FILES {
        return Err(Code::TooLarge.because(format!(
            "an import may have at most {} files",
            limits::FILES
        )));
    }
    Ok(())
}

fn too_dense() -> Error {
    let (ratio, bytes) = (limits::PACKING_RATIO, limits::UNPACKED_BYTES);
    Code::TooLarge.because(format!(
        "an archive may unpack to at most {ratio} times its size and {bytes} bytes"
    ))
}

fn damaged(error: impl std::fmt::Display) -> Error {
    unreadable(format!("the archive cannot be read: {error}"))
}
