//! Making sections of stored readings: for an import, for a dataset anew, or for one run.

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Attempt;
use crate::emission::readings::{Header, packed};
use crate::emission::{Cutting, CuttingOptions, LayerSections, Plate, Tally, layer_order};
use crate::error::{Code, Error, Result};
use crate::learn::{ModelKind, Supervisor};
use crate::store::datasets;
use crate::store::emission::recordings::{self, Recording};
use crate::store::emission::{self, layers};
use crate::store::keys::Caller;
use crate::{limits, quality};

pub fn file(attempt: &Attempt, recording: &Recording) -> Result<bytes::Bytes> {
    attempt.wait(recording.file(&attempt.store.blobs))
}

fn in_recording(error: Error, recording: &Recording) -> Error {
    error.in_file(&format!(
        "layer {} of part {}",
        recording.layer, recording.part
    ))
}

/// Lets `plate` measure its scale, if it lacks one, from the first of `recordings` that shows it.
pub fn measure_scale(
    attempt: &Attempt,
    plate: &mut Plate,
    recordings: &[Recording],
    headers: &[Header],
) -> Result<()> {
    for (recording, header) in recordings.iter().zip(headers) {
        if plate.lacks_scale(header) {
            let file = file(attempt, recording)?;
            let (_, frames) = packed::open(&file)?;
            plate
                .measure_scale(&recording.part, frames, true)
                .map_err(|error| in_recording(error, recording))?;
        }
    }
    Ok(())
}

/// Cuts `recordings` and notes in each how that went. The layers come part by part, from the bottom up.
pub fn cut_all(
    attempt: &Attempt,
    plate: &Plate,
    recordings: &mut [Recording],
) -> Result<Vec<LayerSections>> {
    let (done, sections, total) = (
        AtomicU64::new(0),
        AtomicU64::new(0),
        recordings.len() as u64,
    );
    let cut = |recording: &mut Recording| {
        attempt.progress("cutting", done.fetch_add(1, Ordering::Relaxed), total)?;
        let cut = plate
            .cut(&recording.part, recording.layer, &file(attempt, recording)?)
            .map_err(|error| in_recording(error, recording))?;
        recording.scale = cut.scale;
        recording.tally = cut.tally;
        if sections.fetch_add(
            cut.tally.in_sections / u64::from(plate.cutting.section_readings),
            Ordering::Relaxed,
        ) > limits::SECTIONS
        {
            return Err(Code::TooLarge.because(format!(
                "a dataset may have at most {} sections; make them longer",
                limits::SECTIONS
            )));
        }
        Ok(cut.layers)
    };
    let mut layers: Vec<LayerSections> = recordings
        .par_iter_mut()
        .map(cut)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();
    layers.sort_by(|a, b| layer_order(&a.part, a.layer).cmp(&layer_order(&b.part, b.layer)));
    Ok(layers)
}

/// Refuses a cutting that loses most readings, or leaves no section.
pub fn check_sections(recordings: &[Recording], cutting: &Cutting) -> Result<()> {
    let tally: Tally = recordings.iter().map(|recording| recording.tally).sum();
    tally.check(cutting)?;
    if let Some(reason) = tally.why_no_section() {
        let advice = "check those, lower --section-readings, or give --clean false";
        return Err(Code::UnfitData.because(format!(
            "the dataset would be empty, since {reason}; {advice}"
        )));
    }
    Ok(())
}

/// Cutting a dataset again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recut {
    pub dataset: String,
    pub options: CuttingOptions,
    /// Who asked for it.
    #[serde(default = "Caller::local")]
    pub caller: Caller,
}

impl Recut {
    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let db = &attempt.store.db;
        let dataset = datasets::get(db, &attempt.process, &self.dataset).await?;
        let (before, files) = (
            emission::plate(db, &dataset).await?,
            recordings::all(db, dataset.id).await?,
        );
        let (plate, mut cut) = (
            Plate {
                cutting: self.options.apply(&before.cutting)?,
                ..before.clone()
            },
            files.clone(),
        );
        let (sections, cut, mut plate) = attempt
            .compute(move |attempt| Ok((cut_all(attempt, &plate, &mut cut)?, cut, plate)))
            .await?;
        check_sections(&cut, &plate.cutting)?;

        let mut tx = attempt.begin().await?;
        let dataset = datasets::lock(
            &mut tx,
            &attempt.process,
            &self.dataset,
            ModelKind::Emission,
        )
        .await?;
        if recordings::all(&mut *tx, dataset.id).await? != files
            || emission::plate(&mut *tx, &dataset).await? != before
        {
            return Err(
                Code::Conflict.because("the dataset changed while it was being cut; ask again")
            );
        }
        quality::limits::set_plate(&mut tx, &self.caller, &dataset, &mut plate).await?;
        layers::forget_sections(&mut *tx, dataset.id).await?;
        layers::put_all(&mut tx, dataset.id, &sections).await?;
        recordings::put_all(&mut *tx, dataset.id, &cut).await?;
        attempt
            .finish(
                tx,
                &super::import_emission::EmissionImportReport::of(&cut, &sections, &plate.cutting),
            )
            .await
    }
}
