//! `meltwatch regions` and `meltwatch cells`: a build's regions, and the size of the cells behind them.

use reqwest::Method;
use serde_json::{Value, json};

use super::client::Client;
use crate::monitor::whole_part::regions::{CheckedPart, RegionList};
use crate::volume::Region;

/// How many regions are shown, unless they are printed as JSON.
const DEFAULT_SHOWN_REGIONS: u32 = 25;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_name = "NAME")]
    dataset: String,
    /// Only this part.
    #[arg(long)]
    part: Option<String>,
    /// How many to list [default: 25, and 10,000 with --json].
    #[arg(long)]
    limit: Option<u32>,
}

#[derive(clap::Args)]
pub struct CellOptions {
    #[arg(long, value_name = "NAME")]
    dataset: String,
    /// The side of a cell, from 0.1 to 20.
    #[arg(long, required_unless_present = "automatic")]
    size_mm: Option<f32>,
    /// Choose a size that suits the readings.
    #[arg(long, conflicts_with = "size_mm")]
    automatic: bool,
}

pub(crate) async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let default_limit = (!client.prints_json()).then_some(DEFAULT_SHOWN_REGIONS);
    let request = client
        .process_request(Method::GET, &["datasets", &options.dataset, "regions"])
        .query(&[("part", &options.part)])
        .query(&[("limit", options.limit.or(default_limit))]);
    let list: RegionList = client.fetch(request).await?;
    client.print(&list, &describe(&list))
}

pub(crate) async fn set_cell_size(client: &Client, options: &CellOptions) -> anyhow::Result<()> {
    let dataset = &options.dataset;
    let request = client
        .process_request(Method::PUT, &["datasets", dataset, "cell-size"])
        .json(&json!({ "cell_mm": options.size_mm }));
    let size: Value = client.fetch(request).await?;
    client.print(
        &size,
        &format!(
            "The cells of {dataset} are now {} mm wide.",
            size["cell_mm"]
        ),
    )
}

/// The lines of a table, with an empty one after it. There are none without any `regions`.
pub fn region_table(regions: &[Region]) -> Vec<String> {
    if regions.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![format!(
        "{:>6} {:>5} {:>12} {:>8} {:>8} {:>16} {:>11} {:>8}",
        "Part", "Kind", "Layers", "x mm", "y mm", "Extent mm", "Volume mm³", "Excess"
    )];
    lines.extend(regions.iter().map(describe_region));
    lines.push(String::new());
    lines
}

fn describe(list: &RegionList) -> String {
    let mut lines = region_table(&list.items);
    let checked_layers: usize = list.parts.iter().map(|part| part.checked_layers).sum();
    let cell_mm = list
        .parts
        .iter()
        .map(|part| part.cell_mm)
        .fold(0.0, f32::max);
    let mark = if list.simulated { " (simulated)" } else { "" };
    let mut totals = format!(
        "Regions{mark}: {}. Layers checked: {checked_layers}, in cells of {cell_mm} mm.",
        list.total
    );
    if list.items.len() < list.total {
        totals += &format!(
            " These are the worst {}; --limit shows more.",
            list.items.len()
        );
    }
    lines.push(totals);
    lines.extend(list.parts.iter().filter_map(describe_gaps));
    lines.join("\n")
}

fn describe_region(region: &Region) -> String {
    let Region {
        part,
        kind,
        x_mm,
        y_mm,
        extent,
        volume_mm3,
        ..
    } = region;
    let layers = if region.first_layer == region.last_layer {
        region.first_layer.to_string()
    } else {
        format!("{} to {}", region.first_layer, region.last_layer)
    };
    let width_mm = extent.right_mm - extent.left_mm;
    let depth_mm = extent.top_mm - extent.bottom_mm;
    let extent = format!("{width_mm:.1} × {depth_mm:.1}");
    let percent = 100.0 * region.excess;
    let remark = if region.over_limit == Some(true) {
        "  over the limit"
    } else {
        ""
    };
    format!(
        "{part:>6} {kind:>5} {layers:>12} {x_mm:>8.2} {y_mm:>8.2} {extent:>16} {volume_mm3:>11.3} \
         {percent:>+7.1}%{remark}"
    )
}

fn describe_gaps(part: &CheckedPart) -> Option<String> {
    let name = &part.part;
    if part.checked_layers == 0 {
        return Some(format!(
            "Part {name} was not checked, since it has no cells."
        ));
    }
    let lowest = part.unchecked_layers.first()?;
    let count = part.unchecked_layers.len();
    Some(format!(
        "Layers of part {name} without cells, and so not checked: {count}, from layer {lowest} on."
    ))
}
