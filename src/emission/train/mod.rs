//! Training an emission model: the network, its scores, and the export.

mod adopt;
mod calibrate;
mod config;
mod guess;
mod linear;
mod objective;
mod split;

use rayon::prelude::*;
use serde_json::json;

pub use self::adopt::EmissionDeclaration;
pub use self::config::EmissionConfig;
use self::linear::Linear;
use self::objective::WindowObjective;
use self::split::{Partition, Set, SplitKind};
use super::assessment::{self, Assessment};
use super::{Build, Cutting, EmissionRecipe, Outputs, Series, Span, Statistics};
use crate::error::Result;
use crate::formats::report::Report;
use crate::learn::onnx::{Export, Graph};
use crate::learn::{
    Engine, Learner, Lineage, Metrics, ModelCard, ModelKind, Network, Optimiser, Supervisor,
    TrainedModel, fit, random,
};

/// ONNX Runtime must reproduce the trainer's outputs for so many windows.
const PROBES: usize = 64;
/// So many test sections are kept for the run's page.
const SHOWN_SECTIONS: usize = 1000;

pub struct EmissionTask<'a> {
    pub config: &'a EmissionConfig,
    pub builds: &'a [Build],
    pub cutting: &'a Cutting,
    pub lineage: &'a Lineage,
    pub supervisor: &'a dyn Supervisor,
}

/// At most `count` of `ends`, evenly spread.
fn sample(ends: &[usize], count: usize) -> impl Iterator<Item = usize> + Clone {
    (0..count.min(ends.len())).map(move |i| ends[i * ends.len() / count.min(ends.len())])
}

/// A network, and the first guess that it corrects.
struct Forecaster<'a> {
    engine: Engine,
    guess: Option<&'a Linear>,
}

impl<'a> Forecaster<'a> {
    fn new(network: &Network, guess: Option<&'a Linear>) -> Self {
        Self {
            engine: Engine::new(network.clone(), Optimiser::Adam, usize::MAX),
            guess,
        }
    }

    fn predict(&mut self, inputs: &[f32]) -> Vec<f32> {
        let mut outputs = self.engine.predict(inputs);
        if let Some(linear) = self.guess {
            let windows = inputs.chunks_exact(self.engine.network.architecture.inputs());
            for (inputs, outputs) in windows.zip(outputs.as_chunks_mut::<6>().0) {
                let guess = linear.predict(inputs);
                *outputs = std::array::from_fn(|i| guess[i] + outputs[i]);
            }
        }
        outputs
    }
}

impl EmissionTask<'_> {
    pub fn train(&self) -> Result<TrainedModel> {
        let (series, partition) = &self.split()?;
        let (mut recipe, linear) = self.first_guess(series, partition)?;
        let guess = self.config.relative.then_some(&linear);
        let mut metrics = Metrics::new();
        let network = self.fit_network(series, partition, &recipe, guess, &mut metrics)?;

        let outputs = self.outputs(series, &recipe, &network, guess)?;
        let mut forecaster = Forecaster::new(&network, guess);
        self.calibrate(series, partition, &outputs, &mut recipe, &mut |inputs| {
            Ok(forecaster.predict(inputs))
        })?;
        let assessment = self.assessment(series, &recipe, &outputs);
        let report = self.score(&assessment, partition, &mut metrics);

        let probes = || sample(partition.ends_of(Set::Test), PROBES);
        let export = Export {
            onnx: self.export(&network, guess, &recipe)?,
            examples: probes()
                .flat_map(|end| recipe.encoding.inputs(assessment.window(end)))
                .collect(),
            outputs: probes().flat_map(|end| outputs[end]).collect(),
        };
        Ok(TrainedModel {
            export,
            metrics,
            report,
            artifacts: artifacts(&assessment, partition)?,
        })
    }

    fn split(&self) -> Result<(Series<'_>, Partition)> {
        let config = self.config;
        let series = Series::new(
            self.builds,
            config.previous_layer,
            &self.first_calibration(),
        );
        let partition =
            config
                .split
                .apply(&series, &config.encoding(), &mut random(config.seed, &[0]))?;
        Ok((series, partition))
    }

    fn assessment<'a>(
        &self,
        series: &'a Series<'a>,
        recipe: &'a EmissionRecipe,
        outputs: &'a [Outputs],
    ) -> Assessment<'a> {
        Assessment {
            series,
            recipe,
            outputs,
            sample_rate_hz: self.cutting.sample_rate_hz,
        }
    }

    /// A network for what `guess` leaves of the targets.
    fn fit_network(
        &self,
        series: &Series<'_>,
        partition: &Partition,
        recipe: &EmissionRecipe,
        guess: Option<&Linear>,
        metrics: &mut Metrics,
    ) -> Result<Network> {
        let config = self.config;
        let training = partition.ends_of(Set::Train);
        let validation = partition.ends_of(Set::Validation);
        let mut targets = vec![[0.0; 6]; series.rows.len()];
        for &end in training.iter().chain(validation) {
            let inputs = || {
                recipe
                    .encoding
                    .inputs(recipe.encoding.window_at(&series.rows, end))
            };
            let guess = guess.map_or([0.0; 6], |linear| linear.predict(&inputs()));
            let wanted = guess::target(recipe, series, end);
            targets[end] = std::array::from_fn(|i| wanted[i] - guess[i]);
        }
        let objective = WindowObjective {
            series,
            encoding: &recipe.encoding,
            training,
            validation,
            targets,
            units: std::array::from_fn(|i| recipe.targets.deviation(i)),
            weights: std::array::from_fn(|i| {
                (if i == 0 { config.mean_weight } else { 1.0 } / (config.mean_weight + 5.0)) as f32
            }),
            loss: config.loss,
        };
        let mut network = Network::new(config.architecture(), &mut random(config.seed, &[1]));
        if guess.is_some() {
            // So the model starts out as the linear one.
            network.head_mut().fill(0.0);
        }
        let mut learners = [Learner::new(
            Engine::new(network, config.fit.optimiser, 0),
            objective,
            config.seed,
        )];
        let started = std::time::Instant::now();
        fit(&mut learners, &config.fit, self.supervisor)?;
        metrics.insert("fit_time_s".into(), started.elapsed().as_secs_f64());

        let [mut learner] = learners;
        if guess.is_some() && !validation.is_empty() {
            let ends: Vec<usize> = guess::validating_ends(series, partition).collect();
            let outputs = learner.predict(&ends, &|| self.supervisor.keep_going())?;
            let corrections: Vec<f32> = outputs.iter().step_by(6).copied().collect();
            let misses: Vec<f32> = ends
                .iter()
                .map(|&end| learner.objective.targets[end][0])
                .collect();
            let share = guess::network_share(&corrections, &misses);
            learner
                .engine
                .network
                .head_mut()
                .iter_mut()
                .for_each(|weight| *weight *= share);
            metrics.insert("network_share".into(), share.into());
        }
        Ok(learner.into_network())
    }

    /// The model's outputs for every row; NaN where no window ends.
    fn outputs(
        &self,
        series: &Series<'_>,
        recipe: &EmissionRecipe,
        network: &Network,
        guess: Option<&Linear>,
    ) -> Result<Vec<Outputs>> {
        let of_span = |forecaster: &mut Forecaster<'_>, (index, span): (usize, &Span<'_>)| {
            self.supervisor
                .progress("scoring", index as u64, series.spans.len() as u64)?;
            assessment::outputs_of_span(series, span, recipe, &mut |inputs| {
                Ok(forecaster.predict(inputs))
            })
        };
        let spans = series.spans.par_iter().enumerate();
        let outputs: Vec<_> = spans
            .map_init(|| Forecaster::new(network, guess), of_span)
            .collect::<Result<_>>()?;
        Ok(outputs.concat())
    }

    fn export(
        &self,
        network: &Network,
        guess: Option<&Linear>,
        recipe: &EmissionRecipe,
    ) -> Result<Vec<u8>> {
        let mut graph = Graph::default();
        let shape = network.architecture.input;
        let window = graph.input(
            "window",
            &[recipe.encoding.channels(), recipe.encoding.window],
        );
        let planes = graph.reshape(
            &window,
            &[
                0,
                shape.channels as i64,
                shape.height as i64,
                shape.width as i64,
            ],
        );
        let mut next = graph.network(network, &planes, None);
        if let Some(linear) = guess {
            let flat = graph.node("Flatten", &[&window], []);
            let guess = graph.affine(&flat, &linear.matrix, &linear.intercepts);
            next = graph.node("Add", &[&next, &guess], []);
        }
        graph.finish(
            &next,
            "next",
            Statistics::NAMES.len(),
            &ModelCard::new(ModelKind::Emission, self.lineage, recipe),
        )
    }

    /// Adds the scores of a calibrated model to `metrics`.
    fn score(
        &self,
        assessment: &Assessment<'_>,
        partition: &Partition,
        metrics: &mut Metrics,
    ) -> Report {
        for (name, set) in [
            ("train", Set::Train),
            ("validation", Set::Validation),
            ("test", Set::Test),
        ] {
            assessment.forecasts(name, partition.ends_of(set), set != Set::Train, metrics);
        }
        let is_in_pieces = matches!(
            self.config.split.kind,
            SplitKind::ByLayer | SplitKind::ByDataset
        );
        if !is_in_pieces {
            let whole_layers = |set| {
                partition.spans(assessment.series, |sets| {
                    sets.iter().all(|&each| each == set)
                })
            };
            assessment.previews("validation", &whole_layers(Set::Validation), metrics);
            assessment.previews("test", &whole_layers(Set::Test), metrics);
            assessment.alarms("test", &whole_layers(Set::Test), metrics);
        }

        let mut report = assessment.report("test", metrics);
        let notes = &mut report.tables[0].notes;
        if let Some(share) = metrics.get("network_share") {
            notes.push(format!(
                "Validation kept {:.0}% of the network's corrections to the linear model.",
                100.0 * share
            ));
        }
        if is_in_pieces {
            notes.push("Flaw: test pieces lie between training pieces of the same layers, so this does not show how later layers are forecast.".into());
        }
        if partition.ends_of(Set::Validation).is_empty() {
            notes.push("Flaw: without validation windows, intervals are set on training errors, and choosing among such runs uses their test scores.".into());
        }
        report.mark_simulated(self.lineage.simulated);
        report
    }
}

fn artifacts(
    assessment: &Assessment<'_>,
    partition: &Partition,
) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let series = assessment.series;
    let layer = |span: &Span<'_>| {
        let runs: Vec<_> = partition.sets[span.rows.clone()]
            .chunk_by(|a, b| a == b)
            .map(|run| (run[0], run.len()))
            .collect();
        json!({ "part": span.layer.part, "layer": span.layer.layer, "sections": runs })
    };
    let shown = |&end: &usize| {
        let next = assessment.forecast(end)?;
        let actual = series.rows[end + 1].statistics.mean;
        Some(
            json!({ "actual": actual, "forecast": next.statistics.mean, "low": next.low.mean, "high": next.high.mean }),
        )
    };
    let layers: Vec<_> = series.spans.iter().map(layer).collect();
    let sections: Vec<_> = partition
        .ends_of(Set::Test)
        .iter()
        .take(SHOWN_SECTIONS)
        .filter_map(shown)
        .collect();
    Ok(vec![
        ("split.json", serde_json::to_vec(&layers)?),
        (
            "predictions.json",
            serde_json::to_vec(&json!({ "sections": sections }))?,
        ),
    ])
}
