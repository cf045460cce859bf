//! What each kind of event says.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::emission::Forecast;
use crate::emission::alarms::Monitoring;
use crate::emission::monitored::MonitoredSection;
use crate::porosity::VerdictLabel;
use crate::store::alarms::Alarm;
use crate::store::dispositions::{Decision, Finding};
use crate::store::parts::PartResult;
use crate::store::verdicts::Verdict;
use crate::store::{AlarmId, JobId, RunId, Status, VerdictId};

text_enum! {
    pub enum EventKind { Verdict, Job, Alias, Section, Alarm, Monitoring, Problem, Disposition, Part }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
pub enum EventData {
    /// A frame was judged.
    Verdict(VerdictEvent),
    /// A job ended.
    Job(JobEvent),
    /// An alias was set or removed.
    Alias(AliasEvent),
    /// A live stream completed one or more sections. Only the event stream has these, and they have no id.
    Section(Box<SectionEvent>),
    /// A live stream raised, cleared or withdrew an alarm.
    Alarm(AlarmEvent),
    /// A live layer is not monitored by a model, or not at all.
    Monitoring(MonitoringEvent),
    /// A file, or some of its rows, could not be monitored.
    Problem(ProblemEvent),
    /// A finding got a disposition.
    Disposition(DispositionEvent),
    /// A part was closed, or a closed part's evidence changed.
    Part(Box<PartResult>),
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct VerdictEvent {
    pub id: VerdictId,
    pub label: VerdictLabel,
    pub probability: Option<f64>,
    pub machine: Option<String>,
    pub job: Option<String>,
    pub part: Option<String>,
    pub layer: Option<i32>,
    pub simulated: bool,
    /// Whether its label counts for no part.
    #[serde(default)]
    pub trial: bool,
}

impl From<&Verdict> for VerdictEvent {
    fn from(verdict: &Verdict) -> Self {
        Self {
            id: verdict.id,
            label: verdict.label,
            probability: verdict.probability,
            machine: verdict.origin.machine.clone(),
            job: verdict.origin.job.clone(),
            part: verdict.origin.part.clone(),
            layer: verdict.position.layer,
            simulated: verdict.simulated,
            trial: verdict.trial,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct JobEvent {
    pub id: JobId,
    pub kind: String,
    pub status: Status,
    pub run_id: Option<RunId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AliasEvent {
    pub model: String,
    pub alias: String,
    /// Null if the alias was removed.
    pub version: Option<i32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SectionEvent {
    pub dataset: String,
    /// How many sections of the part the chunk completed, and the last of them.
    pub count: usize,
    pub last: MonitoredSection,
    /// The forecast for the section after it.
    pub next: Option<Forecast>,
}

/// An alarm is `withdrawn` if its layer was sent again, and did not raise it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlarmState {
    Raised,
    Cleared,
    Withdrawn,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AlarmEvent {
    pub id: AlarmId,
    pub state: AlarmState,
    #[serde(flatten)]
    pub alarm: Alarm,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MonitoringEvent {
    pub dataset: String,
    pub machine: Option<String>,
    pub job: String,
    pub part: String,
    pub layer: i32,
    pub monitoring: Monitoring,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ProblemEvent {
    pub dataset: String,
    pub file: String,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DispositionEvent {
    pub finding: Finding,
    pub job: Option<String>,
    pub part: Option<String>,
    pub decision: Decision,
    pub actor: String,
}
