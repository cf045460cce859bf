//! What an import prints when it has finished.

use serde::Serialize;

use super::overview::push_tables;
use crate::emission::ReadingCounts;
use crate::formats::counted;
use crate::formats::warnings::ImportWarnings;
use crate::jobs::import_emission::EmissionImportReport;
use crate::jobs::import_frames::FrameImportReport;
use crate::jobs::import_overview::ImportOverview;
use crate::store::datasets::DatasetSummary;

/// How many examples of each kind of warning are printed.
const MAX_EXAMPLES: u32 = 5;
const DRY_RUN: &str = "Dry run: nothing was stored.";

/// The result of an import, as `--json` prints it.
#[derive(Serialize)]
pub struct ImportResult<R> {
    /// The whole dataset after the import. A dry run has none.
    #[serde(flatten)]
    pub summary: Option<DatasetSummary>,
    /// What this import did.
    pub report: R,
}

/// The text for an import of frames.
pub fn describe_frames(result: &ImportResult<FrameImportReport>) -> String {
    let ImportResult { summary, report } = result;
    let overview = &report.overview;
    if overview.refusal.is_some() {
        return describe_refused(overview);
    }

    let added = counted(report.added, "frame");
    let headline = match summary {
        Some(summary) => format!(
            "Added {added}{}. {} has {} in {}: {} labelled, {} porous.",
            changes_clause(overview),
            summary.dataset.name,
            summary.frames,
            counted(summary.layers, "layer"),
            summary.labelled,
            summary.porous
        ),
        None => format!("{DRY_RUN} The import would add {added}."),
    };
    let mut lines = vec![headline];
    push_tables(&mut lines, overview);

    let mut warn = |title, warnings| push_warnings(&mut lines, title, warnings);
    warn("Contradictions", &report.contradictions);
    warn("Unused files", &report.skipped);
    warn("Changes", &overview.changes);
    warn("Notes", &overview.notes);
    warn("Unlabelled frames", &report.unlabelled);
    warn("Labels without a frame", &report.labels_without_frame);
    warn("Duplicates", &report.duplicates);
    warn(
        "Frames without a simulated pool",
        &report.frames_without_simulation,
    );
    warn(
        "Simulated pools without a frame",
        &report.simulations_without_frame,
    );
    lines.join("\n")
}

/// The text for an import of readings, or for a recut.
pub fn describe_emission(result: &ImportResult<EmissionImportReport>) -> String {
    let ImportResult { summary, report } = result;
    let overview = &report.overview;
    if overview.refusal.is_some() {
        return describe_refused(overview);
    }

    let mut lines = vec![emission_headline(summary.as_ref(), report)];
    if report.files > 0 {
        push_cutting(&mut lines, report);
    }
    push_tables(&mut lines, overview);

    let mut warn = |title, warnings| push_warnings(&mut lines, title, warnings);
    warn("Unused files", &report.skipped);
    warn("Changes", &overview.changes);
    warn("Notes", &overview.notes);
    warn("Rows that were skipped", &report.skipped_rows);
    warn(
        "Layers that lost most of their readings",
        &report.mostly_dropped,
    );
    warn("Gaps between layers", &report.missing_layers);
    warn("Parts without readings", &report.parts_without_readings);
    warn("Files that end in an unfinished row", &report.cut_short);
    warn("Duplicates", &report.duplicates);
    lines.join("\n")
}

/// The text for a dry run that was refused. The refusal itself follows as the command's error.
fn describe_refused(overview: &ImportOverview) -> String {
    let mut lines = vec![format!("{DRY_RUN} The import would fail.")];
    push_tables(&mut lines, overview);

    let mut unused = ImportWarnings::default();
    for file in &overview.file_roles {
        if file.role.is_none() {
            unused.warn(file.to_string());
        }
    }
    push_warnings(&mut lines, "Unused files", &unused);
    lines.join("\n")
}

/// The end of a sentence that says what was added.
fn changes_clause(overview: &ImportOverview) -> String {
    match overview.changes.count {
        0 => String::new(),
        1 => ", and made 1 change".into(),
        count => format!(", and made {count} changes"),
    }
}

fn emission_headline(summary: Option<&DatasetSummary>, report: &EmissionImportReport) -> String {
    let cut = format!(
        "{} readings into {} sections",
        report.tally.readings, report.sections
    );
    let has_readings = report.files > 0;
    let Some(summary) = summary else {
        if has_readings {
            return format!("{DRY_RUN} The import would cut {cut}.");
        }
        return format!("{DRY_RUN} The import would add no readings.");
    };

    let outcome = if has_readings {
        format!("Cut {cut}")
    } else {
        "Added no readings".into()
    };
    let dataset = &summary.dataset;
    let mark = if dataset.simulated { "simulated " } else { "" };
    format!(
        "{outcome}{}. {} has {} {mark}sections (parts: {}, layers: {}).",
        changes_clause(&report.overview),
        dataset.name,
        summary.sections,
        summary.parts,
        summary.layers
    )
}

/// Adds the lines that say how the readings were cleaned and cut.
fn push_cutting(lines: &mut Vec<String>, report: &EmissionImportReport) {
    lines.push(format!(
        "A section has {} readings, at {} Hz.",
        report.section_readings, report.sample_rate_hz
    ));
    push_dropped_readings(lines, &report.tally);

    for scale in &report.scales {
        lines.push(format!(
            "Scale: {:.2} a mm ({})",
            scale.bits_per_mm, scale.source
        ));
    }
    if report.scales.is_empty() {
        lines.push("The readings have no positions.".into());
    }
}

/// Adds a line for each reason for which cleaning dropped any readings.
fn push_dropped_readings(lines: &mut Vec<String>, tally: &ReadingCounts) {
    let dropped = [
        (tally.parked, "parked"),
        (tally.turning, "turning"),
        (tally.travelling, "travelling with the beam off"),
        (tally.dark, "dark starts of tracks"),
        (tally.flagged, "marked off by the machine"),
        (tally.excluded, "outside the manual regions"),
        (tally.remainder, "left over at the ends of layers"),
    ];
    for (count, reason) in dropped {
        if count > 0 {
            let percent = 100.0 * count as f64 / tally.readings as f64;
            lines.push(format!("  dropped {count} ({percent:.1}%) {reason}"));
        }
    }
}

/// Adds the count and the first examples of one kind of warning, if there are any.
fn push_warnings(lines: &mut Vec<String>, title: &str, warnings: &ImportWarnings) {
    if warnings.count == 0 {
        return;
    }
    lines.push(format!("{title}: {}", warnings.count));
    for example in warnings.examples.iter().take(MAX_EXAMPLES as usize) {
        lines.push(format!("  {example}"));
    }
    if warnings.count > MAX_EXAMPLES {
        lines.push("  …".into());
    }
}
