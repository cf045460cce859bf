//! What protects a champion from being replaced, and which temperature scale a model serves with.

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::frames::{MAX_C, Picture, frame, is_porous_in_wall, layer_in_wall, to_csv};
use crate::support::series::readings;

/// Writes 48 frames to the folder `name`, and their labels to `name.csv`. `file` makes a frame's
/// contents from its index. The labels are those of the dataset `wall`, whatever the frames show.
fn write_small_wall(server: &Server, name: &str, file: impl Fn(u64) -> Vec<u8>) {
    let mut labels = "frame,layer,label\n".to_owned();
    for index in 0..48 {
        server.write(&format!("{name}/Frame_{index}"), file(index));
        let label = u8::from(is_porous_in_wall(index));
        labels += &format!("{index},{},{label}\n", layer_in_wall(index));
    }
    server.write(&format!("{name}.csv"), labels);
}

async fn champion_version(server: &Server, model: &str) -> Value {
    let mut model = server.get(&format!("models/{model}")).await.ok();
    model["aliases"]["champion"].take()
}

#[tokio::test]
async fn a_simulated_or_a_clearly_worse_model_replaces_the_champion_only_by_force() {
    let server = Server::with_porosity_champion().await;
    let train = "train porosity --set fit.epochs=3 --set split.folds=3 --promote";

    // Version 2 learns from the champion's frames, marked as simulated.
    server.run("import frames fake wall.zip --labels wall.csv --simulated");
    server.assert_fails(
        &format!("{train} --dataset fake"),
        "learned from simulated data",
    );

    // Version 3 learns inverted labels. It is perfect on its own frames, and useless on the
    // champion's.
    write_small_wall(&server, "inverted", |index| {
        to_csv(&frame(!is_porous_in_wall(index), 1000 + index)).into()
    });
    server.run("import frames inverted inverted --labels inverted.csv");
    server.assert_fails(
        &format!("{train} --dataset inverted"),
        "clearly worse than version 1",
    );

    // Neither can be promoted afterwards, through our API or through MLflow's.
    for version in [2, 3] {
        let request = json!({ "version": version });
        let path = "models/porosity/aliases/champion";
        let answer = server.put_json(path, &request).await;
        answer.problem(409, "promotion_refused");

        let request = json!({
            "name": "porosity",
            "alias": "champion",
            "version": version.to_string(),
        });
        let path = "/api/2.0/mlflow/registered-models/alias";
        assert_eq!(server.post_json(path, &request).await.status, 400);
    }
    assert_eq!(champion_version(&server, "porosity").await, 1);

    // An equally good model is promoted, and the audit log has the comparison.
    server.train_on_wall("--promote --set seed=1");
    let entry = server.items("audit?action=promote", 1).await.remove(0);
    let comparison = entry["detail"]["comparison"].to_string();
    assert!(comparison.contains("on 120 frames"), "{entry}");

    server.run("promote porosity 2 --force");
    assert_eq!(champion_version(&server, "porosity").await, 2);
}

/// A layer's readings, with a square wave added in every even layer. Only a model that sees the
/// layers below can forecast the wave's steps.
fn readings_with_steps(layer: u32) -> Vec<f32> {
    let mut readings = readings(layer);
    for (index, reading) in readings.iter_mut().enumerate() {
        let is_raised = layer.is_multiple_of(2) && (index / 100).is_multiple_of(3);
        if is_raised && *reading > 0.0 {
            *reading += 60.0;
        }
    }
    readings
}

#[tokio::test]
async fn emission_models_are_compared_on_sections_that_neither_learned_from() {
    let server = Server::start().await;
    let layers = (1..=60).map(|layer| (layer, readings_with_steps(layer)));
    server.write_layers("job", layers);
    server.import_layers("build", "job");
    server.import_layers("copy", "job");
    server.run("train emission --dataset build --set fit.epochs=2 --promote");

    // This model does not see the layers below. The comparison uses some 400 sections: those of the
    // top 12 layers, less the first section of each.
    let refusal = server.run_failing(
        "train emission --dataset copy --set fit.epochs=2 --set guided=false --promote",
    );
    assert!(
        refusal.contains("clearly worse than version 1"),
        "{refusal}"
    );
    assert!(refusal.contains("on 4"), "{refusal}");

    server.run("train emission --dataset copy --set fit.epochs=2 --set seed=1 --promote");
    assert_eq!(champion_version(&server, "emission").await, 3);
}

#[tokio::test]
async fn a_picture_is_served_with_the_scale_that_it_was_learned_with() {
    let server = Server::start().await;
    let picture = |index: u64| Picture::Grey16Png.encode(&frame(is_porous_in_wall(index), index));
    write_small_wall(&server, "wall", picture);
    server.run("import frames wall wall --labels wall.csv");

    // Version 1 learns without a scale, and version 2 with the scale of its process.
    let on_pictures = "--set input=jet --set blend.svm=0 --set blend.trees=0";
    server.train_on_wall(&format!("{on_pictures} --promote --force"));
    let scale = json!({ "min_c": 0.0, "max_c": MAX_C });
    let settings = json!({ "temperature_scale": scale });
    server.patch_json("processes/default", &settings).await.ok();
    server.train_on_wall(on_pictures);

    let predict = async |query: &str| {
        let path = format!("porosity/predictions?{query}");
        server.post(&path, picture(1)).await.ok()
    };
    let without_scale = predict("model=porosity/1").await;
    assert_eq!(without_scale["temperature_scale"], Value::Null);
    let with_scale = predict("model=porosity/2").await;
    assert_eq!(with_scale["temperature_scale"], scale);
    let with_explicit_scale = predict(&format!("model=porosity/2&max_c={MAX_C}")).await;
    assert_eq!(
        with_scale["probability"],
        with_explicit_scale["probability"]
    );
}
