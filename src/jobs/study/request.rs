//! Checking a user's request for a study, and queueing its job.

use uuid::Uuid;

use super::{StudyJob, compared_runs, makes_runs};
use crate::error::{Code, Error, Result, require};
use crate::jobs::JobSpec;
use crate::jobs::train::{RunDatasets, RunInputs, check_gpu};
use crate::learn::ModelKind;
use crate::store::studies::{self, Study};
use crate::store::{JobId, Store, Tx, check_text, datasets};
use crate::studies::{StudyDesign, StudyPlan, StudyRequest};

/// A request that has passed its checks.
struct CheckedStudy {
    plan: StudyPlan,
    datasets: RunDatasets,
    /// Whether a run that it compares is simulated.
    compares_simulated: bool,
}

/// Checks `request`, and says what it would run. It may lack datasets if its design needs none to
/// know the kind of model.
pub(crate) async fn plan(
    store: &Store,
    process: &str,
    request: &StudyRequest,
) -> Result<StudyPlan> {
    Ok(check(store, process, request).await?.plan)
}

/// Checks `request` and queues its study, which starts once the returned transaction commits.
pub(crate) async fn submit(
    store: &Store,
    process: &str,
    request: StudyRequest,
) -> Result<(Tx, Study)> {
    let checked = check(store, process, &request).await?;
    if !checked.plan.needs_solver.is_empty() {
        return Err(Code::UnfitData.because(
            "the physics losses need simulated melt pools; \
             import a simulation table, or run the solver on the dataset",
        ));
    }

    let inputs = if makes_runs(request.name) {
        checked.datasets.snapshot(store, process).await?
    } else {
        RunInputs {
            simulated: checked.compares_simulated,
            ..RunInputs::default()
        }
    };
    let study_job = StudyJob {
        request,
        // A comparison trains nothing, so any kind will do.
        kind: checked.plan.kind.unwrap_or(ModelKind::Porosity),
        inputs,
        first_part: checked.datasets.first_part(),
    };

    let mut tx = store.begin().await?;
    let id = JobId(Uuid::now_v7());
    JobSpec::Study(study_job)
        .submit(store, &mut tx, id, process)
        .await?;
    let study = studies::get(&mut *tx, id).await?;
    Ok((tx, study))
}

async fn check(store: &Store, process: &str, request: &StudyRequest) -> Result<CheckedStudy> {
    request.check()?;
    if let Some(title) = &request.title {
        check_text("title", title)?;
    }
    if makes_runs(request.name) {
        check_training_study(store, process, request).await
    } else {
        check_comparison(store, request).await
    }
}

async fn check_comparison(store: &Store, request: &StudyRequest) -> Result<CheckedStudy> {
    let runs = compared_runs(store, request).await?;
    for metric in &request.metrics {
        let is_logged = runs.iter().any(|run| run.metrics.contains_key(metric));
        require(
            is_logged,
            "metrics",
            &format!("none of the runs has {metric}"),
        )?;
    }
    Ok(CheckedStudy {
        plan: StudyPlan::without_runs(request.name),
        datasets: RunDatasets::default(),
        compares_simulated: runs.iter().any(|run| run.simulated),
    })
}

async fn check_training_study(
    store: &Store,
    process: &str,
    request: &StudyRequest,
) -> Result<CheckedStudy> {
    let kind = match (request.kind(), request.datasets.first()) {
        (Some(kind), _) => kind,
        (None, Some(name)) => datasets::get(&store.db, process, name).await?.kind,
        (None, None) => return Err(Error::invalid("datasets", "needs one")),
    };
    check_gpu(kind, request.gpu)?;

    let datasets = RunDatasets::find(store, process, kind, &request.datasets).await?;
    let mut plan = StudyPlan::of(request, kind, datasets.first_part())?;
    for settings in &plan.run_settings {
        datasets.check_names_in(settings)?;
    }

    if request.name == StudyDesign::Correction {
        let are_simulated = datasets.iter().all(|dataset| dataset.simulated);
        let detail = "must be simulated, since this study prints on the simulator; \
                      a real machine needs a coupon";
        require(are_simulated, "datasets", detail)?;
    }
    if request.name == StudyDesign::PorosityPaper {
        for dataset in datasets.iter() {
            let summary = datasets::summarise(&store.db, dataset.clone()).await?;
            if summary.with_simulation == 0 {
                plan.needs_solver.push(dataset.name.clone());
            }
        }
    }
    Ok(CheckedStudy {
        plan,
        datasets,
        compares_simulated: false,
    })
}
