//! Parsing a grid from text.
//!
//! The text may have title lines, lines of words at its end, a header row that numbers the columns,
//! a first column that numbers the rows, and FLIR's label before the first row. All are recognised
//! and dropped.

use super::dialect::Dialect;
use super::lines::{self, Line};
use super::plausible::{not_a_frame, several_grids, sign_of_axis};
use super::row::{self, CellUnits};
use super::{Grid, TYPICAL_CELL_BYTES, check_size};
use crate::error::{Error, Result};
use crate::formats::titles::Titles;
use crate::formats::units::Unit;
use crate::formats::{excerpt, separator, text, unreadable};
use crate::limits;

/// The header of an Aconity file of readings has lines that start like this.
const ACONITY_HEADER: &str = "# scanner.";
/// A binary file has a zero among this many bytes at its start.
const SNIFFED_BYTES: usize = 256;
/// So many adjacent rows are a grid of their own, when blank lines set them apart.
const MIN_BLOCK_ROWS: usize = 2;

/// A grid as its text gives it.
pub struct TextGrid {
    pub grid: Grid,
    /// The temperature unit that the text states. The values have not been converted.
    pub unit: Option<&'static Unit>,
    /// Why the text should not be accepted as a new frame. It is no error, because frames that
    /// are already stored must stay readable.
    pub objection: Option<Error>,
}

/// The rows that have been read so far.
struct Rows {
    grid: Grid,
    cell_units: CellUnits,
    /// The number of the last row's line.
    last_line: u64,
    /// The rows since the last blank line.
    block_rows: usize,
    /// The first line of each block that has at least [`MIN_BLOCK_ROWS`].
    block_starts: Vec<u64>,
    is_from_flir: bool,
}

impl TextGrid {
    /// Parses text in any encoding. A missing value becomes 0.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = text::decode(bytes);
        Self::from_text(&text).map_err(|error| {
            // A complaint about one line would mislead if the file is no text at all.
            let is_binary = text.bytes().take(SNIFFED_BYTES).any(|byte| byte == 0);
            if is_binary { unknown_format() } else { error }
        })
    }

    fn from_text(text: &str) -> Result<Self> {
        let (text, footer) = lines::split_off_footer(text);
        let dialect = Dialect::detect(text)?;
        let mut lines = lines::split(text)
            .filter(|line| !lines::is_blank(line.text))
            .peekable();

        let mut titles = Titles::default();
        let mut last_title = None;
        let mut lost_row = None;
        while let Some(line) = lines.next_if(|line| dialect.is_title(line.text)) {
            titles.read(line.text, line.number);
            lost_row = lost_row.or_else(|| sign_of_row_in_title(&dialect, &line));
            last_title = Some(line);
        }
        let header = lines.next_if(|line| dialect.is_header(line.text));
        if let Some(header) = &header {
            titles.read(dialect.corner(header.text), header.number);
        }

        let mut rows = Rows::with_room_for(text);
        for line in lines {
            rows.push(&dialect, text, &line)
                .map_err(|error| error.at_line(line.number))?;
        }
        if rows.grid.values.is_empty() {
            return Err(unknown_format());
        }

        for line in lines::split(footer) {
            titles.read(line.text, rows.last_line + line.number - 1);
        }

        let mut objection = last_title
            .and_then(|title| sign_of_table_in_title(&dialect, &title))
            .or(lost_row)
            .or_else(|| rows.sign_of_several_grids(&dialect, header.is_some()));

        let mut grid = rows.grid;
        grid.drop_empty_margin(dialect.margin);
        // Without a header, one or two rows are too few to tell row numbers from data.
        let may_have_row_numbers = header.is_some() || grid.height > 2;
        if may_have_row_numbers {
            grid.drop_row_numbers();
        }

        objection = objection.or_else(|| sign_of_axis(&grid));
        if dialect.separator == separator::COMMA && grid.has_split_decimals() {
            let detail = "every second number seems to be the decimals of the one before; \
                          save the grid with semicolons between its cells, or with decimal points";
            objection = Some(unreadable(detail));
        }

        let mut unit = rows.cell_units.of_grid(&grid)?;
        if unit.is_none() {
            match titles.unit(rows.is_from_flir) {
                Ok(stated) => unit = stated,
                Err(error) => objection = objection.or(Some(error)),
            }
        }
        Ok(Self {
            grid,
            unit,
            objection,
        })
    }
}

impl Rows {
    fn with_room_for(text: &str) -> Self {
        let capacity = (text.len() / TYPICAL_CELL_BYTES).min(limits::FRAME_PIXELS);
        Self {
            grid: Grid {
                width: 0,
                height: 0,
                values: Vec::with_capacity(capacity),
            },
            cell_units: CellUnits::default(),
            last_line: 0,
            block_rows: 0,
            block_starts: Vec::new(),
            is_from_flir: false,
        }
    }

    fn push(&mut self, dialect: &Dialect, text: &str, line: &Line) -> Result<()> {
        let grid = &mut self.grid;
        let row_start = grid.values.len();
        let mut cells = line.range();
        if grid.height == 0
            && let Some(label_bytes) = dialect.frame_label_bytes(line.text)
        {
            cells.start += label_bytes;
            self.is_from_flir = true;
            // The other rows may have an empty cell below the label.
            if dialect.margin.left > 0 {
                grid.values.push(0.0);
            }
        }

        let outcome = row::read(dialect, text, cells, &mut grid.values, &mut self.cell_units);
        if outcome.is_err()
            && grid.height > 0
            && (dialect.is_title(line.text) || dialect.frame_label_bytes(line.text).is_some())
        {
            let reason = format!("{} stands between its rows", excerpt(line.text));
            return Err(several_grids(&reason));
        }
        outcome?;

        let width = grid.values.len() - row_start;
        if grid.height > 0 && width != grid.width {
            return Err(unreadable(format!(
                "this row has {width} values, but the rows above have {}",
                grid.width
            )));
        }
        grid.width = width;
        grid.height += 1;
        check_size(grid.width, grid.height)?;

        self.count_in_block(line.number);
        Ok(())
    }

    fn count_in_block(&mut self, line_number: u64) {
        if line_number != self.last_line + 1 {
            self.block_rows = 0;
        }
        self.block_rows += 1;
        if self.block_rows == MIN_BLOCK_ROWS {
            self.block_starts.push(self.last_line);
        }
        self.last_line = line_number;
    }

    fn sign_of_several_grids(&self, dialect: &Dialect, has_header: bool) -> Option<Error> {
        if let Some(&second_start) = self.block_starts.get(1) {
            return Some(several_grids("blank lines divide its rows").at_line(second_start));
        }
        if has_header && self.grid.has_header_among_rows() {
            return Some(several_grids("its header row is repeated"));
        }
        let middle = dialect.empty_middle_column?;
        if middle < self.grid.width && self.grid.column(middle).all(|value| value == 0.0) {
            return Some(several_grids("an empty column divides it in half"));
        }
        None
    }
}

fn unknown_format() -> Error {
    unreadable(
        "expected rows of temperatures, a PNG, JPEG, BMP or TIFF picture or a .npy array, but \
         found none of them",
    )
}

/// Why the line just above the numbers shows that they are not pixels.
fn sign_of_table_in_title(dialect: &Dialect, title: &Line) -> Option<Error> {
    let reason = if title.text.starts_with(ACONITY_HEADER) {
        "it has the header of an Aconity file".to_owned()
    } else if dialect.names_columns(title.text) {
        format!("{} names its columns", excerpt(title.text))
    } else {
        return None;
    };
    Some(not_a_frame(reason).at_line(title.number))
}

/// The last row decides the `dialect`. If it is cut off or is a footer, the real rows pass for titles.
fn sign_of_row_in_title(dialect: &Dialect, title: &Line) -> Option<Error> {
    let own = Dialect::detect(title.text).ok()?;
    if own.width <= dialect.width || own.is_title(title.text) {
        return None;
    }
    let detail = format!(
        "this row has {} values, but the last has {}; is the file cut off, or does it end in a footer?",
        own.width, dialect.width
    );
    Some(unreadable(detail).at_line(title.number))
}
