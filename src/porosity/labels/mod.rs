//! Label tables, and joining them to frames.

mod join;
mod names;

use std::sync::LazyLock;

pub use self::join::{FrameAnnotation, Joined, join};
pub use self::names::position_in_name;
use super::{Label, Position};
use crate::error::Result;
use crate::formats::table::{Column, Field, Row, Table, units};

const FRAME: Column = Column {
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
const LABEL: Column = Column {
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
const PORE_SIZE: Column = Column {
    name: "pore_size_mm",
    stems: &["porositysize", "poresize", "porediameter"],
    units: units::MM,
};
const LAYER: Column = Column {
    name: "layer",
    stems: &["layer", "layernumber", "layerno"],
    units: units::NONE,
};
const TIME: Column = Column {
    name: "time_s",
    stems: &["time", "t"],
    units: units::SECONDS,
};
const AXES: [Column; 3] = [
    Column {
        name: "x_mm",
        stems: &["x"],
        units: units::MM,
    },
    Column {
        name: "y_mm",
        stems: &["y"],
        units: units::MM,
    },
    Column {
        name: "z_mm",
        stems: &["z"],
        units: units::MM,
    },
];

static WORDS: LazyLock<[(Label, Vec<&str>); 2]> = LazyLock::new(|| {
    [
        (
            Label::Good,
            "good no n false ok pass dense non-porous nonporous",
        ),
        (Label::Bad, "bad yes y true nok notok ng fail porous pore"),
    ]
    .map(|(label, words)| (label, words.split(' ').collect()))
});

#[derive(Clone, Debug, PartialEq)]
pub struct LabelRow {
    pub line: u64,
    /// A file's name, with or without folder and extension, or the number that ends it.
    pub frame: String,
    pub label: Option<Label>,
    pub pore_size_mm: Option<f64>,
    pub position: Position,
}

/// The columns that say when and where.
pub struct PositionColumns {
    layer: Option<Field>,
    time: Option<Field>,
    axes: [Option<Field>; 3],
}

impl PositionColumns {
    pub fn of(table: &Table) -> Result<Self> {
        let [x, y, z] = AXES.each_ref().map(|axis| table.find(axis));
        Ok(Self {
            layer: table.find(&LAYER)?,
            time: table.find(&TIME)?,
            axes: [x?, y?, z?],
        })
    }

    pub fn read(&self, row: Row<'_>) -> Result<Position> {
        let [x, y, z] = self.axes.map(|axis| row.number(axis));
        Ok(Position {
            layer: row.integer(self.layer)?,
            time_s: row.number(self.time)?,
            x_mm: x?,
            y_mm: y?,
            z_mm: z?,
        })
    }
}

#[derive(Debug)]
pub struct LabelTable {
    pub rows: Vec<LabelRow>,
    pub simulated: bool,
}

pub fn read(bytes: &[u8]) -> Result<LabelTable> {
    let table = Table::read(bytes, &[&FRAME, &LABEL])?;
    let (frame, label, pore_size) = (
        table.find(&FRAME)?,
        table.find(&LABEL)?,
        table.find(&PORE_SIZE)?,
    );
    let position = PositionColumns::of(&table)?;
    let read = |row: Row<'_>| {
        Ok(LabelRow {
            line: row.line(),
            frame: row
                .text(frame)
                .unwrap_or_default()
                .replace(char::is_control, "\u{fffd}"),
            label: label
                .map(|field| read_label(row, field))
                .transpose()?
                .flatten(),
            pore_size_mm: row.number(pore_size)?,
            position: position.read(row)?,
        })
    };
    Ok(LabelTable {
        rows: table.rows().map(read).collect::<Result<_>>()?,
        simulated: table.says_simulated()?,
    })
}

/// Whether a file among the frames is a table about them.
pub fn is_table(file: &[u8]) -> bool {
    Table::is_in(file, &[&FRAME, &LABEL])
}

fn read_label(row: Row<'_>, field: Field) -> Result<Option<Label>> {
    let Some(cell) = row.text(Some(field)).map(str::to_lowercase) else {
        return Ok(None);
    };
    let by_number = match row.number(Some(field)) {
        Ok(Some(0.0)) => Some(Label::Good),
        Ok(Some(1.0)) => Some(Label::Bad),
        _ => None,
    };
    let label = by_number.or_else(|| {
        WORDS
            .iter()
            .find(|(_, words)| words.contains(&cell.as_str()))
            .map(|word| word.0)
    });
    label
        .map(Some)
        .ok_or_else(|| row.fault(field, "is not a label; use 0 or 1, good or bad, no or yes"))
}

#[cfg(test)]
mod tests;
