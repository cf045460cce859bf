//! Recognising a column, and its unit, by its heading.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::formats::{excerpt, unreadable};

/// Spellings of units, each with the factor that converts it to the first.
pub mod units {
    pub type Units = &'static [(&'static str, f64)];

    pub const NONE: Units = &[];
    pub const MM: Units = &[
        ("mm", 1.0),
        ("um", 1e-3),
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

pub struct Column {
    /// The documented heading.
    pub name: &'static str,
    /// Every accepted heading, in lower case, without unit, spaces or punctuation; the best first.
    pub stems: &'static [&'static str],
    pub units: units::Units,
}

/// A column's place in one table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub index: usize,
    pub factor: f64,
}

impl Field {
    pub fn unconverted(index: usize) -> Self {
        Self { index, factor: 1.0 }
    }
}

impl Column {
    pub fn is_named(&self, heading: &str) -> bool {
        self.rank(heading).is_some()
    }

    /// The best-fitting of `headings`.
    pub fn find<'a>(&self, headings: impl Iterator<Item = &'a str>) -> Result<Option<Field>> {
        let mut found: Vec<_> = headings
            .enumerate()
            .filter_map(|(index, heading)| Some((self.rank(heading)?, index, heading)))
            .collect();
        found.sort_by_key(|((rank, _), ..)| *rank);
        match found[..] {
            [] => Ok(None),
            [((a, _), _, first), ((b, _), _, second), ..] if a == b => Err(unreadable(format!(
                "both {} and {} could be this column",
                excerpt(first),
                excerpt(second)
            ))
            .in_field(self.name)),
            [((_, Some(factor)), index, _), ..] => Ok(Some(Field { index, factor })),
            [(_, _, heading), ..] => Err(self.unknown_unit(heading)),
        }
    }

    /// The known unit with which `heading` ends, and its factor. It follows a usual heading, or is a word
    /// of its own.
    pub fn unit_of(&self, heading: &str) -> Option<(&'static str, f64)> {
        let whole = squeeze(heading);
        let after_stems = self
            .stems
            .iter()
            .filter_map(|stem| whole.strip_prefix(stem));
        let last_word = heading
            .rsplit_once(['_', ' ', '/', '(', '['])
            .map(|(_, word)| squeeze(word));
        after_stems
            .chain(last_word.as_deref())
            .find_map(|unit| self.units.iter().copied().find(|(known, _)| *known == unit))
    }

    pub fn unknown_unit(&self, heading: &str) -> Error {
        let known: Vec<&str> = self.units.iter().map(|(unit, _)| *unit).collect();
        unreadable(format!("the unit is none of: {}", known.join(", "))).in_field(heading)
    }

    /// Which stem `heading` has, and its unit's factor unless the unit is unknown.
    fn rank(&self, heading: &str) -> Option<(usize, Option<f64>)> {
        let (whole, before_brackets) =
            (squeeze(heading), squeeze(heading.split(['(', '[']).next()?));
        self.stems.iter().enumerate().find_map(|(rank, stem)| {
            let unit = whole.strip_prefix(stem)?;
            match self.units.iter().find(|known| known.0 == unit) {
                Some(known) => Some((rank, Some(known.1))),
                None if before_brackets == *stem => Some((
                    rank,
                    (unit.is_empty() || self.units.is_empty()).then_some(1.0),
                )),
                None => None,
            }
        })
    }
}

/// `headings` with the units that the row `below` them gives, if it is a row of units and agrees with them.
pub fn with_units(headings: &[&str], below: &[&str]) -> Option<Vec<String>> {
    const USUAL: &str =
        "mm um µm μm cm m in s ms min w kw mms mmmin jmm3 jmm³ c degc k deg mv v au bit bits";
    let is_usual = |unit: &str| USUAL.split(' ').any(|usual| usual == unit);
    let join = |(index, heading): (usize, &&str)| {
        let cell = below.get(index).unwrap_or(&"");
        let own = heading
            .match_indices(['_', '(', '['])
            .map(|(at, _)| squeeze(&heading[at..]))
            .find(|tail| is_usual(tail));
        match squeeze(cell) {
            unit if unit.is_empty() || own.as_ref() == Some(&unit) => Some((*heading).to_owned()),
            unit if own.is_none() && (is_usual(&unit) || cell.starts_with(['(', '['])) => {
                Some(format!("{heading} ({unit})"))
            }
            _ => None,
        }
    };
    below
        .iter()
        .any(|cell| is_usual(&squeeze(cell)))
        .then(|| headings.iter().enumerate().map(join).collect())?
}

fn squeeze(heading: &str) -> String {
    heading
        .chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
