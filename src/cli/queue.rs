//! `meltwatch queue`: lists the places that are most worth a CT scan.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use reqwest::Method;

use super::client::Client;
use super::verdict_text::describe;
use crate::formats::spreadsheet::{csv_line, text_cell};
use crate::store::Page;
use crate::store::verdicts::Verdict;

/// The label table that `--out` writes. An import ignores the score, the job and the part.
const TABLE_HEADER: &str =
    "frame,label,pore_size_mm,layer,time_s,x_mm,y_mm,z_mm,score,job,part,input_sha256\n";

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    query: Query,
    /// Also write the places as a label table, to fill in and import. The file must be new.
    #[arg(long, value_name = "FILE", requires = "dataset")]
    out: Option<PathBuf>,
}

/// The flags that are passed on as query parameters.
#[derive(clap::Args, serde::Serialize)]
struct Query {
    /// Only the frames that were sent to this dataset.
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
    #[arg(long)]
    job: Option<String>,
    #[arg(long)]
    part: Option<String>,
    #[arg(long)]
    machine: Option<String>,
    /// How many places to list.
    #[arg(long, default_value_t = 25)]
    limit: u32,
}

/// Prints the verdicts without a CT result, the likeliest pore first.
pub(crate) async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    if let Some(dataset) = &options.query.dataset {
        client.require_dataset(dataset).await?;
    }
    let request = client
        .request(Method::GET, &["porosity", "predictions"])
        .query(&[
            ("process", client.process()),
            ("order", "score"),
            ("to_scan", "true"),
        ])
        .query(&options.query);
    let page: Page<Verdict> = client.fetch(request).await?;

    let table_path = options.out.as_ref().filter(|_| !page.items.is_empty());
    if let Some(path) = table_path {
        write_table(path, &page.items)
            .with_context(|| format!("cannot create {}", path.display()))?;
    }
    client.print(&page, &describe_queue(&page.items))?;

    if let Some(path) = table_path
        && let Some(dataset) = &options.query.dataset
    {
        let path = path.display();
        client.note(&format!(
            "Write good or bad into the column label of {path}. Then run: meltwatch import frames \
             {dataset} --labels {path}"
        ))?;
    }
    Ok(())
}

fn describe_queue(verdicts: &[Verdict]) -> String {
    if verdicts.is_empty() {
        return "No verdict of these waits for a CT result. Frames get verdicts from `meltwatch \
                watch --frames` and `meltwatch predict`, but not from an import."
            .into();
    }
    let mut text = String::new();
    for (verdict, rank) in verdicts.iter().zip(1..) {
        let place = describe_place(verdict);
        text += &format!("{rank:>3}. {}\n", describe(&place, verdict));
    }
    text
}

/// The frame's name, and whatever is known of where it was taken.
fn describe_place(verdict: &Verdict) -> String {
    let mut facts = vec![frame_name(verdict)];
    if let Some(job) = &verdict.origin.job {
        facts.push(format!("job {job}"));
    }
    if let Some(part) = &verdict.origin.part {
        facts.push(format!("part {part}"));
    }

    let position = verdict.position;
    if let Some(layer) = position.layer {
        facts.push(format!("layer {layer}"));
    }
    let coordinates = [
        ("x", position.x_mm),
        ("y", position.y_mm),
        ("z", position.z_mm),
    ];
    for (axis, value) in coordinates {
        if let Some(value) = value {
            facts.push(format!("{axis} {value:.2} mm"));
        }
    }
    facts.join(", ")
}

/// The name under which a dataset holds the verdict's frame.
fn frame_name(verdict: &Verdict) -> String {
    let name = verdict.frame_name.as_ref().or(verdict.name.as_ref());
    name.cloned().unwrap_or_else(|| verdict.id.to_string())
}

/// An existing file may hold labels that somebody typed, so it is never replaced.
fn write_table(path: &Path, verdicts: &[Verdict]) -> anyhow::Result<()> {
    let mut table = String::from(TABLE_HEADER);
    table.extend(verdicts.iter().map(table_row));
    let mut file = File::create_new(path)?;
    file.write_all(table.as_bytes())?;
    Ok(())
}

fn table_row(verdict: &Verdict) -> String {
    let position = verdict.position;
    let numbers = [
        position.layer.map(f64::from),
        position.time_s,
        position.x_mm,
        position.y_mm,
        position.z_mm,
        verdict.score,
    ];
    let texts = [&verdict.origin.job, &verdict.origin.part];

    // With `./`, the name is the frame's whole path. So a namesake in a folder cannot fit it, and a
    // spreadsheet cannot take it for a number or a formula.
    let mut cells = vec![text_cell(&format!("./{}", frame_name(verdict)))];
    // The label and the pore's size are left for the user to fill in.
    cells.extend([String::new(), String::new()]);
    cells.extend(numbers.map(|number| number.map(|number| number.to_string()).unwrap_or_default()));
    cells.extend(texts.map(|text| text.as_deref().map(text_cell).unwrap_or_default()));
    cells.push(text_cell(&verdict.input_sha256.0));
    csv_line(cells.into_iter())
}
