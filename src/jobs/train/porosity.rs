//! Loading snapshots of frames, and training a porosity model on them.
//!
//! The public functions block, so they belong inside [`Attempt::compute`].

use std::collections::HashMap;

use bytes::Bytes;
use rayon::prelude::*;

use crate::error::{Code, Error, Result};
use crate::jobs::Attempt;
use crate::learn::config::{Config, Settings};
use crate::learn::{Lineage, Supervisor, TrainedModel};
use crate::porosity::input::Preprocessing;
use crate::porosity::train::{PorosityConfig, PorosityTask, Sample, pretrained};
use crate::porosity::{Frame, Label, TemperatureScale};
use crate::provision::imagenet;
use crate::store::Hash;
use crate::store::frames::FrameRecord;
use crate::store::snapshots::Manifest;

/// The labelled frames of some snapshots, prepared for a network.
pub struct LoadedSamples {
    pub samples: Vec<Sample>,
    /// How many frames were left out because of a fault, such as being blank.
    unusable_frames: usize,
    /// The scale of the pictures, if all that have one have the same.
    pub temperature_scale: Option<TemperatureScale>,
}

/// A frame of a snapshot, with the name of its dataset.
struct DatasetFrame<'a> {
    dataset: &'a str,
    record: &'a FrameRecord,
}

/// Trains on the snapshots of `manifests`.
pub fn train(
    attempt: &Attempt,
    settings: &Settings,
    isotherm_c: f32,
    manifests: &[Manifest],
    lineage: &Lineage,
) -> Result<TrainedModel> {
    let config = PorosityConfig::resolve(settings)?;
    let preprocessing = config.preprocessing(isotherm_c);
    let loaded = load_samples(attempt, manifests, &preprocessing)?;

    let first_weights = match &config.weights {
        Some(name) => {
            let file = attempt.block_on(load_weights(attempt, name))?;
            Some(pretrained::read(&file, &config)?)
        }
        None => None,
    };

    let task = PorosityTask {
        config: &config,
        preprocessing,
        samples: &loaded.samples,
        temperature_scale: loaded.temperature_scale,
        first_weights: first_weights.as_deref(),
        processor: attempt.runtime.processor(),
        lineage,
        supervisor: attempt,
    };
    let mut trained = task.train()?;
    let unusable_frames = loaded.unusable_frames as f64;
    trained
        .metrics
        .insert("data/unusable_frames".into(), unusable_frames);
    Ok(trained)
}

/// Loads and prepares the labelled frames of `manifests`, in parallel.
pub fn load_samples(
    attempt: &Attempt,
    manifests: &[Manifest],
    preprocessing: &Preprocessing,
) -> Result<LoadedSamples> {
    let frames = distinct_labelled_frames(manifests);

    let stage = attempt.parallel_stage("reading frames", frames.len());
    let load_one = |&DatasetFrame { dataset, record }: &DatasetFrame<'_>| {
        stage.start_item()?;
        let file = attempt.block_on(record.read_file(&attempt.store.blobs))?;
        let frame = Frame::decode(&file, record.temperature_scale)?;
        let mut sample = Sample::new(
            dataset,
            &record.name,
            &frame,
            &record.annotation,
            preprocessing,
        )?;
        sample.simulated_pool = record.simulated_pool;
        Ok(sample)
    };
    let mut samples: Vec<Sample> = frames.par_iter().map(load_one).collect::<Result<_>>()?;

    // A blank frame teaches nothing. It would also widen the range of inputs that the model
    // accepts, until blank frames counted as normal.
    samples.retain(|sample| sample.prepared.unusable_reason().is_none());

    Ok(LoadedSamples {
        unusable_frames: frames.len() - samples.len(),
        samples,
        temperature_scale: common_scale(&frames),
    })
}

fn common_scale(frames: &[DatasetFrame<'_>]) -> Option<TemperatureScale> {
    let mut scales = frames
        .iter()
        .filter_map(|frame| frame.record.temperature_scale);
    let first = scales.next()?;
    let all_agree = scales.all(|scale| scale == first);
    all_agree.then_some(first)
}

/// The labelled frames of `manifests`, without copies.
///
/// Copies of a file could fall on both sides of the split, and leak training data into the test
/// set. So only the first copy is kept, and none if their labels differ.
fn distinct_labelled_frames(manifests: &[Manifest]) -> Vec<DatasetFrame<'_>> {
    let mut frames = Vec::new();
    // For each file, the label that all of its copies have, or `None` if they disagree.
    let mut agreed_labels: HashMap<&Hash, Option<Label>> = HashMap::new();

    for manifest in manifests {
        for record in &manifest.frames {
            let Some(label) = record.annotation.label else {
                continue;
            };
            let agreed_label = agreed_labels
                .entry(&record.input_sha256)
                .or_insert_with(|| {
                    let dataset = &manifest.dataset;
                    frames.push(DatasetFrame { dataset, record });
                    Some(label)
                });
            if *agreed_label != Some(label) {
                *agreed_label = None;
            }
        }
    }

    frames.retain(|frame| agreed_labels[&frame.record.input_sha256].is_some());
    frames
}

/// Loads the pretrained weights that the setting `weights` names: `imagenet`, or the hash of an
/// uploaded file. The ImageNet weights are downloaded on first use, and then kept as a blob.
async fn load_weights(attempt: &Attempt, name: &str) -> Result<Bytes> {
    let blobs = &attempt.store.blobs;
    let is_imagenet = name == "imagenet";
    let sha256 = if is_imagenet { imagenet::SHA256 } else { name };
    let hash = Hash(sha256.into());
    if blobs.contains(&hash).await {
        return blobs.get(&hash).await;
    }
    if !is_imagenet {
        let detail = "must be imagenet, or the SHA-256 of an uploaded file";
        return Err(weights_not_found(detail));
    }

    attempt.progress("downloading weights", 0, 1)?;
    let file = imagenet::download()
        .await
        .map_err(|error| weights_not_found(&format!("{error:#}")))?;
    blobs.put(file.clone()).await?;
    Ok(file)
}

fn weights_not_found(detail: &str) -> Error {
    Code::NotFound.because(detail).in_field("weights")
}
