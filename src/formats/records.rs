//! Writing records as CSV or Parquet, a page at a time, so that an export of any size fits in memory.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::spreadsheet::{BYTE_ORDER_MARK, line, text_cell};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RecordFormat {
    #[default]
    Csv,
    Parquet,
}

/// Where a column lies in a record: names with `/` between them. Its title has `_` there.
#[derive(Clone, Copy, Debug)]
pub enum ExportColumn {
    Text(&'static str),
    Whole(&'static str),
    Real(&'static str),
    Flag(&'static str),
    Time(&'static str),
}

impl ExportColumn {
    fn path(self) -> &'static str {
        let (Self::Text(path)
        | Self::Whole(path)
        | Self::Real(path)
        | Self::Flag(path)
        | Self::Time(path)) = self;
        path
    }

    fn title(self) -> String {
        self.path().replace('/', "_")
    }

    fn of(self, record: &Value) -> &Value {
        self.path()
            .split('/')
            .fold(record, |value, name| &value[name])
    }

    fn declaration(self) -> String {
        let (physical, logical) = match self {
            Self::Text(_) => ("binary", "(STRING)"),
            Self::Whole(_) => ("int64", ""),
            Self::Real(_) => ("double", ""),
            Self::Flag(_) => ("boolean", ""),
            Self::Time(_) => ("int64", "(TIMESTAMP(MICROS,true))"),
        };
        format!("optional {physical} {} {logical};", self.title())
    }
}

/// A list or an object is spelled as JSON.
fn spell(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    })
}

pub struct RecordWriter {
    columns: &'static [ExportColumn],
    sink: Sink,
}

enum Sink {
    Csv { has_header: bool },
    Parquet(Box<SerializedFileWriter<Vec<u8>>>),
}

impl RecordWriter {
    pub fn new(format: RecordFormat, columns: &'static [ExportColumn]) -> Result<Self> {
        let parquet = || {
            let declarations: String = columns.iter().map(|column| column.declaration()).collect();
            let schema = parquet::schema::parser::parse_message_type(&format!(
                "message record {{ {declarations} }}"
            ))?;
            let properties = WriterProperties::builder()
                .set_compression(Compression::SNAPPY)
                .build();
            SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))
        };
        let sink = match format {
            RecordFormat::Csv => Sink::Csv { has_header: false },
            RecordFormat::Parquet => Sink::Parquet(parquet().map_err(Error::internal)?.into()),
        };
        Ok(Self { columns, sink })
    }

    /// The file's next bytes.
    pub fn write(&mut self, records: &[Value], is_last: bool) -> Result<Vec<u8>> {
        match &mut self.sink {
            Sink::Csv { has_header } => {
                Ok(csv(self.columns, records, !std::mem::replace(has_header, true)).into())
            }
            Sink::Parquet(writer) => {
                row_group(writer, self.columns, records, is_last).map_err(Error::internal)
            }
        }
    }
}

fn csv(columns: &[ExportColumn], records: &[Value], with_header: bool) -> String {
    let mut text = String::new();
    if with_header {
        text = BYTE_ORDER_MARK.to_owned() + &line(columns.iter().map(|column| column.title()));
    }
    for record in records {
        let cell = |column: &ExportColumn| match (column, spell(column.of(record))) {
            (ExportColumn::Text(_), Some(text)) => text_cell(&text),
            (_, plain) => plain.unwrap_or_default(),
        };
        text += &line(columns.iter().map(cell));
    }
    text
}

fn row_group(
    writer: &mut SerializedFileWriter<Vec<u8>>,
    columns: &[ExportColumn],
    records: &[Value],
    is_last: bool,
) -> parquet::errors::Result<Vec<u8>> {
    fn put<T: DataType>(
        mut writer: SerializedColumnWriter<'_>,
        values: impl Iterator<Item = Option<T::T>>,
    ) -> parquet::errors::Result<()> {
        let values = Vec::from_iter(values);
        let present = Vec::from_iter(values.iter().map(|value| i16::from(value.is_some())));
        writer.typed::<T>().write_batch(
            &Vec::from_iter(values.into_iter().flatten()),
            Some(&present),
            None,
        )?;
        writer.close()
    }

    if !records.is_empty() {
        let mut group = writer.next_row_group()?;
        for &column in columns {
            let writer = group
                .next_column()?
                .expect("the schema was made from these columns");
            let values = records.iter().map(|record| column.of(record));
            let micros = |value: &Value| {
                Some(
                    chrono::DateTime::parse_from_rfc3339(value.as_str()?)
                        .ok()?
                        .timestamp_micros(),
                )
            };
            match column {
                ExportColumn::Text(_) => put::<ByteArrayType>(
                    writer,
                    values.map(|value| Some(spell(value)?.into_bytes().into())),
                ),
                ExportColumn::Whole(_) => put::<Int64Type>(writer, values.map(Value::as_i64)),
                ExportColumn::Real(_) => put::<DoubleType>(writer, values.map(Value::as_f64)),
                ExportColumn::Flag(_) => put::<BoolType>(writer, values.map(Value::as_bool)),
                ExportColumn::Time(_) => put::<Int64Type>(writer, values.map(micros)),
            }?;
        }
        group.close()?;
    }
    if is_last {
        writer.finish()?;
    }
    // The writer counts its offsets itself, so taking its bytes does not disturb it.
    Ok(std::mem::take(writer.inner_mut()))
}
