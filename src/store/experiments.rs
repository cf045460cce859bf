//! An experiment is a folder of runs.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use super::{ExperimentId, Page, Paging, check_text};
use crate::error::Result;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Experiment {
    pub id: ExperimentId,
    pub name: String,
    pub created_at: DateTime<Utc>,
}

pub async fn list(db: impl PgExecutor<'_>, paging: &Paging) -> Result<Page<Experiment>> {
    let after: i64 = paging.after()?.unwrap_or(-1);
    let query = sqlx::query_as!(
        Experiment,
        "select id, name, created_at from experiments where id > $1 and deleted_at is null order by id limit $2",
        after,
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |experiment| experiment.id)
}

pub async fn ensure(db: impl PgExecutor<'_>, name: &str) -> Result<ExperimentId> {
    check_text("experiment", name)?;
    let query = sqlx::query_scalar!(
        "insert into experiments (name) values ($1) on conflict (name) do update set deleted_at = null returning id",
        name
    );
    Ok(query.fetch_one(db).await?.into())
}
