//! Judging all frames of one request.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;

use super::verdicts::{Submission, VerdictService};
use crate::access::Permission;
use crate::error::{Code, Result, require};
use crate::limits::{BATCH_FRAMES, FRAME_BYTES};
use crate::porosity::Position;
use crate::porosity::labels::position_in_name;
use crate::serving::LoadedModel;
use crate::store::Hash;
use crate::store::keys::Caller;
use crate::store::verdicts::{Origin, Verdict};

/// How many frames of one batch are judged at a time.
const CONCURRENT_FRAMES: usize = 8;

/// One frame, and what the request says about it alone.
#[derive(Default)]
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
}

impl Batch {
    /// Refuses a batch that is empty or too large.
    pub fn new(frames: Vec<BatchFrame>, defaults: Submission) -> Result<Self> {
        require(!frames.is_empty(), "frames", "needs at least one")?;
        let has_large_frame = frames.iter().any(|frame| frame.file.len() > FRAME_BYTES);
        if frames.len() > BATCH_FRAMES || has_large_frame {
            let detail =
                format!("a batch may have {BATCH_FRAMES} frames, of {FRAME_BYTES} bytes each");
            return Err(Code::TooLarge.because(detail));
        }
        Ok(Self { frames, defaults })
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
        } = self;
        defaults.trial |= !is_champion;
        if !defaults.trial {
            caller.require_for("a verdict that is no trial", Permission::Ingest)?;
        }

        let has_several = frames.len() > 1;
        let mut pending = Vec::with_capacity(frames.len());
        for (index, frame) in frames.into_iter().enumerate() {
            let name_in_errors = match &frame.name {
                None if has_several => Some(format!("frame {}", index + 1)),
                name => name.clone(),
            };
            let verdict = service.judge(Arc::clone(model), frame.into_submission(&defaults));
            pending.push(async move {
                verdict.await.map_err(|error| match name_in_errors {
                    Some(name) => error.in_file(&name),
                    None => error,
                })
            });
        }
        stream::iter(pending)
            .buffered(CONCURRENT_FRAMES)
            .try_collect()
            .await
    }
}

impl BatchFrame {
    /// The frame's own values come first, then the request's, and then those in the file's name.
    fn into_submission(self, defaults: &Submission) -> Submission {
        let named_position = self
            .name
            .as_deref()
            .map(position_in_name)
            .unwrap_or_default();
        Submission {
            file: self.file,
            origin: self.origin.or(defaults.origin.clone()),
            position: self.position.or(defaults.position).or(named_position),
            ..defaults.clone()
        }
    }
}
