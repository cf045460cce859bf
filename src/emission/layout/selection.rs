//! Choosing the files of a job folder that hold the readings of one sensor.

use super::names::{laser_in_path, pyrometer_in_path};
use crate::emission::lasers::LaserChoice;
use crate::error::Result;

const PCD_EXTENSIONS: &[&str] = &[".pcd"];
const TABLE_EXTENSIONS: &[&str] = &[".csv", ".tsv", ".txt", ".parquet", ".pq"];

/// Whose readings are wanted.
#[derive(Clone, Copy, Default)]
pub struct Sensor {
    /// By default, the pyrometer with the lowest number.
    pub pyrometer: Option<u32>,
    pub laser: Option<u32>,
}

/// The files of a job folder, divided by [`select_reading_files`].
pub struct FileSelection<T> {
    /// The files that hold the readings.
    pub readings: Vec<T>,
    pub skipped: Vec<SkippedFile<T>>,
    lasers: LaserChoice,
}

pub struct SkippedFile<T> {
    pub file: T,
    pub reason: String,
}

impl<T> FileSelection<T> {
    /// Refuses files whose names give several lasers of which none was chosen, or only other lasers
    /// than the chosen one.
    pub fn check_lasers(&self) -> Result<()> {
        self.lasers.resolve()?;
        self.lasers.require_chosen()
    }
}

/// Divides `files` into those that hold the readings of `sensor`, and the rest.
///
/// The readings are in the `.pcd` files if there are any, and otherwise in the tables. A lone file
/// is taken whatever its type and its pyrometer.
pub fn select_reading_files<T>(
    files: Vec<T>,
    path_of: impl Fn(&T) -> &str,
    sensor: Sensor,
) -> FileSelection<T> {
    let is_lone_file = files.len() == 1;
    let paths = || files.iter().map(&path_of);
    let extensions = if paths().any(|path| has_extension(path, PCD_EXTENSIONS)) {
        PCD_EXTENSIONS
    } else {
        TABLE_EXTENSIONS
    };
    let pyrometer = sensor.pyrometer.or_else(|| {
        let candidates = paths().filter(|path| has_extension(path, extensions));
        candidates.filter_map(pyrometer_in_path).min()
    });

    let mut selection = FileSelection {
        readings: Vec::new(),
        skipped: Vec::new(),
        lasers: LaserChoice::new(sensor.laser),
    };
    for file in files {
        let path = path_of(&file);
        let laser = laser_in_path(path);
        let reason = if !is_lone_file && !has_extension(path, extensions) {
            format!("only {} files are read here", extensions.join(", "))
        } else if !is_lone_file && pyrometer_in_path(path) != pyrometer {
            let wanted = pyrometer.unwrap_or_default();
            format!("it is not in the folder of pyrometer {wanted}")
        } else if !selection.lasers.admit(laser) {
            format!("it is of laser {}", laser.unwrap_or_default())
        } else {
            selection.readings.push(file);
            continue;
        };
        selection.skipped.push(SkippedFile { file, reason });
    }
    selection
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    let path = path.to_lowercase();
    extensions.iter().any(|extension| path.ends_with(extension))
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

        let by_default = select_reading_files(paths.clone(), |path| path, Sensor::default());
        assert_eq!(by_default.readings, [paths[1]]);

        let second = Sensor {
            pyrometer: Some(2),
            laser: None,
        };
        let on_request = select_reading_files(paths.clone(), |path| path, second);
        assert_eq!(on_request.readings, [paths[0]]);
    }
}
