//! What a worker does for a training job: it trains, checks the export and stores the results.

use std::time::Instant;

use super::registration::{TrainingResult, register};
use super::{CODE_VERSION, Training, can_train_on_gpu, emission, porosity};
use crate::error::{Error, Result};
use crate::jobs::Attempt;
use crate::learn::{Lineage, Metrics, ModelKind, Processor, Supervisor, TrainedModel};
use crate::store::artifacts::{self, Artifact};
use crate::store::models::versions::MODEL_FILE;
use crate::store::runs::metrics::{self, Point};
use crate::store::{RunId, TagChanges, Tx, models, runs, snapshots};

/// The step at which a run's final metrics are logged. Epochs count from 1.
const FINAL_METRICS_STEP: i64 = 0;

/// The results of a training. The files are in the blob store, but no row names them yet.
struct RunOutputs {
    metrics: Metrics,
    files: Vec<Artifact>,
}

impl Training {
    pub(in crate::jobs) async fn run(self, attempt: &Attempt) -> Result<()> {
        let Some(run) = attempt.run else {
            return Err(Error::internal("a training job has no run"));
        };
        self.tag_with_environment(attempt, run).await?;

        let training = self.clone();
        let train = move |attempt: &Attempt| training.train_and_export(attempt, run);
        let outputs = attempt.compute(train).await?;

        // The comparison with the champion takes long, so it comes before the transaction.
        let model = models::name_for(&attempt.process, self.kind);
        let approval = if self.promote {
            let RunOutputs { metrics, files } = &outputs;
            Some(self.seek_approval(attempt, &model, metrics, files).await)
        } else {
            None
        };

        let mut tx = attempt.begin().await?;
        outputs.add_to_run(&mut tx, run).await?;
        let mut result = TrainingResult::default();
        if self.register {
            let version = register(&mut tx, &model, run).await?;
            if let Some(approval) = approval {
                result = self
                    .promote_if_approved(&mut tx, &version, approval)
                    .await?;
            }
        }
        attempt.finish(tx, &result).await
    }

    /// Tags the run with the program's version and the hardware that it trains on.
    async fn tag_with_environment(&self, attempt: &Attempt, run: RunId) -> Result<()> {
        let device = if can_train_on_gpu(self.kind) {
            attempt.runtime.processor()
        } else {
            Processor::Cpu
        };
        let threads = rayon::current_num_threads();
        let tags = TagChanges::from([
            ("meltwatch.code_version".into(), Some(CODE_VERSION.into())),
            ("meltwatch.device".into(), Some(device.to_string())),
            ("meltwatch.threads".into(), Some(threads.to_string())),
        ]);

        let mut tx = attempt.begin().await?;
        runs::set_tags(&mut *tx, run, &tags).await?;
        tx.commit().await?;
        Ok(())
    }

    /// Trains, checks that ONNX Runtime reproduces the model's outputs, and stores the run's files.
    fn train_and_export(&self, attempt: &Attempt, run: RunId) -> Result<RunOutputs> {
        let TrainedModel {
            export,
            mut metrics,
            report,
            artifacts,
        } = self.train(attempt, run)?;

        attempt.progress("exporting", 0, 1)?;
        let parity = attempt.runtime.check_parity(&export)?;
        metrics.insert("export/parity".into(), parity.into());

        let common_files = [
            (MODEL_FILE, export.onnx),
            ("config.json", serde_json::to_vec_pretty(&self.settings)?),
            ("report.json", serde_json::to_vec(&report)?),
            ("report.md", report.markdown().into_bytes()),
        ];
        let mut files = Vec::new();
        for (path, bytes) in common_files.into_iter().chain(artifacts) {
            let file = attempt.block_on(Artifact::store(&attempt.store.blobs, path, bytes))?;
            files.push(file);
        }
        Ok(RunOutputs { metrics, files })
    }

    /// Trains the model on the job's snapshots, and adds the time that this took to its metrics.
    fn train(&self, attempt: &Attempt, run: RunId) -> Result<TrainedModel> {
        let Self {
            settings, inputs, ..
        } = self;
        let lineage = Lineage {
            run: run.to_string(),
            snapshots: inputs.snapshots.iter().map(|hash| hash.0.clone()).collect(),
            code_version: CODE_VERSION.into(),
            simulated: inputs.simulated,
        };
        let mut manifests = Vec::new();
        for snapshot in &inputs.snapshots {
            let manifest =
                attempt.block_on(snapshots::read_manifest(&attempt.store.blobs, snapshot))?;
            manifests.push(manifest);
        }

        let started = Instant::now();
        let mut trained = match self.kind {
            ModelKind::Porosity => {
                porosity::train(attempt, settings, inputs.isotherm_c, &manifests, &lineage)?
            }
            ModelKind::Emission => emission::train(attempt, settings, &manifests, &lineage)?,
        };
        let time_s = started.elapsed().as_secs_f64();
        trained.metrics.insert("time_s".into(), time_s);
        Ok(trained)
    }
}

impl RunOutputs {
    async fn add_to_run(&self, tx: &mut Tx, run: RunId) -> Result<()> {
        let points: Vec<(String, Point)> = self
            .metrics
            .iter()
            .map(|(key, &value)| (key.clone(), Point::now(FINAL_METRICS_STEP, value)))
            .collect();
        metrics::log(&mut **tx, run, &points).await?;
        artifacts::put(&mut **tx, run.0, &self.files).await?;
        Ok(())
    }
}
