//! Tags and params, which MLflow sends as lists of pairs and the store keeps as maps.

use serde::{Deserialize, Serialize};

use crate::store::{TagChanges, TextMap};

/// A tag or a param.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pair {
    pub key: String,
    #[serde(default)]
    pub value: String,
}

/// Lists stored tags or params for a response.
pub fn to_pairs(texts: TextMap) -> Vec<Pair> {
    texts
        .into_iter()
        .map(|(key, value)| Pair { key, value })
        .collect()
}

/// The changes that set each of `pairs`.
pub fn to_changes(pairs: impl IntoIterator<Item = Pair>) -> TagChanges {
    pairs
        .into_iter()
        .map(|pair| (pair.key, Some(pair.value)))
        .collect()
}

/// The change that removes the tag `key`.
pub fn removal_of(key: String) -> TagChanges {
    TagChanges::from([(key, None)])
}

/// Adds the simulated mark as a tag, because MLflow has no field for it.
pub fn mark_simulated(tags: &mut TextMap) {
    tags.insert("meltwatch.simulated".into(), "true".into());
}
