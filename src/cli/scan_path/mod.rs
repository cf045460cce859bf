//! `meltwatch preview --path` and `meltwatch correct`.

mod text;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;

use super::client::Client;
use super::files;
use crate::error::{Code, Error};
use crate::limits;
use crate::monitor::scan_paths::report::{PathCorrection, PathPreview};

/// A format that cannot name its origin gets a file with this added to its name.
const ORIGIN_SUFFIX: &str = ".origin.txt";

/// What a scan path's file may lack.
#[derive(clap::Args)]
pub struct ReadOptions {
    /// The power of vectors that have none [default, except in a table: the model's usual one].
    #[arg(long)]
    power_w: Option<f64>,
    /// The speed of vectors that have none [default, except in a table: the model's usual one].
    #[arg(long)]
    speed_mm_s: Option<f64>,
    /// Say which column of a table has which role, as in path.power_w=P. May repeat.
    #[arg(long = "column", value_name = "ROLE=HEADING")]
    columns: Vec<String>,
}

#[derive(clap::Args)]
pub struct CorrectOptions {
    /// A table of vectors, a Common Layer Interface file or an XYPT file.
    file: PathBuf,
    /// The file to write.
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The build so far, from whose last layers the forecast learns.
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
    /// The least power, as a multiple of the planned one, from 0.1 to 1 [default: 0.6].
    #[arg(long)]
    min_power: Option<f64>,
    /// The greatest power, as a multiple of the planned one, from 1 to 2 [default: 1.2].
    #[arg(long)]
    max_power: Option<f64>,
    /// The number of the layer, for a file of one layer that does not name it.
    #[arg(long, allow_negative_numbers = true)]
    layer: Option<i32>,
    /// Use this model instead of the champion: name@alias or name/version.
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    read: ReadOptions,
}

/// A scan path's file, and what goes with it to the service.
pub struct PathUpload<'a> {
    pub file: &'a Path,
    pub dataset: Option<&'a str>,
    pub layer: Option<i32>,
    pub model: Option<&'a str>,
    pub read: &'a ReadOptions,
}

impl PathUpload<'_> {
    fn request(&self, client: &Client, route: &str) -> RequestBuilder {
        let ReadOptions {
            power_w,
            speed_mm_s,
            columns,
        } = self.read;
        let column = (!columns.is_empty()).then(|| columns.join(";"));
        client
            .process_request(Method::POST, &["scan-paths", route])
            .query(&[("name", files::upload_name(self.file, 1))])
            .query(&[("dataset", self.dataset), ("model", self.model)])
            .query(&[("power_w", power_w), ("speed_mm_s", speed_mm_s)])
            .query(&[("layer", self.layer)])
            .query(&[("column", column)])
    }

    /// Sends the file, and names it in an error about its contents.
    async fn send<T: DeserializeOwned>(
        &self,
        client: &Client,
        request: RequestBuilder,
    ) -> anyhow::Result<T> {
        let contents = files::read(self.file).await?;
        ensure!(
            contents.len() <= limits::PATH_BYTES,
            "a scan path's file may have at most {} bytes",
            limits::PATH_BYTES
        );
        let name_file = |error: anyhow::Error| match error.downcast::<Error>() {
            Ok(error) if error.code == Code::InvalidFile => {
                error.in_file(&self.file.to_string_lossy()).into()
            }
            Ok(error) => error.into(),
            Err(error) => error,
        };
        client
            .fetch(request.body(contents))
            .await
            .map_err(name_file)
    }

    pub async fn preview(&self, client: &Client) -> anyhow::Result<()> {
        let request = self.request(client, "preview");
        let preview: PathPreview = self.send(client, request).await?;
        client.print(&preview, &text::of_preview(&preview))
    }
}

pub(crate) async fn correct(client: &Client, options: &CorrectOptions) -> anyhow::Result<()> {
    let CorrectOptions { file, out, .. } = options;
    ensure!(
        !is_same_file(file, out),
        "--out would replace the planned file; give another name"
    );
    ensure!(
        !origin_file(file).exists(),
        "{} says that this file has been corrected already; correct the planned file, or \
         delete that one if it is outdated",
        origin_file(file).display()
    );

    let upload = PathUpload {
        file,
        dataset: options.dataset.as_deref(),
        layer: options.layer,
        model: options.model.as_deref(),
        read: &options.read,
    };
    let request = upload.request(client, "correction").query(&[
        ("min_power", options.min_power),
        ("max_power", options.max_power),
    ]);
    let mut correction: PathCorrection = upload.send(client, request).await?;

    // The origin comes first, so that no failure leaves a corrected file without it.
    let mut written = format!("Wrote {}, {}", out.display(), correction.file.format);
    if !correction.file.names_origin {
        let origin_file = origin_file(out);
        let origin = format!("{}\n", correction.file.origin);
        write(&origin_file, origin.as_bytes())?;
        written += &format!(", and its origin to {}", origin_file.display());
    }
    let encoded = std::mem::take(&mut correction.file.base64);
    write(out, &BASE64_STANDARD.decode(encoded)?)?;

    let report = text::of_correction(&correction);
    client.print(&correction, &format!("{report}\n{written}."))
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    match (fs::canonicalize(first), fs::canonicalize(second)) {
        (Ok(first), Ok(second)) => first == second,
        _ => false,
    }
}

fn origin_file(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ORIGIN_SUFFIX);
    name.into()
}

fn write(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    files::write_atomically(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}
