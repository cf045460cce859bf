//! What a run has read and written: its datasets and its models.

use std::collections::BTreeMap;

use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::wire::{ForRun, Int, JsonResult, Message, Pair, empty_response};
use crate::api::App;
use crate::api::access::Trainer;
use crate::error::Error;
use crate::formats;
use crate::store::runs::external::{self, Links};
use crate::store::{RunId, TagChanges, runs};

/// The tag in which MLflow 2 lists a run's models, as a JSON array.
const MODEL_HISTORY_TAG: &str = "mlflow.log-model.history";

/// The datasets and logged models that a run has read or written.
#[derive(Deserialize)]
pub struct LinkFields {
    #[serde(default)]
    datasets: Vec<DatasetInput>,
    #[serde(default)]
    models: Vec<ModelLink>,
}

#[derive(Deserialize)]
struct DatasetInput {
    dataset: BTreeMap<String, String>,
    #[serde(default)]
    tags: Vec<Pair>,
}

#[derive(Deserialize)]
struct ModelLink {
    model_id: String,
    /// The step at which the run wrote the model. An input has none.
    step: Option<Int>,
}

pub(crate) async fn log_inputs(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForRun<LinkFields>>,
) -> JsonResult {
    let run = request.run_id()?;
    let mut links = Links::new();
    for DatasetInput { dataset, tags } in &request.fields.datasets {
        // MLflow identifies a dataset by its name and digest. The key is stored, so its format
        // must not change.
        let key = format!("dataset {:?}", [dataset.get("name"), dataset.get("digest")]);
        links.insert(key, json!({ "dataset": dataset, "tags": tags }));
    }
    for model in &request.fields.models {
        let key = format!("input {}", model.model_id);
        links.insert(key, json!({ "model_id": model.model_id }));
    }
    write_links(&app, run, &links).await
}

pub(crate) async fn log_outputs(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForRun<LinkFields>>,
) -> JsonResult {
    let run = request.run_id()?;
    let mut links = Links::new();
    for model in &request.fields.models {
        let key = format!("output {}", model.model_id);
        let Int(step) = model.step.unwrap_or_default();
        links.insert(key, json!({ "model_id": model.model_id, "step": step }));
    }
    write_links(&app, run, &links).await
}

async fn write_links(app: &App, run: RunId, links: &Links) -> JsonResult {
    external::check_writable(&app.store.db, run).await?;
    external::add_links(&app.store.db, run, links).await?;
    Ok(empty_response())
}

#[derive(Deserialize)]
pub struct LogModel {
    /// The contents of the model's `MLmodel` file.
    model_json: String,
}

/// What [`MODEL_HISTORY_TAG`] keeps of an `MLmodel` file.
#[derive(Serialize, Deserialize)]
struct ModelSummary {
    run_id: Value,
    artifact_path: Value,
    utc_time_created: Value,
    model_uuid: Option<Value>,
    flavors: Map<String, Value>,
}

/// Records a model that an MLflow 2 client has saved among a run's files.
pub(crate) async fn log_model(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForRun<LogModel>>,
) -> JsonResult {
    let run = request.run_id()?;
    let mut summary: ModelSummary = formats::json::parse(request.fields.model_json.as_bytes())
        .map_err(|error| Error::invalid("model_json", error))?;
    // A flavour's `config` can be longer than a tag.
    for flavor in summary
        .flavors
        .values_mut()
        .filter_map(Value::as_object_mut)
    {
        flavor.shift_remove("config");
    }

    let mut tx = app.store.begin().await?;
    external::check_active(&mut *tx, run).await?;
    let mut history: Vec<Value> = match external::lock_tag(&mut tx, run, MODEL_HISTORY_TAG).await? {
        Some(tag) => formats::json::parse(tag.as_bytes())
            .map_err(|error| error.in_field(MODEL_HISTORY_TAG))?,
        None => Vec::new(),
    };
    history.push(json!(summary));
    let tag = serde_json::to_string(&history)?;
    let changes = TagChanges::from([(MODEL_HISTORY_TAG.into(), Some(tag))]);
    runs::set_tags(&mut *tx, run, &changes).await?;
    tx.commit().await?;
    Ok(empty_response())
}
