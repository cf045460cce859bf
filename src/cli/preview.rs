//! `meltwatch preview`: prints the forecast of a layer that has not been scanned yet.

use reqwest::Method;

use super::client::Client;
use crate::emission::alarms::Band;
use crate::monitor::preview::Preview;

#[derive(clap::Args)]
pub struct Options {
    /// The dataset that holds the build so far.
    #[arg(long, value_name = "NAME")]
    dataset: String,
    #[arg(long)]
    part: String,
    /// The layer to forecast. Only the layers below it are used.
    #[arg(long, allow_negative_numbers = true)]
    layer: i32,
    /// Use this model instead of the champion: name@alias or name/version.
    #[arg(long)]
    model: Option<String>,
}

pub async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let layer = options.layer.to_string();
    let path = [
        "datasets",
        &options.dataset,
        "parts",
        &options.part,
        "layers",
        &layer,
        "preview",
    ];
    let request = client
        .process_request(Method::GET, &path)
        .query(&[("model", &options.model)]);
    let preview: Preview = client.fetch(request).await?;
    client.print(&preview, &describe(&preview, options.layer))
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
        "\nLayer {layer} of part {}{mark}, from {} layers below. It would be {}.",
        preview.part, preview.layers_below, preview.monitoring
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
