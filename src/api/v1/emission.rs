//! What is computed from emission readings: layers, sections, forecasts, previews and alarms.
//!
//! The readings themselves arrive through `imports` and `streams`.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::jobs::queue_job;
use super::params::{LayerPath, ModelChoice, ProcessScope};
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
use crate::monitor::preview::{Preview, preview};
use crate::monitor::replay::DatasetReplay;
use crate::store::alarms::Alarm;
use crate::store::emission::layers::{self, LayerFilter, LayerSummary};
use crate::store::jobs::Job;
use crate::store::{Page, Paging};

pub fn routes() -> Routes {
    routes![
        forecast,
        list_layers,
        list_sections,
        list_alarms,
        preview_layer,
        recut,
    ]
}

/// Forecast the next section.
///
/// Nothing is stored.
#[utoipa::path(
    post,
    path = "/emission/forecasts",
    tag = "emission",
    params(ModelChoice),
    request_body = ForecastRequest,
    responses(
        (
            status = OK,
            description = "The next section's statistics and their intervals",
            body = ForecastAnswer,
        ),
    ),
)]
async fn forecast(
    _: Writer,
    State(app): State<App>,
    Query(choice): Query<ModelChoice>,
    JsonBody(request): JsonBody<ForecastRequest>,
) -> Result<Json<ForecastAnswer>> {
    let model = choice.load(&app, ModelKind::Emission).await?;
    let answer = forecasts::forecast(&model, &request).await?;
    Ok(Json(answer))
}

/// List the layers of each part, and how each was monitored.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/layers",
    tag = "emission",
    params(("dataset" = String, Path), ProcessScope, LayerFilter),
    responses((status = OK, description = "All of them", body = Vec<LayerSummary>)),
)]
async fn list_layers(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries((scope, filter)): Queries<(ProcessScope, LayerFilter)>,
) -> Result<Json<Vec<LayerSummary>>> {
    let dataset = scope.dataset(&app, &name).await?;
    let layers = layers::list(&app.store.db, dataset.id, &filter).await?;
    Ok(Json(layers))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SectionFilter {
    /// Only the section with this index in each layer, counted from 0.
    section: Option<usize>,
}

type SectionsQuery = (ModelChoice, LayerFilter, SectionFilter, Paging);

/// List sections, each with what was expected and forecast, and the control charts.
///
/// A streamed layer shows the forecasts that were made at the time. An imported one shows those of
/// the champion, or of `model`.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/sections",
    tag = "emission",
    params(("dataset" = String, Path), ModelChoice, LayerFilter, SectionFilter, Paging),
    responses((status = OK, description = "A page", body = Page<MonitoredSection>)),
)]
async fn list_sections(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries((choice, layer_filter, section_filter, paging)): Queries<SectionsQuery>,
) -> Result<Json<Page<MonitoredSection>>> {
    let dataset = choice.scope().emission_dataset(&app, &name).await?;
    let model = choice.load_optional_emission(&app).await?;

    let replay = DatasetReplay {
        store: &app.store,
        dataset: &dataset,
        model: model.as_deref(),
        filter: &layer_filter,
    };
    let page = replay.sections(section_filter.section, &paging).await?;
    Ok(Json(page))
}

/// List alarms.
///
/// They come from the same charts as the sections. A page looks at 400 layers at most, so it may
/// be short and still have a `next_cursor`.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/alarms",
    tag = "emission",
    params(("dataset" = String, Path), ModelChoice, LayerFilter, Paging),
    responses((status = OK, description = "A page", body = Page<Alarm>)),
)]
async fn list_alarms(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries((choice, filter, paging)): Queries<(ModelChoice, LayerFilter, Paging)>,
) -> Result<Json<Page<Alarm>>> {
    let dataset = choice.scope().emission_dataset(&app, &name).await?;
    let model = choice.load_optional_emission(&app).await?;

    let replay = DatasetReplay {
        store: &app.store,
        dataset: &dataset,
        model: model.as_deref(),
        filter: &filter,
    };
    let page = replay.alarms(&paging).await?;
    Ok(Json(page))
}

/// Forecast a whole layer before it is scanned.
///
/// The forecast is made from the part's ended layers below it. The champion, or `model`, sets the
/// width of its band.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/parts/{part}/layers/{layer}/preview",
    tag = "emission",
    params(LayerPath, ModelChoice),
    responses(
        (status = OK, description = "Each section's expected mean and its band", body = Preview),
    ),
)]
async fn preview_layer(
    _: Reader,
    State(app): State<App>,
    Path(path): Path<LayerPath>,
    Query(choice): Query<ModelChoice>,
) -> Result<Json<Preview>> {
    let dataset = choice.scope().emission_dataset(&app, &path.dataset).await?;
    let model = choice.load_optional_emission(&app).await?;
    let part = part_name(&path.part);

    let preview = preview(&app.store, &dataset, model.as_deref(), &part, path.layer).await?;
    Ok(Json(preview))
}

/// Cut a dataset's stored readings again.
///
/// Settings that are not given stay as they are. Forecasts that were made live are discarded, and
/// snapshots keep their sections. The job's result is an `EmissionImportReport`.
#[utoipa::path(
    post,
    path = "/datasets/{dataset}/recut",
    tag = "emission",
    params(("dataset" = String, Path), ProcessScope, CuttingOptions, Idempotency),
    responses((status = ACCEPTED, description = "The job", body = Job)),
)]
async fn recut(
    Trainer(caller): Trainer,
    State(app): State<App>,
    idempotency: Idempotency,
    Path(name): Path<String>,
    Queries((scope, options)): Queries<(ProcessScope, CuttingOptions)>,
) -> Result<(StatusCode, Json<Job>)> {
    // Invalid options are refused now, instead of failing the job later.
    options.apply(&Cutting::default())?;
    let dataset = scope.emission_dataset(&app, &name).await?;

    let spec = JobSpec::Recut(Recut {
        dataset: dataset.name,
        options,
        caller,
    });
    let job = queue_job(&app, idempotency, spec, scope.process()).await?;
    Ok((StatusCode::ACCEPTED, job))
}
