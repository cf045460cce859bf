//! The jet colour map, in both directions: from a grey level to a colour, and back.

use std::sync::LazyLock;

type Rgb = [u8; 3];

/// The colour of each grey level.
type Palette = [Rgb; 256];

/// A channel's intensity over the levels from 0 to 1, given by its corners `[a, b, c, d]`. It
/// rises from `a` to `b`, stays full until `c`, and falls to zero at `d`.
type Trapezoid = [f32; 4];

/// The red, green and blue of jet in OpenCV and MATLAB.
const OPENCV: [Trapezoid; 3] = [
    [0.375, 0.625, 0.875, 1.125],
    [0.125, 0.375, 0.625, 0.875],
    [-0.125, 0.125, 0.375, 0.625],
];

/// The red, green and blue of Matplotlib's slightly different jet.
const MATPLOTLIB: [Trapezoid; 3] = [
    [0.35, 0.66, 0.89, 1.11],
    [0.125, 0.375, 0.64, 0.91],
    [-0.11, 0.11, 0.34, 0.65],
];

static PALETTES: LazyLock<[Palette; 2]> = LazyLock::new(|| [palette(OPENCV), palette(MATPLOTLIB)]);

/// How far a jet picture's colours may lie from the palette, as a root mean square in RGB steps.
/// JPEG moves a colour by a few steps, while a photograph lies much farther away.
const MAX_RMS_DISTANCE: u32 = 24;

/// The number of pixels, at most, by which the palette is chosen.
const MAX_SAMPLE_PIXELS: usize = 61;

/// OpenCV's colour for a grey level.
pub fn colour(level: u8) -> Rgb {
    let [opencv, _] = &*PALETTES;
    opencv[usize::from(level)]
}

/// The grey level of each pixel, or `None` if the picture is not jet-coloured.
pub fn levels(pixels: &[Rgb]) -> Option<Vec<u8>> {
    let mut cache = LevelCache::new(matching_palette(pixels)?);
    Some(pixels.iter().map(|&pixel| cache.level(pixel)).collect())
}

fn palette(channels: [Trapezoid; 3]) -> Palette {
    std::array::from_fn(|level| {
        let x = level as f32 / 255.0;
        channels.map(|[a, b, c, d]| {
            let rising = (x - a) / (b - a);
            let falling = (d - x) / (d - c);
            let intensity = rising.min(falling).clamp(0.0, 1.0);
            (intensity * 255.0).round() as u8
        })
    })
}

/// The palette that fits an evenly spaced sample of `pixels` best, if it fits well enough.
fn matching_palette(pixels: &[Rgb]) -> Option<&'static Palette> {
    let sample = pixels.iter().step_by(pixels.len() / MAX_SAMPLE_PIXELS + 1);
    let squared_error = |palette: &Palette| -> u32 {
        sample
            .clone()
            .map(|&pixel| nearest(palette, pixel).squared_distance)
            .sum()
    };

    let (best, error) = PALETTES
        .iter()
        .map(|palette| (palette, squared_error(palette)))
        .min_by_key(|&(_, error)| error)?;
    let max_error = sample.len() as u32 * MAX_RMS_DISTANCE * MAX_RMS_DISTANCE;
    if error > max_error {
        return None;
    }
    Some(best)
}

/// The entry of a palette that is closest to some colour.
struct Nearest {
    level: u8,
    squared_distance: u32,
}

/// Searches the whole palette. Each distance is packed above its level in one integer, so that the
/// search is a plain minimum, which vectorises. Of equally near colours, the lowest level wins.
fn nearest(palette: &Palette, pixel: Rgb) -> Nearest {
    let squared_distance = |colour: &Rgb| -> u32 {
        (0..3)
            .map(|channel| u32::from(colour[channel].abs_diff(pixel[channel])).pow(2))
            .sum()
    };
    let best = palette
        .iter()
        .zip(0..)
        .map(|(colour, level)| (squared_distance(colour) << 8) | level)
        .fold(u32::MAX, u32::min);
    Nearest {
        level: best as u8,
        squared_distance: best >> 8,
    }
}

/// A direct-mapped cache in front of [`nearest`]. A frame has few distinct colours, so nearly
/// every lookup is a hit.
struct LevelCache {
    palette: &'static Palette,
    slots: Vec<Slot>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// The colour, in the low three bytes.
    key: u32,
    level: u8,
}

impl LevelCache {
    const INDEX_BITS: u32 = 13;
    /// A prime near 2³² divided by the golden ratio, for Knuth's multiplicative hashing.
    const HASH_FACTOR: u32 = 0x9e37_79b1;
    /// No colour has this key.
    const EMPTY: Slot = Slot {
        key: u32::MAX,
        level: 0,
    };

    #[inline(always)]
    fn new(palette: &'static Palette) -> Self {
        Self {
            palette,
            slots: vec![Self::EMPTY; 1 << Self::INDEX_BITS],
        }
    }

    #[inline(always)]
    fn level(&mut self, pixel: Rgb) -> u8 {
        let [red, green, blue] = pixel;
        let key = u32::from_le_bytes([red, green, blue, 0]);
        let index = key.wrapping_mul(Self::HASH_FACTOR) >> (u32::BITS - Self::INDEX_BITS);

        let slot = &mut self.slots[index as usize];
        if slot.key != key {
            let level = nearest(self.palette, pixel).level;
            *slot = Slot { key, level };
        }
        slot.level
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_palettes_invert_and_other_colours_do_not() {
        for palette in &*PALETTES {
            let levels = levels(palette).unwrap();
            // Matplotlib's blue has a plateau, where a few levels share one colour.
            for (found, level) in levels.iter().zip(0..=u8::MAX) {
                assert!(found.abs_diff(level) <= 3, "{level} became {found}");
            }
            assert_eq!(levels[200], 200);
        }
        assert_eq!(colour(0), [0, 0, 128]);
        assert_eq!(colour(255), [128, 0, 0]);
        assert_eq!(levels(&[[200, 40, 200]; 100]), None);
    }
}
