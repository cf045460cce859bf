//! Which column of a file holds what.

use serde::{Deserialize, Serialize};

use super::names::{ColumnNames, ColumnRole, is_same_heading};
use crate::emission::parts::{LAYER, PART};
use crate::error::{Error, Result};
use crate::formats::table::{Column, Field, units};
use crate::formats::{excerpt, unreadable};

const AXIS_UNITS: units::Units = &[
    ("mm", 1.0),
    ("um", 1e-3),
    ("µm", 1e-3),
    ("m", 1e3),
    ("bits", 1.0),
    ("bit", 1.0),
];
const X: Column = Column {
    name: "x",
    stems: &["x"],
    units: AXIS_UNITS,
};
const Y: Column = Column {
    name: "y",
    stems: &["y"],
    units: AXIS_UNITS,
};
const VALUE: Column = Column {
    name: "emission",
    stems: &[
        "emission",
        "intensity",
        "pyrometer",
        "pyro",
        "reading",
        "signal",
        "value",
        "mv",
    ],
    units: &[("mv", 1.0), ("v", 1e3), ("au", 1.0)],
};
const STATUS: Column = Column {
    name: "status",
    stems: &["laseron", "beamon", "status"],
    units: units::NONE,
};
const HEIGHT: Column = Column {
    name: "z_mm",
    stems: &["z", "height"],
    units: units::MM,
};

pub const EXPECTED: &str = "rows of 4 or 10 numbers, or a header that names the emission";

/// A message lists no more headings than this.
const LISTED_HEADINGS: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Columns {
    pub width: usize,
    pub value: Field,
    /// x and y.
    pub position: Option<[Field; 2]>,
    pub status: Option<usize>,
    pub part: Option<usize>,
    pub layer: Option<usize>,
    pub height: Option<Field>,
    /// Whether the headings say that the positions are lengths, or that they are bits.
    pub in_mm: Option<bool>,
    pub is_named: bool,
}

impl Columns {
    /// The dialect of a `.pcd` file whose rows have `width` numbers.
    pub fn of_machine(width: usize) -> Option<Self> {
        let (places, status) = match width {
            4 => ([0, 1, 2], None),
            10 => ([1, 2, 4], Some(8)),
            _ => return None,
        };
        let [x, y, value] = places.map(Field::unconverted);
        Some(Self {
            width,
            value,
            position: Some([x, y]),
            status,
            part: None,
            layer: None,
            height: None,
            in_mm: None,
            is_named: false,
        })
    }

    /// `None` unless `headings` name the emission.
    pub fn named(headings: &[&str], names: &ColumnNames) -> Result<Option<Self>> {
        let header = HeaderRow { headings, names };
        if names
            .heading(ColumnRole::Emission)
            .is_some_and(|heading| header.place_of(heading).is_none())
        {
            return Ok(None);
        }
        let Some(value) = header.find(ColumnRole::Emission, &VALUE)? else {
            return Ok(None);
        };
        let position = match (
            header.find(ColumnRole::X, &X)?,
            header.find(ColumnRole::Y, &Y)?,
        ) {
            (Some(x), Some(y)) => Some([x, y]),
            (None, None) => None,
            _ => {
                let advice =
                    "only one of x and y has a column; name both, as in --column y=HEADING";
                return Err(unreadable(advice));
            }
        };
        let x_unit = position.and_then(|[x, _]| X.unit_of(headings[x.index]));
        let layer = header
            .find(ColumnRole::Layer, &LAYER)?
            .map(|field| field.index);
        Ok(Some(Self {
            width: headings.len(),
            value,
            position,
            status: header
                .find(ColumnRole::Status, &STATUS)?
                .map(|field| field.index),
            part: header
                .find(ColumnRole::Part, &PART)?
                .map(|field| field.index),
            layer,
            height: header
                .find(ColumnRole::ZMm, &HEIGHT)?
                .filter(|_| layer.is_none()),
            in_mm: x_unit.map(|(unit, _)| !unit.starts_with("bit")),
            is_named: true,
        }))
    }

    /// Where the columns of a [`super::Block`] come from: x, y, the value and the status.
    pub fn sources(&self) -> [Option<Field>; 4] {
        let [x, y] = self.position.map_or([None; 2], |axes| axes.map(Some));
        [x, y, Some(self.value), self.status.map(Field::unconverted)]
    }

    /// The places of the cells that say whose readings these are.
    pub fn owners(&self) -> impl Iterator<Item = usize> {
        [
            self.part,
            self.layer,
            self.height.map(|height| height.index),
        ]
        .into_iter()
        .flatten()
    }
}

/// The error for `headings` among which [`Columns::named`] finds no emission.
pub fn no_emission(headings: &[&str], names: &ColumnNames) -> Error {
    let error = match names.heading(ColumnRole::Emission) {
        Some(heading) => no_such_heading(heading, headings),
        None => unreadable(format!(
            "none of the headings {} is known as this column; name it with --column emission=HEADING",
            listed(headings)
        )),
    };
    error.in_field(VALUE.name)
}

/// Whether `error` says that a file is some other table than one of readings.
pub fn is_other_table(error: &Error) -> bool {
    error.place.field.as_deref() == Some(VALUE.name)
}

fn no_such_heading(wanted: &str, headings: &[&str]) -> Error {
    unreadable(format!(
        "no column is headed {}; the headings are {}",
        excerpt(wanted),
        listed(headings)
    ))
}

fn listed(headings: &[&str]) -> String {
    headings
        .iter()
        .take(LISTED_HEADINGS)
        .map(excerpt)
        .collect::<Vec<_>>()
        .join(", ")
}

struct HeaderRow<'a> {
    headings: &'a [&'a str],
    names: &'a ColumnNames,
}

impl HeaderRow<'_> {
    /// A row of units below the header has added its unit to a heading, in brackets.
    fn place_of(&self, wanted: &str) -> Option<usize> {
        let place = |heading_of: fn(&str) -> &str| {
            self.headings
                .iter()
                .position(|heading| is_same_heading(heading_of(heading), wanted))
        };
        place(|heading| heading).or_else(|| {
            place(|heading| heading.rsplit_once(" (").map_or(heading, |(name, _)| name))
        })
    }

    /// The column that the user named for `role`, or else the one that has a usual heading.
    fn find(&self, role: ColumnRole, column: &Column) -> Result<Option<Field>> {
        let Some(wanted) = self.names.heading(role) else {
            let unclaimed = |heading| {
                if self.names.claims(heading) {
                    ""
                } else {
                    heading
                }
            };
            return column.find(self.headings.iter().copied().map(unclaimed));
        };
        let index = self
            .place_of(wanted)
            .ok_or_else(|| no_such_heading(wanted, self.headings))?;
        let heading = self.headings[index];
        let unit = column.unit_of(heading);
        // The emission may be in any unit, but a length in an unknown one would be misread.
        let is_length = matches!(role, ColumnRole::X | ColumnRole::Y | ColumnRole::ZMm);
        if is_length && unit.is_none() && heading.contains(['(', '[']) {
            return Err(column.unknown_unit(heading));
        }
        Ok(Some(Field {
            index,
            factor: unit.map_or(1.0, |(_, factor)| factor),
        }))
    }
}
