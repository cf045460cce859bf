//! The CT pore lists of a dataset.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::DatasetId;
use crate::error::Result;
use crate::porosity::Label;
use crate::volume::pores::{Placement, Pore, PoreReport};

/// The pores of one CT scan, as they were matched when the list was imported. It is stored as JSON.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PoreList {
    pub name: String,
    /// The scanned part. Both are null for frames that have no verdict for any part.
    pub job: Option<String>,
    pub part: Option<String>,
    pub simulated: bool,
    pub actor: String,
    pub created_at: DateTime<Utc>,
    pub placement: Placement,
    pub report: PoreReport,
    pub pores: Vec<Pore>,
}

/// A frame's label, with its pore's size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FrameLabel {
    pub label: Option<Label>,
    pub pore_size_mm: Option<f64>,
}

/// What the lists have done to a frame's label.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LabelChange {
    pub before: FrameLabel,
    pub after: FrameLabel,
}

/// By the frames' names.
pub type LabelChanges = BTreeMap<String, LabelChange>;

/// A list, with the names of the frames in its scanned volume.
pub struct StoredPoreList {
    pub list: PoreList,
    pub scanned_frames: Vec<String>,
}

/// All lists of a dataset, ordered by name.
pub(crate) async fn all(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
) -> Result<Vec<StoredPoreList>> {
    let query = sqlx::query!(
        r#"select contents as "contents: Json<PoreList>", scanned_frames
           from pore_lists
           where dataset_id = $1
           order by name"#,
        dataset.0
    );
    let rows = query.fetch_all(db).await?.into_iter();
    let lists = rows.map(|row| StoredPoreList {
        list: row.contents.0,
        scanned_frames: row.scanned_frames,
    });
    Ok(lists.collect())
}

pub(crate) async fn delete(db: impl PgExecutor<'_>, dataset: DatasetId, name: &str) -> Result<()> {
    let query = sqlx::query!(
        "delete from pore_lists where dataset_id = $1 and name = $2",
        dataset.0,
        name
    );
    query.execute(db).await?;
    Ok(())
}

pub(crate) async fn insert(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    new: &StoredPoreList,
) -> Result<()> {
    let query = sqlx::query!(
        "insert into pore_lists (dataset_id, name, contents, scanned_frames)
         values ($1, $2, $3::text::json, $4)",
        dataset.0,
        new.list.name,
        serde_json::to_string(&new.list)?,
        &new.scanned_frames
    );
    query.execute(db).await?;
    Ok(())
}

pub(crate) async fn label_changes(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
) -> Result<LabelChanges> {
    let query = sqlx::query_scalar!(
        r#"select by_frame as "by_frame: Json<LabelChanges>" from label_changes where dataset_id = $1"#,
        dataset.0
    );
    let changes = query.fetch_optional(db).await?;
    Ok(changes.map(|Json(changes)| changes).unwrap_or_default())
}

pub(crate) async fn set_label_changes(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    changes: &LabelChanges,
) -> Result<()> {
    let query = sqlx::query!(
        "insert into label_changes (dataset_id, by_frame)
         values ($1, $2::text::json)
         on conflict (dataset_id) do update
         set by_frame = excluded.by_frame",
        dataset.0,
        serde_json::to_string(changes)?
    );
    query.execute(db).await?;
    Ok(())
}
