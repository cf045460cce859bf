//! Driving the solver by a real build's times, and fitting its absorptivity to that build's peaks.

use std::collections::BTreeMap;

use super::material::interpolate;
use super::{Pool, Program, Wall};
use crate::error::{Code, Result};
use crate::learn::Supervisor;

/// Calibration ends once the mean peak is this close, or after so many builds.
const TOLERANCE_C: f64 = 3.0;
const MOST_BUILDS: usize = 6;
/// A pool is the mean of so many looks while the beam crosses one cell, since its peak pulses as cells are added.
const LOOKS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Observation {
    /// From 1.
    pub layer: i32,
    pub time_s: f64,
    /// The measured peak, if it is to be calibrated on.
    pub peak_c: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Solution {
    /// One for each observation.
    pub pools: Vec<Pool>,
    pub absorptivity: f64,
    pub builds: usize,
    pub printed_s: f64,
    /// The time that the last build took to solve.
    pub solved_s: f64,
    /// Absorbed less held and lost energy, as a share of the first.
    pub energy_imbalance: f64,
}

pub fn solve(
    wall: &Wall,
    observations: &[Observation],
    isotherm_c: f32,
    supervisor: &dyn Supervisor,
) -> Result<Solution> {
    let starts_s = starts(wall, observations)?;
    let mut tried: Vec<(f64, f64)> = Vec::new();
    let mut wall = wall.clone();
    loop {
        let solution = Solution {
            builds: tried.len() + 1,
            ..build(&wall, &starts_s, observations, isotherm_c, supervisor)?
        };
        let pairs: Vec<(f64, f64)> = solution
            .pools
            .iter()
            .zip(observations)
            .filter_map(|(pool, seen)| Some((pool.peak_c, seen.peak_c?)))
            .collect();
        let excess = pairs
            .iter()
            .map(|(simulated, measured)| simulated - measured)
            .sum::<f64>()
            / pairs.len().max(1) as f64;
        if excess.abs() < TOLERANCE_C || solution.builds == MOST_BUILDS {
            return Ok(solution);
        }
        // The secant method. At first, the rise above ambient is taken to be proportional to the power.
        let rise = pairs
            .iter()
            .map(|pair| pair.0 - wall.ambient_c)
            .sum::<f64>()
            / pairs.len() as f64;
        let slope = tried
            .last()
            .map(|(absorptivity, before)| (excess - before) / (wall.absorptivity - absorptivity))
            .filter(|slope| *slope > 0.0 && slope.is_finite());
        tried.push((wall.absorptivity, excess));
        wall.absorptivity = (wall.absorptivity
            - excess / slope.unwrap_or(rise / wall.absorptivity))
        .clamp(0.01, 1.0);
    }
}

fn build(
    wall: &Wall,
    starts_s: &[f64],
    observations: &[Observation],
    isotherm_c: f32,
    supervisor: &dyn Supervisor,
) -> Result<Solution> {
    let crossing_s = wall.cell_mm / wall.speed_mm_s;
    let look = |(index, seen): (usize, &Observation)| {
        let (layer, time) = (
            seen.layer as usize - 1,
            seen.time_s
                .min(starts_s[seen.layer as usize - 1] + wall.pass_s() - crossing_s),
        );
        (0..LOOKS).map(move |look| {
            (
                (layer, time + crossing_s * look as f64 / LOOKS as f64),
                index,
            )
        })
    };
    let mut looks: Vec<_> = observations.iter().enumerate().flat_map(look).collect();
    looks.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let (looks, owners): (Vec<_>, Vec<_>) = looks.into_iter().unzip();

    let (mut pools, mut owners, started) = (
        vec![Pool::default(); observations.len()],
        owners.into_iter(),
        std::time::Instant::now(),
    );
    let [absorbed, held, lost] = wall.print(
        &Program {
            starts_s,
            looks: &looks,
            power: &|_| 1.0,
        },
        supervisor,
        &mut |view| {
            let (Some(owner), seen) = (owners.next(), view.pool(isotherm_c)) else {
                return;
            };
            pools[owner].peak_c += seen.peak_c / LOOKS as f64;
            pools[owner].length_mm += seen.length_mm / LOOKS as f64;
            pools[owner].width_mm += seen.width_mm / LOOKS as f64;
        },
    )?;
    Ok(Solution {
        pools,
        absorptivity: wall.absorptivity,
        builds: 1,
        printed_s: starts_s[starts_s.len() - 1] + wall.pass_s() - starts_s[0],
        solved_s: started.elapsed().as_secs_f64(),
        energy_imbalance: (absorbed - held - lost) / absorbed,
    })
}

/// When each layer starts: at its first observation, or evenly between its neighbours if it has none.
fn starts(wall: &Wall, observations: &[Observation]) -> Result<Vec<f64>> {
    let mut firsts: BTreeMap<i32, f64> = BTreeMap::new();
    for seen in observations {
        firsts
            .entry(seen.layer)
            .and_modify(|first| *first = first.min(seen.time_s))
            .or_insert(seen.time_s);
    }
    let mut known: Vec<[f64; 2]> = firsts
        .iter()
        .map(|(&layer, &time)| [layer.into(), time])
        .collect();
    let unfit = |detail: &str| Err(Code::UnfitData.because(detail));
    let (Some(&[low, first]), Some(&[high, last])) = (known.first(), known.last()) else {
        return unfit("the solver needs frames with a layer and a time");
    };
    if low < 1.0 || high > 5000.0 || !known.is_sorted_by(|a, b| a[1] < b[1]) {
        return unfit(
            "layers must lie between 1 and 5,000, and times must count from the start of the build, rising with the layer",
        );
    }
    if low > 1.0 {
        let period = if high > low {
            (last - first) / (high - low)
        } else {
            2.0 * wall.pass_s()
        };
        known.insert(0, [1.0, first - period * (low - 1.0)]);
    }
    Ok((1..=high as i32)
        .map(|layer| interpolate(&known, layer.into()))
        .collect())
}
