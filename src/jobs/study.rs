//! One step of a study: queue the runs that it lacks, or else make its tables.
//!
//! It holds no worker in between. The last of its runs to end queues the next step.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::train::{Inputs, Placement, Training};
use super::{Attempt, JobSpec};
use crate::error::{Code, Error, Result};
use crate::formats::report::Report;
use crate::learn::ModelKind;
use crate::store::runs::{self, Run};
use crate::store::studies::{self, Study};
use crate::store::{JobId, RunId, Status, Store, Tx, artifacts, datasets, emission};
use crate::studies::{Design, EndedRun, Halt, Lab, StudyRequest, TestFrame, compare};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conduct {
    request: StudyRequest,
    model: ModelKind,
    inputs: Inputs,
    first_part: Option<String>,
}

/// The study starts once the returned transaction commits.
pub async fn submit(store: &Store, process: &str, request: StudyRequest) -> Result<(Tx, Study)> {
    request.check()?;
    let conduct = if request.name == Design::Comparison {
        let simulated = compared(store, &request)
            .await?
            .iter()
            .any(|run| run.simulated);
        Conduct {
            request,
            model: ModelKind::Porosity,
            inputs: Inputs {
                simulated,
                ..Inputs::default()
            },
            first_part: None,
        }
    } else {
        let first = datasets::get(
            &store.db,
            process,
            request
                .datasets
                .first()
                .ok_or_else(|| Error::invalid("datasets", "needs one"))?,
        )
        .await?;
        let model = request.kind().unwrap_or(first.kind);
        super::train::check_gpu(model, request.gpu)?;
        let first_part = emission::layers::list(&store.db, first.id, &Default::default())
            .await?
            .into_iter()
            .next()
            .map(|layer| layer.part);
        // A dry first step finds bad settings now.
        if let Err(Halt::Failed(error)) = request.conduct(&mut Lab::new(
            model,
            first_part.clone(),
            &request.config,
            &HashMap::new(),
        )) {
            return Err(error);
        }
        if request.name == Design::PorosityPaper
            && first.kind == ModelKind::Porosity
            && datasets::summarise(&store.db, first).await?.with_simulation == 0
        {
            return Err(Code::UnfitData.because("the physics losses need simulated melt pools; import a simulation table, or run the solver on the dataset"));
        }
        Conduct {
            inputs: Inputs::take(store, process, model, &request.datasets).await?,
            request,
            model,
            first_part,
        }
    };
    let mut tx = store.begin().await?;
    let job = JobSpec::Study(conduct)
        .submit(store, &mut tx, Uuid::now_v7().into(), process)
        .await?;
    studies::get(&mut *tx, job.id)
        .await
        .map(|study| (tx, study))
}

/// Cancels the runs of a job that has ended, if it is a study.
pub(super) async fn cancel_runs(store: &Store, study: JobId) -> Result<()> {
    let ids: Vec<RunId> = studies::runs(&store.db, study)
        .await?
        .into_iter()
        .map(|run| run.1)
        .collect();
    for job in runs::get_many(&store.db, &ids)
        .await?
        .into_iter()
        .rev()
        .filter(|run| !run.status.has_ended())
        .filter_map(|run| run.job_id)
    {
        super::end(
            store,
            store.begin().await?,
            job,
            crate::store::jobs::Ending::Killed,
        )
        .await?;
    }
    Ok(())
}

impl Conduct {
    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let (store, study) = (&attempt.store, attempt.lease.job);
        if self.request.name == Design::Comparison {
            let rows: Vec<_> = compared(store, &self.request)
                .await?
                .into_iter()
                .map(|run| (run.name.clone(), run.params.clone(), outcome(&run)))
                .collect();
            return self
                .finish(
                    attempt,
                    Report {
                        tables: vec![compare(&rows, &self.request.metrics)],
                    },
                )
                .await;
        }
        let (keys, ids): (Vec<String>, Vec<RunId>) =
            studies::runs(&store.db, study).await?.into_iter().unzip();
        let (all, mut ended) = (runs::get_many(&store.db, &ids).await?, HashMap::new());
        for (key, run) in keys
            .iter()
            .zip(&all)
            .filter(|(_, run)| run.status.has_ended())
        {
            let needs_frames =
                self.request.name == Design::PorosityCv && run.status == Status::Finished;
            ended.insert(
                key.clone(),
                EndedRun {
                    frames: if needs_frames {
                        test_frames(store, run.id).await?
                    } else {
                        Vec::new()
                    },
                    ..outcome(run)
                },
            );
        }
        if let Some(error) = all
            .iter()
            .all(|run| run.status == Status::Failed)
            .then(|| all.first()?.error.clone())
            .flatten()
        {
            return Err(error);
        }

        let this = self.clone();
        let (tables, wanted) = attempt
            .compute(move |_| {
                let mut lab = Lab::new(
                    this.model,
                    this.first_part.clone(),
                    &this.request.config,
                    &ended,
                );
                Ok((this.request.conduct(&mut lab), lab.wanted))
            })
            .await?;
        match tables {
            Ok(report) => self.finish(attempt, report).await,
            Err(Halt::Failed(error)) => Err(error),
            Err(Halt::Waiting) => {
                let mut tx = attempt.begin().await?;
                for trial in wanted
                    .into_iter()
                    .filter(|trial| !keys.contains(&trial.key))
                {
                    let training = Training {
                        model: self.model,
                        settings: trial.settings,
                        inputs: self.inputs.clone(),
                        register: false,
                        promote: false,
                        force: false,
                        promoter: None,
                        gpu: self.request.gpu,
                    };
                    let placement = Placement {
                        process: &attempt.process,
                        name: &trial.name,
                        experiment: Some(&self.request.name.to_string()),
                        study: Some((study, &trial.key)),
                    };
                    training.queue(store, &mut tx, placement).await?;
                }
                attempt.lease.release(&mut *tx).await?;
                Ok(tx.commit().await?)
            }
        }
    }

    async fn finish(&self, attempt: &Attempt, mut report: Report) -> Result<()> {
        report.mark_simulated(self.inputs.simulated);
        attempt.finish(attempt.begin().await?, &report).await
    }
}

fn outcome(run: &Run) -> EndedRun {
    EndedRun {
        run: run.id.to_string(),
        metrics: run.numbers(),
        frames: Vec::new(),
    }
}

async fn compared(store: &Store, request: &StudyRequest) -> Result<Vec<Run>> {
    let found = runs::get_many(
        &store.db,
        &Vec::from_iter(request.runs.iter().map(|&id| RunId(id))),
    )
    .await?;
    match request
        .runs
        .iter()
        .find(|id| found.iter().all(|run| run.id.0 != **id))
    {
        Some(id) => Err(Code::NotFound
            .because(format!("there is no run {id}"))
            .in_field("runs")),
        None => Ok(found),
    }
}

async fn test_frames(store: &Store, run: RunId) -> Result<Vec<TestFrame>> {
    #[derive(Deserialize)]
    struct Predictions {
        frames: Vec<TestFrame>,
    }
    let file = store
        .blobs
        .get(
            &artifacts::get(&store.db, run.0, "predictions.json")
                .await?
                .sha256,
        )
        .await?;
    Ok(serde_json::from_slice::<Predictions>(&file)?.frames)
}
