//! Laying a layer's measured sections along its expectation.

use serde::{Deserialize, Serialize};

use super::{Band, Expectation};
use crate::emission::{ExpectedMeans, Section};

/// What is expected of one section's mean.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub mean: f32,
    /// The standard deviation, apart from that of the whole layer's level.
    pub(super) deviation: f32,
    pub(super) level_deviation: f32,
}

impl Estimate {
    /// The band of `factor` standard deviations to either side.
    pub fn band(self, factor: f32) -> Band {
        let reach = factor * self.deviation.hypot(self.level_deviation);
        Band {
            mean: self.mean,
            low: self.mean - reach,
            high: self.mean + reach,
        }
    }
}

/// A measured section's place in its layer's expectation.
#[derive(Clone, Copy, Debug)]
pub struct Expected<'a> {
    pub layer: &'a Expectation,
    pub own: Estimate,
    /// For the section after it.
    pub next: Estimate,
    /// How far the layer lies from its expectation, by its sections up to this one.
    pub offset: f32,
}

impl Expected<'_> {
    pub fn means(self) -> ExpectedMeans {
        ExpectedMeans {
            own: self.own.mean,
            next: self.next.mean,
            offset: self.offset,
        }
    }
}

/// How far a layer has come.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Course {
    sections: usize,
    distance: f32,
    offset: f32,
}

impl Course {
    pub fn sections(&self) -> usize {
        self.sections
    }

    /// Takes the layer's next section.
    pub fn follow<'a>(
        &mut self,
        section: &Section,
        expectation: Option<&'a Expectation>,
    ) -> Option<Expected<'a>> {
        let centre = self.distance + (1.0 + section.dark) / 2.0;
        self.sections += 1;
        self.distance += 1.0 + section.dark;
        let layer = expectation?;
        let own = layer.at(layer.timeline.place(centre));
        let next_dark = layer
            .timeline
            .dark_at(layer.timeline.place(self.distance + 0.5));
        let next = layer.at(layer
            .timeline
            .place(self.distance + (1.0 + next_dark) / 2.0));
        // The running mean of the gaps, drawn toward 0 as if the layers below had added some gaps of 0.
        let gap = section.statistics.mean - own.mean;
        self.offset += (gap - self.offset) / (layer.prior_sections() + self.sections as f32);
        Some(Expected {
            layer,
            own,
            next,
            offset: self.offset,
        })
    }
}
