//! Simulating a real build from the times of its observations, and fitting the absorptivity to the
//! peak temperatures that were measured.

use std::collections::BTreeMap;
use std::time::Instant;

use super::curves::interpolate;
use super::pool::{Pool, TopView};
use super::print::{PrintSchedule, SampleTime};
use super::wall::{MAX_ABSORPTIVITY, MIN_ABSORPTIVITY, Wall};
use crate::error::{Code, Result};
use crate::learn::Supervisor;

/// Calibration ends once the mean simulated peak is this close to the mean measured one.
const TOLERANCE_C: f64 = 3.0;
/// It also ends after this many simulated builds.
const MAX_BUILDS: usize = 6;
const MAX_LAYER: f64 = 5000.0;
/// The peak pulses as cells are added, so a pool is the mean of this many samples, taken while the
/// beam crosses one cell.
const SAMPLES_PER_POOL: usize = 4;

/// A moment of a real build, for which a simulated pool is wanted.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    /// Counted from 1.
    pub layer: i32,
    pub time_s: f64,
    /// The measured peak temperature, if calibration is to use it.
    pub peak_c: Option<f64>,
}

/// The last build that calibration simulated.
#[derive(Clone, Debug)]
pub struct Solution {
    /// One for each observation.
    pub pools: Vec<Pool>,
    pub absorptivity: f64,
    /// How many builds were simulated in all.
    pub builds: usize,
    /// How long the build takes on the machine.
    pub printed_s: f64,
    /// How long it took to simulate.
    pub solved_s: f64,
    /// The share of the absorbed energy that is neither stored nor lost.
    pub energy_imbalance: f64,
}

/// Simulates the melt pool of each observation, with the absorptivity that fits the measured peaks.
/// Without any measured peak, the wall's own absorptivity is used.
///
/// The bias b(a) is the mean of the simulated less the measured peak, at the absorptivity a. Its
/// root is found by the secant method, a ← a − b / b′, with the slope b′ from the last two builds.
/// Where they give no positive slope, as at the start, the peak's rise above the ambient
/// temperature is taken to be proportional to a.
pub fn solve(
    wall: &Wall,
    observations: &[Observation],
    isotherm_c: f32,
    supervisor: &dyn Supervisor,
) -> Result<Solution> {
    let starts_s = layer_starts_s(wall, observations)?;
    let mut wall = wall.clone();
    let mut previous: Option<Attempt> = None;
    let mut builds = 0;
    loop {
        let solution = simulate_build(&wall, &starts_s, observations, isotherm_c, supervisor)?;
        builds += 1;

        let trial = Attempt::new(&wall, &solution.pools, observations);
        if trial.bias_c.abs() < TOLERANCE_C || builds == MAX_BUILDS {
            return Ok(Solution { builds, ..solution });
        }
        wall.absorptivity = trial.next_absorptivity(previous);
        previous = Some(trial);
    }
}

/// How one simulated build compares with the measured peaks.
#[derive(Clone, Copy)]
struct Attempt {
    absorptivity: f64,
    /// The mean of the simulated less the measured peak.
    bias_c: f64,
    /// The mean of the simulated peak less the ambient temperature.
    rise_c: f64,
}

impl Attempt {
    fn new(wall: &Wall, pools: &[Pool], observations: &[Observation]) -> Self {
        let mut total_bias_c = 0.0;
        let mut total_rise_c = 0.0;
        let mut count: usize = 0;
        for (pool, observation) in pools.iter().zip(observations) {
            if let Some(measured_c) = observation.peak_c {
                total_bias_c += pool.peak_c - measured_c;
                total_rise_c += pool.peak_c - wall.ambient_c;
                count += 1;
            }
        }
        let count = count.max(1) as f64;
        Self {
            absorptivity: wall.absorptivity,
            bias_c: total_bias_c / count,
            rise_c: total_rise_c / count,
        }
    }

    /// One step of the secant method.
    fn next_absorptivity(self, previous: Option<Self>) -> f64 {
        let secant_slope = previous.map(|previous| {
            (self.bias_c - previous.bias_c) / (self.absorptivity - previous.absorptivity)
        });
        let slope = match secant_slope {
            Some(slope) if slope > 0.0 && slope.is_finite() => slope,
            _ => self.rise_c / self.absorptivity,
        };
        (self.absorptivity - self.bias_c / slope).clamp(MIN_ABSORPTIVITY, MAX_ABSORPTIVITY)
    }
}

/// Simulates the build once, with the wall's absorptivity.
fn simulate_build(
    wall: &Wall,
    layer_starts_s: &[f64],
    observations: &[Observation],
    isotherm_c: f32,
    supervisor: &dyn Supervisor,
) -> Result<Solution> {
    let samples = plan_samples(wall, layer_starts_s, observations);
    let sample_times: Vec<SampleTime> = samples.iter().map(|sample| sample.at).collect();
    let schedule = PrintSchedule {
        layer_starts_s,
        samples: &sample_times,
        power_share: &|_| 1.0,
    };

    let mut pools = vec![Pool::default(); observations.len()];
    let mut pending = samples.iter();
    let mut add_to_mean = |view: TopView| {
        let Some(sample) = pending.next() else { return };
        let pool = view.pool(isotherm_c);
        let mean = &mut pools[sample.observation];
        mean.peak_c += pool.peak_c / SAMPLES_PER_POOL as f64;
        mean.length_mm += pool.length_mm / SAMPLES_PER_POOL as f64;
        mean.width_mm += pool.width_mm / SAMPLES_PER_POOL as f64;
    };

    let started = Instant::now();
    let energy = wall.print(&schedule, supervisor, &mut add_to_mean)?;

    let end_s = layer_starts_s[layer_starts_s.len() - 1] + wall.pass_s();
    Ok(Solution {
        pools,
        absorptivity: wall.absorptivity,
        builds: 1,
        printed_s: end_s - layer_starts_s[0],
        solved_s: started.elapsed().as_secs_f64(),
        energy_imbalance: energy.imbalance(),
    })
}

/// One of the samples whose mean is an observation's pool.
struct PlannedSample {
    at: SampleTime,
    /// The observation's index.
    observation: usize,
}

/// The samples of all observations, in the order in which the solver reaches them.
fn plan_samples(
    wall: &Wall,
    layer_starts_s: &[f64],
    observations: &[Observation],
) -> Vec<PlannedSample> {
    let cell_crossing_s = wall.cell_mm / wall.speed_mm_s;
    let mut samples = Vec::new();
    for (index, observation) in observations.iter().enumerate() {
        let layer = observation.layer as usize - 1;
        // All of the samples must lie before the end of the pass.
        let latest_s = layer_starts_s[layer] + wall.pass_s() - cell_crossing_s;
        let first_s = observation.time_s.min(latest_s);
        for i in 0..SAMPLES_PER_POOL {
            let time_s = first_s + cell_crossing_s * i as f64 / SAMPLES_PER_POOL as f64;
            samples.push(PlannedSample {
                at: SampleTime { layer, time_s },
                observation: index,
            });
        }
    }
    samples.sort_by(|a, b| {
        let by_layer = a.at.layer.cmp(&b.at.layer);
        by_layer.then(a.at.time_s.total_cmp(&b.at.time_s))
    });
    samples
}

/// When each layer starts, from layer 1 to the highest observed one.
///
/// A layer starts at its first observation. Those without any are spaced evenly between their
/// neighbours, and those below the lowest observed layer at the mean period of the others.
fn layer_starts_s(wall: &Wall, observations: &[Observation]) -> Result<Vec<f64>> {
    let mut first_times_s: BTreeMap<i32, f64> = BTreeMap::new();
    for observation in observations {
        first_times_s
            .entry(observation.layer)
            .and_modify(|first_s| *first_s = first_s.min(observation.time_s))
            .or_insert(observation.time_s);
    }
    let mut table: Vec<[f64; 2]> = first_times_s
        .iter()
        .map(|(&layer, &start_s)| [layer.into(), start_s])
        .collect();

    let Some(&[lowest, first_s]) = table.first() else {
        return Err(Code::UnfitData.because("the solver needs frames with a layer and a time"));
    };
    let [highest, last_s] = table[table.len() - 1];
    let times_rise = table.is_sorted_by(|[_, earlier_s], [_, later_s]| earlier_s < later_s);
    if lowest < 1.0 || highest > MAX_LAYER || !times_rise {
        return Err(Code::UnfitData.because(
            "layers must lie between 1 and 5,000, and times must count from the start of the \
             build, rising with the layer",
        ));
    }

    if lowest > 1.0 {
        let period_s = if highest > lowest {
            (last_s - first_s) / (highest - lowest)
        } else {
            2.0 * wall.pass_s()
        };
        table.insert(0, [1.0, first_s - period_s * (lowest - 1.0)]);
    }
    let layers = 1..=highest as i32;
    Ok(layers
        .map(|layer| interpolate(&table, layer.into()))
        .collect())
}
