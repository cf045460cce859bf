//! The natural key of a part.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::formats::part_name;
use crate::store::check_text;

/// Identifies a part by its process, its print job and its name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PartId {
    pub process: String,
    /// Empty for a part without a job, because nulls would never collide in the unique index.
    pub(super) job: String,
    /// The name in its canonical spelling, as [`part_name`] gives it.
    pub part: String,
}

impl PartId {
    /// `part` may be in any spelling.
    pub fn new(process: &str, job: Option<&str>, part: &str) -> Self {
        Self {
            process: process.into(),
            job: job.unwrap_or_default().into(),
            part: part_name(part),
        }
    }

    /// The print job, if the part has one.
    pub fn job(&self) -> Option<&str> {
        if self.job.is_empty() {
            None
        } else {
            Some(&self.job)
        }
    }

    /// Refuses a job or a name that cannot be stored.
    pub fn check(&self) -> Result<()> {
        if let Some(job) = self.job() {
            check_text("job", job)?;
        }
        check_text("part", &self.part)
    }
}

/// Prints as it reads after the word "part" in a message.
impl fmt::Display for PartId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { process, part, .. } = self;
        match self.job() {
            Some(job) => write!(f, "{part} of job {job} in the process {process}"),
            None => write!(f, "{part} without a job in the process {process}"),
        }
    }
}
