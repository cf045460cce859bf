//! Readings in a Parquet file, whose columns are recognised by their names as in CSV.

use std::fs::File;
use std::ops::Range;

use parquet::basic::ConvertedType;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};
use parquet::schema::types::SchemaDescriptor;

use super::columns::{Columns, no_emission_column};
use super::{Block, Header, PartAndLayer, Sink, fits_machine_as_mm, is_plausible};
use crate::emission::readings::columns::FoundColumn;
use crate::error::Result;
use crate::formats::table::ColumnNames;
use crate::formats::{part_name, unreadable};

/// The bytes with which a Parquet file starts.
pub const MAGIC: &[u8] = b"PAR1";

/// How many rows are decoded at a time.
const BATCH_ROWS: usize = 1 << 16;

/// Reads a whole file, and passes its readings to `sink`.
pub fn read(file: File, names: &ColumnNames, sink: Sink<'_>) -> Result<Header> {
    let file = SerializedFileReader::new(file).map_err(unreadable)?;
    let schema = file.metadata().file_metadata().schema_descr();
    let headings: Vec<&str> = schema
        .columns()
        .iter()
        .map(|column| column.name())
        .collect();
    let Some(columns) = Columns::from_headings(&headings, names)? else {
        return Err(no_emission_column(&headings, names));
    };

    let mut header = Header {
        in_mm: columns.in_mm.unwrap_or(false),
        lacks_positions: columns.position.is_none(),
        ..Header::default()
    };
    let mut is_unit_known = columns.in_mm.is_some();

    for index in 0..file.num_row_groups() {
        let group = file.get_row_group(index).map_err(unreadable)?;
        let mut decoder = GroupDecoder::open(&*group, schema, &columns)?;
        while let Some(batch) = decoder.next_batch()? {
            // Where the heading gives no unit, the file's first position decides.
            if !is_unit_known && let (Some(&x), Some(&y)) = (batch.x.first(), batch.y.first()) {
                header.in_mm = decoder.has_float_x() && fits_machine_as_mm(x as f32, y as f32);
                is_unit_known = true;
            }

            let mut start = 0;
            while start < batch.len() {
                let end = batch.end_of_owner(start);
                let owner = decoder.owner(batch.owner_cells(start));
                sink(&header, &owner, &batch.block(start..end))?;
                start = end;
            }
        }
    }
    Ok(header)
}

/// Decodes the wanted columns of one row group. A column that the file lacks is `None`.
struct GroupDecoder {
    x: Option<ColumnDecoder>,
    y: Option<ColumnDecoder>,
    value: Option<ColumnDecoder>,
    status: Option<ColumnDecoder>,
    part: Option<ColumnDecoder>,
    layer: Option<ColumnDecoder>,
    height: Option<ColumnDecoder>,
    /// The parts' names so far, if that column holds text or 64-bit integers. A batch then holds
    /// indices into this list.
    part_names: Vec<String>,
}

impl GroupDecoder {
    fn open(
        group: &dyn RowGroupReader,
        schema: &SchemaDescriptor,
        columns: &Columns,
    ) -> Result<Self> {
        let open = |field: Option<FoundColumn>| {
            field
                .map(|field| ColumnDecoder::open(group, schema, field))
                .transpose()
        };
        let [x, y, value, status] = columns.block_fields();
        Ok(Self {
            x: open(x)?,
            y: open(y)?,
            value: open(value)?,
            status: open(status)?,
            part: open(columns.part.map(FoundColumn::unconverted))?,
            layer: open(columns.layer.map(FoundColumn::unconverted))?,
            height: open(columns.height)?,
            part_names: Vec::new(),
        })
    }

    /// The next rows, or `None` at the end of the row group.
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let next = |column: &mut Option<ColumnDecoder>, names: Option<&mut Vec<String>>| {
            column
                .as_mut()
                .map_or(Ok(Vec::new()), |column| column.next_values(names))
        };
        let batch = Batch {
            x: next(&mut self.x, None)?,
            y: next(&mut self.y, None)?,
            value: next(&mut self.value, None)?,
            status: next(&mut self.status, None)?,
            part: next(&mut self.part, Some(&mut self.part_names))?,
            layer: next(&mut self.layer, None)?,
            height: next(&mut self.height, None)?,
        };

        if batch.value.is_empty() {
            return Ok(None);
        }
        if !batch.has_equal_lengths() {
            return Err(unreadable("the columns differ in length"));
        }
        Ok(Some(batch))
    }

    fn has_float_x(&self) -> bool {
        matches!(
            self.x.as_ref().map(|x| &x.reader),
            Some(ColumnReader::FloatColumnReader(_) | ColumnReader::DoubleColumnReader(_))
        )
    }

    fn owner(&self, cells: OwnerCells) -> PartAndLayer {
        let name_of = |part: f64| match self.part_names.get(part as usize) {
            Some(name) => name.clone(),
            None => part.to_string(),
        };
        PartAndLayer {
            part: cells.part.map(name_of),
            layer: cells.layer.map(|layer| layer as i32),
            height_mm: cells.height,
            laser: None,
        }
    }
}

/// Consecutive rows, column by column. A column that the file lacks is empty.
struct Batch {
    x: Vec<f64>,
    y: Vec<f64>,
    value: Vec<f64>,
    status: Vec<f64>,
    part: Vec<f64>,
    layer: Vec<f64>,
    height: Vec<f64>,
}

/// The cells of one row that make up its owner.
#[derive(Clone, Copy, PartialEq)]
struct OwnerCells {
    part: Option<f64>,
    layer: Option<f64>,
    height: Option<f64>,
}

impl Batch {
    fn len(&self) -> usize {
        self.value.len()
    }

    fn has_equal_lengths(&self) -> bool {
        let optional = [&self.x, &self.status, &self.part, &self.layer, &self.height];
        let is_absent_or_full = |column: &Vec<f64>| column.is_empty() || column.len() == self.len();
        self.x.len() == self.y.len() && optional.into_iter().all(is_absent_or_full)
    }

    fn owner_cells(&self, row: usize) -> OwnerCells {
        OwnerCells {
            part: self.part.get(row).copied(),
            layer: self.layer.get(row).copied(),
            height: self.height.get(row).copied(),
        }
    }

    /// The first row after `start` that has another owner, or else the end of the batch.
    fn end_of_owner(&self, start: usize) -> usize {
        let owner = self.owner_cells(start);
        (start..self.len())
            .find(|&row| self.owner_cells(row) != owner)
            .unwrap_or(self.len())
    }

    fn block(&self, rows: Range<usize>) -> Block {
        let to_f32 = |column: &[f64]| {
            let values = column.get(rows.clone()).unwrap_or_default();
            values.iter().map(|&value| value as f32).collect()
        };
        Block {
            x: to_f32(&self.x),
            y: to_f32(&self.y),
            value: to_f32(&self.value),
            status: to_f32(&self.status),
            power_w: Vec::new(),
        }
    }
}

/// Decodes one column of a row group into numbers.
struct ColumnDecoder {
    reader: ColumnReader,
    heading: String,
    /// Converts the column's unit.
    factor: f64,
}

impl ColumnDecoder {
    fn open(
        group: &dyn RowGroupReader,
        schema: &SchemaDescriptor,
        field: FoundColumn,
    ) -> Result<Self> {
        let column = schema.column(field.index);
        let is_list = column.max_rep_level() > 0;
        if is_list || column.converted_type() == ConvertedType::DECIMAL {
            let error = unreadable("must hold plain integers, floats or text");
            return Err(error.in_field(column.name()));
        }
        Ok(Self {
            reader: group.get_column_reader(field.index).map_err(unreadable)?,
            heading: column.name().to_owned(),
            factor: field.factor,
        })
    }

    /// The next batch of values, converted and checked. Only the column of parts may hold text,
    /// and it is given the list of `part_names` to add to.
    fn next_values(&mut self, part_names: Option<&mut Vec<String>>) -> Result<Vec<f64>> {
        let mut values = self
            .decode(part_names)
            .map_err(|error| error.in_field(&self.heading))?;
        let factor = self.factor;
        for value in &mut values {
            *value *= factor;
        }

        if let Some(value) = values.iter().find(|&&value| !is_plausible(value as f32)) {
            let error = unreadable(format!("{value} is not a reading's number"));
            return Err(error.in_field(&self.heading));
        }
        Ok(values)
    }

    fn decode(&mut self, part_names: Option<&mut Vec<String>>) -> Result<Vec<f64>> {
        match (&mut self.reader, part_names) {
            (ColumnReader::BoolColumnReader(reader), _) => read_batch(reader, f64::from),
            (ColumnReader::Int32ColumnReader(reader), _) => read_batch(reader, f64::from),
            (ColumnReader::FloatColumnReader(reader), _) => read_batch(reader, f64::from),
            (ColumnReader::DoubleColumnReader(reader), _) => read_batch(reader, |value| value),
            (ColumnReader::Int64ColumnReader(reader), None) => {
                read_batch(reader, |value| value as f64)
            }
            // A float would lose the last digits of a long serial number, so it is kept as text.
            (ColumnReader::Int64ColumnReader(reader), Some(names)) => {
                read_batch(reader, |number| name_index(names, number.to_string()))
            }
            (ColumnReader::ByteArrayColumnReader(reader), Some(names)) => {
                read_batch(reader, |bytes| {
                    let name = part_name(&String::from_utf8_lossy(bytes.data()));
                    name_index(names, name)
                })
            }
            _ => Err(unreadable("must hold numbers")),
        }
    }
}

fn read_batch<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    to_number: impl FnMut(T::T) -> f64,
) -> Result<Vec<f64>> {
    let mut definition_levels = Vec::new();
    let mut values = Vec::new();
    let (row_count, ..) = reader
        .read_records(BATCH_ROWS, Some(&mut definition_levels), None, &mut values)
        .map_err(unreadable)?;

    // Parquet gives no value for a null.
    if values.len() < row_count {
        return Err(unreadable("has empty cells"));
    }
    Ok(values.into_iter().map(to_number).collect())
}

/// Appends `name` to `names` unless it is already the last one, and returns its index.
fn name_index(names: &mut Vec<String>, name: String) -> f64 {
    if names.last() != Some(&name) {
        names.push(name);
    }
    (names.len() - 1) as f64
}
