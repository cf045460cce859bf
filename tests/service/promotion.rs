//! What protects a champion, and that a model serves pictures as it learned them.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::Server;
use crate::support::frames::{MAX_C, bare, frame, picture};
use crate::support::series::{READING, readings};

/// Writes the folder `name` with `count` frames, and `name.csv` with their labels.
fn write_wall(
    server: &Server,
    name: &str,
    count: u64,
    file: impl Fn(u64) -> Vec<u8>,
    is_porous: impl Fn(u64) -> bool,
) {
    let mut labels = "frame,layer,label\n".to_owned();
    for index in 0..count {
        server.write(&format!("{name}/Frame_{index}"), file(index));
        labels += &format!(
            "{index},{},{}\n",
            index / 12 + 1,
            u8::from(is_porous(index))
        );
    }
    server.write(&format!("{name}.csv"), labels);
}

async fn champion(server: &Server, model: &str) -> Value {
    server.get(&format!("models/{model}")).await.ok()["aliases"]["champion"].clone()
}

#[tokio::test]
async fn a_simulated_or_a_clearly_worse_model_replaces_the_champion_only_by_force() {
    let server = Server::with_champion().await;
    let train = |dataset: &str| {
        format!(
            "train porosity --dataset {dataset} --set fit.epochs=3 --set split.folds=3 --promote"
        )
    };
    server.run("import frames fake wall.zip --labels wall.csv --simulated");
    assert!(
        server
            .fail(&train("fake"))
            .contains("learned from simulated data")
    );

    // With its labels the wrong way round, it is perfect on its own few frames and useless on the champion's.
    write_wall(
        &server,
        "odd",
        48,
        |index| bare(&frame(index % 6 != 1, 1000 + index)).into(),
        |index| index % 6 == 1,
    );
    server.run("import frames odd odd --labels odd.csv");
    let refusal = server.fail(&train("odd"));
    assert!(
        refusal.contains("clearly worse than version 1"),
        "{refusal}"
    );
    for version in [2, 3] {
        server
            .send(
                Method::PUT,
                "models/porosity/aliases/champion",
                json!({ "version": version }),
            )
            .await
            .problem(409, "promotion_refused");
        let by_mlflow =
            json!({ "name": "porosity", "alias": "champion", "version": version.to_string() });
        assert_eq!(
            server
                .send(
                    Method::POST,
                    "/api/2.0/mlflow/registered-models/alias",
                    by_mlflow
                )
                .await
                .status,
            400
        );
    }
    assert_eq!(champion(&server, "porosity").await, 1);

    server.train_wall("--promote --set seed=1");
    let audited = server.items("audit?action=promote", 1).await.remove(0);
    assert!(
        audited["detail"]["comparison"]
            .to_string()
            .contains("on 120 frames"),
        "{audited}"
    );
    server.run("promote porosity 2 --force");
    assert_eq!(champion(&server, "porosity").await, 2);
}

#[tokio::test]
async fn a_forecaster_is_compared_on_sections_that_neither_learned_from() {
    let server = Server::start().await;
    // Every other layer has teeth, which only a model that knows the layers below can foresee.
    let toothed = |layer: u32| {
        let tooth = |index: usize| {
            60.0 * f32::from(layer.is_multiple_of(2) && (index / 100).is_multiple_of(3))
        };
        readings(layer)
            .iter()
            .enumerate()
            .map(|(index, &reading)| {
                if reading > 0.0 {
                    reading + tooth(index)
                } else {
                    0.0
                }
            })
            .collect()
    };
    server.write_layers("job", (1..=60).map(|layer| (layer, toothed(layer))));
    for dataset in ["build", "copy"] {
        server.run(&format!(
            "import emission {dataset} job --parameters parameters.csv {READING}"
        ));
    }
    server.run("train emission --dataset build --set fit.epochs=2 --promote");
    let refusal = server
        .fail("train emission --dataset copy --set fit.epochs=2 --set guided=false --promote");
    // The top 12 layers, less the first section of each.
    assert!(
        refusal.contains("clearly worse than version 1") && refusal.contains("on 4"),
        "{refusal}"
    );
    server.run("train emission --dataset copy --set fit.epochs=2 --set seed=1 --promote");
    assert_eq!(champion(&server, "emission").await, 3);
}

#[tokio::test]
async fn a_picture_is_served_with_the_scale_that_it_was_learned_with() {
    let server = Server::start().await;
    let is_porous = |index: u64| index % 6 == 1;
    let file = |index: u64| picture(&frame(is_porous(index), index), "deep.png");
    write_wall(&server, "wall", 48, file, is_porous);
    server.run("import frames wall wall --labels wall.csv");
    let on_pictures = "--set input=jet --set blend.svm=0 --set blend.trees=0";
    server.train_wall(&format!("{on_pictures} --promote --force"));
    let scale = json!({ "min_c": 0.0, "max_c": MAX_C });
    server
        .send(
            Method::PATCH,
            "processes/default",
            json!({ "temperature_scale": scale }),
        )
        .await
        .ok();
    server.train_wall(on_pictures);

    let judge = async |query: &str| {
        server
            .post(&format!("porosity/predictions?{query}"), file(1))
            .await
            .ok()
    };
    assert_eq!(
        judge("model=porosity/1").await["temperature_scale"],
        Value::Null
    );
    let by_process = judge("model=porosity/2").await;
    assert_eq!(by_process["temperature_scale"], scale);
    assert_eq!(
        by_process["probability"],
        judge(&format!("model=porosity/2&max_c={MAX_C}")).await["probability"]
    );
}
