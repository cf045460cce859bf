//! Applies each command twice: to a server through its API, and to the model.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::command::{Command, LayerUpload};
use super::model::{
    AlarmKey, Decision, ExpectedCounts, Frame, FrameFile, FrameKey, LayerKey, LayerState, Part,
};
use crate::support::frames::{BLANK_CSV, good_csv, porous_csv};
use crate::support::reviews::finding_references;
use crate::support::series::{READ_QUERY, readings, scaled};
use crate::support::{Server, ValueExt};

/// Only part 2 has a limit, so nothing can monitor the lowest layer of part 1.
const PARAMETERS: &str = "part,power_w,speed_mm_s,limit\n1,195,800,\n2,195,800,300\n";

/// A command for one part.
#[derive(Debug)]
pub struct Step {
    /// The index in [`Job::parts`].
    pub part: usize,
    /// How the request spells the part's name.
    pub part_name: &'static str,
    pub command: Command,
}

/// A print job of two parts.
///
/// The steps of a round run concurrently on one thread, and share the job. None of them may hold a
/// borrow of a part across an `await`.
pub struct Job {
    pub name: String,
    pub parts: [RefCell<Part>; 2],
    /// How many of the job's datasets have been deleted. It gives each dataset a new name.
    deleted_datasets: Cell<u32>,
    good_csv: String,
    porous_csv: String,
}

impl Job {
    /// Creates the job's first dataset.
    pub async fn start(server: &Server, name: String) -> Self {
        let job = Self {
            name,
            parts: Default::default(),
            deleted_datasets: Cell::new(0),
            good_csv: good_csv(0),
            porous_csv: porous_csv(1),
        };
        job.create_dataset(server).await;
        job
    }

    pub async fn apply(&self, server: &Server, step: &Step) {
        let part = PartOnServer {
            server,
            job: self,
            name: step.part_name,
            model: &self.parts[step.part],
        };
        match step.command {
            Command::SendFrame(key) => part.send_frame(key).await,
            Command::DecideFrame(key, decision) => part.decide_frame(key, decision).await,
            Command::SetCtLabel(key, label) => part.set_ct_label(key, label).await,
            Command::SendLayer(upload) => part.send_layer(upload).await,
            Command::DeleteLayer(number) => part.delete_layer(number).await,
            Command::DecideEmission(decision) => part.decide_emission(decision).await,
            Command::DeleteDataset => self.replace_dataset(server).await,
            Command::Close(expected) => part.close(expected).await,
        }
    }

    /// The name of the dataset to which layers are sent now.
    fn dataset(&self) -> String {
        format!("{}-{}", self.name, self.deleted_datasets.get())
    }

    async fn create_dataset(&self, server: &Server) {
        let dataset = self.dataset();
        let path = format!("datasets/{dataset}/parts?job={}&{READ_QUERY}", self.name);
        server.put(&path, PARAMETERS).await.ok();
    }

    async fn replace_dataset(&self, server: &Server) {
        let path = format!("datasets/{}", self.dataset());
        server.delete(&path).await.ok();

        // The record of a layer that has ended outlives its dataset.
        for part in &self.parts {
            for layer in part.borrow_mut().layers.values_mut() {
                if layer.state == LayerState::Open {
                    layer.state = LayerState::Deleted;
                }
            }
        }

        self.deleted_datasets.update(|count| count + 1);
        self.create_dataset(server).await;
    }

    fn frame_csv(&self, file: FrameFile) -> &str {
        match file {
            FrameFile::Good => &self.good_csv,
            FrameFile::Porous => &self.porous_csv,
            FrameFile::Blank => BLANK_CSV,
        }
    }
}

/// One part as one step addresses it: through one server, and with one spelling of its name.
struct PartOnServer<'a> {
    server: &'a Server,
    job: &'a Job,
    name: &'a str,
    model: &'a RefCell<Part>,
}

impl PartOnServer<'_> {
    async fn send_frame(&self, key: FrameKey) {
        let path = format!(
            "porosity/predictions?job={}&part={}&layer={}&trial={}",
            self.job.name, self.name, key.layer, key.is_trial
        );
        let csv = self.job.frame_csv(key.file);
        let verdict = self.server.post(&path, csv).await.ok();
        let verdict_id = verdict["id"].string();

        let mut model = self.model.borrow_mut();
        let frame = model.frames.entry(key).or_insert(Frame {
            verdict_id: verdict_id.to_owned(),
            label: verdict["label"].string().to_owned(),
            ..Frame::default()
        });
        // The service treats the id of a repeat like that of its original, so later commands use
        // the latest id. It does not detect repeats of a trial, so a trial keeps its first id.
        if !key.is_trial {
            frame.verdict_id = verdict_id.to_owned();
        }
    }

    async fn decide_frame(&self, key: FrameKey, decision: Decision) {
        let path = self.verdict_path(key);
        self.server.decide(&path, api_name(decision)).await;

        let mut model = self.model.borrow_mut();
        let frame = model.frames.get_mut(&key).unwrap();
        frame.decision = Some(decision);
        frame.is_decided_since_ct = true;
    }

    async fn set_ct_label(&self, key: FrameKey, label: Option<&'static str>) {
        let path = format!("{}/label", self.verdict_path(key));
        let ct_result = json!({ "label": label });
        self.server.put_json(&path, &ct_result).await.ok();

        let mut model = self.model.borrow_mut();
        let frame = model.frames.get_mut(&key).unwrap();
        if frame.ct_label != label {
            frame.ct_label = label;
            frame.is_decided_since_ct = false;
        }
    }

    async fn send_layer(&self, upload: LayerUpload) {
        let number = upload.number;
        let dataset = self.job.dataset();
        let values = match upload.factor {
            Some(factor) => scaled(&readings(number), factor),
            None => Vec::new(),
        };
        let answer = if upload.ends {
            self.server
                .send_layer(&dataset, self.name, number, &values)
                .await
        } else {
            self.server
                .send_open_layer(&dataset, self.name, number, &values)
                .await
        };

        // The service refuses to replace readings with an empty file.
        if values.is_empty() && answer.status == 422 {
            return;
        }
        let key = LayerKey { dataset, number };
        record_receipt(&mut self.model.borrow_mut(), key, &answer.ok());
    }

    async fn delete_layer(&self, number: u32) {
        let dataset = self.job.dataset();
        let name = self.name;
        let path = format!("datasets/{dataset}/parts/{name}/layers/{number}/readings");
        let answer = self.server.delete(&path).await;
        if answer.status == 404 {
            return;
        }
        answer.ok();

        let key = LayerKey { dataset, number };
        self.model.borrow_mut().set_layer(key, LayerState::Deleted);
    }

    async fn decide_emission(&self, decision: Decision) {
        let path = format!("findings?job={}&part={}", self.job.name, self.name);
        let findings = finding_references(&self.server.items(&path, 10).await);
        if !findings.is_empty() {
            let request = json!({ "decision": api_name(decision), "findings": findings });
            self.server.post_json("dispositions", &request).await.ok();
        }

        let mut model = self.model.borrow_mut();
        for alarm in model.alarms.values_mut() {
            alarm.decision = Some(decision);
            alarm.was_ever_decided = true;
        }
        for layer in model.layers.values_mut() {
            let is_finding = layer.state == LayerState::Unmonitored || layer.decision.is_some();
            if is_finding {
                layer.decision = Some(decision);
            }
        }
    }

    async fn close(&self, expected: ExpectedCounts) {
        // A part that is closed again keeps its counts, since the service may refuse other ones.
        let expected = self.model.borrow().expected.unwrap_or(expected);
        let path = format!("parts/{}/close?job={}", self.name, self.job.name);
        let request = json!({
            "expected_frames": expected.frames,
            "expected_layers": expected.layers,
        });
        self.server.post_json(&path, &request).await.ok();

        self.model.borrow_mut().expected = Some(expected);
    }

    fn verdict_path(&self, key: FrameKey) -> String {
        let model = self.model.borrow();
        format!("porosity/predictions/{}", model.frames[&key].verdict_id)
    }
}

fn api_name(decision: Decision) -> &'static str {
    match decision {
        Decision::Accepted => "accepted",
        Decision::Rejected => "rejected",
    }
}

/// Copies a layer's alarms and state from the answer to its upload into the model.
///
/// What raises an alarm, and which layers can be monitored, is outside the rule under test. So the
/// model trusts the service about both.
fn record_receipt(part: &mut Part, layer: LayerKey, receipt: &Value) {
    let alarms = receipt["alarms"].array();
    let key_of = |alarm: &Value| AlarmKey {
        layer: layer.clone(),
        section: alarm["section"].as_u64().unwrap(),
        cause: alarm["cause"].string().to_owned(),
    };

    // When a layer ends, those of its earlier alarms that were not raised again are withdrawn,
    // unless the part is closed.
    if receipt["ended"] == true && part.expected.is_none() {
        let raised: BTreeSet<AlarmKey> = alarms.iter().map(key_of).collect();
        part.alarms.retain(|key, alarm| {
            key.layer != layer || alarm.was_ever_decided || raised.contains(key)
        });
    }
    for alarm in alarms {
        let recorded = part.alarms.entry(key_of(alarm)).or_default();
        recorded.update(&alarm["peak"], &alarm["cleared_section"]);
    }

    let state = if receipt["ended"] == false {
        LayerState::Open
    } else if receipt["monitoring"]["by"] != "none" {
        LayerState::Monitored
    } else if receipt["sections"] != json!([]) && part.can_be_first(layer.number) {
        LayerState::First
    } else {
        LayerState::Unmonitored
    };
    part.set_layer(layer, state);
}
