//! `meltwatch export`: writes a whole table to a file or to the standard output.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use reqwest::{Method, Response};
use serde_json::json;

use super::client::Client;
use super::files;
use crate::formats::records::RecordFormat;

#[derive(clap::Args)]
pub struct Options {
    table: Table,
    #[command(flatten)]
    filter: Filter,
    /// The file to write [default: the standard output].
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// [default: parquet if the file ends in .parquet or .pq, and otherwise csv]
    #[arg(long)]
    format: Option<RecordFormat>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Table {
    /// The sections of an emission dataset.
    Sections,
    /// The frames of a porosity dataset, with their labels.
    Frames,
    /// The verdicts on frames.
    #[value(alias = "verdicts")]
    Predictions,
    /// The hot and cold regions of an emission dataset.
    Regions,
    /// The alarms of live layers.
    Alarms,
    /// The results of parts.
    Parts,
}

/// The flags that are passed on as query parameters.
#[derive(clap::Args, serde::Serialize)]
struct Filter {
    /// Needed for sections, frames and regions.
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
    /// Only this part; not for frames.
    #[arg(long)]
    part: Option<String>,
    /// Only this job; for predictions, alarms and parts.
    #[arg(long)]
    job: Option<String>,
}

impl Table {
    fn needs_dataset(self) -> bool {
        matches!(self, Self::Sections | Self::Frames | Self::Regions)
    }

    fn route(self) -> &'static str {
        match self {
            Self::Sections => "sections",
            Self::Frames => "frames",
            Self::Predictions => "verdicts",
            Self::Regions => "regions",
            Self::Alarms => "alarms",
            Self::Parts => "parts",
        }
    }
}

pub(crate) async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let format = match options.format {
        Some(format) => format,
        None => format_of(options.out.as_deref())?,
    };
    let is_binary = matches!(format, RecordFormat::Parquet);
    ensure!(
        options.out.is_some() || !(is_binary && io::stdout().is_terminal()),
        "Parquet is no text; give --out FILE"
    );
    match &options.filter.dataset {
        Some(dataset) => client.require_dataset(dataset).await?,
        None if options.table.needs_dataset() => bail!("this table needs --dataset NAME"),
        None => {}
    }

    let request = client
        .request(Method::GET, &["exports", options.table.route()])
        .query(&[
            ("process", client.process()),
            ("format", &format.to_string()),
        ])
        .query(&options.filter);
    let response = client.send(request).await?;
    let Some(path) = &options.out else {
        copy(response, &mut io::stdout()).await?;
        return Ok(());
    };

    let bytes = save(response, path)
        .await
        .with_context(|| format!("cannot write {}", path.display()))?;
    let text = format!("Wrote {bytes} bytes to {}.", path.display());
    client.print(
        &json!({ "path": path.to_string_lossy(), "bytes": bytes }),
        &text,
    )
}

fn format_of(path: Option<&Path>) -> anyhow::Result<RecordFormat> {
    let extension = path.and_then(Path::extension).unwrap_or_default();
    match extension.to_string_lossy().to_lowercase().as_str() {
        "parquet" | "pq" => Ok(RecordFormat::Parquet),
        "" | "csv" | "txt" => Ok(RecordFormat::Csv),
        other => {
            bail!("an export is csv or parquet, and not {other}; rename the file, or give --format")
        }
    }
}

async fn save(response: Response, path: &Path) -> anyhow::Result<usize> {
    let mut file = files::temporary_beside(path)?;
    let bytes = copy(response, &mut file).await?;
    file.persist(path)?;
    Ok(bytes)
}

async fn copy(mut response: Response, to: &mut impl Write) -> anyhow::Result<usize> {
    let mut bytes = 0;
    while let Some(chunk) = response.chunk().await.context("the export broke off")? {
        to.write_all(&chunk)?;
        bytes += chunk.len();
    }
    to.flush()?;
    Ok(bytes)
}
