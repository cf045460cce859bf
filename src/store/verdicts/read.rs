//! Finds and lists verdicts.

use serde::Deserialize;
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::IntoParams;
use uuid::Uuid;

use super::{Verdict, to_json_rows};
use crate::error::Result;
use crate::formats::part_name;
use crate::porosity::VerdictLabel;
use crate::store::{Page, Paging, Tx, VerdictId, missing};

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct VerdictFilter {
    pub process: Option<String>,
    pub label: Option<VerdictLabel>,
    pub machine: Option<String>,
    /// An empty value selects the verdicts without a job.
    pub job: Option<String>,
    pub part: Option<String>,
    pub layer: Option<i32>,
    /// If true, only the verdicts that need or have a disposition; if false, only the others. A
    /// verdict needs one if CT found a pore, or if it is `bad` or `undecidable` and is neither a
    /// trial nor a repeat.
    pub flagged: Option<bool>,
    /// If true, only the verdicts with a disposition that still applies; if false, only the others.
    pub reviewed: Option<bool>,
}

/// Lists the verdicts that match `filter`, newest first.
pub async fn list(
    db: impl PgExecutor<'_>,
    filter: &VerdictFilter,
    paging: &Paging,
) -> Result<Page<Verdict>> {
    let verdicts = select(db, None, filter, paging).await?;
    paging.page(verdicts, |verdict| verdict.id)
}

/// The verdicts with these ids, newest first. Unknown ids are skipped.
pub async fn find_all(db: impl PgExecutor<'_>, ids: &[VerdictId]) -> Result<Vec<Verdict>> {
    select(db, Some(ids), &VerdictFilter::default(), &Paging::ALL).await
}

pub async fn get(db: impl PgExecutor<'_>, id: VerdictId) -> Result<Verdict> {
    let verdict = find_all(db, &[id]).await?.pop();
    verdict.ok_or_else(|| missing("verdict", id))
}

/// Reads verdicts, each with its latest CT result and disposition. A repeat gets those of its
/// original.
async fn select(
    db: impl PgExecutor<'_>,
    ids: Option<&[VerdictId]>,
    filter: &VerdictFilter,
    paging: &Paging,
) -> Result<Vec<Verdict>> {
    // The last two conditions follow from the two before them. They repeat the predicates of the
    // partial indexes `open_verdicts` and `flagged_verdicts`, so that the planner can use those.
    let query = sqlx::query_scalar!(
        r#"select to_json(found) as "verdict!: Json<Verdict>"
           from (
               select v.*,
                      to_json(ct) as ct_result,
                      ct.label as ct_label,
                      to_json(d) as disposition,
                      coalesce(ct.id, 0) + coalesce(d.id, 0) as revision
               from (
                   select *
                   from verdicts
                   where ($1::uuid[] is null or id = any($1))
                     and id <= $2
                     and ($3::text is null or process = $3)
                     and ($4::text is null or label = $4)
                     and ($5::text is null or machine = $5)
                     and ($6::text is null or job = $6 or ($6 = '' and job is null))
                     and ($7::text is null or part_key = $7)
                     and ($8::int is null or layer = $8)
                     and ($9::bool is null or (review <> 'none') = $9)
                     and ($10::bool is null or (review = 'decided') = $10)
                     and (($9 and not $10) is not true or review = 'open')
                     and ($10 is not true or review <> 'none')
                   order by id desc
                   limit $11
               ) v
               left join lateral (
                   select *
                   from ct_results
                   where verdict_id = coalesce(repeat_of, v.id)
                   order by id desc
                   limit 1
               ) ct on true
               left join lateral (
                   select *
                   from dispositions
                   where verdict_id = coalesce(repeat_of, v.id)
                   order by id desc
                   limit 1
               ) d on true
               order by v.id desc
           ) found"#,
        ids as _,
        paging.newest_id()?,
        filter.process,
        filter.label as _,
        filter.machine,
        filter.job,
        filter.part.as_deref().map(part_name),
        filter.layer,
        filter.flagged,
        filter.reviewed,
        paging.query_limit()?
    );

    // A cached prepared statement may get a generic plan. That plan does not know which filters
    // are set, so it cannot use their indexes.
    let rows = query.persistent(false).fetch_all(db).await?;
    Ok(rows.into_iter().map(|Json(verdict)| verdict).collect())
}

/// The name of the dataset that holds the verdict's frame, if any does.
pub async fn dataset_of(db: impl PgExecutor<'_>, id: VerdictId) -> Result<Option<String>> {
    let query = sqlx::query_scalar!(
        "select d.name
         from frames
         join datasets d on d.id = dataset_id
         where verdict_id = $1",
        id.0
    );
    Ok(query.fetch_optional(db).await?)
}

/// What is already stored about one frame of a part.
pub struct FrameHistory {
    /// Identifies the frame. It is the same each time that the frame is sent.
    pub key: Uuid,
    /// The stored verdicts on the frame, oldest first, without trials and repeats.
    pub verdicts: Json<Vec<(VerdictId, VerdictLabel)>>,
}

/// Looks up the frame of each of `verdicts`, in the same order. They must all name a part, and not
/// be stored yet.
pub async fn frame_histories(tx: &mut Tx, verdicts: &[&Verdict]) -> Result<Vec<FrameHistory>> {
    // `frame_key` is an SQL function that hashes a frame's content, place and time. The subquery's
    // conditions match a partial index on that expression.
    let query = sqlx::query_as!(
        FrameHistory,
        r#"select md5(new.part_key || new_key)::uuid as "key!",
                  (
                      select coalesce(json_agg(json_build_array(id, label) order by id), '[]')
                      from verdicts
                      where part_key = new.part_key
                        and repeat_of is null
                        and not trial
                        and frame_key(process, job, input_sha256, layer, time_s,
                                      x_mm, y_mm, z_mm, acquired_at) = new_key
                  ) as "verdicts!: _"
           from json_populate_recordset(null::verdicts, $1::text::json) with ordinality new,
                frame_key(process, job, input_sha256, layer, time_s,
                          x_mm, y_mm, z_mm, acquired_at) new_key
           order by ordinality"#,
        to_json_rows(verdicts.iter().copied())?
    );
    Ok(query.fetch_all(&mut **tx).await?)
}
