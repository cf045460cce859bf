//! Summary statistics of a list of numbers. Each is NaN for an empty list.

/// A normal distribution's standard deviation is this many times its median absolute deviation.
pub const DEVIATIONS_PER_MAD: f32 = 1.4826;

/// The value below which a `share`, from 0 to 1, of the `sorted` values lie.
///
/// It interpolates linearly between the two nearest values, as NumPy does by default.
pub fn quantile<T: Copy + Into<f64>>(sorted: &[T], share: f64) -> f64 {
    if sorted.is_empty() {
        return f64::NAN;
    }
    let position = share * (sorted.len() - 1) as f64;
    let below: f64 = sorted[position as usize].into();
    let above: f64 = sorted[position.ceil() as usize].into();
    below + (above - below) * position.fract()
}

/// The arithmetic mean, summed in double precision.
pub fn mean(values: impl IntoIterator<Item = f32>) -> f32 {
    let mut sum = 0.0;
    let mut count = 0_u32;
    // Unlike a `for` loop, `for_each` stays fast on chained and flattened iterators.
    values.into_iter().for_each(|value| {
        sum += f64::from(value);
        count += 1;
    });
    (sum / f64::from(count)) as f32
}

/// The middle value, or the mean of the two middle values.
pub fn median(values: impl IntoIterator<Item = f32>) -> f32 {
    // Integers are compared much faster than by `f32::total_cmp`.
    let to_key = |value: f32| flip_negative(value.to_bits().cast_signed());
    let from_key = |key: i32| f32::from_bits(flip_negative(key).cast_unsigned());

    let mut keys: Vec<i32> = values.into_iter().map(to_key).collect();
    if keys.is_empty() {
        return f32::NAN;
    }
    let has_one_middle = keys.len() % 2 == 1;
    let middle = keys.len() / 2;
    let (lower, &mut above, _) = keys.select_nth_unstable(middle);
    let above = from_key(above);
    match lower.iter().copied().max() {
        Some(below) if !has_one_middle => from_key(below).midpoint(above),
        _ => above,
    }
}

/// Makes the bits of floats sort as the floats do, and also undoes that. It inverts all bits of a
/// negative one but the sign.
fn flip_negative(bits: i32) -> i32 {
    if bits < 0 { bits ^ i32::MAX } else { bits }
}

/// The population variance, which divides by n and not by n − 1.
pub fn variance(values: &[f32]) -> f32 {
    let centre = mean(values.iter().copied());
    mean(values.iter().map(|value| (value - centre).powi(2)))
}
