//! Emission of a real build, NIST's overhang part. Layers 1 to 160 train, and 161 to 200 test.
//!
//! The build's overheating has no labels, so the tests inject every fault into the signal.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::os::unix::fs::symlink;

use crate::support::series::READ_OPTIONS;
use crate::support::{Server, ValueExt, real_data};

const TEST_LAYERS: RangeInclusive<u32> = 161..=200;
/// A replay from this layer on gives the alarms 40 layers of history, which is more than they use.
const WARM_UP_LAYER: u32 = 121;

/// The layer and the kind of each alarm.
type Alarms = BTreeSet<(u32, String)>;

struct Nist {
    server: Server,
    /// Each layer's readings.
    layers: BTreeMap<u32, Vec<f32>>,
}

impl Nist {
    /// Starts a server with the whole build as the dataset `nist`, and a champion trained on it.
    async fn start() -> Self {
        let folder = real_data("nist-x4");
        let server = Server::start().await;
        symlink(folder.canonicalize().unwrap(), server.path("nist")).unwrap();
        let imported = server.run(&format!(
            "import emission nist nist/series.csv --parameters nist/parameters.csv {READ_OPTIONS}"
        ));
        assert_eq!(imported["layers"], 200);
        assert_eq!(imported["report"]["tally"]["dark"], 3933);
        server.run("train emission --dataset nist --promote");

        let mut layers = BTreeMap::<u32, Vec<f32>>::new();
        let mut series = csv::Reader::from_path(folder.join("series.csv")).unwrap();
        for row in series.deserialize() {
            let (layer, reading) = row.unwrap();
            layers.entry(layer).or_default().push(reading);
        }
        Self { server, layers }
    }

    /// Applies `fault` to each layer from `first_layer` on, and sends these layers through `watch`
    /// into a new dataset.
    async fn replay(
        &self,
        dataset: &str,
        first_layer: u32,
        fault: impl Fn(u32, &mut [f32]),
    ) -> Alarms {
        let server = &self.server;
        let layers = self.layers.range(first_layer..).map(|(&layer, readings)| {
            let mut readings = readings.clone();
            fault(layer, &mut readings);
            (layer, readings)
        });
        server.write_layers(dataset, layers);
        server.write("parameters.csv", server.read("nist/parameters.csv"));
        server.watch_until_idle(dataset, dataset, "--column emission=area_px");

        let alarms = server.raised_alarms(dataset).await.into_iter();
        alarms.map(|alarm| (alarm.layer, alarm.kind)).collect()
    }
}

fn scale(readings: &mut [f32], factor: f32) {
    for reading in readings {
        *reading = (*reading * factor).round();
    }
}

/// The test layers that have an alarm of this kind.
fn layers_with(alarms: &Alarms, wanted_kind: &str) -> Vec<u32> {
    alarms
        .iter()
        .filter(|(layer, kind)| TEST_LAYERS.contains(layer) && kind == wanted_kind)
        .map(|(layer, _)| *layer)
        .collect()
}

#[tokio::test]
#[ignore = "needs the real data in MELTWATCH_REAL_DATA"]
async fn the_default_model_forecasts_the_next_section_and_the_next_layer() {
    const MAX_PREVIEW_RMSE: f64 = 10.7;

    let Nist { server, .. } = Nist::start().await;
    for seed in 0..3 {
        let train = format!("train emission --dataset nist --set seed={seed} --promote");
        let metrics = server.run(&train)["metrics"].take();
        let metric = |name: &str| metrics[format!("test/{name}")].number();
        assert!(
            (metric("persistence_rmse") - 14.35).abs() < 0.01,
            "{metrics}"
        );
        assert!(metric("rmse") <= 9.9, "{metrics}");
        assert!((0.87..=0.93).contains(&metric("coverage")), "{metrics}");
        assert!(metric("preview/rmse") <= MAX_PREVIEW_RMSE, "{metrics}");
        assert!(
            (0.85..=0.95).contains(&metric("preview/coverage")),
            "{metrics}"
        );
    }

    // The previews that the server gives are as good as the run's metric says.
    let mut squared_errors = Vec::new();
    for layer in TEST_LAYERS {
        let preview = server.run(&format!("preview --dataset nist --part 1 --layer {layer}"));
        let bands = preview["sections"].array();
        let path = format!("datasets/nist/sections?layer={layer}");
        let sections = server.items(&path, 100).await;
        assert!(bands.len().abs_diff(sections.len()) <= 2, "layer {layer}");

        for (band, section) in bands.iter().zip(&sections) {
            let error = band["mean"].number() - section["mean"].number();
            squared_errors.push(error * error);
        }
    }
    let mean_square = squared_errors.iter().sum::<f64>() / squared_errors.len() as f64;
    assert!(mean_square.sqrt() <= MAX_PREVIEW_RMSE);
}

#[tokio::test]
#[ignore = "needs the real data in MELTWATCH_REAL_DATA"]
async fn watch_catches_injected_faults_and_leaves_untouched_layers_alone() {
    let nist = Nist::start().await;
    let untouched = nist.replay("untouched", 1, |_, _| {}).await;
    let false_alarms = untouched
        .iter()
        .filter(|(layer, _)| TEST_LAYERS.contains(layer));
    assert!(false_alarms.count() <= 1, "{untouched:?}");

    // An eighth of every fifth layer is 15% hotter.
    let bursts = |layer: u32, readings: &mut [f32]| {
        let length = readings.len();
        if TEST_LAYERS.contains(&layer) && layer.is_multiple_of(5) {
            scale(&mut readings[length / 2..][..length / 8], 1.15);
        }
    };
    let alarms = nist.replay("bursts", WARM_UP_LAYER, bursts).await;
    let hot = layers_with(&alarms, "hot");
    let caught = hot.iter().filter(|layer| layer.is_multiple_of(5)).count();
    assert!(caught >= 7, "{hot:?}");
    assert!(hot.len() - caught <= 1, "{hot:?}");

    // The top 20 layers are 15% hotter.
    let step = |layer: u32, readings: &mut [f32]| {
        scale(readings, if layer > 180 { 1.15 } else { 1.0 });
    };
    let alarms = nist.replay("step", WARM_UP_LAYER, step).await;
    let hot = layers_with(&alarms, "hot");
    let caught = hot.iter().filter(|&&layer| layer > 180).count();
    assert!(caught >= 18, "{alarms:?}");

    // Above layer 170, the signal rises by 1% in each layer.
    let drift = |layer: u32, readings: &mut [f32]| {
        scale(readings, 1.0 + 0.01 * layer.saturating_sub(170) as f32);
    };
    let alarms = nist.replay("drift", WARM_UP_LAYER, drift).await;
    let hot = layers_with(&alarms, "hot");
    assert!(
        hot.iter().any(|layer| (171..=178).contains(layer)),
        "{hot:?}"
    );
    assert!(hot.contains(&200), "{hot:?}");

    // A build is 25% hotter from its first layer on, so it has no healthy history.
    let all_hot = |_: u32, readings: &mut [f32]| scale(readings, 1.25);
    let alarms = nist.replay("hot", *TEST_LAYERS.start(), all_hot).await;
    assert_eq!(layers_with(&alarms, "hot"), TEST_LAYERS.collect::<Vec<_>>());

    // One layer is cold. In four others the sensor dies, sticks, saturates or weakens.
    let failures = |layer: u32, readings: &mut [f32]| {
        let middle = readings.len() / 2;
        match layer {
            165 => scale(readings, 0.4),
            175 => readings[middle..].fill(0.0),
            182 => readings[middle..].fill(230.0),
            189 => readings[middle..].fill(1023.0),
            196 => scale(&mut readings[middle..], 0.5),
            _ => {}
        }
    };
    let alarms = nist.replay("failures", WARM_UP_LAYER, failures).await;
    assert_eq!(layers_with(&alarms, "sensor"), [175, 182, 189, 196]);
    assert_eq!(layers_with(&alarms, "cold"), [165, 196]);
    // None of these adds a hot alarm.
    for layer in layers_with(&alarms, "hot") {
        assert!(untouched.contains(&(layer, "hot".into())), "{alarms:?}");
    }
}
