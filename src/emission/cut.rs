//! From one file's readings to its parts' sections.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Section;
use super::clean::{Cleaner, Fate};
use super::readings::Block;
use crate::error::{Result, require, within};

/// How a dataset's readings become sections.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cutting {
    /// A layer's last readings, too few for a section, are dropped and counted.
    pub section_readings: u32,
    /// Clockwise.
    pub rotation_deg: f64,
    /// Overrides the files' headers.
    pub bits_per_mm: Option<f64>,
    pub sample_rate_hz: f64,
    /// Whether to drop the readings taken with the beam off.
    pub clean: bool,
    /// If any are given, readings outside all of them are dropped.
    pub keep: Vec<Rectangle>,
    pub exclude: Vec<Rectangle>,
}

impl Default for Cutting {
    fn default() -> Self {
        Self {
            section_readings: 1250,
            rotation_deg: 0.0,
            bits_per_mm: None,
            sample_rate_hz: 1e5,
            clean: true,
            keep: Vec::new(),
            exclude: Vec::new(),
        }
    }
}

/// On the plate, before rotation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rectangle {
    pub left_mm: f32,
    pub bottom_mm: f32,
    pub right_mm: f32,
    pub top_mm: f32,
}

impl Rectangle {
    pub fn point(x: f32, y: f32) -> Self {
        Self { left_mm: x, bottom_mm: y, right_mm: x, top_mm: y }
    }

    /// 0 inside.
    pub fn distance(&self, x: f32, y: f32) -> f32 {
        let outside = |low: f32, at: f32, high: f32| (low - at).max(at - high).max(0.0);
        (outside(self.left_mm, x, self.right_mm).powi(2) + outside(self.bottom_mm, y, self.top_mm).powi(2))
            .sqrt()
    }
}

impl Cutting {
    pub fn check(&self) -> Result<()> {
        within("section_readings", self.section_readings, 20..=100_000)?;
        within("rotation_deg", self.rotation_deg, -360.0..=360.0)?;
        within("bits_per_mm", self.bits_per_mm.unwrap_or(1.0), 1e-3..=1e7)?;
        within("sample_rate_hz", self.sample_rate_hz, 1.0..=1e8)?;
        [("keep", &self.keep), ("exclude", &self.exclude)].into_iter().try_for_each(|(field, all)| {
            let are_proper =
                all.iter().all(|area| area.left_mm < area.right_mm && area.bottom_mm < area.top_mm);
            require(
                are_proper && all.len() <= 100,
                field,
                "takes at most 100 rectangles, each with left below right and bottom below top",
            )
        })
    }

    fn allows(&self, x: f32, y: f32) -> bool {
        let within = |areas: &[Rectangle]| areas.iter().any(|area| area.distance(x, y) == 0.0);
        (self.keep.is_empty() || within(&self.keep)) && !within(&self.exclude)
    }
}

/// What became of readings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub readings: u64,
    pub in_sections: u64,
    pub parked: u64,
    pub turning: u64,
    /// Jumping, or running into or out of a line, with the beam off.
    pub travelling: u64,
    /// Off according to the machine's status column.
    pub flagged: u64,
    /// By the manual regions.
    pub excluded: u64,
    /// At the end of a layer, too few for a section.
    pub remainder: u64,
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |a, b| Self {
            readings: a.readings + b.readings,
            in_sections: a.in_sections + b.in_sections,
            parked: a.parked + b.parked,
            turning: a.turning + b.turning,
            travelling: a.travelling + b.travelling,
            flagged: a.flagged + b.flagged,
            excluded: a.excluded + b.excluded,
            remainder: a.remainder + b.remainder,
        })
    }
}

/// Cleans and cuts one file. Between two pushes it can be stored and taken up elsewhere.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pipeline {
    cleaner: Cleaner,
    cutter: Cutter,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Cutter {
    cutting: Cutting,
    bits_per_mm: f64,
    /// Where the file's parts stand. Empty for a file of one part.
    footprints: Vec<Rectangle>,
    /// For each part, its unfinished section and the number of that one's first reading.
    open: Vec<(Block, u64)>,
    /// Where the last kept reading lay, and its part.
    last: Option<(f32, f32, usize)>,
    tally: Tally,
}

/// Takes each run of kept readings, as [`super::clean::Verdicts`] does, and its part.
pub type Watcher<'a> = &'a mut dyn FnMut(&Block, Range<usize>, u64, usize);

impl Pipeline {
    pub fn new(cutting: &Cutting, bits_per_mm: f64, footprints: Vec<Rectangle>) -> Self {
        let open = vec![Default::default(); footprints.len().max(1)];
        let cutter = Cutter {
            cutting: cutting.clone(),
            bits_per_mm,
            footprints,
            open,
            last: None,
            tally: Tally::default(),
        };
        Self { cleaner: Cleaner::default(), cutter }
    }

    /// The sections that `block` completes, each with its part's place among the footprints.
    pub fn push(&mut self, block: &Block, ended: bool) -> Vec<(usize, Section)> {
        self.push_watched(block, ended, &mut |_, _, _, _| {})
    }

    pub fn push_watched(
        &mut self,
        block: &Block,
        ended: bool,
        watcher: Watcher<'_>,
    ) -> Vec<(usize, Section)> {
        let (cutter, mut sections) = (&mut self.cutter, Vec::new());
        let (before, cleans) = (cutter.tally.readings, cutter.cutting.clean);
        cutter.tally.readings += block.len() as u64;
        let mut take = |block: &Block, range: Range<usize>, first: u64, fate| {
            let count = match fate {
                Fate::Kept => return cutter.sort(block, range, first, watcher, &mut sections),
                Fate::Parked => &mut cutter.tally.parked,
                Fate::Turning => &mut cutter.tally.turning,
                Fate::Travelling => &mut cutter.tally.travelling,
                Fate::Flagged => &mut cutter.tally.flagged,
            };
            *count += range.len() as u64;
        };
        if cleans {
            self.cleaner.push(block, ended, &mut take);
        } else {
            take(block, 0..block.len(), before, Fate::Kept);
        }
        if ended {
            self.cutter.tally.remainder = self.cutter.open.iter().map(|open| open.0.len() as u64).sum();
        }
        sections
    }

    pub fn tally(&self) -> Tally {
        self.cutter.tally
    }
}

impl Cutter {
    /// Gives beam-on readings to their parts, or drops them by the manual regions.
    fn sort(
        &mut self,
        block: &Block,
        range: Range<usize>,
        first: u64,
        watcher: Watcher<'_>,
        sections: &mut Vec<(usize, Section)>,
    ) {
        let is_plain =
            self.footprints.is_empty() && self.cutting.keep.is_empty() && self.cutting.exclude.is_empty();
        let parts: Vec<Option<usize>> = if is_plain {
            Vec::new()
        } else {
            range.clone().map(|i| self.part_at(block.x[i], block.y[i])).collect()
        };
        let runs = parts
            .chunk_by(|a, b| a == b)
            .map(|run| (run[0], run.len()))
            .chain(is_plain.then_some((Some(0), range.len())));
        let mut start = range.start;
        for (part, length) in runs {
            match part {
                Some(part) => {
                    watcher(block, start..start + length, first, part);
                    self.cut(block, start..start + length, first, part, sections);
                }
                None => self.tally.excluded += length as u64,
            }
            start += length;
        }
    }

    fn part_at(&mut self, x: f32, y: f32) -> Option<usize> {
        let (x, y) = (x / self.bits_per_mm as f32, y / self.bits_per_mm as f32);
        let nearest = || {
            self.footprints
                .iter()
                .map(|area| area.distance(x, y))
                .enumerate()
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .map_or(0, |nearest| nearest.0)
        };
        // The beam stays on its part until it leaps.
        let part = self
            .last
            .filter(|last| (last.0 - x).abs() + (last.1 - y).abs() < 0.5)
            .map_or_else(nearest, |last| last.2);
        self.last = Some((x, y, part));
        self.cutting.allows(x, y).then_some(part)
    }

    fn cut(
        &mut self,
        block: &Block,
        mut range: Range<usize>,
        first: u64,
        part: usize,
        sections: &mut Vec<(usize, Section)>,
    ) {
        let (size, (open, opened)) = (self.cutting.section_readings as usize, &mut self.open[part]);
        while !range.is_empty() {
            if open.is_empty() {
                *opened = first + range.start as u64;
            }
            let end = range.end.min(range.start + size - open.len());
            open.extend(block, range.start..end);
            if open.len() == size {
                sections.push((
                    part,
                    Section::of(
                        open,
                        (*opened, first + end as u64 - 1),
                        self.bits_per_mm,
                        self.cutting.rotation_deg,
                    ),
                ));
                self.tally.in_sections += size as u64;
                open.skip(size);
            }
            range.start = end;
        }
    }
}
