//! How verdicts, alarms, CT results and dispositions make up a part's result.
//!
//! Most tests here concern part 7 of the job J.

use serde_json::{Value, json};

use crate::support::builds::SHORT_SECTIONS;
use crate::support::frames::{BLANK_CSV, good_csv, porous_csv};
use crate::support::reviews::{finding_references, verdict_path};
use crate::support::series::{READ_OPTIONS, READ_QUERY, readings, scaled};
use crate::support::{Answer, Server, ValueExt, pluck, wait_until};

/// Gets the verdict for a frame of part 7. `query` has further parameters.
async fn predict(server: &Server, query: &str, frame: &str) -> Value {
    let path = format!("porosity/predictions?job=J&part=7&{query}");
    server.post(&path, frame).await.ok()
}

/// Closes part 7.
async fn close(server: &Server, expected_frames: u32) -> Answer {
    let expected = json!({ "expected_frames": expected_frames });
    server.post_json("parts/7/close?job=J", &expected).await
}

/// The current evaluation of part 7.
async fn evaluation(server: &Server) -> Value {
    server.get("parts/7?job=J").await.ok()["evaluation"].take()
}

/// Records what CT found at the place of a verdict's frame.
async fn set_ct_label(server: &Server, verdict: &Value, label: &str) {
    let path = format!("{}/label", verdict_path(verdict));
    let ct_result = json!({ "label": label });
    server.put_json(&path, &ct_result).await.ok();
}

#[tokio::test]
async fn a_part_is_ok_only_when_it_is_closed_and_complete_and_its_findings_are_accepted() {
    let server = Server::with_porosity_champion().await;

    // A part that is still open is not OK.
    let good = predict(&server, "machine=m", &good_csv(0)).await;
    assert_eq!(good["label"], "good");
    assert_eq!(evaluation(&server).await, "NotDecidable");

    // A retry does not count as another frame, and the expected count cannot be changed to fit.
    predict(&server, "machine=m", &good_csv(0)).await;
    let closed = close(&server, 2).await.ok();
    assert_eq!(closed["evaluation"], "NotDecidable");
    assert_eq!(closed["reasons"], json!(["missing frames: 1"]));
    close(&server, 1).await.problem(409, "conflict");

    // An undecidable frame completes the part, but needs a disposition.
    let blank = predict(&server, "machine=m", BLANK_CSV).await;
    assert_eq!(evaluation(&server).await, "NotDecidable");
    server.decide(&verdict_path(&blank), "accepted").await;
    assert_eq!(evaluation(&server).await, "OK");

    // A bad frame fails the part until its last disposition accepts it.
    let bad = predict(&server, "machine=m", &porous_csv(1)).await;
    assert_eq!(bad["label"], "bad");
    assert_eq!(evaluation(&server).await, "NotOK");
    let to_review = "porosity/predictions?flagged=true&reviewed=false";
    assert_eq!(server.items(to_review, 1).await.len(), 1);
    for (decision, expected) in [("rejected", "NotOK"), ("accepted", "OK")] {
        server.decide(&verdict_path(&bad), decision).await;
        assert_eq!(evaluation(&server).await, expected);
    }
    let history_path = format!("{}/dispositions", verdict_path(&bad));
    assert_eq!(server.get(&history_path).await.ok().array().len(), 2);

    // A pore that CT finds fails the part again, and deleting its frame does not hide that.
    set_ct_label(&server, &good, "bad").await;
    server.delete("datasets/inspected").await.ok();
    assert_eq!(evaluation(&server).await, "NotOK");
    server.decide(&verdict_path(&good), "accepted").await;

    // Each change since the closing has its event.
    let events = server.items("events?kind=part", 100).await;
    assert_eq!(
        pluck(&events, "/data/evaluation"),
        [
            "NotDecidable",
            "NotDecidable",
            "OK",
            "NotOK",
            "NotOK",
            "OK",
            "NotOK",
            "OK"
        ]
    );

    // The part names the run and the snapshots behind its verdicts. It exists only in its job.
    let part = server.items("parts?machine=m", 1).await.remove(0);
    let run = server.items("runs", 1).await.remove(0);
    assert_eq!(part["models"][0]["run_id"], run["id"]);
    assert_eq!(part["models"][0]["snapshots"], run["snapshots"]);
    server.get("parts/7").await.problem(404, "not_found");

    let mut audit = server.items("audit", 3).await;
    audit.reverse();
    assert_eq!(
        pluck(&audit, "/action"),
        [
            "label", "promote", "close", "dispose", "dispose", "dispose", "label", "delete",
            "dispose"
        ]
    );
}

#[tokio::test]
async fn live_alarms_have_the_callers_ids_and_count_for_their_part() {
    let server = Server::with_emission_champion().await;
    server.simulate_build("job", "--layers 8 --seed 3 --episode-rate 0.5");
    let watch = format!(
        "watch job --dataset live --machine m --job J --parameters job/parameters.csv \
         {SHORT_SECTIONS} --until-idle-s 0.1"
    );
    assert!(server.command(&watch).output().unwrap().status.success());

    let alarms = server.items("alarms?job=J&machine=m", 2).await;
    assert!(!alarms.is_empty());
    for alarm in &alarms {
        assert!(alarm["cleared_section"].is_u64());
        assert_eq!(alarm["model"]["version"], 1);
    }
    let of_dataset = server.items("datasets/live/alarms", 100).await;
    assert_eq!(alarms.len(), of_dataset.len());

    // Rejecting one alarm fails its part.
    let part_path = format!("parts/{}?job=J", alarms[0]["part"].string());
    let part = server.get(&part_path).await.ok();
    assert!(part["counts"]["open_alarms"].as_u64() > Some(0));
    assert_eq!(part["simulated"], true);
    let alarm_path = format!("alarms/{}", alarms[0]["id"].string());
    server.decide(&alarm_path, "rejected").await;
    assert_eq!(server.get(&part_path).await.ok()["evaluation"], "NotOK");
}

#[tokio::test]
async fn a_watched_part_is_ok_once_its_layers_have_ended_and_its_findings_are_decided() {
    let server = Server::start().await;
    let layers = (1..=18).map(|layer| {
        let factor = if (14..=16).contains(&layer) { 1.4 } else { 1.0 };
        (layer, scaled(&readings(layer), factor))
    });
    server.write_layers("job", layers);
    server.write("parameters.csv", "part,power_w,speed_mm_s\n01,195,800\n");
    server.watch_until_idle("job", "live", &format!("{READ_OPTIONS} --job J"));

    // The part is closed with three hot layers, one open layer and one missing layer.
    server
        .send_open_layer("live", "1", 19, &readings(19))
        .await
        .ok();
    let expected = json!({ "expected_layers": 20 });
    let closed = server
        .post_json("parts/01/close?job=J", &expected)
        .await
        .ok();
    assert_eq!(closed["part"], "01");
    assert_eq!(
        closed["reasons"],
        json!([
            "alarms without a disposition: 3",
            "layers that have not ended: 1",
            "missing layers: 1"
        ])
    );

    // A dataset with layers cannot move to another job.
    let parameters = json!({ "power_w": 1, "speed_mm_s": 1 });
    server
        .put_json("datasets/live/parts/1?job=K", &parameters)
        .await
        .problem(409, "conflict");

    // The last layer comes empty. The three hot layers are listed as one finding.
    server.send_layer("live", "1", 19, &readings(19)).await.ok();
    server.send_layer("live", "1", 20, &[]).await.ok();
    let findings = server.items("findings?job=J&open=true", 10).await;
    assert_eq!(pluck(&findings, "/kind"), ["hot", "sensor", "unmonitored"]);
    assert_eq!(pluck(&findings, "/first_layer"), [14, 20, 20]);
    assert_eq!(pluck(&findings, "/last_layer"), [16, 20, 20]);

    // One request accepts them all. That changes their revisions, so it cannot be repeated.
    let accept_all = json!({ "decision": "accepted", "findings": finding_references(&findings) });
    let accepted = server.post_json("dispositions", &accept_all).await.ok();
    assert_eq!(accepted["count"], 5);
    server
        .post_json("dispositions", &accept_all)
        .await
        .problem(409, "stale");

    // The result, and the record of each layer, outlive the dataset.
    server.delete("datasets/live").await.ok();
    let part = server.get("parts/1?job=J").await.ok();
    assert_eq!(part["evaluation"], "OK");
    assert_eq!(part["monitored_share"], 0.9);
    let layers = server.get("parts/1/layers?job=J").await.ok();
    assert_eq!(layers[0]["coverage"], "first");
    assert_eq!(layers[1]["coverage"], "monitored");
    assert_eq!(layers[19]["coverage"], "unmonitored");
}

#[tokio::test]
async fn only_the_champions_verdicts_count_and_their_version_cannot_be_deleted() {
    let server = Server::with_porosity_champion().await;
    server.train_on_wall("--set seed=1");
    close(&server, 1).await.ok();

    // Trials neither complete the part nor need a review.
    for (query, frame) in [
        ("model=porosity/2", good_csv(1)),
        ("model=porosity/2", porous_csv(1)),
        ("trial=true", porous_csv(1)),
    ] {
        assert_eq!(predict(&server, query, &frame).await["trial"], true);
    }
    let part = server.get("parts/7?job=J").await.ok();
    assert_eq!(part["reasons"], json!(["missing frames: 1"]));
    let flagged = server.items("porosity/predictions?flagged=true", 10).await;
    assert!(flagged.is_empty(), "{flagged:?}");

    // A request that names the champion by its version counts.
    predict(&server, "model=porosity/1", &good_csv(0)).await;
    assert_eq!(evaluation(&server).await, "OK");

    // The part's result rests on that version, even when another is the champion.
    server.run("promote porosity 2 --force");
    server
        .delete("models/porosity/versions/1")
        .await
        .problem(409, "conflict");
}

#[tokio::test]
async fn a_ct_result_counts_however_it_arrives_and_a_stale_disposition_is_refused() {
    let server = Server::with_porosity_champion().await;
    let first = predict(&server, "machine=m", &good_csv(0)).await;
    let in_dataset = predict(&server, "dataset=live", &good_csv(2)).await;
    close(&server, 2).await.ok();

    // An imported table of labels names a frame by its verdict's id.
    let id = in_dataset["id"].string();
    server.write("ct.csv", format!("frame,label,pore_size_mm\n{id},1,0.25\n"));
    server.run("import frames live --labels ct.csv");
    let last_event = server.items("events?kind=part", 10).await.pop().unwrap();
    assert_eq!(last_event["data"]["evaluation"], "NotOK");
    let to_review = "porosity/predictions?flagged=true&reviewed=false";
    let with_pore = server.items(to_review, 10).await.remove(0);
    assert_eq!(with_pore["id"], id);
    assert_eq!(with_pore["ct_result"]["pore_size_mm"], 0.25);

    // Only someone who has seen the pore can accept the verdict.
    let path = verdict_path(&in_dataset);
    server
        .accept_revision(&path, &in_dataset)
        .await
        .problem(409, "stale");
    server.accept_revision(&path, &with_pore).await.ok();
    assert_eq!(evaluation(&server).await, "OK");

    // A CT result counts even after garbage collection has deleted its frame.
    let settings = json!({ "keep_raw_days": 0 });
    server.patch_json("processes/default", &settings).await.ok();
    let _collector = server.start_another(&["--workers", "0", "--sweep-every-s", "1"]);
    let path = verdict_path(&first);
    wait_until(async || server.get(&path).await.ok()["blob"].is_null()).await;
    set_ct_label(&server, &first, "bad").await;
    assert_eq!(evaluation(&server).await, "NotOK");
    let ct_results = server.get(&format!("{path}/ct-results")).await.ok();
    assert_eq!(ct_results[0]["actor"], "local");
}

#[tokio::test]
async fn no_pore_is_lost_to_a_copy_a_repeat_or_a_second_reviewer() {
    let server = Server::with_porosity_champion().await;
    let frame = good_csv(0);
    let first = predict(&server, "dataset=live", &frame).await;
    let repeat = predict(&server, "dataset=live", &frame).await;
    close(&server, 1).await.ok();

    // Two copies of the frame have different labels, and the pore wins.
    server.write("scanned/Frame_8", &frame);
    server.write("scanned/Frame_9", &frame);
    server.write("ct.csv", "frame,label\n8,1\n9,0\n");
    server.run("import frames live scanned --labels ct.csv");
    assert_eq!(evaluation(&server).await, "NotOK");

    // A label that is based on the revision before the pore is refused.
    let label_path = format!("{}/label", verdict_path(&first));
    let outdated = json!({ "label": "good", "revision": first["revision"] });
    server
        .put_json(&label_path, &outdated)
        .await
        .problem(409, "stale");
    set_ct_label(&server, &first, "good").await;

    // The verdict and its repeat have different labels, and the pore wins again.
    let first_id = first["id"].string();
    let repeat_id = repeat["id"].string();
    let labels = format!("frame,label\n{first_id},1\n{repeat_id},0\n");
    server.write("ct.csv", labels);
    server.run("import frames live --labels ct.csv");
    assert_eq!(evaluation(&server).await, "NotOK");
}

#[tokio::test]
async fn lists_refuse_a_misspelt_process_and_the_audit_log_filters_by_process() {
    let server = Server::with_porosity_champion().await;
    for list in [
        "events",
        "parts",
        "findings",
        "alarms",
        "porosity/predictions",
        "exports/parts",
    ] {
        let answer = server.get(&format!("{list}?process=defualt")).await;
        answer.problem(404, "not_found");
    }

    let promotions = "audit?action=promote&process=default";
    assert_eq!(server.items(promotions, 10).await.len(), 1);
}

#[tokio::test]
async fn names_are_text_in_tables_frames_filters_and_exports() {
    let server = Server::with_porosity_champion().await;

    // Reading these names as floating-point numbers would change the first and merge the others.
    let names = ["12E3", "20270102000000001", "20270102000000002"];
    let mut table = "part,power_w,speed_mm_s\n".to_owned();
    for name in names {
        table += &format!("{name},195,800\n");
    }
    let path = format!("datasets/live/parts?{READ_QUERY}");
    let plate = server.put(&path, table).await.ok();
    assert_eq!(pluck(plate["parts"].array(), "/part"), names);

    // A spreadsheet could run part of the name `a;=1+1` as a formula, so an export escapes it.
    let part = "part=a%3B%3D1%2B1";
    for job in ["", "&job=Job-9"] {
        let path = format!("porosity/predictions?{part}{job}");
        server.post(&path, BLANK_CSV).await.ok();
    }
    let without_job = format!("exports/verdicts?{part}&job=");
    let export = server.get(&without_job).await.text();
    assert!(export.starts_with("\u{feff}id,"), "{export}");
    assert!(export.contains(r#","a;'=1+1","#), "{export}");
    assert_eq!(export.lines().count(), 2);

    assert_eq!(server.items("parts?search=job-", 10).await.len(), 1);
}
