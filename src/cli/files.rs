//! Reading and writing the files, and listing the folders that a user names on the command line.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Body, RequestBuilder};
use tempfile::{Builder, NamedTempFile};
use tokio_util::io::ReaderStream;
use walkdir::{DirEntry, WalkDir};

use crate::formats::archive::is_clutter;

const UPLOAD_CHUNK_BYTES: usize = 1 << 20;

/// A file that was found under a folder.
pub struct ListedFile {
    /// Its name in an archive of the folder. This starts with the folder's own name, which may be
    /// what identifies the part or the pyrometer.
    pub name: String,
    /// Where it is on this machine.
    pub path: PathBuf,
    /// Its size in bytes when it was listed.
    pub size: u64,
}

/// Reads a whole file. An error names the file.
pub(crate) async fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    tokio::fs::read(path)
        .await
        .with_context(|| format!("cannot read {}", path.display()))
}

/// Makes a file the body of `request`, without reading it into memory. An error names the file.
pub(crate) async fn attach(request: RequestBuilder, path: &Path) -> anyhow::Result<RequestBuilder> {
    let context = || format!("cannot read {}", path.display());
    let file = tokio::fs::File::open(path).await.with_context(context)?;
    let metadata = file.metadata().await.with_context(context)?;
    ensure!(metadata.is_file(), "{} is no file", path.display());

    let chunks = ReaderStream::with_capacity(file, UPLOAD_CHUNK_BYTES);
    Ok(request
        .header(CONTENT_LENGTH, metadata.len())
        .body(Body::wrap_stream(chunks)))
}

/// Creates or replaces a file. A failure leaves no partial file, and keeps an old one.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = temporary_beside(path)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// A temporary file in the folder of `path`, from where it can be renamed to `path` atomically.
pub fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new(""));
    Builder::new().make_in(folder, |path| File::create_new(path))
}

/// Lists the files at any depth under `folder`, in no particular order. It follows symbolic links,
/// and skips what [`is_clutter`].
pub fn list(folder: &Path) -> anyhow::Result<Vec<ListedFile>> {
    let folder_name = upload_name(&folder.canonicalize()?, 1);
    let is_wanted =
        |entry: &DirEntry| entry.depth() == 0 || !is_clutter(&entry.file_name().to_string_lossy());
    let entries = WalkDir::new(folder).follow_links(true).into_iter();

    let mut files = Vec::new();
    for entry in entries.filter_entry(is_wanted) {
        let entry = entry?;
        if !entry.file_type().is_file() {
            continue;
        }
        files.push(ListedFile {
            name: format!("{folder_name}/{}", relative_name(folder, entry.path())),
            path: entry.path().to_owned(),
            size: current_metadata(&entry)?.len(),
        });
    }
    Ok(files)
}

/// Asks the file itself. While a program is writing it, Windows lists it with an outdated size.
pub fn current_metadata(entry: &DirEntry) -> io::Result<Metadata> {
    std::fs::metadata(entry.path())
}

/// Like [`list`], but returns only the paths.
pub fn list_paths(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let files = list(folder)?;
    Ok(files.into_iter().map(|file| file.path).collect())
}

/// The path of `file` from `folder`, with `/` between its names.
pub fn relative_name(folder: &Path, file: &Path) -> String {
    let relative = file.strip_prefix(folder).unwrap_or(file);
    let names: Vec<_> = relative.iter().map(to_text).collect();
    names.join("/")
}

/// Joins the last `components` of `path` into a name for an upload.
///
/// A drive or a share is no component. Leading dots are removed, because an import skips hidden
/// files. Quotes and line breaks are replaced, because they would break a multipart header.
pub fn upload_name(path: &Path, components: usize) -> String {
    let names: Vec<String> = path
        .components()
        .filter(|component| matches!(component, Component::Normal(_)))
        .map(|name| {
            to_text(name.as_os_str())
                .trim_start_matches('.')
                .replace(['"', '\r', '\n'], "_")
        })
        .collect();
    let first = names.len().saturating_sub(components);
    names[first..].join("/")
}

/// A byte that is not UTF-8 becomes an escape such as `%F6`, so that different names stay different.
fn to_text(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    text
}
