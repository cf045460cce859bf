//! Reading a user's table of melt pools from a thermal simulation (finite element analysis).

mod matching;

pub use self::matching::match_rows;
use super::labels::PositionColumns;
use super::{Position, SimulatedPool};
use crate::error::Result;
use crate::formats::table::{ColumnSpec, FoundColumn, Table, TableRow, units};
use crate::formats::unreadable;

const ZERO_CELSIUS_K: f64 = 273.15;

const PEAK: ColumnSpec = ColumnSpec {
    name: "peak_c",
    stems: &[
        "peak",
        "peaktemperature",
        "tmax",
        "maxtemperature",
        "maxtemp",
        "tsim",
        "temperature",
    ],
    units: &[("c", 1.0), ("degc", 1.0), ("k", 1.0)],
};
const LENGTH: ColumnSpec = ColumnSpec {
    name: "length_mm",
    stems: &["length", "poollength", "meltpoollength"],
    units: units::MM,
};
const WIDTH: ColumnSpec = ColumnSpec {
    name: "width_mm",
    stems: &["width", "poolwidth", "meltpoolwidth"],
    units: units::MM,
};

/// One row of a simulation table.
#[derive(Clone, Copy, Debug)]
pub struct SimulationRow {
    /// The row's line in the file.
    pub line: u64,
    pub position: Position,
    pub pool: SimulatedPool,
}

/// Whether a file that was uploaded among frames is a simulation table.
pub fn is_table(file: &[u8]) -> bool {
    Table::is_table(file, &[&PEAK, &LENGTH])
}

/// Reads a simulation table. Peak temperatures in kelvin are converted to °C.
pub fn read(bytes: &[u8]) -> Result<Vec<SimulationRow>> {
    let table = Table::read(bytes, &[&PEAK])?;
    let columns = SimulationColumns::find(&table)?;
    table.rows().map(|row| columns.read(row)).collect()
}

/// Where one table has each of its columns.
struct SimulationColumns {
    peak: Option<FoundColumn>,
    /// The value that the peak column has at 0 °C.
    peak_zero: f64,
    length: Option<FoundColumn>,
    width: Option<FoundColumn>,
    position: PositionColumns,
}

impl SimulationColumns {
    fn find(table: &Table) -> Result<Self> {
        let peak = table.find(&PEAK)?;
        let is_kelvin = peak.is_some_and(|field| is_kelvin_heading(table.heading(field)));
        Ok(Self {
            peak,
            peak_zero: if is_kelvin { ZERO_CELSIUS_K } else { 0.0 },
            length: table.find(&LENGTH)?,
            width: table.find(&WIDTH)?,
            position: PositionColumns::find(table)?,
        })
    }

    fn read(&self, row: TableRow<'_>) -> Result<SimulationRow> {
        let pool = SimulatedPool {
            peak_c: row.required(self.peak, &PEAK)? - self.peak_zero,
            length_mm: row.number(self.length)?,
            width_mm: row.number(self.width)?,
        };
        let position = self.position.read(row)?;

        let can_be_matched =
            position.time_s.is_some() || position.x_mm.is_some() || position.y_mm.is_some();
        if pool.peak_c <= 0.0 || !can_be_matched {
            let detail = "a row needs a peak above 0 °C, and a time_s or an x_mm or y_mm";
            return Err(unreadable(detail).at_line(row.line()));
        }
        Ok(SimulationRow {
            line: row.line(),
            position,
            pool,
        })
    }
}

/// Whether a heading ends in the unit K, as `Tmax (K)` does. The last letter of "peak" is no unit.
fn is_kelvin_heading(heading: &str) -> bool {
    let heading = heading.trim_end_matches([')', ']', ' ']).to_lowercase();
    heading.ends_with('k') && !heading.ends_with("peak")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(layer: i32, time_s: f64, y_mm: f64) -> Position {
        Position {
            layer: Some(layer),
            time_s: Some(time_s),
            y_mm: Some(y_mm),
            z_mm: Some(0.5 * f64::from(layer)),
            x_mm: None,
        }
    }

    #[test]
    fn frames_match_the_nearest_row_that_is_near_in_time_and_place() {
        let frames = [
            frame(1, 0.0, 0.0),
            frame(1, 0.2, 2.0),
            frame(1, 0.4, 4.0),
            frame(1, 0.6, 30.0),
            frame(1, 3.0, 6.0),
            frame(2, 8.0, 0.0),
            frame(3, 16.0, 0.0),
        ];

        let timed =
            b"Time (ms);Y;Tmax (K)\n10;0;2073,15\n190;2;2000\n420;4;2000\n610;6;2000\n8000;0;2000";
        let timed = read(timed).unwrap();
        assert_eq!(
            match_rows(&frames, &timed),
            [Some(0), Some(1), Some(2), None, None, Some(4), None]
        );
        assert!((timed[0].pool.peak_c - 1800.0).abs() < 1e-9);

        let placed = b"z_mm,y_mm,peak\n0.52,0,1800\n0.52,3,1800\n0.52,6,1800\n1.02,1,1800";
        let placed = read(placed).unwrap();
        assert_eq!(
            match_rows(&frames, &placed),
            [Some(0), Some(1), Some(1), None, Some(2), Some(3), None]
        );
    }

    #[test]
    fn a_row_without_time_or_place_is_refused() {
        let error = read(b"peak_c,layer\n1800,1").unwrap_err();
        assert_eq!(error.place.line, Some(2));
    }
}
