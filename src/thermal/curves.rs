//! Piecewise linear functions: those of enthalpy that the solver evaluates for every cell, and
//! plain interpolation in a table.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

/// A curve's segments between the ambient temperature and the solidus.
pub const SOLID_SEGMENTS: u32 = 8;
/// One more segment spans the melting range, and one is for the liquid.
const SEGMENTS: usize = SOLID_SEGMENTS as usize + 2;

/// A material's state as functions of its enthalpy, in J/mm³ above that at the ambient temperature.
#[derive(Clone, Copy, Debug)]
pub struct Curves {
    /// The temperature, in kelvin above the ambient one.
    pub rise: Curve,
    /// The integral of conductivity over temperature (Kirchhoff's transform), in W/mm. Its
    /// difference between two cells gives the flux, however the conductivity varies between them.
    pub potential: Curve,
    /// The steepest slope of `potential`, which limits the time step.
    pub max_diffusivity_mm2_s: f32,
}

/// The end of a segment, with the value of both curves there.
#[derive(Clone, Copy, Default)]
pub struct Knot {
    pub enthalpy: f64,
    pub rise: f64,
    pub potential: f64,
}

impl Curves {
    /// The curves through `knots`, which start at zero and are one more than the segments.
    pub fn through(knots: &[Knot]) -> Self {
        let rise_slopes = slopes(knots, |knot| knot.rise);
        let diffusivities = slopes(knots, |knot| knot.potential);
        Self {
            rise: Curve::new(knots, &rise_slopes),
            potential: Curve::new(knots, &diffusivities),
            max_diffusivity_mm2_s: diffusivities.iter().copied().fold(0.0, f64::max) as f32,
        }
    }
}

/// The slope of `value` against enthalpy in each segment.
fn slopes(knots: &[Knot], value: impl Fn(&Knot) -> f64) -> Vec<f64> {
    knots
        .array_windows()
        .map(|[from, to]| (value(to) - value(from)) / (to.enthalpy - from.enthalpy))
        .collect()
}

/// A piecewise linear function of enthalpy, written as a sum of hinge functions:
///
/// ```text
/// f(H) = Σᵢ sᵢ max(H − Hᵢ, 0)
/// ```
///
/// where the slope changes by sᵢ at Hᵢ. Unlike a look-up in a table, this vectorises.
#[derive(Clone, Copy, Debug)]
pub struct Curve {
    hinges: [Hinge; SEGMENTS],
}

#[derive(Clone, Copy, Debug)]
struct Hinge {
    enthalpy: f32,
    slope_change: f32,
}

impl Curve {
    fn new(knots: &[Knot], slopes: &[f64]) -> Self {
        let hinges = std::array::from_fn(|i| {
            let slope_before = if i == 0 { 0.0 } else { slopes[i - 1] };
            Hinge {
                enthalpy: knots[i].enthalpy as f32,
                slope_change: (slopes[i] - slope_before) as f32,
            }
        });
        Self { hinges }
    }

    pub fn at(&self, enthalpy: f32) -> f32 {
        self.hinges
            .iter()
            .map(|hinge| hinge.slope_change * (enthalpy - hinge.enthalpy).max(0.0))
            .sum()
    }

    /// [`Self::at`] for each lane of a vector.
    #[inline(always)]
    pub fn at_lanes<S: Simd>(&self, enthalpy: f32x16<S>) -> f32x16<S> {
        // With two sums, a multiply-add need not wait for the one before it.
        let mut sums = [f32x16::splat(enthalpy.token(), 0.0); 2];
        for (i, hinge) in self.hinges.iter().enumerate() {
            let past_hinge = (enthalpy - hinge.enthalpy).max(0.0);
            sums[i % 2] = past_hinge.mul_add(hinge.slope_change, sums[i % 2]);
        }
        sums[0] + sums[1]
    }
}

/// Interpolates linearly between the pairs `[x, y]` of `table`, which rise in x. Beyond them, the
/// result is the nearest y.
pub fn interpolate(table: &[[f64; 2]], at: f64) -> f64 {
    let next = table.partition_point(|&[x, _]| x < at);
    let [x0, y0] = table[next.saturating_sub(1)];
    let [x1, y1] = table[next.min(table.len() - 1)];
    if x1 > x0 {
        y0 + (y1 - y0) * (at - x0) / (x1 - x0)
    } else {
        y0
    }
}
