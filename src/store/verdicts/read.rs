//! Finds and lists verdicts.

use serde::Deserialize;
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::Verdict;
use crate::error::Result;
use crate::formats::part_name;
use crate::porosity::VerdictLabel;
use crate::store::{Page, Paging, VerdictId, missing};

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
    /// The dataset that the frames were sent to.
    pub dataset: Option<String>,
    /// If true, only the places that a CT scan could still tell something about: valid frames
    /// without a CT result, and no trials or repeats.
    #[serde(default)]
    pub to_scan: bool,
    #[serde(default)]
    #[param(inline)]
    pub order: VerdictOrder,
}

/// `score` puts the likeliest pores first: bad and novel frames, then good ones, then invalid ones.
/// In each group, the newest version of the model comes first, and then the highest score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum VerdictOrder {
    #[default]
    Newest,
    Score,
}

/// Lists the verdicts that match `filter`, in its order.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    filter: &VerdictFilter,
    paging: &Paging,
) -> Result<Page<Verdict>> {
    let verdicts = select(db, None, filter, paging).await?;
    paging.page(verdicts, |verdict| verdict.id)
}

/// The verdicts with these ids, newest first. Unknown ids are skipped.
pub(crate) async fn find_all(db: impl PgExecutor<'_>, ids: &[VerdictId]) -> Result<Vec<Verdict>> {
    select(db, Some(ids), &VerdictFilter::default(), &Paging::ALL).await
}

pub(crate) async fn get(db: impl PgExecutor<'_>, id: VerdictId) -> Result<Verdict> {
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
    let is_ranked = filter.order == VerdictOrder::Score;
    let (newest_id, ranked_after) = if is_ranked {
        (Uuid::max(), paging.after::<Uuid>()?)
    } else {
        (paging.newest_id()?, None)
    };

    // The two conditions on `review` alone follow from the two before them. They repeat
    // the predicates of the partial indexes `open_verdicts` and `flagged_verdicts`, so that the
    // planner can use those.
    let query = sqlx::query_scalar!(
        r#"select to_json(found) as "verdict!: Json<Verdict>"
           from (
               select v.*,
                      to_json(ct) as ct_result,
                      ct.label as ct_label,
                      to_json(d) as disposition,
                      coalesce(ct.id, 0) + coalesce(d.id, 0) as revision
               from (
                   select *, case when $14 then verdict_rank(verdicts) end as rank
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
                     and ($12::text is null or dataset = $12)
                     and (not $13 or (
                         (label <> 'undecidable' or reason_code = 'novel')
                         and repeat_of is null
                         and not trial
                         and (
                             select label
                             from ct_results
                             where verdict_id = verdicts.id
                             order by id desc
                             limit 1
                         ) is null
                     ))
                     and ($15::uuid is null or (verdict_rank(verdicts), id) < (
                         select verdict_rank(previous), id from verdicts previous where id = $15
                     ))
                   order by rank desc, id desc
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
               order by v.rank desc, v.id desc
           ) found"#,
        ids as _,
        newest_id,
        filter.process,
        filter.label as _,
        filter.machine,
        filter.job,
        filter.part.as_deref().map(part_name),
        filter.layer,
        filter.flagged,
        filter.reviewed,
        paging.query_limit()?,
        filter.dataset,
        filter.to_scan,
        is_ranked,
        ranked_after
    );

    // A cached prepared statement may get a generic plan. That plan does not know which filters
    // are set, so it cannot use their indexes.
    let rows = query.persistent(false).fetch_all(db).await?;
    Ok(rows.into_iter().map(|Json(verdict)| verdict).collect())
}
