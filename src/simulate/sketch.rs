//! Melt-pool frames drawn from a formula, with no physics behind them. They are good enough to
//! exercise training and serving, but say nothing about a model's quality.

use super::{FRAME_HEIGHT, FRAME_WIDTH, standard_normal};
use crate::formats::grid::Grid;
use crate::learn::Random;

/// The plume's centre lies this far to the right of the pool's, and this far above it.
const PLUME_OFFSET_PX: f32 = 18.0;
const PLUME_RADIUS_PX: f32 = 38.0;
/// The standard deviation of each pixel's noise.
const NOISE_C: f32 = 9.0;

/// A frame of 201 × 200 pixels in whole °C: a Gaussian pool and a Gaussian plume on a flat
/// background. A porous pool is smaller and cooler, and lacks the plume.
pub fn frame(porous: bool, random: &mut Random) -> Grid {
    let mut normal = |mean: f32, deviation: f32| mean + deviation * standard_normal(random);

    let centre_x = normal(100.0, 2.0);
    let centre_y = normal(100.0, 2.0);
    let background_c = normal(1130.0, 25.0);
    let pool_rise_c = normal(if porous { 480.0 } else { 520.0 }, 25.0);
    let pool_radius_px = normal(if porous { 19.0 } else { 24.0 }, 1.5);
    let plume_rise_c = if porous { 0.0 } else { normal(160.0, 20.0) };

    Grid::from_fn(FRAME_WIDTH, FRAME_HEIGHT, |x, y| {
        let dx = x as f32 - centre_x;
        let dy = y as f32 - centre_y;
        let pool = gaussian(dx, dy, pool_radius_px);
        let plume = gaussian(dx - PLUME_OFFSET_PX, dy + PLUME_OFFSET_PX, PLUME_RADIUS_PX);
        let temperature_c = background_c + pool_rise_c * pool + plume_rise_c * plume;
        normal(temperature_c, NOISE_C).round()
    })
}

/// A round bell of height 1, whose standard deviation is `radius`.
fn gaussian(dx: f32, dy: f32, radius: f32) -> f32 {
    (-(dx * dx + dy * dy) / (2.0 * radius * radius)).exp()
}
