use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::routes;

use crate::api::extract::{Document, Params, Segments};
use crate::api::once::Once;
use crate::api::{App, Routes};
use crate::error::Result;
use crate::monitor::quality;
use crate::store::alarms::{self, AlarmFilter, RecordedAlarm};
use crate::store::dispositions::{self, Disposition, Finding, Ruling};
use crate::store::keys::Caller;
use crate::store::{AlarmId, Page, Paging, VerdictId, verdicts};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_recorded_alarms))
        .routes(routes!(get_alarm))
        .routes(routes!(list_alarm_dispositions, dispose_of_alarm))
        .routes(routes!(list_verdict_dispositions, dispose_of_verdict))
}

type Created = Result<(StatusCode, Json<Disposition>)>;

async fn dispose(app: &App, caller: &Caller, once: Once, finding: Finding, ruling: &Ruling) -> Created {
    let create = async {
        let mut tx = app.store.begin().await?;
        quality::dispose(&mut tx, caller, finding, ruling).await.map(|disposition| (tx, disposition))
    };
    Ok((StatusCode::CREATED, once.of(ruling)?.create(create).await?))
}

/// List the alarms that live streams have raised, the newest first.
#[utoipa::path(get, path = "/alarms", tag = "quality", params(AlarmFilter, Paging), responses((status = OK, description = "A page", body = Page<RecordedAlarm>)))]
async fn list_recorded_alarms(
    State(app): State<App>,
    Params((filter, paging)): Params<(AlarmFilter, Paging)>,
) -> Result<Json<Page<RecordedAlarm>>> {
    alarms::list(&app.store.db, &filter, &paging).await.map(Json)
}

/// Read an alarm.
#[utoipa::path(get, path = "/alarms/{id}", tag = "quality", params(("id" = AlarmId, Path)), responses((status = OK, description = "The alarm", body = RecordedAlarm)))]
async fn get_alarm(State(app): State<App>, Segments(id): Segments<AlarmId>) -> Result<Json<RecordedAlarm>> {
    alarms::get(&app.store.db, id).await.map(Json)
}

/// List an alarm's dispositions, the oldest first.
#[utoipa::path(get, path = "/alarms/{id}/dispositions", tag = "quality", params(("id" = AlarmId, Path)),
    responses((status = OK, description = "All of them", body = Vec<Disposition>)))]
async fn list_alarm_dispositions(
    State(app): State<App>,
    Segments(id): Segments<AlarmId>,
) -> Result<Json<Vec<Disposition>>> {
    dispositions::history(&app.store.db, Finding::Alarm(alarms::get(&app.store.db, id).await?.id))
        .await
        .map(Json)
}

/// Accept or reject the place of an alarm.
#[utoipa::path(post, path = "/alarms/{id}/dispositions", tag = "quality", params(("id" = AlarmId, Path), Once), request_body = Ruling,
    responses((status = CREATED, description = "The disposition", body = Disposition)))]
async fn dispose_of_alarm(
    State(app): State<App>,
    caller: Caller,
    once: Once,
    Segments(id): Segments<AlarmId>,
    Document(ruling): Document<Ruling>,
) -> Created {
    dispose(&app, &caller, once, Finding::Alarm(id), &ruling).await
}

/// List a verdict's dispositions, the oldest first.
#[utoipa::path(get, path = "/porosity/predictions/{id}/dispositions", tag = "quality", params(("id" = VerdictId, Path)),
    responses((status = OK, description = "All of them", body = Vec<Disposition>)))]
async fn list_verdict_dispositions(
    State(app): State<App>,
    Segments(id): Segments<VerdictId>,
) -> Result<Json<Vec<Disposition>>> {
    dispositions::history(&app.store.db, Finding::Verdict(verdicts::get(&app.store.db, id).await?.id))
        .await
        .map(Json)
}

/// Accept or reject the place of a verdict.
///
/// A later disposition corrects an earlier one, and both are kept.
#[utoipa::path(post, path = "/porosity/predictions/{id}/dispositions", tag = "quality", params(("id" = VerdictId, Path), Once), request_body = Ruling,
    responses((status = CREATED, description = "The disposition", body = Disposition)))]
async fn dispose_of_verdict(
    State(app): State<App>,
    caller: Caller,
    once: Once,
    Segments(id): Segments<VerdictId>,
    Document(ruling): Document<Ruling>,
) -> Created {
    dispose(&app, &caller, once, Finding::Verdict(id), &ruling).await
}
