//! Dividing the windows into a training, a validation and a test set.
//!
//! Each row is assigned to a set first. A window is then used only if it and its target lie in one
//! part and one set, so that nothing leaks between the sets.

use std::ops::Range;

use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::emission::{Encoding, LayerSpan, Series};
use crate::error::{Code, Result, require, within};
use crate::learn::Random;

/// The validation and test sets together may take at most this share of the data.
const MAX_HELD_OUT_SHARE: f64 = 0.9;
/// A split by whole layers needs one for each set.
const MIN_FORWARD_LAYERS: usize = 3;
const MIN_TRAINING_WINDOWS: usize = 10;

/// How a run's data is divided into a training, a validation and a test set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = EmissionSplit)]
pub struct Split {
    pub kind: SplitKind,
    /// The test set's share of all the data.
    pub test_share: f64,
    /// The validation set's share of all the data. It is taken from the training set.
    pub validation_share: f64,
    /// For `by_dataset` and `by_layer`: a piece is this many windows long.
    pub piece_windows: usize,
}

/// Which sections are held out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = EmissionSplitKind)]
pub enum SplitKind {
    /// Whole layers: the lowest are for training, the next for validation and the highest for
    /// testing. With fewer than three layers, it is the same as `fixed`.
    Forward,
    /// The first sections of each part are for training, and its last for testing.
    Fixed,
    /// Random pieces of the whole dataset.
    ByDataset,
    /// Random pieces of each layer.
    ByLayer,
    /// Random whole parts.
    ByPart,
}

impl SplitKind {
    /// Whether test pieces lie between training pieces of the same layer.
    pub(super) fn is_interleaved(self) -> bool {
        match self {
            Self::ByDataset | Self::ByLayer => true,
            Self::Forward | Self::Fixed | Self::ByPart => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Set {
    Train,
    Validation,
    Test,
}

/// The result of applying a [`Split`] to a series.
pub struct Partition {
    /// The set of each row.
    sets: Vec<Set>,
    /// The last rows of each set's windows, indexed by [`Set`].
    ends: [Vec<usize>; 3],
}

impl Partition {
    /// Finds the windows that lie in one part and one set, given the set of each row.
    fn new(series: &Series<'_>, encoding: &Encoding, sets: Vec<Set>) -> Self {
        // Growing these lists would leave copies of them in memory.
        let mut ends = [Set::Train, Set::Validation, Set::Test]
            .map(|set| Vec::with_capacity(sets.iter().filter(|&&each| each == set).count()));
        for rows in rows_by_part(series) {
            let mut start = rows.start;
            for run in sets[rows].chunk_by(|a, b| a == b) {
                let run_rows = start..start + run.len();
                start = run_rows.end;
                ends[run[0] as usize].extend(series.window_ends(encoding, run_rows));
            }
        }
        Self { sets, ends }
    }

    /// The last rows of the windows in `set`.
    pub fn ends_of(&self, set: Set) -> &[usize] {
        &self.ends[set as usize]
    }

    /// The windows on which intervals are calibrated: those for validation, or if there are none,
    /// those for training.
    pub fn calibration_ends(&self) -> &[usize] {
        let validation = self.ends_of(Set::Validation);
        if validation.is_empty() {
            self.ends_of(Set::Train)
        } else {
            validation
        }
    }

    /// The set of each of a layer's sections.
    pub fn sets_of(&self, span: &LayerSpan<'_>) -> &[Set] {
        &self.sets[span.rows.clone()]
    }

    /// The layers that have sections, and for whose sections' sets `predicate` holds.
    pub fn spans<'a>(
        &self,
        series: &'a Series<'a>,
        predicate: impl Fn(&[Set]) -> bool,
    ) -> Vec<&'a LayerSpan<'a>> {
        series
            .spans
            .iter()
            .filter(|span| !span.rows.is_empty() && predicate(self.sets_of(span)))
            .collect()
    }

    /// The layers that have sections, all of which are in `set`.
    pub fn spans_wholly_in<'a>(&self, series: &'a Series<'a>, set: Set) -> Vec<&'a LayerSpan<'a>> {
        self.spans(series, |sets| sets.iter().all(|&each| each == set))
    }
}

impl Split {
    pub(super) fn check(&self) -> Result<()> {
        within("split.test_share", self.test_share, 0.01..=0.8)?;
        within("split.validation_share", self.validation_share, 0.0..=0.5)?;
        within("split.piece_windows", self.piece_windows, 2..=10_000)?;
        require(
            self.test_share + self.validation_share <= MAX_HELD_OUT_SHARE,
            "split",
            "must leave a tenth to train on",
        )
    }

    /// Divides the windows of `series`, or refuses if too few are left to train and test on.
    pub(super) fn apply(
        &self,
        series: &Series<'_>,
        encoding: &Encoding,
        random: &mut Random,
    ) -> Result<Partition> {
        let window = encoding.window;
        let mut sets = vec![Set::Train; series.row_count()];
        match self.kind {
            SplitKind::Forward => self.assign_layers(series, &mut sets),
            SplitKind::Fixed => self.assign_in_order(series, &mut sets),
            SplitKind::ByDataset => self.assign_pieces(&mut sets, window, random),
            SplitKind::ByLayer => {
                for span in &series.spans {
                    self.assign_pieces(&mut sets[span.rows.clone()], window, random);
                }
            }
            SplitKind::ByPart => self.assign_parts(series, &mut sets, random),
        }

        let partition = Partition::new(series, encoding, sets);
        let training_windows = partition.ends_of(Set::Train).len();
        if training_windows < MIN_TRAINING_WINDOWS || partition.ends_of(Set::Test).is_empty() {
            let detail = format!(
                "{} sections leave too few windows of {window} to train and test on; \
                 add data, or shorten the window",
                series.row_count()
            );
            return Err(Code::UnfitData.because(detail).in_field("split"));
        }
        Ok(partition)
    }

    /// Assigns whole layers by the rank of their number, which is the same in every part.
    fn assign_layers(&self, series: &Series<'_>, sets: &mut [Set]) {
        let mut layers: Vec<i32> = series.spans.iter().map(|span| span.layer.layer).collect();
        layers.sort_unstable();
        layers.dedup();
        if layers.len() < MIN_FORWARD_LAYERS {
            self.assign_in_order(series, sets);
            return;
        }

        for span in &series.spans {
            let rank = layers.partition_point(|&layer| layer < span.layer.layer);
            sets[span.rows.clone()].fill(self.set_at_rank(rank, layers.len()));
        }
    }

    /// Assigns each row by how far along its part it lies.
    fn assign_in_order(&self, series: &Series<'_>, sets: &mut [Set]) {
        for rows in rows_by_part(series) {
            let count = rows.len();
            for (index, set) in sets[rows].iter_mut().enumerate() {
                *set = self.set_at_fraction(index as f64 / count as f64);
            }
        }
    }

    /// Cuts the rows of `sets` into pieces, and assigns those in a random order.
    fn assign_pieces(&self, sets: &mut [Set], window: usize, random: &mut Random) {
        let mut pieces: Vec<&mut [Set]> = sets.chunks_mut(self.piece_windows * window).collect();
        pieces.shuffle(random);

        // A layer has few pieces, so rounding the same way in each would skew the shares. A random
        // offset makes the rounding unbiased.
        let offset = random.random::<f64>();
        let count = pieces.len() as f64;
        for (rank, piece) in pieces.into_iter().enumerate() {
            piece.fill(self.set_at_fraction((rank as f64 + offset) / count));
        }
    }

    /// Assigns whole parts in a random order.
    fn assign_parts(&self, series: &Series<'_>, sets: &mut [Set], random: &mut Random) {
        let mut parts = rows_by_part(series);
        parts.shuffle(random);

        let count = parts.len();
        for (rank, rows) in parts.into_iter().enumerate() {
            sets[rows].fill(self.set_at_rank(rank, count));
        }
    }

    /// The set at `fraction` of the way from 0 to 1. Training comes first, and testing last.
    fn set_at_fraction(&self, fraction: f64) -> Set {
        let remaining = 1.0 - fraction;
        if remaining <= self.test_share {
            Set::Test
        } else if remaining <= self.test_share + self.validation_share {
            Set::Validation
        } else {
            Set::Train
        }
    }

    /// The set of the item at `rank` among `count` layers or parts. The first is always for
    /// training. As far as the others suffice, each set with a share gets at least one.
    fn set_at_rank(&self, rank: usize, count: usize) -> Set {
        let test_items = items_for_share(self.test_share, count);
        let validation_items = items_for_share(self.validation_share, count);
        let remaining = count - rank;

        if rank == 0 || remaining > test_items + validation_items {
            Set::Train
        } else if remaining > test_items {
            Set::Validation
        } else {
            Set::Test
        }
    }
}

/// The whole number nearest to `share` of `count`, but at least 1 unless the share is 0.
fn items_for_share(share: f64, count: usize) -> usize {
    let nearest = (share * count as f64).round() as usize;
    if share > 0.0 { nearest.max(1) } else { nearest }
}

/// The rows of each part of the series.
fn rows_by_part(series: &Series<'_>) -> Vec<Range<usize>> {
    let parts = series.spans.chunk_by(|a, b| a.first_span == b.first_span);
    let rows_of = |spans: &[LayerSpan<'_>]| spans[0].rows.start..spans[spans.len() - 1].rows.end;
    parts.map(rows_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::emission::parts::Part;
    use crate::emission::{Build, Features, LayerSections, Section};

    const LAYERS: i32 = 20;
    const LAYER_SECTIONS: usize = 130;
    const PART_ROWS: usize = LAYERS as usize * LAYER_SECTIONS;
    const WINDOW: usize = 10;

    fn build_of_ten_parts() -> Build {
        let mut build = Build::default();
        for number in 0..10 {
            let part = number.to_string();
            for layer in 1..=LAYERS {
                build.layers.push(LayerSections {
                    sections: vec![Section::default(); LAYER_SECTIONS],
                    ..LayerSections::new(&part, layer)
                });
            }
            build.parts.push(Part {
                part,
                parameters: Default::default(),
            });
        }
        build
    }

    #[test]
    fn no_window_crosses_a_part_or_a_set() {
        let builds = [build_of_ten_parts()];
        let series = Series::new(&builds, false, &Default::default());
        let encoding = Encoding::new(WINDOW, Features::All);

        for kind in [
            SplitKind::Forward,
            SplitKind::Fixed,
            SplitKind::ByDataset,
            SplitKind::ByLayer,
            SplitKind::ByPart,
        ] {
            let split = Split {
                kind,
                test_share: 0.2,
                validation_share: 0.1,
                piece_windows: 3,
            };
            let mut random = crate::learn::random(1, &[]);
            let partition = split.apply(&series, &encoding, &mut random).unwrap();
            let sets = &partition.sets;

            for set in [Set::Train, Set::Validation, Set::Test] {
                let ends = partition.ends_of(set);
                assert!(!ends.is_empty(), "{kind:?}");
                for &end in ends {
                    let target = end + 1;
                    let first = target - WINDOW;
                    assert_eq!(first / PART_ROWS, target / PART_ROWS, "{kind:?}");
                    assert_eq!(sets[first..=target], [set; WINDOW + 1], "{kind:?}");
                }
            }

            let test_rows = sets.iter().filter(|&&set| set == Set::Test).count();
            let test_share = test_rows as f64 / sets.len() as f64;
            assert!((test_share - 0.2).abs() < 0.02, "{kind:?}: {test_share}");

            if kind == SplitKind::Forward {
                let ends = partition.ends_of(Set::Test);
                assert!(ends.iter().all(|&end| series.span_of(end).layer.layer > 16));
            }
        }
    }
}
