//! Which windows train, validate and test. A window and its target lie in one part and one set.

use std::collections::BTreeSet;
use std::ops::Range;

use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::emission::{Encoding, Series, Span};
use crate::error::{Code, Result, require, within};
use crate::learn::Random;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = EmissionSplit)]
pub struct Split {
    pub kind: SplitKind,
    pub test_share: f64,
    /// Of all the data; it comes out of training.
    pub validation_share: f64,
    /// For `by_dataset` and `by_layer`: a piece is this many windows long.
    pub piece_windows: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = EmissionSplitKind)]
pub enum SplitKind {
    /// Whole layers: the lowest train, the next validate, the highest test. With fewer than three
    /// layers, as `fixed`.
    Forward,
    /// The first sections of each part train, and its last test.
    Fixed,
    /// Random pieces of the whole dataset.
    ByDataset,
    /// Random pieces of each layer.
    ByLayer,
    /// Random whole parts.
    ByPart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Set {
    Train,
    Validation,
    Test,
}

pub struct Partition {
    /// For each row of the series.
    pub sets: Vec<Set>,
    /// For each set, the last rows of its windows.
    pub ends: [Vec<usize>; 3],
}

impl Partition {
    pub fn ends_of(&self, set: Set) -> &[usize] {
        &self.ends[set as usize]
    }

    /// The windows on which choices are made: those for validation, or without any those for training.
    pub fn calibration_ends(&self) -> &[usize] {
        let validation = self.ends_of(Set::Validation);
        if validation.is_empty() {
            self.ends_of(Set::Train)
        } else {
            validation
        }
    }

    /// The layers that have sections, and whose sets pass `test`.
    pub fn spans<'a>(
        &self,
        series: &'a Series<'a>,
        test: impl Fn(&[Set]) -> bool,
    ) -> Vec<&'a Span<'a>> {
        series
            .spans
            .iter()
            .filter(|span| !span.rows.is_empty() && test(&self.sets[span.rows.clone()]))
            .collect()
    }
}

impl Split {
    pub(super) fn check(&self) -> Result<()> {
        within("split.test_share", self.test_share, 0.01..=0.8)?;
        within("split.validation_share", self.validation_share, 0.0..=0.5)?;
        within("split.piece_windows", self.piece_windows, 2..=10_000)?;
        require(
            self.test_share + self.validation_share <= 0.9,
            "split",
            "must leave a tenth to train on",
        )
    }

    pub(super) fn apply(
        &self,
        series: &Series<'_>,
        encoding: &Encoding,
        random: &mut Random,
    ) -> Result<Partition> {
        let window = encoding.window;
        let mut sets = vec![Set::Train; series.rows.len()];
        let parts: Vec<_> = series
            .spans
            .chunk_by(|a, b| a.first_span == b.first_span)
            .collect();
        let rows_of = |part: &&[Span<'_>]| part[0].rows.start..part[part.len() - 1].rows.end;
        let pieces = |rows: Range<usize>| {
            rows.clone()
                .step_by(self.piece_windows * window)
                .map(|start| start..rows.end.min(start + self.piece_windows * window))
                .collect()
        };
        let mut deal = |mut pieces: Vec<Range<usize>>, by_chance: bool| {
            pieces.shuffle(random);
            // A layer has few pieces, so rounding the same way in each would skew the shares.
            let (count, offset) = (pieces.len(), random.random::<f64>());
            for (rank, piece) in pieces.into_iter().enumerate() {
                sets[piece].fill(if by_chance {
                    self.at((rank as f64 + offset) / count as f64)
                } else {
                    self.of_rank(rank, count)
                });
            }
        };
        match self.kind {
            SplitKind::ByDataset => deal(pieces(0..series.rows.len()), true),
            SplitKind::ByLayer => series
                .spans
                .iter()
                .for_each(|span| deal(pieces(span.rows.clone()), true)),
            SplitKind::ByPart => deal(parts.iter().map(rows_of).collect(), false),
            SplitKind::Forward | SplitKind::Fixed => {
                let layers = Vec::from_iter(
                    series
                        .spans
                        .iter()
                        .map(|span| span.layer.layer)
                        .collect::<BTreeSet<_>>(),
                );
                if self.kind == SplitKind::Forward && layers.len() >= 3 {
                    for span in &series.spans {
                        sets[span.rows.clone()].fill(self.of_rank(
                            layers.partition_point(|&layer| layer < span.layer.layer),
                            layers.len(),
                        ));
                    }
                } else {
                    parts.iter().map(rows_of).for_each(|rows| {
                        rows.clone().for_each(|row| {
                            sets[row] = self.at((row - rows.start) as f64 / rows.len() as f64)
                        })
                    });
                }
            }
        }

        let mut ends = [Vec::new(), Vec::new(), Vec::new()];
        for rows in parts.iter().map(rows_of) {
            let mut start = rows.start;
            for run in sets[rows].chunk_by(|a, b| a == b) {
                ends[run[0] as usize]
                    .extend(encoding.window_ends(&series.rows, start..start + run.len()));
                start += run.len();
            }
        }
        if ends[0].len() < 10 || ends[2].is_empty() {
            let detail = format!(
                "{} sections leave too few windows of {window} to train and test on; add data, or shorten the window",
                sets.len()
            );
            return Err(Code::UnfitData.because(detail).in_field("split"));
        }
        Ok(Partition { sets, ends })
    }

    /// The set at `place` of the way from 0 to 1.
    fn at(&self, place: f64) -> Set {
        match 1.0 - place {
            left if left <= self.test_share => Set::Test,
            left if left <= self.test_share + self.validation_share => Set::Validation,
            _ => Set::Train,
        }
    }

    /// The set of the `rank`-th of `count` whole things. A set that is wanted gets at least one.
    fn of_rank(&self, rank: usize, count: usize) -> Set {
        let size =
            |share: f64| ((share * count as f64).round() as usize).max(usize::from(share > 0.0));
        match count - rank {
            _ if rank == 0 => Set::Train,
            left if left <= size(self.test_share) => Set::Test,
            left if left <= size(self.test_share) + size(self.validation_share) => Set::Validation,
            _ => Set::Train,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::emission::parts::Part;
    use crate::emission::{Build, Features, LayerSections, Section};

    #[test]
    fn no_window_crosses_a_part_or_a_set() {
        let parts: Vec<Part> = (0..10)
            .map(|part: u8| Part {
                part: part.to_string(),
                parameters: Default::default(),
            })
            .collect();
        let layer = |part: &Part, layer| LayerSections {
            part: part.part.clone(),
            layer,
            sections: vec![Section::default(); 130],
            end: None,
        };
        let builds = [Build {
            layers: parts
                .iter()
                .flat_map(|part| (1..=20).map(|number| layer(part, number)))
                .collect(),
            parts,
            episodes: None,
        }];
        let series = Series::new(&builds, false, &Default::default());
        let encoding = Encoding::new(10, Features::All, false, false, false);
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
            let Partition { sets, ends } = split
                .apply(&series, &encoding, &mut crate::learn::random(1, &[]))
                .unwrap();
            for (set, ends) in [Set::Train, Set::Validation, Set::Test]
                .into_iter()
                .zip(&ends)
            {
                assert!(
                    !ends.is_empty()
                        && ends.iter().all(|&end| (end - 9) / 2600 == (end + 1) / 2600
                            && sets[end - 9..=end + 1] == [set; 11]),
                    "{kind:?}"
                );
            }
            let tested =
                sets.iter().filter(|&&set| set == Set::Test).count() as f64 / sets.len() as f64;
            assert!((tested - 0.2).abs() < 0.02, "{kind:?}: {tested}");
            assert!(
                kind != SplitKind::Forward
                    || ends[2].iter().all(|&end| series.rows[end].layer > 16.0)
            );
        }
    }
}
