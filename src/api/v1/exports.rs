use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::Binary;
use crate::api::access::{Admin, Reader};
use crate::api::extract::Queries;
use crate::api::{App, Routes};
use crate::error::{Error, Result};
use crate::formats::records::ExportColumn::{self, Flag, Real, Text, Time, Whole};
use crate::formats::records::{RecordFormat, RecordWriter};
use crate::monitor::compute;
use crate::quality;
use crate::store::alarms::{self, AlarmFilter};
use crate::store::audit::{self, AuditFilter};
use crate::store::parts::PartFilter;
use crate::store::verdicts::{self, VerdictFilter};
use crate::store::{Page, Paging, processes};

const PAGE: u32 = 5000;

#[rustfmt::skip]
const VERDICTS: &[ExportColumn] = &[
    Text("id"), Time("created_at"), Text("process"), Text("machine"), Text("job"), Text("part"), Time("acquired_at"),
    Whole("layer"), Real("time_s"), Real("x_mm"), Real("y_mm"), Real("z_mm"),
    Text("label"), Real("probability"), Real("threshold"), Text("reason_code"), Text("reason"), Real("melt_pool/peak_c"), Whole("melt_pool/area_px"),
    Text("input_sha256"), Text("model/name"), Whole("model/version"), Text("model/sha256"), Text("model/run_id"), Text("model/provider"),
    Text("disposition/decision"), Text("disposition/note"), Text("disposition/actor"), Time("disposition/created_at"), Text("ct_label"), Flag("simulated"),
    Real("ct_result/pore_size_mm"), Flag("trial"), Text("repeat_of"), Text("review"),
];

#[rustfmt::skip]
const ALARMS: &[ExportColumn] = &[
    Text("id"), Time("created_at"), Text("process"), Text("machine"), Text("job"), Text("part"), Text("dataset"),
    Whole("layer"), Whole("section"), Whole("cleared_section"), Real("x_mm"), Real("y_mm"), Real("ewma"), Real("limit"),
    Text("model/name"), Whole("model/version"), Text("model/sha256"), Text("model/run_id"),
    Text("disposition/decision"), Text("disposition/note"), Text("disposition/actor"), Time("disposition/created_at"), Flag("simulated"),
    Text("kind"), Text("cause"), Whole("peak_section"), Real("peak"), Real("height"),
];

#[rustfmt::skip]
const PARTS: &[ExportColumn] = &[
    Text("process"), Text("machine"), Text("job"), Text("part"), Text("evaluation"), Text("reasons"), Time("created_at"), Time("closed_at"),
    Whole("expected_frames"), Whole("counts/frames"), Whole("counts/good"), Whole("counts/bad"), Whole("counts/undecidable"), Whole("counts/alarms"),
    Whole("counts/rejected"), Text("models"), Flag("simulated"),
    Whole("expected_layers"), Whole("counts/layers"), Whole("counts/monitored_layers"),
];

const AUDIT: &[ExportColumn] = &[
    Whole("id"),
    Time("created_at"),
    Text("actor"),
    Text("key_id"),
    Text("action"),
    Text("subject"),
    Text("detail"),
    Text("process"),
    Text("job"),
    Text("part"),
];

pub fn routes() -> Routes {
    routes![export_verdicts, export_alarms, export_parts, export_audit]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Choice {
    /// `csv` unless given.
    format: Option<RecordFormat>,
}

/// Streams all pages of a list. If a later page fails, the connection is cut, so no short file passes for whole.
async fn export<T, F>(
    name: &str,
    choice: Choice,
    columns: &'static [ExportColumn],
    list: impl Fn(Paging) -> F + Send + Sync + 'static,
) -> Result<Response>
where
    T: Serialize + Send + 'static,
    F: Future<Output = Result<Page<T>>> + Send + 'static,
{
    let format = choice.format.unwrap_or_default();
    let writer = RecordWriter::new(format, columns)?;
    let first_page = list(Paging::trusted(PAGE, None)).await?;

    let list = Arc::new(list);
    let chunks = stream::try_unfold(Some((writer, first_page)), move |state| {
        let list = Arc::clone(&list);
        async move {
            let Some((mut writer, Page { items, next_cursor })) = state else {
                return Ok(None);
            };
            let is_last = next_cursor.is_none();
            let encode = compute(move || {
                let records: Vec<_> = items
                    .iter()
                    .map(serde_json::to_value)
                    .collect::<Result<_, _>>()?;
                let bytes = writer.write(&records, is_last)?;
                Ok((writer, bytes))
            });
            let fetch_next = async {
                match next_cursor {
                    Some(cursor) => list(Paging::trusted(PAGE, Some(cursor))).await.map(Some),
                    None => Ok(None),
                }
            };
            // Postgres reads the next page while this one is encoded.
            let ((writer, bytes), next_page) = tokio::try_join!(encode, fetch_next)?;
            let next_state = next_page.map(|page| (writer, page));
            Ok::<_, Error>(Some((bytes, next_state)))
        }
    });

    let kind = if let RecordFormat::Csv = format {
        "text/csv; charset=utf-8"
    } else {
        "application/vnd.apache.parquet"
    };
    let headers = [
        (header::CONTENT_TYPE, kind.into()),
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"{name}.{format}\""),
        ),
    ];
    Ok((headers, Body::from_stream(chunks)).into_response())
}

macro_rules! exports {
    ($(#[doc = $summary:literal] $handler:ident($guard:ty, $path:literal, $filter:ty, $list:path, $columns:ident $(, $check:path)?);)*) => {$(
        #[doc = $summary]
        #[utoipa::path(get, path = $path, tag = "quality", params($filter, Choice),
            responses((status = OK, description = "The file", content((String = "text/csv"), (inline(Binary) = "application/vnd.apache.parquet")))))]
        async fn $handler(_: $guard, State(app): State<App>, Queries((filter, choice)): Queries<($filter, Choice)>) -> Result<Response> {
            $($check(&app.store.db, filter.process.as_deref()).await?;)?
            let list = move |paging| {
                let (app, filter) = (app.clone(), filter.clone());
                async move { $list(&app.store.db, &filter, &paging).await }
            };
            export($path.trim_start_matches("/exports/"), choice, $columns, list).await
        }
    )*};
}

exports! {
    /// Export verdicts, the newest first.
    export_verdicts(Reader, "/exports/verdicts", VerdictFilter, verdicts::list, VERDICTS, processes::check_filter);
    /// Export alarms, the newest first.
    export_alarms(Reader, "/exports/alarms", AlarmFilter, alarms::list, ALARMS, processes::check_filter);
    /// Export the results of parts, the newest first.
    export_parts(Reader, "/exports/parts", PartFilter, quality::results, PARTS, processes::check_filter);
    /// Export the audit log, the newest first.
    export_audit(Admin, "/exports/audit", AuditFilter, audit::list, AUDIT);
}
