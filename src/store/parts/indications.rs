//! Indications: what an inspection of the whole part has found.
//!
//! Like alarms, they outlive their datasets. An indication's `edition` rises whenever it changes, and
//! an acceptance holds only for the edition that was reviewed.

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::id::PartId;
use crate::error::Result;
use crate::store::dispositions::Disposition;
use crate::store::{IndicationId, Tx, missing};
use crate::volume::Region;

/// - `region`: a region is larger than the process allows.
/// - `unchecked`: the process limits regions, but some layers have no cells.
/// - `pores`: a CT pore list has pores that no frame of the part stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum IndicationKind {
    Region,
    Unchecked,
    Pores,
}

/// What an indication is about. It is stored as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct IndicationDetail {
    pub kind: IndicationKind,
    pub dataset: String,
    /// What was found, as a phrase.
    pub summary: String,
    /// Both are 0 for pores whose layers are not known.
    pub first_layer: i32,
    pub last_layer: i32,
    /// How many pores or unchecked layers it stands for. A region has 1, and a list that was taken
    /// back has 0.
    pub count: i64,
    pub region: Option<Region>,
    /// The name of its pore list.
    pub pore_list: Option<String>,
}

/// A finding about a part's volume, and the state of its review.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Indication {
    pub id: IndicationId,
    pub process: String,
    pub job: Option<String>,
    pub part: String,
    #[serde(flatten)]
    pub detail: IndicationDetail,
    /// The latest disposition. An acceptance no longer holds once the indication has changed.
    pub disposition: Option<Disposition>,
    /// A number that changes with each disposition, and with the indication.
    pub revision: i64,
}

impl Indication {
    pub fn part_id(&self) -> PartId {
        PartId::new(&self.process, self.job.as_deref(), &self.part)
    }
}

/// The indications of the part whose row has this id, the oldest first.
pub(crate) async fn of_part(db: impl PgExecutor<'_>, part: i64) -> Result<Vec<Indication>> {
    select(db, &[], Some(part)).await
}

/// The indications with these ids. Unknown ids are skipped.
pub(crate) async fn find_all(
    db: impl PgExecutor<'_>,
    ids: &[IndicationId],
) -> Result<Vec<Indication>> {
    select(db, ids, None).await
}

pub(crate) async fn get(db: impl PgExecutor<'_>, id: IndicationId) -> Result<Indication> {
    let indication = find_all(db, &[id]).await?.pop();
    indication.ok_or_else(|| missing("indication", id))
}

async fn select(
    db: impl PgExecutor<'_>,
    ids: &[IndicationId],
    part: Option<i64>,
) -> Result<Vec<Indication>> {
    let query = sqlx::query_scalar!(
        r#"select detail || jsonb_build_object(
                      'id', i.id, 'process', process, 'job', nullif(job, ''), 'part', part,
                      'disposition', standing_disposition(d, i.edition),
                      'revision', coalesce(d.id, 0) + i.edition
                  ) as "indication!: Json<Indication>"
           from indications i
           join workpieces w on w.id = workpiece_id
           left join dispositions d
               on d.id = (select max(id) from dispositions where indication_id = i.id)
           where i.id = any($1) or workpiece_id = $2
           order by i.id"#,
        ids as _,
        part
    );
    let rows = query.fetch_all(db).await?;
    Ok(rows
        .into_iter()
        .map(|Json(indication)| indication)
        .collect())
}

/// Adds the `changes` with new ids to a part, and gives each of the others a new edition.
pub(crate) async fn put_all(
    tx: &mut Tx,
    part: i64,
    changes: &[(IndicationId, &IndicationDetail)],
) -> Result<()> {
    let query = sqlx::query!(
        "insert into indications (id, workpiece_id, detail)
         select (pair ->> 0)::uuid, $1, pair -> 1
         from jsonb_array_elements($2) as pair
         on conflict (id) do update
         set detail = excluded.detail, edition = indications.edition + 1",
        part,
        Json(changes) as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// Deletes an indication. One that has ever had a disposition is kept for the record, with the
/// detail `withdrawn`.
pub(crate) async fn withdraw(
    tx: &mut Tx,
    id: IndicationId,
    withdrawn: &IndicationDetail,
) -> Result<()> {
    let query = sqlx::query!(
        "with kept as (
             update indications
             set detail = $2
             where id = $1 and exists (select from dispositions where indication_id = $1)
             returning id
         )
         delete from indications
         where id = $1 and not exists (select from kept)",
        id.0,
        Json(withdrawn) as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}
