//! What each role may do.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::frames::{bare, frame};
use crate::support::series::{READING_QUERY, readings, text};
use crate::support::{Answer, Server};

const ROLES: [&str; 6] = ["admin", "submit", "ingest", "review", "train", "read"];

const PUBLIC: &str = "GET /healthz, GET /readyz, GET /v2/health/live, GET /v2/health/ready,
    GET /api/v1/session, POST /api/v1/session, DELETE /api/v1/session";

const READS_BY_POST: &str = "POST /api/2.0/mlflow/experiments/search, POST /api/2.0/mlflow/runs/search,
    POST /api/2.0/mlflow/logged-models/search, POST /api/2.0/mlflow/registered-models/get-latest-versions, POST /v2/repository/index";

const WRITES: &str = "POST /api/v1/datasets, POST /api/v1/datasets/{dataset}/frames,
    POST /api/v1/datasets/{dataset}/imports/frames, POST /api/v1/datasets/{dataset}/imports/emission,
    PUT /api/v1/datasets/{dataset}/parts, PUT /api/v1/datasets/{dataset}/parts/{part}, POST /api/v1/emission/forecasts,
    POST /api/v1/porosity/predictions, POST /api/v1/porosity/predictions/base64, POST /api/v1/porosity/predictions/multipart,
    POST /api/v1/porosity/batches, POST /api/v1/porosity/batches/multipart,
    POST /v2/models/{model}/infer, POST /v2/models/{model}/versions/{version}/infer";

const INGESTS: &str = "POST /api/v1/datasets/{dataset}/parts/{part}/layers/{layer}/readings, POST /api/v1/datasets/{dataset}/problems,
    PUT /api/v1/parts/{part}, POST /api/v1/parts/{part}/close";

const LABELS: &str = "PATCH /api/v1/datasets/{dataset}/frames/{frame}";

const REVIEWS: &str = "POST /api/v1/dispositions, POST /api/v1/alarms/{id}/dispositions,
    POST /api/v1/layers/{id}/dispositions,
    POST /api/v1/porosity/predictions/{id}/dispositions, PUT /api/v1/porosity/predictions/{id}/label";

const ADMINS: &str = "
    GET /api/v1/keys, POST /api/v1/keys, DELETE /api/v1/keys/{id}, GET /api/v1/audit, GET /api/v1/exports/audit,
    GET /api/v1/webhooks, POST /api/v1/webhooks, GET /api/v1/webhooks/{id}, PATCH /api/v1/webhooks/{id}, DELETE /api/v1/webhooks/{id},
    GET /api/v1/webhooks/{id}/deliveries, PUT /api/v1/processes/{name}, PATCH /api/v1/processes/{name}, DELETE /api/v1/processes/{name},
    DELETE /api/v1/demo, DELETE /api/v1/runs/{id}, DELETE /api/v1/datasets/{dataset}, DELETE /api/v1/datasets/{dataset}/frames/{frame},
    DELETE /api/v1/datasets/{dataset}/parts/{part}/layers/{layer}/readings, DELETE /api/v1/models/{model}/versions/{version},
    PUT /api/v1/models/{model}/aliases/{alias}, DELETE /api/v1/models/{model}/aliases/{alias},
    POST /api/2.0/mlflow/experiments/delete, POST /api/2.0/mlflow/experiments/restore,
    POST /api/2.0/mlflow/runs/delete, POST /api/2.0/mlflow/runs/restore,
    DELETE /api/2.0/mlflow-artifacts/artifacts/{*path}, DELETE /api/2.0/mlflow/logged-models/{id},
    POST /api/2.0/mlflow/registered-models/rename, DELETE /api/2.0/mlflow/registered-models/delete, DELETE /api/2.0/mlflow/model-versions/delete,
    POST /api/2.0/mlflow/registered-models/alias, DELETE /api/2.0/mlflow/registered-models/alias";

fn operations() -> Vec<(String, String)> {
    let spec = json!(meltwatch::api::spec());
    let own = spec["paths"]
        .as_object()
        .unwrap()
        .iter()
        .flat_map(|(path, item)| {
            item.as_object()
                .unwrap()
                .keys()
                .map(|method| (method.to_uppercase(), path.clone()))
        });
    own.chain(meltwatch::api::other_operations()).collect()
}

/// Any other write is one of training and tracking.
fn allowed_roles(operation: &str) -> &'static [&'static str] {
    let is_among = |list: &str| list.split(',').any(|name| name.trim() == operation);
    match () {
        () if is_among(PUBLIC) => &[
            "admin", "submit", "ingest", "review", "train", "read", "none", "wrong",
        ],
        () if is_among(ADMINS) => &["admin"],
        () if is_among(READS_BY_POST) || operation.starts_with("GET ") => &ROLES,
        () if is_among(WRITES) => &["admin", "submit", "ingest", "review", "train"],
        () if is_among(INGESTS) => &["admin", "submit", "ingest"],
        () if is_among(LABELS) => &["admin", "submit", "review", "train"],
        () if is_among(REVIEWS) => &["admin", "submit", "review"],
        () => &["admin", "submit", "train"],
    }
}

#[tokio::test]
async fn every_route_needs_its_role() {
    let server = Server::start().await;
    let secrets = server.keys(ROLES).await;
    let strangers = [("none", ""), ("wrong", "mw_wrong")];
    let callers: Vec<(&str, &str)> = ROLES
        .into_iter()
        .zip(secrets.iter().map(String::as_str))
        .chain(strangers)
        .collect();
    for (method, pattern) in operations() {
        let operation = format!("{method} {pattern}");
        let segments: Vec<&str> = pattern
            .split('/')
            .map(|segment| {
                if segment.starts_with('{') {
                    "1"
                } else {
                    segment
                }
            })
            .collect();
        let mut admitted = Vec::new();
        for &(role, key) in &callers {
            let request = server.request(method.parse().unwrap(), &segments.join("/"));
            let request = if key.is_empty() {
                request
            } else {
                request.bearer_auth(key)
            };
            let status = request.send().await.unwrap().status().as_u16();
            assert!(status < 500, "{operation} answers {status}");
            if status != if ROLES.contains(&role) { 403 } else { 401 } {
                admitted.push(role);
            }
        }
        assert_eq!(admitted, allowed_roles(&operation), "{operation}");
    }
    server.get("/nowhere").await.problem(401, "unauthorized");
    for page in ["/", "/docs/", "/openapi.json", "/openapi-3.0.json"] {
        assert_eq!(server.get(page).await.status, 200, "{page}");
    }
    let promoting = json!({ "kind": "porosity", "datasets": ["wall"], "promote": true });
    server
        .with(&secrets[1], Method::POST, "runs", promoting)
        .await
        .problem(403, "forbidden");
}

#[tokio::test]
async fn a_printer_cannot_clear_its_own_part_and_every_change_is_audited_by_part() {
    let server = Server::with_champion().await;
    let [admin, printer, reviewer, trainer] =
        server.keys(["admin", "ingest", "review", "train"]).await;
    let post = |key: &str, path: &str, body: String| {
        Answer::to(
            server
                .request(Method::POST, path)
                .bearer_auth(key)
                .body(body),
        )
    };
    let porous = bare(&frame(true, 1));

    let judge = "porosity/predictions?job=J&part=07&dataset=live-frames";
    post(&trainer, judge, porous.clone())
        .await
        .problem(403, "forbidden");
    post(&trainer, "porosity/predictions?trial=true", porous.clone())
        .await
        .ok();
    let verdict = post(&printer, judge, porous.clone()).await.ok();
    let id = verdict["id"].as_str().unwrap();
    server
        .with(
            &reviewer,
            Method::PUT,
            &format!("porosity/predictions/{id}/label"),
            json!({ "label": "bad" }),
        )
        .await
        .ok();

    // The frame's label is the verdict's CT result, by whichever way it is changed.
    let frames = server
        .with(
            &printer,
            Method::GET,
            "datasets/live-frames/frames",
            Value::Null,
        )
        .await
        .ok();
    let labelled = format!("datasets/live-frames/frames/{}", frames["items"][0]["id"]);
    server.write("labels.csv", format!("frame,label\n{id},0\n"));
    for key in [&printer, &trainer] {
        server
            .with(key, Method::PATCH, &labelled, json!({ "label": null }))
            .await
            .problem(403, "forbidden");
        post(
            key,
            &format!("datasets/live-frames/frames?name={id}&label=good"),
            porous.clone(),
        )
        .await
        .problem(403, "forbidden");
        assert!(
            server
                .fail(&format!(
                    "import frames live-frames --labels labels.csv --key {key}"
                ))
                .contains("needs the role")
        );
    }

    let plate = format!("datasets/live/parts/7?job=J&{READING_QUERY}");
    let limited = |limit: Option<f64>| json!({ "power_w": 195, "speed_mm_s": 800, "limit": limit });
    for limit in [900.0, 800.0] {
        server
            .with(&printer, Method::PUT, &plate, limited(Some(limit)))
            .await
            .ok();
    }
    for limit in [Some(850.0), None] {
        server
            .with(&printer, Method::PUT, &plate, limited(limit))
            .await
            .problem(403, "forbidden");
    }
    server
        .with(&reviewer, Method::PUT, &plate, limited(Some(850.0)))
        .await
        .ok();
    for _ in 0..2 {
        post(
            &printer,
            "datasets/live/parts/7/layers/1/readings?offset=0&end=true&replace=true",
            text(&readings(1)),
        )
        .await
        .ok();
    }
    server
        .with(
            &printer,
            Method::PUT,
            "parts/7?job=J",
            json!({ "expected_layers": 1 }),
        )
        .await
        .ok();
    server
        .with(&printer, Method::POST, "parts/7/close?job=J", json!({}))
        .await
        .ok();
    server
        .with(
            &printer,
            Method::PUT,
            "datasets/live/parts/7?process=defualt",
            limited(None),
        )
        .await
        .problem(404, "not_found");

    let audit = server
        .with(&admin, Method::GET, "audit?job=J&part=07", Value::Null)
        .await
        .ok();
    let brief = |entry: &Value| {
        let [actor, action, subject] =
            ["actor", "action", "subject"].map(|field| entry[field].as_str().unwrap());
        format!("{actor} {action} {}", subject.split(' ').next().unwrap())
    };
    let entries: Vec<String> = audit["items"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .map(brief)
        .collect();
    let expected = [
        "review label verdict",
        "ingest change parameters",
        "ingest change parameters",
        "review change parameters",
        "ingest change layer",
        "ingest change part",
        "ingest close part",
    ];
    assert_eq!(entries, expected);
}
