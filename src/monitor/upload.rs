//! Adding one frame to a dataset, without a verdict.

use bytes::Bytes;

use super::compute;
use crate::access::Permission;
use crate::catalog;
use crate::error::{Code, Result};
use crate::learn::ModelKind;
use crate::porosity::labels::FrameAnnotation;
use crate::porosity::{Label, TemperatureScale};
use crate::quality::labels;
use crate::store::datasets::Dataset;
use crate::store::frames::{self, FrameRecord, StoredFrame};
use crate::store::keys::Caller;
use crate::store::{Hash, Store, Tx, check_text, processes};

/// A frame for a dataset, which is created if need be.
pub struct FrameUpload<'a> {
    pub process: &'a str,
    pub dataset: &'a str,
    pub name: String,
    /// The file as the sensor saved it.
    pub file: Bytes,
    pub scale: Option<TemperatureScale>,
    pub annotation: FrameAnnotation,
    pub simulated: bool,
}

impl FrameUpload<'_> {
    /// Refuses a `label` from a caller who may only add frames without one.
    pub fn authorise_label(caller: &Caller, label: Option<Label>) -> Result<()> {
        if label.is_some() {
            caller.require_for("a label", Permission::Label)?;
        }
        Ok(())
    }

    /// The frame's name. It defaults to the file's hash, so that a file without a name is added
    /// only once.
    pub fn choose_name(requested: Option<String>, file_hash: &Hash) -> Result<String> {
        let name = requested.unwrap_or_else(|| file_hash.0.clone());
        check_text("name", &name)?;
        Ok(name)
    }

    /// Adds the frame. If the dataset already has the same file under this name, only its
    /// annotation changes.
    pub async fn add(self, store: &Store, tx: &mut Tx, caller: &Caller) -> Result<StoredFrame> {
        let kind = ModelKind::Porosity;
        let dataset =
            catalog::datasets::claim(tx, self.process, self.dataset, kind, self.simulated).await?;
        let process = processes::get(&mut **tx, self.process).await?;
        let scale = process.scale_of(Some(&dataset), self.scale);
        let isotherm_c = process.settings.melting_isotherm_c;

        let measure = move || catalog::frames::measure(&self.name, &self.file, scale, isotherm_c);
        let measured = compute(measure).await?;
        store.blobs.put(measured.blob).await?;

        let mut record = FrameRecord {
            annotation: self.annotation,
            ..measured.record
        };
        if let Some(stored) = frames::find_by_name(&mut **tx, dataset.id, &record.name).await? {
            record = merge(tx, caller, &dataset, stored, record).await?;
        }
        frames::put_one(tx, dataset.id, record).await
    }
}

/// Returns the `stored` frame with the annotation of the `new` one, and audits a changed label.
async fn merge(
    tx: &mut Tx,
    caller: &Caller,
    dataset: &Dataset,
    stored: StoredFrame,
    new: FrameRecord,
) -> Result<FrameRecord> {
    if stored.record.input_sha256 != new.input_sha256 {
        let error = Code::Conflict.because("the dataset has another frame of this name");
        return Err(error.in_field("name"));
    }

    let before = stored.record.annotation;
    let after = new.annotation.or(before);
    if after.label != before.label || after.pore_size_mm != before.pore_size_mm {
        labels::relabel(tx, caller, dataset, &stored, &after).await?;
    }
    Ok(FrameRecord {
        annotation: after,
        ..stored.record
    })
}
