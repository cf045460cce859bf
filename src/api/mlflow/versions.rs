use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::artifacts::{self, Location, Owner, SCHEME};
use super::registry::{Of, Said};
use super::wire::{
    Answer, Call, Id, Int, Listing, Pair, Search, done, given, hex, pairs, removing, setting,
};
use crate::api::App;
use crate::api::access::{Admin, Reader, Trainer};
use crate::error::{Error, Result, require};
use crate::store::models::versions::{self, NewVersion};
use crate::store::models::{self, ModelReference, ModelVersion, Remarks};
use crate::store::{self, logged_models};

pub fn describe(version: ModelVersion) -> Value {
    let (source, mut tags) = (
        version
            .source
            .clone()
            .unwrap_or_else(|| artifacts::uri_of_version(&version)),
        version.tags.0,
    );
    tags.extend(
        version
            .simulated
            .then(|| ("meltwatch.simulated".into(), "true".into())),
    );
    json!({
        "name": version.model,
        "version": version.version.to_string(),
        "creation_timestamp": version.created_at.timestamp_millis(),
        "last_updated_timestamp": version.created_at.timestamp_millis(),
        "current_stage": "None",
        "description": version.description,
        "model_id": source.strip_prefix("models:/").filter(|id| Id((*id).into()).logged_model().is_ok()),
        "source": source,
        "run_id": version.run_id.map(|id| hex(id.0)),
        "run_link": version.run_link,
        "status": "READY",
        "tags": pairs(tags),
        "aliases": version.aliases,
    })
}

pub fn answer_with(version: ModelVersion) -> Json<Value> {
    Json(json!({ "model_version": describe(version) }))
}

/// A version's number, and the rest of the message.
#[derive(Deserialize)]
pub struct Numbered<T = ()> {
    version: Int,
    #[serde(flatten)]
    rest: T,
}

#[derive(Deserialize)]
pub struct Create {
    source: String,
    run_id: Option<String>,
    run_link: Option<String>,
    #[serde(flatten)]
    said: Said,
}

/// Only what this store holds can be a source, so no version makes the server read a path or a URL.
async fn locate(app: &App, source: &str) -> Result<Location> {
    let whole = |owner| Location {
        owner,
        path: String::new(),
    };
    if let Some(rest) = source.strip_prefix(SCHEME) {
        return Location::parse(rest);
    }
    if let Some((run, path)) = source
        .strip_prefix("runs:/")
        .map(|rest| rest.split_once('/').unwrap_or((rest, "")))
    {
        return Location::parse(&format!("0/{run}/artifacts/{path}"));
    }
    let unknown = || {
        Error::invalid(
            "source",
            "must be a models:/, runs:/ or mlflow-artifacts:/ URI of this server",
        )
    };
    let model = source.strip_prefix("models:/").ok_or_else(unknown)?;
    match Id(model.into()).logged_model() {
        Ok(id) => Ok(whole(Owner::LoggedModel(id))),
        Err(_) => Ok(whole(Owner::Version(
            versions::find(&app.store.db, &ModelReference::parse(model))
                .await?
                .id,
        ))),
    }
}

pub async fn create(
    _: Trainer,
    State(app): State<App>,
    Call(Of { name, rest: new }): Call<Of<Create>>,
) -> Answer {
    let (db, at) = (&app.store.db, locate(&app, &new.source).await?);
    let (model, files) = (
        models::get(db, &name).await?.name,
        store::artifacts::under(db, at.owner_id(), &at.path).await?,
    );
    require(!files.is_empty(), "source", "holds no file")?;
    let run = match at.owner {
        Owner::Run(run) => Some(run),
        Owner::LoggedModel(id) => logged_models::get(db, id).await?.source_run_id,
        Owner::Version(_) => None,
    };
    let run = run.or(given(&new.run_id)
        .map(|id| Id(id.into()).run())
        .transpose()?);
    let run_link = given(&new.run_link).map(Into::into);
    let new = NewVersion {
        model,
        run,
        files,
        remarks: new.said.into(),
        source: Some(new.source),
        run_link,
        ..NewVersion::default()
    };
    let (tx, version) = app.models.admit(new).await?;
    tx.commit().await?;
    app.models.refresh_all().await;
    Ok(answer_with(version))
}

async fn find<T>(app: &App, of: &Of<Numbered<T>>) -> Result<ModelVersion> {
    versions::get(&app.store.db, &of.name, of.rest.version.version()?).await
}

pub async fn get(_: Reader, State(app): State<App>, Call(of): Call<Of<Numbered>>) -> Answer {
    find(&app, &of).await.map(answer_with)
}

pub async fn download_uri(
    _: Reader,
    State(app): State<App>,
    Call(of): Call<Of<Numbered>>,
) -> Answer {
    Ok(Json(
        json!({ "artifact_uri": artifacts::uri_of_version(&find(&app, &of).await?) }),
    ))
}

pub async fn search(
    _: Reader,
    State(app): State<App>,
    Call(search): Call<Search>,
) -> Result<Listing<Value>> {
    let page = versions::search(
        &app.store.db,
        None,
        search.terms(&search.order_by.join(",")),
        &search.paging()?,
    )
    .await?;
    Ok(Listing("model_versions", page.map(describe)))
}

async fn remark<T>(
    app: &App,
    of: Of<Numbered<T>>,
    remarks: impl FnOnce(T) -> Remarks,
) -> Result<ModelVersion> {
    versions::remark(
        &app.store.db,
        &of.name,
        of.rest.version.version()?,
        &remarks(of.rest.rest),
    )
    .await
}

pub async fn update(
    _: Trainer,
    State(app): State<App>,
    Call(of): Call<Of<Numbered<Said>>>,
) -> Answer {
    remark(&app, of, Into::into).await.map(answer_with)
}

pub async fn set_tag(
    _: Trainer,
    State(app): State<App>,
    Call(of): Call<Of<Numbered<Pair>>>,
) -> Answer {
    remark(&app, of, |tag| Remarks {
        description: None,
        tags: setting([tag]),
    })
    .await
    .map(done)
}

pub async fn delete_tag(
    _: Trainer,
    State(app): State<App>,
    Call(of): Call<Of<Numbered<Pair>>>,
) -> Answer {
    remark(&app, of, |tag| Remarks {
        description: None,
        tags: removing(tag.key),
    })
    .await
    .map(done)
}

pub async fn delete(
    Admin(caller): Admin,
    State(app): State<App>,
    Call(of): Call<Of<Numbered>>,
) -> Answer {
    app.models
        .delete_version(&caller, &find(&app, &of).await?)
        .await
        .map(done)
}
