//! `meltwatch preview`: prints the forecast of a layer that has not been scanned yet, or of a scan path.

use std::path::PathBuf;

use anyhow::bail;
use reqwest::Method;

use super::client::Client;
use super::scan_path::{PathUpload, ReadOptions};
use crate::emission::alarms::Band;
use crate::formats::counted;
use crate::monitor::preview::Preview;

#[derive(clap::Args)]
pub struct Options {
    /// Forecast this scan path: a table of vectors, a Common Layer Interface file or an XYPT file.
    #[arg(long, value_name = "FILE")]
    path: Option<PathBuf>,
    /// The dataset that holds the build so far.
    #[arg(long, value_name = "NAME", required_unless_present = "path")]
    dataset: Option<String>,
    #[arg(long, required_unless_present = "path", conflicts_with_all = ["path", "ReadOptions"])]
    part: Option<String>,
    /// The layer to forecast, from the layers below it. With --path, the number of a file's only layer.
    #[arg(long, allow_negative_numbers = true, required_unless_present = "path")]
    layer: Option<i32>,
    /// Use this model instead of the champion: name@alias or name/version.
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    read: ReadOptions,
}

pub(crate) async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    if let Some(file) = &options.path {
        let upload = PathUpload {
            file,
            dataset: options.dataset.as_deref(),
            layer: options.layer,
            model: options.model.as_deref(),
            read: &options.read,
        };
        return upload.preview(client).await;
    }

    let (Some(dataset), Some(part), Some(layer)) = (&options.dataset, &options.part, options.layer)
    else {
        bail!("give --path, or all of --dataset, --part and --layer");
    };
    let number = layer.to_string();
    let route = [
        "datasets", dataset, "parts", part, "layers", &number, "preview",
    ];
    let request = client
        .process_request(Method::GET, &route)
        .query(&[("model", &options.model)]);
    let preview: Preview = client.fetch(request).await?;
    client.print(&preview, &describe(&preview, layer))
}

/// A table with one row for each section, and notes on how far it can be trusted.
fn describe(preview: &Preview, layer: i32) -> String {
    let mut lines = vec![format!(
        "{:>7} {:>10} {:>10} {:>10}",
        "Section", "Mean", "Low", "High"
    )];
    for (index, Band { mean, low, high }) in preview.sections.iter().enumerate() {
        lines.push(format!("{index:>7} {mean:>10.2} {low:>10.2} {high:>10.2}"));
    }

    let mark = if preview.simulated {
        " (simulated)"
    } else {
        ""
    };
    lines.push(format!(
        "\nLayer {layer} of part {}{mark}, from {} below. It would be {}.",
        preview.part,
        counted(preview.layers_below, "layer"),
        preview.monitoring
    ));

    let percent = 100.0 * preview.coverage;
    lines.push(match &preview.model {
        Some(_) => format!("The band is calibrated to hold {percent:.0}% of the sections."),
        None => format!(
            "The band aims at {percent:.0}% of the sections, but no model has calibrated it."
        ),
    });
    lines.join("\n")
}
