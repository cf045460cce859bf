//! Writing readings as the text of a machine's `.pcd` file.

use super::settings::PcdVariant;
use crate::emission::readings::Block;

const SCANNER_HEADER: &str = "\
# scanner.id = simulated
# scanner.SL2-100 = true
# scanner.x_field_size = 400.000000 mm
# scanner.y_field_size = 400.000000 mm
# scanner.x_offset = 0.000000 mm
# scanner.y_offset = 0.000000 mm
# scanner.rotation = 0.000000 deg
# scanner.field_correction_file = none
";
/// The header of [`Dialect::Status`] has this many more lines before the names of its columns.
const FILLER_LINES: usize = 17;
const STATUS_COLUMNS: &str = "# t x y z intensity sensor1 sensor2 sensor3 status controller\n";

const MICROSECONDS_PER_READING: i32 = 10;

/// The file of a layer at `height_mm`.
pub fn encode(readings: &Block, dialect: PcdVariant, height_mm: f64) -> Vec<u8> {
    let height_um = (height_mm * 1e3) as i32;
    let mut text = header(dialect).into_bytes();
    let mut digits = itoa::Buffer::new();

    for i in 0..readings.len() {
        let x = readings.x[i] as i32;
        let y = readings.y[i] as i32;
        let value = readings.value[i] as i32;
        let row: &[i32] = match dialect {
            PcdVariant::Header => &[x, y, value, value],
            PcdVariant::Bare => &[to_16_bits(x), to_16_bits(y), value, value],
            PcdVariant::Status => {
                let time_us = MICROSECONDS_PER_READING * i as i32;
                let status = readings.status[i] as i32;
                &[time_us, x, y, height_um, value, 0, 0, 0, status, 0]
            }
        };

        for &number in row {
            text.extend_from_slice(digits.format(number).as_bytes());
            text.push(b' ');
        }
        // The line's end takes the place of the last space.
        text.pop();
        text.push(b'\n');
    }
    text
}

fn header(dialect: PcdVariant) -> String {
    match dialect {
        PcdVariant::Header => SCANNER_HEADER.to_owned(),
        PcdVariant::Bare => String::new(),
        PcdVariant::Status => {
            let filler = "# simulated\n".repeat(FILLER_LINES);
            format!("{SCANNER_HEADER}{filler}{STATUS_COLUMNS}")
        }
    }
}

/// Rounds a 20-bit coordinate to 16 bits, by adding half of the new unit before the shift.
fn to_16_bits(coordinate: i32) -> i32 {
    const DROPPED_BITS: u32 = 4;
    const HALF_UNIT: i32 = 1 << (DROPPED_BITS - 1);
    (coordinate + HALF_UNIT) >> DROPPED_BITS
}
