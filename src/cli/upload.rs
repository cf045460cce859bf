//! Sending files and folders as a form, without holding them in memory.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use indicatif::ProgressBar;
use reqwest::multipart::{Form, Part};
use tokio::sync::mpsc;

use crate::formats::archive::is_clutter;

const CHUNK: usize = 1 << 20;

/// A form with each path under its field. A folder travels as a tar archive.
pub fn form<'a>(
    fields: impl IntoIterator<Item = (&'static str, Option<&'a PathBuf>)>,
    bar: &ProgressBar,
) -> anyhow::Result<Form> {
    bar.set_length(0);
    let add = |form: Form, (field, path): (_, &PathBuf)| {
        Ok(form.part(field, part(path, bar).with_context(|| format!("cannot read {}", path.display()))?))
    };
    fields.into_iter().filter_map(|(field, path)| Some((field, path?))).try_fold(Form::new(), add)
}

fn part(path: &Path, bar: &ProgressBar) -> anyhow::Result<Part> {
    let (sender, mut receiver) = mpsc::channel(4);
    let mut pipe = Pipe { sender: sender.clone(), bar: bar.clone() };
    let name = PathBuf::from(path.canonicalize()?.file_name().unwrap_or("files".as_ref()));
    let send: Box<dyn FnOnce() -> io::Result<()> + Send> = if path.is_dir() {
        let files = files_in(path)?;
        bar.inc_length(files.iter().map(|file| file.1).sum());
        // Parts of a build are known by their folders, so the folder's own name goes along.
        let (root, top) = (path.to_owned(), PathBuf::from(name.to_string_lossy().trim_start_matches('.')));
        Box::new(move || {
            files.iter().try_for_each(|(file, size)| {
                pipe.send_entry(&top.join(file), File::open(root.join(file))?, *size)
            })
        })
    } else {
        let file = File::open(path)?;
        bar.inc_length(file.metadata()?.len());
        Box::new(move || pipe.send_all(file).map(drop))
    };
    std::thread::spawn(move || send().map_err(|error| sender.blocking_send(Err(error))));
    let chunks = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context));
    Ok(Part::stream(reqwest::Body::wrap_stream(chunks)).file_name(name.to_string_lossy().into_owned()))
}

/// The paths under `root`, with their sizes.
pub fn files_in(root: &Path) -> anyhow::Result<Vec<(PathBuf, u64)>> {
    let is_wanted =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_clutter(&entry.file_name().to_string_lossy());
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push((entry.path().strip_prefix(root)?.to_owned(), entry.metadata()?.len()));
        }
    }
    Ok(files)
}

struct Pipe {
    sender: mpsc::Sender<io::Result<Vec<u8>>>,
    bar: ProgressBar,
}

impl Pipe {
    /// Sends `file` as an entry of a tar archive. If it has grown, it is cut at `size`.
    fn send_entry(&mut self, name: &Path, file: File, size: u64) -> io::Result<()> {
        // Only the header comes from the builder, which would copy the file in small pieces.
        let (mut builder, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.set_size(size);
        builder.append_data(&mut header, name, io::empty())?;
        self.write_all(builder.get_ref())?;
        if self.send_all(file.take(size))? < size {
            return Err(io::Error::other(format!("{} shrank while it was read", name.display())));
        }
        self.write_all(&[0; 512][..(size.next_multiple_of(512) - size) as usize])
    }

    fn send_all(&mut self, mut file: impl Read) -> io::Result<u64> {
        let mut sent = 0;
        loop {
            let mut chunk = Vec::with_capacity(CHUNK);
            let length = file.by_ref().take(CHUNK as u64).read_to_end(&mut chunk)? as u64;
            if length == 0 {
                return Ok(sent);
            }
            self.sender.blocking_send(Ok(chunk)).map_err(|_| io::ErrorKind::BrokenPipe)?;
            self.bar.inc(length);
            sent += length;
        }
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sender
            .blocking_send(Ok(bytes.to_vec()))
            .map(|()| bytes.len())
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
