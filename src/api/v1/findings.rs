use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::access::{Reader, Reviewer};
use crate::api::extract::{JsonBody, Path, Queries};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::error::Result;
use crate::quality::findings::{self, EmissionFinding};
use crate::quality::{self, Ruling, SeenFinding};
use crate::store::alarms::{self, AlarmFilter, RecordedAlarm};
use crate::store::dispositions::{self, Decision, Disposition, Finding};
use crate::store::keys::Caller;
use crate::store::parts::PartFilter;
use crate::store::parts::layers;
use crate::store::{AlarmId, Page, Paging, PartLayerId, Tx, VerdictId, processes, verdicts};

pub fn routes() -> Routes {
    routes![
        list_findings,
        dispose_of_findings,
        list_recorded_alarms,
        get_alarm,
        list_alarm_dispositions,
        dispose_of_alarm,
        list_verdict_dispositions,
        dispose_of_verdict,
        list_layer_dispositions,
        dispose_of_layer,
    ]
}

/// A decision on the finding in the path.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Ruling)]
struct SingleRuling {
    decision: Decision,
    #[schema(example = "Inside the machining allowance")]
    note: Option<String>,
    /// The finding's `revision` when it was read. If it has another now, the answer is 409 `stale`.
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<i64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct Decided {
    /// How many findings got the disposition.
    count: usize,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Openness {
    /// Only those with a member that has no disposition.
    #[serde(default)]
    open: bool,
}

type Created<T> = Result<(StatusCode, Json<T>)>;

/// The dispositions stand once the returned transaction commits.
async fn decide(app: &App, by: &Caller, ruling: &Ruling) -> Result<(Tx, Vec<Disposition>)> {
    let mut tx = app.store.begin().await?;
    let dispositions = quality::dispose(&mut tx, by, ruling).await?;
    Ok((tx, dispositions))
}

async fn dispose(
    app: &App,
    by: &Caller,
    once: Idempotency,
    finding: Finding,
    single: &SingleRuling,
) -> Created<Disposition> {
    let findings = vec![SeenFinding {
        finding,
        revision: single.revision,
    }];
    let ruling = Ruling {
        decision: single.decision,
        note: single.note.clone(),
        findings,
    };
    let create = async {
        let (tx, mut dispositions) = decide(app, by, &ruling).await?;
        Ok((tx, dispositions.remove(0)))
    };
    Ok((StatusCode::CREATED, once.of(single)?.create(create).await?))
}

/// List alarms and unmonitored layers, gathered into findings.
///
/// Alarms of one kind at one place in consecutive layers are one finding. A page has all findings of `limit` parts.
#[utoipa::path(get, path = "/findings", tag = "quality", params(PartFilter, Openness, Paging),
    responses((status = OK, description = "A page", body = Page<EmissionFinding>)))]
async fn list_findings(
    _: Reader,
    State(app): State<App>,
    Queries((filter, openness, paging)): Queries<(PartFilter, Openness, Paging)>,
) -> Result<Json<Page<EmissionFinding>>> {
    processes::check_filter(&app.store.db, filter.process.as_deref()).await?;
    findings::list(&app.store, &filter, openness.open, &paging)
        .await
        .map(Json)
}

/// Accept or reject several verdicts, alarms and layers at once.
///
/// If any has changed since it was read, none is decided.
#[utoipa::path(post, path = "/dispositions", tag = "quality", params(Idempotency), request_body = Ruling,
    responses((status = CREATED, description = "How many were decided", body = Decided)))]
async fn dispose_of_findings(
    Reviewer(caller): Reviewer,
    State(app): State<App>,
    once: Idempotency,
    JsonBody(ruling): JsonBody<Ruling>,
) -> Created<Decided> {
    let create = async {
        let (tx, dispositions) = decide(&app, &caller, &ruling).await?;
        Ok((
            tx,
            Decided {
                count: dispositions.len(),
            },
        ))
    };
    Ok((StatusCode::CREATED, once.of(&ruling)?.create(create).await?))
}

/// List the dispositions of a part's layer, the oldest first.
#[utoipa::path(get, path = "/layers/{id}/dispositions", tag = "quality", params(("id" = PartLayerId, Path)),
    responses((status = OK, description = "All of them", body = Vec<Disposition>)))]
async fn list_layer_dispositions(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<PartLayerId>,
) -> Result<Json<Vec<Disposition>>> {
    let layer = layers::get(&app.store.db, id).await?;
    dispositions::history(&app.store.db, Finding::Layer(layer.id))
        .await
        .map(Json)
}

/// Accept or reject a layer that was not monitored.
#[utoipa::path(post, path = "/layers/{id}/dispositions", tag = "quality", params(("id" = PartLayerId, Path), Idempotency), request_body = SingleRuling,
    responses((status = CREATED, description = "The disposition", body = Disposition)))]
async fn dispose_of_layer(
    Reviewer(caller): Reviewer,
    State(app): State<App>,
    once: Idempotency,
    Path(id): Path<PartLayerId>,
    JsonBody(ruling): JsonBody<SingleRuling>,
) -> Created<Disposition> {
    dispose(&app, &caller, once, Finding::Layer(id), &ruling).await
}

/// List the alarms that live streams have raised, the newest first.
#[utoipa::path(get, path = "/alarms", tag = "quality", params(AlarmFilter, Paging), responses((status = OK, description = "A page", body = Page<RecordedAlarm>)))]
async fn list_recorded_alarms(
    _: Reader,
    State(app): State<App>,
    Queries((filter, paging)): Queries<(AlarmFilter, Paging)>,
) -> Result<Json<Page<RecordedAlarm>>> {
    processes::check_filter(&app.store.db, filter.process.as_deref()).await?;
    alarms::list(&app.store.db, &filter, &paging)
        .await
        .map(Json)
}

/// Read an alarm.
#[utoipa::path(get, path = "/alarms/{id}", tag = "quality", params(("id" = AlarmId, Path)), responses((status = OK, description = "The alarm", body = RecordedAlarm)))]
async fn get_alarm(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<AlarmId>,
) -> Result<Json<RecordedAlarm>> {
    alarms::get(&app.store.db, id).await.map(Json)
}

/// List an alarm's dispositions, the oldest first.
#[utoipa::path(get, path = "/alarms/{id}/dispositions", tag = "quality", params(("id" = AlarmId, Path)),
    responses((status = OK, description = "All of them", body = Vec<Disposition>)))]
async fn list_alarm_dispositions(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<AlarmId>,
) -> Result<Json<Vec<Disposition>>> {
    dispositions::history(
        &app.store.db,
        Finding::Alarm(alarms::get(&app.store.db, id).await?.id),
    )
    .await
    .map(Json)
}

/// Accept or reject the place of an alarm.
#[utoipa::path(post, path = "/alarms/{id}/dispositions", tag = "quality", params(("id" = AlarmId, Path), Idempotency), request_body = SingleRuling,
    responses((status = CREATED, description = "The disposition", body = Disposition)))]
async fn dispose_of_alarm(
    Reviewer(caller): Reviewer,
    State(app): State<App>,
    once: Idempotency,
    Path(id): Path<AlarmId>,
    JsonBody(ruling): JsonBody<SingleRuling>,
) -> Created<Disposition> {
    dispose(&app, &caller, once, Finding::Alarm(id), &ruling).await
}

/// List a verdict's dispositions, the oldest first.
#[utoipa::path(get, path = "/porosity/predictions/{id}/dispositions", tag = "quality", params(("id" = VerdictId, Path)),
    responses((status = OK, description = "All of them", body = Vec<Disposition>)))]
async fn list_verdict_dispositions(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<VerdictId>,
) -> Result<Json<Vec<Disposition>>> {
    dispositions::history(
        &app.store.db,
        Finding::Verdict(verdicts::get(&app.store.db, id).await?.original()),
    )
    .await
    .map(Json)
}

/// Accept or reject the place of a verdict.
///
/// A later disposition corrects an earlier one, and both are kept.
#[utoipa::path(post, path = "/porosity/predictions/{id}/dispositions", tag = "quality", params(("id" = VerdictId, Path), Idempotency), request_body = SingleRuling,
    responses((status = CREATED, description = "The disposition", body = Disposition)))]
async fn dispose_of_verdict(
    Reviewer(caller): Reviewer,
    State(app): State<App>,
    once: Idempotency,
    Path(id): Path<VerdictId>,
    JsonBody(ruling): JsonBody<SingleRuling>,
) -> Created<Disposition> {
    dispose(&app, &caller, once, Finding::Verdict(id), &ruling).await
}
