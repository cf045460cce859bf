//! The jet colour map, in both directions.

use std::sync::LazyLock;

type Rgb = [u8; 3];
type Palette = [Rgb; 256];

/// The jet of OpenCV and MATLAB, and the slightly different one of Matplotlib.
static PALETTES: LazyLock<[Palette; 2]> = LazyLock::new(|| {
    [
        palette([
            [0.375, 0.625, 0.875, 1.125],
            [0.125, 0.375, 0.625, 0.875],
            [-0.125, 0.125, 0.375, 0.625],
        ]),
        palette([
            [0.35, 0.66, 0.89, 1.11],
            [0.125, 0.375, 0.64, 0.91],
            [-0.11, 0.11, 0.34, 0.65],
        ]),
    ]
});

/// JPEG moves a colour by a few steps; a photograph lies much farther from the palette.
const TOLERANCE: u32 = 24;

/// Each channel is a trapezoid, given by its four corners.
fn palette(channels: [[f32; 4]; 3]) -> Palette {
    std::array::from_fn(|level| {
        let x = level as f32 / 255.0;
        channels.map(|[a, b, c, d]| {
            (((x - a) / (b - a)).min((d - x) / (d - c)).clamp(0.0, 1.0) * 255.0).round() as u8
        })
    })
}

/// OpenCV's colour for a grey level.
pub fn colour(level: u8) -> Rgb {
    PALETTES[0][usize::from(level)]
}

/// The grey level behind each pixel, or `None` if the picture is not jet-coloured.
pub fn levels(pixels: &[Rgb]) -> Option<Vec<u8>> {
    let sample = || pixels.iter().step_by(pixels.len() / 61 + 1);
    let misfit = |palette: &Palette| {
        sample()
            .map(|&pixel| nearest(palette, pixel).0)
            .sum::<u32>()
    };
    let (palette, misfit) = PALETTES
        .iter()
        .map(|palette| (palette, misfit(palette)))
        .min_by_key(|fit| fit.1)?;
    if misfit > sample().count() as u32 * TOLERANCE * TOLERANCE {
        return None;
    }
    // A frame has few distinct colours, so nearly every search is answered from here.
    let mut known = vec![(u32::MAX, 0); 1 << 13];
    let level = |&pixel: &Rgb| {
        let key = u32::from_le_bytes([pixel[0], pixel[1], pixel[2], 0]);
        let slot = &mut known[(key.wrapping_mul(0x9e37_79b1) >> 19) as usize];
        if slot.0 != key {
            *slot = (key, nearest(palette, pixel).1);
        }
        slot.1
    };
    Some(pixels.iter().map(level).collect())
}

/// The squared distance to the nearest colour of the palette, and its level.
fn nearest(palette: &Palette, pixel: Rgb) -> (u32, u8) {
    let distance = |colour: &Rgb| {
        (0..3)
            .map(|c| u32::from(colour[c].abs_diff(pixel[c])).pow(2))
            .sum::<u32>()
    };
    let best = palette
        .iter()
        .zip(0..)
        .map(|(colour, level)| distance(colour) << 8 | level)
        .fold(u32::MAX, u32::min);
    (best >> 8, best as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_palettes_invert_and_other_colours_do_not() {
        for palette in &*PALETTES {
            let levels = levels(palette).unwrap();
            // Matplotlib's blue has a plateau, where a few levels share one colour.
            assert!(
                levels
                    .iter()
                    .zip(0..=255)
                    .all(|(&found, level): (_, u8)| found.abs_diff(level) <= 3)
            );
            assert_eq!(levels[200], 200);
        }
        assert_eq!((colour(0), colour(255)), ([0, 0, 128], [128, 0, 0]));
        assert_eq!(levels(&[[200, 40, 200]; 100]), None);
    }
}
