//! What the paths in a machine's job folder say: `…/pyrometer1/<part>/<height in mm>.pcd`.

use std::cmp::Ordering;

use super::parts::USUAL_THICKNESS_MM;
use super::readings::Owner;
use crate::error::{Result, require};
use crate::formats::{part_name, unreadable};

/// The number of the pyrometer whose folder `path` lies in.
pub fn pyrometer(path: &str) -> Option<u32> {
    path.rsplit('/').skip(1).find_map(|folder| {
        folder
            .to_lowercase()
            .strip_prefix("pyrometer")?
            .trim_start_matches(['_', '-', ' '])
            .parse()
            .ok()
    })
}

/// Which of `paths` hold the readings: the `.pcd` files if there are any, and otherwise the tables;
/// and those of one pyrometer, the first unless `wanted` names another.
pub fn select<T>(
    files: Vec<T>,
    path: impl Fn(&T) -> &str,
    wanted: Option<u32>,
) -> (Vec<T>, Vec<T>) {
    let has = |file: &T, extensions: &[&str]| {
        extensions
            .iter()
            .any(|extension| path(file).to_lowercase().ends_with(extension))
    };
    let extensions: &[&str] = if files.iter().any(|file| has(file, &[".pcd"])) {
        &[".pcd"]
    } else {
        &[".csv", ".tsv", ".txt", ".parquet", ".pq"]
    };
    let is_alone = files.len() == 1;
    let chosen = wanted.or_else(|| {
        files
            .iter()
            .filter(|file| has(file, extensions))
            .filter_map(|file| pyrometer(path(file)))
            .min()
    });
    files
        .into_iter()
        .partition(|file| is_alone || (has(file, extensions) && pyrometer(path(file)) == chosen))
}

/// The part and the height or layer that `path` names. A folder is a part's if it is a number or one of `parts`.
pub fn owner(path: &str, parts: &[&str]) -> Owner {
    let mut names = path.rsplit('/');
    let file = names
        .next()
        .unwrap_or_default()
        .to_lowercase()
        .replace(',', ".");
    let stem = file
        .rsplit_once('.')
        .filter(|(_, extension)| extension.starts_with(char::is_alphabetic))
        .map_or(file.as_str(), |(stem, _)| stem);
    let layer = stem
        .rsplit_once("layer")
        .and_then(|(_, number)| number.trim_start_matches(['_', '-', ' ']).parse().ok());
    let part = names
        .next()
        .map(part_name)
        .filter(|folder| parts.contains(&folder.as_str()) || folder.parse::<u16>().is_ok());
    Owner {
        part,
        layer,
        height_mm: stem
            .parse()
            .ok()
            .filter(|height: &f64| (0.0..1e4).contains(height)),
    }
}

/// The layer thickness that `heights_mm` suggest: their greatest common step.
pub fn thickness_mm(heights_mm: &[f64]) -> f64 {
    let gcd = |mut a: u64, mut b: u64| {
        while b > 0 {
            (a, b) = (b, a % b);
        }
        a
    };
    let heights: Vec<u64> = heights_mm
        .iter()
        .map(|height| (height * 1e3).round() as u64)
        .collect();
    let step = heights
        .iter()
        .map(|height| height.abs_diff(heights[0]))
        .fold(0, gcd);
    let step = if step == 0 {
        heights.first().copied().unwrap_or(0)
    } else {
        step
    };
    // A lone height, or every tenth layer, shows only a multiple of the thickness.
    let usual = (USUAL_THICKNESS_MM * 1e3) as u64;
    if step == 0 || (step > 120 && step.is_multiple_of(usual)) {
        USUAL_THICKNESS_MM
    } else {
        step.min(5000) as f64 / 1e3
    }
}

/// Names the layers between two others, as in "layers 3 to 4". `None` if there is none.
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
    require(
        layer >= 0,
        "layer",
        &format!("cannot be negative, as {layer} is"),
    )
}

impl Owner {
    pub fn names_layer(&self) -> bool {
        self.layer.is_some() || self.height_mm.is_some()
    }

    /// What a table's columns say, and otherwise what its path does.
    pub fn or(&self, path: &Self) -> Self {
        let place = if self.names_layer() { self } else { path };
        Self {
            part: self.part.clone().or_else(|| path.part.clone()),
            ..*place
        }
    }

    pub fn layer(&self, thickness_mm: f64) -> Result<i32> {
        let by_height = self
            .height_mm
            .map(|height| (height / thickness_mm + 1e-6).round() as i32);
        self.layer.or(by_height).ok_or_else(|| unreadable("the layer is unknown: name the file by its height in mm, as in 0.27.pcd, or add a layer column"))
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
        assert_eq!(select(paths.clone(), |path| path, None).0, [paths[1]]);
        assert_eq!(select(paths.clone(), |path| path, Some(2)).0, [paths[0]]);
    }

    #[test]
    fn paths_name_parts_and_heights() {
        assert_eq!(
            owner("pyrometer1/07/0.27.pcd", &[]),
            Owner {
                part: Some("7".into()),
                layer: None,
                height_mm: Some(0.27)
            }
        );
        assert_eq!(owner("pyrometer1/3.pcd", &[]).layer(0.03), Ok(100));
        assert_eq!(
            owner("left/Layer_12.csv", &["left"]),
            Owner {
                part: Some("left".into()),
                layer: Some(12),
                height_mm: None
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
            assert_eq!(thickness_mm(heights), thickness, "{heights:?}");
        }
    }
}
