//! The job that imports a build's readings.
//!
//! Without holding a lock, it packs the files into blobs, works out the part and the layer of each,
//! and cuts them into sections. Then it locks the dataset and stores everything in one transaction,
//! so an import that fails leaves the dataset as it was.

mod one_laser;
mod pack;
mod place;
mod read;

use serde::{Deserialize, Serialize};

use self::read::{NewReadings, open_rate, read_upload, select_files};
use super::Attempt;
pub use super::emission_report::EmissionImportReport;
use super::emission_report::describe_layer;
use super::upload::Upload;
use crate::catalog::plates::{PartMerge, PlateChange};
use crate::emission::parts::{self, PartTable};
use crate::emission::{ALL_PARTS, CuttingOptions, Plate, layer_order, layout};
use crate::error::{Code, Result};
use crate::formats::table::ColumnNames;
use crate::formats::warnings::ImportWarnings;
use crate::learn::ModelKind;
use crate::store::datasets;
use crate::store::emission::layers;
use crate::store::emission::recordings::{self, Recording};
use crate::store::keys::Caller;
use crate::{catalog, quality};

/// Where in a job folder the simulator writes its table of episodes.
pub const EPISODES_PATH: &str = "truth/episodes.csv";

/// A job that adds uploaded readings to a dataset, and creates the dataset if need be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EmissionImport {
    pub dataset: String,
    /// Files with the roles `readings`, `parameters` and `episodes`.
    pub upload: Upload,
    pub options: CuttingOptions,
    #[serde(default)]
    pub columns: ColumnNames,
    /// The pyrometer whose folder is read. The default is the one with the lowest number.
    pub pyrometer: Option<u32>,
    /// Whether the request marks the data as simulated. The parameter table can do so too.
    pub simulated: bool,
    /// Whether only to report what the import would do.
    #[serde(default)]
    pub dry_run: bool,
    /// Who asked for the import.
    #[serde(default = "Caller::local")]
    pub caller: Caller,
}

impl EmissionImport {
    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let files = self.upload.open(attempt).await?;
        let part_table = match files.table("parameters", |file| parts::read(file, &self.columns))? {
            Some(table) => table.contents,
            None => PartTable::default(),
        };
        let simulated = self.simulated || part_table.simulated;
        let change = PlateChange {
            parts: part_table.parts,
            merge: PartMerge::Update,
            options: self.options.clone(),
            columns: self.columns.clone(),
        };
        let plate = self.planned_plate(attempt, change.clone()).await?;

        let pyrometer = self.pyrometer;
        let open_rate = open_rate(attempt, &self.dataset, &self.options, &plate).await?;
        let read = move |attempt: &Attempt| {
            let entries = crate::formats::archive::unpack(files.with_role("readings"))?;
            let selection = select_files(entries, pyrometer, &plate)?;
            read_upload(attempt, &selection.readings, plate, open_rate.as_ref())
        };
        let new = attempt.compute(read).await?;

        self.commit(attempt, new, change, simulated).await
    }

    /// The plate that the dataset would have now, after `change`.
    async fn planned_plate(&self, attempt: &Attempt, change: PlateChange) -> Result<Plate> {
        // This transaction only reads, so it is never committed.
        let mut tx = attempt.store.begin().await?;
        let dataset = datasets::find(&mut *tx, &attempt.process, &self.dataset).await?;
        catalog::plates::apply(&mut tx, &attempt.process, dataset.as_ref(), change).await
    }

    /// Adds the `new` readings to the dataset, and ends the job.
    async fn commit(
        &self,
        attempt: &Attempt,
        mut new: NewReadings,
        change: PlateChange,
        simulated: bool,
    ) -> Result<()> {
        let mut tx = attempt.begin().await?;
        let dataset = catalog::datasets::claim(
            &mut tx,
            &attempt.process,
            &self.dataset,
            ModelKind::Emission,
            simulated,
        )
        .await?;

        let existing = recordings::all(&mut *tx, dataset.id).await?;
        let stored_cutting = dataset.settings.cutting.as_ref();
        let has_same_cutting = stored_cutting.is_some_and(|old| old.is_kept_by(&new.plate.cutting));
        if !existing.is_empty() && !has_same_cutting {
            let detail = "the dataset was cut with other settings meanwhile; import again";
            return Err(Code::Conflict.because(detail));
        }
        remove_duplicates(&mut new, &existing)?;

        // The plate was planned without a lock, so its parts may have changed meanwhile.
        let latest =
            catalog::plates::apply(&mut tx, &attempt.process, Some(&dataset), change).await?;
        catalog::plates::merge_latest(&mut new.plate, latest)?;

        quality::limits::set_plate(&mut tx, &self.caller, &dataset, &mut new.plate).await?;
        recordings::put_all(&mut *tx, dataset.id, &new.recordings).await?;
        layers::put_all(&mut tx, dataset.id, &new.layers).await?;

        let mut report = new.report;
        report.record_cutting(&new.recordings, &new.layers, &new.plate.cutting);
        report.missing_layers = missing_layers(existing.iter().chain(&new.recordings));
        attempt.finish(tx, &report).await
    }
}

/// Takes the layers that the dataset has already out of `new`, with a warning for each. Fails if
/// their readings differ from the dataset's.
fn remove_duplicates(new: &mut NewReadings, existing: &[Recording]) -> Result<()> {
    for old in existing {
        let overlapping = new.recordings.extract_if(.., |recording| {
            overlaps(old, &recording.part, recording.layer)
        });
        for recording in overlapping {
            let name = describe_layer(old);
            if !has_same_readings(old, &recording) {
                let detail = format!("the dataset has other readings for {name}");
                return Err(Code::Conflict.because(detail));
            }
            let warning = format!("{name} is in the dataset already");
            new.report.duplicates.warn(warning);
            new.layers
                .retain(|layer| !overlaps(old, &layer.part, layer.layer));
        }
    }
    Ok(())
}

/// Whether `old` covers any of this `layer` of `part`. Either may stand for all parts.
fn overlaps(old: &Recording, part: &str, layer: i32) -> bool {
    layer == old.layer && (part == old.part || part == ALL_PARTS || old.part == ALL_PARTS)
}

fn has_same_readings(old: &Recording, new: &Recording) -> bool {
    if new.blob == old.blob {
        return true;
    }
    // A stream is packed in other blocks than a whole file, so the same readings give another blob.
    // Their tallies are compared instead.
    let was_streamed = old.received_bytes.is_some();
    was_streamed && new.part == old.part && new.tally == old.tally
}

/// Warns of each gap between two layers of the same part.
fn missing_layers<'a>(recordings: impl Iterator<Item = &'a Recording>) -> ImportWarnings {
    let mut recordings: Vec<&Recording> = recordings.collect();
    recordings.sort_by_key(|&recording| layer_order(&recording.part, recording.layer));

    let mut warnings = ImportWarnings::default();
    for [below, above] in recordings.array_windows() {
        if below.part == above.part
            && let Some(gap) = layout::layers_between(below.layer, above.layer)
        {
            warnings.warn(format!("{gap} of part {}", below.part));
        }
    }
    warnings
}
