use std::io::BufRead;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, Server, eventually};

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
    assert!(
        !server
            .run(&format!("keys list --key {secret}"))
            .to_string()
            .contains(secret)
    );
    eventually(async || (other.get("runs").await.status == 401).then_some(())).await;
    let proxied = other
        .request(Method::GET, "runs")
        .header("host", "plant.example")
        .header("x-forwarded-for", "plant");
    Answer::to(proxied.basic_auth("anybody", Some(secret)))
        .await
        .ok();

    let revoke = format!("keys revoke {} --key {secret}", key["id"].as_str().unwrap());
    assert!(server.fail(&revoke).contains("the last admin's key"));
    server.run(&format!("keys create second --role admin --key {secret}"));
    server.run(&revoke);
    server
        .with(secret, Method::GET, "runs", Value::Null)
        .await
        .problem(401, "unauthorized");
    eventually(async || {
        (other
            .with(secret, Method::GET, "runs", Value::Null)
            .await
            .status
            == 401)
            .then_some(())
    })
    .await;
    server
        .another(&["--workers", "0"])
        .get("runs")
        .await
        .problem(401, "unauthorized");
}

#[tokio::test]
async fn a_listener_beyond_loopback_prints_its_first_key_once() {
    let first = Server::start().await;
    let mut printed = Vec::new();
    for flags in [&[][..], &[], &["--new-admin-key"]] {
        let mut server =
            first.another(&[&["--workers", "0", "--listen", "0.0.0.0:0"], flags].concat());
        server.url = server.url.replace("0.0.0.0", "127.0.0.1");
        server.get("runs").await.problem(401, "unauthorized");
        server.stop(nix::sys::signal::Signal::SIGTERM);
        printed.push(Vec::from_iter(
            (&mut server.output)
                .lines()
                .map(|line| line.unwrap().rsplit(' ').next().unwrap().to_owned()),
        ));
    }
    assert_eq!(Vec::from_iter(printed.iter().map(Vec::len)), [1, 0, 1]);
    assert_eq!(
        first
            .with(&printed[2][0], Method::GET, "keys", Value::Null)
            .await
            .ok()["items"][1]["hint"],
        printed[0][0][..7]
    );
}

#[tokio::test]
async fn a_session_stands_for_its_key_until_either_ends() {
    let server = Server::start().await;
    let [admin, submit] = server.keys(["admin", "submit"]).await;
    let sign_in = async || {
        let answer = server
            .send(Method::POST, "session", json!({ "key": submit }))
            .await;
        let cookie = answer.headers["set-cookie"].to_str().unwrap();
        assert!(cookie.contains("HttpOnly; SameSite=Strict") && !cookie.contains(&submit));
        cookie.split(';').next().unwrap().to_owned()
    };
    let ask = |method, path, cookie: &str| {
        server
            .request(method, path)
            .header("cookie", format!("theme=dark; {cookie}"))
    };
    let (first, second) = (sign_in().await, sign_in().await);
    assert_eq!(
        Answer::to(ask(Method::GET, "session", &first)).await.ok()["caller"]["role"],
        "submit"
    );
    Answer::to(ask(Method::POST, "datasets", &first).header("sec-fetch-site", "same-site"))
        .await
        .problem(403, "foreign_request");
    server
        .send(
            Method::POST,
            "session",
            json!({ "key": first.split_once('=').unwrap().1 }),
        )
        .await
        .problem(401, "unauthorized");
    Answer::to(ask(Method::DELETE, "session", &first))
        .await
        .ok();
    Answer::to(ask(Method::GET, "runs", &first))
        .await
        .problem(401, "unauthorized");

    let stream = ask(Method::GET, "events/stream", &second)
        .send()
        .await
        .unwrap();
    let id = server
        .with(&admin, Method::GET, "keys", Value::Null)
        .await
        .ok()["items"][0]["id"]
        .clone();
    server
        .with(
            &admin,
            Method::DELETE,
            &format!("keys/{}", id.as_str().unwrap()),
            Value::Null,
        )
        .await
        .ok();
    Answer::to(ask(Method::GET, "runs", &second))
        .await
        .problem(401, "unauthorized");
    server
        .with(
            &admin,
            Method::POST,
            "parts/1/close",
            json!({ "expected_frames": 1 }),
        )
        .await
        .ok();
    assert!(!stream.text().await.unwrap().contains("event: part"));
}
