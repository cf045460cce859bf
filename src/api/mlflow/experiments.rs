use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{
    Answer, Call, Id, Listing, Pair, Search, done, given, lifecycle_stage, pairs, removing, setting,
};
use crate::api::App;
use crate::api::access::{Admin, Reader, Trainer};
use crate::error::{Result, require};
use crate::store::TagChanges;
use crate::store::audit::Action;
use crate::store::experiments::{self, Experiment};

fn describe(experiment: Experiment) -> Value {
    json!({
        "experiment_id": experiment.id.to_string(),
        "name": experiment.name,
        "artifact_location": format!("mlflow-artifacts:/{}", experiment.id),
        "lifecycle_stage": lifecycle_stage(experiment.deleted_at.is_some()),
        "creation_time": experiment.created_at.timestamp_millis(),
        "last_update_time": experiment.updated_at.timestamp_millis(),
        "tags": pairs(experiment.tags.0),
    })
}

#[derive(Deserialize)]
pub struct Create {
    name: String,
    artifact_location: Option<String>,
    #[serde(default)]
    tags: Vec<Pair>,
}

#[derive(Deserialize)]
pub struct Named {
    experiment_name: String,
}

/// An experiment, and the rest of the message.
#[derive(Deserialize)]
pub struct Of<T = ()> {
    experiment_id: Id,
    #[serde(flatten)]
    rest: T,
}

#[derive(Deserialize)]
pub struct Rename {
    new_name: Option<String>,
}

pub async fn create(_: Trainer, State(app): State<App>, Call(new): Call<Create>) -> Answer {
    require(
        given(&new.artifact_location).is_none(),
        "artifact_location",
        "is not supported: Meltwatch keeps artifacts in its own blob store",
    )?;
    let id = experiments::create(&app.store.db, &new.name, &setting(new.tags)).await?;
    Ok(Json(json!({ "experiment_id": id.to_string() })))
}

pub async fn get(_: Reader, State(app): State<App>, Call(of): Call<Of>) -> Answer {
    Ok(Json(
        json!({ "experiment": describe(experiments::get(&app.store.db, of.experiment_id.experiment()?).await?) }),
    ))
}

pub async fn get_by_name(_: Reader, State(app): State<App>, Call(named): Call<Named>) -> Answer {
    Ok(Json(
        json!({ "experiment": describe(experiments::named(&app.store.db, &named.experiment_name).await?) }),
    ))
}

pub async fn search(
    _: Reader,
    State(app): State<App>,
    Call(search): Call<Search>,
) -> Result<Listing<Value>> {
    let page = experiments::search(
        &app.store.db,
        search.terms(&search.order_by.join(",")),
        search.view(),
        &search.paging()?,
    )
    .await?;
    Ok(Listing("experiments", page.map(describe)))
}

pub async fn update(_: Trainer, State(app): State<App>, Call(of): Call<Of<Rename>>) -> Answer {
    experiments::change(
        &app.store.db,
        of.experiment_id.experiment()?,
        given(&of.rest.new_name),
        &TagChanges::new(),
    )
    .await
    .map(done)
}

pub async fn set_tag(_: Trainer, State(app): State<App>, Call(of): Call<Of<Pair>>) -> Answer {
    experiments::change(
        &app.store.db,
        of.experiment_id.experiment()?,
        None,
        &setting([of.rest]),
    )
    .await
    .map(done)
}

pub async fn delete_tag(_: Trainer, State(app): State<App>, Call(of): Call<Of<Pair>>) -> Answer {
    experiments::change(
        &app.store.db,
        of.experiment_id.experiment()?,
        None,
        &removing(of.rest.key),
    )
    .await
    .map(done)
}

pub async fn set_deleted<const DELETED: bool>(
    Admin(caller): Admin,
    State(app): State<App>,
    Call(of): Call<Of>,
) -> Answer {
    let (id, mut tx) = (of.experiment_id.experiment()?, app.store.begin().await?);
    let name = experiments::set_deleted(&mut tx, id, DELETED).await?;
    caller
        .commit(
            tx,
            if DELETED {
                Action::Delete
            } else {
                Action::Restore
            },
            format!("experiment {name}"),
            json!({ "id": id }),
        )
        .await
        .map(done)
}
