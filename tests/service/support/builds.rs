//! Small simulated builds.

use serde_json::Value;

use super::Server;

pub const SENSOR: &str = "sensors/2Pyrometer/pyrometer1";
/// Short sections give a small part enough of them.
pub const CUTTING: &str = "--section-readings 250";

impl Server {
    /// Writes a job folder of two 4 mm parts.
    pub fn simulate(&self, folder: &str, options: &str) -> Value {
        self.run(&format!(
            "simulate build {folder} --parts 2 --size-mm 4 {options}"
        ))
    }

    pub fn import_build(&self, dataset: &str, folder: &str) -> Value {
        self.run(&format!(
            "import emission {dataset} {folder} --parameters {folder}/parameters.csv {CUTTING}"
        ))
    }

    /// With the dataset `build`, and an emission champion trained on it.
    pub async fn with_forecaster() -> Self {
        let server = Self::start().await;
        server.simulate("build", "--layers 20 --episode-rate 0.15");
        server.import_build("build", "build");
        server.run(
            "train emission --dataset build --set fit.epochs=4 --set hidden_units=8 --promote",
        );
        server
    }

    pub async fn sections(&self, dataset: &str) -> Vec<Value> {
        self.items(&format!("datasets/{dataset}/sections"), 777)
            .await
    }
}

/// Whether two lists are equal, but for the rounding that batch sizes cause in forecasts.
#[track_caller]
pub fn assert_alike(found: &Value, expected: &Value) {
    match (found, expected) {
        (Value::Array(found), Value::Array(expected)) => {
            assert_eq!(found.len(), expected.len());
            found
                .iter()
                .zip(expected)
                .for_each(|(found, expected)| assert_alike(found, expected));
        }
        (Value::Object(found), Value::Object(expected)) => expected
            .iter()
            .for_each(|(key, expected)| assert_alike(&found[key], expected)),
        (Value::Number(a), Value::Number(b)) => {
            assert!(
                (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-3,
                "{a} is not {b}"
            )
        }
        _ => assert_eq!(found, expected),
    }
}
