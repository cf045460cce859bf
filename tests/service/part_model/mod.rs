//! Random sequences of all that can happen to a part, against a plain model of the manual's rule.
//!
//! Each round sends a few commands at once, through two servers. Those of a round have different targets, so the
//! order in which they commit does not matter to the model. After each round, every result and every last `part`
//! event must agree with it. A deadlock would fail its request.

mod model;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use meltwatch::learn::{Random, random};
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use reqwest::Method;
use serde_json::{Value, json};

use self::model::{Frame, FrameKey, LayerKey, Part, State};
use crate::support::frames::{bare, frame};
use crate::support::series::{READING_QUERY, readings, scaled};
use crate::support::{Answer, Server};

const JOBS: u64 = 12;
const ROUNDS: usize = 30;
/// Each part's spellings. Only the second has a limit, so the first's lowest layer is not monitored.
const PARTS: [[&str; 2]; 2] = [["1", "01"], ["2", "Part_2"]];
const PLATE: &str = "part,power_w,speed_mm_s,limit\n1,195,800,\n2,195,800,300\n";

#[derive(Clone, Debug)]
enum Command {
    SendFrame(FrameKey),
    DecideFrame(FrameKey, bool),
    Inspect(FrameKey, Option<&'static str>),
    /// Its readings are multiplied by the factor. Without one it is empty.
    SendLayer {
        layer: u32,
        factor: Option<f32>,
        ends: bool,
    },
    DeleteLayer(u32),
    DecideEmission(bool),
    DeleteDataset,
    Close(Option<usize>, Option<usize>),
}

impl Command {
    fn draw(random: &mut Random, part: &Part) -> Self {
        let known = part.frames.keys().copied().choose(random);
        let accepts = random.random_bool(0.85);
        let layer = random.random_range(1..=4);
        match (random.random_range(0..20), known) {
            (0..=3, Some(key)) => Self::DecideFrame(key, accepts),
            (4..=5, Some(key)) => Self::Inspect(
                key,
                *[Some("bad"), Some("good"), Some("good"), None]
                    .choose(random)
                    .unwrap(),
            ),
            (6..=10, _) => {
                let factor = *[Some(1.0), Some(1.0), Some(1.0), Some(1.5), None]
                    .choose(random)
                    .unwrap();
                Self::SendLayer {
                    layer,
                    factor,
                    ends: factor.is_none() || random.random_bool(0.85),
                }
            }
            (11, _) if random.random_bool(0.3) => Self::DeleteDataset,
            (11, _) => Self::DeleteLayer(layer),
            (12..=15, _) => Self::DecideEmission(accepts),
            (16..=17, _) => {
                let (frames, layers) = *[(Some(1), None), (None, Some(2)), (Some(2), Some(1))]
                    .choose(random)
                    .unwrap();
                Self::Close(frames, layers)
            }
            _ => Self::SendFrame((
                random.random_range(0..2),
                *[0, 0, 1, 2].choose(random).unwrap(),
                random.random_bool(0.15),
            )),
        }
    }

    /// What it changes. Frames may be sent at any time, even the same one twice at once.
    fn targets(&self, part: usize) -> Vec<String> {
        match self {
            Self::SendFrame(_) => Vec::new(),
            Self::DecideFrame(key, _) | Self::Inspect(key, _) => {
                vec![format!("frame {key:?} of {part}")]
            }
            Self::SendLayer { .. } | Self::DeleteLayer(_) | Self::DecideEmission(_) => {
                vec![format!("emission of {part}")]
            }
            Self::DeleteDataset => (0..PARTS.len())
                .map(|part| format!("emission of {part}"))
                .collect(),
            Self::Close(..) => vec![format!("closing of {part}")],
        }
    }
}

/// One job: the models of its parts, and the dataset that its layers go to.
struct Job {
    name: String,
    parts: [RefCell<Part>; 2],
    dataset: RefCell<String>,
    files: [String; 3],
}

impl Job {
    async fn open_dataset(&self, server: &Server) {
        *self.dataset.borrow_mut() += "x";
        let path = format!(
            "datasets/{}/parts?job={}&{READING_QUERY}",
            self.dataset.borrow(),
            self.name
        );
        Answer::to(server.request(Method::PUT, &path).body(PLATE))
            .await
            .ok();
    }

    async fn perform(&self, server: &Server, index: usize, spelling: &str, command: Command) {
        let part = &self.parts[index];
        let dataset = self.dataset.borrow().clone();
        let verdict_of =
            |key: &FrameKey| format!("porosity/predictions/{}", part.borrow().frames[key].verdict);
        match command {
            Command::SendFrame(key @ (place, file, is_trial)) => {
                let path = format!(
                    "porosity/predictions?job={}&part={spelling}&layer={place}&trial={is_trial}",
                    self.name
                );
                let verdict = server.post(&path, self.files[file].clone()).await.ok();
                let [id, label] =
                    ["id", "label"].map(|field| verdict[field].as_str().unwrap().to_owned());
                let mut part = part.borrow_mut();
                let frame = part.frames.entry(key).or_insert(Frame {
                    verdict: id.clone(),
                    label,
                    ..Frame::default()
                });
                // A repeat stands for its original. Trials are not matched, so the model keeps to the first.
                if !is_trial {
                    frame.verdict = id;
                }
            }
            Command::DecideFrame(key, accepts) => {
                server
                    .send(
                        Method::POST,
                        &format!("{}/dispositions", verdict_of(&key)),
                        ruling(accepts),
                    )
                    .await
                    .ok();
                let mut part = part.borrow_mut();
                let frame = part.frames.get_mut(&key).unwrap();
                frame.decision = Some(accepts);
                frame.is_decided_since_ct = true;
            }
            Command::Inspect(key, label) => {
                server
                    .send(
                        Method::PUT,
                        &format!("{}/label", verdict_of(&key)),
                        json!({ "label": label }),
                    )
                    .await
                    .ok();
                let mut part = part.borrow_mut();
                let frame = part.frames.get_mut(&key).unwrap();
                frame.is_decided_since_ct &= frame.ct == label;
                frame.ct = label;
            }
            Command::SendLayer {
                layer,
                factor,
                ends,
            } => {
                let values =
                    factor.map_or_else(Vec::new, |factor| scaled(&readings(layer), factor));
                let answer = server
                    .send_layer(&dataset, spelling, layer, &values, ends)
                    .await;
                // An empty file cannot replace readings.
                if !(factor.is_none() && answer.status == 422) {
                    take_receipt(&mut part.borrow_mut(), (dataset, layer), &answer.ok());
                }
            }
            Command::DeleteLayer(layer) => {
                let path = format!("datasets/{dataset}/parts/{spelling}/layers/{layer}/readings");
                let answer = server.send(Method::DELETE, &path, Value::Null).await;
                if answer.status != 404 {
                    answer.ok();
                    part.borrow_mut()
                        .set_layer((dataset, layer), State::Deleted);
                }
            }
            Command::DecideEmission(accepts) => {
                self.decide_emission(server, index, spelling, accepts).await
            }
            Command::DeleteDataset => {
                server
                    .send(Method::DELETE, &format!("datasets/{dataset}"), Value::Null)
                    .await
                    .ok();
                for part in &self.parts {
                    let mut part = part.borrow_mut();
                    for layer in part
                        .layers
                        .values_mut()
                        .filter(|layer| layer.state == State::Open)
                    {
                        layer.state = State::Deleted;
                    }
                }
                self.open_dataset(server).await;
            }
            Command::Close(frames, layers) => {
                let (frames, layers) = part.borrow().closed.unwrap_or((frames, layers));
                let expected = json!({ "expected_frames": frames, "expected_layers": layers });
                server
                    .send(
                        Method::POST,
                        &format!("parts/{spelling}/close?job={}", self.name),
                        expected,
                    )
                    .await
                    .ok();
                part.borrow_mut().closed = Some((frames, layers));
            }
        }
    }

    /// Decides all of a part's alarms and unmonitored layers at once.
    async fn decide_emission(&self, server: &Server, index: usize, spelling: &str, accepts: bool) {
        let mut seen = Vec::new();
        for finding in server
            .items(&format!("findings?job={}&part={spelling}", self.name), 10)
            .await
        {
            for (list, kind) in [("alarms", "alarm"), ("layers", "layer")] {
                let members = finding[list].as_array().unwrap().iter();
                seen.extend(members.map(
                    |member| json!({ "finding": { kind: member["id"] }, "revision": member["revision"] }),
                ));
            }
        }
        if !seen.is_empty() {
            let mut ruling = ruling(accepts);
            ruling["findings"] = seen.into();
            server.send(Method::POST, "dispositions", ruling).await.ok();
        }
        let mut part = self.parts[index].borrow_mut();
        for alarm in part.alarms.values_mut() {
            alarm.decision = Some(accepts);
            alarm.was_ever_decided = true;
        }
        for layer in part
            .layers
            .values_mut()
            .filter(|layer| layer.state == State::Unmonitored || layer.decision.is_some())
        {
            layer.decision = Some(accepts);
        }
    }
}

fn ruling(accepts: bool) -> Value {
    json!({ "decision": if accepts { "accepted" } else { "rejected" } })
}

/// What raises an alarm, and what can be monitored, is not the part's rule. The model takes the receipt's word.
fn take_receipt(part: &mut Part, key: LayerKey, receipt: &Value) {
    let place = |alarm: &Value| {
        (
            key.clone(),
            format!("{} {}", alarm["section"], alarm["cause"]),
        )
    };
    let raised: BTreeSet<_> = receipt["alarms"]
        .as_array()
        .unwrap()
        .iter()
        .map(place)
        .collect();
    if receipt["ended"] == true {
        part.alarms.retain(|place, alarm| {
            place.0 != key || alarm.was_ever_decided || raised.contains(place)
        });
    }
    for alarm in receipt["alarms"].as_array().unwrap() {
        part.alarms
            .entry(place(alarm))
            .or_default()
            .measure(&alarm["peak"], &alarm["cleared_section"]);
    }
    let state = if receipt["ended"] == false {
        State::Open
    } else if receipt["monitoring"]["by"] != "none" {
        State::Monitored
    } else if receipt["sections"] != json!([]) && part.can_be_first(&key) {
        State::First
    } else {
        State::Unmonitored
    };
    part.set_layer(key, state);
}

/// The fields of a result that the model gives.
fn brief(result: &Value) -> Value {
    let counts = [
        "frames",
        "alarms",
        "layers",
        "monitored_layers",
        "open_pores",
        "rejected",
    ];
    let counts = counts.map(|name| (name, result["counts"][name].clone()));
    [("evaluation", result["evaluation"].clone())]
        .into_iter()
        .chain(counts)
        .collect()
}

#[tokio::test]
async fn results_and_last_events_follow_the_manuals_rule_whatever_happens_at_once() {
    let first = Server::with_champion().await;
    let servers = [&first, &first.another(&["--workers", "0"])];
    let mut evaluations = BTreeSet::new();
    let mut last_events = BTreeMap::new();
    let mut after = json!(0);
    for seed in 0..JOBS {
        let mut random = random(seed, &[]);
        let files = [bare(&frame(false, 0)), bare(&frame(true, 1)), "0".into()];
        let job = Job {
            name: format!("J{seed}"),
            parts: Default::default(),
            dataset: format!("d{seed}").into(),
            files,
        };
        job.open_dataset(&first).await;
        for round in 0..ROUNDS {
            let mut targets = BTreeSet::new();
            let mut commands = Vec::new();
            for _ in 0..random.random_range(1..=6) {
                let index = random.random_range(0..PARTS.len());
                let command = Command::draw(&mut random, &job.parts[index].borrow());
                if command
                    .targets(index)
                    .into_iter()
                    .all(|target| targets.insert(target))
                {
                    commands.push((index, *PARTS[index].choose(&mut random).unwrap(), command));
                }
            }
            let sent = commands.iter().cloned().zip(servers.iter().cycle());
            join_all(sent.map(|((index, spelling, command), server)| {
                job.perform(server, index, spelling, command)
            }))
            .await;

            for event in first
                .items(&format!("events?kind=part&after={after}"), 1000)
                .await
            {
                after = event["id"].clone();
                last_events.insert(event["data"]["id"].as_i64(), brief(&event["data"]));
            }
            for (part, [name, _]) in job.parts.iter().zip(PARTS) {
                let answer = first.get(&format!("parts/{name}?job={}", job.name)).await;
                let expected = part.borrow().result();
                let context =
                    format!("seed {seed}, round {round}, part {name}, after {commands:?}");
                if answer.status == 404 {
                    assert_eq!(expected, Part::default().result(), "{context}");
                    continue;
                }
                let result = answer.ok();
                assert_eq!(brief(&result), expected, "{context}");
                assert_eq!(
                    last_events.get(&result["id"].as_i64()),
                    part.borrow().closed.and(Some(&expected)),
                    "{context}"
                );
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
    let first = Server::with_champion().await;
    let second = first.another(&["--workers", "0"]);
    let porous = bare(&frame(true, 1));
    let race = async |part: usize| {
        let judge = format!("porosity/predictions?part={part}");
        let close = format!("parts/{part}/close");
        let (judged, closed) = tokio::join!(
            first.post(&judge, porous.clone()),
            second.send(Method::POST, &close, json!({ "expected_frames": 1 }))
        );
        judged.ok();
        closed.ok();
    };
    for wave in 0..30 {
        join_all((10 * wave..10 * wave + 10).map(&race)).await;
    }
    let events = first.items("events?kind=part", 1000).await;
    let last: BTreeMap<String, &Value> = events
        .iter()
        .map(|event| {
            (
                event["data"]["part"].to_string(),
                &event["data"]["evaluation"],
            )
        })
        .collect();
    assert_eq!(
        last.values()
            .filter(|evaluation| ***evaluation == "NotOK")
            .count(),
        300
    );
}
