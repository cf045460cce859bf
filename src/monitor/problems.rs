//! Making known that a file, or some of its rows, could not be monitored.

use serde_json::{Value, json};

use crate::error::Result;
use crate::metrics::METRICS;
use crate::store::Store;
use crate::store::datasets::Dataset;
use crate::store::emission::problems::{self, NewStreamProblem, StreamProblem};
use crate::store::events::{self, EventKind};

pub async fn report(store: &Store, dataset: &Dataset, problem: &NewStreamProblem) -> Result<StreamProblem> {
    problem.check()?;
    let mut tx = store.begin().await?;
    let stored = problems::put(&mut *tx, dataset.id, problem).await?;
    events::publish(&mut *tx, &dataset.process, &[event(dataset, problem)]).await?;
    tx.commit().await?;
    count(dataset);
    Ok(stored)
}

pub(super) fn event(dataset: &Dataset, problem: &NewStreamProblem) -> (EventKind, Value) {
    (EventKind::Problem, json!({ "dataset": dataset.name, "file": problem.file, "detail": problem.detail }))
}

pub(super) fn count(dataset: &Dataset) {
    METRICS.stream_problems.get_or_create(&[("process", dataset.process.clone())]).inc();
}
