//! Reading a parameter table, which has one row for each part.

use super::{Part, PartParameters};
use crate::emission::Rectangle;
use crate::error::{Code, Error, Result};
use crate::formats::table::{ColumnSpec, FoundColumn, Table, TableRow, units};
use crate::formats::{part_name, part_order, unreadable};
use crate::limits;

const DEGREES: units::Units = &[("deg", 1.0), ("degrees", 1.0)];

pub const PART: ColumnSpec = ColumnSpec {
    name: "part",
    stems: &["part", "partid", "partnumber", "partno", "block", "sample"],
    units: units::NONE,
};
/// A parameter table has no such column, but other tables have it beside [`PART`].
pub const LAYER: ColumnSpec = ColumnSpec {
    name: "layer",
    stems: &["layer", "layernumber", "layerno"],
    units: units::NONE,
};
const POWER: ColumnSpec = ColumnSpec {
    name: "power_w",
    stems: &["power", "laserpower"],
    units: &[("w", 1.0), ("kw", 1e3)],
};
const SPEED: ColumnSpec = ColumnSpec {
    name: "speed_mm_s",
    stems: &[
        "speed",
        "scanspeed",
        "laserspeed",
        "scanningspeed",
        "velocity",
    ],
    units: &[
        ("mms", 1.0),
        ("mmpers", 1.0),
        ("mmsec", 1.0),
        ("ms", 1e3),
        ("mmmin", 1.0 / 60.0),
    ],
};
const HATCH: ColumnSpec = ColumnSpec {
    name: "hatch_mm",
    stems: &["hatch", "hatchspacing", "hatchdistance"],
    units: units::MM,
};
const THICKNESS: ColumnSpec = ColumnSpec {
    name: "thickness_mm",
    stems: &["thickness", "layerthickness", "layerheight"],
    units: units::MM,
};
const ENERGY_DENSITY: ColumnSpec = ColumnSpec {
    name: "energy_density_j_mm3",
    stems: &["energydensity"],
    units: &[("jmm3", 1.0), ("jmm³", 1.0)],
};
const SCAN_ANGLE: ColumnSpec = ColumnSpec {
    name: "scan_angle_deg",
    stems: &["scanangle"],
    units: DEGREES,
};
const ANGLE_STEP: ColumnSpec = ColumnSpec {
    name: "angle_step_deg",
    stems: &["anglestep"],
    units: DEGREES,
};
const LIMIT: ColumnSpec = ColumnSpec {
    name: "limit",
    stems: &["limit", "upperlimit"],
    units: &[("mv", 1.0)],
};
const CENTRE_X: ColumnSpec = ColumnSpec {
    name: "x_mm",
    stems: &["x"],
    units: units::MM,
};
const CENTRE_Y: ColumnSpec = ColumnSpec {
    name: "y_mm",
    stems: &["y"],
    units: units::MM,
};

/// The contents of a parameter table.
#[derive(Clone, Debug, Default)]
pub struct PartTable {
    /// In the order of their numbers.
    pub parts: Vec<Part>,
    /// Whether the table marks the build as simulated.
    pub simulated: bool,
}

/// Reads a parameter table from a text file or a workbook, and checks each part's parameters.
pub fn read(bytes: &[u8]) -> Result<PartTable> {
    let table = Table::read(bytes, &[&PART, &POWER, &SPEED])?;
    let part_field = table.find(&PART)?;
    let parameter_fields = ParameterFields::find(&table)?;
    let simulated = table.says_simulated()?;

    let mut parts: Vec<Part> = Vec::new();
    for row in table.rows() {
        let part = part_in(row, part_field)?;
        let is_repeated = parts.iter().any(|other| other.part == part);
        if is_repeated || parts.len() == limits::PARTS {
            let detail = format!(
                "part {part} is listed twice, or there are over {} parts",
                limits::PARTS
            );
            return Err(unreadable(detail).at_line(row.line()));
        }

        let parameters = parameter_fields.read(row)?;
        if let Err(error) = parameters.check() {
            let error = Error {
                code: Code::InvalidFile,
                ..error
            };
            return Err(error.at_line(row.line()));
        }
        parts.push(Part { part, parameters });
    }

    parts.sort_by(|a, b| part_order(&a.part).cmp(&part_order(&b.part)));
    Ok(PartTable { parts, simulated })
}

/// Reads the name of the part in a table's row.
pub fn part_in(row: TableRow<'_>, field: Option<FoundColumn>) -> Result<String> {
    match row.text(field) {
        Some(text) => Ok(part_name(text)),
        None => Err(unreadable("the part has no name").at_line(row.line())),
    }
}

/// Where each parameter's column is in one table, if the table has it.
struct ParameterFields {
    power: Option<FoundColumn>,
    speed: Option<FoundColumn>,
    hatch: Option<FoundColumn>,
    thickness: Option<FoundColumn>,
    energy_density: Option<FoundColumn>,
    scan_angle: Option<FoundColumn>,
    angle_step: Option<FoundColumn>,
    limit: Option<FoundColumn>,
    centre_x: Option<FoundColumn>,
    centre_y: Option<FoundColumn>,
}

impl ParameterFields {
    fn find(table: &Table) -> Result<Self> {
        Ok(Self {
            power: table.find(&POWER)?,
            speed: table.find(&SPEED)?,
            hatch: table.find(&HATCH)?,
            thickness: table.find(&THICKNESS)?,
            energy_density: table.find(&ENERGY_DENSITY)?,
            scan_angle: table.find(&SCAN_ANGLE)?,
            angle_step: table.find(&ANGLE_STEP)?,
            limit: table.find(&LIMIT)?,
            centre_x: table.find(&CENTRE_X)?,
            centre_y: table.find(&CENTRE_Y)?,
        })
    }

    fn read(&self, row: TableRow<'_>) -> Result<PartParameters> {
        Ok(PartParameters {
            hatch_mm: row.number(self.hatch)?,
            thickness_mm: row.number(self.thickness)?,
            energy_density_j_mm3: row.number(self.energy_density)?,
            scan_angle_deg: row.number(self.scan_angle)?,
            angle_step_deg: row.number(self.angle_step)?,
            limit: row.number(self.limit)?,
            footprint: self.read_footprint(row)?,
            power_w: row.required(self.power, &POWER)?,
            speed_mm_s: row.required(self.speed, &SPEED)?,
        })
    }

    /// A table gives only a part's centre, so its footprint is a point.
    fn read_footprint(&self, row: TableRow<'_>) -> Result<Option<Rectangle>> {
        let x_mm = row.number(self.centre_x)?;
        let y_mm = row.number(self.centre_y)?;
        let centre = x_mm.zip(y_mm);
        Ok(centre.map(|(x_mm, y_mm)| Rectangle::point(x_mm as f32, y_mm as f32)))
    }
}
