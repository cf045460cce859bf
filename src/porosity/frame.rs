//! One picture of the melt pool.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::MeltPool;
use crate::error::{Code, Result, require};
use crate::formats::grid::Grid;
use crate::formats::jet;
use crate::formats::picture::{Picture, encode_png};
use crate::simd::vectorised;

/// The temperatures of a picture's lowest and highest level.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TemperatureScale {
    pub min_c: f32,
    pub max_c: f32,
}

impl TemperatureScale {
    pub fn check(self) -> Result<Self> {
        require(
            -273.15 <= self.min_c && self.min_c < self.max_c && self.max_c <= 1e6,
            "max_c",
            "must lie above min_c, and both must be temperatures",
        )?;
        Ok(self)
    }
}

/// Where a picture's scale may be given. The most particular one holds.
#[derive(Clone, Copy)]
pub struct ScaleSources {
    /// The one that came with the picture.
    pub own: Option<TemperatureScale>,
    pub dataset: Option<TemperatureScale>,
    pub process: Option<TemperatureScale>,
}

impl ScaleSources {
    pub fn resolve(self) -> Option<TemperatureScale> {
        self.own.or(self.dataset).or(self.process)
    }
}

/// In both units, a pixel of 0 or less is invalid.
#[derive(Clone, Debug)]
pub struct Frame {
    pub grid: Grid,
    /// Whether the pixels are °C. Otherwise they are a picture's levels, from 0 to 1.
    pub is_celsius: bool,
}

impl Frame {
    /// Reads a frame as the sensor saved it. `scale` applies to pictures alone.
    pub fn decode(bytes: &[u8], scale: Option<TemperatureScale>) -> Result<Self> {
        let mut grid = match Picture::decode(bytes)? {
            None => return Ok(Self::celsius(Grid::parse(bytes)?)),
            Some(Picture::Values(grid)) if highest(&grid.values) > 1.0 => {
                return Ok(Self::celsius(grid));
            }
            Some(Picture::Values(grid) | Picture::Levels(grid)) => grid,
        };
        if let Some(TemperatureScale { min_c, max_c }) = scale {
            vectorised!(_simd => for level in &mut grid.values {
                *level = if *level > 0.0 { min_c + *level * (max_c - min_c) } else { 0.0 };
            });
        }
        Ok(Self {
            grid,
            is_celsius: scale.is_some(),
        })
    }

    pub fn celsius(grid: Grid) -> Self {
        Self {
            grid,
            is_celsius: true,
        }
    }

    pub fn temperatures(&self) -> Result<&Grid> {
        let advice = "this picture has no temperature scale: give min_c and max_c in the request, or set the temperature_scale of its dataset or process";
        self.is_celsius
            .then_some(&self.grid)
            .ok_or_else(|| Code::ScaleRequired.because(advice))
    }

    pub fn melt_pool(&self, isotherm_c: f32) -> Option<MeltPool> {
        self.is_celsius
            .then(|| MeltPool::of(&self.grid, isotherm_c))
    }

    /// The lowest and the highest valid pixel.
    pub fn range(&self) -> (f32, f32) {
        let high = highest(&self.grid.values);
        (self.valid().fold(high, f32::min), high)
    }

    /// The standard deviation of the valid pixels.
    pub fn deviation(&self) -> f64 {
        let (count, sum, squares) = self
            .valid()
            .map(f64::from)
            .fold((0.0, 0.0, 0.0), |(n, sum, squares), x| {
                (n + 1.0, sum + x, squares + x * x)
            });
        (squares / count - (sum / count).powi(2)).max(0.0).sqrt()
    }

    /// A jet-coloured PNG from `low` to `high`.
    pub fn picture(&self, (low, high): (f32, f32)) -> Result<Vec<u8>> {
        let colour =
            |value: &f32| jet::colour(((value - low) / (high - low) * 255.0).round() as u8);
        encode_png(
            self.grid.width,
            &self.grid.values.iter().map(colour).collect::<Vec<_>>(),
        )
    }

    fn valid(&self) -> impl Iterator<Item = f32> {
        self.grid
            .values
            .iter()
            .copied()
            .filter(|&value| value > 0.0)
    }
}

/// The highest value, but at least 0.
pub(super) fn highest(values: &[f32]) -> f32 {
    // Positive floats order as their bits do, and a maximum of integers vectorises.
    let bits = vectorised!(_simd => values.iter().fold(0, |high, value| value.to_bits().cast_signed().max(high)));
    f32::from_bits(bits.cast_unsigned())
}
