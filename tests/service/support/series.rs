//! A made-up build of one part, as a camera would count it: beam-on readings at 2 kHz, without positions.

use rand::RngExt;
use serde_json::Value;

use super::{Answer, Server};

pub const READING: &str = "--column emission=area_px --sample-rate-hz 2000";
/// The same, as a query.
pub const READING_QUERY: &str = "column=emission%3Darea_px&sample_rate_hz=2000";
pub const PARAMETERS: &str = "part,power_w,speed_mm_s\n1,195,800\n";

/// Every other layer has a warm stretch, too mild to alarm while it is new. Every hundredth reading is the dark
/// start of a track.
pub fn readings(layer: u32) -> Vec<f32> {
    let mut random = meltwatch::learn::random(9, &[layer.into()]);
    let reading = |i: u32| {
        let is_warm = layer.is_multiple_of(2) && (600..700).contains(&i);
        let level = 230.0 + 20.0 * f32::from(is_warm) + random.random_range(-60.0..60.0_f32);
        if i.is_multiple_of(100) {
            0.0
        } else {
            level.round()
        }
    };
    (0..1000).map(reading).collect()
}

pub fn scaled(readings: &[f32], factor: f32) -> Vec<f32> {
    readings
        .iter()
        .map(|reading| (reading * factor).round())
        .collect()
}

/// One layer's file.
pub fn text(readings: &[f32]) -> String {
    readings
        .iter()
        .fold("area_px\n".to_owned(), |text, reading| {
            text + &format!("{reading}\n")
        })
}

impl Server {
    /// Writes `layers` as `folder/1/layerN.csv`, and `parameters.csv` beside the folder.
    pub fn write_layers(&self, folder: &str, layers: impl IntoIterator<Item = (u32, Vec<f32>)>) {
        self.write("parameters.csv", PARAMETERS);
        for (layer, readings) in layers {
            self.write(&format!("{folder}/1/layer{layer}.csv"), text(&readings));
        }
    }

    /// Sends a whole layer in place of whatever the dataset had of it.
    pub async fn send_layer(
        &self,
        dataset: &str,
        part: &str,
        layer: u32,
        readings: &[f32],
        ends: bool,
    ) -> Answer {
        let path = format!(
            "datasets/{dataset}/parts/{part}/layers/{layer}/readings?offset=0&replace=true&end={ends}"
        );
        self.post(&path, text(readings)).await
    }

    /// Watches `folder` until it is idle, and returns what was printed.
    #[track_caller]
    pub fn replay(&self, folder: &str, dataset: &str, options: &str) -> String {
        let line = format!(
            "watch {folder} --dataset {dataset} --parameters parameters.csv --until-idle-s 0.1 {options}"
        );
        let output = self.command(line.trim()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(
            output.status.success(),
            "{printed}{}",
            String::from_utf8_lossy(&output.stderr)
        );
        printed
    }

    /// The layer, kind and cause of each alarm that a dataset's streams have raised, from the bottom up.
    pub async fn raised(&self, dataset: &str) -> Vec<(u32, String, String)> {
        let brief = |alarm: &Value| {
            let word = |field: &str| alarm[field].as_str().unwrap().to_owned();
            (
                alarm["layer"].as_u64().unwrap() as u32,
                word("kind"),
                word("cause"),
            )
        };
        let mut alarms: Vec<_> = self
            .items(&format!("alarms?dataset={dataset}"), 1000)
            .await
            .iter()
            .map(brief)
            .collect();
        alarms.sort();
        alarms
    }
}
