//! Merging uploaded frames with those of the dataset, and finding duplicates among them.
//! This module does no I/O.

use std::collections::HashMap;

use super::FrameImportReport;
use crate::error::{Code, Result};
use crate::formats::unreadable;
use crate::store::Hash;
use crate::store::frames::FrameRecord;

/// Returns the dataset's `frames`, followed by those of `uploaded_frames` whose names are new.
/// Fails if a name stands for two different files, or if there is no frame at all.
pub fn add_frames(
    mut frames: Vec<FrameRecord>,
    uploaded_frames: Vec<FrameRecord>,
    report: &mut FrameImportReport,
) -> Result<Vec<FrameRecord>> {
    let mut index_by_name: HashMap<String, usize> = frames
        .iter()
        .enumerate()
        .map(|(index, frame)| (frame.name.clone(), index))
        .collect();

    for uploaded in uploaded_frames {
        let Some(&index) = index_by_name.get(&uploaded.name) else {
            index_by_name.insert(uploaded.name.clone(), frames.len());
            frames.push(uploaded);
            report.added += 1;
            continue;
        };

        let existing = &mut frames[index];
        if existing.input_sha256 != uploaded.input_sha256 {
            let detail = "the dataset has another frame of this name";
            return Err(Code::Conflict.because(detail).in_file(&uploaded.name));
        }
        let warning = format!("{} is in the dataset already", uploaded.name);
        report.duplicates.warn(warning);

        // Importing a picture again is the way to give it a scale, or another one.
        if uploaded.temperature_scale.is_some() {
            existing.temperature_scale = uploaded.temperature_scale;
            existing.melt_pool = uploaded.melt_pool;
        }
    }

    if frames.is_empty() {
        let detail = "there is no frame in the upload or the dataset";
        return Err(unreadable(detail).in_field("frames"));
    }
    Ok(frames)
}

/// Warns of the frames that training will leave out: those without a label, and those that are the
/// same file as an earlier frame.
pub fn warn_of_unlabelled_and_copies(frames: &[FrameRecord], report: &mut FrameImportReport) {
    let mut first_by_hash: HashMap<&Hash, &FrameRecord> = HashMap::new();
    for frame in frames {
        if frame.annotation.label.is_none() {
            report.unlabelled.warn(&frame.name);
        }

        let first = first_by_hash.entry(&frame.input_sha256).or_insert(frame);
        if let Some(first_label) = first.annotation.label
            && let Some(label) = frame.annotation.label
            && label != first_label
        {
            report.contradictions.warn(format!(
                "{} is a copy of {} with the other label; training uses neither",
                frame.name, first.name
            ));
        } else if first.name != frame.name {
            report.duplicates.warn(format!(
                "{} is a copy of {}; training uses one",
                frame.name, first.name
            ));
        }
    }
}
