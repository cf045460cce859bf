//! Fitting a model's recipe to its held-out scores: calibration, threshold and input range.

use super::PorosityTask;
use super::config::Decision;
use super::report::Prediction;
use super::split::Fold;
use crate::learn::metrics::{ProbabilityCalibration, Scored, cheapest_threshold};
use crate::porosity::PorosityRecipe;
use crate::porosity::explanation::NormalProfile;
use crate::porosity::validity::InputRange;

impl PorosityTask<'_> {
    /// Fits the final recipe to all folds, and judges each fold by a recipe fitted to the others.
    ///
    /// This cross-fitting keeps the reported counts honest: no frame helps to set the threshold by
    /// which it is judged. `held_out_scores` has the scores of each fold's held-out samples.
    pub(super) fn cross_fit(
        &self,
        folds: &[Fold],
        held_out_scores: &[Vec<f32>],
    ) -> (PorosityRecipe, Vec<Prediction>) {
        let pool_scores = |skipped_fold: Option<usize>| {
            let mut pooled: Vec<Scored> = Vec::new();
            for (index, (fold, scores)) in folds.iter().zip(held_out_scores).enumerate() {
                if Some(index) == skipped_fold {
                    continue;
                }
                for (&sample, &score) in fold.held_out.iter().zip(scores) {
                    pooled.push((f64::from(score), self.samples[sample].porous));
                }
            }
            pooled
        };

        let mut predictions = Vec::new();
        for (index, (fold, scores)) in folds.iter().zip(held_out_scores).enumerate() {
            let recipe = self.fit_recipe(&fold.training, &pool_scores(Some(index)));
            predictions.extend(self.predict(&recipe, &fold.held_out, scores));
        }

        // The two parts of any one fold together hold every sample outside the test set.
        let all_samples = [folds[0].training.as_slice(), &folds[0].held_out].concat();
        let final_recipe = self.fit_recipe(&all_samples, &pool_scores(None));
        (final_recipe, predictions)
    }

    /// Fits the calibration and the threshold to `scored`, and the rest to the `training` samples.
    fn fit_recipe(&self, training: &[usize], scored: &[Scored]) -> PorosityRecipe {
        let (calibration, threshold) = self.fit_decision(scored);
        let samples = || training.iter().map(|&sample| &self.samples[sample]);

        // There is an input range only if every frame has temperatures.
        let windows: Option<Vec<_>> = samples()
            .map(|sample| sample.prepared.measured.as_ref())
            .collect();
        let good: Vec<_> = samples()
            .filter(|sample| !sample.porous)
            .map(|sample| (&sample.prepared, sample.melt_pool))
            .collect();

        PorosityRecipe {
            preprocessing: self.preprocessing,
            temperature_scale: self.temperature_scale,
            range: windows.map(|windows| InputRange::fit(&windows)),
            normal: NormalProfile::fit(&self.preprocessing, &good),
            calibration,
            threshold,
        }
    }

    /// Returns the calibration, and the threshold on the calibrated probability.
    fn fit_decision(&self, scored: &[Scored]) -> (ProbabilityCalibration, f64) {
        match self.config.decision {
            Decision::LargerProbability => (ProbabilityCalibration::NONE, 0.5),
            Decision::LeastCost => {
                let calibration = ProbabilityCalibration::fit(scored);
                let probabilities: Vec<Scored> = scored
                    .iter()
                    .map(|&(score, porous)| (calibration.probability(score), porous))
                    .collect();
                let threshold = cheapest_threshold(&probabilities, self.config.missed_pore_cost);
                (calibration, threshold)
            }
        }
    }

    /// Judges each of `samples` by its score, exactly as serving would.
    pub(super) fn predict(
        &self,
        recipe: &PorosityRecipe,
        samples: &[usize],
        scores: &[f32],
    ) -> Vec<Prediction> {
        let mut predictions = Vec::with_capacity(samples.len());
        for (&sample, &score) in samples.iter().zip(scores) {
            let doubt = recipe.undecidable_reason(&self.samples[sample].prepared);
            predictions.push(Prediction {
                sample,
                score: f64::from(score),
                probability: recipe.calibration.probability(f64::from(score)),
                verdict: recipe.judge(score, doubt).outcome,
            });
        }
        predictions
    }
}
