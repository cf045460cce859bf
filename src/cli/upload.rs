//! Sending files and folders as a form, without holding them in memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Context;
use indicatif::ProgressBar;
use rayon::prelude::*;
use reqwest::multipart::{Form, Part};
use tokio::sync::mpsc;

use crate::emission::layout;
use crate::emission::readings::{ColumnNames, packed, read_text};
use crate::error::{Error, Result};
use crate::formats::archive::is_clutter;
use crate::jobs::import_emission::EPISODES;

const CHUNK: usize = 1 << 20;

#[derive(Clone, Copy)]
pub enum Packing {
    AsIs,
    /// Of a job folder, only this pyrometer's files travel.
    Readings {
        pyrometer: Option<u32>,
        /// Whether `.pcd` files travel packed, at a tenth of their size. Only the service applies named columns.
        packs: bool,
    },
}

/// A file of a folder: its name in the archive, its path and its size.
type Member = (String, PathBuf, u64);

/// A form with each path under its field. A folder travels as a tar archive.
pub fn form<'a>(
    fields: impl IntoIterator<Item = (&'static str, Option<&'a PathBuf>, Packing)>,
    bar: &ProgressBar,
) -> anyhow::Result<Form> {
    bar.set_length(0);
    let add = |form: Form, (field, path, packing): (_, &PathBuf, _)| {
        Ok(form.part(
            field,
            part(path, packing, bar).with_context(|| format!("cannot read {}", path.display()))?,
        ))
    };
    fields
        .into_iter()
        .filter_map(|(field, path, packing)| Some((field, path?, packing)))
        .try_fold(Form::new().percent_encode_noop(), add)
}

fn part(path: &Path, packing: Packing, bar: &ProgressBar) -> anyhow::Result<Part> {
    let (sender, mut receiver) = mpsc::channel(4);
    let (pipe, path) = (
        Pipe {
            sender: sender.clone(),
            bar: bar.clone(),
        },
        path.canonicalize()?,
    );
    // A lone layer file is known by its part's folder.
    let depth = if matches!(packing, Packing::Readings { .. })
        && path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("pcd"))
    {
        2
    } else {
        1
    };
    let name = last_names(&path, depth);
    let send: Box<dyn FnOnce() -> Result<()> + Send> = if path.is_dir() {
        let members = members(&path)?;
        bar.inc_length(members.iter().map(|member| member.2).sum());
        Box::new(move || pipe.send_folder(members, packing))
    } else {
        let file = File::open(&path)?;
        bar.inc_length(file.metadata()?.len());
        Box::new(move || pipe.send_file(file).map(drop))
    };
    std::thread::spawn(move || send().map_err(|error| sender.blocking_send(Err(error))));
    let chunks = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context));
    Ok(Part::stream(reqwest::Body::wrap_stream(chunks)).file_name(name))
}

/// The last `count` names of `path`, none of them hidden.
fn last_names(path: &Path, count: usize) -> String {
    let names: Vec<_> = path
        .iter()
        .map(|name| {
            name.to_string_lossy()
                .trim_start_matches(['.', '/'])
                .replace(['"', '\r', '\n'], "_")
        })
        .collect();
    names[names.len().saturating_sub(count)..].join("/")
}

/// The files under `folder`. Parts and pyrometers are known by their folders, so each name starts with this folder's own.
pub fn members(folder: &Path) -> anyhow::Result<Vec<Member>> {
    let (top, mut files) = (last_names(&folder.canonicalize()?, 1), Vec::new());
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !is_clutter(&entry.file_name().to_string_lossy())
    };
    for entry in walkdir::WalkDir::new(folder)
        .follow_links(true)
        .into_iter()
        .filter_entry(is_wanted)
    {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push((
                format!("{top}/{}", entry.path().strip_prefix(folder)?.display()),
                entry.path().to_owned(),
                entry.metadata()?.len(),
            ));
        }
    }
    Ok(files)
}

struct Pipe {
    sender: mpsc::Sender<Result<Vec<u8>>>,
    bar: ProgressBar,
}

impl Pipe {
    fn send_folder(&self, mut members: Vec<Member>, packing: Packing) -> Result<()> {
        if let Packing::Readings { pyrometer, packs } = packing {
            let truth: Vec<Member> = members
                .extract_if(.., |member| member.0.ends_with(EPISODES))
                .collect();
            let (chosen, others) = layout::select(members, |member| &member.0, pyrometer);
            let (layers, tables): (Vec<_>, Vec<_>) = chosen
                .into_iter()
                .partition(|member| packs && member.0.to_lowercase().ends_with(".pcd"));
            // The others go along empty, so that the import's report lists them.
            others
                .iter()
                .try_for_each(|(name, _, size)| self.send_member(name, &[], *size))?;
            layers.par_iter().try_for_each(|(name, path, size)| {
                self.send_member(
                    name,
                    &pack(path).map_err(|error| error.in_file(name))?,
                    *size,
                )
            })?;
            members = [tables, truth].concat();
        }
        members.into_iter().try_for_each(|(name, path, size)| {
            self.send(header(&name, size)?)?;
            // A file that has grown is cut at its listed size.
            if self.send_file(
                File::open(&path)
                    .map_err(|error| Error::from(error).in_file(&name))?
                    .take(size),
            )? < size
            {
                return Err(Error::internal("it shrank while it was read").in_file(&name));
            }
            self.send(padding(size).into())
        })
    }

    /// Sends a whole entry at once, so that several threads can.
    fn send_member(&self, name: &str, bytes: &[u8], stands_for: u64) -> Result<()> {
        self.bar.inc(stands_for);
        self.send(
            [
                &header(name, bytes.len() as u64)?,
                bytes,
                padding(bytes.len() as u64),
            ]
            .concat(),
        )
    }

    fn send_file(&self, mut file: impl Read) -> Result<u64> {
        let mut sent = 0;
        loop {
            let mut chunk = Vec::with_capacity(CHUNK);
            let length = file.by_ref().take(CHUNK as u64).read_to_end(&mut chunk)? as u64;
            if length == 0 {
                return Ok(sent);
            }
            self.send(chunk)?;
            self.bar.inc(length);
            sent += length;
        }
    }

    fn send(&self, bytes: Vec<u8>) -> Result<()> {
        self.sender
            .blocking_send(Ok(bytes))
            .map_err(Error::internal)
    }
}

fn pack(path: &Path) -> Result<Vec<u8>> {
    let mut frames = Vec::new();
    let header = read_text(
        &mut File::open(path)?,
        &ColumnNames::default(),
        &mut |_, _, block| packed::append(block, &mut frames),
    )?;
    packed::file(&header, &frames)
}

/// Only the header comes from the tar builder, which would copy a file in small pieces.
fn header(name: &str, size: u64) -> io::Result<Vec<u8>> {
    let (mut builder, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(size);
    builder.append_data(&mut header, name.trim_start_matches('/'), io::empty())?;
    Ok(builder.get_ref().clone())
}

fn padding(size: u64) -> &'static [u8] {
    &[0; 512][..(size.next_multiple_of(512) - size) as usize]
}
