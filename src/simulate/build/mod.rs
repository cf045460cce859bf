//! A laser powder-bed build, written as the machine would write it, with the truth beside it.
//!
//! [`path`] moves the scanner, [`heat`] keeps the part's temperature, and [`sensor`] turns both
//! into readings. Each layer of each part has its own random stream, so files can be written in any
//! order.

mod files;
mod heat;
mod path;
mod sensor;

use rand::RngExt;
use serde::Serialize;

pub use self::files::{Summary, write};
use self::heat::Heat;
use self::path::Path;
pub use self::sensor::BITS_PER_MM;
use self::sensor::Sensor;
use crate::emission::episodes::Episode;
use crate::emission::parts::{Part, PartParameters};
use crate::emission::readings::Block;
use crate::error::{Result, require, within};
use crate::learn::{Random, random};

const THICKNESS_MM: f64 = 0.03;
/// How far the plate's grid of parts is turned against the scanner's axes, anticlockwise.
const PLATE_DEG: f32 = 20.0;

type Point = nalgebra::Vector2<f32>;

#[derive(Clone, Debug, clap::Args, Serialize)]
pub struct Settings {
    /// The paper's build has 16.
    #[arg(long, default_value_t = 4)]
    pub parts: u32,
    /// The paper's build has 166.
    #[arg(long, default_value_t = 20)]
    pub layers: u32,
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    #[arg(long, default_value = "square")]
    pub shape: Shape,
    /// A square's or a triangle's side, or a disc's diameter.
    #[arg(long, default_value_t = 10.0)]
    pub size_mm: f32,
    #[arg(long, default_value_t = 0.044)]
    pub hatch_mm: f32,
    /// The parts take every combination of these powers and speeds in turn.
    #[arg(long, value_delimiter = ',', default_value = "120,150,180,210")]
    pub powers_w: Vec<f32>,
    #[arg(long, value_delimiter = ',', default_value = "600,800,1000,1200")]
    pub speeds_mm_s: Vec<f32>,
    /// The chance that a layer of a part overheats.
    #[arg(long, default_value_t = 0.1)]
    pub episode_rate: f64,
    #[arg(long, default_value = "header")]
    pub dialect: Dialect,
    /// Write all parts of a layer to one file.
    #[arg(long)]
    pub one_file: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Square,
    Triangle,
    Disc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    /// Eight header lines, and 20-bit coordinates.
    Header,
    /// No header, and 16-bit coordinates.
    Bare,
    /// 26 header lines and ten columns, one of which says whether the laser is on.
    Status,
}

impl Default for Settings {
    fn default() -> Self {
        use clap::{Args, FromArgMatches};
        let matches = Self::augment_args(clap::Command::new("simulate")).get_matches_from([""]);
        Self::from_arg_matches(&matches).expect("every setting has a default")
    }
}

/// One file's readings in 20-bit coordinates, with the true state of the beam as their status.
#[derive(Default)]
pub struct Recording {
    pub readings: Block,
    pub episodes: Vec<Episode>,
    /// For each 1,250 readings with the beam on, the mean of the noise that nothing could foresee.
    pub section_noise: Vec<f32>,
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        within("parts", self.parts, 1..=100)?;
        within("layers", self.layers, 1..=5000)?;
        within("size_mm", self.size_mm, 1.0..=20.0)?;
        within("hatch_mm", self.hatch_mm, 0.02..=0.3)?;
        within("episode_rate", self.episode_rate, 0.0..=1.0)?;
        require(
            !self.powers_w.is_empty() && !self.speeds_mm_s.is_empty(),
            "powers_w",
            "and speeds_mm_s need a value each",
        )?;
        self.powers_w
            .iter()
            .try_for_each(|&power| within("powers_w", power, 50.0..=500.0))?;
        self.speeds_mm_s
            .iter()
            .try_for_each(|&speed| within("speeds_mm_s", speed, 200.0..=3000.0))
    }

    /// The part numbered `index + 1`. Neighbours differ in both power and speed.
    pub fn part(&self, index: u32) -> Part {
        let (i, powers) = (index as usize, self.powers_w.len());
        let parameters = PartParameters {
            power_w: self.powers_w[i % powers].into(),
            speed_mm_s: self.speeds_mm_s[(i + i / powers) % self.speeds_mm_s.len()].into(),
            hatch_mm: Some((f64::from(self.hatch_mm) * 1e4).round() / 1e4),
            thickness_mm: Some(THICKNESS_MM),
            ..PartParameters::default()
        };
        Part {
            part: (index + 1).to_string(),
            parameters,
        }
    }

    /// One file: a layer, counted from 1, of the parts with these indices.
    pub fn record(&self, parts: std::ops::Range<u32>, layer: u32) -> Recording {
        let mut random = random(self.seed, &[parts.start.into(), layer.into()]);
        let (mut recording, mut sensor) = (Recording::default(), Sensor::new(&mut random));
        let mut path = Path::parked(Point::new(-62.2, 3.5), random.random_range(1000..3000));
        for index in parts {
            let (part, outline) = (self.part(index), self.outline(index));
            let angle = PLATE_DEG
                + 67.0 * layer as f32
                + crate::learn::random(self.seed, &[]).random_range(0.0..180.0);
            path.melt(
                &outline,
                angle,
                self.hatch_mm,
                part.parameters.speed_mm_s as f32,
            );
            let steps = path.take();
            let surge = random
                .random_bool(self.episode_rate)
                .then(|| Surge::draw(steps.len(), &mut random));
            let heat = Heat::new(&outline, &part.parameters, layer, self.seed, index);
            let first = recording.readings.len() as u32;
            let peak = sensor.observe(&steps, heat, surge.as_ref(), &mut random, &mut recording);
            recording.episodes.extend(surge.map(|surge| Episode {
                part: part.part,
                layer: layer as i32,
                first_reading: first + surge.steps.start as u32,
                peak_reading: first + peak as u32,
                last_reading: first + surge.steps.end as u32 - 1,
            }));
        }
        recording
    }

    /// The corners of a part, anticlockwise.
    fn outline(&self, index: u32) -> Vec<Point> {
        let (corners, radius) = match self.shape {
            Shape::Square => (4_u8, self.size_mm / 2_f32.sqrt()),
            Shape::Triangle => (3, self.size_mm / 3_f32.sqrt()),
            Shape::Disc => (48, self.size_mm / 2.0),
        };
        let side = (self.parts as f32).sqrt().ceil() as u32;
        let centre = (Point::new((index % side) as f32, (index / side) as f32)
            - Point::repeat((side - 1) as f32 / 2.0))
            * (self.size_mm + 6.0);
        let corner = |corner: u8| {
            centre + direction(360.0 * (f32::from(corner) + 0.5) / f32::from(corners)) * radius
        };
        (0..corners)
            .map(|i| nalgebra::Rotation2::new(PLATE_DEG.to_radians()) * corner(i))
            .collect()
    }
}

fn direction(degrees: f32) -> Point {
    Point::new(degrees.to_radians().cos(), degrees.to_radians().sin())
}

/// An overheating episode's cause: for a while the pool absorbs more, as it does when a keyhole opens.
struct Surge {
    steps: std::ops::Range<usize>,
    extra: f32,
}

impl Surge {
    fn draw(steps: usize, random: &mut Random) -> Self {
        let length = random.random_range(15_000..50_000).min(steps / 3);
        let start = random.random_range(steps / 10..steps * 9 / 10 - length);
        Self {
            steps: start..start + length,
            extra: random.random_range(0.15..0.6),
        }
    }

    /// The absorbed power at `step`, as a multiple of the usual.
    fn factor(&self, step: usize) -> f32 {
        let phase = step.saturating_sub(self.steps.start).min(self.steps.len()) as f32
            / self.steps.len() as f32;
        1.0 + self.extra * (std::f32::consts::PI * phase).sin().powi(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::emission::clean::{Cleaner, Fate};

    #[test]
    fn cleaning_agrees_with_the_truth() {
        for (shape, size_mm) in [
            (Shape::Square, 10.0),
            (Shape::Triangle, 5.0),
            (Shape::Disc, 3.0),
        ] {
            let settings = Settings {
                shape,
                size_mm,
                parts: 16,
                episode_rate: 0.5,
                ..Settings::default()
            };
            // The faintest part, the brightest, and a file with jumps between parts.
            for parts in [12..13, 7..8, 0..3] {
                let mut readings = settings.record(parts.clone(), 1 + parts.start).readings;
                let (truth, mut agreed) = (std::mem::take(&mut readings.status), 0);
                let mut count = |_: &Block, range: std::ops::Range<usize>, first: u64, fate| {
                    agreed += range
                        .filter(|i| (truth[first as usize + i] == 1.0) == (fate == Fate::Kept))
                        .count();
                };
                Cleaner::default().push(&readings, true, &mut count);
                assert!(
                    agreed as f64 >= 0.98 * truth.len() as f64,
                    "{shape:?}, {parts:?}: {agreed} of {}",
                    truth.len()
                );
            }
        }
    }

    #[test]
    fn heat_gathers_over_layers_and_in_episodes() {
        let settings = Settings {
            size_mm: 5.0,
            episode_rate: 0.0,
            ..Settings::default()
        };
        let level = |readings: &Block, range: std::ops::Range<usize>| {
            let on: Vec<f32> = range
                .clone()
                .filter(|&i| readings.status[i] == 1.0)
                .map(|i| readings.value[i])
                .collect();
            let off: Vec<f32> = range
                .filter(|&i| readings.status[i] == 0.0)
                .map(|i| readings.value[i])
                .collect();
            on.iter().sum::<f32>() / on.len() as f32 - off.iter().sum::<f32>() / off.len() as f32
        };
        let [low, high] = [1, 150]
            .map(|layer| settings.record(1..2, layer).readings)
            .map(|readings| level(&readings, 0..readings.len()));
        assert!(high > 1.05 * low, "{low}, {high}");

        let Recording {
            readings, episodes, ..
        } = Settings {
            episode_rate: 1.0,
            ..settings
        }
        .record(1..2, 1);
        let peak = episodes[0].peak_reading as usize;
        assert!(level(&readings, peak - 2000..peak + 2000) > 1.1 * low);
    }
}
