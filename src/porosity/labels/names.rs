//! What a frame's file name says.

use crate::porosity::Position;

const EXTENSIONS: [&str; 9] = [
    "csv", "txt", "tsv", "dat", "png", "jpg", "jpeg", "tif", "tiff",
];

/// The name in lower case, without folders or a frame's extension.
pub fn stem(name: &str) -> String {
    let base = name
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(name)
        .to_lowercase();
    match base.rsplit_once('.') {
        Some((stem, extension)) if EXTENSIONS.contains(&extension) => stem.to_owned(),
        _ => base,
    }
}

/// Whether the name ends in a UUID or a hash, whose last digits are random. Judged frames are named so.
fn ends_in_random_id(stem: &str) -> bool {
    /// The length of a UUID's last group.
    const SHORTEST_ID: usize = 12;

    let last_word = stem.rsplit(['_', '-', ' ']).next().unwrap_or(stem);
    let is_hexadecimal = last_word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let has_letter = last_word.bytes().any(|byte| byte.is_ascii_alphabetic());
    let is_hash = last_word.len() >= SHORTEST_ID && is_hexadecimal && has_letter;
    let is_uuid = stem.contains('-') && uuid::Uuid::try_parse(stem).is_ok();
    is_hash || is_uuid
}

/// The number that ends a name such as `Frame_538`, unless it is the layer, a coordinate or part of an id.
pub fn frame_number(name: &str) -> Option<u64> {
    let stem = stem(name);
    if ends_in_random_id(&stem) {
        return None;
    }
    let last = stem.rsplit(['_', '-', ' ']).next()?;
    let digits = &last[last.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
    let is_position = position_in_name(last) != Position::default()
        || stem
            .trim_end_matches(digits)
            .trim_end_matches(['_', '-', ' '])
            .ends_with("layer");
    digits.parse().ok().filter(|_| !is_position)
}

/// Reads names such as `t306p7_x0_y29p04_z19p89_layer40.csv`, where `p` is the decimal point. In
/// `t0p0_0_0p0_0_layer1`, the three bare numbers are x, y and z.
pub fn position_in_name(name: &str) -> Position {
    let stem = stem(name)
        .replace("layer_", "layer")
        .replace("layer-", "layer")
        .replace("layer ", "layer");
    let words: Vec<&str> = stem.split(['_', ' ']).collect();
    let number = |word: &str| {
        word.replacen('p', ".", 1)
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite())
    };
    let tagged = |tag: &str| {
        words
            .iter()
            .find_map(|word| number(word.strip_prefix(tag)?))
    };
    let time_s = tagged("t");
    let axis = |tag, place: usize| {
        tagged(tag).or_else(|| number(words[place]).filter(|_| time_s.is_some()))
    };
    let [x_mm, y_mm, z_mm] = [("x", 1), ("y", 2), ("z", 3)].map(|(tag, place)| {
        if words.len() == 5 {
            axis(tag, place)
        } else {
            tagged(tag)
        }
    });
    Position {
        layer: words
            .iter()
            .find_map(|word| word.strip_prefix("layer")?.parse().ok()),
        time_s,
        x_mm,
        y_mm,
        z_mm,
    }
}
