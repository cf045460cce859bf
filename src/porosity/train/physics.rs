//! The paper's five physics-informed loss terms.
//!
//! A term measures how far a frame's melt pool lies from the simulated one. Let t be the relative
//! error of the peak temperature, r that of the ratio of length to width, and σt and σr the
//! standard deviations of |t| and |r|.
//!
//! | Equation | Term |
//! |---|---|
//! | 1 | max(0, measured peak − simulated peak) |
//! | 2 | max(0, abs(r) − δ) |
//! | 3 | λt · max(0, abs(t) − δ) / σt |
//! | 4 | λr · max(0, abs(r) − δ) / σr |
//! | 5 | The sum of 3 and 4 |
//!
//! As published, the term is added to the loss. It contains no output of the network, so it changes
//! the loss but not its gradient. In the coupled form it weights the frame's cross-entropy instead,
//! so that physically abnormal frames count for more.

use serde::{Deserialize, Serialize};
use statrs::statistics::Statistics;
use utoipa::ToSchema;

use crate::error::{Code, Result, within};
use crate::learn::metrics::sigmoid;
use crate::porosity::{MeltPool, SimulatedPool};

/// Keeps a division by a standard deviation finite when all errors are equal.
const MIN_DEVIATION: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Physics {
    /// The paper's equation, 1 to 5, or 0 for none.
    pub loss: u8,
    pub coupling: Coupling,
    pub method: Method,
    pub mask: Mask,
    /// The weight of the temperature term. As published, equation 1 has none.
    pub lambda_t: f64,
    /// The weight of the ratio term. As published, equation 2 has none.
    pub lambda_r: f64,
    /// The tolerated relative error.
    pub delta: f64,
    pub ratio: Ratio,
    /// The frames over which the errors' standard deviations are taken.
    pub statistics: Population,
}

/// How the term enters the loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Coupling {
    /// The loss is cross-entropy + term.
    Published,
    /// The loss is cross-entropy × (1 + term).
    Coupled,
}

/// The frames to which the term applies: the paper's three methods of implementation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    All,
    Misclassified,
    MissedPores,
}

/// The predictions by which frames count as misclassified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mask {
    /// The predictions of the untrained network.
    Fixed,
    /// The predictions in the current training step.
    Current,
}

/// The ideal ratio of a pool's length to its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ratio {
    One,
    Simulated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Population {
    Training,
    All,
}

/// How a frame's pool differs from the simulated one. An error is absent if a pool is.
#[derive(Clone, Copy, Debug)]
pub struct Residuals {
    /// The measured peak minus the simulated one.
    peak_excess_c: Option<f64>,
    /// t: that excess as a share of the simulated peak.
    peak_error: Option<f64>,
    /// r: the measured ratio divided by the ideal one, minus 1.
    ratio_error: Option<f64>,
}

/// The loss of one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrameLoss {
    pub value: f64,
    /// The derivative of the value by the logit of a pore.
    pub gradient: f64,
}

/// The standard deviations by which the errors are scaled.
struct Deviations {
    peak_excess_c: f64,
    peak_error: f64,
    ratio_error: f64,
}

impl Physics {
    pub(super) fn check(&self) -> Result<()> {
        within("physics.loss", self.loss, 0..=5)?;
        within("physics.lambda_t", self.lambda_t, 0.0..=1000.0)?;
        within("physics.lambda_r", self.lambda_r, 0.0..=1000.0)?;
        within("physics.delta", self.delta, 0.0..=10.0)
    }

    /// Whether the loss has a physics term at all.
    pub fn is_enabled(&self) -> bool {
        self.loss > 0
    }

    /// Whether the published equation divides by a standard deviation.
    pub fn is_standardised(&self) -> bool {
        self.loss >= 3
    }

    /// Whether the term applies to frames that are chosen by the untrained network's predictions.
    pub fn needs_initial_predictions(&self) -> bool {
        self.is_enabled() && self.method != Method::All && self.mask == Mask::Fixed
    }

    /// Compares a frame's pool with its simulated one.
    pub fn residuals(&self, pool: Option<MeltPool>, simulated: Option<SimulatedPool>) -> Residuals {
        let mut residuals = Residuals {
            peak_excess_c: None,
            peak_error: None,
            ratio_error: None,
        };
        let Some(pool) = pool else {
            return residuals;
        };
        if let Some(simulated) = simulated {
            let excess = f64::from(pool.peak_c) - simulated.peak_c;
            residuals.peak_excess_c = Some(excess);
            residuals.peak_error = Some(excess / simulated.peak_c);
        }
        if let Some(measured) = pool.aspect_ratio()
            && let Some(ideal) = self.ideal_ratio(simulated)
        {
            residuals.ratio_error = Some(measured / ideal - 1.0);
        }
        residuals
    }

    fn ideal_ratio(&self, simulated: Option<SimulatedPool>) -> Option<f64> {
        match self.ratio {
            Ratio::One => Some(1.0),
            Ratio::Simulated => {
                let pool = simulated?;
                let ratio = pool.length_mm? / pool.width_mm?;
                if ratio.is_normal() { Some(ratio) } else { None }
            }
        }
    }

    /// Returns each frame's term, including its λ. A missing error contributes 0.
    ///
    /// `training` holds the indices of the training frames. Fails if no frame has an error that the
    /// equation needs.
    pub fn terms(&self, residuals: &[Residuals], training: &[usize]) -> Result<Vec<f64>> {
        let population: Vec<Residuals> = match self.statistics {
            Population::All => residuals.to_vec(),
            Population::Training => training.iter().map(|&i| residuals[i]).collect(),
        };
        self.require_errors(&population)?;

        let deviation = |error: fn(&Residuals) -> Option<f64>| {
            let errors = population.iter().filter_map(error);
            errors.population_std_dev().max(MIN_DEVIATION)
        };
        let deviations = Deviations {
            peak_excess_c: deviation(|frame| frame.peak_excess_c),
            peak_error: deviation(|frame| frame.peak_error.map(f64::abs)),
            ratio_error: deviation(|frame| frame.ratio_error.map(f64::abs)),
        };
        Ok(residuals
            .iter()
            .map(|frame| self.term(frame, &deviations))
            .collect())
    }

    fn require_errors(&self, population: &[Residuals]) -> Result<()> {
        let needs_peak = matches!(self.loss, 1 | 3 | 5);
        let needs_ratio = matches!(self.loss, 2 | 4 | 5);
        let has_peak = population.iter().any(|frame| frame.peak_error.is_some());
        let has_ratio = population.iter().any(|frame| frame.ratio_error.is_some());
        if (needs_peak && !has_peak) || (needs_ratio && !has_ratio) {
            let detail = "needs simulated melt pools; import a simulation table, or run the solver \
                          on the dataset";
            return Err(Code::UnfitData.because(detail).in_field("physics.loss"));
        }
        Ok(())
    }

    fn term(&self, frame: &Residuals, deviations: &Deviations) -> f64 {
        let beyond_tolerance =
            |error: Option<f64>| error.map_or(0.0, |error| (error.abs() - self.delta).max(0.0));
        let overheating_c = frame.peak_excess_c.map_or(0.0, |excess| excess.max(0.0));
        let peak_violation = beyond_tolerance(frame.peak_error);
        let ratio_violation = beyond_tolerance(frame.ratio_error);
        let temperature_term = self.lambda_t * peak_violation / deviations.peak_error;
        let ratio_term = self.lambda_r * ratio_violation / deviations.ratio_error;

        match (self.loss, self.coupling) {
            (1, Coupling::Published) => overheating_c,
            // As a weight on the cross-entropy, unscaled degrees would be far too large.
            (1, Coupling::Coupled) => self.lambda_t / deviations.peak_excess_c * overheating_c,
            (2, Coupling::Published) => ratio_violation,
            (2, Coupling::Coupled) => self.lambda_r * ratio_violation,
            (3, _) => temperature_term,
            (4, _) => ratio_term,
            (5, _) => temperature_term + ratio_term,
            _ => 0.0,
        }
    }

    /// Returns a frame's binary cross-entropy, combined with its physics `term`.
    ///
    /// `porous` is the true label. `predicted_porous` decides whether the term applies.
    pub fn frame_loss(
        &self,
        logit: f64,
        porous: bool,
        predicted_porous: bool,
        term: f64,
    ) -> FrameLoss {
        let term_applies = match self.method {
            Method::All => true,
            Method::Misclassified => predicted_porous != porous,
            Method::MissedPores => porous && !predicted_porous,
        };
        let term = if term_applies { term } else { 0.0 };

        // The cross-entropy is softplus(z) for the logit z of the wrong class. Written as
        // max(z, 0) + ln(1 + exp(−|z|)), it cannot overflow.
        let wrong_logit = if porous { -logit } else { logit };
        let cross_entropy = wrong_logit.max(0.0) + (-logit.abs()).exp().ln_1p();
        let gradient = sigmoid(logit) - f64::from(porous);
        match self.coupling {
            Coupling::Published => FrameLoss {
                value: cross_entropy + term,
                gradient,
            },
            Coupling::Coupled => FrameLoss {
                value: cross_entropy * (1.0 + term),
                gradient: gradient * (1.0 + term),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::config::Config;
    use crate::porosity::train::PorosityConfig;

    fn published(loss: u8) -> Physics {
        let paper = PorosityConfig::preset("paper").unwrap();
        Physics {
            loss,
            lambda_t: 0.5,
            lambda_r: 0.05,
            ..paper.physics
        }
    }

    fn coupled(loss: u8) -> Physics {
        Physics {
            coupling: Coupling::Coupled,
            ..published(loss)
        }
    }

    /// Checks the terms of two frames. Against 1600 °C and a ratio of 1, their peaks are off by
    /// +400 and −80 °C, or 0.25 and 0.05 (σ = 0.1). Their ratios are off by 0 and 0.5 (σ = 0.25).
    fn assert_terms(physics: Physics, expected: [f64; 2]) {
        let simulated = SimulatedPool {
            peak_c: 1600.0,
            length_mm: Some(2.0),
            width_mm: Some(1.0),
        };
        let residuals_of = |peak_c, length_px| {
            let pool = MeltPool {
                peak_c,
                area_px: 1,
                length_px,
                width_px: 20.0,
                eccentricity: 0.0,
            };
            physics.residuals(Some(pool), Some(simulated))
        };
        let residuals = [residuals_of(2000.0, 20.0), residuals_of(1520.0, 30.0)];

        let terms = physics.terms(&residuals, &[0, 1]).unwrap();
        for (term, expected) in terms.iter().zip(expected) {
            assert!((term - expected).abs() < 1e-9, "{physics:?}: {terms:?}");
        }
    }

    #[test]
    fn the_terms_match_values_worked_out_from_the_equations() {
        assert_terms(published(1), [400.0, 0.0]);
        assert_terms(published(2), [0.0, 0.4]);
        assert_terms(published(3), [0.5 * 0.15 / 0.1, 0.0]);
        assert_terms(published(4), [0.0, 0.05 * 0.4 / 0.25]);
        assert_terms(published(5), [0.75, 0.08]);
        assert_terms(coupled(1), [0.5 * 400.0 / 240.0, 0.0]);

        let with_simulated_ratio = Physics {
            ratio: Ratio::Simulated,
            ..published(2)
        };
        assert_terms(with_simulated_ratio, [0.4, 0.15]);
    }

    #[test]
    fn only_the_coupled_form_changes_the_gradient() {
        let added = published(3).frame_loss(0.0, true, false, 2.0);
        assert_eq!(added.value, 2_f64.ln() + 2.0);
        assert_eq!(added.gradient, -0.5);

        let weighted = coupled(3).frame_loss(0.0, true, false, 2.0);
        assert_eq!(weighted.value, 3.0 * 2_f64.ln());
        assert_eq!(weighted.gradient, -1.5);
    }

    #[test]
    fn each_method_picks_its_frames() {
        let applies = |method| {
            let physics = Physics {
                method,
                ..published(1)
            };
            let cases = [(false, false), (false, true), (true, false), (true, true)];
            cases.map(|(porous, predicted)| {
                physics.frame_loss(0.0, porous, predicted, 9.0).value > 9.0
            })
        };
        assert_eq!(applies(Method::All), [true; 4]);
        assert_eq!(applies(Method::Misclassified), [false, true, true, false]);
        assert_eq!(applies(Method::MissedPores), [false, false, true, false]);
    }
}
