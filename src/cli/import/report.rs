//! What an import prints when it has finished.

use serde::Serialize;

use crate::emission::ReadingCounts;
use crate::formats::warnings::ImportWarnings;
use crate::jobs::import_emission::EmissionImportReport;
use crate::jobs::import_frames::FrameImportReport;
use crate::store::datasets::DatasetSummary;

/// How many examples of each kind of warning are printed.
const MAX_EXAMPLES: u32 = 5;

/// The result of an import, as `--json` prints it.
#[derive(Serialize)]
pub struct ImportResult<R> {
    /// The whole dataset after the import.
    #[serde(flatten)]
    pub summary: DatasetSummary,
    /// What this import did.
    pub report: R,
}

/// The text for an import of frames into the dataset `name`.
pub fn describe_frames(name: &str, result: &ImportResult<FrameImportReport>) -> String {
    let ImportResult { summary, report } = result;
    let mut lines = vec![format!(
        "Added {} frames. {name} has {} in {} layers: {} labelled, {} porous.",
        report.added, summary.frames, summary.layers, summary.labelled, summary.porous
    )];

    let mut warn = |title, warnings| push_warnings(&mut lines, title, warnings);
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
    warn("Contradictions", &report.contradictions);
    warn("Skipped files", &report.skipped);
    lines.join("\n")
}

/// The text for an import of readings, or for a recut.
pub fn describe_emission(result: &ImportResult<EmissionImportReport>) -> String {
    let ImportResult { summary, report } = result;
    let dataset = &summary.dataset;
    let mark = if dataset.simulated { "simulated " } else { "" };
    let mut lines = vec![
        format!(
            "Cut {} readings into {} sections. {} has {} {mark}sections (parts: {}, layers: {}).",
            report.tally.readings,
            report.sections,
            dataset.name,
            summary.sections,
            summary.parts,
            summary.layers
        ),
        format!(
            "A section has {} readings, at {} Hz.",
            report.section_readings, report.sample_rate_hz
        ),
    ];
    push_dropped_readings(&mut lines, &report.tally);

    for scale in &report.scales {
        lines.push(format!(
            "Scale: {:.2} a mm ({})",
            scale.bits_per_mm, scale.source
        ));
    }
    if report.scales.is_empty() && report.files > 0 {
        lines.push("The readings have no positions.".into());
    }

    let mut warn = |title, warnings| push_warnings(&mut lines, title, warnings);
    warn(
        "Layers that lost most of their readings",
        &report.mostly_dropped,
    );
    warn("Gaps between layers", &report.missing_layers);
    warn("Parts without readings", &report.parts_without_readings);
    warn("Files that end in an unfinished row", &report.cut_short);
    warn("Duplicates", &report.duplicates);
    warn("Skipped files", &report.skipped);
    lines.join("\n")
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
