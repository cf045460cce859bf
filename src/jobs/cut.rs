//! Making sections of stored readings: for an import, for a dataset anew, or for one run.

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Attempt;
use crate::emission::readings::packed;
use crate::emission::{CuttingOptions, LayerSections, Plate, Tally, layer_order};
use crate::error::{Code, Error, Result};
use crate::learn::{Kind, Supervisor};
use crate::limits;
use crate::store::datasets;
use crate::store::emission::recordings::{self, Recording};
use crate::store::emission::{self, layers};

fn file(attempt: &Attempt, recording: &Recording) -> Result<bytes::Bytes> {
    attempt.wait(recording.file(&attempt.store.blobs))
}

fn in_recording(error: Error, recording: &Recording) -> Error {
    error.in_file(&format!("layer {} of part {}", recording.layer, recording.part))
}

/// Lets `plate` measure what it lacks from the first of `recordings` that shows it.
pub fn survey(
    attempt: &Attempt,
    plate: &mut Plate,
    recordings: &[Recording],
    header: impl Fn(usize) -> crate::emission::readings::Header,
) -> Result<()> {
    for (index, recording) in recordings.iter().enumerate() {
        if plate.route(&recording.part, &header(index))?.is_none() {
            let file = file(attempt, recording)?;
            let (header, frames) = packed::open(&file)?;
            plate
                .survey(&recording.part, &header, frames, true)
                .map_err(|error| in_recording(error, recording))?;
        }
    }
    Ok(())
}

/// Cuts `recordings` and notes in each how that went. The layers come part by part, from the bottom up.
pub fn cut_all(attempt: &Attempt, plate: &Plate, recordings: &mut [Recording]) -> Result<Vec<LayerSections>> {
    let (done, sections, total) = (AtomicU64::new(0), AtomicU64::new(0), recordings.len() as u64);
    let cut = |recording: &mut Recording| {
        attempt.progress("cutting", done.fetch_add(1, Ordering::Relaxed), total)?;
        let cut = plate
            .cut(&recording.part, recording.layer, &file(attempt, recording)?)
            .map_err(|error| in_recording(error, recording))?;
        (recording.scale, recording.tally) = (Some(cut.scale), cut.tally);
        if sections
            .fetch_add(cut.tally.in_sections / u64::from(plate.cutting.section_readings), Ordering::Relaxed)
            > limits::SECTIONS
        {
            return Err(Code::TooLarge.because(format!(
                "a dataset may have at most {} sections; make them longer",
                limits::SECTIONS
            )));
        }
        Ok(cut.layers)
    };
    let mut layers: Vec<LayerSections> =
        recordings.par_iter_mut().map(cut).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    layers.sort_by(|a, b| layer_order(&a.part, a.layer).cmp(&layer_order(&b.part, b.layer)));
    Ok(layers)
}

/// Refuses a cutting that leaves nothing.
pub fn check_sections(layers: &[LayerSections], tally: Tally) -> Result<()> {
    if layers.is_empty() {
        let (all, kept) = (tally.readings, tally.remainder);
        return Err(Code::UnfitData.because(format!("{kept} of {all} readings were kept, and no layer has enough for a section; lower section_readings, or set clean to false")));
    }
    Ok(())
}

/// Cutting a dataset again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recut {
    pub dataset: String,
    pub options: CuttingOptions,
}

impl Recut {
    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let db = &attempt.store.db;
        let dataset = datasets::get(db, &attempt.process, &self.dataset).await?;
        let (before, files) = (emission::plate(db, &dataset).await?, recordings::all(db, dataset.id).await?);
        let (plate, mut cut) =
            (Plate { cutting: self.options.apply(&before.cutting)?, ..before.clone() }, files.clone());
        let (sections, cut, plate) =
            attempt.compute(move |attempt| Ok((cut_all(attempt, &plate, &mut cut)?, cut, plate))).await?;
        let tally = cut.iter().map(|recording| recording.tally).sum();
        check_sections(&sections, tally)?;

        let mut tx = attempt.begin().await?;
        let dataset =
            datasets::claim(&mut tx, &attempt.process, &self.dataset, Kind::Emission, false).await?;
        if recordings::all(&mut *tx, dataset.id).await? != files
            || emission::plate(&mut *tx, &dataset).await? != before
        {
            return Err(Code::Conflict.because("the dataset changed while it was being cut; ask again"));
        }
        emission::set_plate(&mut tx, &dataset, &plate).await?;
        layers::clear(&mut *tx, dataset.id).await?;
        layers::put_all(&mut tx, dataset.id, &sections).await?;
        recordings::put_all(&mut *tx, dataset.id, &cut).await?;
        attempt.finish(tx, &super::import_emission::EmissionImportReport::of(&cut, &sections)).await
    }
}
