//! Listing the entries of archives, within limits that stop decompression bombs.
//!
//! An archive is recognised by its first bytes, not by its name.

use std::io::{self, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

use super::entry::{InputFile, Source};
use super::slice::Slice;
use super::{damaged, paths};
use crate::error::{Code, Error, Result};
use crate::limits;

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const EMPTY_ZIP_MAGIC: &[u8] = b"PK\x05\x06";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const TAR_MAGIC: [u8; 5] = *b"ustar";
const TAR_MAGIC_OFFSET: u64 = 257;

/// These files are zip archives too, but their members mean nothing by themselves.
const OFFICE_EXTENSIONS: &[&str] = &["xlsx", "xlsm", "xlsb", "docx", "pptx", "ods", "odt"];

const GUNZIP_BUFFER_BYTES: usize = 1 << 20;

/// Replaces each archive among `uploads` by its entries, and leaves out hidden and system files.
/// An archive inside an archive is not opened.
pub fn unpack(uploads: Vec<InputFile>) -> Result<Vec<InputFile>> {
    let mut entries = Vec::new();
    for upload in uploads {
        let files = expand(&upload).map_err(|error| error.in_file(&upload.name))?;
        let wanted = files
            .into_iter()
            .filter(|file| !paths::is_clutter(&file.name));
        entries.extend(wanted);
        check_count(entries.len())?;
    }
    Ok(entries)
}

/// Refuses an import that has too many files.
pub fn check_count(files: usize) -> Result<()> {
    if files > limits::FILES {
        let detail = format!("an import may have at most {} files", limits::FILES);
        return Err(Code::TooLarge.because(detail));
    }
    Ok(())
}

/// The entries of `upload` if it is an archive, or else the upload itself.
fn expand(upload: &InputFile) -> Result<Vec<InputFile>> {
    let Source::Plain(slice) = &upload.source else {
        return Ok(vec![upload.clone()]);
    };
    let magic = upload.start(ZIP_MAGIC.len())?;

    let is_zip = magic == ZIP_MAGIC || magic == EMPTY_ZIP_MAGIC;
    if is_zip && !OFFICE_EXTENSIONS.contains(&upload.extension().as_str()) {
        return zip_entries(slice.clone());
    }

    if magic.starts_with(GZIP_MAGIC) {
        let contents = gunzip(slice.clone())?;
        if is_tar(&contents) {
            return tar_entries(&contents);
        }
        let name = upload.name.trim_end_matches(".gz");
        return Ok(vec![InputFile::plain(name, contents)]);
    }

    if is_tar(slice) {
        return tar_entries(slice);
    }
    Ok(vec![upload.clone()])
}

fn is_tar(slice: &Slice) -> bool {
    let mut magic = [0; TAR_MAGIC.len()];
    let mut field = slice.part(TAR_MAGIC_OFFSET, TAR_MAGIC.len() as u64);
    field.read_exact(&mut magic).is_ok() && magic == TAR_MAGIC
}

/// The regular files of a tar archive. Tar does not compress, so each is a slice of the archive.
fn tar_entries(slice: &Slice) -> Result<Vec<InputFile>> {
    let mut archive = tar::Archive::new(slice.clone());
    let mut entries = Vec::new();
    for member in archive.entries_with_seek().map_err(damaged)? {
        let member = member.map_err(damaged)?;
        if !member.header().entry_type().is_file() {
            continue;
        }

        let contents = slice.part(member.raw_file_position(), member.size());
        if contents.length() < member.size() {
            return Err(damaged("it is cut short"));
        }
        let path = member.path_bytes();
        entries.push(InputFile::plain(&String::from_utf8_lossy(&path), contents));
        check_count(entries.len())?;
    }
    Ok(entries)
}

/// The files that a zip archive's directory lists. Nothing is decompressed yet.
fn zip_entries(slice: Slice) -> Result<Vec<InputFile>> {
    let max_bytes = max_unpacked_bytes(slice.length());
    let archive = ZipArchive::new(slice).map_err(damaged)?;
    check_count(archive.len())?;

    let mut entries = Vec::new();
    let mut unpacked_bytes = 0_u64;
    for index in 0..archive.len() {
        let member = archive.by_index_data(index).map_err(damaged)?;
        unpacked_bytes = unpacked_bytes.saturating_add(member.size());
        if unpacked_bytes > max_bytes {
            return Err(unpacks_too_large());
        }
        if member.is_dir() {
            continue;
        }

        let path = member.name().map_err(damaged)?;
        entries.push(InputFile {
            name: paths::normalise(&path),
            size: member.size(),
            source: Source::Zipped {
                archive: archive.clone(),
                index,
            },
        });
    }
    Ok(entries)
}

/// Decompresses gzip into a temporary file, because a gzip stream allows no random access.
fn gunzip(slice: Slice) -> Result<Slice> {
    let max_bytes = max_unpacked_bytes(slice.length());
    let mut file = tempfile::tempfile()?;

    let decoder = MultiGzDecoder::new(BufReader::new(slice));
    let mut contents = BufReader::with_capacity(GUNZIP_BUFFER_BYTES, decoder.take(max_bytes + 1));
    let unpacked_bytes = io::copy(&mut contents, &mut file).map_err(damaged)?;
    if unpacked_bytes > max_bytes {
        return Err(unpacks_too_large());
    }
    Ok(Slice::whole(file)?)
}

/// How large an archive may become when unpacked. Even the smallest may hold one whole frame.
fn max_unpacked_bytes(packed_bytes: u64) -> u64 {
    packed_bytes
        .saturating_mul(limits::PACKING_RATIO)
        .clamp(limits::FRAME_BYTES as u64, limits::UNPACKED_BYTES)
}

fn unpacks_too_large() -> Error {
    Code::TooLarge.because(format!(
        "an archive may unpack to at most {} times its size and {} bytes",
        limits::PACKING_RATIO,
        limits::UNPACKED_BYTES
    ))
}
