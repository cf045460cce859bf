use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::json;

use crate::support::frames::{bare, frame};
use crate::support::{Server, eventually, meltwatch};

#[tokio::test]
async fn a_restart_finds_everything_again() {
    let mut server = Server::start_private();
    server.import_wall("");
    server.train_wall("--promote");
    let twin = meltwatch()
        .args(["serve", "--listen", "127.0.0.1:0", "--data-dir"])
        .arg(server.path(""))
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&twin.stderr).contains("another Meltwatch is using"));

    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let verdict = server
            .post("porosity/predictions", bare(&frame(true, 1000)))
            .await
            .ok();
        assert_eq!(server.stop(signal).success(), signal == Signal::SIGINT);
        assert!(signal == Signal::SIGKILL || !server.path("postgres/data/postmaster.pid").exists());
        server = server.another(&[]);
        assert_eq!(
            server
                .get(&format!(
                    "porosity/predictions/{}",
                    verdict["id"].as_str().unwrap()
                ))
                .await
                .ok(),
            verdict
        );
    }
}

#[tokio::test]
async fn a_run_that_a_stop_interrupts_finishes_after_the_restart() {
    let mut server = Server::start().await;
    server.import_wall("");
    let request = json!({ "kind": "porosity", "datasets": ["wall"], "config": { "fit.epochs": 150, "split.folds": 2 } });
    let path = format!(
        "runs/{}",
        server.send(Method::POST, "runs", request).await.ok()["id"]
            .as_str()
            .unwrap()
    );
    eventually(async || server.get(&path).await.ok()["metrics"]["train/loss"].as_f64()).await;
    assert!(server.stop(Signal::SIGINT).success());

    let server = server.another(&[]);
    let run = server.ended(&path).await;
    assert_eq!(
        (&run["status"], &run["model_version"]),
        (&json!("finished"), &json!(1))
    );
    assert_eq!(
        server
            .items(&format!("{path}/metrics?key=train/loss"), 1000)
            .await
            .len(),
        150
    );
}

#[test]
fn the_doctor_names_the_provider_and_cuda_fails_loudly_without_a_driver() {
    let output = meltwatch()
        .args(["doctor", "--device", "cpu"])
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && text.contains("CPUExecutionProvider ran"),
        "{text}{}",
        String::from_utf8_lossy(&output.stderr)
    );

    if !meltwatch::provision::onnxruntime::has_nvidia_driver() {
        let output = meltwatch()
            .args(["doctor", "--device", "cuda"])
            .output()
            .unwrap();
        assert!(
            !output.status.success()
                && String::from_utf8_lossy(&output.stderr).contains("NVIDIA driver")
        );
    }
}
