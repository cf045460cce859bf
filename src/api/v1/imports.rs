use axum::Json;
use axum::extract::multipart::MultipartRejection;
use axum::extract::{DefaultBodyLimit, Multipart, State};
use axum::http::StatusCode;
use serde::Deserialize;
use tokio::time::timeout;
use utoipa::{IntoParams, ToSchema};

use super::Binary;
use super::params::{Provenance, Scope, TemperatureScaleQuery};
use crate::access::Permission;
use crate::api::access::Writer;
use crate::api::extract::{Path, Queries, STALL, broken, stalled};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::catalog::datasets::check_target;
use crate::emission::readings::ColumnQuery;
use crate::emission::{Cutting, CuttingOptions};
use crate::error::{Code, Error, Result};
use crate::jobs::upload::{Upload, UploadWriter};
use crate::jobs::{JobSpec, import_emission, import_frames};
use crate::learn::ModelKind;
use crate::store::JobId;
use crate::store::audit::Action;
use crate::store::jobs::Job;
use crate::store::keys::Caller;
use serde_json::json;

type Form = Result<Multipart, MultipartRejection>;

pub fn routes() -> Routes {
    // The upload's writer counts the bytes.
    routes![import_frames, import_emission].layer(DefaultBodyLimit::disable())
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form to the spec")]
struct FrameFiles {
    /// A frame, or a zip, tar or tar.gz of frames. The field may repeat.
    #[schema(value_type = Option<String>, format = Binary, nullable = false)]
    frames: Option<Binary>,
    /// A CSV or xlsx table. Sent alone, it labels the frames that the dataset has.
    #[schema(value_type = Option<String>, format = Binary, nullable = false)]
    labels: Option<Binary>,
    /// A table of simulated melt pools, with the column peak_c and times or places.
    #[schema(value_type = Option<String>, format = Binary, nullable = false)]
    simulation: Option<Binary>,
}

/// Import frames and their labels.
///
/// The import is a job, and all or nothing. Its result is a `FrameImportReport`.
#[utoipa::path(post, path = "/datasets/{dataset}/imports/frames", tag = "datasets", params(("dataset" = String, Path), Scope, TemperatureScaleQuery, Provenance, Idempotency),
    request_body(content = FrameFiles, content_type = "multipart/form-data"),
    responses((status = ACCEPTED, description = "The job", body = Job)))]
async fn import_frames(
    Writer(caller): Writer,
    State(app): State<App>,
    once: Idempotency,
    Path(name): Path<String>,
    Queries((scope, scale, provenance)): Queries<(Scope, TemperatureScaleQuery, Provenance)>,
    form: Form,
) -> Result<(StatusCode, Json<Job>)> {
    let scale = scale.get()?;
    check_target(&app.store, scope.process(), &name, ModelKind::Porosity).await?;
    let spec = |upload| {
        JobSpec::ImportFrames(import_frames::FrameImport {
            dataset: name.clone(),
            upload,
            scale,
            simulated: provenance.simulated,
            caller: caller.clone(),
        })
    };
    submit(
        Target {
            app: &app,
            caller: &caller,
            process: scope.process(),
            dataset: &name,
        },
        once,
        form,
        &["frames", "labels", "simulation"],
        spec,
    )
    .await
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form to the spec")]
struct EmissionFiles {
    /// A `.pcd`, CSV or Parquet file under its path in the job folder, or a zip, tar or tar.gz of
    /// that folder. The field may repeat.
    #[schema(value_type = String, format = Binary)]
    readings: Binary,
    /// A table with the columns part, power_w and speed_mm_s. Needed unless the dataset knows the parts.
    #[schema(value_type = Option<String>, format = Binary, nullable = false)]
    parameters: Option<Binary>,
    /// A table of known overheating, to score alarms against.
    #[schema(value_type = Option<String>, format = Binary, nullable = false)]
    episodes: Option<Binary>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Sensor {
    /// Which pyrometer's folder to read; the first unless given.
    pyrometer: Option<u32>,
}

type EmissionQuery = (Scope, CuttingOptions, ColumnQuery, Sensor, Provenance);

/// Import a build's readings.
///
/// The import is a job, and all or nothing. Its result is an `EmissionImportReport`.
#[utoipa::path(post, path = "/datasets/{dataset}/imports/emission", tag = "datasets", params(("dataset" = String, Path), Scope, CuttingOptions, ColumnQuery, Sensor, Provenance, Idempotency),
    request_body(content = EmissionFiles, content_type = "multipart/form-data"),
    responses((status = ACCEPTED, description = "The job", body = Job)))]
async fn import_emission(
    Writer(caller): Writer,
    State(app): State<App>,
    once: Idempotency,
    Path(name): Path<String>,
    Queries((scope, options, columns, sensor, provenance)): Queries<EmissionQuery>,
    form: Form,
) -> Result<(StatusCode, Json<Job>)> {
    options.apply(&Cutting::default())?;
    let columns = columns.names()?;
    check_target(&app.store, scope.process(), &name, ModelKind::Emission).await?;
    let spec = |upload| {
        JobSpec::ImportEmission(import_emission::EmissionImport {
            dataset: name.clone(),
            upload,
            options,
            columns,
            pyrometer: sensor.pyrometer,
            simulated: provenance.simulated,
            caller: caller.clone(),
        })
    };
    submit(
        Target {
            app: &app,
            caller: &caller,
            process: scope.process(),
            dataset: &name,
        },
        once,
        form,
        &["readings", "parameters", "episodes"],
        spec,
    )
    .await
}

struct Target<'a> {
    app: &'a App,
    caller: &'a Caller,
    process: &'a str,
    dataset: &'a str,
}

/// Streams the form's files to the blob store, and queues the job that reads them.
async fn submit(
    Target {
        app,
        caller,
        process,
        dataset,
    }: Target<'_>,
    once: Idempotency,
    form: Form,
    roles: &[&str],
    spec: impl FnOnce(Upload) -> JobSpec,
) -> Result<(StatusCode, Json<Job>)> {
    let form = form.map_err(|_| {
        Code::InvalidRequest.because(format!(
            "send multipart/form-data with the fields: {}",
            roles.join(", ")
        ))
    })?;
    let id = JobId(uuid::Uuid::now_v7());
    let mut writer = UploadWriter::new(&app.store.blobs, id, once.has_key());
    if let Err(error) = receive(form, roles, &mut writer).await {
        writer.discard().await;
        crate::jobs::clear_scratch(&app.store, id).await;
        return Err(error);
    }
    let (upload, digest) = writer.finish().await?;
    let queue = async {
        let mut tx = app.store.begin().await?;
        if let Some(table) = upload.name_of("labels") {
            caller.require_for("a table of labels", Permission::Label)?;
            caller
                .record(
                    &mut tx,
                    Action::Label,
                    format!("dataset {dataset}"),
                    json!({ "process": process, "table": table, "job": id }),
                )
                .await?;
        }
        spec(upload)
            .submit(&app.store, &mut tx, id, process)
            .await
            .map(|job| (tx, job))
    };
    let (job, is_new) = once.of(&digest)?.create_or_repeat(queue).await?;
    if !is_new {
        crate::jobs::clear_scratch(&app.store, id).await;
    }
    Ok((StatusCode::ACCEPTED, Json(job)))
}

async fn receive(mut form: Multipart, roles: &[&str], writer: &mut UploadWriter) -> Result<()> {
    while let Some(mut field) = timeout(STALL, form.next_field())
        .await
        .map_err(|_| stalled())?
        .map_err(broken)?
    {
        let role = field.name().unwrap_or_default();
        if !roles.contains(&role) {
            return Err(Error::invalid(
                role,
                format!("is none of this form's fields: {}", roles.join(", ")),
            ));
        }
        writer.begin_file(role, field.file_name().unwrap_or(role))?;
        while let Some(chunk) = timeout(STALL, field.chunk())
            .await
            .map_err(|_| stalled())?
            .map_err(broken)?
        {
            writer.write(chunk).await?;
        }
    }
    Ok(())
}
