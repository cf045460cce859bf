//! What the lines above a grid say about the unit of its numbers.
//!
//! Such lines also hold settings with units of their own, as in `Ambient (K): 293`. So statements
//! are ranked, and only those of the highest rank count.

use crate::error::{Error, Result};
use crate::formats::number::DecimalMark;
use crate::formats::units::{LENGTH, TEMPERATURE, Unit, normalise};
use crate::formats::{excerpt, unreadable};

/// The keys of a line that declares the unit, such as `Units = Counts`, in their normal form.
const UNIT_KEYS: &[&str] = &[
    "unit",
    "units",
    "einheit",
    "unité",
    "dataunit",
    "dataunits",
    "tempunit",
    "temperatureunit",
    "temperatureunits",
    "temperatureinheit",
];

/// Words for what cameras export in place of °C, K or °F.
const OTHER_QUANTITIES: &[&str] = &[
    "counts",
    "adu",
    "dn",
    "mv",
    "volts",
    "radiance",
    "irradiance",
    "intensity",
    "rankine",
    "decikelvin",
    "centikelvin",
    "millikelvin",
];

/// The copyright sign, as it is often typed. It would pass for Celsius.
const COPYRIGHT_SIGN: &str = "(c)";

const FIELD_SEPARATORS: [char; 6] = [',', ';', '\t', '|', ':', '='];
/// A unit is stated near the start of a line, so the rest of a long header is not searched.
const MAX_SEARCHED_BYTES: usize = 256;

/// How surely a line speaks of the pixels, from least to most.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Rank {
    /// The unit of a single number, as in `Refl. temp.: 68 °F`.
    Setting,
    /// As in `Temperature in K`.
    Title,
    /// As in `Unit: K`.
    Declaration,
}

struct Statement {
    rank: Rank,
    /// `None` for something that is no temperature.
    unit: Option<&'static Unit>,
}

/// The statements of the highest rank so far.
struct Strongest {
    statement: Statement,
    line_number: u64,
    line: String,
    is_contradicted: bool,
}

/// Collects what the titles of one grid say.
#[derive(Default)]
pub struct Titles(Option<Strongest>);

impl Titles {
    pub fn read(&mut self, line: &str, line_number: u64) {
        let line = &line[..line.floor_char_boundary(MAX_SEARCHED_BYTES)];
        let Some(statement) = Statement::find(&without_false_units(line)) else {
            return;
        };
        match &mut self.0 {
            Some(known) if known.statement.rank > statement.rank => {}
            Some(known) if known.statement.rank == statement.rank => {
                known.is_contradicted |= known.statement.unit != statement.unit;
            }
            _ => {
                self.0 = Some(Strongest {
                    statement,
                    line_number,
                    line: excerpt(line),
                    is_contradicted: false,
                });
            }
        }
    }

    /// The unit of the pixels, if one is stated. FLIR's programs state none, but write pixels and
    /// settings in the same unit.
    pub fn unit(&self, is_from_flir: bool) -> Result<Option<&'static Unit>> {
        let Some(known) = &self.0 else {
            return Ok(None);
        };
        let Some(unit) = known.statement.unit else {
            return Err(known.refusal("says that the numbers are not in °C, K or °F"));
        };

        let is_about_pixels = known.statement.rank > Rank::Setting || is_from_flir;
        if known.is_contradicted || (!is_about_pixels && unit.needs_conversion()) {
            return Err(known.refusal("leaves the unit of the pixels unclear"));
        }
        Ok(is_about_pixels.then_some(unit))
    }
}

impl Strongest {
    fn refusal(&self, problem: &str) -> Error {
        let advice = match self.statement.rank {
            Rank::Declaration => "export temperatures in one unit",
            _ => "if they are temperatures, state their unit in a line such as \"Unit: °C\"",
        };
        unreadable(format!("{} {problem}; {advice}", self.line)).at_line(self.line_number)
    }
}

impl Statement {
    fn find(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line
            .split(FIELD_SEPARATORS)
            .map(|field| field.trim().trim_matches('"'))
            .filter(|field| !normalise(field).is_empty())
            .collect();
        let (key, values) = fields.split_first()?;

        if UNIT_KEYS.contains(&normalise(key).as_str()) && !values.is_empty() {
            return Self::declared(values[0]);
        }
        // A row of units above the columns, or a unit alone.
        if let Some(unit) = TEMPERATURE.unit(key)
            && values.iter().all(|value| value == key)
        {
            return Some(Self::of(Rank::Title, unit));
        }

        let is_setting = !values.is_empty() && values.iter().all(|value| is_number(value));
        let rank = if is_setting {
            Rank::Setting
        } else {
            Rank::Title
        };
        Self::in_prose(line, rank)
    }

    /// Reads the value of a declaration. Whatever is no temperature is refused, unless it is a
    /// length or a number, which cannot be meant for the pixels.
    fn declared(value: &str) -> Option<Self> {
        if LENGTH.unit(value).is_some() || is_number(value) {
            return None;
        }
        // A number makes it a fraction of a unit, as in `0.1 K`.
        let has_factor = value.contains(|character: char| character.is_ascii_digit());
        let unit = TEMPERATURE
            .unit(value)
            .or_else(|| Self::in_prose(value, Rank::Title)?.unit)
            .filter(|_| !has_factor);
        Some(Self {
            rank: Rank::Declaration,
            unit,
        })
    }

    fn in_prose(line: &str, rank: Rank) -> Option<Self> {
        let line = line.replace('°', " °");
        if let Some(unit) = TEMPERATURE.unit_in_title(&line) {
            return Some(Self::of(rank, unit));
        }

        let is_in_word = |character: char| character.is_alphanumeric() || "°.".contains(character);
        let words = line.split(|character| !is_in_word(character));
        let mut previous = "";
        let mut found = None;
        for word in words.filter(|word| !word.is_empty()) {
            let follows_number = is_number(previous);
            let follows_temperature = previous == "T" || normalise(previous).starts_with("temp");
            let is_other_quantity = OTHER_QUANTITIES.contains(&normalise(word).as_str());
            match TEMPERATURE.unit(word) {
                Some(unit) if follows_temperature => return Some(Self::of(rank, unit)),
                Some(unit) if follows_number => found = Some(Self::of(Rank::Setting, unit)),
                None if is_other_quantity && !follows_number && rank == Rank::Title => {
                    return Some(Self { rank, unit: None });
                }
                _ => {}
            }
            previous = word;
        }
        found
    }

    fn of(rank: Rank, unit: &'static Unit) -> Self {
        Self {
            rank,
            unit: Some(unit),
        }
    }
}

/// Removes what only seems to be a unit from a title.
pub fn without_false_units(line: &str) -> String {
    line.replace(COPYRIGHT_SIGN, "")
}

fn is_number(text: &str) -> bool {
    DecimalMark::Point.parse(text).is_some()
}
