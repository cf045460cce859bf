//! How many layer files are in each state. The summary and the exit status are based on this.

#[derive(Default)]
pub struct FileCounts {
    /// All layer files that have been seen, including those that are gone now.
    pub total: usize,
    /// Layers that have not ended.
    pub open: usize,
    /// Files whose layer the dataset has from an import.
    pub imported: usize,
    /// Files that the service has refused.
    pub refused: usize,
    /// Files that could not be read.
    pub unreadable: usize,
}

impl FileCounts {
    /// The files that could not be sent.
    pub fn failed(&self) -> usize {
        self.refused + self.unreadable
    }
}
