//! Recognising a column, and its unit, by its heading.
//!
//! Headings are compared in a normal form: in lower case, and with letters and digits only. In
//! that form a heading is a stem and then an optional unit, so `Height (mm)` and `height_mm` are
//! both the stem `height` and the unit `mm`.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::formats::{excerpt, unreadable};

/// The units in which a column may be given.
pub mod units {
    /// Names of units, each with the factor that converts a value in it to the first unit.
    pub type Units = &'static [(&'static str, f64)];

    /// For a column that is never converted. Any unit in brackets is ignored.
    pub const NONE: Units = &[];
    pub const MM: Units = &[
        ("mm", 1.0),
        ("um", 1e-3),
        // The micro sign and the Greek letter mu look alike, but are different characters.
        ("µm", 1e-3),
        ("μm", 1e-3),
        ("cm", 10.0),
        ("m", 1e3),
        ("in", 25.4),
    ];
    pub const SECONDS: Units = &[
        ("s", 1.0),
        ("sec", 1.0),
        ("secs", 1.0),
        ("seconds", 1.0),
        ("ms", 1e-3),
        ("min", 60.0),
    ];
}

/// The units by which a row of units is recognised, in normal form: `mm/s` is `mms`.
const COMMON_UNITS: &[&str] = &[
    "mm", "um", "µm", "μm", "cm", "m", "in", "s", "ms", "min", "w", "kw", "mms", "mmmin", "jmm3",
    "jmm³", "c", "degc", "k", "deg", "mv", "v", "au", "bit", "bits",
];

/// A column that a reader looks for.
pub struct ColumnSpec {
    /// The documented heading, which error messages use.
    pub name: &'static str,
    /// Every accepted heading, in lower case and without unit, spaces or punctuation. If a table
    /// has several of them, the earliest in this list is used.
    pub stems: &'static [&'static str],
    pub units: units::Units,
}

/// Where a column was found in one table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FoundColumn {
    pub index: usize,
    /// Converts the table's numbers to the column's first unit.
    pub factor: f64,
}

impl FoundColumn {
    pub fn unconverted(index: usize) -> Self {
        Self { index, factor: 1.0 }
    }
}

/// One of a column's [`units`].
#[derive(Clone, Copy)]
pub struct Unit {
    pub name: &'static str,
    /// Converts a value in this unit to the column's first unit.
    pub factor: f64,
}

/// How a heading matches a column.
struct HeadingMatch {
    /// The index of its stem. Lower is better.
    rank: usize,
    /// The factor of its unit, or `None` if that unit is unknown.
    factor: Option<f64>,
}

/// A heading of a table that matches a column.
struct Candidate<'a> {
    index: usize,
    heading: &'a str,
    matched: HeadingMatch,
}

impl ColumnSpec {
    /// Whether `heading` stands for this column, even if its unit is unknown.
    pub fn matches(&self, heading: &str) -> bool {
        self.match_heading(heading).is_some()
    }

    /// Finds the heading that matches this column best. It is an error if two match equally well,
    /// or if the best one has an unknown unit.
    pub fn find<'a>(&self, headings: impl Iterator<Item = &'a str>) -> Result<Option<FoundColumn>> {
        let mut candidates = Vec::new();
        for (index, heading) in headings.enumerate() {
            if let Some(matched) = self.match_heading(heading) {
                candidates.push(Candidate {
                    index,
                    heading,
                    matched,
                });
            }
        }
        candidates.sort_by_key(|candidate| candidate.matched.rank);

        let Some(best) = candidates.first() else {
            return Ok(None);
        };
        if let Some(second) = candidates.get(1)
            && second.matched.rank == best.matched.rank
        {
            let detail = format!(
                "both {} and {} could be this column",
                excerpt(best.heading),
                excerpt(second.heading)
            );
            return Err(unreadable(detail).in_field(self.name));
        }
        let Some(factor) = best.matched.factor else {
            return Err(self.unknown_unit(best.heading));
        };
        Ok(Some(FoundColumn {
            index: best.index,
            factor,
        }))
    }

    /// The known unit with which `heading` ends. The unit must follow one of this column's stems,
    /// or be a word of its own.
    pub fn unit_of(&self, heading: &str) -> Option<Unit> {
        let normal = normalise(heading);
        let after_stem = self
            .stems
            .iter()
            .filter_map(|stem| normal.strip_prefix(stem))
            .find_map(|suffix| self.unit_named(suffix));
        if after_stem.is_some() {
            return after_stem;
        }

        let (_, last_word) = heading.rsplit_once(['_', ' ', '/', '(', '['])?;
        self.unit_named(&normalise(last_word))
    }

    /// The error for a `heading` whose unit this column does not know.
    pub fn unknown_unit(&self, heading: &str) -> Error {
        let known: Vec<&str> = self.units.iter().map(|&(name, _)| name).collect();
        unreadable(format!("the unit is none of: {}", known.join(", "))).in_field(heading)
    }

    fn unit_named(&self, wanted: &str) -> Option<Unit> {
        let &(name, factor) = self.units.iter().find(|&&(name, _)| name == wanted)?;
        Some(Unit { name, factor })
    }

    /// A heading matches if it is a stem followed by nothing, by a known unit, or by anything in
    /// brackets.
    fn match_heading(&self, heading: &str) -> Option<HeadingMatch> {
        let normal = normalise(heading);
        let before_brackets = normalise(heading.split(['(', '[']).next()?);

        for (rank, &stem) in self.stems.iter().enumerate() {
            let Some(suffix) = normal.strip_prefix(stem) else {
                continue;
            };
            let factor = match self.unit_named(suffix) {
                Some(unit) => Some(unit.factor),
                None if before_brackets != stem => continue,
                None if suffix.is_empty() || self.units.is_empty() => Some(1.0),
                None => None,
            };
            return Some(HeadingMatch { rank, factor });
        }
        None
    }
}

/// Merges a row of units into the `headings` above it, so that `Height` over `mm` becomes
/// `Height (mm)`.
///
/// Returns `None` if `row_below` is not a row of units, or contradicts a unit in a heading.
pub fn with_units(headings: &[&str], row_below: &[&str]) -> Option<Vec<String>> {
    let has_unit = row_below
        .iter()
        .any(|cell| is_common_unit(&normalise(cell)));
    if !has_unit {
        return None;
    }

    let mut merged = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        let cell = row_below.get(index).copied().unwrap_or_default();
        merged.push(with_unit(heading, cell)?);
    }
    Some(merged)
}

fn with_unit(heading: &str, cell_below: &str) -> Option<String> {
    let unit = normalise(cell_below);
    let unit_in_heading = heading
        .match_indices(['_', '(', '['])
        .map(|(start, _)| normalise(&heading[start..]))
        .find(|suffix| is_common_unit(suffix));
    if unit.is_empty() || unit_in_heading.as_ref() == Some(&unit) {
        return Some(heading.to_owned());
    }

    let looks_like_unit = is_common_unit(&unit) || cell_below.starts_with(['(', '[']);
    if looks_like_unit && unit_in_heading.is_none() {
        return Some(format!("{heading} ({unit})"));
    }
    None
}

fn is_common_unit(normal: &str) -> bool {
    COMMON_UNITS.contains(&normal)
}

/// The normal form of a heading or a unit.
fn normalise(text: &str) -> String {
    text.chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
