//! From snapshots of frames to the samples that porosity training takes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::Attempt;
use super::train::Training;
use crate::error::{Code, Result};
use crate::learn::config::Config;
use crate::learn::{Lineage, Supervisor, TrainedModel};
use crate::porosity::input::Preprocessing;
use crate::porosity::train::{PorosityConfig, PorosityTask, Sample, pretrained};
use crate::porosity::{Frame, TemperatureScale};
use crate::provision::imagenet;
use crate::store::Hash;
use crate::store::frames::FrameRecord;
use crate::store::snapshots::Manifest;

pub fn train(
    attempt: &Attempt,
    training: &Training,
    manifests: &[Manifest],
    lineage: &Lineage,
) -> Result<TrainedModel> {
    let config = PorosityConfig::resolve(&training.settings)?;
    let preprocessing = config.preprocessing(training.inputs.isotherm_c);
    let Frames {
        samples,
        unusable,
        temperature_scale,
    } = read(attempt, manifests, &preprocessing)?;
    let first_weights = config
        .weights
        .as_deref()
        .map(|name| pretrained::read(&attempt.wait(weights_file(attempt, name))?, &config))
        .transpose()?;
    let task = PorosityTask {
        config: &config,
        preprocessing,
        samples: &samples,
        temperature_scale,
        first_weights: first_weights.as_deref(),
        processor: attempt.runtime.processor(),
        lineage,
        supervisor: attempt,
    };
    let mut trained = task.train()?;
    trained
        .metrics
        .insert("data/unusable_frames".into(), unusable as f64);
    Ok(trained)
}

/// The labelled frames of some snapshots.
pub struct Frames {
    pub samples: Vec<Sample>,
    unusable: usize,
    /// Of their pictures, if all have the same.
    pub temperature_scale: Option<TemperatureScale>,
}

pub fn read(
    attempt: &Attempt,
    manifests: &[Manifest],
    preprocessing: &Preprocessing,
) -> Result<Frames> {
    let (frames, done) = (distinct_labelled(manifests), AtomicU64::new(0));
    let sample = |&(dataset, record): &(&str, &FrameRecord)| {
        attempt.progress(
            "reading frames",
            done.fetch_add(1, Ordering::Relaxed),
            frames.len() as u64,
        )?;
        let frame = Frame::decode(
            &attempt.wait(record.file(&attempt.store.blobs))?,
            record.temperature_scale,
        )?;
        let mut sample = Sample::new(
            dataset,
            &record.name,
            &frame,
            &record.described,
            preprocessing,
        )?;
        sample.simulated_pool = record.simulated_pool;
        Ok(sample)
    };
    let mut samples: Vec<Sample> = frames.par_iter().map(sample).collect::<Result<_>>()?;
    // A blank frame teaches nothing, and would widen the input range until blanks fit it.
    let read = samples.len();
    samples.retain(|sample| sample.prepared.fault().is_none());

    let mut scales = frames
        .iter()
        .filter_map(|(_, record)| record.temperature_scale);
    let temperature_scale = scales
        .next()
        .filter(|&first| scales.all(|scale| scale == first));
    Ok(Frames {
        unusable: read - samples.len(),
        samples,
        temperature_scale,
    })
}

/// An uploaded file, or the ImageNet weights, which are kept as a blob once they are downloaded.
async fn weights_file(attempt: &Attempt, name: &str) -> Result<bytes::Bytes> {
    let (blobs, hash) = (
        &attempt.store.blobs,
        Hash(
            if name == "imagenet" {
                imagenet::SHA256
            } else {
                name
            }
            .into(),
        ),
    );
    let missing = |detail: String| Code::NotFound.because(detail).in_field("weights");
    if blobs.contains(&hash).await {
        return blobs.get(&hash).await;
    }
    if name != "imagenet" {
        return Err(missing(
            "must be imagenet, or the SHA-256 of an uploaded file".into(),
        ));
    }
    attempt.progress("downloading weights", 0, 1)?;
    let file = imagenet::download()
        .await
        .map_err(|error| missing(format!("{error:#}")))?;
    blobs.put(file.clone()).await.map(|_| file)
}

/// The labelled frames. Copies could lie on both sides of a split, so only the first stays, and
/// none if their labels differ.
fn distinct_labelled(manifests: &[Manifest]) -> Vec<(&str, &FrameRecord)> {
    let all = manifests.iter().flat_map(|manifest| {
        manifest
            .frames
            .iter()
            .map(|frame| (manifest.dataset.as_str(), frame))
    });
    let mut frames: Vec<_> = all
        .filter(|(_, frame)| frame.described.label.is_some())
        .collect();
    let mut agree = HashMap::new();
    for (_, frame) in &frames {
        let (label, agreed) = agree
            .entry(&frame.input_sha256)
            .or_insert((frame.described.label, true));
        *agreed &= *label == frame.described.label;
    }
    frames.retain(|(_, frame)| {
        agree
            .remove(&frame.input_sha256)
            .is_some_and(|(_, agreed)| agreed)
    });
    frames
}
