//! Problems that an import reports without failing.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_EXAMPLES: usize = 100;

/// The warnings of one kind: how many there were, and the first hundred.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Findings)]
pub struct ImportWarnings {
    pub count: u32,
    pub examples: Vec<String>,
}

impl ImportWarnings {
    /// Adds the warnings of `other` after these.
    pub fn merge(&mut self, other: Self) {
        let without_example = other.count - other.examples.len() as u32;
        self.count += without_example;
        for example in other.examples {
            self.warn(example);
        }
    }

    /// Counts a warning, and keeps its message if there is room for another example.
    pub fn warn(&mut self, message: impl Into<String>) {
        self.count += 1;
        if self.examples.len() < MAX_EXAMPLES {
            self.examples.push(message.into());
        }
    }
}
