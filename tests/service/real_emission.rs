//! Emission on a real build: NIST's overhang part, trained on layers 1 to 160 and tested on 161 to 200.
//!
//! Nobody labelled its overheating, so every fault here is injected, by multiplying the signal.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::series::READING;
use crate::support::{Server, real_data};

const TESTED: std::ops::RangeInclusive<u32> = 161..=200;

struct Nist {
    server: Server,
    layers: BTreeMap<u32, Vec<f32>>,
}

impl Nist {
    /// With the whole build as the dataset `nist`, and a champion trained on it.
    async fn start() -> Self {
        let folder = real_data("nist-x4");
        let server = Server::start().await;
        std::os::unix::fs::symlink(folder.canonicalize().unwrap(), server.path("nist")).unwrap();
        let imported = server.run(&format!(
            "import emission nist nist/series.csv --parameters nist/parameters.csv {READING}"
        ));
        assert_eq!(
            [&imported["layers"], &imported["report"]["tally"]["dark"]],
            [200, 3933]
        );
        server.run("train emission --dataset nist --promote");

        let mut layers = BTreeMap::<u32, Vec<f32>>::new();
        for row in csv::Reader::from_path(folder.join("series.csv"))
            .unwrap()
            .deserialize()
        {
            let (layer, reading) = row.unwrap();
            layers.entry(layer).or_default().push(reading);
        }
        Self { server, layers }
    }

    /// Replays the layers from `first` on through `watch`, and returns the layer and kind of each alarm.
    async fn replay(
        &self,
        name: &str,
        first: u32,
        fault: impl Fn(u32, &mut [f32]),
    ) -> BTreeSet<(u32, String)> {
        let layers = self.layers.range(first..).map(|(&layer, readings)| {
            let mut readings = readings.clone();
            fault(layer, &mut readings);
            (layer, readings)
        });
        self.server.write_layers(name, layers);
        std::fs::copy(
            self.server.path("nist/parameters.csv"),
            self.server.path("parameters.csv"),
        )
        .unwrap();
        self.server.replay(name, name, "--column emission=area_px");
        self.server
            .raised(name)
            .await
            .into_iter()
            .map(|(layer, kind, _)| (layer, kind))
            .collect()
    }
}

fn scale(readings: &mut [f32], factor: f32) {
    readings
        .iter_mut()
        .for_each(|reading| *reading = (*reading * factor).round());
}

fn layers_with(alarms: &BTreeSet<(u32, String)>, kind: &str) -> Vec<u32> {
    alarms
        .iter()
        .filter(|(layer, own)| TESTED.contains(layer) && own == kind)
        .map(|(layer, _)| *layer)
        .collect()
}

#[tokio::test]
#[ignore = "needs the real data in MELTWATCH_REAL_DATA"]
async fn the_default_model_forecasts_the_next_section_and_the_next_layer() {
    let Nist { server, .. } = Nist::start().await;
    for seed in 0..3 {
        let metrics = server.run(&format!(
            "train emission --dataset nist --set seed={seed} --promote"
        ))["metrics"]
            .take();
        let metric = |name: &str| metrics[format!("test/{name}")].as_f64().unwrap();
        assert!(
            (metric("persistence_rmse") - 14.35).abs() < 0.01,
            "{metrics}"
        );
        assert!(
            metric("rmse") <= 9.9 && (0.87..=0.93).contains(&metric("coverage")),
            "{metrics}"
        );
        assert!(
            metric("preview/rmse") <= 10.7 && (0.85..=0.95).contains(&metric("preview/coverage")),
            "{metrics}"
        );
    }

    let mut squares = Vec::new();
    for layer in TESTED {
        let preview = server.run(&format!("preview --dataset nist --part 1 --layer {layer}"));
        let bands = preview["sections"].as_array().unwrap();
        let sections = server
            .items(&format!("datasets/nist/sections?layer={layer}"), 100)
            .await;
        assert!(bands.len().abs_diff(sections.len()) <= 2, "layer {layer}");
        let gaps = bands.iter().zip(&sections).map(|(band, section)| {
            band["mean"].as_f64().unwrap() - section["mean"].as_f64().unwrap()
        });
        squares.extend(gaps.map(|gap| gap * gap));
    }
    assert!((squares.iter().sum::<f64>() / squares.len() as f64).sqrt() <= 10.7);
}

#[tokio::test]
#[ignore = "needs the real data in MELTWATCH_REAL_DATA"]
async fn watch_catches_injected_faults_and_leaves_untouched_layers_alone() {
    let nist = Nist::start().await;
    let untouched = nist.replay("untouched", 1, |_, _| {}).await;
    assert!(
        untouched
            .iter()
            .filter(|(layer, _)| TESTED.contains(layer))
            .count()
            <= 1,
        "{untouched:?}"
    );

    // The rest start 40 layers below the tested ones, which is more than the alarms remember.
    let burst = |layer: u32, readings: &mut [f32]| {
        let length = readings.len();
        if TESTED.contains(&layer) && layer.is_multiple_of(5) {
            scale(&mut readings[length / 2..][..length / 8], 1.15);
        }
    };
    let hot = layers_with(&nist.replay("bursts", 121, burst).await, "hot");
    let caught = hot.iter().filter(|layer| layer.is_multiple_of(5)).count();
    assert!(caught >= 7 && hot.len() - caught <= 1, "{hot:?}");

    let step = nist
        .replay("step", 121, |layer, readings| {
            scale(readings, if layer > 180 { 1.15 } else { 1.0 })
        })
        .await;
    assert!(
        layers_with(&step, "hot")
            .iter()
            .filter(|&&layer| layer > 180)
            .count()
            >= 18,
        "{step:?}"
    );

    let drift = |layer: u32, readings: &mut [f32]| {
        scale(readings, 1.0 + 0.01 * layer.saturating_sub(170) as f32)
    };
    let hot = layers_with(&nist.replay("drift", 121, drift).await, "hot");
    assert!(
        hot.iter().any(|layer| (171..=178).contains(layer)) && hot.contains(&200),
        "{hot:?}"
    );

    let hot_build = nist
        .replay("hot", 161, |_, readings| scale(readings, 1.25))
        .await;
    assert_eq!(layers_with(&hot_build, "hot"), Vec::from_iter(TESTED));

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
    let alarms = nist.replay("failures", 121, failures).await;
    assert_eq!(layers_with(&alarms, "sensor"), [175, 182, 189, 196]);
    assert_eq!(layers_with(&alarms, "cold"), [165, 196]);
    assert!(
        layers_with(&alarms, "hot")
            .iter()
            .all(|&layer| untouched.contains(&(layer, "hot".into()))),
        "{alarms:?}"
    );
}
