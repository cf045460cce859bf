//! A model-based test of parts' results: random commands go to the service and to a simple model of
//! the manual's rule, and both must give the same result.
//!
//! Each round sends a few commands at once, through two servers. The commands of a round have
//! different targets, so the order in which they commit does not matter to the model. A deadlock
//! would fail one of the requests.

mod command;
mod job;
mod model;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use meltwatch::learn::{Random, random};
use rand::RngExt;
use serde_json::{Value, json};

use self::command::{Command, pick};
use self::job::{Job, Step};
use self::model::Part;
use crate::support::frames::porous_csv;
use crate::support::{NO_WORKERS, Server};

const JOBS: u64 = 12;
const ROUNDS_PER_JOB: usize = 30;
const MAX_STEPS_PER_ROUND: i32 = 6;
/// Two spellings of each part's name, which the service must treat as the same part.
const PART_NAMES: [[&str; 2]; 2] = [["1", "01"], ["2", "Part_2"]];

/// Draws the steps of one round, and leaves out each whose target is taken by an earlier one.
fn draw_round(random: &mut Random, job: &Job) -> Vec<Step> {
    let mut taken_targets = BTreeSet::new();
    let mut steps = Vec::new();
    for _ in 0..random.random_range(1..=MAX_STEPS_PER_ROUND) {
        let part = random.random_range(0..PART_NAMES.len());
        let command = Command::draw(random, &job.parts[part].borrow());

        let mut targets = command.targets(part).into_iter();
        if targets.all(|target| taken_targets.insert(target)) {
            steps.push(Step {
                part,
                part_name: pick(random, &PART_NAMES[part]),
                command,
            });
        }
    }
    steps
}

/// The fields of the service's result that [`Part::result`] has too.
fn modelled_fields(result: &Value) -> Value {
    let counts = &result["counts"];
    json!({
        "evaluation": result["evaluation"],
        "frames": counts["frames"],
        "alarms": counts["alarms"],
        "layers": counts["layers"],
        "monitored_layers": counts["monitored_layers"],
        "open_pores": counts["open_pores"],
        "rejected": counts["rejected"],
    })
}

/// What a reader of the event log knows about the parts.
#[derive(Default)]
struct PartEvents {
    last_event_id: i64,
    /// The result in each part's last event, by the part's id.
    last_results: BTreeMap<i64, Value>,
}

impl PartEvents {
    async fn catch_up(&mut self, server: &Server) {
        let path = format!("events?kind=part&after={}", self.last_event_id);
        for event in server.items(&path, 1000).await {
            self.last_event_id = event["id"].as_i64().unwrap();
            let result = &event["data"];
            let part_id = result["id"].as_i64().unwrap();
            self.last_results.insert(part_id, modelled_fields(result));
        }
    }
}

#[tokio::test]
async fn results_and_last_events_match_the_model_under_concurrent_commands() {
    let first = Server::with_porosity_champion().await;
    let second = first.start_another(NO_WORKERS);
    let mut events = PartEvents::default();
    let mut evaluations = BTreeSet::new();

    for seed in 0..JOBS {
        let mut random = random(seed, &[]);
        let job = Job::start(&first, format!("J{seed}")).await;

        for round in 0..ROUNDS_PER_JOB {
            let steps = draw_round(&mut random, &job);
            let servers = [&first, &second].into_iter().cycle();
            let requests = servers.zip(&steps);
            join_all(requests.map(|(server, step)| job.apply(server, step))).await;
            events.catch_up(&first).await;

            for (model, [name, _]) in job.parts.iter().zip(PART_NAMES) {
                let answer = first.get(&format!("parts/{name}?job={}", job.name)).await;
                let model = model.borrow();
                let expected = model.result();
                let context = format!("seed {seed}, round {round}, part {name}, after {steps:?}");

                // The service does not know a part until something has happened to it.
                if answer.status == 404 {
                    assert_eq!(expected, Part::default().result(), "{context}");
                    continue;
                }
                let result = answer.ok();
                assert_eq!(modelled_fields(&result), expected, "{context}");

                // Only a closed part has events.
                let last_event = events.last_results.get(&result["id"].as_i64().unwrap());
                if model.expected.is_some() {
                    assert_eq!(last_event, Some(&expected), "{context}");
                } else {
                    assert_eq!(last_event, None, "{context}");
                }
                evaluations.insert(expected["evaluation"].to_string());
            }
        }
    }
    assert_eq!(
        evaluations.len(),
        3,
        "the sequences must reach every evaluation"
    );
}

#[tokio::test]
async fn a_bad_frame_that_races_the_closing_of_its_part_is_in_the_last_event() {
    const PARTS: usize = 300;
    const PARTS_AT_ONCE: usize = 10;

    let first = Server::with_porosity_champion().await;
    let second = first.start_another(NO_WORKERS);
    let porous = porous_csv(1);
    let race = async |part: usize| {
        let predict_path = format!("porosity/predictions?part={part}");
        let close_path = format!("parts/{part}/close");
        let expected = json!({ "expected_frames": 1 });
        let (predicted, closed) = tokio::join!(
            first.post(&predict_path, porous.clone()),
            second.post_json(&close_path, &expected)
        );
        predicted.ok();
        closed.ok();
    };
    for start in (0..PARTS).step_by(PARTS_AT_ONCE) {
        join_all((start..start + PARTS_AT_ONCE).map(&race)).await;
    }

    let mut events = PartEvents::default();
    events.catch_up(&first).await;
    let last_results = events.last_results.values();
    let failed = last_results.filter(|result| result["evaluation"] == "NotOK");
    assert_eq!(failed.count(), PARTS);
}
