//! A part's live layers, as evidence. Like alarms, they outlive their datasets.

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::PartId;
use crate::emission::alarms::Monitoring;
use crate::error::Result;
use crate::store::datasets::Dataset;
use crate::store::dispositions::Disposition;
use crate::store::{DatasetId, PartLayerId, Tx, missing};

words! {
    /// What a layer does for its part. It is `open` until it ends. It is then `monitored`; or the `first`, which
    /// had no layer below to be compared with; or `unmonitored`, which needs a disposition. A `deleted` one
    /// counts as missing until it is sent again.
    pub enum Coverage { Open, Monitored, First, Unmonitored, Deleted }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PartLayer {
    pub id: PartLayerId,
    pub process: String,
    pub job: String,
    pub part: String,
    pub layer: i32,
    pub dataset: String,
    pub coverage: Coverage,
    pub monitoring: Monitoring,
    /// The last one.
    pub disposition: Option<Disposition>,
    /// Changes with each disposition.
    pub revision: i64,
}

impl PartLayer {
    pub fn part_id(&self) -> PartId {
        PartId::new(&self.process, Some(&self.job), &self.part)
    }
}

/// Each field that is set narrows the choice.
#[derive(Clone, Copy, Default)]
pub struct LayerChoice<'a> {
    pub ids: Option<&'a [PartLayerId]>,
    /// The id of a stored part.
    pub part: Option<i64>,
    pub dataset: Option<DatasetId>,
    pub layer: Option<i32>,
    pub coverage: Option<Coverage>,
}

/// From the bottom up.
pub async fn select(db: impl PgExecutor<'_>, choice: LayerChoice<'_>) -> Result<Vec<PartLayer>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(found) as "layer!: Json<PartLayer>" from (
               select l.id, process, job, part, layer, dataset, coverage, monitoring, to_json(d) as disposition, coalesce(d.id, 0) as revision
               from part_layers l join workpieces w on w.id = workpiece_id
               left join lateral (select * from dispositions where layer_id = l.id order by id desc limit 1) d on true
               where ($1::uuid[] is null or l.id = any($1)) and ($2::bigint is null or workpiece_id = $2)
                 and ($3::bigint is null or dataset_id = $3) and ($4::int is null or layer = $4) and ($5::text is null or coverage = $5)
               order by layer, dataset_id, workpiece_id
           ) found"#,
        choice.ids as _,
        choice.part,
        choice.dataset as _,
        choice.layer,
        choice.coverage as _
    );
    // Not prepared, since Postgres's generic plan for all choices could use the index of none.
    Ok(query.persistent(false).fetch_all(db).await?.into_iter().map(|layer| layer.0).collect())
}

pub async fn get(db: impl PgExecutor<'_>, id: PartLayerId) -> Result<PartLayer> {
    let found = select(db, LayerChoice { ids: Some(&[id]), ..LayerChoice::default() }).await?.pop();
    found.ok_or_else(|| missing("layer", id))
}

/// Whether `layer` can be the first that `dataset` has of a part: no other lies below it, or has been the first.
pub async fn can_be_first(tx: &mut Tx, part: i64, dataset: DatasetId, layer: i32) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"select not exists (
               select from part_layers where workpiece_id = $1 and dataset_id = $2 and (layer < $3 or (layer > $3 and coverage = 'first'))
           ) as "can!""#,
        part,
        dataset.0,
        layer
    );
    Ok(query.fetch_one(&mut **tx).await?)
}

/// A layer that is sent again keeps its id and its dispositions.
pub async fn put(
    tx: &mut Tx,
    part: i64,
    dataset: &Dataset,
    layer: i32,
    coverage: Coverage,
    monitoring: &Monitoring,
) -> Result<()> {
    let query = sqlx::query!(
        "insert into part_layers (workpiece_id, layer, dataset_id, dataset, coverage, monitoring) values ($1, $2, $3, $4, $5, $6)
         on conflict (workpiece_id, layer, dataset_id) do update set (coverage, monitoring) = ($5, $6)",
        part,
        layer,
        dataset.id.0,
        dataset.name,
        coverage as _,
        Json(monitoring) as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}
