//! What evaluations have found out about an uploaded version: its scores, and its recipe.
//!
//! An uploaded file may declare only its inputs. Its first evaluation then calibrates the rest of
//! its recipe, which is stored with the version and never replaced.

use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::PgExecutor;
use sqlx::types::Json;

use super::ModelVersion;
use crate::error::{Code, Result};
use crate::learn::Metrics;
use crate::store::models::CHANNEL;
use crate::store::{Hash, JobId, Page, Paging, Tx, notify};

/// The recipe that an evaluation calibrated for this version, if any has.
pub(crate) async fn calibrated_recipe(
    db: impl PgExecutor<'_>,
    version: &ModelVersion,
) -> Result<Option<Value>> {
    let query = sqlx::query_scalar!(
        "select recipe from model_versions where id = $1",
        version.id
    );
    Ok(query.fetch_optional(db).await?.flatten())
}

/// Stores the scores of an uploaded version, and its recipe if this evaluation calibrated one.
///
/// A recipe from simulated data marks the version as simulated. A version that Meltwatch trained
/// is left as it is.
pub(crate) async fn record_evaluation(
    tx: &mut Tx,
    version: &ModelVersion,
    scores: &Metrics,
    recipe: Option<Value>,
    data_is_simulated: bool,
) -> Result<()> {
    let query = sqlx::query!(
        "update model_versions
         set scores = $2,
             recipe = coalesce($3::jsonb, recipe),
             simulated = simulated or ($3::jsonb is not null and $4)
         where id = $1
           and uploaded
           and (recipe is null or $3::jsonb is null)",
        version.id,
        Json(scores) as _,
        recipe,
        data_is_simulated
    );
    let updated_rows = query.execute(&mut **tx).await?.rows_affected();

    if version.uploaded && updated_rows == 0 {
        let detail = "the version was calibrated or deleted meanwhile; evaluate it again";
        return Err(Code::Conflict.because(detail));
    }
    notify(&mut **tx, CHANNEL).await
}

/// The result of a finished evaluation job.
pub struct StoredEvaluation {
    pub job_id: JobId,
    pub created_at: DateTime<Utc>,
    /// Null if its snapshot was deleted with its process.
    pub dataset: Option<String>,
    pub result: Value,
}

/// Lists the finished evaluations of the versions of `model`, newest first.
pub(crate) async fn evaluations(
    db: impl PgExecutor<'_>,
    model: &str,
    paging: &Paging,
) -> Result<Page<StoredEvaluation>> {
    let query = sqlx::query_as!(
        StoredEvaluation,
        r#"select jobs.id as "job_id: _", jobs.created_at, dataset as "dataset?", result as "result!"
           from jobs
           left join snapshots on snapshots.id = result ->> 'snapshot'
           where kind = 'evaluate' and result ->> 'model' = $1 and jobs.id <= $2
           order by jobs.id desc
           limit $3"#,
        model,
        paging.newest_id()?,
        paging.query_limit()?
    );
    paging.page(query.fetch_all(db).await?, |evaluation| evaluation.job_id)
}

/// The snapshot on which a version was last evaluated, according to the results of past jobs.
pub(crate) async fn last_evaluated_on(
    db: impl PgExecutor<'_>,
    version: &ModelVersion,
) -> Result<Option<Hash>> {
    let query = sqlx::query_scalar!(
        r#"select snapshots.id as "id: Hash"
           from jobs
           join snapshots on snapshots.id = result ->> 'snapshot'
           where kind = 'evaluate'
             and result @> jsonb_build_object('model', $1::text, 'version', $2::int)
           order by jobs.id desc
           limit 1"#,
        version.model,
        version.version
    );
    Ok(query.fetch_optional(db).await?)
}
