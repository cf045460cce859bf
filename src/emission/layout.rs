//! The layout of a machine's job folder: which files hold readings, and of which part and layer.
//!
//! A typical path is `…/pyrometer1/<part>/<height in mm>.pcd`.

use std::cmp::Ordering;

use super::parts::DEFAULT_THICKNESS_MM;
use super::readings::PartAndLayer;
use crate::error::{Result, require};
use crate::formats::{part_name, unreadable};

const PCD_EXTENSIONS: &[&str] = &[".pcd"];
const TABLE_EXTENSIONS: &[&str] = &[".csv", ".tsv", ".txt", ".parquet", ".pq"];
/// What may stand between a word and its number, as in `layer_12`.
const SEPARATORS: [char; 3] = ['_', '-', ' '];

/// A number in a file's name is a height only if it is below this.
const MAX_HEIGHT_MM: f64 = 1e4;
const UM_PER_MM: f64 = 1e3;
/// A greater step between heights is taken to span several layers of the default thickness, if it
/// is a multiple of that.
const MAX_SINGLE_LAYER_UM: u64 = 120;
const MAX_THICKNESS_UM: u64 = 5000;
/// Makes a height halfway between two layers round up, whatever the rounding error of a division.
const ROUNDING_MARGIN_LAYERS: f64 = 1e-6;

/// The number of the pyrometer in whose folder `path` lies.
pub fn pyrometer_in_path(path: &str) -> Option<u32> {
    let mut folders = path.rsplit('/').skip(1);
    folders.find_map(|folder| {
        let folder = folder.to_lowercase();
        let number = folder.strip_prefix("pyrometer")?;
        number.trim_start_matches(SEPARATORS).parse().ok()
    })
}

/// The files of a job folder, divided by [`select_reading_files`].
pub struct FileSelection<T> {
    /// The files that hold the readings.
    pub readings: Vec<T>,
    pub skipped: Vec<T>,
}

/// Divides `files` into those that hold the readings, and the rest.
///
/// The readings are in the `.pcd` files if there are any, and otherwise in the tables. Only one
/// pyrometer's files are taken: those of `wanted_pyrometer`, or else of the one with the lowest
/// number. A lone file is taken whatever its name.
pub fn select_reading_files<T>(
    files: Vec<T>,
    path_of: impl Fn(&T) -> &str,
    wanted_pyrometer: Option<u32>,
) -> FileSelection<T> {
    if files.len() == 1 {
        return FileSelection {
            readings: files,
            skipped: Vec::new(),
        };
    }

    let paths = || files.iter().map(&path_of);
    let extensions = if paths().any(|path| has_extension(path, PCD_EXTENSIONS)) {
        PCD_EXTENSIONS
    } else {
        TABLE_EXTENSIONS
    };
    let chosen_pyrometer = wanted_pyrometer.or_else(|| {
        let candidates = paths().filter(|path| has_extension(path, extensions));
        candidates.filter_map(pyrometer_in_path).min()
    });

    let (readings, skipped) = files.into_iter().partition(|file| {
        let path = path_of(file);
        has_extension(path, extensions) && pyrometer_in_path(path) == chosen_pyrometer
    });
    FileSelection { readings, skipped }
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    let path = path.to_lowercase();
    extensions.iter().any(|extension| path.ends_with(extension))
}

/// The part, and the height or layer, that `path` names.
///
/// The file's folder names a part if its name is a number or one of the `known_parts`.
pub fn owner_in_path(path: &str, known_parts: &[&str]) -> PartAndLayer {
    let mut components = path.rsplit('/');
    let file_name = components.next().unwrap_or_default();
    let folder = components.next();

    let is_part =
        |name: &String| known_parts.contains(&name.as_str()) || name.parse::<u16>().is_ok();
    let part = folder.map(part_name).filter(is_part);

    // A height may be written with a decimal comma.
    let file_name = file_name.to_lowercase().replace(',', ".");
    let stem = without_extension(&file_name);

    PartAndLayer {
        part,
        layer: layer_in_stem(stem),
        height_mm: height_in_stem(stem),
        laser: None,
    }
}

/// An extension starts with a letter, so the name `0.27` has none.
fn without_extension(file_name: &str) -> &str {
    match file_name.rsplit_once('.') {
        Some((stem, extension)) if extension.starts_with(char::is_alphabetic) => stem,
        _ => file_name,
    }
}

fn layer_in_stem(stem: &str) -> Option<i32> {
    let (_, number) = stem.rsplit_once("layer")?;
    number.trim_start_matches(SEPARATORS).parse().ok()
}

fn height_in_stem(stem: &str) -> Option<f64> {
    let number = stem.parse().ok();
    number.filter(|height_mm| (0.0..MAX_HEIGHT_MM).contains(height_mm))
}

/// The layer thickness that `heights_mm` suggest: the greatest common divisor of their differences,
/// in whole micrometres.
pub fn infer_thickness_mm(heights_mm: &[f64]) -> f64 {
    let to_um = |height_mm: f64| (height_mm * UM_PER_MM).round() as u64;
    let first_um = heights_mm.first().copied().map_or(0, to_um);

    let mut step_um = 0;
    for &height_mm in heights_mm {
        step_um = greatest_common_divisor(step_um, to_um(height_mm).abs_diff(first_um));
    }
    if step_um == 0 {
        step_um = first_um;
    }

    // A lone height, or those of every tenth layer, show only a multiple of the thickness.
    let default_um = (DEFAULT_THICKNESS_MM * UM_PER_MM) as u64;
    let spans_layers = step_um > MAX_SINGLE_LAYER_UM && step_um.is_multiple_of(default_um);
    if step_um == 0 || spans_layers {
        DEFAULT_THICKNESS_MM
    } else {
        step_um.min(MAX_THICKNESS_UM) as f64 / UM_PER_MM
    }
}

/// Euclid's algorithm.
fn greatest_common_divisor(mut a: u64, mut b: u64) -> u64 {
    while b > 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// Names the layers between two others, as in "layers 3 to 4". `None` if there are none.
pub fn layers_between(below: i32, above: i32) -> Option<String> {
    let first = below.checked_add(1)?;
    let last = above.checked_sub(1)?;
    match first.cmp(&last) {
        Ordering::Less => Some(format!("layers {first} to {last}")),
        Ordering::Equal => Some(format!("layer {first}")),
        Ordering::Greater => None,
    }
}

/// Refuses a layer below the build plate.
pub fn check_layer(layer: i32) -> Result<()> {
    let detail = format!("cannot be negative, as {layer} is");
    require(layer >= 0, "layer", &detail)
}

impl PartAndLayer {
    /// Whether a layer is given, by its number or by its height.
    pub fn names_layer(&self) -> bool {
        self.layer.is_some() || self.height_mm.is_some()
    }

    /// Fills in a missing part or layer from `fallback`. In this way a table's columns take
    /// precedence over its path.
    pub fn or(&self, fallback: &Self) -> Self {
        let layer_source = if self.names_layer() { self } else { fallback };
        Self {
            part: self.part.clone().or_else(|| fallback.part.clone()),
            layer: layer_source.layer,
            height_mm: layer_source.height_mm,
            laser: self.laser.or(fallback.laser),
        }
    }

    /// The layer's number: the one that is given, or else that of the height.
    pub fn layer(&self, thickness_mm: f64) -> Result<i32> {
        if let Some(layer) = self.layer {
            return Ok(layer);
        }
        let Some(height_mm) = self.height_mm else {
            return Err(unreadable(
                "the layer is unknown: name the file by its height in mm, as in 0.27.pcd, \
                 or add a layer column",
            ));
        };
        Ok((height_mm / thickness_mm + ROUNDING_MARGIN_LAYERS).round() as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_pyrometer_is_chosen() {
        let paths = vec![
            "job/sensors/2Pyrometer/pyrometer2/3/0.3.pcd",
            "job/sensors/2Pyrometer/pyrometer1/3/0.3.PCD",
            "job/parameters.csv",
        ];

        let by_default = select_reading_files(paths.clone(), |path| path, None);
        assert_eq!(by_default.readings, [paths[1]]);

        let on_request = select_reading_files(paths.clone(), |path| path, Some(2));
        assert_eq!(on_request.readings, [paths[0]]);
    }

    #[test]
    fn paths_name_parts_and_heights() {
        assert_eq!(
            owner_in_path("pyrometer1/07/0.27.pcd", &[]),
            PartAndLayer {
                part: Some("7".into()),
                layer: None,
                height_mm: Some(0.27),
                laser: None
            }
        );
        assert_eq!(owner_in_path("pyrometer1/3.pcd", &[]).layer(0.03), Ok(100));
        assert_eq!(
            owner_in_path("left/Layer_12.csv", &["left"]),
            PartAndLayer {
                part: Some("left".into()),
                layer: Some(12),
                height_mm: None,
                laser: None
            }
        );
    }

    #[test]
    fn the_thickness_is_the_common_step() {
        for (heights, thickness) in [
            (&[0.3, 0.27, 0.36][..], 0.03),
            (&[0.05, 0.09], 0.04),
            (&[0.27], 0.03),
            (&[0.05], 0.05),
            (&[], 0.03),
        ] {
            assert_eq!(infer_thickness_mm(heights), thickness, "{heights:?}");
        }
    }
}
