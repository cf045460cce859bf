use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::artifacts;
use super::wire::{
    Answer, Call, Id, Int, Listing, Metric, Pair, Search, done, given, hex, lifecycle_stage, pairs,
    run_of, setting,
};
use crate::api::App;
use crate::api::access::{Admin, Reader, Trainer};
use crate::error::{Error, Result, within};
use crate::store::audit::Action;
use crate::store::runs::outside::{self, Start};
use crate::store::runs::{self, NAME_TAG, Run, RunSearch, metrics};
use crate::store::{Paging, RunId, experiments};

/// A history is cut into pages of this size even if the caller asks for none.
const MOST_POINTS: i64 = 1_000_000;

#[derive(Serialize)]
pub struct Described {
    info: Info,
    data: Data,
    inputs: Inputs,
    outputs: Outputs,
}

#[derive(Serialize)]
struct Info {
    run_id: String,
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
struct Data {
    metrics: Vec<Metric<String>>,
    params: Vec<Pair>,
    tags: Vec<Pair>,
}

#[derive(Serialize)]
struct Inputs {
    dataset_inputs: Vec<Value>,
    model_inputs: Vec<Value>,
}

#[derive(Serialize)]
struct Outputs {
    model_outputs: Vec<Value>,
}

fn describe(mut run: Run) -> Described {
    run.tags.insert(NAME_TAG.into(), run.name.clone());
    run.tags.extend(
        run.simulated
            .then(|| ("meltwatch.simulated".into(), "true".into())),
    );
    let links = |kind: &str| {
        Vec::from_iter(
            run.links
                .iter()
                .filter(|link| link.0.split(' ').next() == Some(kind))
                .map(|link| link.1.clone()),
        )
    };
    let snapshots = run.datasets.iter().zip(&run.snapshots).map(|(name, id)| {
        let source = json!({ "url": format!("/api/v1/snapshots/{id}") }).to_string();
        json!({ "dataset": { "name": name, "digest": id, "source_type": "http", "source": source } })
    });
    Described {
        inputs: Inputs {
            dataset_inputs: snapshots.chain(links("dataset")).collect(),
            model_inputs: links("input"),
        },
        outputs: Outputs {
            model_outputs: links("output"),
        },
        info: Info {
            run_id: hex(run.id.0),
            run_uuid: hex(run.id.0),
            artifact_uri: artifacts::uri_of_run(&run),
            run_name: run.name,
            experiment_id: run.experiment_id.to_string(),
            user_id: run.user.unwrap_or_default(),
            status: run.status.to_string().to_uppercase(),
            start_time: run.start_time.timestamp_millis(),
            end_time: run.end_time.map(|time| time.timestamp_millis()),
            lifecycle_stage: lifecycle_stage(run.deleted),
        },
        data: Data {
            metrics: run.latest.into_iter().map(Metric::new).collect(),
            params: pairs(run.params),
            tags: pairs(run.tags),
        },
    }
}

/// A run, and the rest of the message.
#[derive(Deserialize)]
pub struct Of<T = ()> {
    run_id: Option<Id>,
    run_uuid: Option<Id>,
    #[serde(flatten)]
    pub rest: T,
}

impl<T> Of<T> {
    pub fn id(&self) -> Result<RunId> {
        run_of(self.run_id.as_ref(), self.run_uuid.as_ref())
    }
}

#[derive(Deserialize)]
pub struct Create {
    experiment_id: Option<Id>,
    user_id: Option<String>,
    run_name: Option<String>,
    start_time: Option<Int>,
    #[serde(default)]
    tags: Vec<Pair>,
}

#[derive(Deserialize)]
pub struct Update {
    status: Option<String>,
    end_time: Option<Int>,
    run_name: Option<String>,
}

#[derive(Deserialize)]
pub struct History {
    metric_key: String,
    max_results: Option<Int>,
    page_token: Option<String>,
}

pub async fn create(_: Trainer, State(app): State<App>, Call(new): Call<Create>) -> Answer {
    let experiment = new
        .experiment_id
        .map_or(Ok(0.into()), |id| id.experiment())?;
    let time = new
        .start_time
        .map_or_else(|| Ok(chrono::Utc::now()), |time| time.time("start_time"))?;
    let (mut tags, mut tx) = (setting(new.tags), app.store.begin().await?);
    let (tagged, invented) = (
        tags.remove(NAME_TAG).flatten(),
        format!("run-{:06x}", rand::random::<u32>() >> 8),
    );
    let start = Start {
        experiment: experiments::get(&mut *tx, experiment).await?.active()?.id,
        name: given(&new.run_name).or(given(&tagged)).unwrap_or(&invented),
        user: given(&new.user_id),
        time,
    };
    let id = outside::start(&mut tx, start).await?;
    runs::set_tags(&mut *tx, id, &tags).await?;
    let run = runs::get(&mut *tx, id).await?;
    tx.commit().await?;
    Ok(Json(json!({ "run": describe(run) })))
}

pub async fn get(_: Reader, State(app): State<App>, Call(of): Call<Of>) -> Answer {
    Ok(Json(
        json!({ "run": describe(runs::get(&app.store.db, of.id()?).await?) }),
    ))
}

pub async fn search(
    _: Reader,
    State(app): State<App>,
    Call(search): Call<Search>,
) -> Result<Listing<Described>> {
    let (paging, order_by, experiments) = (
        search.paging()?,
        Some(search.order_by.join(",")),
        Some(search.experiments()),
    );
    let search = RunSearch {
        view: search.view(),
        filter: search.filter,
        order_by,
        experiments,
        ..RunSearch::default()
    };
    Ok(Listing(
        "runs",
        runs::search(&app.store.db, &search, &paging)
            .await?
            .map(describe),
    ))
}

pub async fn update(_: Trainer, State(app): State<App>, Call(of): Call<Of<Update>>) -> Answer {
    let (
        id,
        Update {
            status,
            end_time,
            run_name,
        },
        mut tx,
    ) = (of.id()?, of.rest, app.store.begin().await?);
    let status = status
        .map(|status| {
            status
                .to_lowercase()
                .parse()
                .map_err(|error| Error::invalid("status", error))
        })
        .transpose()?;
    let end_time = end_time.map(|time| time.time("end_time")).transpose()?;
    // Resuming a run of ours to tag it sets its status, twice. That status stays its job's.
    if !outside::check_active(&mut *tx, id).await? {
        outside::set_status(&mut *tx, id, status, end_time).await?;
    }
    if let Some(name) = given(&run_name) {
        runs::rename(&mut *tx, id, name).await?;
    }
    let run = runs::get(&mut *tx, id).await?;
    tx.commit().await?;
    Ok(Json(json!({ "run_info": describe(run).info })))
}

pub async fn set_deleted<const DELETED: bool>(
    Admin(caller): Admin,
    State(app): State<App>,
    Call(of): Call<Of>,
) -> Answer {
    let (id, mut tx) = (of.id()?, app.store.begin().await?);
    runs::set_deleted(&mut tx, id, DELETED).await?;
    caller
        .commit(
            tx,
            if DELETED {
                Action::Delete
            } else {
                Action::Restore
            },
            format!("run {id}"),
            json!({}),
        )
        .await
        .map(done)
}

pub async fn history(
    _: Reader,
    State(app): State<App>,
    Call(of): Call<Of<History>>,
) -> Result<Response> {
    let (
        id,
        History {
            metric_key,
            max_results,
            page_token,
        },
    ) = (of.id()?, &of.rest);
    let limit = max_results.map_or(MOST_POINTS, |most| most.0.min(MOST_POINTS));
    within("max_results", limit, 1..=MOST_POINTS)?;
    let page = metrics::history(
        &app.store.db,
        id,
        metric_key,
        &Paging::trusted(limit as u32, given(page_token).map(Into::into)),
    )
    .await?;
    if page.items.is_empty() {
        runs::get(&app.store.db, id).await?;
    }
    Ok(Listing(
        "metrics",
        page.map(|point| Metric::new((metric_key, point))),
    )
    .into_response())
}
