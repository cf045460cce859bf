//! Sections, as little-endian records.

use bytemuck::{Pod, Zeroable};

use super::{number, records, stored, unknown_format};
use crate::emission::{Place, Section, Statistics};
use crate::error::Result;

pub const FORMAT: i16 = 1;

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

pub fn write(sections: &[Section]) -> Vec<u8> {
    let record = |section: &Section| {
        let place = section.place.map(|place| [place.x_mm, place.y_mm, place.scan_angle_deg]);
        Format1 {
            statistics: section.statistics.array(),
            place: place.unwrap_or([stored(None); 3]),
            first_reading: section.first_reading,
            last_reading: section.last_reading,
        }
    };
    bytemuck::cast_slice(&sections.iter().map(record).collect::<Vec<_>>()).to_vec()
}

pub fn read(format: i16, bytes: &[u8]) -> Result<impl Iterator<Item = Section>> {
    if format != 1 {
        return Err(unknown_format("sections", format));
    }
    let section =
        |Format1 { statistics, place: [x_mm, y_mm, scan_angle_deg], first_reading, last_reading }| Section {
            statistics: Statistics::from_array(statistics),
            place: number(x_mm).map(|x_mm| Place { x_mm, y_mm, scan_angle_deg }),
            first_reading,
            last_reading,
        };
    Ok(records("sections", bytes)?.map(section))
}
