//! Extremely randomised trees (Extra-Trees; Geurts, Ernst and Wehenkel, 2006) for two classes.
//!
//! Every tree is grown on all rows. The trees differ because their splits are drawn at random
//! instead of optimised. A tree's vote for a row is the share of positive training rows in the leaf
//! that the row reaches, and the forest's score is the logit of the mean vote.

use rand::RngExt;

use super::Random;
use super::onnx::{Attribute, Graph, Value};

const TREES: usize = 100;
/// Added to the mean vote for each class, which keeps the logit of a unanimous vote finite.
const SMOOTHING: f32 = 0.005;
/// The same amount in votes, for adding to their sum.
const SMOOTHING_VOTES: f32 = SMOOTHING * TREES as f32;

pub struct Forest {
    trees: Vec<Tree>,
}

impl Forest {
    /// Grows a forest on `rows`, whose classes are given by `positive`.
    pub fn fit(rows: &[&[f32]], positive: &[bool], random: &mut Random) -> Self {
        let training = TrainingSet { rows, positive };
        let trees = (0..TREES).map(|_| training.grow_tree(random)).collect();
        Self { trees }
    }

    /// The logit of the trees' mean vote. It is positive for the positive class.
    pub fn decide(&self, row: &[f32]) -> f32 {
        let votes: f32 = self.trees.iter().map(|tree| tree.vote(row)).sum();
        let votes_for = votes + SMOOTHING_VOTES;
        let votes_against = TREES as f32 + SMOOTHING_VOTES - votes;
        (votes_for / votes_against).ln()
    }

    /// Appends the nodes that compute [`Self::decide`] for each row of `x`.
    pub fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let mut ensemble = OnnxEnsemble::default();
        for (tree_id, tree) in self.trees.iter().enumerate() {
            for (node_id, &node) in tree.nodes.iter().enumerate() {
                ensemble.push(tree_id, node_id, node);
            }
        }
        let votes = graph.ml_node("TreeEnsembleRegressor", x, ensemble.into_attributes());

        // The logit is ln(votes for) − ln(votes against).
        let offsets = [SMOOTHING_VOTES, TREES as f32 + SMOOTHING_VOTES];
        let for_and_against = graph.affine(&votes, &[1.0, -1.0], &offsets);
        let logarithms = graph.node("Log", &[&for_and_against], []);
        graph.affine(&logarithms, &[1.0, -1.0], &[0.0])
    }
}

/// A binary decision tree, whose root is its first node.
struct Tree {
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
enum Node {
    Leaf {
        /// The share of positives among the training rows that reached this leaf.
        positive_share: f32,
    },
    /// Rows whose value in `column` is at most `threshold` go to the left child.
    Branch {
        column: usize,
        threshold: f32,
        /// The index of the left child. The right child is the node after it.
        left: usize,
    },
}

impl Node {
    /// Holds the place of a node until it is grown.
    const PLACEHOLDER: Self = Self::Leaf {
        positive_share: 0.0,
    };
}

impl Tree {
    fn vote(&self, row: &[f32]) -> f32 {
        let mut index = 0;
        loop {
            match self.nodes[index] {
                Node::Leaf { positive_share } => return positive_share,
                Node::Branch {
                    column,
                    threshold,
                    left,
                } => index = left + usize::from(row[column] > threshold),
            }
        }
    }
}

struct TrainingSet<'a> {
    rows: &'a [&'a [f32]],
    positive: &'a [bool],
}

/// A node that is still to be grown.
struct PendingNode {
    index: usize,
    /// The indices of the training rows that reach it.
    members: Vec<usize>,
}

/// A possible way to divide a node's rows.
struct Split {
    column: usize,
    threshold: f32,
    /// The sum of both sides' weighted entropies. Lower is better.
    impurity: f32,
}

impl TrainingSet<'_> {
    /// Grows a tree depth first, until each leaf has rows of only one class or rows that are equal.
    fn grow_tree(&self, random: &mut Random) -> Tree {
        let mut nodes = vec![Node::PLACEHOLDER];
        let mut pending = vec![PendingNode {
            index: 0,
            members: (0..self.rows.len()).collect(),
        }];
        while let Some(PendingNode { index, members }) = pending.pop() {
            let counts = self.count_classes(members.iter());
            let Some(split) = self.choose_split(&members, counts, random) else {
                let positive_share = counts.positives as f32 / counts.total as f32;
                nodes[index] = Node::Leaf { positive_share };
                continue;
            };

            let left = nodes.len();
            nodes.extend([Node::PLACEHOLDER; 2]);
            nodes[index] = Node::Branch {
                column: split.column,
                threshold: split.threshold,
                left,
            };

            let (left_members, right_members) = members
                .iter()
                .partition(|&&i| self.rows[i][split.column] <= split.threshold);
            pending.push(PendingNode {
                index: left,
                members: left_members,
            });
            pending.push(PendingNode {
                index: left + 1,
                members: right_members,
            });
        }
        Tree { nodes }
    }

    /// Draws one split for each of a random half of the columns, and returns the one of least
    /// impurity. A column that does not vary is replaced by another. Returns `None` for a leaf.
    fn choose_split(
        &self,
        members: &[usize],
        counts: ClassCounts,
        random: &mut Random,
    ) -> Option<Split> {
        if counts.is_pure() {
            return None;
        }
        let columns = self.rows[0].len();
        let shuffled_columns = rand::seq::index::sample(random, columns, columns);
        shuffled_columns
            .into_iter()
            .filter_map(|column| self.draw_split(members, counts, column, random))
            .take(columns.div_ceil(2))
            .min_by(|a, b| a.impurity.total_cmp(&b.impurity))
    }

    /// Draws a threshold uniformly between the lowest and highest value of `column`. Returns `None`
    /// if no row lies above it.
    fn draw_split(
        &self,
        members: &[usize],
        counts: ClassCounts,
        column: usize,
        random: &mut Random,
    ) -> Option<Split> {
        let mut lowest = f32::MAX;
        let mut highest = f32::MIN;
        for &i in members {
            let value = self.rows[i][column];
            lowest = lowest.min(value);
            highest = highest.max(value);
        }
        let threshold = lowest + (highest - lowest) * random.random::<f32>();
        let divides_rows = threshold < highest;
        if !divides_rows {
            return None;
        }

        let goes_left = |&&i: &&usize| self.rows[i][column] <= threshold;
        let left = self.count_classes(members.iter().filter(goes_left));
        let right = ClassCounts {
            total: counts.total - left.total,
            positives: counts.positives - left.positives,
        };
        Some(Split {
            column,
            threshold,
            impurity: left.weighted_entropy() + right.weighted_entropy(),
        })
    }

    fn count_classes<'m>(&self, members: impl Iterator<Item = &'m usize>) -> ClassCounts {
        let mut counts = ClassCounts::default();
        members.for_each(|&i| {
            counts.total += 1;
            counts.positives += usize::from(self.positive[i]);
        });
        counts
    }
}

/// How many rows a group has, and how many of them are positive.
#[derive(Clone, Copy, Default)]
struct ClassCounts {
    total: usize,
    positives: usize,
}

impl ClassCounts {
    fn is_pure(self) -> bool {
        self.positives == 0 || self.positives == self.total
    }

    /// The group's entropy times its size: `−Σ n·ln(n / total)` over the size `n` of each class.
    fn weighted_entropy(self) -> f32 {
        let negatives = self.total - self.positives;
        [self.positives, negatives]
            .into_iter()
            .filter(|&count| count > 0)
            .map(|count| -(count as f32) * (count as f32 / self.total as f32).ln())
            .sum()
    }
}

/// A forest as ONNX's `TreeEnsembleRegressor` takes it: as parallel lists, of which some have an
/// entry for each node and the others an entry for each leaf.
#[derive(Default)]
struct OnnxEnsemble {
    tree_ids: Vec<usize>,
    node_ids: Vec<usize>,
    modes: Vec<&'static str>,
    columns: Vec<usize>,
    thresholds: Vec<f32>,
    left_children: Vec<usize>,
    right_children: Vec<usize>,

    leaf_tree_ids: Vec<usize>,
    leaf_node_ids: Vec<usize>,
    leaf_votes: Vec<f32>,
}

impl OnnxEnsemble {
    fn push(&mut self, tree_id: usize, node_id: usize, node: Node) {
        self.tree_ids.push(tree_id);
        self.node_ids.push(node_id);
        match node {
            Node::Branch {
                column,
                threshold,
                left,
            } => {
                self.modes.push("BRANCH_LEQ");
                self.columns.push(column);
                self.thresholds.push(threshold);
                self.left_children.push(left);
                self.right_children.push(left + 1);
            }
            Node::Leaf { positive_share } => {
                self.modes.push("LEAF");
                // ONNX ignores these four for a leaf.
                self.columns.push(0);
                self.thresholds.push(0.0);
                self.left_children.push(0);
                self.right_children.push(0);

                self.leaf_tree_ids.push(tree_id);
                self.leaf_node_ids.push(node_id);
                self.leaf_votes.push(positive_share);
            }
        }
    }

    fn into_attributes(self) -> Vec<Attribute> {
        vec![
            Attribute::int("n_targets", 1),
            Attribute::ints("nodes_treeids", self.tree_ids),
            Attribute::ints("nodes_nodeids", self.node_ids),
            Attribute::strings("nodes_modes", self.modes),
            Attribute::ints("nodes_featureids", self.columns),
            Attribute::floats("nodes_values", self.thresholds),
            Attribute::ints("nodes_truenodeids", self.left_children),
            Attribute::ints("nodes_falsenodeids", self.right_children),
            Attribute::ints("target_treeids", self.leaf_tree_ids),
            Attribute::ints("target_nodeids", self.leaf_node_ids),
            Attribute::ints("target_ids", vec![0; self.leaf_votes.len()]),
            Attribute::floats("target_weights", self.leaf_votes),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::random;

    #[test]
    fn a_chequerboard_is_learned() {
        let points: Vec<[f32; 2]> = (0..400_u16)
            .map(|i| [f32::from(i % 20) - 9.5, f32::from(i / 20) - 9.5])
            .collect();
        let rows: Vec<&[f32]> = points.iter().map(|point| &point[..]).collect();
        let positive: Vec<bool> = points.iter().map(|[x, y]| x * y > 0.0).collect();

        let forest = Forest::fit(&rows, &positive, &mut random(1, &[]));

        assert!(forest.decide(&[4.2, 6.9]) > 3.0);
        assert!(forest.decide(&[-4.2, 6.9]) < -3.0);
    }
}
