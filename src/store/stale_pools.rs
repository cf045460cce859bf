//! The datasets whose stored melt pools do not follow their settings yet.

use sqlx::PgExecutor;

use super::DatasetId;
use crate::error::Result;

pub struct StaleDataset {
    pub id: DatasetId,
    pub process: String,
    pub name: String,
    /// The id of its newest mark.
    last_mark: i64,
}

/// Marks one of a process's datasets of frames as stale, or with `None` all of them.
pub(crate) async fn mark(
    db: impl PgExecutor<'_>,
    process: &str,
    dataset: Option<&str>,
) -> Result<()> {
    let query = sqlx::query!(
        "insert into stale_pools (dataset_id)
         select id
         from datasets
         where process = $1 and kind = 'porosity' and ($2::text is null or name = $2)
         for key share",
        process,
        dataset
    );
    query.execute(db).await?;
    Ok(())
}

/// The stale datasets of one process, or of all.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
) -> Result<Vec<StaleDataset>> {
    let query = sqlx::query_as!(
        StaleDataset,
        r#"select d.id, process, name, max(mark.id) as "last_mark!"
           from stale_pools mark
           join datasets d on d.id = dataset_id
           where $1::text is null or process = $1
           group by d.id
           order by d.id"#,
        process
    );
    Ok(query.fetch_all(db).await?)
}

impl StaleDataset {
    /// Removes the marks that it had when it was listed. A later change keeps its own.
    pub async fn clear(&self, db: impl PgExecutor<'_>) -> Result<()> {
        let query = sqlx::query!(
            "delete from stale_pools where dataset_id = $1 and id <= $2",
            self.id.0,
            self.last_mark
        );
        query.execute(db).await?;
        Ok(())
    }
}
