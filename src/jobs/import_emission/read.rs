//! The blocking part of an import of readings, from the uploaded files to their sections.
//!
//! It writes blobs, but nothing to the dataset.

use super::one_laser::keep_one_laser;
use super::pack::{PackedLayer, pack_all};
use super::place::{PlacedLayer, place_all};
use crate::emission::cells::{self, LayerCells};
use crate::emission::layout::{FileSelection, Sensor};
use crate::emission::readings::packed;
use crate::emission::{ALL_PARTS, CuttingOptions, LayerSections, Plate, SignalSource, layout};
use crate::error::Result;
use crate::formats::archive::InputFile;
use crate::formats::warnings::ImportWarnings;
use crate::jobs::emission_report::{EmissionImportReport, describe_layer};
use crate::jobs::{Attempt, cut};
use crate::store::datasets;
use crate::store::emission::recordings::{self, Recording};

/// A file's sample rate may differ from its dataset's by this share without a note.
const RATE_TOLERANCE: f64 = 0.2;

/// What an upload holds, ready to be added to its dataset.
pub struct NewReadings {
    /// The plate, with any layer thickness and scale that were learned from the files.
    pub plate: Plate,
    /// `None` if the upload has no readings.
    pub signal: Option<SignalSource>,
    pub recordings: Vec<Recording>,
    pub layers: Vec<LayerSections>,
    pub cells: Vec<LayerCells>,
    /// The warnings so far. The counts are filled in at the end of the import.
    pub report: EmissionImportReport,
}

/// Divides the upload's files, without its tables, into the readings to import and the rest.
pub fn select_files(
    entries: Vec<InputFile>,
    pyrometer: Option<u32>,
    plate: &Plate,
) -> Result<FileSelection<InputFile>> {
    let sensor = Sensor {
        pyrometer,
        laser: plate.cutting.laser,
    };
    let selection = layout::select_reading_files(entries, |entry| &entry.name, sensor);
    selection.check_lasers()?;
    Ok(selection)
}

/// The import's `options`, if the files may set the sample rate. They may unless one was given, or
/// `dataset` has readings.
pub(crate) async fn open_rate(
    attempt: &Attempt,
    dataset: &str,
    options: &CuttingOptions,
    plate: &Plate,
) -> Result<Option<CuttingOptions>> {
    let db = &attempt.store.db;
    let has_readings = match datasets::find(db, &attempt.process, dataset).await? {
        Some(dataset) => !recordings::all(db, dataset.id).await?.is_empty(),
        None => false,
    };
    let is_open = !has_readings && options.leave_rate_open(&plate.cutting);
    Ok(is_open.then(|| options.clone()))
}

/// Packs the `readings` into blobs, and cuts them as `plate` says. With an [`open_rate`], the lowest
/// layer that gives a sample rate sets it. `cell_mm` is the size that was set for the cells, if any.
pub fn read_upload(
    attempt: &Attempt,
    readings: &[InputFile],
    mut plate: Plate,
    open_rate: Option<&CuttingOptions>,
    cell_mm: Option<f32>,
) -> Result<NewReadings> {
    let mut report = EmissionImportReport::default();
    let mut packed_layers = pack_all(attempt, readings, &plate, &mut report)?;
    keep_one_laser(&mut packed_layers, &mut plate.cutting, &mut report.skipped)?;
    let signal = common_signal(&packed_layers, &plate)?;
    let placed_layers = place_all(&mut plate, packed_layers, &mut report.overview.notes)?;

    let mut headers = placed_layers.iter().map(|layer| layer.header);
    if let Some(options) = open_rate
        && let Some(rate_hz) = headers.find_map(|header| header.sample_rate_hz)
    {
        let options = options.with_rate_of_file(&plate.cutting, rate_hz);
        plate.cutting = options.apply(&plate.cutting)?;
    }
    note_other_rates(
        &placed_layers,
        plate.cutting.sample_rate_hz,
        &mut report.overview.notes,
    );
    measure_scale(attempt, &mut plate, &placed_layers)?;

    let mut recordings: Vec<Recording> = placed_layers
        .into_iter()
        .map(|layer| layer.recording)
        .collect();
    if first_part_holds_all_parts(attempt, &plate, &recordings)? {
        for recording in &mut recordings {
            recording.part = ALL_PARTS.into();
        }
    }

    let cell_mm = cell_mm.unwrap_or_else(|| cells::default_size_mm(&plate));
    let layers = cut::cut_all(attempt, &plate, &mut recordings, Some(cell_mm))?;
    cut::check_sections(&recordings, &plate.cutting)?;
    report.parts_without_readings = parts_without_readings(&plate, &layers.sections);

    Ok(NewReadings {
        plate,
        signal,
        recordings,
        layers: layers.sections,
        cells: layers.cells,
        report,
    })
}

/// Refuses `layers` whose numbers may mean different things.
fn common_signal(layers: &[PackedLayer], plate: &Plate) -> Result<Option<SignalSource>> {
    let mut common = None;
    for PackedLayer {
        file_name, header, ..
    } in layers
    {
        let pyrometer = layout::pyrometer_in_path(file_name);
        SignalSource::of_file(pyrometer, header, &plate.columns)
            .add_to(&mut common)
            .map_err(|error| error.in_file(file_name))?;
    }
    Ok(common)
}

/// Notes each of `layers` whose times give another sample rate than the one that it is cut with.
fn note_other_rates(layers: &[PlacedLayer], used_hz: f64, notes: &mut ImportWarnings) {
    for PlacedLayer { header, recording } in layers {
        if let Some(own_hz) = header.sample_rate_hz
            && (own_hz / used_hz - 1.0).abs() > RATE_TOLERANCE
        {
            let layer = describe_layer(recording);
            notes.warn(format!(
                "{layer} begins at {own_hz} Hz, but is cut at {used_hz} Hz"
            ));
        }
    }
}

/// If the files need a scale and `plate` has none, measures it from the first file that has enough
/// readings for that.
fn measure_scale(attempt: &Attempt, plate: &mut Plate, layers: &[PlacedLayer]) -> Result<()> {
    for PlacedLayer { header, recording } in layers {
        if !plate.lacks_scale(header) {
            continue;
        }
        let file = cut::load_file(attempt, recording)?;
        let (_, blocks) = packed::split_file(&file)?;
        let has_ended = true;
        plate
            .measure_scale(&recording.part, blocks, has_ended)
            .map_err(|error| error.in_file(&describe_layer(recording)))?;
    }
    Ok(())
}

/// Whether the files are filed under the first part, but hold the readings of all parts. Some
/// job folders are laid out so. It shows when the lowest layer has one melted area for each part.
fn first_part_holds_all_parts(
    attempt: &Attempt,
    plate: &Plate,
    recordings: &[Recording],
) -> Result<bool> {
    let is_of_first_part = |recording: &Recording| recording.part == plate.parts[0].part;
    if plate.parts.len() <= 1 || !recordings.iter().all(is_of_first_part) {
        return Ok(false);
    }

    let lowest_layer = cut::load_file(attempt, &recordings[0])?;
    let melted_areas = plate.melted_areas(&lowest_layer)?;
    Ok(melted_areas.len() == plate.parts.len())
}

fn parts_without_readings(plate: &Plate, layers: &[LayerSections]) -> ImportWarnings {
    let mut warnings = ImportWarnings::default();
    for part in &plate.parts {
        let has_sections = layers
            .iter()
            .any(|layer| layer.part == part.part && !layer.sections.is_empty());
        if !has_sections {
            warnings.warn(&part.part);
        }
    }
    warnings
}
