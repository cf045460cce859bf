//! Telling readings from the tables in a job folder, and reporting how the readings were chosen.

use rayon::prelude::*;

use super::read::select_files;
use crate::emission::{Plate, episodes, layout, parts, readings};
use crate::error::Result;
use crate::formats::archive::InputFile;
use crate::formats::table::{ColumnNames, Schema, Table, TableReport};
use crate::jobs::import_files::{FileKind, ImportForm, has_header, head};
use crate::jobs::import_overview::FileRole;
use crate::limits;

pub const FORM: ImportForm = ImportForm {
    data_field: "readings",
    tables: &[&parts::SCHEMA, &episodes::SCHEMA],
    fits,
    describe: describe_table,
    recognise,
};

const TABLE_EXTENSIONS: &[&str] = &["csv", "tsv", "txt"];
/// How much of every file of readings is read to compare its header with the others.
const DESCRIBED_BYTES: usize = 16 * 1024;
/// A report describes at most this many files of readings.
const MAX_DESCRIPTIONS: usize = 20;

/// Parameters may also come as a slicer's export, which is no plain table.
fn fits(bytes: &[u8], schema: &'static Schema, names: &ColumnNames) -> bool {
    has_header(bytes, schema, names) || (is_of_parameters(schema) && parts::fits(bytes, names))
}

fn describe_table(
    file: &str,
    bytes: &[u8],
    schema: &'static Schema,
    names: &ColumnNames,
) -> Option<TableReport> {
    if is_of_parameters(schema) {
        parts::describe(file, bytes, names)
    } else {
        Table::describe(file, bytes, schema, names)
    }
}

fn is_of_parameters(schema: &Schema) -> bool {
    schema.name == parts::SCHEMA.name
}

fn recognise(file: &InputFile, names: &ColumnNames) -> Result<FileKind> {
    let is_layer_file = layout::owner_in_path(&file.name, &[]).names_layer();
    if is_layer_file || !TABLE_EXTENSIONS.contains(&file.extension().as_str()) {
        return Ok(FileKind::Data);
    }

    // Readings may have columns for the part, the power and the speed, as a parameter table has.
    let head = head(file)?;
    if has_header(&head, &readings::SCHEMA, names) {
        return Ok(FileKind::Data);
    }
    if fits(&head, &parts::SCHEMA, names) {
        return Ok(FileKind::Table(&parts::SCHEMA));
    }
    if !fits(&head, &episodes::SCHEMA, names) {
        return Ok(FileKind::Data);
    }

    // Other lists of stretches have the same columns, such as the simulator's `beam.csv`.
    if file.base_name().to_lowercase().contains("episode") {
        return Ok(FileKind::Table(&episodes::SCHEMA));
    }
    let reason = "it lists stretches of readings; if they overheated, give it with --episodes";
    Ok(FileKind::Unused(reason.into()))
}

/// The files of readings that an import takes.
pub struct ChosenReadings {
    pub files: Vec<InputFile>,
    /// The first of them with each distinct header.
    pub descriptions: Vec<TableReport>,
    pub unused: Vec<FileRole>,
}

/// Chooses the readings of one sensor among `files`.
pub fn choose_readings(
    files: Vec<InputFile>,
    pyrometer: Option<u32>,
    plate: &Plate,
) -> Result<ChosenReadings> {
    let selection = select_files(files, pyrometer, plate)?;

    // Another sensor may have thousands of files, so they come after the odd ones.
    let extension = selection.readings.first().map(InputFile::extension);
    let mut skipped = selection.skipped;
    skipped.sort_by_cached_key(|skipped| Some(skipped.file.extension()) == extension);
    let unused = skipped
        .iter()
        .map(|skipped| FileRole::unused(&skipped.file.name, skipped.reason.to_string()))
        .collect();

    Ok(ChosenReadings {
        descriptions: describe_distinct(&selection.readings, &plate.columns)?,
        files: selection.readings,
        unused,
    })
}

fn describe_distinct(files: &[InputFile], names: &ColumnNames) -> Result<Vec<TableReport>> {
    let describe = |file: &InputFile, length: usize| -> Result<Option<TableReport>> {
        let head = file.start(length)?;
        Ok(readings::describe(&file.name, &head, names))
    };
    let describe_head = |file| Ok(describe(file, DESCRIBED_BYTES)?.into_iter().collect());
    let mut reports = files
        .par_iter()
        .map(describe_head)
        .try_reduce(Vec::new, |earlier, later| {
            Result::<_>::Ok(merge_distinct(earlier, later))
        })?;

    // Parquet lists its columns at its end, and a packed file's first block may be long.
    for report in &mut reports {
        if report.first_rows.is_empty()
            && let Some(file) = files.iter().find(|file| file.name == report.file)
            && let Some(fuller) = describe(file, limits::TABLE_BYTES)?
        {
            *report = fuller;
        }
    }
    Ok(reports)
}

/// Adds those of `later_reports` whose columns differ from all others.
fn merge_distinct(
    mut reports: Vec<TableReport>,
    later_reports: Vec<TableReport>,
) -> Vec<TableReport> {
    for later in later_reports {
        let is_distinct = reports.iter().all(|report| report.columns != later.columns);
        if is_distinct && reports.len() < MAX_DESCRIPTIONS {
            reports.push(later);
        }
    }
    reports
}
