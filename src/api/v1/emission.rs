use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;

use super::params::{AtLayer, ModelChoice, Scope};
use crate::api::access::{Reader, Trainer, Writer};
use crate::api::extract::{JsonBody, Path, Queries, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::emission::monitored::MonitoredSection;
use crate::emission::{Cutting, CuttingOptions};
use crate::error::Result;
use crate::formats::part_name;
use crate::jobs::JobSpec;
use crate::jobs::cut::Recut;
use crate::learn::ModelKind;
use crate::monitor::forecasts::{self, ForecastAnswer, ForecastRequest};
use crate::monitor::preview::{self, Preview};
use crate::monitor::replay::DatasetReplay;
use crate::store::alarms::Alarm;
use crate::store::emission::layers::{self, LayerFilter, LayerSummary};
use crate::store::jobs::Job;
use crate::store::{Page, Paging};
use axum::http::StatusCode;

pub fn routes() -> Routes {
    routes![
        forecast,
        list_layers,
        list_sections,
        list_alarms,
        preview_layer,
        recut
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SectionChoice {
    /// Only the section at this place in each layer, counted from 0.
    section: Option<usize>,
}

/// Forecast the next section.
///
/// Nothing is stored.
#[utoipa::path(post, path = "/emission/forecasts", tag = "emission", params(ModelChoice), request_body = ForecastRequest,
    responses((status = OK, description = "The next section's statistics and their intervals", body = ForecastAnswer)))]
async fn forecast(
    _: Writer,
    State(app): State<App>,
    Query(choice): Query<ModelChoice>,
    JsonBody(request): JsonBody<ForecastRequest>,
) -> Result<Json<ForecastAnswer>> {
    forecasts::forecast(&*choice.load(&app, ModelKind::Emission).await?, &request)
        .await
        .map(Json)
}

/// Forecast a whole layer before it is scanned.
///
/// The forecast rests on the part's ended layers below it. The champion, or `model`, sets the width of its band.
#[utoipa::path(get, path = "/datasets/{dataset}/parts/{part}/layers/{layer}/preview", tag = "emission", params(AtLayer, ModelChoice),
    responses((status = OK, description = "Each section's expected mean and its band", body = Preview)))]
async fn preview_layer(
    _: Reader,
    State(app): State<App>,
    Path(at): Path<AtLayer>,
    Query(choice): Query<ModelChoice>,
) -> Result<Json<Preview>> {
    let (dataset, model) = choice.for_dataset(&app, &at.dataset).await?;
    preview::preview(
        &app.store,
        &dataset,
        model.as_deref(),
        &part_name(&at.part),
        at.layer,
    )
    .await
    .map(Json)
}

/// List the layers of each part, and how each was monitored.
#[utoipa::path(get, path = "/datasets/{dataset}/layers", tag = "emission", params(("dataset" = String, Path), Scope, LayerFilter),
    responses((status = OK, description = "All of them", body = Vec<LayerSummary>)))]
async fn list_layers(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries((scope, filter)): Queries<(Scope, LayerFilter)>,
) -> Result<Json<Vec<LayerSummary>>> {
    layers::list(&app.store.db, scope.dataset(&app, &name).await?.id, &filter)
        .await
        .map(Json)
}

/// List sections, each with what was expected and forecast, and the control charts.
///
/// A streamed layer shows the forecasts that were made at the time. An imported one shows those of
/// the champion, or of `model`.
#[utoipa::path(get, path = "/datasets/{dataset}/sections", tag = "emission", params(("dataset" = String, Path), ModelChoice, LayerFilter, SectionChoice, Paging),
    responses((status = OK, description = "A page", body = Page<MonitoredSection>)))]
async fn list_sections(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries((choice, filter, only, paging)): Queries<(
        ModelChoice,
        LayerFilter,
        SectionChoice,
        Paging,
    )>,
) -> Result<Json<Page<MonitoredSection>>> {
    let (dataset, model) = choice.for_dataset(&app, &name).await?;
    DatasetReplay {
        store: &app.store,
        dataset: &dataset,
        model: model.as_deref(),
        filter: &filter,
    }
    .sections(only.section, &paging)
    .await
    .map(Json)
}

/// List alarms.
///
/// They come from the same charts as the sections. A page looks at 400 layers at most, so it may
/// be short and still have a `next_cursor`.
#[utoipa::path(get, path = "/datasets/{dataset}/alarms", tag = "emission", params(("dataset" = String, Path), ModelChoice, LayerFilter, Paging),
    responses((status = OK, description = "A page", body = Page<Alarm>)))]
async fn list_alarms(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries((choice, filter, paging)): Queries<(ModelChoice, LayerFilter, Paging)>,
) -> Result<Json<Page<Alarm>>> {
    let (dataset, model) = choice.for_dataset(&app, &name).await?;
    DatasetReplay {
        store: &app.store,
        dataset: &dataset,
        model: model.as_deref(),
        filter: &filter,
    }
    .alarms(&paging)
    .await
    .map(Json)
}

/// Cut a dataset's stored readings again.
///
/// Settings that are not given stay as they are. Forecasts that were made live are forgotten, and
/// snapshots keep their sections. The job's result is an `EmissionImportReport`.
#[utoipa::path(post, path = "/datasets/{dataset}/recut", tag = "emission", params(("dataset" = String, Path), Scope, CuttingOptions, Idempotency),
    responses((status = ACCEPTED, description = "The job", body = Job)))]
async fn recut(
    Trainer(caller): Trainer,
    State(app): State<App>,
    once: Idempotency,
    Path(name): Path<String>,
    Queries((scope, options)): Queries<(Scope, CuttingOptions)>,
) -> Result<(StatusCode, Json<Job>)> {
    options.apply(&Cutting::default())?;
    let spec = JobSpec::Recut(Recut {
        dataset: scope
            .dataset(&app, &name)
            .await?
            .of_kind(ModelKind::Emission)?
            .name,
        options,
        caller,
    });
    super::accept(&app, once, spec, scope.process()).await
}
