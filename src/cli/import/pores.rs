//! `meltwatch import pores`: sends a CT pore list, and prints how it matches the dataset.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use reqwest::Method;

use super::overview::{push_first_rows, push_table};
use crate::cli::client::Client;
use crate::learn::metrics::Proportion;
use crate::limits;
use crate::monitor::whole_part::pores::{PartChoice, PoreImportReport};
use crate::volume::pores::{PlacementOptions, Pore, PoreReport};

/// How many of the unmatched pores are listed.
const SHOWN_UNMATCHED: usize = 10;

#[derive(clap::Args)]
pub struct Options {
    /// The dataset.
    name: String,
    /// A CSV or xlsx table with the columns x_mm, y_mm, z_mm, and diameter_mm or volume_mm3.
    file: PathBuf,
    /// The list's name. A list of the same name is replaced [default: the file's name, after any job and part].
    #[arg(long, value_name = "NAME")]
    list: Option<String>,
    #[command(flatten)]
    scanned_part: PartChoice,
    #[command(flatten)]
    placement: PlacementOptions,
    /// Say which column has which role, as in diameter=Feret. May repeat.
    #[arg(long = "column", value_name = "ROLE=HEADING")]
    columns: Vec<String>,
    /// Only show the match and what would change. It fails if the import would.
    #[arg(long)]
    dry_run: bool,
}

pub(crate) async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let path = &options.file;
    let unreadable = || format!("cannot read {}", path.display());
    let size = path.metadata().with_context(unreadable)?.len();
    let max_size = limits::PORE_LIST_BYTES;
    ensure!(
        size <= max_size as u64,
        "a pore list may have at most {max_size} bytes"
    );
    let file = std::fs::read(path).with_context(unreadable)?;

    let list = options
        .list
        .clone()
        .unwrap_or_else(|| default_name(options));
    let request = client
        .process_request(
            Method::PUT,
            &["datasets", &options.name, "pore-lists", &list],
        )
        .query(&options.scanned_part)
        .query(&options.placement)
        .query(&[("column", options.columns.join(";"))])
        .query(&[("dry_run", options.dry_run)])
        .body(file);
    let report: PoreImportReport = client.fetch(request).await?;

    client.print(&report, &describe(&report))?;
    match report.refusal {
        Some(error) => Err(error.into()),
        None => Ok(()),
    }
}

/// The list's name includes the job and the part, since each part's scan may have a file of the
/// same name.
fn default_name(options: &Options) -> String {
    let file_name = options
        .file
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let PartChoice { job, part } = &options.scanned_part;
    let words = [job.as_deref(), part.as_deref(), Some(&file_name)];
    let words: Vec<&str> = words.into_iter().flatten().collect();
    words.join("-").replace(['/', '\\', '@'], "_")
}

fn describe(import: &PoreImportReport) -> String {
    let mut lines = Vec::new();
    if let Some(table) = &import.table {
        push_table(&mut lines, table);
        if import.dry_run {
            push_first_rows(&mut lines, table);
        }
    }

    let list = &import.list;
    let PoreReport {
        pores,
        unmatched,
        radius_mm,
        ..
    } = list.report;
    let mark = if list.simulated { " (simulated)" } else { "" };
    lines.push(format!(
        "Pores{mark}: {pores}. Matched within {radius_mm:.2} mm: {}. Unmatched: {unmatched}. Left out as too small: {}.",
        pores - unmatched,
        import.too_small
    ));
    let unmatched = list.pores.iter().filter(|pore| !pore.matched);
    lines.extend(unmatched.take(SHOWN_UNMATCHED).map(describe_unmatched));

    if let Some(labels) = &import.labels {
        lines.push(format!(
            "Frames labelled bad: {} ({} were good). Labelled good: {}. Not scanned: {}.",
            labels.bad, labels.were_good, labels.good, labels.not_scanned
        ));
        if labels.kept_bad > 0 {
            lines.push(format!(
                "Frames that stay bad, though this list has no pore there: {}.",
                labels.kept_bad
            ));
        }
    }
    let place = if import.labels.is_some() {
        "in flagged frames"
    } else {
        "at regions"
    };
    push_detection(&mut lines, &list.report, place);

    lines.push(match (import.dry_run, import.replaces) {
        (true, true) => format!(
            "Nothing was stored. It would replace the list {}.",
            list.name
        ),
        (true, false) => "Nothing was stored.".into(),
        (false, true) => format!("Replaced the list {}.", list.name),
        (false, false) => format!("Stored the list {}.", list.name),
    });
    lines.join("\n")
}

fn describe_unmatched(pore: &Pore) -> String {
    let Pore {
        line,
        x_mm,
        y_mm,
        z_mm,
        diameter_mm,
        ..
    } = pore;
    format!("  unmatched: line {line}, {diameter_mm:.3} mm at ({x_mm:.2}, {y_mm:.2}, {z_mm:.2})")
}

fn push_detection(lines: &mut Vec<String>, report: &PoreReport, place: &str) {
    let (Some(detected), Some(chance), Some(p_value)) =
        (report.detected, report.chance, report.p_value)
    else {
        if report.pores > report.unmatched {
            lines.push("The pores' frames have no verdicts, so detection is not known.".into());
        }
        return;
    };
    lines.push(format!(
        "Pores {place}: {}. Chance would give {:.1}% (p = {p_value:.1e}).",
        describe_share(detected),
        100.0 * chance
    ));
    for class in &report.by_size {
        let sizes = match class.below_mm {
            Some(below_mm) => format!("{} to {below_mm} mm", class.from_mm),
            None => format!("from {} mm", class.from_mm),
        };
        if let Some(detected) = class.detected {
            lines.push(format!("  {sizes}: {}", describe_share(detected)));
        }
    }
}

fn describe_share(share: Proportion) -> String {
    let Proportion { count, total, .. } = share;
    let [low, high] = [share.low, share.high].map(|bound| 100.0 * bound);
    format!("{count} of {total} (95% interval: {low:.0} to {high:.0}%)")
}
