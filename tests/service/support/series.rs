//! A made-up build of one part, whose signal is the melt pool's area in a camera's pixels. The
//! readings come at 2 kHz, only while the beam is on, and have no positions.

use std::ops::{Range, RangeInclusive};

use rand::RngExt;
use serde_json::Value;

use super::{Answer, Client, Server, ValueExt};

/// The command-line options that say how to read this build's files.
pub const READ_OPTIONS: &str = "--column emission=area_px --sample-rate-hz 2000";
/// [`READ_OPTIONS`] as a query string.
pub const READ_QUERY: &str = "column=emission%3Darea_px&sample_rate_hz=2000";
/// The build's parameter table.
pub const PARAMETERS: &str = "part,power_w,speed_mm_s\n1,195,800\n";

const LAYER_READINGS: u32 = 1000;
const TRACK_READINGS: u32 = 100;
const MEAN_AREA_PX: f32 = 230.0;
const NOISE_PX: f32 = 60.0;
/// These readings of every even layer are warmer than the rest.
const WARM_READINGS: Range<u32> = 600..700;
/// This is too little to raise an alarm, even in the first layers that have it.
const WARM_RISE_PX: f32 = 20.0;

/// The readings of a healthy layer. The first reading of each track is dark.
pub fn readings(layer: u32) -> Vec<f32> {
    let mut random = meltwatch::learn::random(9, &[layer.into()]);
    let reading = |index: u32| {
        let is_warm = layer.is_multiple_of(2) && WARM_READINGS.contains(&index);
        let rise = if is_warm { WARM_RISE_PX } else { 0.0 };
        let noise = random.random_range(-NOISE_PX..NOISE_PX);
        if index.is_multiple_of(TRACK_READINGS) {
            0.0
        } else {
            (MEAN_AREA_PX + rise + noise).round()
        }
    };
    (0..LAYER_READINGS).map(reading).collect()
}

/// The readings times `factor`, in whole pixels.
pub fn scaled(readings: &[f32], factor: f32) -> Vec<f32> {
    readings
        .iter()
        .map(|reading| (reading * factor).round())
        .collect()
}

/// The contents of a layer's file.
pub fn layer_csv(readings: &[f32]) -> String {
    let mut csv = "area_px\n".to_owned();
    for reading in readings {
        csv += &format!("{reading}\n");
    }
    csv
}

/// What the tests compare of an alarm.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Alarm {
    pub layer: u32,
    pub kind: String,
    pub cause: String,
}

impl Server {
    /// Writes each layer's readings to `folder/1/layerN.csv`, and `parameters.csv` beside `folder`.
    pub fn write_layers(&self, folder: &str, layers: impl IntoIterator<Item = (u32, Vec<f32>)>) {
        self.write("parameters.csv", PARAMETERS);
        for (layer, readings) in layers {
            let name = format!("{folder}/1/layer{layer}.csv");
            self.write(&name, layer_csv(&readings));
        }
    }

    /// Does the same as [`Self::write_layers`], with each layer's healthy [`readings`].
    pub fn write_healthy_layers(&self, folder: &str, layers: RangeInclusive<u32>) {
        self.write_layers(folder, layers.map(|layer| (layer, readings(layer))));
    }

    /// Imports a folder that [`Self::write_layers`] wrote.
    #[track_caller]
    pub fn import_layers(&self, dataset: &str, folder: &str) -> Value {
        self.run(&format!(
            "import emission {dataset} {folder} --parameters parameters.csv {READ_OPTIONS}"
        ))
    }

    /// Runs `watch` on `folder` until nothing changes there, and returns what it printed.
    #[track_caller]
    pub fn watch_until_idle(&self, folder: &str, dataset: &str, options: &str) -> String {
        let line = format!(
            "watch {folder} --dataset {dataset} --parameters parameters.csv --until-idle-s 0.1 \
             {options}"
        );
        let output = self.command(&line).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{printed}{errors}");
        printed
    }

    /// The alarms that a dataset's streams have raised, from the lowest layer up.
    pub async fn raised_alarms(&self, dataset: &str) -> Vec<Alarm> {
        let path = format!("alarms?dataset={dataset}");
        let mut alarms = Vec::new();
        for alarm in self.items(&path, 1000).await {
            alarms.push(Alarm {
                layer: alarm["layer"].as_u64().unwrap() as u32,
                kind: alarm["kind"].string().to_owned(),
                cause: alarm["cause"].string().to_owned(),
            });
        }
        alarms.sort();
        alarms
    }
}

impl Client {
    /// Streams a whole layer and ends it. This replaces what the dataset had of that layer.
    pub async fn send_layer(
        &self,
        dataset: &str,
        part: &str,
        layer: u32,
        readings: &[f32],
    ) -> Answer {
        let path = replace_layer_path(dataset, part, layer) + "&end=true";
        self.post(&path, layer_csv(readings)).await
    }

    /// Does the same as [`Self::send_layer`], but does not end the layer.
    pub async fn send_open_layer(
        &self,
        dataset: &str,
        part: &str,
        layer: u32,
        readings: &[f32],
    ) -> Answer {
        let path = replace_layer_path(dataset, part, layer) + "&end=false";
        self.post(&path, layer_csv(readings)).await
    }
}

fn replace_layer_path(dataset: &str, part: &str, layer: u32) -> String {
    format!("datasets/{dataset}/parts/{part}/layers/{layer}/readings?offset=0&replace=true")
}
