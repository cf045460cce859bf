//! What a version must show before it becomes the champion.
//!
//! Every promotion, through any protocol or by a run, needs an [`Approval`]. Unless the promotion is
//! forced, the candidate must beat the trivial baselines, must not replace a real model with a
//! simulated one, nor one that has seen CT with one that has not, and must not be clearly worse than
//! the champion on data that neither learned from.

mod baselines;
mod comparison;
mod contender;
mod forecasts;
mod verdicts;

use self::comparison::{Comparison, Contest};
pub use self::contender::{Contender, Provenance};
use super::{ModelRecipe, Runtime};
use crate::catalog;
use crate::catalog::models::PromotionBasis;
use crate::error::{Code, Error, Result};
use crate::store::keys::Caller;
use crate::store::models::{CHAMPION, ModelReference, ModelVersion, aliases, versions};
use crate::store::snapshots::Manifest;
use crate::store::{Store, Tx};

const NO_FAIR_DATA: &str =
    "there is no data on which both can be scored, and that neither learned from";

/// The permission for one candidate to become the champion.
pub struct Approval {
    /// The version number of the champion that the candidate was compared with.
    compared_with: Option<i32>,
    basis: PromotionBasis,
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
        let mut approval = Self {
            compared_with: None,
            basis: PromotionBasis {
                forced: force,
                comparison: None,
            },
        };
        if force {
            return Ok(approval);
        }

        let baseline_check = match candidate.recipe.screening() {
            Some(screening) => baselines::check_screening_model(&candidate.scores, screening),
            None => baselines::check(&candidate.scores),
        };
        baseline_check.map_err(refusal)?;

        let reference = ModelReference::champion(model.into());
        if let Some(champion) = versions::resolve(&store.db, &reference).await? {
            let summary = check_against_champion(store, runtime, candidate, &champion).await?;
            approval.compared_with = Some(champion.version);
            approval.basis.comparison = Some(summary);
        }
        Ok(approval)
    }

    /// How the candidate compared with the champion, in words.
    pub fn comparison(&self) -> Option<&str> {
        self.basis.comparison.as_deref()
    }

    /// Makes `version`, which must be the approved candidate, the champion.
    pub async fn promote(
        &self,
        tx: &mut Tx,
        caller: &Caller,
        version: &ModelVersion,
    ) -> Result<()> {
        // The comparison ran without a lock, so another promotion may have come first.
        let champion = aliases::lock_champion(tx, &version.model).await?;
        let was_overtaken = champion != self.compared_with && champion != Some(version.version);
        if was_overtaken && !self.basis.forced {
            let detail = "the champion changed meanwhile; promote the version again";
            return Err(Code::PromotionRefused.because(detail));
        }
        catalog::models::set_alias(tx, caller, version, CHAMPION, &self.basis).await
    }
}

/// A refusal that forcing the promotion overrides.
fn refusal(reason: String) -> Error {
    Code::PromotionRefused.because(format!("{reason}; force the promotion to make it anyway"))
}

/// Refuses a candidate that should not replace `champion`, and otherwise says how they compare.
async fn check_against_champion(
    store: &Store,
    runtime: &Runtime,
    candidate: Contender,
    champion: &ModelVersion,
) -> Result<String> {
    let number = champion.version;
    if candidate.simulated && !champion.simulated {
        return Err(refusal(format!(
            "the model learned from simulated data, and the champion, version {number}, \
             from real data"
        )));
    }

    let comparing = async {
        let champion = Contender::fetch(store, champion).await?;
        if candidate.recipe.is_label_free() && !champion.recipe.is_label_free() {
            return Err(refusal(format!(
                "the model has seen no CT, and the champion, version {number}, has"
            )));
        }
        compare(Contest::load(store, runtime, candidate, champion).await?).await
    };
    match comparing.await {
        Ok(Some(comparison)) if comparison.is_clearly_worse => Err(refusal(format!(
            "the model is clearly worse than version {number}: {} that neither learned from",
            comparison.summary
        ))),
        Ok(Some(comparison)) => Ok(comparison.summary),
        Ok(None) => Ok(NO_FAIR_DATA.into()),
        Err(error) if matches!(error.code, Code::Unavailable | Code::PromotionRefused) => {
            Err(error)
        }
        Err(error) => Err(refusal(format!(
            "the model cannot be compared with version {number}: {error}"
        ))),
    }
}

/// Says how `candidate` and `champion` compare on the data of `snapshot` that neither learned from.
pub(crate) async fn compare_on(
    store: &Store,
    runtime: &Runtime,
    candidate: &ModelVersion,
    champion: &ModelVersion,
    snapshot: Manifest,
) -> Result<String> {
    let candidate = Contender::fetch(store, candidate).await?;
    let champion = Contender::fetch(store, champion).await?;
    let contest = Contest::load(store, runtime, candidate, champion).await?;
    let comparison = compare(contest.on(snapshot)).await?;
    Ok(comparison.map_or(NO_FAIR_DATA.into(), |comparison| comparison.summary))
}

/// Scores both models on the same data. `None` if no data is fair to both.
async fn compare(contest: Contest) -> Result<Option<Comparison>> {
    let comparing = tokio::task::spawn_blocking(move || {
        let candidate = &contest.candidate.contender.recipe;
        let champion = &contest.champion.contender.recipe;
        match (candidate, champion) {
            (ModelRecipe::Porosity(_), ModelRecipe::Porosity(_)) => verdicts::compare(&contest),
            (ModelRecipe::Emission(_), ModelRecipe::Emission(_)) => forecasts::compare(&contest),
            (ModelRecipe::Porosity(_) | ModelRecipe::Emission(_), _) => Ok(None),
            (ModelRecipe::Declared(_) | ModelRecipe::Plain, _) => Ok(None),
        }
    });
    comparing.await.map_err(Error::internal)?
}
