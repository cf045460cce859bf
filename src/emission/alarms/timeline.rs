//! Where a layer's sections lie along the beam's path.
//!
//! Cleaning drops the dark starts of tracks, but the beam kept moving during them. A layer with
//! many dark starts therefore reaches each point of the part in an earlier section than a layer
//! with few. So layers are aligned by distance along the path, not by section index.
//!
//! The unit of distance is the length of one section that has no dark starts.

use serde::{Deserialize, Serialize};

/// Converts between section indices and distances along the path.
///
/// Both vectors have one entry for each section, or are empty if the layer has no dark starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Timeline {
    /// The length of the section's dark starts.
    darks: Vec<f32>,
    /// The distance from the layer's start to the section's centre.
    centres: Vec<f32>,
}

impl Timeline {
    /// Takes the length of the dark starts in each section.
    pub fn new(darks: Vec<f32>) -> Self {
        if darks.iter().all(|&dark| dark == 0.0) {
            return Self::default();
        }

        let mut centres = Vec::with_capacity(darks.len());
        let mut distance = 0.0;
        for dark in &darks {
            let length = 1.0 + dark;
            distance += length;
            centres.push(distance - length / 2.0);
        }
        Self { darks, centres }
    }

    /// The total length of all dark starts.
    pub fn dark_length(&self) -> f32 {
        self.darks.iter().sum()
    }

    /// The length of the dark starts in the section at a fractional `index`.
    pub fn dark_at(&self, index: f32) -> f32 {
        if self.darks.is_empty() {
            0.0
        } else {
            interpolate(&self.darks, index)
        }
    }

    /// The distance from the layer's start to the centre of the section at `index`.
    pub fn centre(&self, index: usize) -> f32 {
        match self.centres.get(index) {
            Some(&centre) => centre,
            None => index as f32 + 0.5,
        }
    }

    /// The inverse of [`Self::centre`]: the fractional index of the section whose centre lies at
    /// `distance`. It is interpolated between two centres, and extrapolated beyond the outer ones.
    pub fn index_at(&self, distance: f32) -> f32 {
        let centres = &self.centres;
        if centres.len() < 2 {
            return distance - 0.5;
        }

        let passed = centres.partition_point(|&centre| centre < distance);
        let after = passed.clamp(1, centres.len() - 1);
        let before = after - 1;
        let fraction = (distance - centres[before]) / (centres[after] - centres[before]);
        before as f32 + fraction
    }
}

/// Interpolates `values` linearly at a fractional `index`, which is clamped to their range.
pub(super) fn interpolate(values: &[f32], index: f32) -> f32 {
    let last = values.len() - 1;
    let index = index.clamp(0.0, last as f32);
    let before = index as usize;
    let after = last.min(before + 1);
    let fraction = index - before as f32;
    values[before] + (values[after] - values[before]) * fraction
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dark_starts_push_later_sections_along() {
        let timeline = Timeline::new(vec![0.0, 1.0, 0.0]);

        assert_eq!(timeline.centre(0), 0.5);
        assert_eq!(timeline.centre(1), 2.0);
        assert_eq!(timeline.centre(2), 3.5);

        assert_eq!(timeline.index_at(0.5), 0.0);
        assert_eq!(timeline.index_at(1.25), 0.5);
        assert_eq!(timeline.index_at(3.5), 2.0);
    }

    #[test]
    fn without_dark_starts_each_section_has_length_one() {
        let timeline = Timeline::new(vec![0.0; 3]);
        assert_eq!(timeline.index_at(2.0), 1.5);
    }
}
