//! Making known that a file, or some of its rows, could not be monitored.

use crate::error::Result;
use crate::metrics::METRICS;
use crate::store::Store;
use crate::store::datasets::Dataset;
use crate::store::emission::problems::{self, NewStreamProblem, StreamProblem};
use crate::store::events::{self, EventData, NewEvent, ProblemEvent};

pub async fn report(
    store: &Store,
    dataset: &Dataset,
    problem: &NewStreamProblem,
) -> Result<StreamProblem> {
    problem.check()?;
    let mut tx = store.begin().await?;
    let stored = problems::put(&mut *tx, dataset.id, problem).await?;
    events::publish(&mut *tx, &[event(dataset, problem)]).await?;
    tx.commit().await?;
    count(dataset);
    Ok(stored)
}

pub(super) fn event(dataset: &Dataset, problem: &NewStreamProblem) -> NewEvent {
    let NewStreamProblem { file, detail } = problem.clone();
    EventData::Problem(ProblemEvent {
        dataset: dataset.name.clone(),
        file,
        detail,
    })
    .in_process(&dataset.process)
}

pub(super) fn count(dataset: &Dataset) {
    METRICS
        .stream_problems
        .get_or_create(&[("process", dataset.process.clone())])
        .inc();
}
