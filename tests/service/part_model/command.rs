//! The things that can happen to a part, and how one is drawn at random.

use meltwatch::learn::Random;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::PART_NAMES;
use super::model::{Decision, ExpectedCounts, FrameFile, FrameKey, Part};

/// The factor of a layer that is hot enough to raise an alarm.
const HOT_FACTOR: f32 = 1.5;

#[derive(Clone, Copy, Debug)]
pub enum Command {
    SendFrame(FrameKey),
    DecideFrame(FrameKey, Decision),
    /// Sets a frame's CT label, or removes it.
    SetCtLabel(FrameKey, Option<&'static str>),
    SendLayer(LayerUpload),
    DeleteLayer(u32),
    /// Decides on all of the part's alarms and unmonitored layers at once.
    DecideEmission(Decision),
    /// Deletes the dataset of both parts' layers, and continues in a new one.
    DeleteDataset,
    Close(ExpectedCounts),
}

#[derive(Clone, Copy, Debug)]
pub struct LayerUpload {
    pub number: u32,
    /// The healthy readings are multiplied by this. With `None`, the file has no readings.
    pub factor: Option<f32>,
    /// Whether the layer's stream ends with this upload.
    pub ends: bool,
}

/// Something that a command changes. Two commands with the same target must not run at once,
/// because the outcome would depend on which commits first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Frame { part: usize, key: FrameKey },
    Emission { part: usize },
}

impl Command {
    /// Draws a command that can be applied to `part`.
    pub fn draw(random: &mut Random, part: &Part) -> Self {
        let sent_frame = part.frames.keys().copied().choose(random);
        // Rejections are rare, since a part with many of them would always be `NotOK`.
        let decision = if random.random_bool(0.85) {
            Decision::Accepted
        } else {
            Decision::Rejected
        };
        let layer = random.random_range(1..=4);

        // The width of each range is that command's weight.
        match (random.random_range(0..20), sent_frame) {
            (0..=3, Some(key)) => Self::DecideFrame(key, decision),
            (4..=5, Some(key)) => {
                let label = pick(random, &[Some("bad"), Some("good"), Some("good"), None]);
                Self::SetCtLabel(key, label)
            }
            (6..=10, _) => Self::SendLayer(draw_upload(random, layer)),
            (11, _) if random.random_bool(0.3) => Self::DeleteDataset,
            (11, _) => Self::DeleteLayer(layer),
            (12..=15, _) => Self::DecideEmission(decision),
            (16..=17, _) => Self::Close(draw_expected_counts(random)),
            _ => Self::SendFrame(draw_frame(random)),
        }
    }

    /// What this command changes when it is applied to the part with the index `part`.
    pub fn targets(self, part: usize) -> Vec<Target> {
        match self {
            // Frames may be sent at any time, even the same one twice at once.
            Self::SendFrame(_) => Vec::new(),
            Self::DecideFrame(key, _) | Self::SetCtLabel(key, _) => {
                vec![Target::Frame { part, key }]
            }
            // Closing decides whether a layer that is sent again withdraws its alarms.
            Self::SendLayer(_)
            | Self::DeleteLayer(_)
            | Self::DecideEmission(_)
            | Self::Close(_) => {
                vec![Target::Emission { part }]
            }
            Self::DeleteDataset => (0..PART_NAMES.len())
                .map(|part| Target::Emission { part })
                .collect(),
        }
    }
}

/// Draws one of `choices`. A choice that is listed twice is twice as likely.
pub fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    *choices.choose(random).unwrap()
}

fn draw_frame(random: &mut Random) -> FrameKey {
    use FrameFile::{Blank, Good, Porous};

    FrameKey {
        layer: random.random_range(0..2),
        file: pick(random, &[Good, Good, Porous, Blank]),
        is_trial: random.random_bool(0.15),
    }
}

fn draw_upload(random: &mut Random, number: u32) -> LayerUpload {
    let factors = [Some(1.0), Some(1.0), Some(1.0), Some(HOT_FACTOR), None];
    let factor = pick(random, &factors);
    LayerUpload {
        number,
        factor,
        ends: factor.is_none() || random.random_bool(0.85),
    }
}

fn draw_expected_counts(random: &mut Random) -> ExpectedCounts {
    let choices = [(Some(1), None), (None, Some(2)), (Some(2), Some(1))];
    let (frames, layers) = pick(random, &choices);
    ExpectedCounts { frames, layers }
}
