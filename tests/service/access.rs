//! Open access, API keys and sessions.

use std::io::BufRead;

use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{Answer, NO_WORKERS, Server, ValueExt, wait_until};

#[tokio::test]
async fn open_access_refuses_proxies_and_ends_with_the_first_key() {
    let server = Server::start().await;
    let other = server.start_another(NO_WORKERS);

    // While there is no key, a request must not have passed through a proxy.
    for header in ["x-forwarded-for", "forwarded", "x-real-ip", "via"] {
        let request = server.request(Method::GET, "runs").header(header, "plant");
        Answer::to(request).await.problem(403, "foreign_request");
    }

    // The first key must be an admin's. Its secret is shown only once.
    let reader = json!({ "name": "a", "role": "read" });
    server
        .post_json("keys", &reader)
        .await
        .problem(400, "invalid_request");
    let key = server.run("keys create first --role admin");
    let secret = key["secret"].string();
    server.assert_fails("keys list", "MELTWATCH_KEY");
    let keys = server.run(&format!("keys list --key {secret}"));
    assert!(!keys.to_string().contains(secret));

    // Every server now needs a key, and takes one through a proxy too.
    wait_until(async || other.get("runs").await.status == 401).await;
    let proxied = other
        .request(Method::GET, "runs")
        .header("host", "plant.example")
        .header("x-forwarded-for", "plant")
        .basic_auth("anybody", Some(secret));
    Answer::to(proxied).await.ok();

    // An admin's key can be revoked only if another remains.
    let revoke = format!("keys revoke {} --key {secret}", key["id"].string());
    server.assert_fails(&revoke, "the last admin's key");
    server.run(&format!("keys create second --role admin --key {secret}"));
    server.run(&revoke);
    server
        .with_key(secret)
        .get("runs")
        .await
        .problem(401, "unauthorized");
    wait_until(async || other.with_key(secret).get("runs").await.status == 401).await;

    // A new server does not return to open access.
    let third = server.start_another(NO_WORKERS);
    third.get("runs").await.problem(401, "unauthorized");
}

#[tokio::test]
async fn a_listener_beyond_loopback_prints_its_first_key_once() {
    let first = Server::start().await;
    // Starts and stops a server, and returns the last word of each line after its address.
    let printed_keys = async |flags: &[&str]| {
        let arguments = [NO_WORKERS, &["--listen", "0.0.0.0:0"], flags].concat();
        let mut server = first.start_another(&arguments);
        server.get("runs").await.problem(401, "unauthorized");
        server.stop(Signal::TERM);

        let mut keys = Vec::new();
        for line in (&mut server.output).lines() {
            keys.push(line.unwrap().rsplit(' ').next().unwrap().to_owned());
        }
        keys
    };

    let at_first_start = printed_keys(&[]).await;
    let at_second_start = printed_keys(&[]).await;
    let on_request = printed_keys(&["--new-admin-key"]).await;
    assert_eq!(at_first_start.len(), 1);
    assert_eq!(at_second_start.len(), 0);
    assert_eq!(on_request.len(), 1);

    // The new key works, and the first is still listed.
    let keys = first.with_key(&on_request[0]).get("keys").await.ok();
    assert_eq!(keys["items"][1]["hint"], at_first_start[0][..7]);
}

#[tokio::test]
async fn a_session_acts_as_its_key_until_sign_out_or_revocation() {
    let server = Server::start().await;
    let [admin, submitter] = server.create_keys(["admin", "submit"]).await;
    // Returns the session's cookie as `name=token`.
    let sign_in = async || {
        let credentials = json!({ "key": submitter.key() });
        let answer = server.post_json("session", &credentials).await;
        let cookie = answer.headers["set-cookie"].to_str().unwrap();
        assert!(cookie.contains("HttpOnly; SameSite=Strict"));
        assert!(!cookie.contains(submitter.key()));
        cookie.split(';').next().unwrap().to_owned()
    };
    let with_cookie = |method, path, cookie: &str| {
        let cookies = format!("theme=dark; {cookie}");
        server.request(method, path).header("cookie", cookies)
    };
    let first = sign_in().await;
    let second = sign_in().await;

    // A session has its key's role, but another site cannot write with it.
    let request = with_cookie(Method::GET, "session", &first);
    assert_eq!(Answer::to(request).await.ok()["caller"]["role"], "submit");
    let request = with_cookie(Method::POST, "datasets", &first);
    let cross_site = request.header("sec-fetch-site", "same-site");
    Answer::to(cross_site).await.problem(403, "foreign_request");

    // A session's token cannot start another session.
    let (_, token) = first.split_once('=').unwrap();
    let credentials = json!({ "key": token });
    server
        .post_json("session", &credentials)
        .await
        .problem(401, "unauthorized");

    // Signing out ends the first session.
    let sign_out = with_cookie(Method::DELETE, "session", &first);
    Answer::to(sign_out).await.ok();
    let request = with_cookie(Method::GET, "runs", &first);
    Answer::to(request).await.problem(401, "unauthorized");

    // Revoking the key ends the second, and its event stream gets no later event.
    let request = with_cookie(Method::GET, "events/stream", &second);
    let stream = request.send().await.unwrap();
    let keys = admin.get("keys").await.ok();
    let newest_key = format!("keys/{}", keys["items"][0]["id"].string());
    admin.delete(&newest_key).await.ok();
    let request = with_cookie(Method::GET, "runs", &second);
    Answer::to(request).await.problem(401, "unauthorized");

    let expected = json!({ "expected_frames": 1 });
    admin.post_json("parts/1/close", &expected).await.ok();
    assert!(!stream.text().await.unwrap().contains("event: part"));
}
