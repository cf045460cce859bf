//! Streaming all pages of a list as one file, without holding the whole list in memory.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Serialize;
use tokio::sync::Semaphore;

use crate::api::v1::background::ReadKind;
use crate::error::{Code, Result};
use crate::formats::records::{ExportColumn, RecordFormat, RecordWriter};
use crate::limits;
use crate::monitor::compute;
use crate::store::{Page, Paging};

/// How many records are read and encoded at a time.
const RECORDS_PER_PAGE: u32 = 5000;

static RUNNING_EXPORTS: Semaphore = Semaphore::const_new(limits::CONCURRENT_EXPORTS);

/// A response that streams all pages of a list as the file `<name>.<format>`.
///
/// The first page is read before the response starts, so its failure is an ordinary error. If a
/// later page fails, the connection is cut, so that a client cannot mistake a truncated file for a
/// complete one.
pub(crate) async fn stream_file<T, F>(
    name: &str,
    format: RecordFormat,
    columns: &'static [ExportColumn],
    read_page: impl Fn(Paging) -> F + Send + Sync + 'static,
) -> Result<Response>
where
    T: Serialize + Send + 'static,
    F: Future<Output = Result<Page<T>>> + Send + 'static,
{
    let Ok(permit) = RUNNING_EXPORTS.try_acquire() else {
        return Err(Code::Overloaded.because("too many exports are running; try again shortly"));
    };
    let writer = RecordWriter::new(format, columns)?;
    let read_first = read_page(Paging::trusted(RECORDS_PER_PAGE, None));
    let page = ReadKind::Bulk.in_turn(read_first).await?;
    let first = PendingPage { writer, page };

    let read_page = Arc::new(read_page);
    let chunks = stream::try_unfold(Some(first), move |pending| {
        // The stream owns the permit, and so returns it when the response ends.
        let _permit = &permit;
        ReadKind::Bulk.in_turn(next_chunk(pending, Arc::clone(&read_page)))
    });

    let disposition = format!("attachment; filename=\"{name}.{format}\"");
    let headers = [
        (header::CONTENT_TYPE, media_type(format).into()),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    Ok((headers, Body::from_stream(chunks)).into_response())
}

/// A page that has been read, and the writer that is to encode it.
struct PendingPage<T> {
    writer: RecordWriter,
    page: Page<T>,
}

/// One step of [`stream::try_unfold`]: returns the bytes of the pending page, and the page after
/// it if there is one. Postgres reads that page while this one is encoded.
async fn next_chunk<T, F>(
    pending: Option<PendingPage<T>>,
    read_page: Arc<impl Fn(Paging) -> F>,
) -> Result<Option<(Vec<u8>, Option<PendingPage<T>>)>>
where
    T: Serialize + Send + 'static,
    F: Future<Output = Result<Page<T>>>,
{
    let Some(PendingPage { mut writer, page }) = pending else {
        return Ok(None);
    };
    let Page { items, next_cursor } = page;
    let is_last = next_cursor.is_none();

    let encode = compute(move || {
        let records: Vec<_> = items
            .iter()
            .map(serde_json::to_value)
            .collect::<Result<_, _>>()?;
        let bytes = writer.write(&records, is_last)?;
        Ok((writer, bytes))
    });
    let read_next = async {
        if is_last {
            return Ok(None);
        }
        let page = read_page(Paging::trusted(RECORDS_PER_PAGE, next_cursor)).await?;
        Ok(Some(page))
    };
    let ((writer, bytes), next_page) = tokio::try_join!(encode, read_next)?;

    let next = next_page.map(|page| PendingPage { writer, page });
    Ok(Some((bytes, next)))
}

fn media_type(format: RecordFormat) -> &'static str {
    match format {
        RecordFormat::Csv => "text/csv; charset=utf-8",
        RecordFormat::Parquet => "application/vnd.apache.parquet",
    }
}
