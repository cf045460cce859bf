//! The text of an alarm, and the record that keeps it from being printed twice.

use std::collections::HashMap;

use crate::emission::alarms::{AlarmCause, AlarmKind};
use crate::store::alarms::Alarm;

/// What stays the same about an alarm when its layer is sent again.
#[derive(PartialEq, Eq, Hash)]
struct AlarmKey {
    part: String,
    layer: i32,
    section: usize,
    cause: AlarmCause,
}

impl From<&Alarm> for AlarmKey {
    fn from(alarm: &Alarm) -> Self {
        Self {
            part: alarm.part.clone(),
            layer: alarm.layer,
            section: alarm.section,
            cause: alarm.cause,
        }
    }
}

struct PrintedAlarm {
    kind: AlarmKind,
    has_cleared: bool,
}

/// The alarms that have been printed and not withdrawn.
#[derive(Default)]
pub struct PrintedAlarms {
    alarms: HashMap<AlarmKey, PrintedAlarm>,
}

impl PrintedAlarms {
    /// Records `alarm`, and returns whether to print it. It is printed when it is raised and when
    /// it clears, but not again if its layer is sent again.
    pub fn record(&mut self, alarm: &Alarm) -> bool {
        let key = AlarmKey::from(alarm);
        let has_cleared = alarm.cleared_section.is_some();
        let is_new = match self.alarms.get(&key) {
            Some(printed) => has_cleared && !printed.has_cleared,
            None => true,
        };
        if is_new {
            let kind = alarm.kind;
            self.alarms.insert(key, PrintedAlarm { kind, has_cleared });
        }
        is_new
    }

    pub fn withdraw(&mut self, alarm: &Alarm) {
        self.alarms.remove(&AlarmKey::from(alarm));
    }

    pub fn count(&self, kind: AlarmKind) -> usize {
        let alarms = self.alarms.values();
        alarms.filter(|printed| printed.kind == kind).count()
    }
}

/// One line about an alarm, for the terminal.
pub fn describe(alarm: &Alarm) -> String {
    let Alarm {
        part,
        layer,
        section,
        ..
    } = alarm;
    let title = match alarm.kind {
        AlarmKind::Hot => "Overheating",
        AlarmKind::Cold => "Too cold",
        AlarmKind::Sensor => "Sensor fault",
    };
    let extent = match alarm.cleared_section {
        None => format!("from section {section}: stands"),
        Some(cleared) if cleared > *section => {
            format!("from section {section}: cleared at section {cleared}")
        }
        Some(_) => "at its end".to_owned(),
    };
    let cause = alarm.cause.describe();

    let mut text = format!("{title} in part {part}, layer {layer}, {extent}; {cause}");
    if let Some(height) = alarm.height
        && alarm.kind != AlarmKind::Sensor
    {
        text += &format!(", by up to {height:+.1}");
    }
    if alarm.simulated {
        text += " (simulated)";
    }
    text
}
