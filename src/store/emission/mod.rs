//! The contents of emission datasets.
//!
//! This file stores what describes a whole dataset: its plate, and its known episodes of
//! overheating. The readings are in [`recordings`]. What is cut from them is in [`layers`], [`pieces`]
//! and [`cells`].

pub mod cells;
pub(super) mod formats;
mod layer_id;
pub mod layers;
pub mod pieces;
pub mod problems;
pub mod recordings;
pub mod section_rows;

use sqlx::PgExecutor;
use sqlx::types::Json;

use super::datasets::{self, Dataset};
use super::{DatasetId, Tx};
use crate::emission::episodes::Episode;
use crate::emission::parts::{Part, PartParameters};
use crate::emission::{Cutting, Plate};
use crate::error::Result;
use crate::formats::part_order;

/// Assembles a dataset's plate from its settings and its stored parts.
pub(crate) async fn plate(db: impl PgExecutor<'_>, dataset: &Dataset) -> Result<Plate> {
    let query = sqlx::query!(
        r#"select part, parameters as "parameters: Json<PartParameters>"
           from parts
           where dataset_id = $1"#,
        dataset.id.0
    );
    let rows = query.fetch_all(db).await?;

    let mut parts: Vec<Part> = rows
        .into_iter()
        .map(|row| Part {
            part: row.part,
            parameters: row.parameters.0,
        })
        .collect();
    parts.sort_by(|left, right| part_order(&left.part).cmp(&part_order(&right.part)));

    let settings = &dataset.settings;
    Ok(Plate {
        cutting: settings.cutting.clone().unwrap_or_default(),
        columns: settings.columns.clone(),
        measured_bits_per_mm: settings.measured_bits_per_mm,
        parts,
    })
}

/// Stores a dataset's plate. Parts are added or updated, and none is removed.
///
/// The caller must have locked `dataset`.
pub(crate) async fn set_plate(tx: &mut Tx, dataset: &Dataset, plate: &Plate) -> Result<()> {
    let mut settings = dataset.settings.0.clone();
    settings.cutting = Some(plate.cutting.clone());
    settings.columns = plate.columns.clone();
    settings.measured_bits_per_mm = plate.measured_bits_per_mm;
    datasets::set_settings(&mut **tx, dataset.id, &settings).await?;

    // Each part arrives as one JSON object. Without its key `part`, that object is its parameters.
    let query = sqlx::query!(
        "insert into parts (dataset_id, part, parameters)
         select $1, part ->> 'part', part - 'part'
         from jsonb_array_elements($2) as part
         on conflict (dataset_id, part) do update
         set parameters = excluded.parameters",
        dataset.id.0,
        Json(&plate.parts) as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// A part's emission limit in one dataset.
pub struct PartLimit {
    pub part: String,
    pub limit: Option<f64>,
    /// The dataset's cutting, which says which area of the plate the part covers.
    pub cutting: Json<Cutting>,
}

/// The limits of all parts in the other datasets of the same build job, the oldest dataset first.
pub(crate) async fn limits_in_other_datasets(
    db: impl PgExecutor<'_>,
    dataset: &Dataset,
) -> Result<Vec<PartLimit>> {
    // A dataset whose settings name no build job stands for the job of its own name.
    let query = sqlx::query_as!(
        PartLimit,
        r#"select part,
                  (parameters ->> 'limit')::float8 as "limit",
                  settings -> 'cutting' as "cutting!: _"
           from datasets
           join parts on dataset_id = id
           where process = $1
             and coalesce(settings ->> 'job', name) = $2
             and id <> $3
           order by id"#,
        dataset.process,
        dataset.job(),
        dataset.id.0
    );
    Ok(query.fetch_all(db).await?)
}

/// Where the build is known to have overheated. `None` if nobody knows, which differs from an
/// empty list.
pub(crate) async fn episodes(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
) -> Result<Option<Vec<Episode>>> {
    let query = sqlx::query_scalar!(
        r#"select episodes as "episodes: Json<Vec<Episode>>"
           from datasets
           where id = $1"#,
        dataset.0
    );
    let episodes = query.fetch_optional(db).await?.flatten();
    Ok(episodes.map(|Json(episodes)| episodes))
}

/// Adds to a dataset's episodes, and drops duplicates.
pub(crate) async fn add_episodes(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    episodes: &[Episode],
) -> Result<()> {
    let query = sqlx::query!(
        "update datasets
         set episodes = (
             select coalesce(jsonb_agg(distinct episode), '[]')
             from jsonb_array_elements(coalesce(episodes, '[]') || $2) as episode
         )
         where id = $1",
        dataset.0,
        Json(episodes) as _
    );
    query.execute(db).await?;
    Ok(())
}
