//! Registered models and their aliases.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::versions::{self, answer_with};
use super::wire::{Answer, Call, Int, Listing, Pair, Search, done, pairs, removing, setting};
use crate::api::App;
use crate::api::access::{Admin, Reader, Trainer};
use crate::catalog;
use crate::error::{Result, require};
use crate::store::models::{self, ModelReference, RegisteredModel, Remarks};
use crate::store::search::Terms;
use crate::store::{Page, Paging};

/// A model, and the rest of the message.
#[derive(Deserialize)]
pub struct Of<T = ()> {
    pub name: String,
    #[serde(flatten)]
    pub rest: T,
}

#[derive(Deserialize)]
pub struct Said {
    description: Option<String>,
    #[serde(default)]
    tags: Vec<Pair>,
}

impl From<Said> for Remarks {
    fn from(said: Said) -> Self {
        Self {
            description: said.description,
            tags: setting(said.tags),
        }
    }
}

#[derive(Deserialize)]
pub struct Rename {
    new_name: String,
}

#[derive(Deserialize)]
pub struct Stages {
    #[serde(default)]
    stages: Vec<String>,
}

#[derive(Deserialize)]
pub struct Alias<V = Option<Int>> {
    alias: String,
    version: V,
}

/// Without stages, there is one latest version.
async fn latest(app: &App, model: &str) -> Result<Vec<Value>> {
    let page = models::versions::search(
        &app.store.db,
        Some(model),
        Terms::default(),
        &Paging::trusted(1, None),
    )
    .await?;
    Ok(page.map(versions::describe).items)
}

async fn describe(app: &App, model: RegisteredModel) -> Result<Value> {
    let aliases = Vec::from_iter(
        model
            .aliases
            .iter()
            .map(|(alias, version)| json!({ "alias": alias, "version": version.to_string() })),
    );
    Ok(json!({
        "latest_versions": latest(app, &model.name).await?,
        "name": model.name,
        "creation_timestamp": model.created_at.timestamp_millis(),
        "last_updated_timestamp": model.updated_at.timestamp_millis(),
        "description": model.description,
        "tags": pairs(model.tags.0),
        "aliases": aliases,
    }))
}

async fn answer(app: &App, model: RegisteredModel) -> Answer {
    Ok(Json(
        json!({ "registered_model": describe(app, model).await? }),
    ))
}

pub async fn create(_: Trainer, State(app): State<App>, Call(of): Call<Of<Said>>) -> Answer {
    answer(
        &app,
        models::create(&app.store.db, &of.name, &of.rest.into()).await?,
    )
    .await
}

pub async fn get(_: Reader, State(app): State<App>, Call(of): Call<Of>) -> Answer {
    answer(&app, models::get(&app.store.db, &of.name).await?).await
}

pub async fn search(
    _: Reader,
    State(app): State<App>,
    Call(search): Call<Search>,
) -> Result<Listing<Value>> {
    let found = models::search(
        &app.store.db,
        None,
        search.terms(&search.order_by.join(",")),
        &search.paging()?,
    )
    .await?;
    let mut items = Vec::new();
    for model in found.items {
        items.push(describe(&app, model).await?);
    }
    Ok(Listing(
        "registered_models",
        Page {
            items,
            next_cursor: found.next_cursor,
        },
    ))
}

pub async fn latest_versions(
    _: Reader,
    State(app): State<App>,
    Call(of): Call<Of<Stages>>,
) -> Answer {
    require(
        of.rest
            .stages
            .iter()
            .all(|stage| stage.eq_ignore_ascii_case("none")),
        "stages",
        "are not supported; use aliases",
    )?;
    Ok(Json(
        json!({ "model_versions": latest(&app, &models::get(&app.store.db, &of.name).await?.name).await? }),
    ))
}

pub async fn update(_: Trainer, State(app): State<App>, Call(of): Call<Of<Said>>) -> Answer {
    answer(
        &app,
        models::remark(&app.store.db, &of.name, &of.rest.into()).await?,
    )
    .await
}

pub async fn set_tag(_: Trainer, State(app): State<App>, Call(of): Call<Of<Pair>>) -> Answer {
    models::remark(
        &app.store.db,
        &of.name,
        &Remarks {
            description: None,
            tags: setting([of.rest]),
        },
    )
    .await
    .map(done)
}

pub async fn delete_tag(_: Trainer, State(app): State<App>, Call(of): Call<Of<Pair>>) -> Answer {
    models::remark(
        &app.store.db,
        &of.name,
        &Remarks {
            description: None,
            tags: removing(of.rest.key),
        },
    )
    .await
    .map(done)
}

pub async fn rename(
    Admin(caller): Admin,
    State(app): State<App>,
    Call(of): Call<Of<Rename>>,
) -> Answer {
    let model = catalog::models::rename(&app.store, &caller, &of.name, &of.rest.new_name).await?;
    app.models.refresh_all().await;
    answer(&app, model).await
}

pub async fn delete(Admin(caller): Admin, State(app): State<App>, Call(of): Call<Of>) -> Answer {
    catalog::models::delete(&app.store, &caller, &of.name).await?;
    app.models.refresh_all().await;
    Ok(done(()))
}

pub async fn get_alias(_: Reader, State(app): State<App>, Call(of): Call<Of<Alias>>) -> Answer {
    models::versions::find(
        &app.store.db,
        &ModelReference::Alias(of.name, of.rest.alias),
    )
    .await
    .map(answer_with)
}

pub async fn set_alias(
    Admin(caller): Admin,
    State(app): State<App>,
    Call(of): Call<Of<Alias<Int>>>,
) -> Answer {
    let version =
        models::versions::get(&app.store.db, &of.name, of.rest.version.version()?).await?;
    app.models
        .promote(&caller, &version, &of.rest.alias, false)
        .await
        .map(done)
}

pub async fn delete_alias(
    Admin(caller): Admin,
    State(app): State<App>,
    Call(of): Call<Of<Alias>>,
) -> Answer {
    app.models
        .delete_alias(&caller, &of.name, &of.rest.alias)
        .await
        .map(done)
}
