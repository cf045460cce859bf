//! The key by which a layer, its sections and its alarms are found.

use crate::store::DatasetId;

/// Identifies one layer of one part in a dataset.
#[derive(Clone, Copy)]
pub struct LayerId<'a> {
    pub dataset: DatasetId,
    pub part: &'a str,
    pub layer: i32,
}
