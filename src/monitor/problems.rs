//! Reporting that a file, or some of its rows, could not be monitored.

use crate::error::Result;
use crate::metrics::METRICS;
use crate::store::Store;
use crate::store::datasets::Dataset;
use crate::store::emission::problems::{self, NewStreamProblem, StreamProblem};
use crate::store::events::{self, EventData, NewEvent, ProblemEvent};

/// Stores and publishes a problem that a client such as `watch` has found.
pub(crate) async fn report(
    store: &Store,
    dataset: &Dataset,
    problem: &NewStreamProblem,
) -> Result<StreamProblem> {
    problem.check()?;

    let mut tx = store.begin().await?;
    let stored = problems::put(&mut *tx, dataset.id, problem).await?;
    events::publish(&mut *tx, &[event(dataset, problem)]).await?;
    tx.commit().await?;

    count_in_metrics(dataset);
    Ok(stored)
}

/// The event that reports `problem`.
pub(super) fn event(dataset: &Dataset, problem: &NewStreamProblem) -> NewEvent {
    let event = ProblemEvent {
        dataset: dataset.name.clone(),
        file: problem.file.clone(),
        detail: problem.detail.clone(),
    };
    EventData::Problem(event).in_process(&dataset.process)
}

/// Counts a problem in the Prometheus metrics. Call it after the commit.
pub(super) fn count_in_metrics(dataset: &Dataset) {
    let labels = [("process", dataset.process.clone())];
    METRICS.stream_problems.get_or_create(&labels).inc();
}
