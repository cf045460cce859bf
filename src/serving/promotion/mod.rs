//! What a version must show before it becomes champion. Every promotion, by any protocol or by a run, needs an
//! [`Approval`].

mod baselines;
mod forecasts;
mod verdicts;

use bytes::Bytes;
use serde::de::DeserializeOwned;

use super::{ModelRecipe, Runtime, Session};
use crate::catalog;
use crate::catalog::models::PromotionBasis;
use crate::error::{Code, Error, Result};
use crate::learn::Metrics;
use crate::store::artifacts::{self, Artifact};
use crate::store::keys::Caller;
use crate::store::models::aliases;
use crate::store::models::{CHAMPION, ModelReference, ModelVersion, versions};
use crate::store::snapshots::{self, Manifest};
use crate::store::{Hash, Paging, Store, Tx, runs};

/// A model that is, or wants to be, the champion.
pub struct Contender {
    pub onnx: Bytes,
    pub recipe: ModelRecipe,
    pub scores: Metrics,
    pub simulated: bool,
    pub history: History,
}

/// What is known of the data that a model has met.
pub enum History {
    /// Meltwatch trained it on these snapshots. The run's files say what was held out.
    Trained {
        snapshots: Vec<Hash>,
        files: Vec<Artifact>,
    },
    /// It was trained elsewhere, and is taken to have learned from nothing that is stored here.
    Uploaded { evaluated_on: Option<Hash> },
}

/// How a candidate did against the champion, on data that neither learned from.
struct Comparison {
    /// As in "a PR-AUC of 0.91 against the champion's 0.93, on 1,256 frames".
    summary: String,
    is_clearly_worse: bool,
}

pub struct Approval {
    /// The champion that the candidate was compared with.
    champion: Option<i32>,
    basis: PromotionBasis,
}

fn refusal(reason: impl std::fmt::Display) -> Error {
    Code::PromotionRefused.because(format!("{reason}; force the promotion to make it anyway"))
}

impl Contender {
    pub async fn of(store: &Store, version: &ModelVersion) -> Result<Self> {
        let (onnx, recipe) = ModelRecipe::of(store, version).await?;
        let history = match version.run_id.filter(|_| !version.uploaded) {
            Some(run) => History::Trained {
                snapshots: runs::get(&store.db, run)
                    .await?
                    .snapshots
                    .into_iter()
                    .map(Hash)
                    .collect(),
                files: artifacts::list(&store.db, run.0, &Paging::ALL).await?.items,
            },
            None => History::Uploaded {
                evaluated_on: versions::last_evaluated_on(&store.db, version).await?,
            },
        };
        Ok(Self {
            onnx,
            recipe,
            scores: version.numbers(),
            simulated: version.simulated,
            history,
        })
    }
}

impl Approval {
    /// Decides whether `candidate` may become the champion of `model`.
    pub async fn seek(
        store: &Store,
        runtime: &Runtime,
        model: &str,
        candidate: Contender,
        force: bool,
    ) -> Result<Self> {
        if matches!(candidate.recipe, ModelRecipe::Declared(_)) {
            let detail = "the version is not calibrated: evaluate it on a dataset first";
            return Err(Code::PromotionRefused.because(detail));
        }
        if force {
            return Ok(Self {
                champion: None,
                basis: PromotionBasis {
                    forced: true,
                    comparison: None,
                },
            });
        }
        baselines::check(&candidate.scores)?;
        let Some(champion) =
            versions::resolve(&store.db, &ModelReference::champion(model.into())).await?
        else {
            return Ok(Self {
                champion: None,
                basis: PromotionBasis::default(),
            });
        };
        let number = champion.version;
        if candidate.simulated && !champion.simulated {
            return Err(refusal(format!(
                "the model learned from simulated data, and the champion, version {number}, from real data"
            )));
        }
        let comparison = match compare(store, runtime, candidate, &champion).await {
            Ok(Some(Comparison {
                summary,
                is_clearly_worse: true,
            })) => {
                return Err(refusal(format!(
                    "the model is clearly worse than version {number}: {summary} that neither learned from"
                )));
            }
            Ok(Some(Comparison { summary, .. })) => summary,
            Ok(None) => {
                "there is no data on which both can be scored, and that neither learned from".into()
            }
            Err(error) if error.code == Code::Unavailable => return Err(error),
            Err(error) => {
                return Err(refusal(format!(
                    "the model cannot be compared with version {number}: {error}"
                )));
            }
        };
        Ok(Self {
            champion: Some(number),
            basis: PromotionBasis {
                forced: false,
                comparison: Some(comparison),
            },
        })
    }

    pub fn comparison(&self) -> Option<&str> {
        self.basis.comparison.as_deref()
    }

    /// Makes `version`, which is the approved candidate, the champion.
    pub async fn promote(
        &self,
        tx: &mut Tx,
        caller: &Caller,
        version: &ModelVersion,
    ) -> Result<()> {
        let champion = aliases::lock_champion(tx, &version.model).await?;
        if !self.basis.forced && champion != self.champion && champion != Some(version.version) {
            return Err(Code::PromotionRefused
                .because("the champion changed meanwhile; promote the version again"));
        }
        catalog::models::set_alias(tx, caller, version, CHAMPION, &self.basis).await
    }
}

async fn compare(
    store: &Store,
    runtime: &Runtime,
    candidate: Contender,
    champion: &ModelVersion,
) -> Result<Option<Comparison>> {
    let champion = Contender::of(store, champion).await?;
    let bench = Bench {
        store: store.clone(),
        runtime: runtime.clone(),
        handle: tokio::runtime::Handle::current(),
    };
    let work = move || {
        let entrants = [bench.enter(&candidate)?, bench.enter(&champion)?];
        // A simulated champion's own data says nothing about a real machine.
        let fair = entrants
            .iter()
            .flat_map(|entrant| &entrant.data)
            .filter(|data| candidate.simulated || !data.simulated);
        let data: Vec<&Manifest> = fair.collect();
        match (&candidate.recipe, &champion.recipe) {
            (ModelRecipe::Porosity(_), ModelRecipe::Porosity(_)) => {
                verdicts::compare(&bench, &entrants, &data)
            }
            (ModelRecipe::Emission(_), ModelRecipe::Emission(_)) => {
                forecasts::compare(&bench, &entrants, &data)
            }
            _ => Ok(None),
        }
    };
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Error::internal)?
}

/// What a comparison needs, on a thread that may block.
struct Bench {
    store: Store,
    runtime: Runtime,
    handle: tokio::runtime::Handle,
}

/// A contender, with the data that it was trained or evaluated on.
struct Entrant<'a> {
    contender: &'a Contender,
    data: Vec<Manifest>,
}

impl Bench {
    fn enter<'a>(&self, contender: &'a Contender) -> Result<Entrant<'a>> {
        let ids = match &contender.history {
            History::Trained { snapshots, .. } => snapshots.as_slice(),
            History::Uploaded { evaluated_on } => evaluated_on.as_slice(),
        };
        let manifest = |id| {
            self.handle
                .block_on(snapshots::manifest(&self.store.blobs, id))
        };
        Ok(Entrant {
            contender,
            data: ids.iter().map(manifest).collect::<Result<_>>()?,
        })
    }

    fn session(&self, entrant: &Entrant<'_>) -> Result<Session> {
        let is_uploaded = matches!(entrant.contender.history, History::Uploaded { .. });
        Ok(self
            .runtime
            .session(&entrant.contender.onnx, 0)?
            .guarded(is_uploaded))
    }

    /// A JSON file of the entrant's run. `None` if it was trained elsewhere.
    fn run_file<T: DeserializeOwned>(
        &self,
        entrant: &Entrant<'_>,
        path: &str,
    ) -> Result<Option<T>> {
        let History::Trained { files, .. } = &entrant.contender.history else {
            return Ok(None);
        };
        let file = files.iter().find(|file| file.path == path);
        let file = file.ok_or_else(|| Code::Damaged.because(format!("its run has no {path}")))?;
        let bytes = self.handle.block_on(self.store.blobs.get(&file.sha256))?;
        Ok(Some(serde_json::from_slice(&bytes)?))
    }
}
