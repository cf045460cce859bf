//! Working out which column of a file of readings holds what.

use serde::{Deserialize, Serialize};

use crate::emission::parts::{LAYER, PART};
use crate::error::{Error, Result};
use crate::formats::table::{Column, ColumnNames, Mapping, Role, Schema};
use crate::formats::{units, unreadable};

const X: Role = Role {
    keywords: &["x"],
    quantity: units::SCANNER_POSITION,
    ..Role::new("x", &["x", "xposition"])
};
const Y: Role = Role {
    name: "y",
    stems: &["y", "yposition"],
    keywords: &["y"],
    ..X
};
const EMISSION: Role = Role {
    vague_stems: &["reading", "signal", "value", "mv"],
    quantity: units::SIGNAL,
    ..Role::new("emission", &["emission", "intensity", "pyrometer", "pyro"])
};
const STATUS: Role = Role {
    vague_stems: &["status"],
    ..Role::new("status", &["laseron", "beamon"])
};
const HEIGHT: Role = Role {
    vague_stems: &["height"],
    quantity: units::LENGTH,
    ..Role::new("z_mm", &["z"])
};

pub const SCHEMA: Schema = Schema {
    name: "readings",
    required: &[&EMISSION],
    optional: &[&X, &Y, &STATUS, &PART, &LAYER, &HEIGHT],
};

/// The number of columns in the shorter of the machine's two `.pcd` dialects.
const SHORT_PCD_WIDTH: usize = 4;
/// The number of columns in the longer dialect.
pub const LONG_PCD_WIDTH: usize = 10;

/// Where a column is, and how its numbers are converted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FoundColumn {
    pub index: usize,
    /// Converts the file's numbers to the base unit.
    pub factor: f64,
}

impl FoundColumn {
    pub fn unconverted(index: usize) -> Self {
        Self { index, factor: 1.0 }
    }
}

impl From<Column> for FoundColumn {
    fn from(column: Column) -> Self {
        Self {
            index: column.index,
            factor: column.unit.map_or(1.0, |unit| unit.factor),
        }
    }
}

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
        let mapping = Mapping::new(&SCHEMA, headings, names);
        let Some(value) = mapping.column(&EMISSION) else {
            return Ok(None);
        };
        mapping.check()?;

        let position = match (mapping.column(&X), mapping.column(&Y)) {
            (Some(x), Some(y)) => Some([x, y]),
            (None, None) => None,
            _ => {
                let detail =
                    "only one of x and y has a column; name both, as in --column y=HEADING";
                return Err(unreadable(detail));
            }
        };
        let x_unit = position.and_then(|[x, _]| x.unit);
        let index_of = |role| mapping.column(role).map(|column| column.index);
        let layer = index_of(&LAYER);
        let height = mapping.column(&HEIGHT).map(FoundColumn::from);

        Ok(Some(Self {
            width: headings.len(),
            value: value.into(),
            position: position.map(|axes| axes.map(FoundColumn::from)),
            status: index_of(&STATUS),
            part: index_of(&PART),
            layer,
            height: if layer.is_none() { height } else { None },
            in_mm: x_unit.map(|unit| unit.symbol != units::BITS),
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
    let problem = Mapping::new(&SCHEMA, headings, names).check().err();
    let error = problem.unwrap_or_else(|| unreadable("no heading is known as this column"));
    error.in_field(EMISSION.name)
}

/// Whether `error` is about the emission column, so that the file may be a table of something else.
pub fn is_other_table(error: &Error) -> bool {
    error.place.field.as_deref() == Some(EMISSION.name)
}
