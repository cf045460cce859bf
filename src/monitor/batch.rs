//! Judging all frames of one request, including those in stacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::compute;
use super::judging::{Judging, Submission};
use super::verdicts::VerdictService;
use crate::access::Permission;
use crate::error::{Code, Error, Result, require};
use crate::formats::picture::Picture;
use crate::formats::stack;
use crate::limits::{BATCH_BYTES, BATCH_FRAMES, CONCURRENT_STACK_BATCHES, FRAME_BYTES};
use crate::porosity::Position;
use crate::porosity::labels::position_in_name;
use crate::serving::LoadedModel;
use crate::store::Hash;
use crate::store::keys::Caller;
use crate::store::verdicts::{Origin, Verdict};

/// How many frames of one batch are judged at a time. Some of them only wait for the disk.
const MIN_CONCURRENT_FRAMES: usize = 16;
const MAX_CONCURRENT_FRAMES: usize = 64;
/// Above the minimum, this many batches fit a model's queue together.
const BATCHES_PER_QUEUE: usize = 4;

/// A small file can unpack to many frames, so the memory budget for bodies does not cover stacks.
static STACK_BATCHES: Semaphore = Semaphore::const_new(CONCURRENT_STACK_BATCHES);

/// One frame, and what the request says about it alone.
#[derive(Clone, Default)]
pub struct BatchFrame {
    pub file: Bytes,
    /// The file's name, from which layer, time and position may be read.
    pub name: Option<String>,
    pub origin: Origin,
    pub position: Position,
}

/// The frames of one request.
pub struct Batch {
    frames: Vec<BatchFrame>,
    /// What the request says about all of its frames. A frame's own values take precedence.
    defaults: Submission,
    /// Held while frames from stacks are in memory.
    stack_permit: Option<SemaphorePermit<'static>>,
}

impl Batch {
    /// Refuses a batch that is empty or too large.
    pub fn new(frames: Vec<BatchFrame>, defaults: Submission) -> Result<Self> {
        require(!frames.is_empty(), "frames", "needs at least one")?;
        let has_large_frame = frames.iter().any(|frame| frame.file.len() > FRAME_BYTES);
        if frames.len() > BATCH_FRAMES || has_large_frame {
            return Err(too_large());
        }
        Ok(Self {
            frames,
            defaults,
            stack_permit: None,
        })
    }

    /// Like [`Self::new`], but each stack among `files` is replaced by its frames.
    pub async fn with_stacks(files: Vec<BatchFrame>, defaults: Submission) -> Result<Self> {
        let (frame_count, files) = compute(move || Ok((count_frames(&files)?, files))).await?;
        if frame_count > BATCH_FRAMES {
            return Err(too_large());
        }
        if frame_count == files.len() {
            return Self::new(files, defaults);
        }

        let permit = STACK_BATCHES.acquire().await.map_err(Error::internal)?;
        // The task owns the permit, because it keeps running if the request is cancelled.
        compute(move || {
            Ok(Self {
                stack_permit: Some(permit),
                ..Self::new(split_stacks(files)?, defaults)?
            })
        })
        .await
    }

    /// What must be the same when the request is repeated under an idempotency key.
    pub fn fingerprint(&self) -> Vec<impl Serialize> {
        let mut fingerprint = Vec::new();
        for BatchFrame {
            file,
            name,
            origin,
            position,
        } in &self.frames
        {
            fingerprint.push((Hash::of(file), name, origin, position));
        }
        fingerprint
    }

    /// Gives each frame its verdict, in order. None of them is committed yet.
    ///
    /// Only the champion's verdicts count for a part. Those of any other model are trials.
    pub async fn judge(
        self,
        service: &VerdictService,
        caller: &Caller,
        model: &Arc<LoadedModel>,
        is_champion: bool,
    ) -> Result<Vec<Verdict>> {
        let Self {
            frames,
            mut defaults,
            stack_permit: _stack_permit,
        } = self;
        defaults.trial |= !is_champion;
        if !defaults.trial {
            caller.require_for("a verdict that is no trial", Permission::Ingest)?;
        }

        let has_pictures = frames
            .iter()
            .any(|frame| Picture::has_signature(&frame.file));
        let judging = service.begin(model, &defaults, has_pictures).await?;

        let concurrency = concurrent_frames(model.queue_capacity());
        let verdicts = judge_all(&judging, frames, &defaults, concurrency).await?;
        judging.finish(verdicts).await
    }
}

/// A slow model has a short queue, which would refuse a batch that sent it too many frames at once.
fn concurrent_frames(queue_capacity: usize) -> usize {
    let share = queue_capacity / BATCHES_PER_QUEUE;
    let wanted = share.clamp(MIN_CONCURRENT_FRAMES, MAX_CONCURRENT_FRAMES);
    wanted.min(queue_capacity)
}

/// After a failure no further frame is begun. Those under way finish, so the error that is returned
/// is always that of the first bad frame.
async fn judge_all(
    judging: &Judging<'_>,
    frames: Vec<BatchFrame>,
    defaults: &Submission,
    concurrency: usize,
) -> Result<Vec<Verdict>> {
    let has_several = frames.len() > 1;
    let judge = async |index: usize, frame: BatchFrame| {
        let name = frame.name_in_errors(index, has_several);
        let outcome = judging.judge(frame.into_submission(defaults)).await;
        (index, outcome.map_err(|error| name_file(error, name)))
    };

    let mut waiting = frames.into_iter().enumerate();
    let mut under_way = FuturesUnordered::new();
    let mut outcomes = BTreeMap::new();
    let mut has_failed = false;
    loop {
        if !has_failed {
            for (index, frame) in waiting.by_ref().take(concurrency - under_way.len()) {
                under_way.push(judge(index, frame));
            }
        }
        let Some((index, outcome)) = under_way.next().await else {
            return outcomes.into_values().collect();
        };
        has_failed |= outcome.is_err();
        outcomes.insert(index, outcome);
    }
}

impl BatchFrame {
    /// A frame without a name is called by its place, unless it is the only one.
    fn name_in_errors(&self, index: usize, has_several: bool) -> Option<String> {
        match &self.name {
            None if has_several => Some(format!("frame {}", index + 1)),
            name => name.clone(),
        }
    }

    /// The frame's own values come first, then the request's, and then those in the file's name.
    fn into_submission(self, defaults: &Submission) -> Submission {
        let named_position = self
            .name
            .as_deref()
            .map(position_in_name)
            .unwrap_or_default();
        Submission {
            file: self.file,
            name: self
                .name
                .or(defaults.name.clone())
                .filter(|name| !name.is_empty()),
            origin: self.origin.or(defaults.origin.clone()),
            position: self.position.or(defaults.position).or(named_position),
            ..defaults.clone()
        }
    }
}

/// The number of frames in `files`, with those in stacks.
fn count_frames(files: &[BatchFrame]) -> Result<usize> {
    let mut count = 0;
    for (index, file) in files.iter().enumerate() {
        count += stack::frame_count(&file.file)
            .map_err(|error| name_file(error, file.name_in_errors(index, files.len() > 1)))?;
    }
    Ok(count)
}

/// Replaces each stack by its frames, which share what the request says about the stack.
fn split_stacks(files: Vec<BatchFrame>) -> Result<Vec<BatchFrame>> {
    let has_several = files.len() > 1;
    let mut frames = Vec::new();
    let mut unpacked_bytes = 0;
    for (index, file) in files.into_iter().enumerate() {
        let pages = stack::split(&file.file)
            .map_err(|error| name_file(error, file.name_in_errors(index, has_several)))?;
        let Some(pages) = pages else {
            frames.push(file);
            continue;
        };

        unpacked_bytes += pages.iter().map(Vec::len).sum::<usize>();
        if unpacked_bytes > BATCH_BYTES {
            return Err(too_large());
        }
        for (page, number) in pages.into_iter().zip(1..) {
            let stack_name = file.name.as_deref();
            frames.push(BatchFrame {
                file: page.into(),
                name: stack_name.map(|name| stack::frame_name(name, number)),
                ..file.clone()
            });
        }
    }
    Ok(frames)
}

fn name_file(error: Error, file_name: Option<String>) -> Error {
    match file_name {
        Some(name) => error.in_file(&name),
        None => error,
    }
}

fn too_large() -> Error {
    Code::TooLarge.because(format!(
        "a batch may have {BATCH_FRAMES} frames, with those in stacks, of {FRAME_BYTES} bytes \
         each and {BATCH_BYTES} bytes in all"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_alone_never_overfills_its_models_queue() {
        let capacities = [1, 16, 40, 100, 1024];
        assert_eq!(capacities.map(concurrent_frames), [1, 16, 16, 25, 64]);
    }
}
