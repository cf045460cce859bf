//! What kept a file, or some of its rows, from being monitored.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use crate::error::{Result, require};
use crate::limits;
use crate::store::{DatasetId, Page, Paging};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewStreamProblem {
    /// The file, folder or layer at fault.
    #[schema(example = "job/1/0.03 - Copy.pcd")]
    pub file: String,
    #[schema(example = "its name gives no layer, so it is not followed")]
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct StreamProblem {
    pub id: i64,
    /// When it was last reported.
    pub created_at: DateTime<Utc>,
    pub file: String,
    pub detail: String,
}

impl NewStreamProblem {
    pub fn check(&self) -> Result<()> {
        let rule = format!("must have 1 to {} characters", limits::PROBLEM_CHARS);
        for (field, text) in [("file", &self.file), ("detail", &self.detail)] {
            require(
                (1..=limits::PROBLEM_CHARS).contains(&text.chars().count()),
                field,
                &rule,
            )?;
        }
        Ok(())
    }
}

/// A problem that is reported again keeps its row.
pub async fn put(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    problem: &NewStreamProblem,
) -> Result<StreamProblem> {
    let query = sqlx::query_as!(
        StreamProblem,
        "insert into stream_problems (dataset_id, file, detail) values ($1, $2, $3)
         on conflict (dataset_id, md5(file), md5(detail)) do update set created_at = now()
         returning id, created_at, file, detail",
        dataset.0,
        problem.file,
        problem.detail
    );
    Ok(query.fetch_one(db).await?)
}

/// The newest first.
pub async fn list(
    db: impl PgExecutor<'_>,
    dataset: DatasetId,
    paging: &Paging,
) -> Result<Page<StreamProblem>> {
    let query = sqlx::query_as!(
        StreamProblem,
        "select id, created_at, file, detail from stream_problems where dataset_id = $1 and id < $2 order by id desc limit $3",
        dataset.0,
        paging.after()?.unwrap_or(i64::MAX),
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |problem| problem.id)
}
