//! Aligning a layer's measured sections with its expectation, as they arrive.

use serde::{Deserialize, Serialize};

use super::{Estimate, Expectation};
use crate::emission::{ExpectedMeans, Section};

/// What the expectation says about one measured section.
#[derive(Clone, Copy, Debug)]
pub struct ExpectedSection<'a> {
    /// The expectation of the whole layer.
    pub layer: &'a Expectation,
    /// The estimate for this section.
    pub own: Estimate,
    /// The estimate for the next section.
    pub next: Estimate,
    /// How far the layer lies from its expectation, judged by its sections up to this one.
    pub offset: f32,
}

impl ExpectedSection<'_> {
    /// The inputs that a guided model takes from the expectation.
    pub fn means(self) -> ExpectedMeans {
        ExpectedMeans {
            own: self.own.mean,
            next: self.next.mean,
            offset: self.offset,
        }
    }
}

/// How far the scan of a layer has come.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LayerCursor {
    sections: usize,
    /// The length of the beam's path so far, in sections, including dark starts.
    distance: f32,
    /// The mean residual so far, shrunk toward 0.
    offset: f32,
}

impl LayerCursor {
    /// The number of sections so far.
    pub fn sections(&self) -> usize {
        self.sections
    }

    /// Moves past the layer's next `section`, and returns what was expected of it.
    pub fn advance<'a>(
        &mut self,
        section: &Section,
        expectation: Option<&'a Expectation>,
    ) -> Option<ExpectedSection<'a>> {
        let length = 1.0 + section.dark;
        let centre = self.distance + length / 2.0;
        self.sections += 1;
        self.distance += length;

        let layer = expectation?;
        let own = layer.at_distance(centre);

        // The next section's dark starts are not known yet, so the expected ones stand in.
        let next_index = layer.timeline.index_at(self.distance + 0.5);
        let next_length = 1.0 + layer.timeline.dark_at(next_index);
        let next = layer.at_distance(self.distance + next_length / 2.0);

        // This is a running mean in which the prior counts as some sections with a residual of 0.
        let residual = section.statistics.mean - own.mean;
        let sample_size = layer.prior_sections() + self.sections as f32;
        self.offset += (residual - self.offset) / sample_size;

        Some(ExpectedSection {
            layer,
            own,
            next,
            offset: self.offset,
        })
    }
}
