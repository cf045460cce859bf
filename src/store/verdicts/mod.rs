//! Porosity verdicts.
//!
//! What the model answered never changes. Only a verdict's review state does, and its kept frame
//! may be discarded.

mod dataset_frames;
mod history;
mod read;
mod write;

use std::ops::RangeInclusive;

use chrono::{DateTime, Datelike, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub(crate) use self::dataset_frames::{add_frames, dataset_of, of_frames};
pub(crate) use self::history::{EarlierVerdict, frame_histories};
pub(crate) use self::read::{VerdictFilter, find_all, get, list};
pub(crate) use self::write::{insert, insert_with_events, lock, lock_datasets, set_reviews};
use super::ServedBy;
use super::ct_results::RecordedCtResult;
use super::dispositions::{Disposition, ReviewState};
use super::frames::FrameRecord;
use super::parts::PartId;
use super::text::check_optional_text;
use super::{Hash, VerdictId};
use crate::error::{Result, within};
use crate::formats::part_name;
use crate::porosity::drift::FrameShifts;
use crate::porosity::labels::FrameAnnotation;
use crate::porosity::{
    Label, MeltPool, Position, TemperatureScale, UndecidableCause, VerdictLabel,
};

/// The years in which a frame's `acquired_at` may lie.
const ACQUISITION_YEARS: RangeInclusive<i32> = 1900..=9999;

/// A porosity model's answer for one frame, and the state of its review.
// Rows are read and written as JSON, so the fields must have the names of the table's columns.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub id: VerdictId,
    pub label: VerdictLabel,
    /// The file's name, if the request gave one.
    pub name: Option<String>,
    /// Higher where a pore is likelier. Scores compare only within one version of a model.
    pub score: Option<f64>,
    /// The probability of a pore. Null for an invalid frame, and from a model that has seen no CT.
    pub probability: Option<f64>,
    /// The label is `bad` if the probability is at least this.
    pub threshold: f64,
    /// Why the frame is undecidable.
    pub reason: Option<String>,
    pub reason_code: Option<UndecidableCause>,
    /// Null for a picture without a temperature scale.
    pub melt_pool: Option<MeltPool>,
    pub model: ServedBy,
    /// Whether the frame, or the data that the model learned from, is simulated.
    pub simulated: bool,
    pub process: String,
    pub created_at: DateTime<Utc>,
    pub input_sha256: Hash,
    pub width_px: u32,
    pub height_px: u32,
    pub temperature_scale: Option<TemperatureScale>,
    /// The blob of the frame, if it was kept.
    pub blob: Option<Hash>,
    /// The frame's name in `dataset`. It is `name`, unless another frame had that already.
    pub frame_name: Option<String>,
    /// It is stored for the model's health, and not read back.
    #[serde(skip)]
    pub drift_scores: Option<FrameShifts>,
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(flatten)]
    pub position: Position,
    /// Whether it was requested as a trial, or came from a model other than the champion. A trial's
    /// label does not count towards any part's result.
    #[serde(default)]
    #[schema(required)]
    pub trial: bool,
    /// The earlier verdict with the same label on the same frame of the same part. The two count
    /// once, and share their CT results and dispositions.
    pub repeat_of: Option<VerdictId>,
    #[serde(default)]
    #[schema(required)]
    pub review: ReviewState,
    /// The latest result of computed tomography. `ct_label` repeats its label.
    pub ct_result: Option<RecordedCtResult>,
    pub ct_label: Option<Label>,
    /// The latest disposition.
    pub disposition: Option<Disposition>,
    /// Changes with each CT result and disposition.
    #[serde(default)]
    #[schema(required)]
    pub revision: i64,
}

impl Verdict {
    /// The part that the frame shows, if the caller named one.
    pub fn part_id(&self) -> Option<PartId> {
        let part = self.origin.part.as_deref()?;
        let job = self.origin.job.as_deref();
        Some(PartId::new(&self.process, job, part))
    }

    /// The verdict that holds this one's CT results and dispositions: the one that it repeats, or
    /// else itself.
    pub fn original(&self) -> VerdictId {
        self.repeat_of.unwrap_or(self.id)
    }

    /// The frame as a dataset would hold it, or `None` if it was not kept.
    pub fn frame(&self) -> Option<FrameRecord> {
        let blob = self.blob.clone()?;
        let ct_result = self.ct_result.as_ref();
        let annotation = FrameAnnotation {
            label: self.ct_label,
            pore_size_mm: ct_result.and_then(|result| result.pore_size_mm),
            position: self.position,
        };

        Some(FrameRecord {
            name: self.name.clone().unwrap_or_else(|| self.id.to_string()),
            input_sha256: self.input_sha256.clone(),
            blob,
            width_px: self.width_px,
            height_px: self.height_px,
            temperature_scale: self.temperature_scale,
            melt_pool: self.melt_pool,
            simulated_pool: None,
            annotation,
            verdict_id: Some(self.id),
        })
    }
}

/// The caller's own ids for a frame.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Origin {
    #[schema(example = "lens-1")]
    pub machine: Option<String>,
    #[schema(example = "J-2041")]
    pub job: Option<String>,
    /// If a part is named, the frame is kept.
    #[schema(example = "7")]
    pub part: Option<String>,
    /// If a dataset is named, the frame is added to it.
    pub dataset: Option<String>,
    pub acquired_at: Option<DateTime<Utc>>,
}

impl Origin {
    /// This origin, with its missing fields taken from `fallback`.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            machine: self.machine.or(fallback.machine),
            job: self.job.or(fallback.job),
            part: self.part.or(fallback.part),
            dataset: self.dataset.or(fallback.dataset),
            acquired_at: self.acquired_at.or(fallback.acquired_at),
        }
    }

    /// Refuses values that the database would refuse. Verdicts are committed in groups, so one such
    /// value would otherwise make other requests fail too.
    pub fn check(&self) -> Result<()> {
        if let Some(time) = self.acquired_at {
            within("acquired_at", time.year(), ACQUISITION_YEARS)?;
        }
        // A part's name is stored both trimmed and as it was sent.
        check_optional_text("part", self.part.as_deref().map(str::trim))?;
        check_optional_text("machine", self.machine.as_deref())?;
        check_optional_text("job", self.job.as_deref())?;
        check_optional_text("part", self.part.as_deref())?;
        check_optional_text("dataset", self.dataset.as_deref())
    }
}

/// A row of the table `verdicts`.
#[derive(Serialize)]
struct VerdictRow<'a> {
    #[serde(flatten)]
    verdict: &'a Verdict,
    /// The part's normalised name, by which its verdicts are looked up.
    part_key: Option<String>,
    drift_scores: Option<FrameShifts>,
}

/// Serialises `verdicts` as a JSON array of rows, for Postgres's `json_populate_recordset`.
fn to_json_rows<'a>(verdicts: impl IntoIterator<Item = &'a Verdict>) -> Result<String> {
    let rows: Vec<VerdictRow> = verdicts
        .into_iter()
        .map(|verdict| VerdictRow {
            verdict,
            part_key: verdict.origin.part.as_deref().map(part_name),
            drift_scores: verdict.drift_scores,
        })
        .collect();
    Ok(serde_json::to_string(&rows)?)
}
