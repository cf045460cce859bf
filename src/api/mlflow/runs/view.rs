//! A run as MLflow's client reads it.

use serde::Serialize;
use serde_json::{Value, json};

use crate::api::mlflow::locations;
use crate::api::mlflow::wire::{
    MetricView, Pair, format_uuid, lifecycle_stage, mark_simulated, to_pairs,
};
use crate::store::runs::{NAME_TAG, Run};

/// MLflow's `Run` message.
#[derive(Serialize)]
pub struct RunView {
    pub info: RunInfo,
    data: RunData,
    inputs: RunInputs,
    outputs: RunOutputs,
}

/// A run's identity and state. Times are in milliseconds since the Unix epoch.
#[derive(Serialize)]
pub struct RunInfo {
    run_id: String,
    /// The same as `run_id`, for old clients.
    run_uuid: String,
    run_name: String,
    experiment_id: String,
    user_id: String,
    status: String,
    start_time: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    end_time: Option<i64>,
    artifact_uri: String,
    lifecycle_stage: &'static str,
}

#[derive(Serialize)]
struct RunData {
    /// The latest point of each metric.
    metrics: Vec<MetricView<String>>,
    params: Vec<Pair>,
    tags: Vec<Pair>,
}

#[derive(Serialize)]
struct RunInputs {
    dataset_inputs: Vec<Value>,
    model_inputs: Vec<Value>,
}

#[derive(Serialize)]
struct RunOutputs {
    model_outputs: Vec<Value>,
}

impl From<Run> for RunView {
    fn from(mut run: Run) -> Self {
        run.tags.insert(NAME_TAG.into(), run.name.clone());
        if run.simulated {
            mark_simulated(&mut run.tags);
        }

        let datasets = snapshot_inputs(&run).chain(links(&run, "dataset"));
        let inputs = RunInputs {
            dataset_inputs: datasets.collect(),
            model_inputs: links(&run, "input").collect(),
        };
        let outputs = RunOutputs {
            model_outputs: links(&run, "output").collect(),
        };
        let info = RunInfo {
            run_id: format_uuid(run.id.0),
            run_uuid: format_uuid(run.id.0),
            artifact_uri: locations::run_uri(&run),
            run_name: run.name,
            experiment_id: run.experiment_id.to_string(),
            user_id: run.user.unwrap_or_default(),
            status: run.status.to_string().to_uppercase(),
            start_time: run.start_time.timestamp_millis(),
            end_time: run.end_time.map(|time| time.timestamp_millis()),
            lifecycle_stage: lifecycle_stage(run.deleted),
        };
        let data = RunData {
            metrics: MetricView::list(run.latest),
            params: to_pairs(run.params),
            tags: to_pairs(run.tags),
        };

        Self {
            info,
            data,
            inputs,
            outputs,
        }
    }
}

/// The snapshots on which Meltwatch trained a run, as MLflow's dataset inputs.
fn snapshot_inputs(run: &Run) -> impl Iterator<Item = Value> {
    run.datasets.iter().zip(&run.snapshots).map(|(name, id)| {
        let source = json!({ "url": format!("/api/v1/snapshots/{id}") });
        json!({
            "dataset": {
                "name": name,
                "digest": id,
                "source_type": "http",
                "source": source.to_string(),
            },
        })
    })
}

/// The inputs or outputs of one kind that a client has logged. A link's key begins with its kind
/// and a space.
fn links(run: &Run, kind: &str) -> impl Iterator<Item = Value> {
    run.links
        .iter()
        .filter(move |(key, _)| key.split(' ').next() == Some(kind))
        .map(|(_, link)| link.clone())
}
