//! What good frames look like, as the reference for explanations.

use serde::{Deserialize, Serialize};

use super::Measure;
use crate::learn::metrics::quantile;
use crate::porosity::input::{PreparedFrame, Preprocessing};
use crate::porosity::{MeltPool, measures};

/// The names of the melt pool's measures, which come before those of the window.
const POOL_MEASURE_NAMES: [&str; 5] =
    ["peak_c", "area_px", "length_px", "width_px", "eccentricity"];

/// A summary of the good training frames. It is stored with the model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NormalProfile {
    /// The mean of their thumbnails.
    #[serde(rename = "typical")]
    pub mean_thumbnail: Vec<f32>,
    /// For each measure, its 1st and 99th percentile.
    ranges: Vec<[f32; 2]>,
}

impl NormalProfile {
    /// Summarises the `good` training frames, each with its melt pool if it has temperatures.
    pub fn fit(preprocessing: &Preprocessing, good: &[(&PreparedFrame, Option<MeltPool>)]) -> Self {
        let mut mean_thumbnail = vec![0.0; preprocessing.thumbnail_len()];
        for (prepared, _) in good {
            let thumbnail = preprocessing.thumbnail(prepared);
            for (mean, value) in mean_thumbnail.iter_mut().zip(thumbnail) {
                *mean += value / good.len() as f32;
            }
        }

        let rows: Vec<Vec<f32>> = good
            .iter()
            .filter_map(|(prepared, pool)| all_measures(prepared, *pool))
            .collect();
        let measure_count = rows.first().map_or(0, Vec::len);
        let ranges = (0..measure_count)
            .map(|measure| normal_range(&rows, measure))
            .collect();
        Self {
            mean_thumbnail,
            ranges,
        }
    }

    /// Sets each measure of a frame beside its normal range.
    pub(super) fn compare(&self, prepared: &PreparedFrame, pool: Option<MeltPool>) -> Vec<Measure> {
        let names = POOL_MEASURE_NAMES.into_iter().chain(measures::NAMES);
        let values = all_measures(prepared, pool).unwrap_or_default();
        names
            .zip(values)
            .zip(&self.ranges)
            .map(|((name, value), &[normal_low, normal_high])| Measure {
                name: name.into(),
                value,
                normal_low,
                normal_high,
                is_normal: (normal_low..=normal_high).contains(&value),
            })
            .collect()
    }
}

/// Returns the measures of the pool and then of the window, if the frame has temperatures.
fn all_measures(prepared: &PreparedFrame, pool: Option<MeltPool>) -> Option<Vec<f32>> {
    let pool = pool?;
    let window_measures = &prepared.measured.as_ref()?.measures;
    let pool_measures = [
        pool.peak_c,
        pool.area_px as f32,
        pool.length_px,
        pool.width_px,
        pool.eccentricity,
    ];
    Some([pool_measures.as_slice(), window_measures].concat())
}

/// Returns the range that holds the middle 98% of one column of `rows`.
fn normal_range(rows: &[Vec<f32>], column: usize) -> [f32; 2] {
    let mut values: Vec<f32> = rows.iter().map(|row| row[column]).collect();
    values.sort_by(f32::total_cmp);
    [
        quantile(&values, 0.01) as f32,
        quantile(&values, 0.99) as f32,
    ]
}
