//! A training run, from its request to its registered model.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Attempt, JobSpec, train_emission, train_porosity};
use crate::access::Permission;
use crate::catalog;
use crate::error::{Code, Error, Result, require, within};
use crate::learn::config::{Settings, spell};
use crate::learn::{Lineage, Metrics, ModelKind, Processor, Supervisor, TrainedModel};
use crate::serving::{Approval, Contender, History, ModelRecipe};
use crate::store::artifacts::{self, Artifact};
use crate::store::keys::Caller;
use crate::store::models::versions::{self, MODEL_FILE, NewVersion};
use crate::store::runs::metrics::{self, Point};
use crate::store::runs::{self, NewRun, Run};
use crate::store::{
    Hash, JobId, RunId, Store, Tx, datasets, experiments, models, processes, snapshots,
};
use crate::studies::resolve;

/// What training writes among a run's artifacts. Nobody else may.
pub const OWN_FILES: [&str; 6] = [
    MODEL_FILE,
    "config.json",
    "report.json",
    "report.md",
    "split.json",
    "predictions.json",
];
pub const CODE_VERSION: &str = env!("MELTWATCH_CODE_VERSION");

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunRequest {
    pub kind: ModelKind,
    /// The run trains on their state at this moment.
    #[schema(example = json!(["lens"]))]
    pub datasets: Vec<String>,
    /// Changes to the preset named under `preset`, nested or by dotted names.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Value>, example = json!({"seed": 1, "fit.epochs": 20}))]
    pub config: Settings,
    /// Make the result the champion, if it passes the rules of promotion.
    #[serde(default)]
    pub promote: bool,
    /// Promote it even if it does not.
    #[serde(default)]
    pub force: bool,
    /// Wait for a worker that trains on a GPU.
    #[serde(default)]
    pub gpu: bool,
    pub name: Option<String>,
    /// The model's name unless given.
    pub experiment: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Training {
    pub model: ModelKind,
    /// Every setting, so that a new release's defaults cannot change a queued run.
    pub settings: Settings,
    pub inputs: Inputs,
    /// A study's runs keep their ONNX files, but do not become versions.
    pub register: bool,
    pub promote: bool,
    pub force: bool,
    /// Who asked for the promotion.
    pub promoter: Option<Caller>,
    pub gpu: bool,
}

/// The data of a run or a study, fixed when it is asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inputs {
    pub snapshots: Vec<Hash>,
    pub simulated: bool,
    pub isotherm_c: f32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TrainingResult {
    pub promoted: bool,
    /// Why a promotion that was asked for was not made.
    pub refusal: Option<String>,
    /// How a promoted model compared with the champion before it.
    pub comparison: Option<String>,
}

/// Where a run belongs.
pub(super) struct Placement<'a> {
    pub process: &'a str,
    pub name: &'a str,
    pub experiment: Option<&'a str>,
    pub study: Option<(JobId, &'a str)>,
}

impl Inputs {
    pub async fn take(
        store: &Store,
        process: &str,
        kind: ModelKind,
        names: &[String],
    ) -> Result<Self> {
        within("datasets", names.len(), 1..=100)?;
        require(
            names
                .iter()
                .enumerate()
                .all(|(i, name)| !names[..i].contains(name)),
            "datasets",
            "names one twice",
        )?;
        let isotherm_c = processes::get(&store.db, process)
            .await?
            .settings
            .melting_isotherm_c;
        let mut inputs = Self {
            snapshots: Vec::new(),
            simulated: false,
            isotherm_c,
        };
        for name in names {
            let dataset = datasets::get(&store.db, process, name)
                .await?
                .of_kind(kind)?;
            inputs
                .snapshots
                .push(catalog::snapshots::take(store, &dataset).await?);
            inputs.simulated |= dataset.simulated;
        }
        Ok(inputs)
    }
}

fn can_train_on_gpu(kind: ModelKind) -> bool {
    match kind {
        ModelKind::Porosity => true,
        ModelKind::Emission => false,
    }
}

pub(super) fn check_gpu(kind: ModelKind, gpu: bool) -> Result<()> {
    require(
        !gpu || can_train_on_gpu(kind),
        "gpu",
        "emission models train on the CPU",
    )
}

/// The run starts once the returned transaction commits.
pub async fn submit(
    store: &Store,
    caller: &Caller,
    process: &str,
    request: RunRequest,
) -> Result<(Tx, Run)> {
    if request.promote {
        caller.require_for("promoting", Permission::Admin)?;
    }
    check_gpu(request.kind, request.gpu)?;
    let model = models::name_for(process, request.kind);
    if models::find(&store.db, &model)
        .await?
        .is_some_and(|model| model.kind.is_none())
    {
        return Err(versions::name_is_not_free(&model));
    }
    let settings = resolve(request.kind, &request.config)?;
    let inputs = Inputs::take(store, process, request.kind, &request.datasets).await?;
    let training = Training {
        model: request.kind,
        settings,
        inputs,
        register: true,
        promote: request.promote,
        force: request.force,
        promoter: request.promote.then(|| caller.clone()),
        gpu: request.gpu,
    };
    let name = request.name.unwrap_or_else(|| {
        format!("{} on {}", request.kind, request.datasets.join(", "))
            .chars()
            .take(200)
            .collect()
    });
    let mut tx = store.begin().await?;
    let id = training
        .queue(
            store,
            &mut tx,
            Placement {
                process,
                name: &name,
                experiment: request.experiment.as_deref(),
                study: None,
            },
        )
        .await?;
    runs::get(&mut *tx, id).await.map(|run| (tx, run))
}

/// Makes a version of a run's ONNX file, which passed the parity check before it was stored.
pub async fn register(tx: &mut Tx, model: &str, run: RunId) -> Result<models::ModelVersion> {
    let run = runs::get(&mut **tx, run).await?;
    let file = artifacts::get(&mut **tx, run.id.0, MODEL_FILE).await?;
    let role = run
        .process
        .zip(run.kind)
        .filter(|(process, kind)| models::name_for(process, *kind) == model);
    require(
        role.is_some(),
        "run_id",
        "is of another process or kind than this model",
    )?;
    let new = NewVersion {
        model: model.into(),
        role,
        run: Some(run.id),
        files: vec![file.clone()],
        onnx: Some(file),
        ..NewVersion::default()
    };
    versions::register(tx, &new).await
}

impl Training {
    /// Inserts the run and its job.
    pub(super) async fn queue(
        self,
        store: &Store,
        tx: &mut Tx,
        Placement {
            process,
            name,
            experiment,
            study,
        }: Placement<'_>,
    ) -> Result<RunId> {
        let id = Uuid::now_v7().into();
        let experiment = experiments::ensure(
            &mut **tx,
            experiment.unwrap_or(&models::name_for(process, self.model)),
        )
        .await?;
        let params = self
            .settings
            .iter()
            .map(|(name, value)| (name.clone(), spell(value)))
            .collect();
        let Inputs {
            snapshots,
            simulated,
            ..
        } = &self.inputs;
        runs::create(
            tx,
            NewRun {
                id,
                name,
                experiment,
                process,
                kind: self.model,
                simulated: *simulated,
                params: &params,
                snapshots,
                study,
            },
        )
        .await?;
        JobSpec::Train(self)
            .queue(store, tx, Uuid::now_v7().into(), process, Some(id))
            .await?;
        Ok(id)
    }

    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let run = attempt
            .run
            .ok_or_else(|| Error::internal("a training job has no run"))?;
        let device = if can_train_on_gpu(self.model) {
            attempt.runtime.processor()
        } else {
            Processor::Cpu
        };
        let tags = [
            ("code_version", CODE_VERSION.to_owned()),
            ("device", device.to_string()),
            ("threads", rayon::current_num_threads().to_string()),
        ];
        let mut tx = attempt.begin().await?;
        runs::set_tags(
            &mut *tx,
            run,
            &tags
                .into_iter()
                .map(|(key, value)| (format!("meltwatch.{key}"), Some(value)))
                .collect(),
        )
        .await?;
        tx.commit().await?;

        let this = self.clone();
        let (metrics, files) = attempt
            .compute(move |attempt| this.train(attempt, run))
            .await?;
        let model = models::name_for(&attempt.process, self.model);
        let approval = if self.promote {
            Some(self.seek_approval(attempt, &model, &metrics, &files).await)
        } else {
            None
        };

        let mut tx = attempt.begin().await?;
        let points: Vec<_> = metrics
            .iter()
            .map(|(key, &value)| (key.clone(), Point::now(0, value)))
            .collect();
        metrics::log(&mut *tx, run, &points).await?;
        artifacts::put(&mut *tx, run.0, &files).await?;
        if !self.register {
            return attempt.finish(tx, &TrainingResult::default()).await;
        }
        let version = register(&mut tx, &model, run).await?;
        let Some(approval) = approval else {
            return attempt.finish(tx, &TrainingResult::default()).await;
        };
        let promoter = self.promoter.unwrap_or_else(Caller::local);
        let promotion = async {
            let approval = approval?;
            approval.promote(&mut tx, &promoter, &version).await?;
            Ok::<_, Error>(approval.comparison().map(Into::into))
        };
        let result = match promotion.await {
            Ok(comparison) => TrainingResult {
                promoted: true,
                refusal: None,
                comparison,
            },
            Err(error) if error.code == Code::PromotionRefused => TrainingResult {
                refusal: Some(error.detail),
                ..TrainingResult::default()
            },
            Err(error) => return Err(error),
        };
        attempt.finish(tx, &result).await
    }

    /// For the model among a finished training's `files`.
    async fn seek_approval(
        &self,
        attempt: &Attempt,
        model: &str,
        scores: &Metrics,
        files: &[Artifact],
    ) -> Result<Approval> {
        let file = files.iter().find(|file| file.path == MODEL_FILE);
        let file = file.ok_or_else(|| Error::internal("the training left no model"))?;
        let onnx = attempt.store.blobs.get(&file.sha256).await?;
        let (recipe, simulated) = ModelRecipe::read(&onnx)?;
        let history = History::Trained {
            snapshots: self.inputs.snapshots.clone(),
            files: files.to_vec(),
        };
        let candidate = Contender {
            onnx,
            recipe,
            scores: scores.clone(),
            simulated,
            history,
        };
        Approval::seek(
            &attempt.store,
            &attempt.runtime,
            model,
            candidate,
            self.force,
        )
        .await
    }

    /// Trains, has ONNX Runtime confirm the export, and stores the run's files.
    fn train(&self, attempt: &Attempt, run: RunId) -> Result<(Metrics, Vec<Artifact>)> {
        let lineage = Lineage {
            run: run.to_string(),
            snapshots: self
                .inputs
                .snapshots
                .iter()
                .map(|hash| hash.0.clone())
                .collect(),
            code_version: CODE_VERSION.into(),
            simulated: self.inputs.simulated,
        };
        let manifests = self
            .inputs
            .snapshots
            .iter()
            .map(|id| attempt.wait(snapshots::manifest(&attempt.store.blobs, id)))
            .collect::<Result<Vec<_>>>()?;
        let started = std::time::Instant::now();
        let TrainedModel {
            export,
            mut metrics,
            report,
            artifacts,
        } = match self.model {
            ModelKind::Porosity => train_porosity::train(attempt, self, &manifests, &lineage)?,
            ModelKind::Emission => train_emission::train(attempt, self, &manifests, &lineage)?,
        };
        metrics.insert("time_s".into(), started.elapsed().as_secs_f64());

        attempt.progress("exporting", 0, 1)?;
        metrics.insert(
            "export/parity".into(),
            attempt.runtime.check_parity(&export)?.into(),
        );
        let files = [
            (MODEL_FILE, export.onnx),
            ("config.json", serde_json::to_vec_pretty(&self.settings)?),
            ("report.json", serde_json::to_vec(&report)?),
            ("report.md", report.markdown().into_bytes()),
        ];
        let store = |(path, bytes): (&str, Vec<u8>)| {
            attempt.wait(Artifact::store(&attempt.store.blobs, path, bytes))
        };
        Ok((
            metrics,
            files
                .into_iter()
                .chain(artifacts)
                .map(store)
                .collect::<Result<_>>()?,
        ))
    }
}
