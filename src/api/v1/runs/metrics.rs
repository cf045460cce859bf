//! The history of a run's metrics, in full or downsampled for a chart.

use std::ops::RangeInclusive;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::api::access::Reader;
use crate::api::extract::{Path, Queries};
use crate::api::{App, Routes};
use crate::error::{Result, within};
use crate::store::runs::metrics::{self, Curve, Point};
use crate::store::{Page, Paging, RunId, runs};

/// The size of a curve whose request has no `points`.
const DEFAULT_CURVE_POINTS: usize = 1000;
/// How many points a curve may be asked for. Downsampling keeps up to five of each bucket.
const CURVE_POINTS_RANGE: RangeInclusive<usize> = 5..=10_000;

pub fn routes() -> Routes {
    routes![get_metric_history, get_curve]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct MetricQuery {
    #[param(example = "train/loss")]
    key: String,
}

/// Read the points of one metric.
#[utoipa::path(
    get,
    path = "/runs/{id}/metrics",
    tag = "runs",
    params(("id" = RunId, Path), MetricQuery, Paging),
    responses((status = OK, description = "A page, in order of step", body = Page<Point>)),
)]
async fn get_metric_history(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<RunId>,
    Queries((metric, paging)): Queries<(MetricQuery, Paging)>,
) -> Result<Json<Page<Point>>> {
    let run = runs::get(&app.store.db, id).await?;
    let page = metrics::history(&app.store.db, run.id, &metric.key, &paging).await?;
    Ok(Json(page))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct CurveQuery {
    /// The most points to return; 1,000 unless given.
    #[param(minimum = 5, maximum = 10_000)]
    points: Option<usize>,
}

/// Read one metric, downsampled for a chart.
///
/// The points are divided into buckets. Each bucket keeps its first, last, lowest and highest
/// point, and its first one that is not finite.
#[utoipa::path(
    get,
    path = "/runs/{id}/curve",
    tag = "runs",
    params(("id" = RunId, Path), MetricQuery, CurveQuery),
    responses((status = OK, description = "The curve", body = Curve)),
)]
async fn get_curve(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<RunId>,
    Queries((metric, query)): Queries<(MetricQuery, CurveQuery)>,
) -> Result<Json<Curve>> {
    let max_points = query.points.unwrap_or(DEFAULT_CURVE_POINTS);
    within("points", max_points, CURVE_POINTS_RANGE)?;

    let run = runs::get(&app.store.db, id).await?;
    let curve = metrics::curve(&app.store.db, run.id, &metric.key, max_points).await?;
    Ok(Json(curve))
}
