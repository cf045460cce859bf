//! Where a layer's sections lie along its track.
//!
//! The dark starts of tracks are dropped, but the beam moved on during them. So a layer with many reaches each
//! place in an earlier section than one with few, and layers must be compared by distance, not by section.
//! Distances are counted in sections without dark starts.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Timeline {
    /// For each section, the length of its dark starts and the distance to its centre. Both are empty if no
    /// section has any.
    darks: Vec<f32>,
    centres: Vec<f32>,
}

impl Timeline {
    pub fn new(darks: Vec<f32>) -> Self {
        if darks.iter().all(|&dark| dark == 0.0) {
            return Self::default();
        }
        let mut covered = 0.0;
        let centre = |dark: &f32| {
            covered += 1.0 + dark;
            covered - (1.0 + dark) / 2.0
        };
        Self {
            centres: darks.iter().map(centre).collect(),
            darks,
        }
    }

    /// The length of all dark starts.
    pub fn dark_length(&self) -> f32 {
        self.darks.iter().sum()
    }

    /// That of the section at `place`.
    pub fn dark_at(&self, place: f32) -> f32 {
        if self.darks.is_empty() {
            0.0
        } else {
            interpolate(&self.darks, place)
        }
    }

    pub fn centre(&self, order: usize) -> f32 {
        self.centres
            .get(order)
            .copied()
            .unwrap_or(order as f32 + 0.5)
    }

    /// The number of the section whose centre lies at `distance`, with a fraction between two.
    pub fn place(&self, distance: f32) -> f32 {
        if self.centres.len() < 2 {
            return distance - 0.5;
        }
        let above = self
            .centres
            .partition_point(|&centre| centre < distance)
            .clamp(1, self.centres.len() - 1);
        let below = above - 1;
        below as f32
            + (distance - self.centres[below]) / (self.centres[above] - self.centres[below])
    }
}

/// The value at a fractional index. Beyond either end, it is the value there.
pub(super) fn interpolate(values: &[f32], place: f32) -> f32 {
    let last = values.len() - 1;
    let place = place.clamp(0.0, last as f32);
    let below = place as usize;
    values[below] + (values[last.min(below + 1)] - values[below]) * (place - below as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dark_starts_push_later_sections_along() {
        let timeline = Timeline::new(vec![0.0, 1.0, 0.0]);
        assert_eq!(
            [0, 1, 2].map(|order| timeline.centre(order)),
            [0.5, 2.0, 3.5]
        );
        assert_eq!(
            [0.5, 1.25, 3.5].map(|distance| timeline.place(distance)),
            [0.0, 0.5, 2.0]
        );
        assert_eq!(Timeline::new(vec![0.0; 3]).place(2.0), 1.5);
    }
}
