//! What runs can be searched by.

use serde::Deserialize;
use sqlx::PgPool;
use utoipa::IntoParams;

use super::{Run, get_many};
use crate::error::Result;
use crate::learn::ModelKind;
use crate::store::search::{Group, Searchable, Sql, Terms, View};
use crate::store::{Page, Paging};

const RUNS: Searchable = Searchable {
    table: "runs",
    id: "r.id",
    attributes: &[
        (&["id", "run_id"], "r.id", "uuid"),
        (
            &["name", "run_name", "run name", "Run name", "Run Name"],
            "r.name",
            "text",
        ),
        (&["status"], "r.status", "text"),
        (&["process"], "r.process", "text"),
        (&["kind"], "r.kind", "text"),
        (&["experiment_id"], "r.experiment_id", "bigint"),
        (&["user_id"], "r.user_name", "text"),
        (&["simulated"], "r.simulated", "bool"),
        (
            &["start_time", "created", "Created"],
            "r.start_time",
            "timestamptz",
        ),
        (&["end_time"], "r.end_time", "timestamptz"),
    ],
    keyed: [
        Some("select value from latest_metrics where run_id = r.id and key = "),
        Some("select value from params where run_id = r.id and key = "),
        Some("select value from tags where run_id = r.id and key = "),
    ],
    ties: &[
        ("r.start_time", "timestamptz", true),
        ("r.id", "uuid", true),
    ],
};

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunSearch {
    /// In MLflow's grammar.
    #[param(example = "metrics.test/pr_auc > 0.9 and params.network = 'compact'")]
    pub filter: Option<String>,
    /// In MLflow's grammar. Runs without the value come last, and ties go to the newest.
    #[param(example = "metrics.test/pr_auc desc")]
    pub order_by: Option<String>,
    pub process: Option<String>,
    pub kind: Option<ModelKind>,
    pub experiment_id: Option<i64>,
    pub study_id: Option<uuid::Uuid>,
    /// Only runs that learned from a dataset of this name.
    pub dataset: Option<String>,
    #[serde(skip)]
    pub experiments: Option<Vec<i64>>,
    #[serde(skip)]
    pub view: View,
}

impl RunSearch {
    fn narrow(&self, sql: &mut Sql) {
        sql.push(self.view.condition("r.deleted_at is not null"));
        if let Some(process) = &self.process {
            sql.push(" and r.process = ").push_bind(process);
        }
        if let Some(kind) = self.kind {
            sql.push(" and r.kind = ").push_bind(kind);
        }
        if let Some(experiments) = self
            .experiments
            .clone()
            .or(self.experiment_id.map(|id| vec![id]))
        {
            sql.push(" and r.experiment_id = any(")
                .push_bind(experiments)
                .push(")");
        }
        if let Some(dataset) = &self.dataset {
            sql.push(" and r.id in (select run_id from run_inputs join snapshots s on s.id = snapshot where dataset = ").push_bind(dataset).push(")");
        }
        if let Some(study) = self.study_id {
            sql.push(" and r.study_id = ").push_bind(study);
        }
    }
}

pub async fn search(db: &PgPool, search: &RunSearch, paging: &Paging) -> Result<Page<Run>> {
    let terms = Terms {
        filter: search.filter.as_deref(),
        order_by: search.order_by.as_deref(),
    };
    let page = RUNS
        .search(db, terms, |sql| search.narrow(sql), paging)
        .await?;
    Ok(Page {
        items: get_many(db, &page.items).await?,
        next_cursor: page.next_cursor,
    })
}

/// The largest first.
pub async fn groups(db: &PgPool, search: &RunSearch, by: Option<&str>) -> Result<Vec<Group>> {
    RUNS.groups(
        db,
        Terms {
            filter: search.filter.as_deref(),
            order_by: by,
        },
        |sql| search.narrow(sql),
    )
    .await
}
