//! Welch's t-test: whether two samples have the same mean, without assuming equal variances.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TTest {
    pub t: f64,
    pub degrees_of_freedom: f64,
    /// The two-sided p-value.
    pub p: f64,
}

/// Tests two samples. Returns `None` if one has fewer than two values, or if neither varies.
///
/// With v = s² / n for the variance of each sample's mean, t = (mean a − mean b) / √(va + vb).
/// The degrees of freedom come from the Welch–Satterthwaite equation:
/// (va + vb)² / (va² / (na − 1) + vb² / (nb − 1)).
pub fn t_test(a: &[f64], b: &[f64]) -> Option<TTest> {
    let n_a = a.len() as f64;
    let n_b = b.len() as f64;
    let v_a = a.variance() / n_a;
    let v_b = b.variance() / n_b;

    let t = (a.mean() - b.mean()) / (v_a + v_b).sqrt();
    if !t.is_finite() {
        return None;
    }
    let degrees_of_freedom =
        (v_a + v_b).powi(2) / (v_a.powi(2) / (n_a - 1.0) + v_b.powi(2) / (n_b - 1.0));
    let distribution = StudentsT::new(0.0, 1.0, degrees_of_freedom).ok()?;
    Some(TTest {
        t,
        degrees_of_freedom,
        p: 2.0 * distribution.cdf(-t.abs()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn welch_matches_a_case_with_a_closed_form() {
        // Two values each, with equal variances, give 2 degrees of freedom. There,
        // p = 1 − |t| / √(2 + t²).
        let test = t_test(&[0.0, 2.0], &[4.0, 6.0]).unwrap();
        assert!((test.t + 8_f64.sqrt()).abs() < 1e-12);
        assert!((test.degrees_of_freedom - 2.0).abs() < 1e-12);
        assert!((test.p - (1.0 - 0.8_f64.sqrt())).abs() < 1e-9);
    }

    #[test]
    fn too_few_values_give_no_result() {
        assert_eq!(t_test(&[1.0], &[]), None);
    }
}
