//! The parts, files and sections of emission datasets.

pub(super) mod formats;
pub mod layers;
pub mod pieces;
pub mod problems;
pub mod recordings;

use sqlx::PgExecutor;
use sqlx::types::Json;

use super::datasets::{self, Dataset};
use super::{DatasetId, Tx};
use crate::emission::episodes::Episode;
use crate::emission::parts::{Part, PartParameters};
use crate::emission::{Cutting, Plate};
use crate::error::Result;
use crate::formats::part_order;

pub async fn plate(db: impl PgExecutor<'_>, dataset: &Dataset) -> Result<Plate> {
    let query = sqlx::query!(
        r#"select part, parameters as "parameters: Json<PartParameters>" from parts where dataset_id = $1"#,
        dataset.id.0
    );
    let mut parts: Vec<Part> = query
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| Part {
            part: row.part,
            parameters: row.parameters.0,
        })
        .collect();
    parts.sort_by(|a, b| part_order(&a.part).cmp(&part_order(&b.part)));
    Ok(Plate {
        cutting: dataset.settings.cutting.clone().unwrap_or_default(),
        columns: dataset.settings.columns.clone(),
        measured_bits_per_mm: dataset.settings.measured_bits_per_mm,
        parts,
    })
}

/// A part's limit in one dataset, and the cutting that says which area it covers.
pub struct PartLimit {
    pub part: String,
    pub limit: Option<f64>,
    pub cutting: Json<Cutting>,
}

/// The limits of all parts in the other datasets of `dataset`'s job, the oldest dataset first.
pub async fn limits_elsewhere(
    db: impl PgExecutor<'_>,
    dataset: &Dataset,
) -> Result<Vec<PartLimit>> {
    let query = sqlx::query_as!(
        PartLimit,
        r#"select part, (parameters ->> 'limit')::float8 as "limit", settings -> 'cutting' as "cutting!: _"
           from datasets join parts on dataset_id = id
           where process = $1 and coalesce(settings ->> 'job', name) = $2 and id <> $3
           order by id"#,
        dataset.process,
        dataset.job(),
        dataset.id.0
    );
    Ok(query.fetch_all(db).await?)
}

/// The caller has claimed `dataset`.
pub async fn set_plate(tx: &mut Tx, dataset: &Dataset, plate: &Plate) -> Result<()> {
    let mut settings = dataset.settings.0.clone();
    settings.cutting = Some(plate.cutting.clone());
    settings.columns = plate.columns.clone();
    settings.measured_bits_per_mm = plate.measured_bits_per_mm;
    datasets::set_settings(&mut **tx, dataset.id, &settings).await?;
    let query = sqlx::query!(
        "insert into parts (dataset_id, part, parameters) select $1, part ->> 'part', part - 'part' from jsonb_array_elements($2) as part
         on conflict (dataset_id, part) do update set parameters = excluded.parameters",
        dataset.id.0,
        Json(&plate.parts) as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

pub async fn episodes(db: impl PgExecutor<'_>, dataset: DatasetId) -> Result<Option<Vec<Episode>>> {
    let query = sqlx::query_scalar!(
        r#"select episodes as "episodes: Json<Vec<Episode>>" from datasets where id = $1"#,
        dataset.0
    );
    Ok(query
        .fetch_optional(db)
        .await?
        .flatten()
        .map(|episodes| episodes.0))
}

pub async fn add_episodes(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    episodes: &[Episode],
) -> Result<()> {
    let query = sqlx::query!(
        "update datasets set episodes = (select coalesce(jsonb_agg(distinct episode), '[]') from jsonb_array_elements(coalesce(episodes, '[]') || $2) as episode)
         where id = $1",
        dataset.0,
        Json(episodes) as _
    );
    query.execute(db).await?;
    Ok(())
}
