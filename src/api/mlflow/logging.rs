//! What a run reports while it trains.

use std::collections::BTreeMap;

use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::runs::Of;
use super::wire::{Answer, Call, Id, Int, Pair, done, removing, run_of, setting};
use crate::api::App;
use crate::api::access::Trainer;
use crate::error::{Code, Error, Result, require};
use crate::serving::Work;
use crate::store::runs::metrics::{self, Point};
use crate::store::runs::{self, outside};
use crate::store::{MetricValue, RunId, Store, TagChanges, Texts, check_text, logged_models};

/// In `log-metric`, it names its run itself.
#[derive(Deserialize)]
pub struct Metric {
    run_id: Option<Id>,
    run_uuid: Option<Id>,
    key: String,
    value: MetricValue,
    timestamp: Int,
    step: Option<Int>,
    model_id: Option<Id>,
}

impl Metric {
    fn point(&self) -> Point {
        Point {
            step: self.step.unwrap_or_default().0,
            timestamp_ms: self.timestamp.0,
            value: self.value,
        }
    }
}

#[derive(Deserialize)]
pub struct Batch {
    run_id: Id,
    #[serde(default)]
    metrics: Vec<Metric>,
    #[serde(default)]
    params: Vec<Pair>,
    #[serde(default)]
    tags: Vec<Pair>,
}

#[derive(Deserialize)]
pub struct Links {
    #[serde(default)]
    datasets: Vec<DatasetInput>,
    #[serde(default)]
    models: Vec<ModelLink>,
}

#[derive(Deserialize)]
struct DatasetInput {
    dataset: BTreeMap<String, String>,
    #[serde(default)]
    tags: Vec<Pair>,
}

#[derive(Deserialize)]
struct ModelLink {
    model_id: String,
    step: Option<Int>,
}

/// Single points that gather while one commit is being flushed share the next.
pub struct LogPoints(pub Store);

impl Work for LogPoints {
    type Item = (RunId, String, Point);
    /// Whether the run could take it.
    type Output = bool;

    async fn run(&mut self, items: Vec<Self::Item>) -> Result<Vec<bool>> {
        let points = items
            .iter()
            .map(|(run, key, point)| (*run, key.as_str(), *point))
            .collect();
        let taken = metrics::log_outside(&self.0.db, points).await?;
        Ok(items.iter().map(|item| taken.contains(&item.0)).collect())
    }
}

/// Why a run did not take its points.
async fn refusal(app: &App, run: RunId) -> Error {
    outside::check_writable(&app.store.db, run)
        .await
        .err()
        .unwrap_or_else(|| Code::Conflict.because("the run was deleted"))
}

pub async fn metric(_: Trainer, State(app): State<App>, Call(metric): Call<Metric>) -> Answer {
    let (run, point) = (
        run_of(metric.run_id.as_ref(), metric.run_uuid.as_ref())?,
        metric.point(),
    );
    if metric.model_id.is_some() {
        return log(&app, run, &[metric], Vec::new(), TagChanges::new()).await;
    }
    // Points commit in groups, so nothing that the database would refuse may get that far.
    check_text("key", &metric.key)?;
    if app.points.submit((run, metric.key, point)).await? {
        Ok(done(()))
    } else {
        Err(refusal(&app, run).await)
    }
}

pub async fn param(_: Trainer, State(app): State<App>, Call(of): Call<Of<Pair>>) -> Answer {
    log(&app, of.id()?, &[], vec![of.rest], TagChanges::new()).await
}

pub async fn set_tag(_: Trainer, State(app): State<App>, Call(of): Call<Of<Pair>>) -> Answer {
    log(&app, of.id()?, &[], Vec::new(), setting([of.rest])).await
}

pub async fn delete_tag(_: Trainer, State(app): State<App>, Call(of): Call<Of<Pair>>) -> Answer {
    if !runs::get(&app.store.db, of.id()?)
        .await?
        .tags
        .contains_key(&of.rest.key)
    {
        return Err(Code::NotFound.because(format!("the run has no tag {}", of.rest.key)));
    }
    log(&app, of.id()?, &[], Vec::new(), removing(of.rest.key)).await
}

pub async fn batch(
    _: Trainer,
    State(app): State<App>,
    Call(Batch {
        run_id,
        metrics,
        params,
        tags,
    }): Call<Batch>,
) -> Answer {
    let fits = metrics.len() <= 1000 && params.len().max(tags.len()) <= 100;
    require(
        fits,
        "batch",
        "may have at most 1,000 metrics, 100 params and 100 tags",
    )?;
    log(&app, run_id.run()?, &metrics, params, setting(tags)).await
}

/// All or nothing.
async fn log(
    app: &App,
    run: RunId,
    metrics: &[Metric],
    pairs: Vec<Pair>,
    tags: TagChanges,
) -> Answer {
    let (mut params, mut of_models) = (Texts::new(), BTreeMap::<_, Vec<_>>::new());
    for Pair { key, value } in pairs {
        require(
            params
                .insert(key.clone(), value.clone())
                .is_none_or(|other| other == value),
            &key,
            "has two values in this batch",
        )?;
    }
    for metric in metrics {
        check_text("key", &metric.key)?;
        if let Some(id) = &metric.model_id {
            of_models
                .entry(id.logged_model()?)
                .or_default()
                .push((metric.key.as_str(), metric.point()));
        }
    }
    let points = Vec::from_iter(
        metrics
            .iter()
            .map(|metric| (run, metric.key.as_str(), metric.point())),
    );
    if !points.is_empty() && params.is_empty() && tags.is_empty() && of_models.is_empty() {
        return if metrics::log_outside(&app.store.db, points)
            .await?
            .is_empty()
        {
            Err(refusal(app, run).await)
        } else {
            Ok(done(()))
        };
    }

    let mut tx = app.store.begin().await?;
    if points.is_empty() && params.is_empty() {
        outside::check_active(&mut *tx, run).await?;
    } else {
        outside::check_writable(&mut *tx, run).await?;
        outside::log_params(&mut tx, run, &params).await?;
        metrics::log_outside(&mut *tx, points).await?;
    }
    runs::set_tags(&mut *tx, run, &tags).await?;
    for (model, points) in of_models {
        logged_models::note_metrics(&mut tx, model, &points).await?;
    }
    Ok(tx.commit().await.map(done)?)
}

pub async fn inputs(_: Trainer, State(app): State<App>, Call(of): Call<Of<Links>>) -> Answer {
    let dataset = |DatasetInput { dataset, tags }: &DatasetInput| {
        (
            format!(
                "dataset {:?}",
                ["name", "digest"].map(|field| dataset.get(field))
            ),
            json!({ "dataset": dataset, "tags": tags }),
        )
    };
    let model = |model: &ModelLink| {
        (
            format!("input {}", model.model_id),
            json!({ "model_id": model.model_id }),
        )
    };
    link(
        &app,
        of.id()?,
        of.rest
            .datasets
            .iter()
            .map(dataset)
            .chain(of.rest.models.iter().map(model))
            .collect(),
    )
    .await
}

pub async fn outputs(_: Trainer, State(app): State<App>, Call(of): Call<Of<Links>>) -> Answer {
    let model = |model: &ModelLink| {
        (
            format!("output {}", model.model_id),
            json!({ "model_id": model.model_id, "step": model.step.unwrap_or_default().0 }),
        )
    };
    link(&app, of.id()?, of.rest.models.iter().map(model).collect()).await
}

async fn link(app: &App, run: RunId, links: BTreeMap<String, Value>) -> Answer {
    outside::check_writable(&app.store.db, run).await?;
    outside::link(&app.store.db, run, &links).await.map(done)
}
