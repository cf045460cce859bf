//! Melt-pool frames drawn from a formula, with no physics behind them: enough to exercise the
//! machinery, and nothing to judge a model by.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::formats::grid::Grid;
use crate::learn::Random;

/// A frame of 201 × 200 whole °C. A porous pool is smaller and cooler, and lacks the plume.
pub fn frame(porous: bool, random: &mut Random) -> Grid {
    let mut around =
        |mean: f32, spread: f32| mean + spread * random.sample::<f32, _>(StandardNormal);
    let (centre, background) = (
        (around(100.0, 2.0), around(100.0, 2.0)),
        around(1130.0, 25.0),
    );
    let (rise, radius, plume) = if porous {
        (around(480.0, 25.0), around(19.0, 1.5), 0.0)
    } else {
        (around(520.0, 25.0), around(24.0, 1.5), around(160.0, 20.0))
    };
    Grid::from_fn(201, 200, |x, y| {
        let (dx, dy) = (x as f32 - centre.0, y as f32 - centre.1);
        let bell =
            |dx: f32, dy: f32, radius: f32| (-(dx * dx + dy * dy) / (2.0 * radius * radius)).exp();
        around(
            background + rise * bell(dx, dy, radius) + plume * bell(dx - 18.0, dy + 18.0, 38.0),
            9.0,
        )
        .round()
    })
}
