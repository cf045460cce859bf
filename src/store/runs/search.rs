//! Searches and groups runs.

use serde::Deserialize;
use sqlx::PgPool;
use utoipa::IntoParams;

use super::{Run, get_many};
use crate::error::Result;
use crate::learn::ModelKind;
use crate::store::search::{
    Attribute, DatasetFilter, Dialect, Group, KeyLookups, Metric, SearchTerms, Searchable, Sql,
    Statistic, TieBreaker, View,
};
use crate::store::{Page, Paging};

const RUNS: Searchable = Searchable {
    table: "runs",
    id: "r.id",
    attributes: &[
        Attribute {
            names: &["id", "run_id"],
            expression: "r.id",
            sql_type: "uuid",
        },
        Attribute {
            names: &["name", "run_name", "run name", "Run name", "Run Name"],
            expression: "r.name",
            sql_type: "text",
        },
        Attribute {
            names: &["status"],
            expression: "r.status",
            sql_type: "text",
        },
        Attribute {
            names: &["process"],
            expression: "r.process",
            sql_type: "text",
        },
        Attribute {
            names: &["kind"],
            expression: "r.kind",
            sql_type: "text",
        },
        Attribute {
            names: &["experiment_id"],
            expression: "r.experiment_id",
            sql_type: "bigint",
        },
        Attribute {
            names: &["user_id"],
            expression: "r.user_name",
            sql_type: "text",
        },
        Attribute {
            names: &["simulated"],
            expression: "r.simulated",
            sql_type: "bool",
        },
        Attribute {
            names: &["silent"],
            expression: "is_silent(r.status, r.heard_at)",
            sql_type: "bool",
        },
        Attribute {
            names: &["start_time", "created", "Created"],
            expression: "r.start_time",
            sql_type: "timestamptz",
        },
        Attribute {
            names: &["end_time"],
            expression: "r.end_time",
            sql_type: "timestamptz",
        },
    ],
    key_lookups: KeyLookups {
        metric: Some(push_metric_lookup),
        param: Some("select value from params where run_id = r.id and key = "),
        tag: Some("select value from tags where run_id = r.id and key = "),
    },
    tie_breakers: &[
        TieBreaker {
            expression: "coalesce(r.queued_at, r.start_time)",
            sql_type: "timestamptz",
            descending: true,
        },
        TieBreaker {
            expression: "r.id",
            sql_type: "uuid",
            descending: true,
        },
    ],
};

fn push_metric_lookup(sql: &mut Sql, metric: &Metric, _: &[DatasetFilter]) -> Result<()> {
    let column = match metric.statistic {
        Statistic::Latest => "value",
        Statistic::Min => "min",
        Statistic::Max => "max",
    };
    sql.push(format!(
        "select {column} from latest_metrics where run_id = r.id and key = "
    ));
    sql.push_bind(&metric.key);
    Ok(())
}

/// Which runs to find, and in what order. Each field that is set narrows the selection.
#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunSearch {
    /// Conditions in MLflow's search syntax.
    #[param(example = "metrics.test/pr_auc > 0.9 and params.network = 'compact'")]
    pub filter: Option<String>,
    /// The order, in MLflow's search syntax. Runs without the value come last. Among equals, the
    /// newest comes first.
    #[param(example = "metrics.test/pr_auc desc")]
    pub order_by: Option<String>,
    pub process: Option<String>,
    pub kind: Option<ModelKind>,
    pub experiment_id: Option<i64>,
    pub study_id: Option<uuid::Uuid>,
    /// Only runs that learned from a dataset of this name.
    pub dataset: Option<String>,
    /// Find the deleted runs instead of the others.
    #[serde(default, rename = "deleted", deserialize_with = "View::from_flag")]
    #[param(value_type = Option<bool>)]
    pub view: View,
    /// Several experiments, as MLflow's API can ask for. It takes precedence over `experiment_id`.
    #[serde(skip)]
    pub experiments: Option<Vec<i64>>,
    #[serde(skip)]
    pub dialect: Dialect,
}

impl RunSearch {
    /// Appends the conditions of all fields but `filter`.
    fn push_scope(&self, sql: &mut Sql) {
        sql.push(self.view.condition("r.deleted_at is not null"));
        if let Some(process) = &self.process {
            sql.push(" and r.process = ").push_bind(process);
        }
        if let Some(kind) = self.kind {
            sql.push(" and r.kind = ").push_bind(kind);
        }
        if let Some(experiment_ids) = self.experiment_ids() {
            sql.push(" and r.experiment_id = any(");
            sql.push_bind(experiment_ids).push(")");
        }
        if let Some(dataset) = &self.dataset {
            sql.push(
                " and r.id in (
                     select run_id
                     from run_inputs
                     join snapshots s on s.id = snapshot
                     where dataset = ",
            );
            sql.push_bind(dataset).push(")");
        }
        if let Some(study) = self.study_id {
            sql.push(" and r.study_id = ").push_bind(study);
        }
    }

    /// The experiments to search in. `None` means all.
    fn experiment_ids(&self) -> Option<&[i64]> {
        let single = self.experiment_id.as_ref().map(std::slice::from_ref);
        self.experiments.as_deref().or(single)
    }
}

/// Searches runs. The default order is the newest first.
pub(crate) async fn search(db: &PgPool, search: &RunSearch, paging: &Paging) -> Result<Page<Run>> {
    let terms = SearchTerms {
        filter: search.filter.as_deref(),
        order_by: search.order_by.as_deref(),
        dialect: search.dialect,
        ..SearchTerms::default()
    };
    let push_scope = |sql: &mut Sql| search.push_scope(sql);

    let ids = RUNS.search(db, terms, push_scope, paging).await?;
    Ok(Page {
        items: get_many(db, &ids.items).await?,
        next_cursor: ids.next_cursor,
    })
}

/// Counts the matching runs for each value of `group_by`, such as `params.network`. The largest
/// group comes first.
pub(crate) async fn groups(
    db: &PgPool,
    search: &RunSearch,
    group_by: Option<&str>,
) -> Result<Vec<Group>> {
    let terms = SearchTerms {
        filter: search.filter.as_deref(),
        order_by: group_by,
        ..SearchTerms::default()
    };
    RUNS.groups(db, terms, |sql| search.push_scope(sql)).await
}
