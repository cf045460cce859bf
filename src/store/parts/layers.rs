//! A part's live layers, as evidence for its result.
//!
//! Each dataset that streams a layer has its own record of it. Like alarms, these records outlive
//! their datasets. A record's `edition` rises whenever it is written again, and an acceptance holds
//! only for the edition that was reviewed.

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::id::PartId;
use crate::emission::alarms::Monitoring;
use crate::error::Result;
use crate::store::datasets::Dataset;
use crate::store::dispositions::Disposition;
use crate::store::{DatasetId, PartLayerId, Tx, missing};

text_enum! {
    /// How a layer counts towards its part's result.
    ///
    /// - `open`: it has not ended yet.
    /// - `monitored`: it has ended, and was monitored.
    /// - `first`: it has ended, and had no layer below it to be compared with.
    /// - `unmonitored`: it has ended without being monitored, and needs a disposition.
    /// - `idle`: it has ended, and the dataset's laser scanned none of it.
    /// - `deleted`: it counts as missing until it is sent again.
    pub enum Coverage {
        Open,
        Monitored,
        First,
        Unmonitored,
        Idle,
        Deleted,
    }
}

/// The lasers of a layer, on a machine that has several.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct LayerLasers {
    /// The laser whose readings the dataset holds.
    pub laser: Option<u32>,
    /// The others that may have scanned a share of the layer.
    pub other_lasers: Vec<u32>,
}

/// What a dataset reports about a layer.
pub struct NewPartLayer<'a> {
    pub dataset: &'a Dataset,
    pub layer: i32,
    pub coverage: Coverage,
    pub monitoring: &'a Monitoring,
    pub lasers: &'a LayerLasers,
}

/// One dataset's record of one live layer of a part.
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
    #[serde(flatten)]
    pub lasers: LayerLasers,
    /// The latest disposition. An acceptance no longer holds once the layer has been sent again.
    pub disposition: Option<Disposition>,
    /// A number that changes with each disposition, and whenever the layer is sent again.
    pub revision: i64,
}

impl PartLayer {
    /// The part that this layer belongs to.
    pub fn part_id(&self) -> PartId {
        PartId::new(&self.process, Some(&self.job), &self.part)
    }
}

/// Which layers to read. Each field that is set narrows the selection.
#[derive(Clone, Copy, Default)]
pub struct PartLayerFilter<'a> {
    pub ids: Option<&'a [PartLayerId]>,
    /// The `id` of a [`StoredPart`](super::StoredPart).
    pub part: Option<i64>,
    pub dataset: Option<DatasetId>,
    pub layer: Option<i32>,
    pub coverage: Option<Coverage>,
}

/// Reads the layers that match `filter`, from the bottom up.
pub(crate) async fn select(
    db: impl PgExecutor<'_>,
    filter: PartLayerFilter<'_>,
) -> Result<Vec<PartLayer>> {
    // The revision is a sum of two numbers that only ever rise, so it changes when either does.
    let query = sqlx::query_scalar!(
        r#"select to_json(part_layer) as "layer!: Json<PartLayer>"
           from (
               select l.id, process, job, part, layer, dataset, coverage, monitoring, laser,
                      other_lasers, standing_disposition(d, l.edition) as disposition,
                      coalesce(d.id, 0) + l.edition as revision
               from part_layers l
               join workpieces w on w.id = workpiece_id
               left join dispositions d
                   on d.id = (select max(id) from dispositions where layer_id = l.id)
               where ($1::uuid[] is null or l.id = any($1))
                 and ($2::bigint is null or workpiece_id = $2)
                 and ($3::bigint is null or dataset_id = $3)
                 and ($4::int is null or layer = $4)
                 and ($5::text is null or coverage = $5)
               order by layer, dataset_id, workpiece_id
           ) part_layer"#,
        filter.ids as _,
        filter.part,
        filter.dataset as _,
        filter.layer,
        filter.coverage as _
    );
    // A cached statement would get a generic plan, which cannot use an optional filter's index.
    let rows = query.persistent(false).fetch_all(db).await?;
    Ok(rows.into_iter().map(|Json(layer)| layer).collect())
}

/// Reads a layer that must exist.
pub(crate) async fn get(db: impl PgExecutor<'_>, id: PartLayerId) -> Result<PartLayer> {
    let filter = PartLayerFilter {
        ids: Some(&[id]),
        ..PartLayerFilter::default()
    };
    let mut layers = select(db, filter).await?;
    layers.pop().ok_or_else(|| missing("layer", id))
}

/// Whether `layer` can count as a part's first: no layer lies below it, and no higher one counts as
/// the first already.
pub(crate) async fn can_be_first(tx: &mut Tx, part_id: i64, layer: i32) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"select not exists (
               select from part_layers
               where workpiece_id = $1
                 and coverage <> 'idle'
                 and (layer < $2 or (layer > $2 and coverage = 'first'))
           ) as "can_be_first!""#,
        part_id,
        layer
    );
    Ok(query.fetch_one(&mut **tx).await?)
}

/// The number of layers from a part's lowest to its highest, both included, or 0 if it has none.
/// A deleted or idle layer is neither the lowest nor the highest.
pub(crate) async fn span(tx: &mut Tx, part_id: i64) -> Result<i32> {
    // The result saturates at `i32::MAX`. `least` ignores nulls, so without `having` a part with no
    // layers would get that maximum.
    let query = sqlx::query_scalar!(
        "select least(max(layer)::bigint - min(layer) + 1, 2147483647)::int
         from part_layers
         where workpiece_id = $1 and coverage not in ('deleted', 'idle')
         having count(*) > 0",
        part_id
    );
    let span = query.fetch_optional(&mut **tx).await?.flatten();
    Ok(span.unwrap_or(0))
}

/// Stores a dataset's record of a layer. One that exists already keeps its id, in a new edition.
pub(crate) async fn put(tx: &mut Tx, part_id: i64, record: &NewPartLayer<'_>) -> Result<()> {
    let LayerLasers {
        laser,
        other_lasers,
    } = record.lasers;
    let other_lasers: Vec<i32> = other_lasers
        .iter()
        .map(|laser| laser.cast_signed())
        .collect();
    let query = sqlx::query!(
        "insert into part_layers
             (workpiece_id, layer, dataset_id, dataset, coverage, monitoring, laser, other_lasers)
         values ($1, $2, $3, $4, $5, $6, $7, $8)
         on conflict (workpiece_id, layer, dataset_id) do update
         set coverage = $5, monitoring = $6, laser = $7, other_lasers = $8,
             edition = part_layers.edition + 1",
        part_id,
        record.layer,
        record.dataset.id.0,
        record.dataset.name,
        record.coverage as _,
        Json(record.monitoring) as _,
        laser.map(u32::cast_signed),
        &other_lasers
    );
    query.execute(&mut **tx).await?;
    Ok(())
}
