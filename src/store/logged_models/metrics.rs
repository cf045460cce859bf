//! The metrics of logged models. Only the latest point of each metric on each dataset is kept here,
//! since its run has the history.

use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use crate::error::{Error, Result};
use crate::store::runs::metrics::Point;
use crate::store::search::{DatasetFilter, Metric, Sql, Statistic};
use crate::store::{LoggedModelId, RunId, Tx};

/// A point of one of a logged model's metrics. The names are those of the table's columns.
#[derive(Serialize, Deserialize)]
pub struct ModelPoint {
    pub model_id: LoggedModelId,
    /// The run that logged it.
    pub run_id: Option<RunId>,
    pub key: String,
    /// Empty if the point names no dataset, as is `dataset_digest`.
    pub dataset_name: String,
    pub dataset_digest: String,
    #[serde(flatten)]
    pub point: Point,
}

/// Keeps those of `points` that are later than the stored ones. A missing model's are dropped.
pub(crate) async fn merge(tx: &mut Tx, points: &[ModelPoint]) -> Result<()> {
    let query = sqlx::query!(
        "insert into logged_model_metrics as old
         select distinct on (model_id, key, dataset_name, dataset_digest) *
         from jsonb_populate_recordset(null::logged_model_metrics, $1)
         where model_id in (select id from logged_models)
         order by model_id, key, dataset_name, dataset_digest,
                  step desc, timestamp_ms desc, value desc
         on conflict (model_id, key, dataset_name, dataset_digest) do update
         set (run_id, step, timestamp_ms, value)
           = (excluded.run_id, excluded.step, excluded.timestamp_ms, excluded.value)
         where (excluded.step, excluded.timestamp_ms, excluded.value)
             > (old.step, old.timestamp_ms, old.value)",
        Json(points) as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// Appends a search's subquery for the latest value of `metric` on any of `datasets`.
pub(super) fn push_lookup(
    sql: &mut Sql,
    metric: &Metric,
    datasets: &[DatasetFilter],
) -> Result<()> {
    if metric.statistic != Statistic::Latest {
        return Err(Error::invalid(
            &metric.key,
            "a logged model has only latest values",
        ));
    }
    sql.push("select value from logged_model_metrics where model_id = r.id and key = ");
    sql.push_bind(&metric.key);
    push_is_on_any(sql, datasets);
    push_is_on_any(sql, std::slice::from_ref(&metric.dataset));
    sql.push(" order by step desc, timestamp_ms desc, value desc limit 1");
    Ok(())
}

/// Appends the condition that a model has a metric on one of `datasets`, if there are any.
pub(super) fn push_has_any_on(sql: &mut Sql, datasets: &[DatasetFilter]) {
    if !datasets.is_empty() {
        sql.push(" and exists (select from logged_model_metrics where model_id = r.id");
        push_is_on_any(sql, datasets);
        sql.push(")");
    }
}

/// Appends the condition that a point is on one of `datasets`, if there are any.
fn push_is_on_any(sql: &mut Sql, datasets: &[DatasetFilter]) {
    if datasets.is_empty() {
        return;
    }
    sql.push(" and (false");
    for dataset in datasets {
        // `$n in (column, '')` makes an empty name or digest in the filter match any.
        sql.push(" or ").push_bind(&dataset.dataset_name);
        sql.push(" in (dataset_name, '') and ");
        sql.push_bind(&dataset.dataset_digest);
        sql.push(" in (dataset_digest, '')");
    }
    sql.push(")");
}
