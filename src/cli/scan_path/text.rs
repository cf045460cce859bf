//! The reports on a scan path, as text for people.

use crate::cli::regions::region_table;
use crate::emission::layout::layer_range;
use crate::formats::counted;
use crate::monitor::scan_paths::report::{PathBasis, PathCorrection, PathPreview};
use crate::path_model::{Evenness, Extrapolation, Lesson};

/// At most this many regions, extrapolations and lessons are listed.
const SHOWN: usize = 15;

pub fn of_preview(preview: &PathPreview) -> String {
    let mut lines = describe_basis(&preview.basis);
    lines.extend(evenness_table(&[("Forecast", preview.forecast)]));

    let regions = &preview.regions;
    lines.push(format!("Regions in the forecast: {}.", regions.len()));
    lines.extend(region_table(&regions[..regions.len().min(SHOWN)]));
    lines.extend(describe_extrapolations(&preview.extrapolations));
    lines.join("\n")
}

pub fn of_correction(correction: &PathCorrection) -> String {
    let mut lines = describe_basis(&correction.basis);
    lines.extend(evenness_table(&[
        ("Planned", correction.before),
        ("Corrected", correction.after),
    ]));

    if correction.after.deviation > correction.before.deviation {
        lines.push("The corrected path is forecast to be LESS even than the planned one.".into());
    }

    let powers = &correction.powers;
    lines.push(format!(
        "These are forecasts. The powers run from {:.1} to {:.1} W in {}, with \
         {:.1}% of the planned energy.",
        powers.least_w,
        powers.greatest_w,
        counted(powers.vectors, "vector"),
        100.0 * powers.energy
    ));
    lines.push(format!(
        "Of the track, {:.1}% is at the lower bound of {}, and {:.1}% at the upper one of {}.",
        100.0 * powers.share_at_min,
        powers.min_power,
        100.0 * powers.share_at_max,
        powers.max_power
    ));
    lines.extend(describe_extrapolations(&correction.extrapolations));
    lines
        .push("Correction has been shown only in simulation. Qualify it on a coupon first.".into());
    lines.join("\n")
}

fn describe_basis(basis: &PathBasis) -> Vec<String> {
    let mark = if basis.simulated { " (simulated)" } else { "" };
    let mut lines = vec![
        format!(
            "Read {}: {}, {}, and {} with {:.2} m of track.",
            basis.format,
            counted(basis.parts.len(), "part"),
            layer_range(basis.first_layer, basis.last_layer),
            counted(basis.vector_count, "vector"),
            basis.track_mm / 1000.0
        ),
        format!(
            "The forecast is by {}/{}{mark}.",
            basis.model.name, basis.model.version
        ),
    ];
    lines.extend(basis.notes.iter().cloned());
    lines.extend(shorten(basis.lessons.iter().map(describe_lesson).collect()));
    lines
}

fn describe_lesson(lesson: &Lesson) -> String {
    let part = &lesson.part;
    let mut text = match (lesson.layers.first(), lesson.layers.last()) {
        (Some(&first), Some(&last)) => format!(
            "Part {part} has learned from its {}, with an emission {:+.1} from the forecast. \
             The pattern of the errors counts {:.0}%.",
            layer_range(first, last),
            lesson.offset,
            100.0 * lesson.trust
        ),
        _ => format!("Part {part} has no printed layer to learn from."),
    };
    if !lesson.skipped_layers.is_empty() {
        text += &format!(
            " Layers {:?} are left out, because they do not follow the forecast for the part's \
             power. If they were corrected, record the power with their readings.",
            lesson.skipped_layers
        );
    }
    text
}

/// A table with one row for each named forecast, and an empty line before and after it.
fn evenness_table(rows: &[(&str, Evenness)]) -> Vec<String> {
    let mut lines = vec![format!(
        "\n{:<10} {:>10} {:>20} {:>10}",
        "", "Mean", "Deviation over 1 ms", "Hot mm³"
    )];
    for (name, evenness) in rows {
        let Evenness {
            mean,
            deviation,
            hot_mm3,
        } = evenness;
        let hot = hot_mm3.map_or("unknown".into(), |mm3| format!("{mm3:.3}"));
        lines.push(format!(
            "{name:<10} {mean:>10.2} {deviation:>20.2} {hot:>10}"
        ));
    }
    lines.push(String::new());
    lines
}

fn describe_extrapolations(extrapolations: &[Extrapolation]) -> Vec<String> {
    if extrapolations.is_empty() {
        return vec!["All of the track lies within the range of the training data.".into()];
    }
    let describe = |outside: &Extrapolation| {
        let Extrapolation {
            part,
            reason,
            first_layer,
            last_layer,
            extent,
            ..
        } = outside;
        // It is rounded up, so that a small share does not show as 0.00%.
        let percent = (10_000.0 * outside.share).ceil() / 100.0;
        let layers = layer_range(*first_layer, *last_layer);
        format!(
            "The {reason} is outside the training data on {percent:.2}% of part {part}: \
             {layers}, x {:.1} to {:.1} mm, y {:.1} to {:.1} mm.",
            extent.left_mm, extent.right_mm, extent.bottom_mm, extent.top_mm
        )
    };
    shorten(extrapolations.iter().map(describe).collect())
}

/// Replaces the lines after the first [`SHOWN`] by their count.
fn shorten(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > SHOWN {
        let hidden = lines.split_off(SHOWN).len();
        lines.push(format!("--json has {hidden} more."));
    }
    lines
}
