//! Sections, as little-endian records.

use bytemuck::{Pod, Zeroable};

use super::{MISSING, cut_short, read_records, unknown_format};
use crate::emission::{Section, SectionPosition, Statistics};
use crate::error::Result;

/// The format in which sections are written.
pub const FORMAT: i16 = 2;
/// What error messages call these records.
const NAME: &str = "sections";

/// Encodes sections in the current [`FORMAT`].
pub fn write(sections: &[Section]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(sections.len() * size_of::<Format2>());
    for section in sections {
        bytes.extend_from_slice(bytemuck::bytes_of(&Format2::encode(section)));
        if let Some(power_w) = section.power_w {
            bytes.extend_from_slice(&power_w.to_le_bytes());
        }
    }
    bytes
}

/// Decodes sections that were written in `format`.
pub fn read(format: i16, bytes: &[u8]) -> Result<Vec<Section>> {
    match format {
        1 => read_records(NAME, bytes, Format1::decode),
        2 => read_format_2(bytes),
        _ => Err(unknown_format(NAME, format)),
    }
}

fn read_format_2(mut bytes: &[u8]) -> Result<Vec<Section>> {
    let mut sections = Vec::with_capacity(bytes.len() / size_of::<Format2>());
    while !bytes.is_empty() {
        let record: Format2 = take(&mut bytes)?;
        let power_w = if record.dark.is_sign_negative() {
            Some(take(&mut bytes)?)
        } else {
            None
        };
        sections.push(Section {
            dark: record.dark.abs(),
            power_w,
            ..record.base.decode()
        });
    }
    Ok(sections)
}

/// Takes one value from the start of `bytes`.
fn take<T: Pod>(bytes: &mut &[u8]) -> Result<T> {
    let taken = bytes.split_off(..size_of::<T>());
    let taken = taken.ok_or_else(|| cut_short(NAME))?;
    Ok(bytemuck::pod_read_unaligned(taken))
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
            power_w: None,
        }
    }
}

/// A record of 48 bytes: format 1, followed by one more field.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Format2 {
    base: Format1,
    /// This share is never negative, so its sign bit is free. That is set if the section's power
    /// follows the record as another `f32`. A section without power thus takes no room for it.
    dark: f32,
}

impl Format2 {
    fn encode(section: &Section) -> Self {
        let position = match section.place {
            Some(position) => [position.x_mm, position.y_mm, position.scan_angle_deg],
            None => [MISSING; 3],
        };
        let sign = if section.power_w.is_some() { -1.0 } else { 1.0 };

        Self {
            base: Format1 {
                statistics: section.statistics.to_array(),
                position,
                first_reading: section.first_reading,
                last_reading: section.last_reading,
            },
            dark: section.dark.copysign(sign),
        }
    }
}
