//! Working out which column of a file of readings holds what.

use serde::{Deserialize, Serialize};

use super::names::{ColumnNames, ColumnRole, is_same_heading};
use crate::emission::parts::{LAYER, PART};
use crate::error::{Error, Result};
use crate::formats::table::{ColumnSpec, FoundColumn, units};
use crate::formats::{excerpt, unreadable};

/// Lengths are converted to millimetres. The scanner's bits stay as they are.
const AXIS_UNITS: units::Units = &[
    ("mm", 1.0),
    ("um", 1e-3),
    ("µm", 1e-3),
    ("m", 1e3),
    ("bits", 1.0),
    ("bit", 1.0),
];
const X: ColumnSpec = ColumnSpec {
    name: "x",
    stems: &["x"],
    units: AXIS_UNITS,
};
const Y: ColumnSpec = ColumnSpec {
    name: "y",
    stems: &["y"],
    units: AXIS_UNITS,
};
const EMISSION: ColumnSpec = ColumnSpec {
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
const STATUS: ColumnSpec = ColumnSpec {
    name: "status",
    stems: &["laseron", "beamon", "status"],
    units: units::NONE,
};
const HEIGHT: ColumnSpec = ColumnSpec {
    name: "z_mm",
    stems: &["z", "height"],
    units: units::MM,
};

/// The number of columns in the shorter of the machine's two `.pcd` dialects.
const SHORT_PCD_WIDTH: usize = 4;
/// The number of columns in the longer dialect.
pub const LONG_PCD_WIDTH: usize = 10;

/// How many headings an error message lists at most.
const MAX_LISTED_HEADINGS: usize = 20;

/// The layout of a file's rows. It is stored as part of a live stream's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Columns {
    /// The number of cells in a row.
    pub width: usize,
    /// The emission.
    pub value: FoundColumn,
    /// x and y.
    pub position: Option<[FoundColumn; 2]>,
    pub status: Option<usize>,
    pub part: Option<usize>,
    pub layer: Option<usize>,
    /// Set only if there is no `layer`.
    pub height: Option<FoundColumn>,
    /// Whether the positions are lengths rather than bits, if the heading of x has a unit.
    pub in_mm: Option<bool>,
    /// Whether the layout came from headings, rather than from the width of a `.pcd` row.
    pub is_named: bool,
}

impl Columns {
    /// The layout of a `.pcd` file whose rows have `width` numbers, if there is such a dialect.
    pub fn from_pcd_width(width: usize) -> Option<Self> {
        let short = Self {
            width,
            value: FoundColumn::unconverted(2),
            position: Some([FoundColumn::unconverted(0), FoundColumn::unconverted(1)]),
            status: None,
            part: None,
            layer: None,
            height: None,
            in_mm: None,
            is_named: false,
        };
        match width {
            SHORT_PCD_WIDTH => Some(short),
            // t x y z intensity sensor1 sensor2 sensor3 status controller
            LONG_PCD_WIDTH => Some(Self {
                value: FoundColumn::unconverted(4),
                position: Some([FoundColumn::unconverted(1), FoundColumn::unconverted(2)]),
                status: Some(8),
                ..short
            }),
            _ => None,
        }
    }

    /// The layout that `headings` describe, or `None` if none of them stands for the emission.
    pub fn from_headings(headings: &[&str], names: &ColumnNames) -> Result<Option<Self>> {
        let header = HeaderRow { headings, names };
        if let Some(wanted) = names.heading(ColumnRole::Emission)
            && header.index_of(wanted).is_none()
        {
            return Ok(None);
        }
        let Some(value) = header.find(ColumnRole::Emission, &EMISSION)? else {
            return Ok(None);
        };

        let position = header.find_position()?;
        let x_unit = position.and_then(|[x, _]| X.unit_of(headings[x.index]));
        let layer = header.find(ColumnRole::Layer, &LAYER)?;
        let status = header.find(ColumnRole::Status, &STATUS)?;
        let part = header.find(ColumnRole::Part, &PART)?;
        let height = header.find(ColumnRole::ZMm, &HEIGHT)?;

        Ok(Some(Self {
            width: headings.len(),
            value,
            position,
            status: status.map(|field| field.index),
            part: part.map(|field| field.index),
            layer: layer.map(|field| field.index),
            height: if layer.is_none() { height } else { None },
            in_mm: x_unit.map(|unit| !unit.name.starts_with("bit")),
            is_named: true,
        }))
    }

    /// Where the columns of a [`Block`](super::Block) come from: x, y, the value and the status.
    pub fn block_fields(&self) -> [Option<FoundColumn>; 4] {
        let x = self.position.map(|[x, _]| x);
        let y = self.position.map(|[_, y]| y);
        let status = self.status.map(FoundColumn::unconverted);
        [x, y, Some(self.value), status]
    }

    /// The indices of the cells that make up an owner.
    pub fn owner_indices(&self) -> impl Iterator<Item = usize> {
        let height = self.height.map(|field| field.index);
        [self.part, self.layer, height].into_iter().flatten()
    }
}

/// The error for `headings` among which [`Columns::from_headings`] finds no emission.
pub fn no_emission_column(headings: &[&str], names: &ColumnNames) -> Error {
    let error = match names.heading(ColumnRole::Emission) {
        Some(wanted) => no_such_heading(wanted, headings),
        None => unreadable(format!(
            "none of the headings {} is known as this column; \
             name it with --column emission=HEADING",
            list_headings(headings)
        )),
    };
    error.in_field(EMISSION.name)
}

/// Whether `error` is about the emission column, so that the file may be a table of something else.
pub fn is_other_table(error: &Error) -> bool {
    error.place.field.as_deref() == Some(EMISSION.name)
}

fn no_such_heading(wanted: &str, headings: &[&str]) -> Error {
    unreadable(format!(
        "no column is headed {}; the headings are {}",
        excerpt(wanted),
        list_headings(headings)
    ))
}

fn list_headings(headings: &[&str]) -> String {
    let listed = headings.iter().take(MAX_LISTED_HEADINGS);
    let quoted: Vec<String> = listed.map(excerpt).collect();
    quoted.join(", ")
}

/// A file's headings, together with the roles that the user assigned to some of them.
struct HeaderRow<'a> {
    headings: &'a [&'a str],
    names: &'a ColumnNames,
}

impl HeaderRow<'_> {
    /// The index of the heading that the user calls `wanted`.
    fn index_of(&self, wanted: &str) -> Option<usize> {
        let headings = || self.headings.iter();
        let exact = headings().position(|heading| is_same_heading(heading, wanted));
        exact.or_else(|| {
            headings().position(|heading| is_same_heading(without_added_unit(heading), wanted))
        })
    }

    fn find_position(&self) -> Result<Option<[FoundColumn; 2]>> {
        let x = self.find(ColumnRole::X, &X)?;
        let y = self.find(ColumnRole::Y, &Y)?;
        match (x, y) {
            (Some(x), Some(y)) => Ok(Some([x, y])),
            (None, None) => Ok(None),
            _ => Err(unreadable(
                "only one of x and y has a column; name both, as in --column y=HEADING",
            )),
        }
    }

    /// The column that the user named for `role`, or else the one with a usual heading.
    fn find(&self, role: ColumnRole, column: &ColumnSpec) -> Result<Option<FoundColumn>> {
        match self.names.heading(role) {
            Some(wanted) => Ok(Some(self.find_named(wanted, role, column)?)),
            None => self.find_usual(column),
        }
    }

    fn find_named(
        &self,
        wanted: &str,
        role: ColumnRole,
        column: &ColumnSpec,
    ) -> Result<FoundColumn> {
        let Some(index) = self.index_of(wanted) else {
            return Err(no_such_heading(wanted, self.headings));
        };
        let heading = self.headings[index];
        if let Some(unit) = column.unit_of(heading) {
            return Ok(FoundColumn {
                index,
                factor: unit.factor,
            });
        }

        // The emission may be in any unit, but a length in an unknown one would be misread.
        let is_length = matches!(role, ColumnRole::X | ColumnRole::Y | ColumnRole::ZMm);
        if is_length && heading.contains(['(', '[']) {
            return Err(column.unknown_unit(heading));
        }
        Ok(FoundColumn::unconverted(index))
    }

    fn find_usual(&self, column: &ColumnSpec) -> Result<Option<FoundColumn>> {
        // Headings that the user gave to other roles are blanked, so the rest keep their indices.
        let available = self.headings.iter().map(|&heading| {
            if self.names.has_heading(heading) {
                ""
            } else {
                heading
            }
        });
        column.find(available)
    }
}

/// `heading` without the unit in brackets that a row of units below the header may have added.
fn without_added_unit(heading: &str) -> &str {
    heading.rsplit_once(" (").map_or(heading, |(name, _)| name)
}
