//! The job that scores a registered model version on a dataset, and the list of its results.
//!
//! An uploaded version keeps these scores, which the rules of promotion need. If its file only
//! declares its inputs and has no recipe, its first evaluation also calibrates it.

mod comparison;
mod scorer;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::comparison::ScoredVersion;
use self::scorer::Scores;
use super::Attempt;
use crate::error::{Code, Result, require};
use crate::formats::report::{Report, ResultTable};
use crate::learn::Metrics;
use crate::store::datasets::Dataset;
use crate::store::models::{self, ModelReference, ModelVersion, versions};
use crate::store::snapshots::{self, Manifest};
use crate::store::{Hash, JobId, Page, Paging, Store, runs};
use crate::{catalog, serving};

/// A job that scores one model version on one snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EvaluationJob {
    version: VersionKey,
    snapshot: Hash,
    /// The version of the same model to compare it with.
    #[serde(default)]
    champion: Option<i32>,
}

/// Names a version by its number, since an alias could move while the job waits.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct VersionKey {
    model: String,
    version: i32,
}

/// The result of an evaluation.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = EvaluationResult)]
pub struct ModelEvaluation {
    pub model: String,
    pub version: i32,
    pub snapshot: Hash,
    /// The version that was the champion, if the two were compared. The first table does that.
    pub compared_with: Option<i32>,
    /// Whether the version learned from any of this data, which flatters its scores.
    #[serde(default)]
    pub learned_from: bool,
    #[schema(value_type = BTreeMap<String, f64>)]
    pub metrics: Metrics,
    #[serde(flatten)]
    pub report: Report,
}

/// A finished evaluation.
#[derive(Serialize, ToSchema)]
pub struct PastEvaluation {
    job_id: JobId,
    created_at: DateTime<Utc>,
    dataset: Option<String>,
    result: ModelEvaluation,
}

/// Lists the finished evaluations of the versions of `model`, newest first.
pub(crate) async fn list(
    store: &Store,
    model: &str,
    paging: &Paging,
) -> Result<Page<PastEvaluation>> {
    let model = models::get(&store.db, model).await?;
    let page = versions::evaluations(&store.db, &model.name, paging).await?;

    let mut items = Vec::new();
    for stored in page.items {
        items.push(PastEvaluation {
            job_id: stored.job_id,
            created_at: stored.created_at,
            dataset: stored.dataset,
            result: serde_json::from_value(stored.result)?,
        });
    }
    Ok(Page {
        items,
        next_cursor: page.next_cursor,
    })
}

impl EvaluationJob {
    /// Makes the job that scores the version that `reference` names on `dataset` as it is now.
    pub async fn plan(
        store: &Store,
        reference: &ModelReference,
        dataset: &Dataset,
        against_champion: bool,
    ) -> Result<Self> {
        let Some(version) = versions::resolve(&store.db, reference).await? else {
            return Err(Code::NoModel.because(format!("there is no model {reference}")));
        };

        let has_same_kind = version.kind == Some(dataset.kind);
        let detail = format!(
            "must be a process's {0} model, since the dataset is for {0}",
            dataset.kind
        );
        require(has_same_kind, "model", &detail)?;

        // An uploaded version keeps its scores for promotion, so they must be from its own process.
        let has_same_process = version.process.as_ref() == Some(&dataset.process);
        let detail = "was uploaded for another process, whose datasets must score it";
        require(has_same_process || !version.uploaded, "model", detail)?;

        let champion = if against_champion {
            Some(champion_to_compare_with(store, &version).await?)
        } else {
            None
        };
        let snapshot = catalog::snapshots::take(store, dataset).await?;
        let version = VersionKey {
            model: version.model,
            version: version.version,
        };
        Ok(Self {
            version,
            snapshot,
            champion,
        })
    }

    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let store = &attempt.store;
        let version = versions::get(&store.db, &self.version.model, self.version.version).await?;
        let Scores {
            metrics,
            mut report,
            new_recipe,
        } = scorer::score(attempt, &version, &self.snapshot).await?;

        let manifest = snapshots::read_manifest(&store.blobs, &self.snapshot).await?;
        let learned_from = has_learned_from(store, &version, &manifest).await?;
        if learned_from {
            for table in &mut report.tables {
                table
                    .title
                    .push_str(", on data that the model learned from");
            }
        }

        if let Some(process) = &version.process
            && *process != attempt.process
            && let Some(table) = report.tables.first_mut()
        {
            table.notes.push(format!(
                "The model belongs to the process {process}, and the dataset to {}.",
                attempt.process
            ));
        }

        let data_is_simulated = manifest.simulated;
        if let Some(number) = self.champion {
            let detail = "is not calibrated yet; evaluate it by itself first";
            require(new_recipe.is_none(), "model", detail)?;
            let champion = versions::get(&store.db, &version.model, number).await?;
            let table = self.compare(attempt, &version, &metrics, &champion).await?;
            report.tables.insert(0, table);
            report.set_simulated(data_is_simulated || version.simulated || champion.simulated);
        }

        let mut tx = attempt.begin().await?;
        versions::record_evaluation(&mut tx, &version, &metrics, new_recipe, data_is_simulated)
            .await?;
        let evaluation = ModelEvaluation {
            model: version.model,
            version: version.version,
            snapshot: self.snapshot,
            compared_with: self.champion,
            learned_from,
            metrics,
            report,
        };
        attempt.finish(tx, &evaluation).await
    }

    /// Scores the `champion` too, and sets it beside the `candidate`, which has these `metrics`.
    async fn compare(
        &self,
        attempt: &Attempt,
        candidate: &ModelVersion,
        metrics: &Metrics,
        champion: &ModelVersion,
    ) -> Result<ResultTable> {
        let store = &attempt.store;
        let of_champion = scorer::score(attempt, champion, &self.snapshot).await?;
        let manifest = snapshots::read_manifest(&store.blobs, &self.snapshot).await?;
        let fair_summary =
            serving::compare_on(store, &attempt.runtime, candidate, champion, manifest).await?;

        let rows = [
            ScoredVersion {
                title: format!("Version {}", candidate.version),
                metrics,
            },
            ScoredVersion {
                title: format!("Version {}, the champion", champion.version),
                metrics: &of_champion.metrics,
            },
        ];
        Ok(comparison::table(rows, &fair_summary))
    }
}

/// Whether Meltwatch trained `version` on any of this `data`, under whatever name.
async fn has_learned_from(store: &Store, version: &ModelVersion, data: &Manifest) -> Result<bool> {
    let Some(run) = version.training_run() else {
        return Ok(false);
    };
    for id in runs::get(&store.db, run).await?.snapshots {
        let trained_on = snapshots::read_manifest(&store.blobs, &Hash(id)).await?;
        if trained_on.shares_data_with(data) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The number of the champion that `candidate` would replace.
async fn champion_to_compare_with(store: &Store, candidate: &ModelVersion) -> Result<i32> {
    let reference = ModelReference::champion(candidate.model.clone());
    let Some(champion) = versions::resolve(&store.db, &reference).await? else {
        return Err(Code::NoModel.because("there is no champion to compare with"));
    };
    let detail = "is the champion itself; name another version to compare with it";
    require(champion.version != candidate.version, "model", detail)?;
    Ok(champion.version)
}
