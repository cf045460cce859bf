//! Sections, as fixed-size little-endian records.

use bytemuck::{Pod, Zeroable};

use super::{MISSING, read_records, unknown_format, write_records};
use crate::emission::{Section, SectionPosition, Statistics};
use crate::error::Result;

/// The format in which sections are written.
pub const FORMAT: i16 = 2;
/// What error messages call these records.
const NAME: &str = "sections";

/// Encodes sections in the current [`FORMAT`].
pub fn write(sections: &[Section]) -> Vec<u8> {
    write_records(sections, Format2::encode)
}

/// Decodes sections that were written in `format`.
pub fn read(format: i16, bytes: &[u8]) -> Result<Vec<Section>> {
    match format {
        1 => read_records(NAME, bytes, Format1::decode),
        2 => read_records(NAME, bytes, Format2::decode),
        _ => Err(unknown_format(NAME, format)),
    }
}

/// A record of 44 bytes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Format1 {
    /// The mean, the standard deviation, the minimum, the maximum and both quartiles.
    statistics: [f32; 6],
    /// x and y in millimetres, and the scan angle in degrees. All are NaN without a position.
    position: [f32; 3],
    first_reading: u32,
    last_reading: u32,
}

impl Format1 {
    fn decode(self) -> Section {
        let [x_mm, y_mm, scan_angle_deg] = self.position;
        let position = if x_mm.is_nan() {
            None
        } else {
            Some(SectionPosition {
                x_mm,
                y_mm,
                scan_angle_deg,
            })
        };

        Section {
            statistics: Statistics::from_array(self.statistics),
            place: position,
            first_reading: self.first_reading,
            last_reading: self.last_reading,
            dark: 0.0,
        }
    }
}

/// A record of 48 bytes: format 1, followed by one more field.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Format2 {
    base: Format1,
    dark: f32,
}

impl Format2 {
    fn encode(section: &Section) -> Self {
        let position = match section.place {
            Some(position) => [position.x_mm, position.y_mm, position.scan_angle_deg],
            None => [MISSING; 3],
        };

        Self {
            base: Format1 {
                statistics: section.statistics.to_array(),
                position,
                first_reading: section.first_reading,
                last_reading: section.last_reading,
            },
            dark: section.dark,
        }
    }

    fn decode(self) -> Section {
        Section {
            dark: self.dark,
            ..self.base.decode()
        }
    }
}
