//! A multipart form that streams files and folders, so that they are never held in memory.
//!
//! Each field has a thread that reads the disk and passes chunks to the request's body through a
//! bounded channel. A slow network therefore slows the reading down.

use std::fs::File;
use std::path::Path;

use anyhow::Context;
use indicatif::ProgressBar;
use reqwest::Body;
use reqwest::multipart::{Form, Part};
use tokio::sync::mpsc;

use super::writer::{BodyWriter, Content, Source};
use crate::cli::files;
use crate::emission::layout;

/// How many chunks a field's thread may read ahead of the network.
const BUFFERED_CHUNKS: usize = 4;

/// One field of the form.
pub struct Field<'a> {
    pub name: &'static str,
    /// A file or a folder. Without one, the field is left out.
    pub path: Option<&'a Path>,
    pub content: Content,
}

impl<'a> Field<'a> {
    /// A field whose files are all sent unchanged.
    pub fn plain(name: &'static str, path: Option<&'a Path>) -> Self {
        Self {
            name,
            path,
            content: Content::Plain,
        }
    }
}

/// Builds the form, and starts to read its files. `bar` shows how many of their bytes are read.
pub fn build(fields: &[Field], bar: &ProgressBar) -> anyhow::Result<Form> {
    bar.set_length(0);
    // Percent-encoding would alter the file names, from which the service learns parts and layers.
    let mut form = Form::new().percent_encode_noop();
    for field in fields {
        let Some(path) = field.path else { continue };
        let part = stream_path(path, field.content, bar)
            .with_context(|| format!("cannot read {}", path.display()))?;
        form = form.part(field.name, part);
    }
    Ok(form)
}

fn stream_path(path: &Path, content: Content, bar: &ProgressBar) -> anyhow::Result<Part> {
    let path = path.canonicalize()?;
    let source = if path.is_dir() {
        let files = files::list(&path)?;
        bar.inc_length(files.iter().map(|file| file.size).sum());
        Source::Folder { files, content }
    } else {
        let file = File::open(&path)?;
        bar.inc_length(file.metadata()?.len());
        Source::File(file)
    };

    let (sender, mut receiver) = mpsc::channel(BUFFERED_CHUNKS);
    let writer = BodyWriter::new(sender, bar.clone());
    std::thread::spawn(move || writer.write(source));

    let chunks = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context));
    let part = Part::stream(Body::wrap_stream(chunks));
    Ok(part.file_name(file_name(&path, content)))
}

/// A single layer file is sent with its folder's name, because that names the printed part. If it
/// lies in a laser's folder, the name includes both.
fn file_name(path: &Path, content: Content) -> String {
    let with_two_folders = files::upload_name(path, 3);
    let is_readings = matches!(content, Content::Readings { .. });
    if is_readings && path.is_file() && names_laser_by_folder(&with_two_folders) {
        return with_two_folders;
    }

    let extension = path.extension().unwrap_or_default();
    let is_layer_file = match content {
        Content::Plain => false,
        Content::Readings { .. } => extension.eq_ignore_ascii_case("pcd"),
    };
    let components = if is_layer_file { 2 } else { 1 };
    files::upload_name(path, components)
}

fn names_laser_by_folder(path: &str) -> bool {
    let (folders, _) = path.rsplit_once('/').unwrap_or_default();
    layout::laser_in_path(folders).is_some()
}
