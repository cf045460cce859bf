//! Creating, changing and deleting processes.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::frames::good_csv;
use crate::support::{Server, ValueExt};

#[tokio::test]
async fn data_creates_no_process_and_a_patch_changes_only_its_settings() {
    let server = Server::start().await;

    // A misspelt name does not create a process.
    server.write("frames/a.csv", "1400");
    server.assert_fails(
        "import frames wall frames --process stel",
        "there is no process stel",
    );
    server
        .post("datasets/wall/frames?process=stel", "1400")
        .await
        .problem(404, "not_found");
    server
        .patch_json("processes/stel", &json!({}))
        .await
        .problem(404, "not_found");
    assert_eq!(server.run("processes list").array().len(), 1);

    server.run("processes create steel");
    let patch = async |settings: Value| server.patch_json("processes/steel", &settings).await;
    let settings = json!({
        "melting_isotherm_c": 1400,
        "temperature_scale": { "min_c": 0, "max_c": 2000 },
    });
    let before = patch(settings).await.ok();
    server.assert_fails("processes create steel", "exists already");

    // Setting a value and then clearing it leaves the other settings as they were.
    let changed = patch(json!({ "keep_raw_days": 90 })).await.ok();
    assert_eq!(changed["settings"]["keep_raw_days"], 90.0);
    assert_eq!(patch(json!({ "keep_raw_days": null })).await.ok(), before);

    for invalid in [
        json!({ "melting_isotherm_c": null }),
        json!({ "keep_days": 1 }),
        json!({ "keep_raw_days": -1 }),
    ] {
        patch(invalid).await.problem(400, "invalid_request");
    }
}

#[tokio::test]
async fn deleting_a_process_or_a_dataset_under_traffic_leaves_others_unaffected() {
    const FRAMES_PER_SENDER: usize = 40;

    let server = Server::with_porosity_champion().await;
    server.run("processes create steel");
    server.import_wall("--process steel");
    server.train_on_wall("--promote --process steel");
    let frame = good_csv(0);
    let path = "porosity/predictions?process=steel&part=1";
    server.post(path, frame.clone()).await.ok();
    server.assert_fails("processes delete default", "cannot be deleted");
    server.assert_fails("processes delete steel", "the results of real parts");

    // Requests for the process that is being deleted may be refused. All others must succeed.
    let send_frames = async |query: &str| {
        let may_be_refused = query.contains("process=steel");
        for layer in 0..FRAMES_PER_SENDER {
            let path = format!("porosity/predictions?layer={layer}&{query}");
            let answer = server.post(&path, frame.clone()).await;
            let is_allowed = answer.status == 200 || (may_be_refused && answer.status < 500);
            assert!(is_allowed, "{query}: {}", answer.text());
        }
    };
    let queries = [
        "part=1",
        "",
        "dataset=scratch",
        "process=steel&part=1",
        "process=steel",
    ];
    let deletions = async {
        for _ in 0..15 {
            let status = server.delete("datasets/scratch").await.status;
            assert!([204, 404].contains(&status), "{status}");
        }
        server.delete("processes/steel?force=true").await.ok();
    };
    tokio::join!(join_all(queries.map(&send_frames)), deletions);

    let part = server.get("parts/1").await.ok();
    assert_eq!(part["counts"]["frames"], FRAMES_PER_SENDER);

    // A new process with the deleted one's name starts empty.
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
        let items = server.items(&format!("{list}?process=steel"), 100).await;
        assert!(items.is_empty(), "{list}: {items:?}");
    }
}
