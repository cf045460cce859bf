//! The rule of docs/mes.md, written plainly: a part keeps all its evidence, and its result is worked out anew.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

/// `Some(true)` if accepted, and `Some(false)` if rejected.
pub type Decision = Option<bool>;

#[derive(Default)]
pub struct Part {
    /// By place, file, and whether it is a trial. All sendings of a frame are one entry.
    pub frames: BTreeMap<FrameKey, Frame>,
    /// By dataset and layer.
    pub layers: BTreeMap<LayerKey, Layer>,
    /// By their layer, section and cause.
    pub alarms: BTreeMap<(LayerKey, String), Alarm>,
    /// The expected frames and layers, once it is closed.
    pub closed: Option<(Option<usize>, Option<usize>)>,
}

pub type FrameKey = (u32, usize, bool);
pub type LayerKey = (String, u32);

#[derive(Default)]
pub struct Frame {
    pub verdict: String,
    pub label: String,
    pub decision: Decision,
    pub ct: Option<&'static str>,
    pub is_decided_since_ct: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Open,
    Monitored,
    First,
    Unmonitored,
    Deleted,
}

pub struct Layer {
    pub state: State,
    pub decision: Decision,
}

#[derive(Default)]
pub struct Alarm {
    pub peak: Value,
    pub cleared_section: Value,
    pub decision: Decision,
    pub was_ever_decided: bool,
}

/// New evidence ends an acceptance, but not a rejection.
fn after_change(decision: Decision) -> Decision {
    decision.filter(|is_accepted| !is_accepted)
}

impl Alarm {
    /// An alarm that had cleared, and stands again, is compared once it has cleared again.
    pub fn measure(&mut self, peak: &Value, cleared_section: &Value) {
        let is_unfinished_repeat = !self.cleared_section.is_null() && cleared_section.is_null();
        if !is_unfinished_repeat && (&self.peak, &self.cleared_section) != (peak, cleared_section) {
            self.peak = peak.clone();
            self.cleared_section = cleared_section.clone();
            self.decision = after_change(self.decision);
        }
    }
}

impl Part {
    pub fn set_layer(&mut self, key: LayerKey, state: State) {
        let decision = self
            .layers
            .get(&key)
            .and_then(|layer| after_change(layer.decision));
        self.layers.insert(key, Layer { state, decision });
    }

    /// Whether a layer that had nothing below it is excused as the part's first.
    pub fn can_be_first(&self, (_, layer): &LayerKey) -> bool {
        let mut others = self.layers.iter().filter(|((_, other), _)| other != layer);
        !others.any(|((_, other), found)| other < layer || found.state == State::First)
    }

    fn heights(&self, states: &[State]) -> usize {
        let found = self
            .layers
            .iter()
            .filter(|(_, layer)| states.contains(&layer.state));
        found
            .map(|((_, layer), _)| layer)
            .collect::<BTreeSet<_>>()
            .len()
    }

    /// Whether a layer is missing between the lowest and the highest.
    fn has_hole(&self) -> bool {
        let present = self
            .layers
            .iter()
            .filter(|(_, layer)| layer.state != State::Deleted);
        let heights: BTreeSet<u32> = present.map(|((_, layer), _)| *layer).collect();
        heights
            .iter()
            .zip(heights.iter().skip(1))
            .any(|(below, above)| above - below > 1)
    }

    /// The evaluation, and the counts that show what it rests on.
    pub fn result(&self) -> Value {
        let counted = || {
            self.frames
                .iter()
                .filter(|((.., is_trial), _)| !is_trial)
                .map(|(_, frame)| frame)
        };
        let is_open =
            |label: &str| counted().any(|frame| frame.label == label && frame.decision.is_none());
        let decisions = self.frames.values().map(|frame| frame.decision);
        let decisions = decisions
            .chain(self.alarms.values().map(|alarm| alarm.decision))
            .chain(self.layers.values().map(|layer| layer.decision));
        let rejected = decisions
            .filter(|decision| *decision == Some(false))
            .count();
        let pores = self
            .frames
            .values()
            .filter(|frame| frame.ct == Some("bad") && !frame.is_decided_since_ct)
            .count();

        let frames = counted().count();
        let layers = self.heights(&[State::Monitored, State::First, State::Unmonitored]);
        let monitored = self.heights(&[State::Monitored]);
        let has_gap = self
            .layers
            .values()
            .any(|layer| layer.state == State::Unmonitored && layer.decision.is_none())
            || self.has_hole();
        let is_covered = self
            .closed
            .is_some_and(|(expected_frames, expected_layers)| {
                expected_frames.is_none_or(|expected| frames >= expected)
                    && expected_layers
                        .is_none_or(|expected| layers >= expected && monitored > 0 && !has_gap)
            });
        let has_doubt = is_open("undecidable")
            || self.alarms.values().any(|alarm| alarm.decision.is_none())
            || self.heights(&[State::Open]) > 0;

        let evaluation = if rejected > 0 || pores > 0 || is_open("bad") {
            "NotOK"
        } else if has_doubt || !is_covered {
            "NotDecidable"
        } else {
            "OK"
        };
        json!({
            "evaluation": evaluation, "frames": frames, "alarms": self.alarms.len(), "layers": layers,
            "monitored_layers": monitored, "open_pores": pores, "rejected": rejected,
        })
    }
}
