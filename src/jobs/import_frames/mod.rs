//! The job that imports frames, with their labels and their simulated melt pools.
//!
//! Without holding a lock, it measures the frames and stores them as blobs. Then it locks the
//! dataset, joins the tables to all of its frames and stores the changes in one transaction. So an
//! import that fails leaves the dataset as it was, and a table can be sent without frames.

mod merge;
mod read;
mod tables;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use self::read::{NewFrames, read_upload};
use super::Attempt;
use super::import_overview::ImportOverview;
use super::upload::Upload;
use crate::access::Permission;
use crate::error::Result;
use crate::formats::table::{ColumnNames, Schema};
use crate::formats::warnings::ImportWarnings;
use crate::learn::ModelKind;
use crate::porosity::{TemperatureScale, labels, simulation};
use crate::store::audit::Action;
use crate::store::frames::{self, FrameRecord};
use crate::store::keys::Caller;
use crate::store::{JobId, Tx, datasets, processes};
use crate::{catalog, quality};

/// How many frames one SQL statement writes.
const FRAMES_PER_STATEMENT: usize = 10_000;

/// A job that adds uploaded frames to a dataset, and creates the dataset if need be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameImport {
    pub dataset: String,
    /// Files with the roles `frames`, `labels` and `simulation`.
    pub upload: Upload,
    /// The scale of the pictures. The dataset keeps it, unless it has one already.
    pub scale: Option<TemperatureScale>,
    /// Whether the request marks the data as simulated. The label table can do so too.
    pub simulated: bool,
    #[serde(default)]
    pub columns: ColumnNames,
    /// Whether only to report what the import would do.
    #[serde(default)]
    pub dry_run: bool,
    /// Who asked for the import.
    #[serde(default = "Caller::local")]
    pub caller: Caller,
}

/// The result of an import of frames.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct FrameImportReport {
    /// How many frames were new to the dataset.
    pub added: u32,
    /// Frames of the dataset that have no label after the import.
    pub unlabelled: ImportWarnings,
    pub labels_without_frame: ImportWarnings,
    pub duplicates: ImportWarnings,
    pub contradictions: ImportWarnings,
    /// Files that are not frames.
    pub skipped: ImportWarnings,
    /// If a simulation table was sent: the frames that have no row near enough in time and place.
    pub frames_without_simulation: ImportWarnings,
    /// The rows of the simulation table that were matched with no frame.
    pub simulations_without_frame: ImportWarnings,
    /// How the frames were read: their size, a unit that was converted, a stack that was split.
    #[serde(default)]
    pub notes: ImportWarnings,
    #[serde(flatten)]
    pub overview: ImportOverview,
}

impl FrameImport {
    /// The kinds of table that an import of frames takes.
    pub const TABLES: &[&Schema] = &[&labels::SCHEMA, &simulation::SCHEMA];

    /// If the upload has a table of labels, checks that the caller may set labels, and records the
    /// table in the audit log.
    pub(super) async fn authorise_labels(
        &self,
        tx: &mut Tx,
        job: JobId,
        process: &str,
    ) -> Result<()> {
        let Some(table) = self.upload.file_name("labels") else {
            return Ok(());
        };
        let caller = &self.caller;
        caller.require_for("a table of labels", Permission::Label)?;

        let subject = format!("dataset {}", self.dataset);
        let detail = json!({ "process": process, "table": table, "job": job });
        caller.record(tx, Action::Label, subject, detail).await
    }

    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let db = &attempt.store.db;
        let files = self.upload.open(attempt).await?;
        let process = processes::get(db, &attempt.process).await?;
        let dataset = datasets::find(db, &attempt.process, &self.dataset).await?;

        let scale = process.scale_of(dataset.as_ref(), self.scale);
        let isotherm_c = process.settings.melting_isotherm_c;
        let read = move |attempt: &Attempt| read_upload(attempt, &files, scale, isotherm_c);
        let new = attempt.compute(read).await?;

        self.commit(attempt, new).await
    }

    /// Adds the `new` frames and tables to the dataset, and ends the job.
    async fn commit(&self, attempt: &Attempt, new: NewFrames) -> Result<()> {
        let table_is_simulated = new
            .labels
            .as_ref()
            .is_some_and(|table| table.contents.simulated);
        let mut tx = attempt.begin().await?;
        let mut dataset = catalog::datasets::claim(
            &mut tx,
            &attempt.process,
            &self.dataset,
            ModelKind::Porosity,
            self.simulated || table_is_simulated,
        )
        .await?;
        let old_frames = frames::all(&mut *tx, dataset.id).await?;

        let mut report = new.report;
        let mut all_frames = merge::add_frames(old_frames.clone(), new.frames, &mut report)?;
        if let Some(table) = new.labels {
            tables::apply_labels(&mut all_frames, &table.contents.rows, &mut report)
                .map_err(|error| error.in_file(&table.file_name))?;
            tables::label_judged_copies(&mut all_frames);
        }
        if let Some(table) = new.simulation {
            tables::apply_simulation(&mut all_frames, &table.contents, &mut report)
                .map_err(|error| error.in_file(&table.file_name))?;
        }
        merge::warn_of_unlabelled_and_copies(&all_frames, &mut report);

        let changed_frames = new_or_changed(&old_frames, all_frames);
        for batch in changed_frames.chunks(FRAMES_PER_STATEMENT) {
            frames::put(&mut *tx, dataset.id, batch).await?;
        }
        dataset.settings.temperature_scale = dataset.settings.temperature_scale.or(self.scale);
        datasets::set_settings(&mut *tx, dataset.id, &dataset.settings).await?;

        let relabelled_frames = relabelled(&old_frames, &changed_frames);
        quality::labels::record_labels_as_ct_results(&mut tx, &self.caller, &relabelled_frames)
            .await?;
        attempt.finish(tx, &report).await
    }
}

/// The frames that must be written. `all_frames` starts with the `old_frames`, in the same order.
fn new_or_changed(old_frames: &[FrameRecord], all_frames: Vec<FrameRecord>) -> Vec<FrameRecord> {
    all_frames
        .into_iter()
        .enumerate()
        .filter(|(index, frame)| old_frames.get(*index) != Some(frame))
        .map(|(_, frame)| frame)
        .collect()
}

/// Those of the `changed_frames` that existed before, with another label or pore size.
fn relabelled<'a>(
    old_frames: &[FrameRecord],
    changed_frames: &'a [FrameRecord],
) -> Vec<&'a FrameRecord> {
    let old_annotations: HashMap<&str, _> = old_frames
        .iter()
        .map(|frame| (frame.name.as_str(), &frame.annotation))
        .collect();

    let is_relabelled = |frame: &&FrameRecord| {
        let Some(old) = old_annotations.get(frame.name.as_str()) else {
            return false;
        };
        old.label != frame.annotation.label || old.pore_size_mm != frame.annotation.pore_size_mm
    };
    changed_frames.iter().filter(is_relabelled).collect()
}
