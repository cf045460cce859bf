//! The rule in docs/mes.md for a part's result, written as simply as possible.
//!
//! The model keeps all of a part's evidence, and computes the result from scratch each time. It
//! must share no code with the service.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

#[derive(Default)]
pub struct Part {
    /// A frame has one entry, however often it is sent.
    pub frames: BTreeMap<FrameKey, Frame>,
    pub layers: BTreeMap<LayerKey, Layer>,
    pub alarms: BTreeMap<AlarmKey, Alarm>,
    /// `None` until the part is closed.
    pub expected: Option<ExpectedCounts>,
}

/// What a part must have to be complete. `None` means that it needs no evidence of that kind.
#[derive(Clone, Copy, Debug)]
pub struct ExpectedCounts {
    pub frames: Option<usize>,
    pub layers: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Accepted,
    Rejected,
}

/// What makes two requests for a verdict concern the same frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameKey {
    pub layer: u32,
    pub file: FrameFile,
    pub is_trial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FrameFile {
    Good,
    Porous,
    Blank,
}

#[derive(Default)]
pub struct Frame {
    pub verdict_id: String,
    /// The verdict's label.
    pub label: String,
    pub decision: Option<Decision>,
    pub ct_label: Option<&'static str>,
    /// Whether there has been a decision since `ct_label` last changed.
    pub is_decided_since_ct: bool,
}

/// A part's layers may be spread over datasets, and two datasets may have the same layer.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct LayerKey {
    pub dataset: String,
    pub number: u32,
}

pub struct Layer {
    pub state: LayerState,
    pub decision: Option<Decision>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LayerState {
    /// Its stream has not ended.
    Open,
    Monitored,
    /// It was not monitored, but needs no disposition, because it is the part's first layer.
    First,
    Unmonitored,
    Deleted,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct AlarmKey {
    pub layer: LayerKey,
    /// The section in which the alarm was raised.
    pub section: u64,
    pub cause: String,
}

#[derive(Default)]
pub struct Alarm {
    pub peak: Value,
    /// Null until the alarm clears.
    pub cleared_section: Value,
    pub decision: Option<Decision>,
    /// An alarm that has ever had a decision is never withdrawn.
    pub was_ever_decided: bool,
}

/// What remains of a decision when the evidence changes: a rejection stays, and an acceptance ends.
fn after_new_evidence(decision: Option<Decision>) -> Option<Decision> {
    match decision {
        Some(Decision::Rejected) => decision,
        Some(Decision::Accepted) | None => None,
    }
}

impl Alarm {
    /// Records how large the alarm is now.
    pub fn update(&mut self, peak: &Value, cleared_section: &Value) {
        // When a layer is sent again, an alarm that had cleared is raised again. Whether it has
        // changed is known only once it has cleared again.
        let is_unfinished_repeat = !self.cleared_section.is_null() && cleared_section.is_null();
        let has_changed = self.peak != *peak || self.cleared_section != *cleared_section;

        if has_changed && !is_unfinished_repeat {
            self.peak = peak.clone();
            self.cleared_section = cleared_section.clone();
            self.decision = after_new_evidence(self.decision);
        }
    }
}

impl Part {
    /// Records that a layer was sent or deleted.
    pub fn set_layer(&mut self, key: LayerKey, state: LayerState) {
        let previous_decision = self.layers.get(&key).and_then(|layer| layer.decision);
        let decision = after_new_evidence(previous_decision);
        self.layers.insert(key, Layer { state, decision });
    }

    /// Whether the layer with this number may count as the part's first: no layer is below it, and
    /// no layer with another number counts as the first already.
    pub fn can_be_first(&self, number: u32) -> bool {
        !self.layers.iter().any(|(key, layer)| {
            let is_other_first = key.number != number && layer.state == LayerState::First;
            key.number < number || is_other_first
        })
    }

    /// The evaluation, and the counts that it rests on.
    pub fn result(&self) -> Value {
        json!({
            "evaluation": self.evaluation(),
            "frames": self.counted_frames().count(),
            "alarms": self.alarms.len(),
            "layers": self.ended_layers(),
            "monitored_layers": self.monitored_layers(),
            "open_pores": self.open_pores(),
            "rejected": self.rejections(),
        })
    }

    fn evaluation(&self) -> &'static str {
        if self.rejections() > 0 || self.open_pores() > 0 || self.has_undecided_verdict("bad") {
            return "NotOK";
        }

        let has_undecided_alarm = self.alarms.values().any(|alarm| alarm.decision.is_none());
        let has_open_layer = !self.layer_numbers(&[LayerState::Open]).is_empty();
        if self.has_undecided_verdict("undecidable")
            || has_undecided_alarm
            || has_open_layer
            || !self.is_complete()
        {
            return "NotDecidable";
        }
        "OK"
    }

    /// Whether the part is closed, and has all the evidence that was expected.
    fn is_complete(&self) -> bool {
        let Some(expected) = self.expected else {
            return false;
        };
        let has_frames = expected
            .frames
            .is_none_or(|count| self.counted_frames().count() >= count);
        let has_layers = expected.layers.is_none_or(|count| {
            self.ended_layers() >= count
                && self.monitored_layers() > 0
                && !self.has_undecided_unmonitored_layer()
                && !self.has_missing_layer()
        });
        has_frames && has_layers
    }

    /// The frames that are not trials.
    fn counted_frames(&self) -> impl Iterator<Item = &Frame> {
        self.frames
            .iter()
            .filter(|(key, _)| !key.is_trial)
            .map(|(_, frame)| frame)
    }

    fn has_undecided_verdict(&self, label: &str) -> bool {
        self.counted_frames()
            .any(|frame| frame.label == label && frame.decision.is_none())
    }

    /// The pores that CT found and that await a decision. Those of trials count too.
    fn open_pores(&self) -> usize {
        self.frames
            .values()
            .filter(|frame| frame.ct_label == Some("bad") && !frame.is_decided_since_ct)
            .count()
    }

    fn rejections(&self) -> usize {
        let of_frames = self.frames.values().map(|frame| frame.decision);
        let of_alarms = self.alarms.values().map(|alarm| alarm.decision);
        let of_layers = self.layers.values().map(|layer| layer.decision);
        of_frames
            .chain(of_alarms)
            .chain(of_layers)
            .filter(|decision| *decision == Some(Decision::Rejected))
            .count()
    }

    /// The numbers of the layers that are in one of `states`, in any dataset.
    fn layer_numbers(&self, states: &[LayerState]) -> BTreeSet<u32> {
        self.layers
            .iter()
            .filter(|(_, layer)| states.contains(&layer.state))
            .map(|(key, _)| key.number)
            .collect()
    }

    fn ended_layers(&self) -> usize {
        use LayerState::{First, Monitored, Unmonitored};

        self.layer_numbers(&[Monitored, First, Unmonitored]).len()
    }

    fn monitored_layers(&self) -> usize {
        self.layer_numbers(&[LayerState::Monitored]).len()
    }

    fn has_undecided_unmonitored_layer(&self) -> bool {
        self.layers
            .values()
            .any(|layer| layer.state == LayerState::Unmonitored && layer.decision.is_none())
    }

    /// Whether a layer is missing between the lowest and the highest.
    fn has_missing_layer(&self) -> bool {
        use LayerState::{First, Monitored, Open, Unmonitored};

        let numbers = self.layer_numbers(&[Open, Monitored, First, Unmonitored]);
        let mut neighbours = numbers.iter().zip(numbers.iter().skip(1));
        neighbours.any(|(below, above)| above - below > 1)
    }
}
