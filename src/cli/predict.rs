//! `meltwatch predict`: sends frames to the service, and prints a verdict for each.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use futures_util::{StreamExt, stream};
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde::Deserialize;

use super::client::Client;
use super::files;
use super::import::TemperatureScaleArguments;
use super::terminal::print_error_line;
use super::verdict_text::describe;
use crate::error::{Code, Error};
use crate::formats::archive::natural_key;
use crate::formats::counted;
use crate::formats::stack;
use crate::store::verdicts::Verdict;

const CONCURRENT_REQUESTS: usize = 16;

#[derive(clap::Args)]
pub struct Options {
    /// Frames, stacks of frames, or folders of them. With --json, each verdict is one line.
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    query: Query,
    #[command(flatten)]
    scale: TemperatureScaleArguments,
}

/// The flags that are passed on as each request's query parameters.
#[derive(clap::Args, serde::Serialize)]
struct Query {
    /// The version to use, as NAME@ALIAS or NAME/VERSION [default: the process's champion].
    #[arg(long)]
    model: Option<String>,
    /// Add the frames to this dataset, under their files' names.
    #[arg(long)]
    dataset: Option<String>,
    /// The part that the frames belong to. If one is named, the service keeps the frames.
    #[arg(long)]
    part: Option<String>,
    #[arg(long)]
    job: Option<String>,
    #[arg(long)]
    machine: Option<String>,
    /// Mark the frames as simulated.
    #[arg(long)]
    simulated: bool,
    /// Only try the model: the verdicts count for no part, and join no review queue.
    #[arg(long)]
    trial: bool,
}

struct FrameFile {
    path: PathBuf,
    /// The name that its frames keep: its path from the folder that was named, if one was.
    name: String,
}

/// The service's answer to a batch.
#[derive(Deserialize)]
struct VerdictBatch {
    verdicts: Vec<Verdict>,
}

/// Prints the verdicts in the order of the files. A file that fails does not stop the others, but
/// the command fails at the end.
pub(crate) async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let files = find_frames(&options.paths)?;
    let bar = client.custom_bar("{wide_bar} {pos}/{len}");
    bar.set_length(files.len() as u64);

    let mut outcomes = stream::iter(&files)
        .map(async |file| (&file.path, request_verdicts(client, options, file).await))
        .buffered(CONCURRENT_REQUESTS);
    let mut failures = 0;
    while let Some((file, outcome)) = outcomes.next().await {
        match outcome {
            Ok(verdicts) => bar.suspend(|| print_verdicts(client, file, &verdicts))?,
            Err(error) if affects_every_file(&error) => return Err(error),
            Err(error) => {
                bar.suspend(|| print_error_line(&format!("{}: {error:#}", file.display())));
                failures += 1;
            }
        }
        bar.inc(1);
    }

    ensure!(
        failures == 0,
        "{failures} of {} got no verdict",
        counted(files.len(), "file")
    );
    Ok(())
}

/// Replaces each folder among `paths` by its files, in natural order.
fn find_frames(paths: &[PathBuf]) -> anyhow::Result<Vec<FrameFile>> {
    let mut frames = Vec::new();
    for path in paths {
        if !path.is_dir() {
            let name = path.file_name().unwrap_or_default();
            frames.push(FrameFile {
                name: name.to_string_lossy().into_owned(),
                path: path.clone(),
            });
            continue;
        }
        let mut in_folder = files::list_paths(path)?;
        in_folder.sort_by_cached_key(|file| natural_key(&file.to_string_lossy()));
        frames.extend(in_folder.into_iter().map(|file| FrameFile {
            name: files::relative_name(path, &file),
            path: file,
        }));
    }
    Ok(frames)
}

/// The verdict on a frame, or those on the frames of a stack.
async fn request_verdicts(
    client: &Client,
    options: &Options,
    file: &FrameFile,
) -> anyhow::Result<Vec<Verdict>> {
    let name = &file.name;
    let bytes = tokio::fs::read(&file.path).await?;
    let request = |path: &[&str]| {
        client
            .process_request(Method::POST, path)
            .query(&options.query)
            .query(&options.scale)
            .query(&[("name", &name)])
    };

    if stack::frame_count(&bytes)? == 1 {
        let request = request(&["porosity", "predictions"]).body(bytes);
        return Ok(vec![client.fetch(request).await?]);
    }
    let form = Form::new().part("frame", Part::bytes(bytes).file_name(name.clone()));
    let request = request(&["porosity", "batches", "multipart"]).multipart(form);
    let batch: VerdictBatch = client.fetch(request).await?;
    Ok(batch.verdicts)
}

fn print_verdicts(client: &Client, file: &Path, verdicts: &[Verdict]) -> anyhow::Result<()> {
    for (verdict, number) in verdicts.iter().zip(1..) {
        let mut name = file.display().to_string();
        if verdicts.len() > 1 {
            name += &format!(", frame {number}");
        }
        client.print(verdict, &describe(&name, verdict))?;
    }
    Ok(())
}

fn affects_every_file(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref::<Error>().map(|error| error.code);
    matches!(
        code,
        Some(Code::NoModel | Code::Unavailable | Code::Unauthorized | Code::Forbidden)
    )
}
