//! From snapshots of sections to the builds that emission training and evaluation take.

use super::train::Training;
use super::{Attempt, cut};
use crate::emission::train::{EmissionConfig, EmissionTask};
use crate::emission::{Build, Cutting, Plate};
use crate::error::{Code, Error, Result};
use crate::learn::config::Config;
use crate::learn::{Lineage, TrainedModel};
use crate::store::snapshots::Manifest;

/// The build of a snapshot, in sections of `size` if that is given.
pub fn build(
    attempt: &Attempt,
    manifest: &Manifest,
    size: Option<u32>,
) -> Result<(Build, Cutting)> {
    let state = manifest
        .emission
        .as_ref()
        .ok_or_else(|| Error::internal("the snapshot has no sections"))?;
    let cutting = Cutting {
        section_readings: size.unwrap_or(state.plate.cutting.section_readings),
        ..state.plate.cutting.clone()
    };
    let layers = if cutting == state.plate.cutting {
        attempt.wait(state.layers(&attempt.store.blobs))?
    } else {
        cut::cut_all(
            attempt,
            &Plate {
                cutting: cutting.clone(),
                ..state.plate.clone()
            },
            &mut state.recordings.clone(),
        )?
    };
    Ok((
        Build {
            parts: state.plate.parts.clone(),
            layers,
            episodes: state.episodes.clone(),
        },
        cutting,
    ))
}

pub fn train(
    attempt: &Attempt,
    training: &Training,
    manifests: &[Manifest],
    lineage: &Lineage,
) -> Result<TrainedModel> {
    let config = EmissionConfig::resolve(&training.settings)?;
    let (first, cutting) = build(attempt, &manifests[0], config.section_readings)?;
    let others = manifests[1..]
        .iter()
        .map(|manifest| Ok(build(attempt, manifest, Some(cutting.section_readings))?.0));
    let mut builds: Vec<Build> = [Ok(first)]
        .into_iter()
        .chain(others)
        .collect::<Result<_>>()?;
    if let Some(part) = config.parts.iter().find(|part| {
        builds
            .iter()
            .flat_map(|build| &build.layers)
            .all(|layer| layer.part != **part)
    }) {
        return Err(Code::UnfitData
            .because(format!("part {part} has no sections"))
            .in_field("parts"));
    }
    builds.iter_mut().for_each(|build| {
        build
            .layers
            .retain(|layer| config.parts.is_empty() || config.parts.contains(&layer.part))
    });
    EmissionTask {
        config: &config,
        builds: &builds,
        cutting: &cutting,
        lineage,
        supervisor: attempt,
    }
    .train()
}
