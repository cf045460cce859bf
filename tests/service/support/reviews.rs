//! Verdicts, findings and their dispositions.

use serde_json::{Value, json};

use super::{Answer, Client, ValueExt};

impl Client {
    /// Records a disposition of the verdict, alarm or layer at `finding_path`.
    pub async fn decide(&self, finding_path: &str, decision: &str) {
        let path = format!("{finding_path}/dispositions");
        let disposition = json!({ "decision": decision });
        self.post_json(&path, &disposition).await.ok();
    }

    /// Accepts the finding at `finding_path`, on condition that it is still the revision in `seen`.
    pub async fn accept_revision(&self, finding_path: &str, seen: &Value) -> Answer {
        let path = format!("{finding_path}/dispositions");
        let disposition = json!({ "decision": "accepted", "revision": seen["revision"] });
        self.post_json(&path, &disposition).await
    }
}

/// The alarms and layers in a list from `/findings`, as `POST /dispositions` takes them.
pub fn finding_references(findings: &[Value]) -> Vec<Value> {
    let mut references = Vec::new();
    for finding in findings {
        for (list, kind) in [("alarms", "alarm"), ("layers", "layer")] {
            for member in finding[list].array() {
                references.push(json!({
                    "finding": { kind: member["id"] },
                    "revision": member["revision"],
                }));
            }
        }
    }
    references
}

/// The path of the verdict that a prediction returned.
pub fn verdict_path(verdict: &Value) -> String {
    format!("porosity/predictions/{}", verdict["id"].string())
}
