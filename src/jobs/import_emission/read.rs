//! The blocking part of an import of readings, from the uploaded files to their sections.
//!
//! It writes blobs, but nothing to the dataset.

use super::EPISODES_PATH;
use super::pack::pack_all;
use super::place::{PlacedLayer, place_all};
use crate::emission::episodes::{self, Episode};
use crate::emission::readings::packed;
use crate::emission::{ALL_PARTS, LayerSections, Plate, layout};
use crate::error::Result;
use crate::formats::archive::{self, InputFile};
use crate::formats::warnings::ImportWarnings;
use crate::jobs::emission_report::{EmissionImportReport, describe_layer};
use crate::jobs::upload::{UploadedFiles, read_table};
use crate::jobs::{Attempt, cut};
use crate::store::emission::recordings::Recording;

/// What an upload holds, ready to be added to its dataset.
pub struct NewReadings {
    /// The plate, with any layer thickness and scale that were learned from the files.
    pub plate: Plate,
    pub recordings: Vec<Recording>,
    pub layers: Vec<LayerSections>,
    /// `None` if the upload has no table of episodes.
    pub episodes: Option<Vec<Episode>>,
    /// The warnings so far. The counts are filled in at the end of the import.
    pub report: EmissionImportReport,
}

/// Packs the readings of `pyrometer` into blobs, and cuts them as `plate` says.
pub fn read_upload(
    attempt: &Attempt,
    files: &UploadedFiles,
    pyrometer: Option<u32>,
    mut plate: Plate,
) -> Result<NewReadings> {
    let mut entries = archive::unpack(files.with_role("readings"))?;
    let episodes = take_episodes(&mut entries, files)?;

    let mut report = EmissionImportReport::default();
    let selection = layout::select_reading_files(entries, |entry| &entry.name, pyrometer);
    for entry in selection.skipped {
        report.skipped.warn(entry.name);
    }

    let packed_layers = pack_all(attempt, &selection.readings, &plate, &mut report)?;
    let placed_layers = place_all(&mut plate, packed_layers)?;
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

    let layers = cut::cut_all(attempt, &plate, &mut recordings)?;
    cut::check_sections(&recordings, &plate.cutting)?;
    report.parts_without_readings = parts_without_readings(&plate, &layers);

    Ok(NewReadings {
        plate,
        recordings,
        layers,
        episodes,
        report,
    })
}

/// Takes the simulator's tables of episodes out of `entries`, and reads the last one. A table that
/// was uploaded in the role `episodes` takes precedence.
fn take_episodes(
    entries: &mut Vec<InputFile>,
    files: &UploadedFiles,
) -> Result<Option<Vec<Episode>>> {
    let mut tables: Vec<InputFile> = entries
        .extract_if(.., |entry| entry.name.ends_with(EPISODES_PATH))
        .collect();
    tables.extend(files.with_role("episodes"));

    let Some(table) = tables.last() else {
        return Ok(None);
    };
    let episodes = read_table(table, |file| episodes::read(file, &Default::default()))?;
    Ok(Some(episodes))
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
