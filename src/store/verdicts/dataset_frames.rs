//! The link between verdicts and the frames of datasets.
//!
//! A frame's `verdict_id` names the verdict with which it arrived. A frame that was in the dataset
//! before, or was judged again, is found by the verdict's `dataset`, `frame_name` and content.

use std::collections::HashMap;

use sqlx::PgExecutor;

use super::Verdict;
use crate::error::{Error, Result};
use crate::store::datasets::Dataset;
use crate::store::frames::FrameRecord;
use crate::store::{DatasetId, Hash, Tx, VerdictId, check_text};

/// A verdict's frame that has no place in the dataset yet.
struct PendingFrame {
    verdict_id: VerdictId,
    /// Its `name` is the one that is being tried.
    record: FrameRecord,
    untried_names: std::vec::IntoIter<String>,
}

/// Adds the kept frame of each of `verdicts` to `dataset`, unless that has the same file under the
/// same name. Returns each frame's name in the dataset.
pub(crate) async fn add_frames(
    tx: &mut Tx,
    dataset: DatasetId,
    verdicts: &[&Verdict],
) -> Result<HashMap<VerdictId, String>> {
    let mut pending = Vec::new();
    for verdict in verdicts {
        if let Some(record) = verdict.frame() {
            pending.push(PendingFrame {
                verdict_id: verdict.id,
                record,
                untried_names: possible_names(verdict).into_iter(),
            });
        }
    }

    // In each round, every pending frame tries its next name.
    let mut names = HashMap::new();
    while !pending.is_empty() {
        for frame in &mut pending {
            let Some(name) = frame.untried_names.next() else {
                return Err(Error::internal("a frame's names are all taken"));
            };
            frame.record.name = name;
        }
        let records: Vec<&FrameRecord> = pending.iter().map(|frame| &frame.record).collect();
        let files_by_name = insert_under_free_names(tx, dataset, &records).await?;

        pending.retain(|frame| {
            let record = &frame.record;
            let is_stored = files_by_name.get(&record.name) == Some(&record.input_sha256);
            if is_stored {
                names.insert(frame.verdict_id, record.name.clone());
            }
            !is_stored
        });
    }
    Ok(names)
}

/// The names that a verdict's frame may get, best first. Cameras start their numbers again with each
/// build, so the file's name may need a folder before it.
fn possible_names(verdict: &Verdict) -> Vec<String> {
    let mut names = Vec::new();
    if let Some(name) = &verdict.name {
        let folders = [&verdict.origin.job, &verdict.origin.part];
        let path: Vec<&str> = folders
            .into_iter()
            .flatten()
            .chain([name])
            .map(String::as_str)
            .collect();
        names.extend([
            name.clone(),
            path.join("/"),
            format!("{}/{name}", verdict.id),
        ]);
        names.retain(|name| check_text("name", name).is_ok());
    }
    names.push(verdict.id.to_string());
    names
}

/// Inserts those of `frames` whose names are free, and returns which file each name then stands for.
async fn insert_under_free_names(
    tx: &mut Tx,
    dataset: DatasetId,
    frames: &[&FrameRecord],
) -> Result<HashMap<String, Hash>> {
    // `on conflict` alone would wait for a transaction that labels the existing frame. That one
    // takes the part's lock next, which this one holds.
    let insert = sqlx::query!(
        "insert into frames (
             dataset_id, name, input_sha256, blob, width_px, height_px, temperature_scale,
             melt_pool, layer, time_s, x_mm, y_mm, z_mm, verdict_id
         )
         select $1, name, input_sha256, blob, width_px, height_px, temperature_scale,
                melt_pool, layer, time_s, x_mm, y_mm, z_mm, verdict_id
         from json_populate_recordset(null::frames, $2::text::json) new
         where not exists (select from frames where dataset_id = $1 and name = new.name)
         on conflict do nothing",
        dataset.0,
        serde_json::to_string(frames)?
    );
    insert.execute(&mut **tx).await?;

    let names: Vec<&str> = frames.iter().map(|frame| frame.name.as_str()).collect();
    let select = sqlx::query!(
        "select name, input_sha256 from frames where dataset_id = $1 and name = any($2)",
        dataset.0,
        &names as _
    );
    let rows = select.fetch_all(&mut **tx).await?;
    Ok(rows
        .into_iter()
        .map(|row| (row.name, Hash(row.input_sha256)))
        .collect())
}

/// The name of the dataset that holds the verdict's frame, if any does.
pub(crate) async fn dataset_of(db: impl PgExecutor<'_>, id: VerdictId) -> Result<Option<String>> {
    let query = sqlx::query_scalar!(
        r#"select d.name as "name!"
           from frames
           join datasets d on d.id = dataset_id
           where verdict_id = $1
           union all
           select d.name
           from verdicts v
           join datasets d on (d.process, d.name) = (v.process, v.dataset)
           join frames f
             on (f.dataset_id, f.name, f.input_sha256) = (d.id, v.frame_name, v.input_sha256)
           where v.id = $1
           limit 1"#,
        id.0
    );
    Ok(query.fetch_optional(db).await?)
}

/// All verdicts on each of `frames`, which are in `dataset`.
pub(crate) async fn of_frames<'a>(
    db: impl PgExecutor<'_>,
    dataset: &Dataset,
    frames: &[&'a FrameRecord],
) -> Result<Vec<(&'a FrameRecord, VerdictId)>> {
    let by_name: HashMap<&str, &FrameRecord> = frames
        .iter()
        .map(|&frame| (frame.name.as_str(), frame))
        .collect();
    let names: Vec<&str> = by_name.keys().copied().collect();
    let query = sqlx::query!(
        r#"select id, frame_name as "frame_name!", input_sha256
           from verdicts
           where process = $1 and dataset = $2 and frame_name = any($3)"#,
        dataset.process,
        dataset.name,
        &names as _
    );

    let mut found: Vec<_> = frames
        .iter()
        .filter_map(|&frame| Some((frame, frame.verdict_id?)))
        .collect();
    for row in query.fetch_all(db).await? {
        let frame = by_name[row.frame_name.as_str()];
        let id = VerdictId(row.id);
        if frame.input_sha256.0 == row.input_sha256 && frame.verdict_id != Some(id) {
            found.push((frame, id));
        }
    }
    Ok(found)
}
