//! Measuring a frame that enters a dataset, and deleting one.

use serde_json::json;

use crate::error::{Error, Result};
use crate::formats::picture::Picture;
use crate::porosity::labels::{FrameAnnotation, position_in_name};
use crate::porosity::{Frame, TemperatureScale};
use crate::store::audit::Action;
use crate::store::datasets::Dataset;
use crate::store::frames::{self, FrameRecord};
use crate::store::keys::Caller;
use crate::store::{FrameId, Hash, Store};

/// A frame that is ready to be stored.
pub struct MeasuredFrame {
    pub record: FrameRecord,
    /// The compressed file, which must be in the blob store before the record is written.
    pub blob: Vec<u8>,
    /// The unit from which its temperatures were converted to °C.
    pub converted_from: Option<&'static str>,
}

/// Reads, measures and compresses a frame's file. Its position is taken from its `name`.
pub fn measure(
    name: &str,
    file: &[u8],
    scale: Option<TemperatureScale>,
    isotherm_c: f32,
) -> Result<MeasuredFrame> {
    let in_file = |error: Error| error.in_file(name);
    let frame = Frame::decode(file, scale).map_err(in_file)?;
    frame.check_plausible(file).map_err(in_file)?;
    let blob = frames::compress(file)?;

    // A grid of numbers holds temperatures already, so no scale applies to it.
    let temperature_scale = if Picture::has_signature(file) {
        scale
    } else {
        None
    };
    let record = FrameRecord {
        name: name.into(),
        input_sha256: Hash::of(file),
        blob: Hash::of(&blob),
        width_px: frame.grid.width as u32,
        height_px: frame.grid.height as u32,
        temperature_scale,
        melt_pool: frame.melt_pool(isotherm_c),
        simulated_pool: None,
        annotation: FrameAnnotation {
            position: position_in_name(name),
            ..FrameAnnotation::default()
        },
        verdict_id: None,
    };
    Ok(MeasuredFrame {
        record,
        blob,
        converted_from: frame.converted_from,
    })
}

/// Deletes a frame from its dataset. Snapshots that hold it keep it.
pub(crate) async fn delete(
    store: &Store,
    caller: &Caller,
    dataset: &Dataset,
    id: FrameId,
) -> Result<()> {
    let mut tx = store.begin().await?;
    let frame = frames::get(&mut *tx, dataset.id, id).await?;
    frames::delete(&mut *tx, dataset.id, id).await?;

    let subject = format!("frame {}/{}", dataset.name, frame.record.name);
    let detail = json!({ "process": dataset.process, "input_sha256": frame.record.input_sha256 });
    caller
        .record_and_commit(tx, Action::Delete, subject, detail)
        .await
}
