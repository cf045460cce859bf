//! The numbered versions of a model.
//!
//! A version keeps its own list of files, by their hashes. So it does not change when the files
//! that it was made from are overwritten.

mod evaluation;
mod registration;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};
use utoipa::ToSchema;
use uuid::Uuid;

pub(crate) use self::evaluation::{
    calibrated_recipe, evaluations, last_evaluated_on, record_evaluation,
};
pub(crate) use self::registration::{MODEL_FILE, NewVersion, name_taken_error, register};
use super::reference::{CHAMPION, ModelReference};
use super::{Annotations, CHANNEL};
use crate::error::{Code, Result};
use crate::learn::{Metrics, ModelKind};
use crate::store::search::{Attribute, KeyLookups, SearchTerms, Searchable, Sql, TieBreaker};
use crate::store::{
    Hash, MetricValue, Page, Paging, RunId, TextMap, Tx, artifacts, missing, notify,
};

const VERSIONS: Searchable = Searchable {
    table: "model_versions",
    id: "r.id",
    attributes: &[
        Attribute {
            names: &["name"],
            expression: "r.model",
            sql_type: "text",
        },
        Attribute {
            names: &["version_number", "version"],
            expression: "r.version",
            sql_type: "int",
        },
        Attribute {
            names: &["run_id"],
            expression: "r.run_id",
            sql_type: "uuid",
        },
        Attribute {
            names: &["source_path"],
            expression: "r.source",
            sql_type: "text",
        },
        Attribute {
            names: &["creation_timestamp"],
            expression: "r.created_at",
            sql_type: "timestamptz",
        },
        Attribute {
            names: &["last_updated_timestamp"],
            expression: "r.updated_at",
            sql_type: "timestamptz",
        },
    ],
    key_lookups: KeyLookups::JSON_TAGS_ONLY,
    tie_breakers: &[
        TieBreaker {
            expression: "r.model",
            sql_type: "text",
            descending: false,
        },
        TieBreaker {
            expression: "r.version",
            sql_type: "int",
            descending: true,
        },
    ],
};

/// One version of a registered model.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelVersion {
    /// The id under which the version's files are stored.
    pub id: Uuid,
    pub model: String,
    pub version: i32,
    pub process: Option<String>,
    pub kind: Option<ModelKind>,
    pub run_id: Option<RunId>,
    /// The hash of the ONNX file. Null for a version that has none.
    pub sha256: Option<Hash>,
    /// The size of the ONNX file, or of all files if there is none.
    pub size_bytes: i64,
    pub simulated: bool,
    /// Whether it is a porosity model that has seen no CT result.
    pub label_free: bool,
    /// Whether it was trained outside Meltwatch.
    pub uploaded: bool,
    /// The metrics that Meltwatch measured in training. For an uploaded version, those of its last
    /// evaluation.
    #[schema(value_type = Option<BTreeMap<String, MetricValue>>)]
    pub scores: Option<Json<BTreeMap<String, MetricValue>>>,
    /// The names of the datasets that it learned from, if Meltwatch trained it.
    pub datasets: Vec<String>,
    pub aliases: Vec<String>,
    /// Whether it is the champion, or has been.
    pub was_champion: bool,
    pub description: Option<String>,
    #[schema(value_type = BTreeMap<String, String>)]
    pub tags: Json<TextMap>,
    /// The location from which MLflow's client created the version.
    pub source: Option<String>,
    pub run_link: Option<String>,
    pub created_at: DateTime<Utc>,
    /// When it was created, or its description last changed.
    pub updated_at: DateTime<Utc>,
}

impl ModelVersion {
    /// Refers to this version by its number.
    pub fn reference(&self) -> ModelReference {
        ModelReference::Version {
            model: self.model.clone(),
            version: self.version,
        }
    }

    /// The run in which Meltwatch trained this version. `None` for an uploaded one.
    pub fn training_run(&self) -> Option<RunId> {
        if self.uploaded { None } else { self.run_id }
    }

    /// The hash of the ONNX file. It is an error if the version has none.
    pub fn onnx(&self) -> Result<&Hash> {
        self.sha256.as_ref().ok_or_else(|| {
            Code::InvalidModel.because(format!("{} has no ONNX file", self.reference()))
        })
    }

    /// The scores as plain numbers. Empty if the version has none.
    pub fn score_values(&self) -> Metrics {
        let Some(Json(scores)) = &self.scores else {
            return Metrics::new();
        };
        scores
            .iter()
            .map(|(key, value)| (key.clone(), value.0))
            .collect()
    }
}

/// Reads the versions that exist among `ids`, in that order.
async fn get_many(db: impl PgExecutor<'_>, ids: &[Uuid]) -> Result<Vec<ModelVersion>> {
    let query = sqlx::query_as!(
        ModelVersion,
        r#"select id, model, version, process, kind as "kind: _", run_id as "run_id: _",
                  blob as "sha256: _", size_bytes, simulated, label_free, uploaded,
                  scores as "scores: _", v.description, v.tags as "tags: _", source, run_link,
                  v.created_at, v.updated_at, was_champion,
                  array(
                      select dataset
                      from run_inputs
                      join snapshots s on s.id = snapshot
                      where run_inputs.run_id = v.run_id and not uploaded
                      order by position
                  ) as "datasets!",
                  array(
                      select alias
                      from aliases a
                      where (a.model, a.version) = (v.model, v.version)
                      order by alias
                  ) as "aliases!"
           from model_versions v
           join registered_models on name = model
           where id = any($1)
           order by array_position($1, id)"#,
        ids
    );
    Ok(query.fetch_all(db).await?)
}

/// Searches the versions of one model, or all versions. The default order is by model, and then
/// the newest first.
pub(crate) async fn search(
    db: &PgPool,
    model: Option<&str>,
    terms: SearchTerms<'_>,
    paging: &Paging,
) -> Result<Page<ModelVersion>> {
    let push_scope = |sql: &mut Sql| {
        if let Some(model) = model {
            sql.push(" and r.model = ").push_bind(model);
        }
    };
    let ids = VERSIONS.search(db, terms, push_scope, paging).await?;
    Ok(Page {
        items: get_many(db, &ids.items).await?,
        next_cursor: ids.next_cursor,
    })
}

/// Reads the version that `reference` means now, if there is one.
pub(crate) async fn resolve(
    db: &PgPool,
    reference: &ModelReference,
) -> Result<Option<ModelVersion>> {
    let id = resolve_id(db, reference).await?;
    let mut versions = get_many(db, id.as_slice()).await?;
    Ok(versions.pop())
}

async fn resolve_id(db: impl PgExecutor<'_>, reference: &ModelReference) -> Result<Option<Uuid>> {
    let (model, alias, version) = match reference {
        ModelReference::Alias { model, alias } => (model, Some(alias), None),
        ModelReference::Version { model, version } => (model, None, Some(*version)),
        ModelReference::ChampionOrNewest { model } => (model, None, None),
    };

    // An alias or a number leaves at most one row. Without either, the order puts the champion
    // first, and then the newest version.
    let query = sqlx::query_scalar!(
        "select id
         from model_versions
         where model = $1
           and ($2::text is null
                or version = (select version from aliases where model = $1 and alias = $2))
           and ($3::int is null or version = $3)
         order by version = (select version from aliases where model = $1 and alias = $4) desc,
                  version desc
         limit 1",
        model,
        alias,
        version,
        CHAMPION
    );
    Ok(query.fetch_optional(db).await?)
}

/// Like [`resolve`], for a version that must exist.
pub(crate) async fn find(db: &PgPool, reference: &ModelReference) -> Result<ModelVersion> {
    let version = resolve(db, reference).await?;
    version.ok_or_else(|| missing("model version", reference))
}

/// Reads a version that must exist, by its number.
pub(crate) async fn get(db: &PgPool, model: &str, version: i32) -> Result<ModelVersion> {
    let reference = ModelReference::Version {
        model: model.into(),
        version,
    };
    find(db, &reference).await
}

/// Reads a version that must exist, by the id under which its files are stored.
pub(crate) async fn get_by_id(db: impl PgExecutor<'_>, id: Uuid) -> Result<ModelVersion> {
    let mut versions = get_many(db, &[id]).await?;
    versions.pop().ok_or_else(|| missing("model version", id))
}

/// Changes a version's description and tags.
pub(crate) async fn annotate(
    db: &PgPool,
    model: &str,
    version: i32,
    remarks: &Annotations,
) -> Result<ModelVersion> {
    remarks.check()?;

    let query = sqlx::query!(
        "update model_versions
         set description = coalesce($3, description),
             tags = jsonb_strip_nulls(tags || $4),
             updated_at = case when $3::text is null then updated_at else now() end
         where model = $1 and version = $2",
        model,
        version,
        remarks.description,
        Json(&remarks.tags) as _
    );
    query.execute(db).await?;
    get(db, model, version).await
}

/// Deletes a version and its files. Refuses one that an alias points at.
pub(crate) async fn delete(tx: &mut Tx, version: &ModelVersion) -> Result<()> {
    let query = sqlx::query!("delete from model_versions where id = $1", version.id);
    match query.execute(&mut **tx).await {
        Ok(_) => {}
        Err(sqlx::Error::Database(error)) if error.is_foreign_key_violation() => {
            return Err(Code::Conflict.because(format!(
                "the alias {} points at this version; move or delete it first",
                version.aliases.join(", ")
            )));
        }
        Err(error) => return Err(error.into()),
    }

    artifacts::delete(&mut **tx, version.id, "").await?;
    notify(&mut **tx, CHANNEL).await
}
