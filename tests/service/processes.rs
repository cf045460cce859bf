//! Creating, changing and deleting processes.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::Server;
use crate::support::frames::{bare, frame};

#[tokio::test]
async fn a_setting_changes_alone_and_no_data_creates_a_process() {
    let server = Server::start().await;
    server.write("frames/a.csv", "1400");
    assert!(
        server
            .fail("import frames wall frames --process stel")
            .contains("there is no process stel")
    );
    server
        .post("datasets/wall/frames?process=stel", "1400")
        .await
        .problem(404, "not_found");
    server
        .send(Method::PATCH, "processes/stel", json!({}))
        .await
        .problem(404, "not_found");
    assert_eq!(server.run("processes list").as_array().unwrap().len(), 1);

    server.run("processes create steel");
    let steel =
        json!({ "melting_isotherm_c": 1400, "temperature_scale": { "min_c": 0, "max_c": 2000 } });
    let before = server
        .send(Method::PATCH, "processes/steel", steel)
        .await
        .ok();
    assert!(
        server
            .fail("processes create steel")
            .contains("exists already")
    );
    let changed = server
        .send(
            Method::PATCH,
            "processes/steel",
            json!({ "keep_raw_days": 90 }),
        )
        .await
        .ok();
    assert_eq!(changed["settings"]["keep_raw_days"], 90.0);
    assert_eq!(
        server
            .send(
                Method::PATCH,
                "processes/steel",
                json!({ "keep_raw_days": null })
            )
            .await
            .ok(),
        before
    );
    for wrong in [
        json!({ "melting_isotherm_c": null }),
        json!({ "keep_days": 1 }),
        json!({ "keep_raw_days": -1 }),
    ] {
        server
            .send(Method::PATCH, "processes/steel", wrong)
            .await
            .problem(400, "invalid_request");
    }
}

#[tokio::test]
async fn deleting_a_process_or_a_dataset_under_traffic_leaves_others_unaffected() {
    let server = Server::with_champion().await;
    server.run("processes create steel");
    server.import_wall("--process steel");
    server.train_wall("--promote --process steel");
    let good = bare(&frame(false, 0));
    server
        .post("porosity/predictions?process=steel&part=1", good.clone())
        .await
        .ok();
    assert!(
        server
            .fail("processes delete default")
            .contains("cannot be deleted")
    );
    assert!(
        server
            .fail("processes delete steel")
            .contains("the results of real parts")
    );

    let send = async |query: &str, may_be_gone: bool| {
        for layer in 0..40 {
            let answer = server
                .post(
                    &format!("porosity/predictions?layer={layer}&{query}"),
                    good.clone(),
                )
                .await;
            assert!(
                answer.status == 200 || (may_be_gone && answer.status < 500),
                "{query}: {}",
                answer.text()
            );
        }
    };
    let traffic = [
        ("part=1", false),
        ("", false),
        ("dataset=scratch", false),
        ("process=steel&part=1", true),
        ("process=steel", true),
    ];
    let deletions = async {
        for _ in 0..15 {
            let status = server
                .send(Method::DELETE, "datasets/scratch", Value::Null)
                .await
                .status;
            assert!([204, 404].contains(&status), "{status}");
        }
        server
            .send(Method::DELETE, "processes/steel?force=true", Value::Null)
            .await
            .ok();
    };
    tokio::join!(
        join_all(traffic.map(|(query, may_be_gone)| send(query, may_be_gone))),
        deletions
    );

    assert_eq!(server.get("parts/1").await.ok()["counts"]["frames"], 40);
    server.run("processes create steel");
    for list in [
        "datasets",
        "runs",
        "porosity/predictions",
        "models",
        "jobs",
        "parts",
        "events",
    ] {
        assert_eq!(
            server.items(&format!("{list}?process=steel"), 100).await,
            [Value::Null; 0],
            "{list}"
        );
    }
}
