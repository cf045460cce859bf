//! Stream problems: the reasons why a file, or some of its rows, could not be monitored.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::limits::PROBLEM_CHARS;
use crate::store::{DatasetId, Page, Paging};

/// A report that a file, or some of its rows, could not be monitored.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewStreamProblem {
    /// The file, folder or layer that has the problem.
    #[schema(example = "job/1/0.03 - Copy.pcd")]
    pub file: String,
    #[schema(example = "its name gives no layer, so it is not followed")]
    pub detail: String,
}

/// Why a file, or some of its rows, could not be monitored.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct StreamProblem {
    pub id: i64,
    /// When it was last reported.
    pub created_at: DateTime<Utc>,
    pub file: String,
    pub detail: String,
}

impl NewStreamProblem {
    /// Refuses a report with an empty or overlong field.
    pub fn check(&self) -> Result<()> {
        check_length("file", &self.file)?;
        check_length("detail", &self.detail)
    }
}

fn check_length(field: &str, text: &str) -> Result<()> {
    if !(1..=PROBLEM_CHARS).contains(&text.chars().count()) {
        let detail = format!("must have 1 to {PROBLEM_CHARS} characters");
        return Err(Error::invalid(field, detail));
    }
    Ok(())
}

/// Stores a problem. If the same one was reported before, only its time is updated.
pub(crate) async fn put(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    problem: &NewStreamProblem,
) -> Result<StreamProblem> {
    // The unique index is on hashes, because the texts can be too long for a B-tree entry.
    let query = sqlx::query_as!(
        StreamProblem,
        "insert into stream_problems (dataset_id, file, detail)
         values ($1, $2, $3)
         on conflict (dataset_id, md5(file), md5(detail)) do update
         set created_at = now()
         returning id, created_at, file, detail",
        dataset.0,
        problem.file,
        problem.detail
    );
    Ok(query.fetch_one(db).await?)
}

/// Lists a dataset's problems, the newest first.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    paging: &Paging,
) -> Result<Page<StreamProblem>> {
    let before_id = paging.after()?.unwrap_or(i64::MAX);
    let query = sqlx::query_as!(
        StreamProblem,
        "select id, created_at, file, detail
         from stream_problems
         where dataset_id = $1 and id < $2
         order by id desc
         limit $3",
        dataset.0,
        before_id,
        paging.query_limit()?
    );
    let problems = query.fetch_all(db).await?;
    paging.page(problems, |problem| problem.id)
}
