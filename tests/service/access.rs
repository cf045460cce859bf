use std::io::BufRead;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, Server, eventually};

const PUBLIC: [&str; 7] = [
    "GET /healthz",
    "GET /readyz",
    "GET /v2/health/live",
    "GET /v2/health/ready",
    "GET /api/v1/session",
    "POST /api/v1/session",
    "DELETE /api/v1/session",
];

const READS_BY_POST: [&str; 5] = [
    "POST /api/2.0/mlflow/experiments/search",
    "POST /api/2.0/mlflow/runs/search",
    "POST /api/2.0/mlflow/logged-models/search",
    "POST /api/2.0/mlflow/registered-models/get-latest-versions",
    "POST /v2/repository/index",
];

const ADMINS: &str = "
    GET /api/v1/keys, POST /api/v1/keys, DELETE /api/v1/keys/{id}, GET /api/v1/audit, GET /api/v1/exports/audit,
    GET /api/v1/webhooks, POST /api/v1/webhooks, GET /api/v1/webhooks/{id}, PATCH /api/v1/webhooks/{id}, DELETE /api/v1/webhooks/{id},
    GET /api/v1/webhooks/{id}/deliveries, PUT /api/v1/processes/{name}, DELETE /api/v1/demo, DELETE /api/v1/runs/{id},
    DELETE /api/v1/datasets/{dataset}, DELETE /api/v1/datasets/{dataset}/frames/{frame},
    DELETE /api/v1/datasets/{dataset}/parts/{part}/layers/{layer}/readings, DELETE /api/v1/models/{model}/versions/{version},
    PUT /api/v1/models/{model}/aliases/{alias}, DELETE /api/v1/models/{model}/aliases/{alias},
    POST /api/2.0/mlflow/experiments/delete, POST /api/2.0/mlflow/experiments/restore,
    POST /api/2.0/mlflow/runs/delete, POST /api/2.0/mlflow/runs/restore,
    DELETE /api/2.0/mlflow-artifacts/artifacts/{*path}, DELETE /api/2.0/mlflow/logged-models/{id},
    POST /api/2.0/mlflow/registered-models/rename, DELETE /api/2.0/mlflow/registered-models/delete, DELETE /api/2.0/mlflow/model-versions/delete,
    POST /api/2.0/mlflow/registered-models/alias, DELETE /api/2.0/mlflow/registered-models/alias";

impl Server {
    async fn with(&self, key: &str, method: Method, path: &str, body: Value) -> Answer {
        Answer::to(self.request(method, path).bearer_auth(key).json(&body)).await
    }

    /// The secrets of an admin, a submitter and a reader.
    async fn keys(&self) -> [String; 3] {
        let mut secrets = Vec::<String>::new();
        for role in ["admin", "submit", "read"] {
            let admin = secrets.first().map_or("", String::as_str);
            let key =
                self.with(admin, Method::POST, "keys", json!({ "name": role, "role": role })).await.ok();
            secrets.push(key["secret"].as_str().unwrap().into());
        }
        secrets.try_into().unwrap()
    }
}

fn operations() -> Vec<(String, String)> {
    let spec = json!(meltwatch::api::spec());
    let own = spec["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
        item.as_object().unwrap().keys().map(|method| (method.to_uppercase(), path.clone()))
    });
    own.chain(meltwatch::api::other_operations()).collect()
}

#[tokio::test]
async fn every_route_needs_its_role() {
    let server = Server::start().await;
    let [admin, submit, read] = server.keys().await;
    let (admins, all) = (Vec::from_iter(ADMINS.split(',').map(str::trim)), operations());
    assert!(admins.iter().all(|name| all.iter().any(|(method, path)| format!("{method} {path}") == *name)));
    for (method, pattern) in all {
        let name = format!("{method} {pattern}");
        let path = Vec::from_iter(
            pattern.split('/').map(|segment| if segment.starts_with('{') { "1" } else { segment }),
        )
        .join("/");
        let mut refusals = Vec::new();
        for key in ["", "mw_wrong", &read, &submit, &admin] {
            let request = server.request(method.parse().unwrap(), &path);
            let status = if key.is_empty() { request } else { request.bearer_auth(key) }
                .send()
                .await
                .unwrap()
                .status()
                .as_u16();
            assert!(status < 500, "{name} answers {status}");
            refusals.push(if [401, 403].contains(&status) { status } else { 0 });
        }
        let expected = match name.as_str() {
            name if PUBLIC.contains(&name) => [0; 5],
            name if admins.contains(&name) => [401, 401, 403, 403, 0],
            name if method == "GET" || READS_BY_POST.contains(&name) => [401, 401, 0, 0, 0],
            _ => [401, 401, 403, 0, 0],
        };
        assert_eq!(refusals, expected, "{name}");
    }
    server.get("/nowhere").await.problem(401, "unauthorized");
    for page in ["/", "/docs/", "/openapi.json", "/openapi-3.0.json"] {
        assert_eq!(server.get(page).await.status, 200, "{page}");
    }
    let promoting = json!({ "kind": "porosity", "datasets": ["wall"], "promote": true });
    server.with(&submit, Method::POST, "runs", promoting).await.problem(403, "forbidden");
}

#[tokio::test]
async fn open_access_refuses_proxies_and_ends_for_good() {
    let server = Server::start().await;
    let other = server.another(&["--workers", "0"]);
    for header in ["x-forwarded-for", "forwarded", "x-real-ip", "via"] {
        Answer::to(server.request(Method::GET, "runs").header(header, "plant"))
            .await
            .problem(403, "foreign_request");
    }
    server
        .send(Method::POST, "keys", json!({ "name": "a", "role": "read" }))
        .await
        .problem(400, "invalid_request");
    let key = server.run("keys create first --role admin");
    let secret = key["secret"].as_str().unwrap();
    assert!(server.fail("keys list").contains("MELTWATCH_KEY"));
    assert!(!server.run(&format!("keys list --key {secret}")).to_string().contains(secret));
    eventually(async || (other.get("runs").await.status == 401).then_some(())).await;
    let proxied =
        other.request(Method::GET, "runs").header("host", "plant.example").header("x-forwarded-for", "plant");
    Answer::to(proxied.basic_auth("anybody", Some(secret))).await.ok();

    server.run(&format!("keys revoke {} --key {secret}", key["id"].as_str().unwrap()));
    server.with(secret, Method::GET, "runs", Value::Null).await.problem(401, "unauthorized");
    eventually(async || {
        (other.with(secret, Method::GET, "runs", Value::Null).await.status == 401).then_some(())
    })
    .await;
    server.another(&["--workers", "0"]).get("runs").await.problem(401, "unauthorized");
}

#[tokio::test]
async fn a_listener_beyond_loopback_prints_its_first_key_once() {
    let first = Server::start().await;
    let mut printed = Vec::new();
    for flags in [&[][..], &[], &["--new-admin-key"]] {
        let mut server = first.another(&[&["--workers", "0", "--listen", "0.0.0.0:0"], flags].concat());
        server.url = server.url.replace("0.0.0.0", "127.0.0.1");
        server.get("runs").await.problem(401, "unauthorized");
        server.stop(nix::sys::signal::Signal::SIGTERM);
        printed.push(Vec::from_iter(
            (&mut server.output).lines().map(|line| line.unwrap().rsplit(' ').next().unwrap().to_owned()),
        ));
    }
    assert_eq!(Vec::from_iter(printed.iter().map(Vec::len)), [1, 0, 1]);
    assert_eq!(
        first.with(&printed[2][0], Method::GET, "keys", Value::Null).await.ok()["items"][1]["hint"],
        printed[0][0][..7]
    );
}

#[tokio::test]
async fn a_session_stands_for_its_key_until_either_ends() {
    let server = Server::start().await;
    let [admin, submit, _] = server.keys().await;
    let sign_in = async || {
        let answer = server.send(Method::POST, "session", json!({ "key": submit })).await;
        let cookie = answer.headers["set-cookie"].to_str().unwrap();
        assert!(cookie.contains("HttpOnly; SameSite=Strict") && !cookie.contains(&submit));
        cookie.split(';').next().unwrap().to_owned()
    };
    let ask = |method, path, cookie: &str| {
        server.request(method, path).header("cookie", format!("theme=dark; {cookie}"))
    };
    let (first, second) = (sign_in().await, sign_in().await);
    assert_eq!(Answer::to(ask(Method::GET, "session", &first)).await.ok()["caller"]["role"], "submit");
    Answer::to(ask(Method::POST, "datasets", &first).header("sec-fetch-site", "same-site"))
        .await
        .problem(403, "foreign_request");
    server
        .send(Method::POST, "session", json!({ "key": first.split_once('=').unwrap().1 }))
        .await
        .problem(401, "unauthorized");
    Answer::to(ask(Method::DELETE, "session", &first)).await.ok();
    Answer::to(ask(Method::GET, "runs", &first)).await.problem(401, "unauthorized");

    let stream = ask(Method::GET, "events/stream", &second).send().await.unwrap();
    let id = server.with(&admin, Method::GET, "keys", Value::Null).await.ok()["items"][1]["id"].clone();
    server.with(&admin, Method::DELETE, &format!("keys/{}", id.as_str().unwrap()), Value::Null).await.ok();
    Answer::to(ask(Method::GET, "runs", &second)).await.problem(401, "unauthorized");
    server.with(&admin, Method::POST, "parts/1/close", json!({ "expected_frames": 1 })).await.ok();
    assert!(!stream.text().await.unwrap().contains("event: part"));
}
