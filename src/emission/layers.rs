//! A build's sections, grouped by part and layer.

use super::episodes::Episode;
use super::parts::Part;
use super::{LayerEnd, Section};
use crate::formats::part_order;

/// The contents of one emission dataset.
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub parts: Vec<Part>,
    /// Each part's layers are consecutive, from the bottom up.
    pub layers: Vec<LayerSections>,
    /// `None` if it is not known where the build overheated.
    pub episodes: Option<Vec<Episode>>,
}

/// The sections of one layer of one part, in time order.
#[derive(Clone, Debug)]
pub struct LayerSections {
    pub part: String,
    pub layer: i32,
    pub sections: Vec<Section>,
    /// `None` while the layer is open.
    pub end: Option<LayerEnd>,
}

impl LayerSections {
    /// An open layer without sections.
    pub fn new(part: &str, layer: i32) -> Self {
        Self {
            part: part.into(),
            layer,
            sections: Vec::new(),
            end: None,
        }
    }

    /// Whether the layer has ended with readings that fill no section.
    pub fn has_remainder(&self) -> bool {
        self.end.is_some_and(|end| end.remainder > 0.0)
    }
}

/// A sort key that orders parts by their numbers, and each part's layers from the bottom up. The
/// store lists layers in the same order.
pub fn layer_order(part: &str, layer: i32) -> impl Ord {
    (part_order(part), layer)
}
