//! The blocking part of an import of frames: parsing the tables and measuring each frame.
//!
//! It writes blobs, but nothing to the dataset.

use futures_util::future::try_join_all;
use rayon::prelude::*;
use tokio::task::JoinHandle;

use super::FrameImportReport;
use crate::catalog;
use crate::error::{Error, Result};
use crate::formats::archive::{self, InputFile};
use crate::jobs::Attempt;
use crate::jobs::upload::{UploadedFiles, UploadedTable};
use crate::limits;
use crate::porosity::TemperatureScale;
use crate::porosity::labels::{self, LabelTable};
use crate::porosity::simulation::{self, SimulationRow};
use crate::store::frames::FrameRecord;
use crate::store::{Hash, check_text};

/// Files with these extensions often lie beside the frames, and are skipped.
const DOCUMENT_EXTENSIONS: [&str; 12] = [
    "md", "pdf", "xlsx", "xls", "docx", "json", "xml", "html", "ini", "log", "py", "m",
];
/// Files whose names start with these are skipped too. The second covers both spellings of licence.
const DOCUMENT_PREFIXES: [&str; 2] = ["readme", "licen"];
/// How many frames are read in parallel before their blobs are written.
const FRAMES_PER_BATCH: usize = 64;

/// What an upload holds, ready to be added to its dataset.
pub struct NewFrames {
    pub frames: Vec<FrameRecord>,
    pub labels: Option<UploadedTable<LabelTable>>,
    pub simulation: Option<UploadedTable<Vec<SimulationRow>>>,
    /// So far it lists only the files that were skipped.
    pub report: FrameImportReport,
}

/// Parses the upload's tables, and measures and stores its frames.
pub fn read_upload(
    attempt: &Attempt,
    files: &UploadedFiles,
    scale: Option<TemperatureScale>,
    isotherm_c: f32,
) -> Result<NewFrames> {
    let labels = files.table("labels", |file| labels::read(file, &Default::default()))?;
    let simulation = files.table("simulation", |file| {
        simulation::read(file, &Default::default())
    })?;

    let mut report = FrameImportReport::default();
    let entries = frame_entries(files.with_role("frames"), &mut report)?;
    let mut frames = store_frames(attempt, &entries, scale, isotherm_c, &mut report)?;

    archive::strip_shared_folder(frames.iter_mut().map(|frame| &mut frame.name).collect());
    for frame in &frames {
        check_text("name", &frame.name).map_err(|error| error.in_file(&frame.name))?;
    }

    Ok(NewFrames {
        frames,
        labels,
        simulation,
        report,
    })
}

/// Unpacks `uploads`, and returns the files that should be frames in the order of their numbers.
fn frame_entries(
    uploads: Vec<InputFile>,
    report: &mut FrameImportReport,
) -> Result<Vec<InputFile>> {
    let mut entries = Vec::new();
    for entry in archive::unpack(uploads)? {
        if is_document(&entry) {
            report.skipped.warn(entry.name);
        } else {
            entries.push(entry);
        }
    }
    entries.sort_by_cached_key(|entry| archive::natural_key(&entry.name));
    Ok(entries)
}

fn is_document(entry: &InputFile) -> bool {
    let name = entry.base_name().to_lowercase();
    DOCUMENT_EXTENSIONS.contains(&entry.extension().as_str())
        || DOCUMENT_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

/// Measures each frame and stores its blob. One batch is written while the next one is read.
fn store_frames(
    attempt: &Attempt,
    entries: &[InputFile],
    scale: Option<TemperatureScale>,
    isotherm_c: f32,
    report: &mut FrameImportReport,
) -> Result<Vec<FrameRecord>> {
    let stage = attempt.parallel_stage("reading frames", entries.len());
    let measure = |entry: &InputFile| -> Result<Option<_>> {
        stage.start_item()?;
        let file = entry.read(limits::FRAME_BYTES)?;
        // People keep the tables in the same folder as the frames.
        if [&labels::SCHEMA, &simulation::SCHEMA]
            .iter()
            .any(|schema| crate::formats::table::Table::fits(&file, schema, &Default::default()))
        {
            return Ok(None);
        }
        let frame = catalog::frames::measure(&entry.name, &file, scale, isotherm_c)?;
        Ok(Some(frame))
    };

    let mut records = Vec::new();
    let mut pending_writes = Vec::new();
    for batch in entries.chunks(FRAMES_PER_BATCH) {
        let measured_frames: Vec<_> = batch.par_iter().map(measure).collect();
        finish_writes(attempt, &mut pending_writes)?;

        for (entry, measured) in batch.iter().zip(measured_frames) {
            let Some(frame) = measured? else {
                report.skipped.warn(&entry.name);
                continue;
            };
            let blobs = attempt.store.blobs.clone();
            pending_writes.push(tokio::spawn(async move { blobs.put(frame.blob).await }));
            records.push(frame.record);
        }
    }
    finish_writes(attempt, &mut pending_writes)?;
    Ok(records)
}

/// Waits for all `writes`, and leaves the list empty.
fn finish_writes(attempt: &Attempt, writes: &mut Vec<JoinHandle<Result<Hash>>>) -> Result<()> {
    let joined = attempt.block_on(try_join_all(writes.drain(..)));
    for result in joined.map_err(Error::internal)? {
        result?;
    }
    Ok(())
}
