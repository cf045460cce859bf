use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::artifacts;
use super::wire::{
    Answer, Call, Id, Listing, Metric, Pair, Search, done, given, hex, pairs, removing, setting,
};
use crate::api::App;
use crate::api::access::{Admin, Reader, Trainer};
use crate::api::extract::Path;
use crate::error::{Result, require};
use crate::store::audit::Action;
use crate::store::logged_models::{self, Change, LoggedModel};
use crate::store::{LoggedModelId, Tx, experiments};

const STATUS_PREFIX: &str = "LOGGED_MODEL_";

fn describe(model: LoggedModel) -> Value {
    let info = json!({
        "model_id": format!("m-{}", hex(model.id.0)),
        "experiment_id": model.experiment_id.to_string(),
        "artifact_uri": artifacts::uri_of_logged_model(&model),
        "name": model.name,
        "creation_timestamp_ms": model.created_at.timestamp_millis(),
        "last_updated_timestamp_ms": model.updated_at.timestamp_millis(),
        "status": format!("{STATUS_PREFIX}{}", model.status),
        "model_type": model.model_type,
        "source_run_id": model.source_run_id.map(|id| hex(id.0)),
        "tags": pairs(model.tags.0),
    });
    json!({ "info": info, "data": { "params": pairs(model.params.0), "metrics": Vec::from_iter(model.metrics.0.into_iter().map(Metric::new)) } })
}

#[derive(Deserialize)]
pub struct Create {
    experiment_id: Id,
    name: Option<String>,
    model_type: Option<String>,
    source_run_id: Option<String>,
    #[serde(flatten)]
    contents: Contents,
}

/// Of `finalize`, `params` and `tags` alike.
#[derive(Deserialize)]
pub struct Contents {
    status: Option<String>,
    #[serde(default)]
    params: Vec<Pair>,
    #[serde(default)]
    tags: Vec<Pair>,
}

#[derive(Deserialize)]
pub struct Order {
    field_name: String,
    ascending: Option<bool>,
}

async fn apply(
    mut tx: Tx,
    id: LoggedModelId,
    Contents {
        status,
        params,
        tags,
    }: Contents,
) -> Answer {
    let status = status
        .as_deref()
        .map(|status| status.trim_start_matches(STATUS_PREFIX));
    require(
        status.is_none_or(|status| ["PENDING", "READY", "UPLOAD_FAILED"].contains(&status)),
        "status",
        "is no status of a logged model",
    )?;
    let model = logged_models::change(
        &mut tx,
        id,
        Change {
            status,
            params: setting(params),
            tags: setting(tags),
        },
    )
    .await?;
    tx.commit().await?;
    Ok(Json(json!({ "model": describe(model) })))
}

pub async fn create(_: Trainer, State(app): State<App>, Call(new): Call<Create>) -> Answer {
    let (run, mut tx) = (
        given(&new.source_run_id)
            .map(|id| Id(id.into()).run())
            .transpose()?,
        app.store.begin().await?,
    );
    let experiment = experiments::get(&mut *tx, new.experiment_id.experiment()?)
        .await?
        .active()?
        .id;
    let id = logged_models::create(
        &mut tx,
        experiment,
        given(&new.name).unwrap_or("model"),
        given(&new.model_type),
        run,
    )
    .await?;
    apply(tx, id, new.contents).await
}

pub async fn change(
    _: Trainer,
    State(app): State<App>,
    Path(id): Path<Id>,
    Call(contents): Call<Contents>,
) -> Answer {
    apply(app.store.begin().await?, id.logged_model()?, contents).await
}

pub async fn get(_: Reader, State(app): State<App>, Path(id): Path<Id>) -> Answer {
    Ok(Json(
        json!({ "model": describe(logged_models::get(&app.store.db, id.logged_model()?).await?) }),
    ))
}

pub async fn search(
    _: Reader,
    State(app): State<App>,
    Call(search): Call<Search<Order>>,
) -> Result<Listing<Value>> {
    require(
        search.datasets.is_empty(),
        "datasets",
        "is not supported: metrics are not kept by dataset",
    )?;
    let spell = |order: &Order| {
        let subject = order.field_name.split_once('.').map_or_else(
            || order.field_name.clone(),
            |(kind, key)| format!("{kind}.`{}`", key.trim_matches('`')),
        );
        format!(
            "{subject} {}",
            if order.ascending == Some(false) {
                "desc"
            } else {
                "asc"
            }
        )
    };
    let order_by = Vec::from_iter(search.order_by.iter().map(spell)).join(",");
    let page = logged_models::search(
        &app.store.db,
        &search.experiments(),
        search.terms(&order_by),
        &search.paging()?,
    )
    .await?;
    Ok(Listing("models", page.map(describe)))
}

pub async fn delete_tag(
    _: Trainer,
    State(app): State<App>,
    Path((id, key)): Path<(Id, String)>,
) -> Answer {
    let mut tx = app.store.begin().await?;
    logged_models::change(
        &mut tx,
        id.logged_model()?,
        Change {
            tags: removing(key),
            ..Change::default()
        },
    )
    .await?;
    Ok(tx.commit().await.map(done)?)
}

pub async fn delete(Admin(caller): Admin, State(app): State<App>, Path(id): Path<Id>) -> Answer {
    let mut tx = app.store.begin().await?;
    logged_models::delete(&mut tx, id.logged_model()?).await?;
    caller
        .commit(
            tx,
            Action::Delete,
            format!("logged model {}", id.0),
            json!({}),
        )
        .await
        .map(done)
}
