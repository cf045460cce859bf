//! The paper's input: a frame scaled by its own range, cropped, and coloured with the jet map.
//!
//! A picture is held as three planes of bytes, one after another: red, green and blue.

use crate::formats::jet;
use crate::porosity::pixels::{Corner, byte_level, crop, max_value};
use crate::porosity::{Frame, Reason, UndecidableCause};

/// The width and height of the paper's pictures, in pixels.
pub const JET_SIDE: usize = 224;
pub const CHANNELS: usize = 3;

/// The means of red, green and blue that VGG16's ImageNet weights expect.
const IMAGENET_MEANS: [f32; CHANNELS] = [0.485, 0.456, 0.406];
/// The standard deviations that go with those means.
const IMAGENET_DEVIATIONS: [f32; CHANNELS] = [0.229, 0.224, 0.225];
/// A picture is blank if no channel of any pixel differs from the first pixel by more than this.
const BLANK_TOLERANCE: u8 = 8;

/// Returns the picture's top left corner in the frame. It is centred on the first hottest pixel.
pub fn corner(frame: &Frame) -> Corner {
    if is_already_preprocessed(frame) {
        return Corner { left: 0, top: 0 };
    }
    let grid = &frame.grid;
    let peak = max_value(&grid.values);
    let hottest = grid
        .values
        .iter()
        .position(|&value| value == peak)
        .unwrap_or(0);
    Corner::centred_on(hottest % grid.width, hottest / grid.width, JET_SIDE)
}

/// Makes the picture of a frame, and averages it down to `side` × `side` pixels.
pub fn colour_planes(frame: &Frame, side: usize) -> Vec<u8> {
    let block_side = JET_SIDE / side;
    let plane_len = side * side;

    let mut sums = vec![0_u32; CHANNELS * plane_len];
    for (pixel, &level) in levels(frame).iter().enumerate() {
        let row = pixel / JET_SIDE / block_side;
        let column = pixel % JET_SIDE / block_side;
        for (channel, colour) in jet::colour(level).into_iter().enumerate() {
            sums[channel * plane_len + row * side + column] += u32::from(colour);
        }
    }

    let block_pixels = (block_side * block_side) as f32;
    sums.into_iter()
        .map(|sum| (sum as f32 / block_pixels).round() as u8)
        .collect()
}

/// Crops the frame, and scales it so that the range of the whole frame becomes 0 to 255.
fn levels(frame: &Frame) -> Vec<u8> {
    let values = &frame.grid.values;
    let (low, high) = if is_already_preprocessed(frame) {
        (0.0, 1.0)
    } else {
        let low = values.iter().copied().fold(f32::MAX, f32::min);
        (low, max_value(values))
    };
    let cropped = crop(&frame.grid, corner(frame), JET_SIDE);
    cropped
        .into_iter()
        .map(|value| byte_level(value, low, high))
        .collect()
}

/// A picture of the paper's size without a temperature scale is taken as scaled and cropped.
fn is_already_preprocessed(frame: &Frame) -> bool {
    !frame.is_celsius && frame.grid.width == JET_SIDE && frame.grid.height == JET_SIDE
}

/// Multiplies the colours by `brightness`, and writes them with ImageNet's normalisation.
pub fn write_normalised(colours: &[u8], side: usize, brightness: f32, image: &mut [f32]) {
    let plane_len = side * side;
    let planes = image
        .chunks_exact_mut(plane_len)
        .zip(colours.chunks_exact(plane_len));
    for (channel, (values, colours)) in planes.enumerate() {
        let mean = IMAGENET_MEANS[channel];
        let deviation = IMAGENET_DEVIATIONS[channel];
        for (value, &colour) in values.iter_mut().zip(colours) {
            let intensity = (f32::from(colour) * brightness / 255.0).min(1.0);
            *value = (intensity - mean) / deviation;
        }
    }
}

/// Returns the reason, if any, why no model can use this picture.
pub fn unusable_reason(colours: &[u8]) -> Option<Reason> {
    let plane_len = colours.len() / CHANNELS;

    let is_flat = |plane: &[u8]| {
        plane
            .iter()
            .all(|colour| colour.abs_diff(plane[0]) <= BLANK_TOLERANCE)
    };
    if colours.chunks_exact(plane_len).all(is_flat) {
        return Some(UndecidableCause::Blank.because("the picture has one colour"));
    }

    let colour_at = |i: usize| {
        [
            colours[i],
            colours[plane_len + i],
            colours[2 * plane_len + i],
        ]
    };
    let hottest_colour = jet::colour(u8::MAX);
    let saturated_pixels = (0..plane_len)
        .filter(|&i| colour_at(i) == hottest_colour)
        .count();
    if saturated_pixels * 100 > plane_len {
        return Some(
            UndecidableCause::Saturated.because("over 1% of the picture has the highest level"),
        );
    }
    None
}
