//! Which column of a file holds what.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::formats::table::{Column, units};

const AXIS_UNITS: units::Units =
    &[("mm", 1.0), ("um", 1e-3), ("µm", 1e-3), ("m", 1e3), ("bits", 1.0), ("bit", 1.0)];
const X: Column = Column { name: "x", stems: &["x"], units: AXIS_UNITS };
const Y: Column = Column { name: "y", stems: &["y"], units: AXIS_UNITS };
const VALUE: Column = Column {
    name: "emission",
    stems: &["emission", "intensity", "pyrometer", "pyro", "reading", "signal", "value", "mv"],
    units: &[("mv", 1.0), ("v", 1e3), ("au", 1.0)],
};
const STATUS: Column = Column { name: "status", stems: &["laseron", "beamon", "status"], units: units::NONE };
const HEIGHT: Column = Column { name: "z_mm", stems: &["z", "height"], units: units::MM };

pub const EXPECTED: &str = "rows of 4 or 10 numbers, or a header that names x, y and emission";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Columns {
    pub width: usize,
    /// The places of x, y and the value, each with the factor to its unit.
    pub numbers: [(usize, f64); 3],
    pub status: Option<usize>,
    pub part: Option<usize>,
    pub layer: Option<usize>,
    pub height: Option<(usize, f64)>,
    /// Whether the headings say that the positions are lengths, or that they are bits.
    pub in_mm: Option<bool>,
    pub is_named: bool,
}

impl Columns {
    /// The dialect of a `.pcd` file whose rows have `width` numbers.
    pub fn of_machine(width: usize) -> Option<Self> {
        let (numbers, status) = match width {
            4 => ([0, 1, 2], None),
            10 => ([1, 2, 4], Some(8)),
            _ => return None,
        };
        let numbers = numbers.map(|place| (place, 1.0));
        Some(Self {
            width,
            numbers,
            status,
            part: None,
            layer: None,
            height: None,
            in_mm: None,
            is_named: false,
        })
    }

    /// `None` unless `headings` name x, y and the emission.
    pub fn named(headings: &[&str]) -> Result<Option<Self>> {
        let find = |column: &Column| column.find(headings.iter().copied());
        let (Some(x), Some(y), Some(value)) = (find(&X)?, find(&Y)?, find(&VALUE)?) else { return Ok(None) };
        let unit = headings[x.index].to_lowercase();
        let layer = find(&crate::emission::parts::LAYER)?.map(|field| field.index);
        Ok(Some(Self {
            width: headings.len(),
            numbers: [x, y, value].map(|field| (field.index, field.factor)),
            status: find(&STATUS)?.map(|field| field.index),
            part: find(&crate::emission::parts::PART)?.map(|field| field.index),
            layer,
            height: find(&HEIGHT)?.filter(|_| layer.is_none()).map(|field| (field.index, field.factor)),
            in_mm: unit.contains(['m', 'b']).then(|| unit.contains('m')),
            is_named: true,
        }))
    }

    /// The places of the cells that say whose readings these are.
    pub fn owners(&self) -> impl Iterator<Item = usize> {
        [self.part, self.layer, self.height.map(|height| height.0)].into_iter().flatten()
    }
}
