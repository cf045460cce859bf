//! Reading tables of CT labels, and joining their rows to frames.

mod index;
mod join;
mod names;

pub use self::join::{FrameAnnotation, Joined, join};
pub use self::names::position_in_name;
use super::{Label, Position};
use crate::error::Result;
use crate::formats::table::{ColumnSpec, FoundColumn, Table, TableRow, units};

const FRAME: ColumnSpec = ColumnSpec {
    name: "frame",
    stems: &[
        "frame",
        "filename",
        "file",
        "framename",
        "frameid",
        "framenumber",
        "frameno",
        "image",
        "imagename",
        "name",
        "id",
    ],
    units: units::NONE,
};
const LABEL: ColumnSpec = ColumnSpec {
    name: "label",
    stems: &[
        "porositylabel",
        "label",
        "porous",
        "porosity",
        "pore",
        "class",
    ],
    units: units::NONE,
};
const PORE_SIZE: ColumnSpec = ColumnSpec {
    name: "pore_size_mm",
    stems: &["porositysize", "poresize", "porediameter"],
    units: units::MM,
};
const LAYER: ColumnSpec = ColumnSpec {
    name: "layer",
    stems: &["layer", "layernumber", "layerno"],
    units: units::NONE,
};
const TIME: ColumnSpec = ColumnSpec {
    name: "time_s",
    stems: &["time", "t"],
    units: units::SECONDS,
};
const X: ColumnSpec = ColumnSpec {
    name: "x_mm",
    stems: &["x"],
    units: units::MM,
};
const Y: ColumnSpec = ColumnSpec {
    name: "y_mm",
    stems: &["y"],
    units: units::MM,
};
const Z: ColumnSpec = ColumnSpec {
    name: "z_mm",
    stems: &["z"],
    units: units::MM,
};

/// The words, in lower case, that label a frame as good. So does the number 0.
const GOOD_WORDS: &[&str] = &[
    "good",
    "no",
    "n",
    "false",
    "ok",
    "pass",
    "dense",
    "non-porous",
    "nonporous",
];
/// The words, in lower case, that label a frame as bad. So does the number 1.
const BAD_WORDS: &[&str] = &[
    "bad", "yes", "y", "true", "nok", "notok", "ng", "fail", "porous", "pore",
];

/// The contents of a label table.
#[derive(Debug)]
pub struct LabelTable {
    pub rows: Vec<LabelRow>,
    /// Whether the table marks its data as simulated.
    pub simulated: bool,
}

/// One row of a label table.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelRow {
    /// The row's line in the file.
    pub line: u64,
    /// The frame's file name, with or without folder and extension, or the number that ends it.
    pub frame: String,
    pub label: Option<Label>,
    pub pore_size_mm: Option<f64>,
    pub position: Position,
}

/// Where one table has the columns of a [`Position`].
pub struct PositionColumns {
    layer: Option<FoundColumn>,
    time: Option<FoundColumn>,
    x: Option<FoundColumn>,
    y: Option<FoundColumn>,
    z: Option<FoundColumn>,
}

impl PositionColumns {
    pub fn find(table: &Table) -> Result<Self> {
        Ok(Self {
            layer: table.find(&LAYER)?,
            time: table.find(&TIME)?,
            x: table.find(&X)?,
            y: table.find(&Y)?,
            z: table.find(&Z)?,
        })
    }

    pub fn read(&self, row: TableRow<'_>) -> Result<Position> {
        Ok(Position {
            layer: row.integer(self.layer)?,
            time_s: row.number(self.time)?,
            x_mm: row.number(self.x)?,
            y_mm: row.number(self.y)?,
            z_mm: row.number(self.z)?,
        })
    }
}

/// Whether a file that was uploaded among frames is a label table.
pub fn is_table(file: &[u8]) -> bool {
    Table::is_table(file, &[&FRAME, &LABEL])
}

/// Reads a label table. It must have a column of frames and a column of labels.
pub fn read(bytes: &[u8]) -> Result<LabelTable> {
    let table = Table::read(bytes, &[&FRAME, &LABEL])?;
    let frame_column = table.find(&FRAME)?;
    let label_column = table.find(&LABEL)?;
    let pore_size_column = table.find(&PORE_SIZE)?;
    let position_columns = PositionColumns::find(&table)?;

    let mut rows = Vec::new();
    for row in table.rows() {
        let frame = row.text(frame_column).unwrap_or_default();
        rows.push(LabelRow {
            line: row.line(),
            frame: frame.replace(char::is_control, "\u{fffd}"),
            label: read_label(row, label_column)?,
            pore_size_mm: row.number(pore_size_column)?,
            position: position_columns.read(row)?,
        });
    }
    Ok(LabelTable {
        rows,
        simulated: table.says_simulated()?,
    })
}

/// Reads a label that is given as a number or as a word. An empty cell is no label.
fn read_label(row: TableRow<'_>, column: Option<FoundColumn>) -> Result<Option<Label>> {
    let (Some(field), Some(text)) = (column, row.text(column)) else {
        return Ok(None);
    };
    let word = text.to_lowercase();
    match row.number(column) {
        Ok(Some(0.0)) => Ok(Some(Label::Good)),
        Ok(Some(1.0)) => Ok(Some(Label::Bad)),
        _ if GOOD_WORDS.contains(&word.as_str()) => Ok(Some(Label::Good)),
        _ if BAD_WORDS.contains(&word.as_str()) => Ok(Some(Label::Bad)),
        _ => Err(row.cell_error(field, "is not a label; use 0 or 1, good or bad, no or yes")),
    }
}

#[cfg(test)]
mod tests;
