//! Registered models and their aliases.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::versions::{version_json, version_response};
use super::wire::{
    ForModel, Int, JsonResult, Listing, Message, Pair, RemarkFields, Search, empty_response,
    removal_of, to_changes, to_pairs,
};
use crate::api::App;
use crate::api::access::{Admin, Reader, Trainer};
use crate::catalog;
use crate::error::{Error, Result};
use crate::store::models::{self, Annotations, ModelReference, RegisteredModel, versions};
use crate::store::search::SearchTerms;
use crate::store::{Page, Paging};

/// MLflow's `RegisteredModel` message.
async fn model_json(app: &App, model: RegisteredModel) -> Result<Value> {
    let latest_versions = latest_versions_json(app, &model.name).await?;
    let aliases: Vec<Value> = model
        .aliases
        .iter()
        .map(|(alias, version)| json!({ "alias": alias, "version": version.to_string() }))
        .collect();

    Ok(json!({
        "latest_versions": latest_versions,
        "name": model.name,
        "creation_timestamp": model.created_at.timestamp_millis(),
        "last_updated_timestamp": model.updated_at.timestamp_millis(),
        "description": model.description,
        "tags": to_pairs(model.tags.0),
        "aliases": aliases,
    }))
}

/// MLflow lists the latest version of each stage. Meltwatch has no stages, so it lists at most one.
async fn latest_versions_json(app: &App, model: &str) -> Result<Vec<Value>> {
    let paging = Paging::trusted(1, None);
    let page =
        versions::search(&app.store.db, Some(model), SearchTerms::default(), &paging).await?;
    Ok(page.map(version_json).items)
}

async fn model_response(app: &App, model: RegisteredModel) -> JsonResult {
    let model = model_json(app, model).await?;
    Ok(Json(json!({ "registered_model": model })))
}

pub(crate) async fn create(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForModel<RemarkFields>>,
) -> JsonResult {
    let remarks = Annotations::from(request.fields);
    let model = models::create(&app.store.db, &request.name, &remarks).await?;
    model_response(&app, model).await
}

pub(crate) async fn get(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<ForModel>,
) -> JsonResult {
    let model = models::get(&app.store.db, &request.name).await?;
    model_response(&app, model).await
}

pub(crate) async fn search(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<Search>,
) -> Result<Listing<Value>> {
    let order_by = request.order_by.join(",");
    let paging = request.paging()?;
    let page = models::search(&app.store.db, None, request.terms(&order_by), &paging).await?;

    let mut items = Vec::new();
    for model in page.items {
        items.push(model_json(&app, model).await?);
    }
    let next_cursor = page.next_cursor;
    Ok(Listing::new(
        "registered_models",
        Page { items, next_cursor },
    ))
}

#[derive(Deserialize)]
pub struct Stages {
    #[serde(default)]
    stages: Vec<String>,
}

pub(crate) async fn latest_versions(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<ForModel<Stages>>,
) -> JsonResult {
    // Every version is in the stage that MLflow calls "None".
    for stage in &request.fields.stages {
        if !stage.eq_ignore_ascii_case("none") {
            return Err(Error::invalid("stages", "are not supported; use aliases"));
        }
    }
    let model = models::get(&app.store.db, &request.name).await?;
    let versions = latest_versions_json(&app, &model.name).await?;
    Ok(Json(json!({ "model_versions": versions })))
}

pub(crate) async fn update(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForModel<RemarkFields>>,
) -> JsonResult {
    let remarks = Annotations::from(request.fields);
    let model = models::annotate(&app.store.db, &request.name, &remarks).await?;
    model_response(&app, model).await
}

pub(crate) async fn set_tag(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForModel<Pair>>,
) -> JsonResult {
    let remarks = Annotations {
        description: None,
        tags: to_changes([request.fields]),
    };
    models::annotate(&app.store.db, &request.name, &remarks).await?;
    Ok(empty_response())
}

pub(crate) async fn delete_tag(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForModel<Pair>>,
) -> JsonResult {
    let remarks = Annotations {
        description: None,
        tags: removal_of(request.fields.key),
    };
    models::annotate(&app.store.db, &request.name, &remarks).await?;
    Ok(empty_response())
}

#[derive(Deserialize)]
pub struct RenameModel {
    new_name: String,
}

pub(crate) async fn rename(
    Admin(caller): Admin,
    State(app): State<App>,
    Message(request): Message<ForModel<RenameModel>>,
) -> JsonResult {
    let new_name = &request.fields.new_name;
    let model = catalog::models::rename(&app.store, &caller, &request.name, new_name).await?;
    app.models.refresh_all().await;
    model_response(&app, model).await
}

pub(crate) async fn delete(
    Admin(caller): Admin,
    State(app): State<App>,
    Message(request): Message<ForModel>,
) -> JsonResult {
    catalog::models::delete(&app.store, &caller, &request.name).await?;
    app.models.refresh_all().await;
    Ok(empty_response())
}

/// An alias, and the version that it points at. Only setting an alias requires the version.
#[derive(Deserialize)]
pub struct Alias<Version = Option<Int>> {
    alias: String,
    version: Version,
}

pub(crate) async fn get_alias(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<ForModel<Alias>>,
) -> JsonResult {
    let reference = ModelReference::Alias {
        model: request.name,
        alias: request.fields.alias,
    };
    let version = versions::find(&app.store.db, &reference).await?;
    Ok(version_response(version))
}

pub(crate) async fn set_alias(
    Admin(caller): Admin,
    State(app): State<App>,
    Message(request): Message<ForModel<Alias<Int>>>,
) -> JsonResult {
    let alias = &request.fields.alias;
    let number = request.fields.version.to_version_number()?;
    let version = versions::get(&app.store.db, &request.name, number).await?;

    // MLflow's protocol has no way to force a promotion past its checks.
    let force = false;
    app.models.promote(&caller, &version, alias, force).await?;
    Ok(empty_response())
}

pub(crate) async fn delete_alias(
    Admin(caller): Admin,
    State(app): State<App>,
    Message(request): Message<ForModel<Alias>>,
) -> JsonResult {
    let model = &request.name;
    let alias = &request.fields.alias;
    app.models.delete_alias(&caller, model, alias).await?;
    Ok(empty_response())
}
