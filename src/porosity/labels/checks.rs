//! Refusing a label table that would put the wrong labels on frames.

use super::names;
use super::table::{BAD_WORDS, FRAME, GOOD_WORDS, LABEL, LabelRow};
use crate::error::Result;
use crate::formats::table::{self, Table};
use crate::formats::{excerpt, units, unreadable};
use crate::porosity::Label;

/// A title may number one of these and then something else, as in `Layer 1: pass 2`. That is no legend.
const NUMBERED_THINGS: &[&str] = &["layer", "track", "part", "wall", "sample", "build", "job"];

/// Refuses a file in which any text gives 0 and 1 the opposite of their meanings here.
pub fn check_legend(bytes: &[u8]) -> Result<()> {
    let Some(legend) = table::find_row(bytes, is_reversed_legend)? else {
        return Ok(());
    };
    let detail = format!(
        "{} makes 1 good or 0 bad, but here 1 is a pore; \
         write the words good and bad, and remove that legend",
        excerpt(legend)
    );
    Err(unreadable(detail).in_field(LABEL.name))
}

fn is_reversed_legend(text: &str) -> bool {
    let text = text.to_lowercase().replace('"', "");
    text.match_indices(['=', ':']).any(|(sign, _)| {
        let mut words_before = text[..sign]
            .trim_end()
            .rsplit(|c: char| !c.is_alphanumeric());
        let meaning = text[sign + 1..].trim_start();
        let means = |words: &[&str]| words.iter().any(|word| meaning.starts_with(word));
        let digit = words_before.next();
        let thing = words_before.next().unwrap_or_default();
        if NUMBERED_THINGS.contains(&thing) && is_numbered(meaning) {
            return false;
        }
        match digit {
            Some("1") => means(GOOD_WORDS),
            Some("0") => means(BAD_WORDS) && !is_negated(meaning),
            _ => false,
        }
    })
}

/// Whether a number follows the first word of `text`, as in "pass 2".
fn is_numbered(text: &str) -> bool {
    let second_word = text.split(' ').nth(1).unwrap_or_default();
    second_word.starts_with(|first: char| first.is_ascii_digit())
}

/// Whether the first word of `text` has an ending that turns it around, as in "pore-free".
fn is_negated(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphabetic());
    let first = words.next().unwrap_or_default();
    first.ends_with("free") || words.next() == Some("free")
}

/// Refuses a column of frames that may only count the rows: one of numbers beside another column of
/// file names, or one with a vague heading in what looks like a CT scan's list of pores.
pub fn check_frame_column(table: &Table, rows: &[LabelRow]) -> Result<()> {
    let mapping = &table.mapping;
    let (Some(column), Some(first_row)) = (mapping.column(&FRAME), table.rows().next()) else {
        return Ok(());
    };
    let heading = &mapping.headings()[column.index];
    let advice = mapping.naming_advice(&FRAME);
    let refuse = |detail: String| Err(unreadable(detail).in_field(FRAME.name));
    if rows.iter().any(|row| names_frame_file(&row.frame)) {
        return Ok(());
    }

    let is_vague = !FRAME.stems.contains(&units::normalise(heading).as_str());
    for (index, other) in first_row.cells().enumerate() {
        let Some(other_heading) = mapping.headings().get(index) else {
            break;
        };
        let has_role = mapping.columns().iter().any(|column| column.index == index);
        let could_name_frames = names_frame_file(other)
            || (is_vague && (FRAME.is_near_miss(other_heading) || other.parse::<u64>().is_ok()));
        if could_name_frames && !has_role {
            return refuse(format!(
                "both {} and {} could name the frames; choose with {advice}",
                excerpt(heading),
                excerpt(other_heading)
            ));
        }
    }

    if is_vague && rows.iter().all(|row| row.label == Some(Label::Bad)) {
        return refuse(format!(
            "this looks like a list of pores, whose {} numbers pores and not frames; a label table \
             has a row for each frame. If it is one, name that column with {advice}",
            excerpt(heading)
        ));
    }
    Ok(())
}

fn names_frame_file(cell: &str) -> bool {
    let name = cell.to_lowercase();
    let has_extension = names::without_extension(&name) != name;
    has_extension
        || (name.starts_with("frame") && name.ends_with(|last: char| last.is_ascii_digit()))
}
