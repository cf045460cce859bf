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

text_enum! {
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
    /// The last one, unless that accepted the layer before it was sent again.
    pub disposition: Option<Disposition>,
    /// Changes with each disposition, and whenever the layer is sent again.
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
               select l.id, process, job, part, layer, dataset, coverage, monitoring,
                      standing_disposition(d, l.edition) as disposition, coalesce(d.id, 0) + l.edition as revision
               from part_layers l join workpieces w on w.id = workpiece_id
               left join dispositions d on d.id = (select max(id) from dispositions where layer_id = l.id)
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
    Ok(query
        .persistent(false)
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|layer| layer.0)
        .collect())
}

pub async fn get(db: impl PgExecutor<'_>, id: PartLayerId) -> Result<PartLayer> {
    let found = select(
        db,
        LayerChoice {
            ids: Some(&[id]),
            ..LayerChoice::default()
        },
    )
    .await?
    .pop();
    found.ok_or_else(|| missing("layer", id))
}

/// Whether `layer` can be a part's first: no other lies below it, or has been the first.
pub async fn can_be_first(tx: &mut Tx, part: i64, layer: i32) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"select not exists (
               select from part_layers where workpiece_id = $1 and (layer < $2 or (layer > $2 and coverage = 'first'))
           ) as "can!""#,
        part,
        layer
    );
    Ok(query.fetch_one(&mut **tx).await?)
}

/// How many layers lie between a part's lowest and its highest, both included.
pub async fn span(tx: &mut Tx, part: i64) -> Result<i32> {
    let query = sqlx::query_scalar!(
        "select least(max(layer)::bigint - min(layer) + 1, 2147483647)::int from part_layers
         where workpiece_id = $1 and coverage <> 'deleted' having count(*) > 0",
        part
    );
    Ok(query
        .fetch_optional(&mut **tx)
        .await?
        .flatten()
        .unwrap_or(0))
}

/// A layer that is sent again keeps its id, in a new edition.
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
         on conflict (workpiece_id, layer, dataset_id) do update set (coverage, monitoring, edition) = ($5, $6, part_layers.edition + 1)",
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
