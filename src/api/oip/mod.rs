//! The Open Inference Protocol (KServe v2), with Triton's binary tensors, under `/v2`.
//!
//! A request that names no version gets the champion, or else the newest version.

mod wire;

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, Method};
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::extract::{LimitedBody, Path};
use super::{App, Route, probes};
use crate::api::access::{Anybody, Reader, Writer};
use crate::error::{Code, Result};
use crate::limits;
use crate::serving::{LoadedModel, Port};
use crate::store::Paging;
use crate::store::models::{ModelReference, ModelVersion, versions};
use crate::store::search::Terms;

pub fn routes() -> Vec<Route> {
    let of_model = |path: &str| {
        [
            Route::new(Method::GET, path, metadata),
            Route::new(
                Method::GET,
                format!("{path}/ready"),
                async |_: Reader, app: State<App>, at: Path<At>| at.0.load(&app).await.map(drop),
            ),
            Route::new(Method::GET, format!("{path}/config"), config),
            Route::new(Method::POST, format!("{path}/infer"), infer).with_compression(),
        ]
    };
    let about = || json!({ "name": "meltwatch", "version": env!("CARGO_PKG_VERSION"), "extensions": ["binary_tensor_data", "model_configuration"] });
    let own = [
        Route::new(
            Method::GET,
            "/v2",
            move |_: Reader| async move { Json(about()) },
        ),
        Route::new(Method::GET, "/v2/health/live", async |_: Anybody| ()),
        Route::new(
            Method::GET,
            "/v2/health/ready",
            async |anybody: Anybody, app: State<App>| {
                probes::readiness(anybody, app).await.map(drop)
            },
        ),
        Route::new(Method::POST, "/v2/repository/index", index),
    ];
    own.into_iter()
        .chain(of_model("/v2/models/{model}"))
        .chain(of_model("/v2/models/{model}/versions/{version}"))
        .collect()
}

#[derive(Deserialize)]
struct At {
    model: String,
    /// A number or an alias.
    version: Option<String>,
}

impl At {
    async fn load(&self, app: &App) -> Result<Arc<LoadedModel>> {
        let model = self.model.clone();
        let reference = match &self.version {
            Some(version) => version.parse().map_or_else(
                |_| ModelReference::Alias(model.clone(), version.clone()),
                |number| ModelReference::Version(model.clone(), number),
            ),
            None => match app.models.current(&ModelReference::champion(model.clone())) {
                Some(champion) => return Ok(champion),
                None => ModelReference::Usual(model),
            },
        };
        app.models
            .get(&reference)
            .await
            .map_err(|error| match error.code {
                Code::NoModel => Code::NotFound.because(format!("there is no model {reference}")),
                _ => error,
            })
    }
}

async fn onnx_versions(app: &App, model: Option<&str>) -> Result<Vec<ModelVersion>> {
    let mut all = versions::search(
        &app.store.db,
        model,
        Terms::default(),
        &Paging::trusted(limits::PAGE_ITEMS, None),
    )
    .await?
    .items;
    all.retain(|version| version.sha256.is_some());
    Ok(all)
}

/// Every ONNX version is ready: one that is not in memory is loaded by its first request.
async fn index(
    _: Reader,
    State(app): State<App>,
    _: LimitedBody<{ limits::JSON_BYTES }>,
) -> Result<Json<Value>> {
    let entry = |version: ModelVersion| json!({ "name": version.model, "version": version.version.to_string(), "state": "READY" });
    Ok(Json(
        onnx_versions(&app, None)
            .await?
            .into_iter()
            .map(entry)
            .collect(),
    ))
}

async fn metadata(_: Reader, State(app): State<App>, Path(at): Path<At>) -> Result<Json<Value>> {
    let model = at.load(&app).await?;
    let all = if at.version.is_some() {
        vec![model.version.clone()]
    } else {
        onnx_versions(&app, Some(&at.model)).await?
    };
    let versions = Vec::from_iter(all.iter().rev().map(|version| version.version.to_string()));
    Ok(Json(
        json!({ "name": at.model, "versions": versions, "platform": "onnxruntime_onnx", "inputs": model.ports.inputs, "outputs": model.ports.outputs }),
    ))
}

async fn config(_: Reader, State(app): State<App>, Path(at): Path<At>) -> Result<Json<Value>> {
    let model = at.load(&app).await?;
    let describe =
        |ports: &[Port]| {
            let kind = |port: &Port| format!("TYPE_{}", port.datatype).replace("BYTES", "STRING");
            Vec::from_iter(ports.iter().map(
                |port| json!({ "name": port.name, "data_type": kind(port), "dims": port.shape }),
            ))
        };
    // With a batch size of 0, the dims include the axis of examples.
    Ok(Json(json!({
        "name": at.model, "platform": "onnxruntime_onnx", "backend": "onnxruntime", "max_batch_size": 0,
        "input": describe(&model.ports.inputs), "output": describe(&model.ports.outputs),
    })))
}

async fn infer(
    _: Writer,
    State(app): State<App>,
    Path(at): Path<At>,
    headers: HeaderMap,
    body: LimitedBody<{ limits::TENSOR_BYTES }>,
) -> Result<Response> {
    let model = at.load(&app).await?;
    let (inputs, wishes) = wire::read(&headers, &body.bytes, &model.ports)?;
    wire::write(&model, &wishes, &model.infer_tensors(inputs).await?)
}
