//! One fold's model: a network, and up to two learners on the measures, blended into one score.

use super::config::Blend;
use super::objective::FoldObjective;
use super::physics::{Mask, Method};
use super::split::Fold;
use super::{PorosityTask, networks};
use crate::error::Result;
use crate::learn::onnx::{Attribute, Graph, Value};
use crate::learn::{Engine, Forest, Learner, Network, Svm, random};

/// Standardised measures are held within this, so that one wild measure cannot decide a verdict.
pub const MEASURE_LIMIT: f32 = 8.0;

pub struct Member<'a> {
    task: &'a PorosityTask<'a>,
    pub learner: Learner<FoldObjective<'a>>,
    svm: Option<Svm>,
    forest: Option<Forest>,
}

/// The untrained network of fold number `index`.
pub fn learner<'a>(
    task: &PorosityTask<'a>,
    index: usize,
    fold: &Fold,
) -> Result<Learner<FoldObjective<'a>>> {
    let (config, physics) = (task.config, task.config.physics);
    let mut random = random(config.seed, &[1, index as u64]);
    let mut network = Network::new(
        networks::architecture(config.network, &task.preprocessing),
        &mut random,
    );
    if let Some(weights) = task.first_weights {
        network.weights[..weights.len()].copy_from_slice(weights);
    }
    // Small first logits keep the first steps from undoing what the other layers start with.
    network
        .head_mut()
        .iter_mut()
        .for_each(|weight| *weight *= 0.1);

    let residuals: Vec<_> = task
        .samples
        .iter()
        .map(|sample| physics.residuals(sample.melt_pool, sample.simulated_pool))
        .collect();
    let objective = FoldObjective::new(
        task,
        fold,
        physics.terms(&residuals, &fold.training)?,
        &mut random,
    );
    let mut engine = Engine::new(network, config.fit.optimiser, config.frozen_layers);
    engine.move_to(task.processor);
    let mut learner = Learner::new(engine, objective, rand::Rng::next_u64(&mut random));
    if physics.loss > 0 && physics.method != Method::All && physics.mask == Mask::Fixed {
        let all: Vec<usize> = (0..learner.objective.examples.len()).collect();
        learner.objective.first_calls = Some(
            logits(task, &mut learner, &all)?
                .into_iter()
                .map(|logit| logit > 0.0)
                .collect(),
        );
    }
    Ok(learner)
}

fn logits(
    task: &PorosityTask<'_>,
    learner: &mut Learner<FoldObjective<'_>>,
    examples: &[usize],
) -> Result<Vec<f32>> {
    let outputs = learner.predict(examples, &|| task.supervisor.keep_going())?;
    Ok(outputs
        .as_chunks()
        .0
        .iter()
        .map(|[good, porous]| porous - good)
        .collect())
}

impl<'a> Member<'a> {
    /// Joins a fitted network with the learners on the measures.
    pub fn new(
        task: &'a PorosityTask<'a>,
        index: usize,
        fold: &Fold,
        learner: Learner<FoldObjective<'a>>,
    ) -> Result<Self> {
        let mut member = Self {
            task,
            learner,
            svm: None,
            forest: None,
        };
        let mut random = random(task.config.seed, &[2, index as u64]);
        let (rows, porous): (Vec<&[f32]>, Vec<bool>) = fold
            .training
            .iter()
            .map(|&i| (&task.samples[i].prepared.side[..], task.samples[i].porous))
            .unzip();
        member.forest =
            (task.config.blend.trees > 0.0).then(|| Forest::fit(&rows, &porous, &mut random));
        if task.config.blend.svm > 0.0 {
            let rows: Vec<Vec<f32>> = rows.iter().map(|row| member.standardised(row)).collect();
            member.svm = Some(Svm::fit(&rows, &porous, &mut random, &|| {
                task.supervisor.keep_going()
            })?);
        }
        Ok(member)
    }

    pub fn scores(&mut self, examples: &[usize]) -> Result<Vec<f32>> {
        let [network, svm, trees] = self.weights();
        let mut scores = if network > 0.0 {
            logits(self.task, &mut self.learner, examples)?
        } else {
            vec![0.0; examples.len()]
        };
        for (score, &example) in scores.iter_mut().zip(examples) {
            let side = &self.task.samples[self.learner.objective.examples[example].sample]
                .prepared
                .side;
            *score = network * *score
                + self.svm.as_ref().map_or(0.0, |learner| {
                    svm * learner.decide(&self.standardised(side))
                })
                + self
                    .forest
                    .as_ref()
                    .map_or(0.0, |learner| trees * learner.decide(side));
        }
        Ok(scores)
    }

    /// Appends this member's learners, and returns each one's output with the weights of its columns.
    fn export(
        &self,
        graph: &mut Graph,
        image: &Value,
        measures: Option<&Value>,
    ) -> Vec<(Value, Vec<f32>)> {
        let [network, svm, trees] = self.weights();
        let standardised = measures.map(|measures| {
            graph.standardise(measures, &self.learner.objective.scaling, MEASURE_LIMIT)
        });
        let mut parts = Vec::new();
        if network > 0.0 {
            parts.push((
                graph.network(&self.learner.engine.network, image, standardised.as_ref()),
                vec![-network, network],
            ));
        }
        parts.extend(
            self.svm
                .as_ref()
                .zip(standardised)
                .map(|(learner, x)| (learner.export(graph, &x), vec![svm])),
        );
        parts.extend(
            self.forest
                .as_ref()
                .zip(measures)
                .map(|(learner, x)| (learner.export(graph, x), vec![trees])),
        );
        parts
    }

    fn weights(&self) -> [f32; 3] {
        let Blend {
            network,
            svm,
            trees,
        } = self.task.config.blend;
        [network, svm, trees].map(|weight| weight as f32)
    }

    fn standardised(&self, row: &[f32]) -> Vec<f32> {
        self.learner
            .objective
            .scaling
            .apply(row)
            .map(|z| z.clamp(-MEASURE_LIMIT, MEASURE_LIMIT))
            .collect()
    }
}

/// The graph of the members' mean score, and that score.
pub fn export(task: &PorosityTask<'_>, members: &[Member<'_>]) -> (Graph, Value) {
    let (mut graph, shape, side) = (
        Graph::default(),
        task.preprocessing.image(),
        task.preprocessing.side_inputs(),
    );
    let image = graph.input("image", &[shape.channels, shape.height, shape.width]);
    let measures = (side > 0).then(|| graph.input("measures", &[side]));
    let (parts, weights): (Vec<Value>, Vec<Vec<f32>>) = members
        .iter()
        .flat_map(|member| member.export(&mut graph, &image, measures.as_ref()))
        .unzip();
    let joined = graph.node(
        "Concat",
        &Vec::from_iter(&parts),
        [Attribute::int("axis", 1)],
    );
    let weights: Vec<f32> = weights
        .into_iter()
        .flatten()
        .map(|weight| weight / members.len() as f32)
        .collect();
    let score = graph.affine(&joined, &weights, &[0.0]);
    (graph, score)
}
