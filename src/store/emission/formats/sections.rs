//! Sections, as little-endian records.

use bytemuck::{Pod, Zeroable};

use super::{number, records, stored, unknown_format};
use crate::emission::{Section, SectionPosition, Statistics};
use crate::error::Result;

pub const FORMAT: i16 = 2;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Format1 {
    /// Mean, standard deviation, minimum, maximum and both quartiles.
    statistics: [f32; 6],
    /// x, y and the scan angle.
    place: [f32; 3],
    first_reading: u32,
    last_reading: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Format2 {
    first_fields: Format1,
    dark: f32,
}

pub fn write(sections: &[Section]) -> Vec<u8> {
    bytemuck::cast_slice(&sections.iter().map(Format2::of).collect::<Vec<_>>()).to_vec()
}

pub fn read(format: i16, bytes: &[u8]) -> Result<Vec<Section>> {
    match format {
        1 => Ok(records("sections", bytes)?.map(Format1::section).collect()),
        2 => Ok(records("sections", bytes)?.map(Format2::section).collect()),
        _ => Err(unknown_format("sections", format)),
    }
}

impl Format1 {
    fn section(self) -> Section {
        let [x_mm, y_mm, scan_angle_deg] = self.place;
        Section {
            statistics: Statistics::from_array(self.statistics),
            place: number(x_mm).map(|x_mm| SectionPosition {
                x_mm,
                y_mm,
                scan_angle_deg,
            }),
            first_reading: self.first_reading,
            last_reading: self.last_reading,
            dark: 0.0,
        }
    }
}

impl Format2 {
    fn of(section: &Section) -> Self {
        let place = section
            .place
            .map(|place| [place.x_mm, place.y_mm, place.scan_angle_deg]);
        let first_fields = Format1 {
            statistics: section.statistics.array(),
            place: place.unwrap_or([stored(None); 3]),
            first_reading: section.first_reading,
            last_reading: section.last_reading,
        };
        Self {
            first_fields,
            dark: section.dark,
        }
    }

    fn section(self) -> Section {
        Section {
            dark: self.dark,
            ..self.first_fields.section()
        }
    }
}
