//! A version pins its files by their hashes, so nothing that is overwritten later changes it.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{CHANNEL, ModelReference, Remarks, aliases};
use crate::error::{Code, Result};
use crate::learn::{Metrics, ModelKind};
use crate::store::artifacts::{self, Artifact};
use crate::store::search::{Searchable, Sql, TAGS_COLUMN, Terms};
use crate::store::{
    Hash, MetricValue, Page, Paging, RunId, Texts, Tx, check_name, missing, notify,
};

/// The ONNX file among the artifacts of a run that Meltwatch trained.
pub const MODEL_FILE: &str = "model.onnx";

const VERSIONS: Searchable = Searchable {
    table: "model_versions",
    id: "r.id",
    attributes: &[
        (&["name"], "r.model", "text"),
        (&["version_number", "version"], "r.version", "int"),
        (&["run_id"], "r.run_id", "uuid"),
        (&["source_path"], "r.source", "text"),
        (
            &["creation_timestamp", "last_updated_timestamp"],
            "r.created_at",
            "timestamptz",
        ),
    ],
    keyed: [None, None, TAGS_COLUMN],
    ties: &[("r.model", "text", false), ("r.version", "int", true)],
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelVersion {
    /// Owns the version's files.
    pub id: Uuid,
    pub model: String,
    pub version: i32,
    pub process: Option<String>,
    pub kind: Option<ModelKind>,
    pub run_id: Option<RunId>,
    /// Of the ONNX file. Null for a version that has none.
    pub sha256: Option<Hash>,
    pub size_bytes: i64,
    pub simulated: bool,
    /// Whether it was trained elsewhere.
    pub uploaded: bool,
    /// What Meltwatch measured: in training, or for an uploaded version at its last evaluation.
    #[schema(value_type = Option<BTreeMap<String, MetricValue>>)]
    pub scores: Option<Json<BTreeMap<String, MetricValue>>>,
    pub aliases: Vec<String>,
    pub description: Option<String>,
    #[schema(value_type = BTreeMap<String, String>)]
    pub tags: Json<Texts>,
    /// What MLflow's client made it from.
    pub source: Option<String>,
    pub run_link: Option<String>,
    pub created_at: DateTime<Utc>,
}

impl ModelVersion {
    pub fn reference(&self) -> ModelReference {
        ModelReference::Version(self.model.clone(), self.version)
    }

    pub fn onnx(&self) -> Result<&Hash> {
        self.sha256.as_ref().ok_or_else(|| {
            Code::InvalidModel.because(format!("{} has no ONNX file", self.reference()))
        })
    }

    pub fn numbers(&self) -> Metrics {
        self.scores
            .iter()
            .flat_map(|scores| &scores.0)
            .map(|(key, value)| (key.clone(), value.0))
            .collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct NewVersion {
    pub model: String,
    /// The model's process and kind.
    pub role: Option<(String, ModelKind)>,
    pub run: Option<RunId>,
    pub files: Vec<Artifact>,
    /// What is served. It needs no other file.
    pub onnx: Option<Artifact>,
    pub simulated: bool,
    pub remarks: Remarks,
    pub source: Option<String>,
    pub run_link: Option<String>,
}

async fn select(db: impl PgExecutor<'_>, ids: &[Uuid]) -> Result<Vec<ModelVersion>> {
    let query = sqlx::query_as!(
        ModelVersion,
        r#"select id, model, version, process, kind as "kind: _", run_id as "run_id: _", blob as "sha256: _", size_bytes, simulated, uploaded,
                  scores as "scores: _", v.description, v.tags as "tags: _", source, run_link, v.created_at,
                  array(select alias from aliases a where (a.model, a.version) = (v.model, v.version) order by 1) as "aliases!"
           from model_versions v join registered_models on name = model where id = any($1) order by array_position($1, id)"#,
        ids
    );
    Ok(query.fetch_all(db).await?)
}

/// Unless the terms give an order: by model, and the newest first.
pub async fn search(
    db: &PgPool,
    model: Option<&str>,
    terms: Terms<'_>,
    paging: &Paging,
) -> Result<Page<ModelVersion>> {
    let narrow = |sql: &mut Sql| {
        if let Some(model) = model {
            sql.push(" and r.model = ").push_bind(model);
        }
    };
    let page = VERSIONS.search(db, terms, narrow, paging).await?;
    Ok(Page {
        items: select(db, &page.items).await?,
        next_cursor: page.next_cursor,
    })
}

pub async fn resolve(db: &PgPool, reference: &ModelReference) -> Result<Option<ModelVersion>> {
    Ok(
        select(db, aliases::resolve(db, reference).await?.as_slice())
            .await?
            .pop(),
    )
}

pub async fn find(db: &PgPool, reference: &ModelReference) -> Result<ModelVersion> {
    resolve(db, reference)
        .await?
        .ok_or_else(|| missing("model version", reference))
}

pub async fn get(db: &PgPool, model: &str, version: i32) -> Result<ModelVersion> {
    find(db, &ModelReference::Version(model.into(), version)).await
}

/// Adds the model's next version, and the model if need be. The version takes its run's metrics as
/// its scores only if Meltwatch trained this very file there, for the same process.
pub async fn register(tx: &mut Tx, new: &NewVersion) -> Result<ModelVersion> {
    check_name("model", &new.model).and(new.remarks.check())?;
    let (process, kind) = new.role.clone().unzip();
    let query = sqlx::query_scalar!(
        "with model as (
             insert into registered_models as old (name, process, kind, last_version) values ($1, $2, $3, 1)
             on conflict (name) do update set last_version = old.last_version + 1, updated_at = now()
             where old.process is not distinct from $2 returning last_version
         ), own as (
             select id from runs join artifacts on owner = id where id = $4 and (process, kind, path, blob) = ($2, $3, $12, $5)
         )
         insert into model_versions (model, version, run_id, blob, size_bytes, simulated, description, tags, source, run_link, uploaded, scores)
         select $1, last_version, (select id from runs where id = $4), $5, $6, $7 or exists (select from runs where id = $4 and simulated),
                $8, $9, $10, $11, not exists (select from own), (select jsonb_object_agg(key, value) from latest_metrics join own on id = run_id)
         from model returning id",
        new.model,
        process,
        kind as _,
        new.run as _,
        new.onnx.as_ref().map(|file| &file.sha256.0),
        new.onnx.as_ref().map_or_else(|| new.files.iter().map(|file| file.size_bytes).sum(), |file| file.size_bytes),
        new.simulated,
        new.remarks.description,
        Json(&new.remarks.tags) as _,
        new.source,
        new.run_link,
        MODEL_FILE
    );
    let id = query
        .fetch_optional(&mut **tx)
        .await?
        .ok_or_else(|| name_is_not_free(&new.model))?;
    artifacts::put(&mut **tx, id, &new.files).await?;
    notify(&mut **tx, CHANNEL).await?;
    select(&mut **tx, &[id])
        .await?
        .pop()
        .ok_or_else(|| missing("model version", id))
}

pub fn name_is_not_free(model: &str) -> crate::error::Error {
    Code::NameTaken.because(format!(
        "the process needs the name {model} for its model, and another model has it; rename that one"
    ))
}

pub async fn remark(
    db: &PgPool,
    model: &str,
    version: i32,
    remarks: &Remarks,
) -> Result<ModelVersion> {
    remarks.check()?;
    let query = sqlx::query!(
        "update model_versions set description = coalesce($3, description), tags = jsonb_strip_nulls(tags || $4) where model = $1 and version = $2",
        model,
        version,
        remarks.description,
        Json(&remarks.tags) as _
    );
    query.execute(db).await?;
    get(db, model, version).await
}

/// The recipe that an evaluation completed.
pub async fn calibrated_recipe(
    db: impl PgExecutor<'_>,
    version: &ModelVersion,
) -> Result<Option<Value>> {
    Ok(sqlx::query_scalar!(
        "select recipe from model_versions where id = $1",
        version.id
    )
    .fetch_optional(db)
    .await?
    .flatten())
}

/// Stores what an evaluation found of an uploaded version. A recipe is set only once, and passes
/// on whether it was calibrated on `simulated` data.
pub async fn record_evaluation(
    tx: &mut Tx,
    version: &ModelVersion,
    scores: &Metrics,
    recipe: Option<Value>,
    simulated: bool,
) -> Result<()> {
    let query = sqlx::query!(
        "update model_versions set scores = $2, recipe = coalesce($3::jsonb, recipe), simulated = simulated or ($3::jsonb is not null and $4)
         where id = $1 and uploaded and (recipe is null or $3::jsonb is null)",
        version.id,
        Json(scores) as _,
        recipe,
        simulated
    );
    if query.execute(&mut **tx).await?.rows_affected() == 0 && version.uploaded {
        return Err(Code::Conflict
            .because("the version was calibrated or deleted meanwhile; evaluate it again"));
    }
    notify(&mut **tx, CHANNEL).await
}

/// The snapshot on which a version was last evaluated.
pub async fn last_evaluated_on(
    db: impl PgExecutor<'_>,
    version: &ModelVersion,
) -> Result<Option<Hash>> {
    let query = sqlx::query_scalar!(
        r#"select snapshots.id as "id: Hash" from jobs join snapshots on snapshots.id = result ->> 'snapshot'
           where kind = 'evaluate' and result @> jsonb_build_object('model', $1::text, 'version', $2::int) order by jobs.id desc limit 1"#,
        version.model,
        version.version
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn delete(tx: &mut Tx, version: &ModelVersion) -> Result<()> {
    let deleted = sqlx::query!("delete from model_versions where id = $1", version.id)
        .execute(&mut **tx)
        .await;
    deleted.map_err(|error| {
        match error
            .as_database_error()
            .is_some_and(|error| error.is_foreign_key_violation())
        {
            true => Code::Conflict.because(format!(
                "the alias {} points at this version; move or delete it first",
                version.aliases.join(", ")
            )),
            false => error.into(),
        }
    })?;
    artifacts::delete(&mut **tx, version.id, "").await?;
    notify(&mut **tx, CHANNEL).await
}
