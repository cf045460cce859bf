//! Extremely randomised trees for two classes.

use rand::RngExt;

use super::Random;
use super::onnx::{Attribute, Graph, Value};

const TREES: usize = 100;
/// Keeps the logit of a unanimous vote finite.
const DOUBT: f32 = 0.005;

#[derive(Clone, Copy)]
enum Node {
    /// The share of positive examples.
    Leaf(f32),
    /// Values up to the threshold go to the node `below`, and the others to the one after it.
    Split {
        column: usize,
        threshold: f32,
        below: usize,
    },
}

pub struct Forest(Vec<Vec<Node>>);

impl Forest {
    pub fn fit(rows: &[&[f32]], positive: &[bool], random: &mut Random) -> Self {
        Self((0..TREES).map(|_| grow(rows, positive, random)).collect())
    }

    /// The logit of the trees' vote.
    pub fn decide(&self, row: &[f32]) -> f32 {
        let vote = |tree: &Vec<Node>| {
            let mut at = 0;
            loop {
                match tree[at] {
                    Node::Leaf(share) => return share,
                    Node::Split {
                        column,
                        threshold,
                        below,
                    } => at = below + usize::from(row[column] > threshold),
                }
            }
        };
        let votes: f32 = self.0.iter().map(vote).sum();
        let doubt = DOUBT * TREES as f32;
        ((votes + doubt) / (TREES as f32 + doubt - votes)).ln()
    }

    /// Appends [`Self::decide`].
    pub fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let nodes = || {
            self.0.iter().enumerate().flat_map(|(tree, nodes)| {
                nodes
                    .iter()
                    .enumerate()
                    .map(move |(id, node)| (tree, id, *node))
            })
        };
        let splits = || {
            nodes().map(|node| {
                if let Node::Split {
                    column,
                    threshold,
                    below,
                } = node.2
                {
                    (column, threshold, below)
                } else {
                    (0, 0.0, 0)
                }
            })
        };
        let leaves = || {
            nodes().filter_map(|(tree, id, node)| {
                if let Node::Leaf(share) = node {
                    Some((tree, id, share))
                } else {
                    None
                }
            })
        };
        let attributes = [
            Attribute::int("n_targets", 1),
            Attribute::ints("nodes_treeids", nodes().map(|node| node.0)),
            Attribute::ints("nodes_nodeids", nodes().map(|node| node.1)),
            Attribute::texts(
                "nodes_modes",
                splits().map(|split| if split.2 == 0 { "LEAF" } else { "BRANCH_LEQ" }),
            ),
            Attribute::ints("nodes_featureids", splits().map(|split| split.0)),
            Attribute::floats("nodes_values", splits().map(|split| split.1)),
            Attribute::ints("nodes_truenodeids", splits().map(|split| split.2)),
            Attribute::ints(
                "nodes_falsenodeids",
                splits().map(|split| split.2 + usize::from(split.2 > 0)),
            ),
            Attribute::ints("target_treeids", leaves().map(|leaf| leaf.0)),
            Attribute::ints("target_nodeids", leaves().map(|leaf| leaf.1)),
            Attribute::ints("target_ids", leaves().map(|_| 0)),
            Attribute::floats("target_weights", leaves().map(|leaf| leaf.2)),
        ];
        let votes = graph.classic_node("TreeEnsembleRegressor", x, attributes);
        let doubt = DOUBT * TREES as f32;
        let sides = graph.affine(&votes, &[1.0, -1.0], &[doubt, TREES as f32 + doubt]);
        let logarithms = graph.node("Log", &[&sides], []);
        graph.affine(&logarithms, &[1.0, -1.0], &[0.0])
    }
}

/// Splits until every leaf is pure or its rows are equal. Each split is the best, by entropy, of
/// one random threshold on each of half the columns, drawn from those that vary.
fn grow(rows: &[&[f32]], positive: &[bool], random: &mut Random) -> Vec<Node> {
    let columns = rows[0].len();
    let mut tree = vec![Node::Leaf(0.0)];
    let mut pending = vec![(0, (0..rows.len()).collect::<Vec<_>>())];
    while let Some((at, members)) = pending.pop() {
        let positives = members.iter().filter(|&&i| positive[i]).count();
        tree[at] = Node::Leaf(positives as f32 / members.len() as f32);
        if positives == 0 || positives == members.len() {
            continue;
        }
        let drawn = rand::seq::index::sample(random, columns, columns);
        let candidates = drawn.into_iter().filter_map(|column| {
            let values = || members.iter().map(|&i| (rows[i][column], positive[i]));
            let (low, high) = values().fold((f32::MAX, f32::MIN), |(low, high), (value, _)| {
                (low.min(value), high.max(value))
            });
            let threshold = low + (high - low) * random.random::<f32>();
            let below = values()
                .filter(|value| value.0 <= threshold)
                .fold((0, 0), |(all, hits), value| {
                    (all + 1, hits + usize::from(value.1))
                });
            let impurity =
                entropy(below.0, below.1) + entropy(members.len() - below.0, positives - below.1);
            (threshold < high).then_some((impurity, column, threshold))
        });
        if let Some((_, column, threshold)) = candidates
            .take(columns.div_ceil(2))
            .min_by(|a, b| a.0.total_cmp(&b.0))
        {
            let below = tree.len();
            tree[at] = Node::Split {
                column,
                threshold,
                below,
            };
            tree.extend([Node::Leaf(0.0); 2]);
            let (left, right) = members.iter().partition(|&&i| rows[i][column] <= threshold);
            pending.extend([(below, left), (below + 1, right)]);
        }
    }
    tree
}

/// The entropy of a group, times its size.
fn entropy(size: usize, positives: usize) -> f32 {
    [positives, size - positives]
        .iter()
        .filter(|&&count| count > 0)
        .map(|&count| -(count as f32) * (count as f32 / size as f32).ln())
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chequerboard_is_learned() {
        let points: Vec<[f32; 2]> = (0..400_u16)
            .map(|i| [f32::from(i % 20) - 9.5, f32::from(i / 20) - 9.5])
            .collect();
        let (rows, positive): (Vec<&[f32]>, Vec<_>) = points
            .iter()
            .map(|point| (&point[..], point[0] * point[1] > 0.0))
            .unzip();
        let forest = Forest::fit(&rows, &positive, &mut crate::learn::random(1, &[]));
        assert!(forest.decide(&[4.2, 6.9]) > 3.0 && forest.decide(&[-4.2, 6.9]) < -3.0);
    }
}
