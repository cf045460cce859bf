//! Training an emission model: the network, its intervals and its chart, and the export.

mod adopt;
mod config;
mod linear;
mod objective;
mod split;

use rayon::prelude::*;
use serde_json::json;

pub use self::adopt::Declared;
pub use self::config::EmissionConfig;
use self::linear::Linear;
use self::objective::WindowObjective;
use self::split::{Partition, Set, SplitKind};
use super::assessment::Assessment;
use super::chart::Chart;
use super::recipe::Interval;
use super::series::moving_range;
use super::{Build, Cutting, Outlook, Recipe, Series, Statistics};
use crate::error::Result;
use crate::formats::report::Report;
use crate::learn::metrics::quantile;
use crate::learn::onnx::{Export, Graph};
use crate::learn::{
    Card, Engine, Kind, Learner, Lineage, Metrics, Network, Scaling, Supervisor, Trained, fit, random,
};

pub struct Task<'a> {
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

impl Task<'_> {
    pub fn train(&self) -> Result<Trained> {
        let (config, series) = (self.config, &Series::new(self.builds, self.config.previous_layer));
        let partition = config.split.apply(series, config.window, &mut random(config.seed, &[0]))?;
        let (mut recipe, linear) = self.first_guess(series, &partition.ends[0])?;
        let guess = config.relative.then_some(&linear);
        let (network, fit_seconds) = self.fit_network(series, &partition, &recipe, guess)?;

        let outputs = self.outputs(series, &recipe, &network, guess)?;
        let (mut metrics, report, outlooks) = self.judge(series, &partition, &outputs, &mut recipe);
        metrics.insert("fit_time_s".into(), fit_seconds);

        let probes = || sample(&partition.ends[2], 64);
        let export = Export {
            onnx: self.export(&network, guess, &recipe)?,
            examples: probes()
                .flat_map(|end| recipe.encoding.inputs(series.window(end, config.window)))
                .collect(),
            outputs: probes().flat_map(|end| outputs[end]).collect(),
        };
        Ok(Trained { export, metrics, report, artifacts: artifacts(series, &partition, &outlooks)? })
    }

    /// The scalings and the linear model, from the training windows alone.
    fn first_guess(&self, series: &Series<'_>, training: &[usize]) -> Result<(Recipe, Linear)> {
        let (window, mut encoding) = (self.config.window, self.config.encoding());
        encoding.fit(sample(training, 500_000 / window).map(|end| series.window(end, window)));
        let change = |end: usize| {
            let (origin, actual) =
                (encoding.origin(&series.rows[end]), series.rows[end + 1].statistics.array());
            std::array::from_fn::<f32, 6, _>(|i| actual[i] - origin[i])
        };
        let targets = Scaling::fit(training.iter().map(|&end| change(end)));
        let mut recipe = Recipe {
            section_readings: self.cutting.section_readings,
            encoding,
            targets,
            linear: Vec::new(),
            interval: Interval::default(),
            chart: Chart::default(),
            measured_chart: Chart::default(),
        };
        let inputs = recipe.encoding.channels() * window;
        let examples = sample(training, 100_000)
            .map(|end| (recipe.encoding.inputs(series.window(end, window)), target(&recipe, series, end)));
        let linear = Linear::fit(inputs, window, examples)?;
        recipe.linear = [&linear.matrix[..inputs], &linear.intercepts[..1]].concat();
        Ok((recipe, linear))
    }

    /// A network for what `guess` leaves of the targets, and the seconds that fitting it took.
    fn fit_network(
        &self,
        series: &Series<'_>,
        partition: &Partition,
        recipe: &Recipe,
        guess: Option<&Linear>,
    ) -> Result<(Network, f64)> {
        let (config, [training, validation, _]) = (self.config, &partition.ends);
        let mut targets = vec![[0.0; 6]; series.rows.len()];
        for &end in training.iter().chain(validation) {
            let guess = guess.map_or([0.0; 6], |linear| {
                linear.predict(&recipe.encoding.inputs(series.window(end, config.window)))
            });
            let wanted = target(recipe, series, end);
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
        let (mut learners, started) = (
            [Learner::new(Engine::new(network, config.fit.optimiser, 0), objective, config.seed)],
            std::time::Instant::now(),
        );
        fit(&mut learners, &config.fit, self.supervisor)?;
        let [learner] = learners;
        Ok((learner.into_network(), started.elapsed().as_secs_f64()))
    }

    /// The model's outputs for every row; NaN where no window ends.
    fn outputs(
        &self,
        series: &Series<'_>,
        recipe: &Recipe,
        network: &Network,
        guess: Option<&Linear>,
    ) -> Result<Vec<[f32; 6]>> {
        let layer = |engine: &mut Engine, span: usize| {
            self.supervisor.progress("scoring", span as u64, series.spans.len() as u64)?;
            let inputs = recipe.missing_inputs(series, span, 0);
            let mut outputs = vec![[f32::NAN; 6]; series.spans[span].rows.len() - inputs.len()];
            for (inputs, output) in inputs.iter().zip(engine.predict(&inputs.concat()).as_chunks::<6>().0) {
                let guess = guess.map_or([0.0; 6], |linear| linear.predict(inputs));
                outputs.push(std::array::from_fn(|i| guess[i] + output[i]));
            }
            Ok(outputs)
        };
        let engine = || Engine::new(network.clone(), self.config.fit.optimiser, usize::MAX);
        Ok((0..series.spans.len())
            .into_par_iter()
            .map_init(engine, layer)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    /// Sets the intervals on the validation windows, and the charts on the layers that training saw.
    fn calibrate(
        &self,
        series: &Series<'_>,
        partition: &Partition,
        outputs: &[[f32; 6]],
        recipe: &mut Recipe,
    ) {
        let (config, [training, validation, _]) = (self.config, &partition.ends);
        let ends = if validation.is_empty() { training } else { validation };
        let window = |end: usize| series.window(end, config.window);
        let floor = (ends.iter().map(|&end| f64::from(moving_range(window(end)))).sum::<f64>()
            / ends.len() as f64)
            .max(1e-6) as f32;
        let misses = |end: usize| {
            let (forecast, actual) = (
                recipe.forecast(window(end), &outputs[end]).statistics.array(),
                series.rows[end + 1].statistics.array(),
            );
            std::array::from_fn::<f32, 6, _>(|i| {
                (forecast[i] - actual[i]).abs() / (floor + moving_range(window(end)))
            })
        };
        let misses: Vec<[f32; 6]> = sample(ends, 100_000).map(misses).collect();
        let factors = std::array::from_fn(|i| {
            let mut misses: Vec<f32> = misses.iter().map(|misses| misses[i]).collect();
            misses.sort_unstable_by(f32::total_cmp);
            // The conformal rank, which holds the coverage for few windows too.
            quantile(&misses, (config.coverage * (1.0 + 1.0 / misses.len() as f64)).min(1.0)) as f32
        });
        recipe.interval = Interval { coverage: config.coverage, floor, factors };

        let spans: Vec<usize> = (0..series.spans.len())
            .filter(|&span| {
                partition.sets[series.spans[span].rows.clone()].iter().any(|&set| set != Set::Test)
            })
            .collect();
        let forecast = |row: usize| {
            if outputs[row][0].is_nan() {
                f32::NAN
            } else {
                recipe.forecast(window(row), &outputs[row]).statistics.mean
            }
        };
        let chart = |value: &dyn Fn(usize) -> f32| {
            Chart::calibrate(
                series,
                &spans,
                value,
                config.chart.smoothing as f32,
                config.chart.false_alarms_per_1000,
            )
        };
        (recipe.chart, recipe.measured_chart) =
            (chart(&forecast), chart(&|row| series.rows[row].statistics.mean));
    }

    fn export(&self, network: &Network, guess: Option<&Linear>, recipe: &Recipe) -> Result<Vec<u8>> {
        let (mut graph, shape) = (Graph::default(), network.architecture.input);
        let window = graph.input("window", &[recipe.encoding.channels(), recipe.encoding.window]);
        let planes =
            graph.reshape(&window, &[0, shape.channels as i64, shape.height as i64, shape.width as i64]);
        let mut next = graph.network(network, &planes, None);
        if let Some(linear) = guess {
            let flat = graph.node("Flatten", &[&window], []);
            let guess = graph.affine(&flat, &linear.matrix, &linear.intercepts);
            next = graph.node("Add", &[&next, &guess], []);
        }
        graph.finish(&next, "next", Statistics::NAMES.len(), &Card::new(Kind::Emission, self.lineage, recipe))
    }

    /// Calibrates `recipe` on a model's `outputs`, and scores the two together.
    fn judge(
        &self,
        series: &Series<'_>,
        partition: &Partition,
        outputs: &[[f32; 6]],
        recipe: &mut Recipe,
    ) -> (Metrics, Report, Vec<Outlook>) {
        self.calibrate(series, partition, outputs, recipe);
        let layer = |span: usize| {
            let mut outlooks = Vec::new();
            recipe.extend(
                series,
                span,
                outputs[series.spans[span].window_ends(self.config.window)].as_flattened(),
                0,
                &mut outlooks,
            );
            outlooks
        };
        let outlooks: Vec<Outlook> = (0..series.spans.len()).into_par_iter().flat_map_iter(layer).collect();

        let assessment =
            Assessment { series, recipe, outlooks: &outlooks, sample_rate_hz: self.cutting.sample_rate_hz };
        let mut metrics = Metrics::new();
        for (set, ends) in ["train", "validation", "test"].into_iter().zip(&partition.ends) {
            assessment.forecasts(set, ends, set != "train", &mut metrics);
        }
        let sets_of = |span: usize| &partition.sets[series.spans[span].rows.clone()];
        let tested: Vec<usize> = (0..series.spans.len())
            .filter(|&span| sets_of(span).iter().all(|&set| set == Set::Test))
            .collect();
        let is_in_pieces = matches!(self.config.split.kind, SplitKind::ByLayer | SplitKind::ByDataset);
        assessment.alarms("test", if is_in_pieces { &[] } else { &tested }, &mut metrics);

        let mut report = assessment.report("test", &metrics);
        let flaws = [
            (
                is_in_pieces,
                "Flaw: test pieces lie between training pieces of the same layers, so this does not show how later layers are forecast.",
            ),
            (
                partition.ends[1].is_empty(),
                "Flaw: without validation windows, intervals are set on training errors, and choosing among such runs uses their test scores.",
            ),
        ];
        report.tables[0].notes.extend(flaws.into_iter().filter(|flaw| flaw.0).map(|flaw| flaw.1.to_owned()));
        report.mark_simulated(self.lineage.simulated);
        (metrics, report, outlooks)
    }
}

fn artifacts(
    series: &Series<'_>,
    partition: &Partition,
    outlooks: &[Outlook],
) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let layer = |span: usize| {
        let runs: Vec<_> = partition.sets[series.spans[span].rows.clone()]
            .chunk_by(|a, b| a == b)
            .map(|run| (run[0], run.len()))
            .collect();
        json!({ "part": series.spans[span].layer.part, "layer": series.spans[span].layer.layer, "sections": runs })
    };
    let shown = |&end: &usize| {
        let next = outlooks[end].next;
        json!({ "actual": series.rows[end + 1].statistics.mean, "forecast": next.statistics.mean, "low": next.low.mean, "high": next.high.mean })
    };
    Ok(vec![
        ("split.json", serde_json::to_vec(&Vec::from_iter((0..series.spans.len()).map(layer)))?),
        (
            "predictions.json",
            serde_json::to_vec(
                &json!({ "sections": Vec::from_iter(partition.ends[2].iter().take(1000).map(shown)) }),
            )?,
        ),
    ])
}

/// The scaled statistics of the section after `end`.
fn target(recipe: &Recipe, series: &Series<'_>, end: usize) -> [f32; 6] {
    let (origin, actual) =
        (recipe.encoding.origin(&series.rows[end]), series.rows[end + 1].statistics.array());
    std::array::from_fn(|i| (actual[i] - origin[i] - recipe.targets.mean[i]) * recipe.targets.gain[i])
}
