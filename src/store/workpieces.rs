//! Printed parts, and what their verdicts, alarms and dispositions add up to.
//!
//! Nothing is summed in advance, so a result cannot fall behind its evidence.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::{Hash, Page, Paging, RunId, Tx, check_name, check_text, missing};
use crate::error::{Code, Result, within};

/// What tells one part from all others.
#[derive(Clone, Copy, Debug)]
pub struct Identity<'a> {
    pub process: &'a str,
    pub job: Option<&'a str>,
    pub part: &'a str,
}

/// In the words of OPC UA's Machinery Result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = PartEvaluation)]
pub enum Evaluation {
    #[serde(rename = "OK")]
    Ok,
    #[serde(rename = "NotOK")]
    NotOk,
    NotDecidable,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PartResult {
    pub id: i64,
    pub process: String,
    pub job: Option<String>,
    pub part: String,
    pub machine: Option<String>,
    pub evaluation: Evaluation,
    /// All that keeps the part from being OK.
    #[schema(example = json!(["bad verdicts without a disposition: 2"]))]
    pub reasons: Vec<String>,
    pub expected_frames: Option<i32>,
    pub counts: Counts,
    /// Whether any verdict or alarm is.
    pub simulated: bool,
    /// Those behind its verdicts and alarms.
    pub models: Vec<ModelLineage>,
    pub created_at: DateTime<Utc>,
    pub closed_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = PartCounts)]
pub struct Counts {
    /// The same bytes for the same place and time count once, however often they were sent.
    pub frames: i64,
    pub good: i64,
    pub bad: i64,
    pub undecidable: i64,
    pub alarms: i64,
    /// These three have no disposition.
    pub open_bad: i64,
    pub open_undecidable: i64,
    pub open_alarms: i64,
    /// Frames in which CT found a pore that nobody has accepted since.
    pub open_pores: i64,
    pub rejected: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelLineage {
    pub name: String,
    pub version: i32,
    pub sha256: Hash,
    pub run_id: Option<RunId>,
    pub snapshots: Vec<Hash>,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PartFilter {
    pub process: Option<String>,
    pub job: Option<String>,
    pub part: Option<String>,
    pub machine: Option<String>,
}

/// A fault outweighs a doubt, and a part is OK only without either.
fn evaluate(counts: Counts, expected: Option<i32>, is_closed: bool) -> (Evaluation, Vec<String>) {
    let some = |count: i64, what: &str| (count > 0).then(|| format!("{what}: {count}"));
    let faults = [
        some(counts.rejected, "rejected findings"),
        some(counts.open_pores, "pores that CT found"),
        some(counts.open_bad, "bad verdicts without a disposition"),
    ];
    let doubts = [
        some(counts.open_undecidable, "undecidable verdicts without a disposition"),
        some(counts.open_alarms, "alarms without a disposition"),
        some(i64::from(expected.unwrap_or(0)) - counts.frames, "missing frames"),
        (!is_closed).then(|| "the part is not closed".into()),
    ];
    let evaluation = match (faults.iter().any(Option::is_some), doubts.iter().any(Option::is_some)) {
        (true, _) => Evaluation::NotOk,
        (false, true) => Evaluation::NotDecidable,
        (false, false) => Evaluation::Ok,
    };
    (evaluation, faults.into_iter().chain(doubts).flatten().collect())
}

async fn select(
    db: impl PgExecutor<'_>,
    filter: &PartFilter,
    before: i64,
    rows: i64,
) -> Result<Vec<PartResult>> {
    let query = sqlx::query!(
        r#"select id, process, nullif(job, '') as job, part, coalesce(w.machine, sums.machine) as machine, expected_frames,
                  created_at, closed_at, to_json(sums) as "counts!: Json<Counts>", coalesce(simulated, false) as "simulated!",
                  (select coalesce(jsonb_agg(model || jsonb_build_object('snapshots', array(
                       select snapshot from run_inputs where run_id = (model ->> 'run_id')::uuid order by position))), '[]')
                   from unnest(models) as model) as "models!: Json<Vec<ModelLineage>>"
           from (
               select * from workpieces
               where id < $1 and ($2::text is null or process = $2) and ($3::text is null or job = $3)
                 and ($4::text is null or part = $4) and ($5::text is null or machine = $5)
               order by id desc limit $6
           ) w, lateral (
               select count(distinct frame) as frames,
                      count(*) filter (where label = 'good') as good, count(*) filter (where label = 'bad') as bad,
                      count(*) filter (where label = 'undecidable') as undecidable, count(*) filter (where label = 'alarm') as alarms,
                      count(*) filter (where label = 'bad' and decision is null) as open_bad,
                      count(*) filter (where label = 'undecidable' and decision is null) as open_undecidable,
                      count(*) filter (where label = 'alarm' and decision is null) as open_alarms,
                      count(*) filter (where is_open_pore) as open_pores, count(*) filter (where decision = 'rejected') as rejected,
                      bool_or(simulated) as simulated, min(machine) as machine,
                      array_agg(distinct model) filter (where model is not null) as models
               from (
                   select (input_sha256, layer, time_s, x_mm, y_mm, z_mm, acquired_at)::text collate "C" as frame, v.label, d.decision,
                          ct.label = 'bad' and d.ct_label is distinct from 'bad' as is_open_pore, simulated, machine, model
                   from verdicts v
                   left join ct_results ct on ct.verdict_id = v.id
                   left join lateral (select * from dispositions where verdict_id = v.id order by id desc limit 1) d on true
                   where (v.process, v.part, coalesce(v.job, '')) = (w.process, w.part, w.job)
                   union all
                   select null, 'alarm', (select decision from dispositions where alarm_id = a.id order by id desc limit 1),
                          false, simulated, machine, model
                   from alarms a where (a.process, a.part, a.job) = (w.process, w.part, w.job)
               ) evidence
           ) sums
           order by id desc"#,
        before,
        filter.process,
        filter.job,
        filter.part,
        filter.machine,
        rows
    );
    let results = query.fetch_all(db).await?.into_iter().map(|row| {
        let (evaluation, reasons) = evaluate(*row.counts, row.expected_frames, row.closed_at.is_some());
        PartResult {
            id: row.id,
            process: row.process,
            job: row.job,
            part: row.part,
            machine: row.machine,
            evaluation,
            reasons,
            expected_frames: row.expected_frames,
            counts: row.counts.0,
            simulated: row.simulated,
            models: row.models.0,
            created_at: row.created_at,
            closed_at: row.closed_at,
        }
    });
    Ok(results.collect())
}

/// The newest first.
pub async fn list(db: impl PgExecutor<'_>, filter: &PartFilter, paging: &Paging) -> Result<Page<PartResult>> {
    paging
        .page(select(db, filter, paging.after()?.unwrap_or(i64::MAX), paging.rows()?).await?, |part| part.id)
}

/// Locks those of `parts` that exist, and returns the closed ones. Call this before writing any event.
pub async fn lock_closed<'a>(tx: &mut Tx, parts: &[Identity<'a>]) -> Result<Vec<Identity<'a>>> {
    if parts.is_empty() {
        return Ok(Vec::new());
    }
    let (processes, jobs, names): (Vec<_>, Vec<_>, Vec<_>) =
        parts.iter().map(|part| (part.process, part.job.unwrap_or_default(), part.part)).collect();
    let query = sqlx::query!(
        r#"select place as "place!", closed_at from workpieces w join (
               select process, job, part, min(place) as place
               from unnest($1::text[], $2::text[], $3::text[]) with ordinality as given (process, job, part, place) group by 1, 2, 3
           ) wanted using (process, job, part)
           order by id for no key update of w"#,
        &processes as _,
        &jobs as _,
        &names as _
    );
    let rows = query.fetch_all(&mut **tx).await?;
    Ok(rows.iter().filter_map(|row| row.closed_at.map(|_| parts[row.place as usize - 1])).collect())
}

impl Identity<'_> {
    pub async fn get(self, db: impl PgExecutor<'_>) -> Result<PartResult> {
        let filter = PartFilter {
            process: Some(self.process.into()),
            job: Some(self.job.unwrap_or_default().into()),
            part: Some(self.part.into()),
            machine: None,
        };
        select(db, &filter, i64::MAX, 1).await?.pop().ok_or_else(|| missing("part", self))
    }

    /// Verdicts add their parts while they hold the lock on events. So call this outside a
    /// transaction, or after its events.
    pub async fn ensure(self, db: impl PgExecutor<'_>, machine: Option<&str>) -> Result<()> {
        check_name("process", self.process)?;
        for (field, text) in [("part", Some(self.part)), ("job", self.job), ("machine", machine)] {
            text.map_or(Ok(()), |text| check_text(field, text))?;
        }
        let query = sqlx::query!(
            "insert into workpieces (process, job, part, machine)
             select $1, $2, $3, $4 where not exists (select from workpieces where (process, job, part) = ($1, $2, $3))
             on conflict do nothing",
            self.process,
            self.job.unwrap_or_default(),
            self.part,
            machine
        );
        query.execute(db).await?;
        Ok(())
    }

    /// Declares how many frames the part has, and perhaps closes it. After that, the number cannot change.
    /// Returns whether this call closed it.
    pub async fn declare(self, tx: &mut Tx, expected_frames: Option<i32>, closes: bool) -> Result<bool> {
        expected_frames.map_or(Ok(()), |count| within("expected_frames", count, 1..=i32::MAX))?;
        let query = sqlx::query!(
            "select id, expected_frames, closed_at from workpieces where (process, job, part) = ($1, $2, $3) for no key update",
            self.process,
            self.job.unwrap_or_default(),
            self.part
        );
        let before = query.fetch_optional(&mut **tx).await?.ok_or_else(|| missing("part", self))?;
        let conflict = |detail: &str| Err(Code::Conflict.because(detail).in_field("expected_frames"));
        match (expected_frames.or(before.expected_frames), before.closed_at) {
            (None, _) if closes => conflict("is needed, because none was declared before"),
            (expected, Some(_)) if expected != before.expected_frames => {
                conflict("the part was closed with another number")
            }
            (_, Some(_)) => Ok(false),
            (expected, None) => {
                let query = sqlx::query!(
                    "update workpieces set expected_frames = $2, closed_at = case when $3 then now() end where id = $1",
                    before.id,
                    expected,
                    closes
                );
                query.execute(&mut **tx).await?;
                Ok(closes)
            }
        }
    }
}

impl std::fmt::Display for Identity<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let job = self.job.map_or_else(|| "without a job".into(), |job| format!("of job {job}"));
        write!(f, "{} {job} in the process {}", self.part, self.process)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn a_part_is_ok_only_when_nothing_is_open(open in prop::array::uniform5(prop::bool::weighted(0.15)), frames in 0..4_i64, is_closed: bool) {
            let [open_bad, open_undecidable, open_alarms, open_pores, rejected] = open.map(i64::from);
            let counts = Counts { frames, open_bad, open_undecidable, open_alarms, open_pores, rejected, ..Counts::default() };
            let (evaluation, reasons) = evaluate(counts, Some(2), is_closed);
            prop_assert_eq!(evaluation == Evaluation::Ok, is_closed && frames >= 2 && open == [false; 5]);
            prop_assert_eq!(evaluation == Evaluation::NotOk, open_bad + open_pores + rejected > 0);
            prop_assert_eq!(evaluation == Evaluation::Ok, reasons.is_empty());
        }
    }
}
