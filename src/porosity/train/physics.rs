//! The paper's five physics terms.
//!
//! As published, a term holds no output of the network, so it moves the loss and not its gradient.
//! Coupled, it weights the frame's cross-entropy, and physically abnormal frames count for more.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Code, Result, within};
use crate::porosity::{MeltPool, SimulatedPool};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Physics {
    /// The paper's equation, 1 to 5, or 0 for none.
    pub loss: u8,
    pub coupling: Coupling,
    pub method: Method,
    pub mask: Mask,
    /// The weights of the temperature and the ratio term. As published, equations 1 and 2 have none.
    pub lambda_t: f64,
    pub lambda_r: f64,
    /// The tolerated relative error.
    pub delta: f64,
    pub ratio: Ratio,
    /// The frames over which the errors' standard deviations are taken.
    pub statistics: Population,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Coupling {
    Published,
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
    /// Those of one pass before training.
    Fixed,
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

/// How a frame's pool differs from the simulated one.
#[derive(Clone, Copy, Debug)]
pub struct Residuals {
    /// Measured less simulated peak, in °C and as a share of the simulated one.
    peak: Option<(f64, f64)>,
    /// The measured ratio over the ideal one, less 1.
    ratio: Option<f64>,
}

impl Physics {
    pub(super) fn check(&self) -> Result<()> {
        within("physics.loss", self.loss, 0..=5)?;
        within("physics.lambda_t", self.lambda_t, 0.0..=1000.0)?;
        within("physics.lambda_r", self.lambda_r, 0.0..=1000.0)?;
        within("physics.delta", self.delta, 0.0..=10.0)
    }

    pub fn residuals(&self, pool: Option<MeltPool>, simulated: Option<SimulatedPool>) -> Residuals {
        let peak = pool.zip(simulated).map(|(pool, simulated)| {
            let excess = f64::from(pool.peak_c) - simulated.peak_c;
            (excess, excess / simulated.peak_c)
        });
        let ideal = match self.ratio {
            Ratio::One => Some(1.0),
            Ratio::Simulated => simulated
                .and_then(|pool| Some(pool.length_mm? / pool.width_mm?))
                .filter(|ratio| ratio.is_normal()),
        };
        Residuals {
            peak,
            ratio: pool.and_then(|pool| Some(pool.ratio()? / ideal? - 1.0)),
        }
    }

    /// Each frame's term, with λ. It is 0 where a frame has no pool or no simulated one.
    pub fn terms(&self, all: &[Residuals], training: &[usize]) -> Result<Vec<f64>> {
        let population: Vec<Residuals> = if self.statistics == Population::All {
            all.to_vec()
        } else {
            training.iter().map(|&i| all[i]).collect()
        };
        let spread = |needed: bool, value: fn(&Residuals) -> Option<f64>| {
            let values: Vec<f64> = population.iter().filter_map(value).collect();
            if needed && values.is_empty() {
                let detail = "needs simulated melt pools; import a simulation table, or run the solver on the dataset";
                return Err(Code::UnfitData.because(detail).in_field("physics.loss"));
            }
            Ok(statrs::statistics::Statistics::population_std_dev(values).max(1e-9))
        };
        let sigma_excess = spread(self.loss == 1, |frame| Some(frame.peak?.0))?;
        let sigma_t = spread(matches!(self.loss, 3 | 5), |frame| {
            Some(frame.peak?.1.abs())
        })?;
        let sigma_r = spread(matches!(self.loss, 2 | 4 | 5), |frame| {
            Some(frame.ratio?.abs())
        })?;
        // Coupled, degrees Celsius would swamp the cross-entropy unless scaled.
        let (gain_1, gain_2) = if self.coupling == Coupling::Coupled {
            (self.lambda_t / sigma_excess, self.lambda_r)
        } else {
            (1.0, 1.0)
        };
        let term = |frame: &Residuals| {
            let beyond =
                |error: Option<f64>| error.map_or(0.0, |error| (error.abs() - self.delta).max(0.0));
            let temperature = self.lambda_t * beyond(frame.peak.map(|peak| peak.1)) / sigma_t;
            let ratio = self.lambda_r * beyond(frame.ratio) / sigma_r;
            match self.loss {
                1 => gain_1 * frame.peak.map_or(0.0, |peak| peak.0.max(0.0)),
                2 => gain_2 * beyond(frame.ratio),
                3 => temperature,
                4 => ratio,
                5 => temperature + ratio,
                _ => 0.0,
            }
        };
        Ok(all.iter().map(term).collect())
    }

    /// A frame's loss, and its derivative by the logit of a pore. `called_porous` is the prediction
    /// that decides whether `term` applies.
    pub fn frame_loss(
        &self,
        logit: f64,
        porous: bool,
        called_porous: bool,
        term: f64,
    ) -> (f64, f64) {
        let applies = match self.method {
            Method::All => true,
            Method::Misclassified => called_porous != porous,
            Method::MissedPores => porous && !called_porous,
        };
        let term = if applies { term } else { 0.0 };
        let wrongness = if porous { -logit } else { logit };
        let entropy = wrongness.max(0.0) + (-logit.abs()).exp().ln_1p();
        let slope = crate::learn::metrics::sigmoid(logit) - f64::from(porous);
        match self.coupling {
            Coupling::Published => (entropy + term, slope),
            Coupling::Coupled => (entropy * (1.0 + term), slope * (1.0 + term)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::config::Config;
    use crate::porosity::train::PorosityConfig;

    fn published(loss: u8) -> Physics {
        Physics {
            loss,
            lambda_t: 0.5,
            lambda_r: 0.05,
            ..PorosityConfig::preset("paper").unwrap().physics
        }
    }

    /// Against 1600 °C and a ratio of 1: residuals +400 and −80 °C, relative errors 0.25 and 0.05
    /// (σ = 0.1), ratio errors 0 and 0.5 (σ = 0.25).
    fn assert_terms(physics: Physics, expected: [f64; 2]) {
        let simulated = SimulatedPool {
            peak_c: 1600.0,
            length_mm: Some(2.0),
            width_mm: Some(1.0),
        };
        let residuals = [(2000.0, 20.0), (1520.0, 30.0)].map(|(peak_c, length_px)| {
            physics.residuals(
                Some(MeltPool {
                    peak_c,
                    area_px: 1,
                    length_px,
                    width_px: 20.0,
                    eccentricity: 0.0,
                }),
                Some(simulated),
            )
        });
        let terms = physics.terms(&residuals, &[0, 1]).unwrap();
        assert!(
            terms
                .iter()
                .zip(expected)
                .all(|(term, expected)| (term - expected).abs() < 1e-9),
            "{physics:?}: {terms:?}"
        );
    }

    #[test]
    fn the_terms_match_values_worked_out_from_the_equations() {
        assert_terms(published(1), [400.0, 0.0]);
        assert_terms(published(2), [0.0, 0.4]);
        assert_terms(published(3), [0.5 * 0.15 / 0.1, 0.0]);
        assert_terms(published(4), [0.0, 0.05 * 0.4 / 0.25]);
        assert_terms(published(5), [0.75, 0.08]);
        assert_terms(
            Physics {
                coupling: Coupling::Coupled,
                ..published(1)
            },
            [0.5 * 400.0 / 240.0, 0.0],
        );
        assert_terms(
            Physics {
                ratio: Ratio::Simulated,
                ..published(2)
            },
            [0.4, 0.15],
        );
    }

    #[test]
    fn only_the_coupled_form_changes_the_gradient() {
        let coupled = Physics {
            coupling: Coupling::Coupled,
            ..published(3)
        };
        assert_eq!(
            published(3).frame_loss(0.0, true, false, 2.0),
            (2_f64.ln() + 2.0, -0.5)
        );
        assert_eq!(
            coupled.frame_loss(0.0, true, false, 2.0),
            (3.0 * 2_f64.ln(), -1.5)
        );
    }

    #[test]
    fn each_method_picks_its_frames() {
        let applies = |method, porous, called| {
            Physics {
                method,
                ..published(1)
            }
            .frame_loss(0.0, porous, called, 9.0)
            .0 > 9.0
        };
        let cases = [(false, false), (false, true), (true, false), (true, true)];
        assert_eq!(
            cases.map(|(porous, called)| applies(Method::All, porous, called)),
            [true; 4]
        );
        assert_eq!(
            cases.map(|(porous, called)| applies(Method::Misclassified, porous, called)),
            [false, true, true, false]
        );
        assert_eq!(
            cases.map(|(porous, called)| applies(Method::MissedPores, porous, called)),
            [false, false, true, false]
        );
    }
}
