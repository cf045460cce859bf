//! The status that runs and jobs share.

text_enum! {
    /// The state of a run or a job, with the names that MLflow uses.
    pub enum Status {
        Scheduled,
        Running,
        Finished,
        Failed,
        /// Cancelled.
        Killed,
    }
}

impl Status {
    pub fn has_ended(self) -> bool {
        match self {
            Self::Scheduled | Self::Running => false,
            Self::Finished | Self::Failed | Self::Killed => true,
        }
    }
}
