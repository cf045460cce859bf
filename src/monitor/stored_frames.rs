//! Reading a stored frame back: finding the settings that apply to it, and decoding its file.

use super::compute;
use crate::error::Result;
use crate::porosity::Frame;
use crate::store::blobs::Blobs;
use crate::store::frames::{self, FrameRecord};
use crate::store::{FrameId, Store, datasets, processes};

/// A frame, with the settings that are needed to interpret it.
pub struct ResolvedFrame {
    /// Its temperature scale is the one that applies, which may be its dataset's or process's.
    pub record: FrameRecord,
    /// The process's melting isotherm, which outlines the melt pool.
    pub isotherm_c: f32,
}

/// Looks up a frame, and the settings that it inherits from its dataset and its process.
pub(crate) async fn resolve(
    store: &Store,
    process_name: &str,
    dataset_name: &str,
    id: FrameId,
) -> Result<ResolvedFrame> {
    let dataset = datasets::get(&store.db, process_name, dataset_name).await?;
    let process = processes::get(&store.db, process_name).await?;
    let frame = frames::get(&store.db, dataset.id, id).await?;

    let mut record = frame.record;
    record.temperature_scale = process.scale_of(Some(&dataset), record.temperature_scale);
    Ok(ResolvedFrame {
        record,
        isotherm_c: process.settings.melting_isotherm_c,
    })
}

/// Fetches a frame's file, then decodes it and runs `work` on it without blocking other requests.
pub(crate) async fn with_decoded_frame<T: Send + 'static>(
    blobs: &Blobs,
    record: &FrameRecord,
    work: impl FnOnce(Frame) -> Result<T> + Send + 'static,
) -> Result<T> {
    let file = record.read_file(blobs).await?;
    let scale = record.temperature_scale;
    compute(move || {
        let frame = Frame::decode(&file, scale)?;
        work(frame)
    })
    .await
}
