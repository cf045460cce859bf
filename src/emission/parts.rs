//! The parts of a build, and the table of their parameters.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Rectangle;
use crate::error::{Result, within};
use crate::formats::table::{self, Column, Table, units};
use crate::formats::{part_name, part_order, unreadable};
use crate::limits;

pub(super) const PART: Column = Column {
    name: "part",
    stems: &["part", "partid", "partnumber", "partno", "block", "sample"],
    units: units::NONE,
};
pub(super) const LAYER: Column = Column {
    name: "layer",
    stems: &["layer", "layernumber", "layerno"],
    units: units::NONE,
};
const POWER: Column = Column {
    name: "power_w",
    stems: &["power", "laserpower"],
    units: &[("w", 1.0), ("kw", 1e3)],
};
const SPEED: Column = Column {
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
const DEGREES: units::Units = &[("deg", 1.0), ("degrees", 1.0)];
const OPTIONAL: [Column; 8] = [
    Column {
        name: "hatch_mm",
        stems: &["hatch", "hatchspacing", "hatchdistance"],
        units: units::MM,
    },
    Column {
        name: "thickness_mm",
        stems: &["thickness", "layerthickness", "layerheight"],
        units: units::MM,
    },
    Column {
        name: "energy_density_j_mm3",
        stems: &["energydensity"],
        units: &[("jmm3", 1.0), ("jmm³", 1.0)],
    },
    Column {
        name: "scan_angle_deg",
        stems: &["scanangle"],
        units: DEGREES,
    },
    Column {
        name: "angle_step_deg",
        stems: &["anglestep"],
        units: DEGREES,
    },
    Column {
        name: "limit",
        stems: &["limit", "upperlimit"],
        units: &[("mv", 1.0)],
    },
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
];

pub const USUAL_THICKNESS_MM: f64 = 0.03;
const USUAL_HATCH_MM: f64 = 0.1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Part {
    pub part: String,
    #[serde(flatten)]
    pub parameters: PartParameters,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({ "power_w": 120, "speed_mm_s": 600 }))]
pub struct PartParameters {
    pub power_w: f64,
    pub speed_mm_s: f64,
    /// 0.1 unless given.
    pub hatch_mm: Option<f64>,
    /// From the files' heights unless given, or else 0.03.
    pub thickness_mm: Option<f64>,
    /// Power over speed, hatch and thickness unless given.
    pub energy_density_j_mm3: Option<f64>,
    /// Of layer 1. From the scanner's path unless given.
    pub scan_angle_deg: Option<f64>,
    /// Added to `scan_angle_deg` with every layer.
    pub angle_step_deg: Option<f64>,
    /// A fixed upper limit, in the sensor's unit, for the smoothed section means and their forecasts.
    pub limit: Option<f64>,
    /// Where the part stands, for files that hold several.
    pub footprint: Option<Rectangle>,
}

impl PartParameters {
    pub fn check(&self) -> Result<()> {
        within("power_w", self.power_w, 0.1..=1e5)?;
        within("speed_mm_s", self.speed_mm_s, 0.1..=1e5)?;
        within("hatch_mm", self.hatch_mm.unwrap_or(1.0), 0.001..=10.0)?;
        within(
            "thickness_mm",
            self.thickness_mm.unwrap_or(1.0),
            0.001..=5.0,
        )?;
        within(
            "energy_density_j_mm3",
            self.energy_density_j_mm3.unwrap_or(1.0),
            1e-3..=1e6,
        )?;
        within(
            "scan_angle_deg",
            self.scan_angle_deg.unwrap_or(0.0),
            -360.0..=360.0,
        )?;
        within(
            "angle_step_deg",
            self.angle_step_deg.unwrap_or(0.0),
            -360.0..=360.0,
        )?;
        within("limit", self.limit.unwrap_or(0.0), -1e9..=1e9)
    }

    pub fn energy_density(&self) -> f64 {
        let volume_rate = self.speed_mm_s
            * self.hatch_mm.unwrap_or(USUAL_HATCH_MM)
            * self.thickness_mm.unwrap_or(USUAL_THICKNESS_MM);
        self.energy_density_j_mm3
            .unwrap_or(self.power_w / volume_rate)
    }

    /// These parameters, with what an earlier import found out where they are silent.
    pub fn or_measured(self, earlier: &Self) -> Self {
        Self {
            thickness_mm: self.thickness_mm.or(earlier.thickness_mm),
            footprint: self.footprint.or(earlier.footprint),
            ..self
        }
    }

    /// These parameters, with all of the `earlier` ones on which they are silent.
    pub fn or(self, earlier: &Self) -> Self {
        // An energy density that was given belongs to the power and speed that it was given with.
        let has_same_beam =
            (self.power_w, self.speed_mm_s) == (earlier.power_w, earlier.speed_mm_s);
        let earlier_density = earlier.energy_density_j_mm3.filter(|_| has_same_beam);
        Self {
            hatch_mm: self.hatch_mm.or(earlier.hatch_mm),
            energy_density_j_mm3: self.energy_density_j_mm3.or(earlier_density),
            scan_angle_deg: self.scan_angle_deg.or(earlier.scan_angle_deg),
            angle_step_deg: self.angle_step_deg.or(earlier.angle_step_deg),
            limit: self.limit.or(earlier.limit),
            ..self.or_measured(earlier)
        }
    }
}

/// The part that a table's row names.
pub(super) fn part_in(row: table::Row<'_>, field: Option<table::Field>) -> Result<String> {
    row.text(field)
        .map(part_name)
        .ok_or_else(|| unreadable("the part has no name").at_line(row.line()))
}

#[derive(Clone, Debug, Default)]
pub struct PartTable {
    /// In the order of their numbers.
    pub parts: Vec<Part>,
    pub simulated: bool,
}

pub fn read(bytes: &[u8]) -> Result<PartTable> {
    let table = Table::read(bytes, &[&PART, &POWER, &SPEED])?;
    let (name, power, speed) = (table.find(&PART)?, table.find(&POWER)?, table.find(&SPEED)?);
    let optional = OPTIONAL
        .iter()
        .map(|column| table.find(column))
        .collect::<Result<Vec<_>>>()?;
    let mut found = PartTable {
        parts: Vec::new(),
        simulated: table.says_simulated()?,
    };
    for row in table.rows() {
        let at_line = |error: crate::error::Error| error.at_line(row.line());
        let part = part_in(row, name)?;
        if found.parts.iter().any(|other| other.part == part) || found.parts.len() == limits::PARTS
        {
            return Err(at_line(unreadable(format!(
                "part {part} is listed twice, or there are over {} parts",
                limits::PARTS
            ))));
        }
        let values = optional
            .iter()
            .map(|&field| row.number(field))
            .collect::<Result<Vec<_>>>()?;
        let parameters = PartParameters {
            power_w: row.required(power, &POWER)?,
            speed_mm_s: row.required(speed, &SPEED)?,
            hatch_mm: values[0],
            thickness_mm: values[1],
            energy_density_j_mm3: values[2],
            scan_angle_deg: values[3],
            angle_step_deg: values[4],
            limit: values[5],
            footprint: values[6]
                .zip(values[7])
                .map(|(x, y)| Rectangle::point(x as f32, y as f32)),
        };
        parameters.check().map_err(|error| {
            at_line(crate::error::Error {
                code: crate::error::Code::InvalidFile,
                ..error
            })
        })?;
        found.parts.push(Part { part, parameters });
    }
    found
        .parts
        .sort_by(|a, b| part_order(&a.part).cmp(&part_order(&b.part)));
    Ok(found)
}
