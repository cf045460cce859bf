use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::frames::{bare, frame};
use crate::support::series::{READING, READING_QUERY, readings, scaled};
use crate::support::{Answer, Server, eventually};

impl Server {
    /// Has a frame of part 7 of job J judged, and returns the verdict's path and label.
    async fn judge(&self, file: String) -> (String, Value) {
        let verdict = self
            .post("porosity/predictions?machine=m&job=J&part=7", file)
            .await
            .ok();
        (
            format!("porosity/predictions/{}", verdict["id"].as_str().unwrap()),
            verdict["label"].clone(),
        )
    }

    async fn dispose(&self, finding: &str, decision: &str) {
        self.send(
            Method::POST,
            &format!("{finding}/dispositions"),
            json!({ "decision": decision }),
        )
        .await
        .ok();
    }

    async fn evaluation(&self) -> Value {
        self.get("parts/7?job=J").await.ok()["evaluation"].clone()
    }
}

#[tokio::test]
async fn a_part_is_ok_only_when_closed_whole_and_cleared() {
    let server = Server::with_champion().await;
    let (good, label) = server.judge(bare(&frame(false, 0))).await;
    assert_eq!(
        (label, server.evaluation().await),
        (json!("good"), json!("NotDecidable"))
    );
    // A retry is not another frame.
    server.judge(bare(&frame(false, 0))).await;
    let closed = server
        .send(
            Method::POST,
            "parts/7/close?job=J",
            json!({ "expected_frames": 2 }),
        )
        .await
        .ok();
    assert_eq!(
        (&closed["evaluation"], &closed["reasons"]),
        (&json!("NotDecidable"), &json!(["missing frames: 1"]))
    );
    server
        .send(
            Method::POST,
            "parts/7/close?job=J",
            json!({ "expected_frames": 1 }),
        )
        .await
        .problem(409, "conflict");

    let (blank, _) = server.judge("0".into()).await;
    assert_eq!(server.evaluation().await, "NotDecidable");
    server.dispose(&blank, "accepted").await;
    assert_eq!(server.evaluation().await, "OK");
    let (bad, label) = server.judge(bare(&frame(true, 1))).await;
    assert_eq!(
        (label, server.evaluation().await),
        (json!("bad"), json!("NotOK"))
    );
    assert_eq!(
        server
            .items("porosity/predictions?flagged=true&reviewed=false", 1)
            .await
            .len(),
        1
    );
    for (decision, evaluation) in [("rejected", "NotOK"), ("accepted", "OK")] {
        server.dispose(&bad, decision).await;
        assert_eq!(server.evaluation().await, evaluation);
    }
    assert_eq!(
        server
            .get(&format!("{bad}/dispositions"))
            .await
            .ok()
            .as_array()
            .unwrap()
            .len(),
        2
    );

    // A pore that CT finds reopens the part, and deleting its frame does not hide that.
    server
        .send(
            Method::PUT,
            &format!("{good}/label"),
            json!({ "label": "bad" }),
        )
        .await
        .ok();
    server
        .send(Method::DELETE, "datasets/inspected", Value::Null)
        .await
        .ok();
    assert_eq!(server.evaluation().await, "NotOK");
    server.dispose(&good, "accepted").await;

    let told = Vec::from_iter(
        server
            .items("events?kind=part", 100)
            .await
            .into_iter()
            .map(|event| event["data"]["evaluation"].clone()),
    );
    assert_eq!(
        told,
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
    let (part, run) = (
        server.items("parts?machine=m", 1).await.remove(0),
        server.items("runs", 1).await.remove(0),
    );
    assert_eq!(
        (
            &part["models"][0]["run_id"],
            &part["models"][0]["snapshots"]
        ),
        (&run["id"], &run["snapshots"])
    );
    server.get("parts/7").await.problem(404, "not_found");
    let actions = Vec::from_iter(
        server
            .items("audit", 3)
            .await
            .into_iter()
            .rev()
            .map(|entry| entry["action"].clone()),
    );
    assert_eq!(
        actions,
        [
            "label", "promote", "close", "dispose", "dispose", "dispose", "label", "delete",
            "dispose"
        ]
    );
}

#[tokio::test]
async fn live_alarms_carry_the_callers_ids_and_hold_their_part() {
    let server = Server::with_forecaster().await;
    server.simulate("job", "--layers 8 --seed 3 --episode-rate 0.5");
    let watch = "watch job --dataset live --machine m --job J --parameters job/parameters.csv --section-readings 250 --until-idle-s 0.1";
    assert!(server.command(watch).output().unwrap().status.success());
    let alarms = server.items("alarms?job=J&machine=m", 2).await;
    assert!(
        !alarms.is_empty()
            && alarms
                .iter()
                .all(|alarm| alarm["cleared_section"].is_u64() && alarm["model"]["version"] == 1)
    );
    assert_eq!(
        alarms.len(),
        server.items("datasets/live/alarms", 100).await.len()
    );

    let part = format!("parts/{}?job=J", alarms[0]["part"].as_str().unwrap());
    let before = server.get(&part).await.ok();
    assert!(before["counts"]["open_alarms"].as_u64() > Some(0) && before["simulated"] == true);
    server
        .dispose(
            &format!("alarms/{}", alarms[0]["id"].as_str().unwrap()),
            "rejected",
        )
        .await;
    assert_eq!(server.get(&part).await.ok()["evaluation"], "NotOK");
}

#[tokio::test]
async fn a_watched_part_is_ok_once_its_layers_have_ended_and_its_findings_are_decided() {
    let server = Server::start().await;
    let hot = |layer: u32| {
        scaled(
            &readings(layer),
            if (14..=16).contains(&layer) { 1.4 } else { 1.0 },
        )
    };
    server.write_layers("job", (1..=18).map(|layer| (layer, hot(layer))));
    server.write("parameters.csv", "part,power_w,speed_mm_s\n01,195,800\n");
    server.replay("job", "live", &format!("{READING} --job J"));
    server
        .send_layer("live", "1", 19, &readings(19), false)
        .await
        .ok();
    let closed = server
        .send(
            Method::POST,
            "parts/01/close?job=J",
            json!({ "expected_layers": 20 }),
        )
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
    server
        .send(
            Method::PUT,
            "datasets/live/parts/1?job=K",
            json!({ "power_w": 1, "speed_mm_s": 1 }),
        )
        .await
        .problem(409, "conflict");

    server
        .send_layer("live", "1", 19, &readings(19), true)
        .await
        .ok();
    server.send_layer("live", "1", 20, &[], true).await.ok();
    let findings = server.items("findings?job=J&open=true", 10).await;
    let brief = |finding: &Value| {
        json!([
            finding["kind"],
            finding["first_layer"],
            finding["last_layer"]
        ])
    };
    assert_eq!(
        Value::from_iter(findings.iter().map(brief)),
        json!([["hot", 14, 16], ["sensor", 20, 20], ["unmonitored", 20, 20]])
    );

    let members = |finding: &Value| -> Vec<Value> {
        let seen = |kind: &str, member: &Value| json!({ "finding": { kind: member["id"] }, "revision": member["revision"] });
        let alarms = finding["alarms"]
            .as_array()
            .unwrap()
            .iter()
            .map(|alarm| seen("alarm", alarm));
        alarms
            .chain(
                finding["layers"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|layer| seen("layer", layer)),
            )
            .collect()
    };
    let ruling = json!({ "decision": "accepted", "findings": findings.iter().flat_map(members).collect::<Vec<_>>() });
    assert_eq!(
        server
            .send(Method::POST, "dispositions", ruling.clone())
            .await
            .ok()["count"],
        5
    );
    server
        .send(Method::POST, "dispositions", ruling)
        .await
        .problem(409, "stale");
    server
        .send(Method::DELETE, "datasets/live", Value::Null)
        .await
        .ok();
    let result = server.get("parts/1?job=J").await.ok();
    assert_eq!(
        (&result["evaluation"], &result["monitored_share"]),
        (&json!("OK"), &json!(0.9))
    );
    let layers = server.get("parts/1/layers?job=J").await.ok();
    assert_eq!(
        [0, 1, 19].map(|index| &layers[index]["coverage"]),
        ["first", "monitored", "unmonitored"]
    );
}

#[tokio::test]
async fn only_the_champions_answers_count_and_its_version_stays() {
    let server = Server::with_champion().await;
    server.train_wall("--set seed=1");
    server
        .send(
            Method::POST,
            "parts/7/close?job=J",
            json!({ "expected_frames": 1 }),
        )
        .await
        .ok();
    for (query, porous) in [
        ("model=porosity/2", false),
        ("model=porosity/2", true),
        ("trial=true", true),
    ] {
        let verdict = server
            .post(
                &format!("porosity/predictions?job=J&part=7&{query}"),
                bare(&frame(porous, 1)),
            )
            .await
            .ok();
        assert_eq!(verdict["trial"], true);
    }
    assert_eq!(
        server.get("parts/7?job=J").await.ok()["reasons"],
        json!(["missing frames: 1"])
    );
    assert_eq!(
        server.items("porosity/predictions?flagged=true", 10).await,
        [Value::Null; 0]
    );

    server
        .post(
            "porosity/predictions?job=J&part=7&model=porosity/1",
            bare(&frame(false, 0)),
        )
        .await
        .ok();
    assert_eq!(server.evaluation().await, "OK");
    server.run("promote porosity 2 --force");
    server
        .send(Method::DELETE, "models/porosity/versions/1", Value::Null)
        .await
        .problem(409, "conflict");
}

#[tokio::test]
async fn a_ct_result_counts_however_it_arrives_and_a_stale_disposition_is_refused() {
    let server = Server::with_champion().await;
    let (first, _) = server.judge(bare(&frame(false, 0))).await;
    let joined = server
        .post(
            "porosity/predictions?job=J&part=7&dataset=live",
            bare(&frame(false, 2)),
        )
        .await
        .ok();
    server
        .send(
            Method::POST,
            "parts/7/close?job=J",
            json!({ "expected_frames": 2 }),
        )
        .await
        .ok();

    let id = joined["id"].as_str().unwrap();
    server.write("ct.csv", format!("frame,label,pore_size_mm\n{id},1,0.25\n"));
    server.run("import frames live --labels ct.csv");
    assert_eq!(
        server.items("events?kind=part", 10).await.pop().unwrap()["data"]["evaluation"],
        "NotOK"
    );
    let waiting = server
        .items("porosity/predictions?flagged=true&reviewed=false", 10)
        .await
        .remove(0);
    assert_eq!(
        (&waiting["id"], &waiting["ct_result"]["pore_size_mm"]),
        (&joined["id"], &json!(0.25))
    );
    let dispositions = format!("porosity/predictions/{id}/dispositions");
    let accept = |seen: &Value| json!({ "decision": "accepted", "revision": seen["revision"] });
    server
        .send(Method::POST, &dispositions, accept(&joined))
        .await
        .problem(409, "stale");
    server
        .send(Method::POST, &dispositions, accept(&waiting))
        .await
        .ok();
    assert_eq!(server.evaluation().await, "OK");

    server
        .send(
            Method::PATCH,
            "processes/default",
            json!({ "keep_raw_days": 0 }),
        )
        .await
        .ok();
    let _sweeping = server.another(&["--workers", "0", "--sweep-every-s", "1"]);
    eventually(async || {
        server.get(&first).await.ok()["blob"]
            .is_null()
            .then_some(())
    })
    .await;
    server
        .send(
            Method::PUT,
            &format!("{first}/label"),
            json!({ "label": "bad" }),
        )
        .await
        .ok();
    assert_eq!(server.evaluation().await, "NotOK");
    assert_eq!(
        server.get(&format!("{first}/ct-results")).await.ok()[0]["actor"],
        "local"
    );
}

#[tokio::test]
async fn no_pore_is_lost_to_a_copy_a_repeat_or_a_second_reviewer() {
    let server = Server::with_champion().await;
    let file = bare(&frame(false, 0));
    let judge = async || {
        server
            .post(
                "porosity/predictions?job=J&part=7&dataset=live",
                file.clone(),
            )
            .await
            .ok()
    };
    let first = judge().await;
    let repeat = judge().await;
    let [id, repeat_id] = [&first, &repeat].map(|verdict| verdict["id"].as_str().unwrap());
    server
        .send(
            Method::POST,
            "parts/7/close?job=J",
            json!({ "expected_frames": 1 }),
        )
        .await
        .ok();

    server.write("scanned/Frame_8", &file);
    server.write("scanned/Frame_9", &file);
    server.write("ct.csv", "frame,label\n8,1\n9,0\n");
    server.run("import frames live scanned --labels ct.csv");
    assert_eq!(server.evaluation().await, "NotOK");

    let label = format!("porosity/predictions/{id}/label");
    let unaware = json!({ "label": "good", "revision": first["revision"] });
    server
        .send(Method::PUT, &label, unaware)
        .await
        .problem(409, "stale");
    server
        .send(Method::PUT, &label, json!({ "label": "good" }))
        .await
        .ok();
    server.write("ct.csv", format!("frame,label\n{id},1\n{repeat_id},0\n"));
    server.run("import frames live --labels ct.csv");
    assert_eq!(server.evaluation().await, "NotOK");
}

#[tokio::test]
async fn a_filter_with_a_misspelt_process_is_refused_and_the_audit_log_knows_processes() {
    let server = Server::with_champion().await;
    for list in [
        "events",
        "parts",
        "findings",
        "alarms",
        "porosity/predictions",
        "exports/parts",
    ] {
        server
            .get(&format!("{list}?process=defualt"))
            .await
            .problem(404, "not_found");
    }
    assert_eq!(
        server
            .items("audit?action=promote&process=default", 10)
            .await
            .len(),
        1
    );
}

#[tokio::test]
async fn names_are_text_in_tables_frames_filters_and_exports() {
    let server = Server::with_champion().await;
    let names = ["12E3", "20270102000000001", "20270102000000002"];
    let table: String = names
        .iter()
        .map(|name| format!("{name},195,800\n"))
        .collect();
    let request = server.request(Method::PUT, &format!("datasets/live/parts?{READING_QUERY}"));
    let plate = Answer::to(request.body(format!("part,power_w,speed_mm_s\n{table}")))
        .await
        .ok();
    assert_eq!([0, 1, 2].map(|index| &plate["parts"][index]["part"]), names);

    for query in ["part=a%3B%3D1%2B1", "part=a%3B%3D1%2B1&job=Job-9"] {
        server
            .post(&format!("porosity/predictions?{query}"), "0")
            .await
            .ok();
    }
    let export = server
        .get("exports/verdicts?part=a%3B%3D1%2B1&job=")
        .await
        .text();
    assert!(
        export.starts_with("\u{feff}id,") && export.contains(r#","a;'=1+1","#),
        "{export}"
    );
    assert_eq!(export.lines().count(), 2);
    assert_eq!(server.items("parts?search=job-", 10).await.len(), 1);
}

#[tokio::test]
async fn twins_of_a_keyed_request_create_once() {
    let server = Server::with_champion().await;
    let other = server.another(&["--workers", "0"]);
    let calls = [
        (
            "porosity/predictions?part=1",
            bare(&frame(true, 1)),
            "porosity/predictions",
            1,
        ),
        (
            "datasets",
            json!({ "name": "new", "kind": "emission" }).to_string(),
            "datasets",
            2,
        ),
        (
            "runs",
            json!({ "kind": "porosity", "datasets": ["wall"], "gpu": true }).to_string(),
            "runs",
            2,
        ),
    ];
    for (path, body, list, count) in calls {
        let send = |to: &Server, body: &str| {
            Answer::to(
                to.request(Method::POST, path)
                    .header("idempotency-key", list)
                    .body(body.to_owned()),
            )
        };
        let answers = Vec::from_iter(
            join_all(
                [&server, &other]
                    .repeat(4)
                    .into_iter()
                    .map(|to| send(to, &body)),
            )
            .await
            .into_iter()
            .map(Answer::ok),
        );
        assert!(answers.iter().all(|answer| *answer == answers[0]), "{path}");
        assert_eq!(server.items(list, 100).await.len(), count, "{path}");
        send(
            &other,
            &body
                .replace("new", "old")
                .replace("true", "false")
                .replacen('1', "2", 1),
        )
        .await
        .problem(422, "key_reused");
    }
}

#[tokio::test]
async fn the_feed_has_no_gaps_under_concurrent_writers() {
    let server = Server::with_champion().await;
    let (other, start) = (
        server.another(&["--workers", "0"]),
        server.items("events", 100).await.pop().unwrap()["id"].clone(),
    );
    let write = async |to: &Server, writer: usize| {
        for round in 0..25 {
            to.post(&format!("porosity/predictions?part={writer}-{round}"), "0")
                .await
                .ok();
            to.send(
                Method::POST,
                &format!("parts/{writer}-{round}/close"),
                json!({ "expected_frames": 1 }),
            )
            .await
            .ok();
        }
    };
    let (writers, mut seen) = (
        join_all(
            [&server, &other]
                .repeat(4)
                .into_iter()
                .zip(0..)
                .map(|(to, writer)| write(to, writer)),
        ),
        Vec::<Value>::new(),
    );
    let mut poll = async || {
        let after = seen.last().map_or(&start, |event| &event["id"]).clone();
        seen.extend(other.items(&format!("events?after={after}"), 1000).await);
    };
    tokio::select! {
        _ = writers => {}
        () = async { loop { poll().await } } => {}
    }
    poll().await;
    assert_eq!(
        (seen.len(), &seen),
        (
            400,
            &server.items(&format!("events?after={start}"), 1000).await
        )
    );
}
