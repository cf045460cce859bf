//! Readings in a Parquet file with named columns.

use std::fs::File;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::columns::{Columns, no_emission};
use super::{Block, ColumnNames, Header, Owner, Sink, is_plausible, looks_like_mm};
use crate::error::Result;
use crate::formats::table::Field;
use crate::formats::{part_name, unreadable};

pub const MAGIC: &[u8] = b"PAR1";
const BATCH: usize = 1 << 16;

/// One column of a row group. A name is read as its place among those seen so far.
struct Cells {
    reader: ColumnReader,
    heading: String,
    names: Vec<String>,
}

pub fn read(file: File, names: &ColumnNames, sink: Sink<'_>) -> Result<Header> {
    let file = SerializedFileReader::new(file).map_err(unreadable)?;
    let schema = file.metadata().file_metadata().schema_descr();
    let headings: Vec<&str> = schema
        .columns()
        .iter()
        .map(|column| column.name())
        .collect();
    let columns = Columns::named(&headings, names)?.ok_or_else(|| no_emission(&headings, names))?;
    let lacks_positions = columns.position.is_none();
    let mut in_mm = columns.in_mm;
    for group in 0..file.num_row_groups() {
        let group = file.get_row_group(group).map_err(unreadable)?;
        let open = |place: usize| {
            let column = schema.column(place);
            if column.max_rep_level() > 0
                || column.converted_type() == parquet::basic::ConvertedType::DECIMAL
            {
                return Err(unreadable("must hold plain integers, floats or text")
                    .in_field(headings[place]));
            }
            Ok(Cells {
                reader: group.get_column_reader(place).map_err(unreadable)?,
                heading: headings[place].into(),
                names: Vec::new(),
            })
        };
        let owners = [
            columns.part.map(Field::unconverted),
            columns.layer.map(Field::unconverted),
            columns.height,
        ];
        let mut cells: Vec<Option<(Cells, f64)>> = columns
            .sources()
            .into_iter()
            .chain(owners)
            .map(|source| {
                source
                    .map(|source| Ok((open(source.index)?, source.factor)))
                    .transpose()
            })
            .collect::<Result<_>>()?;
        loop {
            let batch = cells.iter_mut().enumerate().map(|(index, cells)| {
                cells.as_mut().map_or(Ok(Vec::new()), |(cells, factor)| {
                    cells.next(*factor, index == 4)
                })
            });
            let Ok([x, y, value, status, part, layer, height]) =
                <[Vec<f64>; 7]>::try_from(batch.collect::<Result<Vec<_>>>()?)
            else {
                unreachable!("seven columns were read")
            };
            if value.is_empty() {
                break;
            }
            if x.len() != y.len()
                || [&x, &status, &part, &layer, &height]
                    .iter()
                    .any(|column| ![0, value.len()].contains(&column.len()))
            {
                return Err(unreadable("the columns differ in length"));
            }
            let is_float = matches!(
                cells[0],
                Some((
                    Cells {
                        reader: ColumnReader::FloatColumnReader(_)
                            | ColumnReader::DoubleColumnReader(_),
                        ..
                    },
                    _
                ))
            );
            if let (None, Some(&x), Some(&y)) = (in_mm, x.first(), y.first()) {
                in_mm = Some(looks_like_mm(is_float, x as f32, y as f32));
            }
            let header = Header {
                in_mm: in_mm.unwrap_or(false),
                lacks_positions,
                ..Header::default()
            };
            let (key, mut start) = (
                |row: usize| [&part, &layer, &height].map(|column| column.get(row).copied()),
                0,
            );
            while start < value.len() {
                let end = (start..value.len())
                    .find(|&row| key(row) != key(start))
                    .unwrap_or(value.len());
                let [part, layer, height_mm] = key(start);
                let name = |part: f64| {
                    cells[4]
                        .as_ref()
                        .and_then(|cells| cells.0.names.get(part as usize).cloned())
                        .unwrap_or_else(|| part.to_string())
                };
                let narrow = |column: &[f64]| {
                    column
                        .get(start..end)
                        .unwrap_or_default()
                        .iter()
                        .map(|&value| value as f32)
                        .collect()
                };
                let block = Block {
                    x: narrow(&x),
                    y: narrow(&y),
                    value: narrow(&value),
                    status: narrow(&status),
                };
                sink(
                    &header,
                    &Owner {
                        part: part.map(name),
                        layer: layer.map(|layer| layer as i32),
                        height_mm,
                    },
                    &block,
                )?;
                start = end;
            }
        }
    }
    Ok(Header {
        in_mm: in_mm.unwrap_or(false),
        lacks_positions,
        ..Header::default()
    })
}

/// The place of `name` at the end of `names`, where it is added unless it stands there already.
fn place_among(names: &mut Vec<String>, name: String) -> f64 {
    if names.last() != Some(&name) {
        names.push(name);
    }
    (names.len() - 1) as f64
}

impl Cells {
    fn next(&mut self, factor: f64, may_be_text: bool) -> Result<Vec<f64>> {
        let names = &mut self.names;
        let values = match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => batch(reader, f64::from),
            ColumnReader::Int32ColumnReader(reader) => batch(reader, f64::from),
            // A float would lose the last digits of a long serial number.
            ColumnReader::Int64ColumnReader(reader) if may_be_text => {
                batch(reader, |number| place_among(names, number.to_string()))
            }
            ColumnReader::Int64ColumnReader(reader) => batch(reader, |value| value as f64),
            ColumnReader::FloatColumnReader(reader) => batch(reader, f64::from),
            ColumnReader::DoubleColumnReader(reader) => batch(reader, |value| value),
            ColumnReader::ByteArrayColumnReader(reader) if may_be_text => batch(reader, |text| {
                place_among(names, part_name(&String::from_utf8_lossy(text.data())))
            }),
            _ => Err(unreadable("must hold numbers")),
        };
        let mut values = values.map_err(|error| error.in_field(&self.heading))?;
        values.iter_mut().for_each(|value| *value *= factor);
        match values.iter().find(|&&value| !is_plausible(value as f32)) {
            Some(value) => {
                Err(unreadable(format!("{value} is not a reading's number"))
                    .in_field(&self.heading))
            }
            None => Ok(values),
        }
    }
}

fn batch<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    number: impl FnMut(T::T) -> f64,
) -> Result<Vec<f64>> {
    let mut values = Vec::new();
    let (rows, ..) = reader
        .read_records(BATCH, Some(&mut Vec::new()), None, &mut values)
        .map_err(unreadable)?;
    if values.len() < rows {
        return Err(unreadable("has empty cells"));
    }
    Ok(values.into_iter().map(number).collect())
}
