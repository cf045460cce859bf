//! Deciding that the machine has finished writing a layer's file.
//!
//! Nothing in a file marks its end. So it counts as complete once it has not changed for a while,
//! and the less the evidence that it is complete, the longer that while is.

use std::io;
use std::time::Duration;

use super::layers::{Layers, layer_above, layer_below};
use crate::cli::watch::file::LayerKey;

/// For a file whose part already has a file for a higher layer.
pub const SETTLE_TIME: Duration = Duration::from_secs(1);
/// For such a file if it ends inside a row, or is suspiciously short.
const SUSPECT_SETTLE_TIME: Duration = Duration::from_secs(10);
/// For a part's highest layer, where no next file shows that the machine has moved on.
const TOP_SETTLE_TIME: Duration = Duration::from_secs(60);
/// A file is suspiciously short if it has less than this share of the bytes of the layer below.
const MIN_LENGTH_SHARE: f64 = 0.6;

/// Whether the file of `key`, all of which has been sent, will grow no more.
pub fn is_complete(layers: &mut Layers, key: &LayerKey) -> io::Result<bool> {
    let unchanged_for = layers.files[key].file.changed_at.elapsed();
    if layer_above(&layers.files, key).is_none() {
        return Ok(unchanged_for >= TOP_SETTLE_TIME);
    }
    if unchanged_for < SETTLE_TIME {
        return Ok(false);
    }
    if unchanged_for >= SUSPECT_SETTLE_TIME {
        return Ok(true);
    }
    if is_suspiciously_short(layers, key) {
        return Ok(false);
    }
    layers.followed_mut(key).file.ends_with_whole_row()
}

fn is_suspiciously_short(layers: &Layers, key: &LayerKey) -> bool {
    let length = |key: &LayerKey| layers.files[key].file.stamp.length as f64;
    layer_below(&layers.files, key)
        .is_some_and(|below| length(key) < MIN_LENGTH_SHARE * length(below))
}
