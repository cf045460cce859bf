//! Importing frames and their tables, all or nothing.

use std::collections::hash_map::Entry as Slot;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Attempt;
use super::upload::Upload;
use crate::catalog;
use crate::error::{Code, Error, Result};
use crate::formats::archive::{self, Entry};
use crate::formats::unreadable;
use crate::formats::warnings::ImportWarnings;
use crate::learn::{ModelKind, Supervisor};
use crate::limits;
use crate::porosity::labels::{self, FrameAnnotation, LabelRow};
use crate::porosity::simulation::{self, SimulationRow};
use crate::porosity::{Label, TemperatureScale};
use crate::quality;
use crate::store::frames::{self, FrameRecord};
use crate::store::keys::Caller;
use crate::store::{Hash, datasets, processes};

/// Files beside the frames that are plainly no frames.
const DOCUMENTS: [&str; 12] = [
    "md", "pdf", "xlsx", "xls", "docx", "json", "xml", "html", "ini", "log", "py", "m",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameImport {
    pub dataset: String,
    pub upload: Upload,
    pub scale: Option<TemperatureScale>,
    pub simulated: bool,
    /// Who asked for it.
    #[serde(default = "Caller::local")]
    pub caller: Caller,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct FrameImportReport {
    pub added: u32,
    /// Frames of the dataset that have no label now.
    pub unlabelled: ImportWarnings,
    pub labels_without_frame: ImportWarnings,
    pub duplicates: ImportWarnings,
    pub contradictions: ImportWarnings,
    /// Files that are not frames.
    pub skipped: ImportWarnings,
    /// Where a simulation table was sent: what found no partner near enough in time and place.
    pub frames_without_simulation: ImportWarnings,
    pub simulations_without_frame: ImportWarnings,
}

impl FrameImport {
    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let (store, files) = (&attempt.store, self.upload.open(attempt).await?);
        let process = processes::get(&store.db, &attempt.process).await?;
        let existing = datasets::find(&store.db, &attempt.process, &self.dataset).await?;
        let scale = process.scale_of(existing.as_ref(), self.scale);
        let isotherm_c = process.settings.melting_isotherm_c;
        let read = attempt.compute(move |attempt| {
            let (table, mut report) = (
                files.table("labels", labels::read)?,
                FrameImportReport::default(),
            );
            let tables = (table, files.table("simulation", simulation::read)?);
            let entries = frame_entries(files.all("frames"), &mut report)?;
            Ok((
                read_frames(attempt, entries, scale, isotherm_c, &mut report)?,
                tables,
                report,
            ))
        });
        let (arrivals, (table, simulation), mut report) = read.await?;

        let simulated = self.simulated || table.as_ref().is_some_and(|table| table.1.simulated);
        let mut tx = attempt.begin().await?;
        let mut dataset = catalog::datasets::claim(
            &mut tx,
            &attempt.process,
            &self.dataset,
            ModelKind::Porosity,
            simulated,
        )
        .await?;
        let before = frames::all(&mut *tx, dataset.id).await?;
        let mut all = merge(before.clone(), arrivals, &mut report)?;
        if all.is_empty() {
            return Err(
                unreadable("there is no frame in the upload or the dataset").in_field("frames")
            );
        }
        if let Some((name, table)) = table {
            apply_labels(&mut all, &table.rows, &mut report)
                .map_err(|error| error.in_file(&name))?;
            label_judged_copies(&mut all);
        }
        if let Some((name, rows)) = simulation {
            apply_simulation(&mut all, &rows, &mut report).map_err(|error| error.in_file(&name))?;
        }
        inspect(&all, &mut report);
        let changed: Vec<FrameRecord> = all
            .into_iter()
            .enumerate()
            .filter(|(i, frame)| before.get(*i) != Some(frame))
            .map(|(_, frame)| frame)
            .collect();
        for batch in changed.chunks(10_000) {
            frames::put(&mut *tx, dataset.id, batch).await?;
        }
        dataset.settings.temperature_scale = dataset.settings.temperature_scale.or(self.scale);
        datasets::set_settings(&mut *tx, dataset.id, &dataset.settings).await?;
        let relabelled = relabelled(&before, &changed);
        quality::labels::follow_labels(&mut tx, &self.caller, &relabelled).await?;
        attempt.finish(tx, &report).await
    }
}

/// Those of the `changed` frames that had another label or pore size `before`.
fn relabelled<'a>(before: &[FrameRecord], changed: &'a [FrameRecord]) -> Vec<&'a FrameRecord> {
    let labelling = |frame: &FrameRecord| (frame.described.label, frame.described.pore_size_mm);
    let before: HashMap<&str, _> = before
        .iter()
        .map(|frame| (frame.name.as_str(), labelling(frame)))
        .collect();
    changed
        .iter()
        .filter(|frame| {
            before
                .get(frame.name.as_str())
                .is_some_and(|old| *old != labelling(frame))
        })
        .collect()
}

/// The files that should be frames, in the order of their numbers, less the folder that they share.
fn frame_entries(uploads: Vec<Entry>, report: &mut FrameImportReport) -> Result<Vec<Entry>> {
    let is_document = |entry: &Entry| {
        DOCUMENTS.contains(&entry.extension().as_str())
            || ["readme", "licen"]
                .iter()
                .any(|word| entry.base_name().to_lowercase().starts_with(word))
    };
    let (documents, mut entries): (Vec<_>, Vec<_>) =
        archive::unpack(uploads)?.into_iter().partition(is_document);
    documents
        .into_iter()
        .for_each(|entry| report.skipped.warn(entry.name));
    entries.sort_by_cached_key(|entry| archive::natural_key(&entry.name));
    Ok(entries)
}

fn read_frames(
    attempt: &Attempt,
    entries: Vec<Entry>,
    scale: Option<TemperatureScale>,
    isotherm_c: f32,
    report: &mut FrameImportReport,
) -> Result<Vec<FrameRecord>> {
    let (done, total) = (AtomicU64::new(0), entries.len() as u64);
    let read = |entry: &Entry| -> Result<Option<(FrameRecord, Vec<u8>)>> {
        attempt.progress(
            "reading frames",
            done.fetch_add(1, Ordering::Relaxed),
            total,
        )?;
        let file = entry.read(limits::FRAME_BYTES)?;
        // People keep the tables in the folder of their frames.
        if labels::is_table(&file) || simulation::is_table(&file) {
            return Ok(None);
        }
        let frame = catalog::frames::measure(&entry.name, &file, scale, isotherm_c)?;
        Ok(Some((frame.record, frame.blob)))
    };
    let (mut records, mut storing) = (Vec::new(), Vec::new());
    for batch in entries.chunks(64) {
        // One batch is flushed to disk while the next is read.
        let frames: Vec<_> = batch.par_iter().map(read).collect();
        attempt
            .wait(futures_util::future::try_join_all(storing.drain(..)))
            .map_err(Error::internal)?
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        for (entry, frame) in batch.iter().zip(frames) {
            let Some((record, blob)) = frame? else {
                report.skipped.warn(&entry.name);
                continue;
            };
            let blobs = attempt.store.blobs.clone();
            storing.push(tokio::spawn(async move { blobs.put(blob).await }));
            records.push(record);
        }
    }
    attempt
        .wait(futures_util::future::try_join_all(storing))
        .map_err(Error::internal)?
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    archive::strip_shared_folder(records.iter_mut().map(|record| &mut record.name).collect());
    records.iter().try_for_each(|record| {
        crate::store::check_text("name", &record.name).map_err(|error| error.in_file(&record.name))
    })?;
    Ok(records)
}

/// `frames` followed by the arrivals that are new.
fn merge(
    mut frames: Vec<FrameRecord>,
    arrivals: Vec<FrameRecord>,
    report: &mut FrameImportReport,
) -> Result<Vec<FrameRecord>> {
    let mut places: HashMap<String, usize> = frames
        .iter()
        .enumerate()
        .map(|(place, frame)| (frame.name.clone(), place))
        .collect();
    for arrival in arrivals {
        match places.entry(arrival.name.clone()) {
            Slot::Vacant(slot) => {
                slot.insert(frames.len());
                frames.push(arrival);
                report.added += 1;
            }
            Slot::Occupied(slot) if frames[*slot.get()].input_sha256 == arrival.input_sha256 => {
                report
                    .duplicates
                    .warn(format!("{} is in the dataset already", arrival.name));
                if arrival.temperature_scale.is_some() {
                    let known = &mut frames[*slot.get()];
                    (known.temperature_scale, known.melt_pool) =
                        (arrival.temperature_scale, arrival.melt_pool);
                }
            }
            Slot::Occupied(_) => {
                return Err(Code::Conflict
                    .because("the dataset has another frame of this name")
                    .in_file(&arrival.name));
            }
        }
    }
    Ok(frames)
}

fn apply_labels(
    frames: &mut [FrameRecord],
    rows: &[LabelRow],
    report: &mut FrameImportReport,
) -> Result<()> {
    let joined = labels::join(
        &frames
            .iter()
            .map(|frame| frame.name.as_str())
            .collect::<Vec<_>>(),
        rows,
    )?;
    if joined.frames.iter().all(Option::is_none) {
        return Err(unreadable(format!(
            "no row names a frame; the frames have names such as {}",
            frames[0].name
        ))
        .in_field("frame"));
    }
    (report.labels_without_frame, report.contradictions) =
        (joined.labels_without_frame, joined.contradictions);
    report.duplicates.merge(joined.duplicates);
    for (
        FrameRecord {
            name,
            described: old,
            ..
        },
        row,
    ) in frames.iter_mut().zip(joined.frames)
    {
        let Some(row) = row else { continue };
        if old
            .label
            .zip(row.label)
            .is_some_and(|(old, new)| old != new)
        {
            report.contradictions.warn(format!(
                "{name} had the other label before; the table's is used"
            ));
        }
        // An empty cell says nothing, and so erases nothing.
        *old = row.or(*old);
    }
    Ok(())
}

/// A judged frame is named by its verdict's id. If a table labels the same file under its own name, the verdict's
/// part must learn of that too.
fn label_judged_copies(frames: &mut [FrameRecord]) {
    let mut by_file: HashMap<Hash, FrameAnnotation> = HashMap::new();
    for copy in frames
        .iter()
        .filter(|frame| frame.verdict_id.is_none() && frame.described.label.is_some())
    {
        let known = by_file
            .entry(copy.input_sha256.clone())
            .or_insert(copy.described);
        // Of copies that contradict each other, the one with the pore counts.
        if copy.described.label == Some(Label::Bad) {
            *known = copy.described;
        }
    }
    for frame in frames
        .iter_mut()
        .filter(|frame| frame.verdict_id.is_some() && frame.described.label.is_none())
    {
        if let Some(copy) = by_file.get(&frame.input_sha256) {
            frame.described.label = copy.label;
            frame.described.pore_size_mm = copy.pore_size_mm;
        }
    }
}

fn apply_simulation(
    frames: &mut [FrameRecord],
    rows: &[SimulationRow],
    report: &mut FrameImportReport,
) -> Result<()> {
    let matches = simulation::match_rows(
        &Vec::from_iter(frames.iter().map(|frame| frame.described.position)),
        rows,
    );
    let used: HashSet<usize> = matches.iter().flatten().copied().collect();
    if used.is_empty() {
        return Err(unreadable(
            "no row lies near a frame in time and place; both need time_s, or x_mm or y_mm, from the same origin",
        ));
    }
    for (frame, row) in frames.iter_mut().zip(matches) {
        match row {
            Some(row) => frame.simulated_pool = Some(rows[row].pool),
            None => report.frames_without_simulation.warn(&frame.name),
        }
    }
    (0..rows.len())
        .filter(|row| !used.contains(row))
        .for_each(|row| {
            report
                .simulations_without_frame
                .warn(format!("line {}", rows[row].line))
        });
    Ok(())
}

fn inspect(frames: &[FrameRecord], report: &mut FrameImportReport) {
    let mut first_with = HashMap::new();
    for frame in frames {
        if frame.described.label.is_none() {
            report.unlabelled.warn(&frame.name);
        }
        let first: &FrameRecord = first_with.entry(&frame.input_sha256).or_insert(frame);
        if first
            .described
            .label
            .zip(frame.described.label)
            .is_some_and(|(a, b)| a != b)
        {
            report.contradictions.warn(format!(
                "{} is a copy of {} with the other label; training uses neither",
                frame.name, first.name
            ));
        } else if first.name != frame.name {
            report.duplicates.warn(format!(
                "{} is a copy of {}; training uses one",
                frame.name, first.name
            ));
        }
    }
}
