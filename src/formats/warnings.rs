//! What an import noticed and went on past.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The first hundred of one kind of finding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Findings)]
pub struct ImportWarnings {
    pub count: u32,
    pub examples: Vec<String>,
}

impl ImportWarnings {
    pub fn merge(&mut self, other: Self) {
        self.count += other.count - other.examples.len() as u32;
        other
            .examples
            .into_iter()
            .for_each(|example| self.warn(example));
    }

    pub fn warn(&mut self, finding: impl Into<String>) {
        self.count += 1;
        if self.examples.len() < 100 {
            self.examples.push(finding.into());
        }
    }
}
