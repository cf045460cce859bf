//! Assigning cleaned readings to their parts, and cutting each part's readings into sections.

use std::mem;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::emission::clean::Fate;
use crate::emission::readings::Block;
use crate::emission::{Cutting, LayerEnd, ReadingCounts, Rectangle, Section};

/// The beam stays on its part until it jumps at least this far, by Manhattan distance.
const MIN_JUMP_MM: f32 = 0.5;

/// Receives each run of consecutive kept readings of one part, in the order of the file.
///
/// The arguments are a block, the run's range in that block, the number of the block's first
/// reading in the file, and the part's index among the footprints.
pub type KeptSink<'a> = &'a mut dyn FnMut(&Block, Range<usize>, u64, usize);

/// Some consecutive readings of a block.
pub struct ReadingRun<'a> {
    pub block: &'a Block,
    pub range: Range<usize>,
    /// The number in the file of the block's first reading.
    pub first_reading: u64,
}

/// Cuts one file's readings into sections, and counts those that end up in none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cutter {
    pub cutting: Cutting,
    pub bits_per_mm: f64,
    /// Where the file's parts stand. Empty for a file of one part.
    footprints: Vec<Rectangle>,
    /// For each part, the section that is being filled.
    open: Vec<OpenSection>,
    /// The last beam-on reading. It is tracked only if positions are needed.
    last: Option<BeamPosition>,
    /// The readings since the last section for which the scanner moved with the beam off.
    unlit: u64,
    /// The readings since the last section that were the dark starts of tracks.
    dark: u64,
    pub tally: ReadingCounts,
}

/// The readings of one part that do not fill a section yet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct OpenSection {
    readings: Block,
    /// The number in the file of the first of them.
    first_reading: u64,
    /// The most unlit readings that have come between two of this part's sections.
    longest_unlit: u64,
}

/// Where the beam was, and on which part. It is stored as an array.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "(f32, f32, usize)", into = "(f32, f32, usize)")]
struct BeamPosition {
    x_mm: f32,
    y_mm: f32,
    part: usize,
}

impl From<(f32, f32, usize)> for BeamPosition {
    fn from((x_mm, y_mm, part): (f32, f32, usize)) -> Self {
        Self { x_mm, y_mm, part }
    }
}

impl From<BeamPosition> for (f32, f32, usize) {
    fn from(position: BeamPosition) -> Self {
        (position.x_mm, position.y_mm, position.part)
    }
}

impl Cutter {
    pub fn new(cutting: &Cutting, bits_per_mm: f64, footprints: Vec<Rectangle>) -> Self {
        let part_count = footprints.len().max(1);
        Self {
            cutting: cutting.clone(),
            bits_per_mm,
            footprints,
            open: vec![OpenSection::default(); part_count],
            last: None,
            unlit: 0,
            dark: 0,
            tally: ReadingCounts::default(),
        }
    }

    /// Whether a reading's position decides its part, or whether it is excluded.
    pub fn needs_positions(&self) -> bool {
        !self.footprints.is_empty() || self.cutting.has_regions()
    }

    /// Counts readings that cleaning dropped.
    pub fn discard(&mut self, count: u64, class: Fate) {
        self.tally.count_dropped(class, count);
        match class {
            Fate::Turning | Fate::Travelling => self.unlit += count,
            Fate::Dark => self.dark += count,
            Fate::Kept | Fate::Parked | Fate::Flagged => {}
        }
    }

    /// Gives beam-on readings to their parts, unless `keep` or `exclude` rules them out. Appends
    /// the sections that they complete to `sections`, each with the index of its part.
    pub fn keep(
        &mut self,
        run: ReadingRun<'_>,
        on_kept: KeptSink<'_>,
        sections: &mut Vec<(usize, Section)>,
    ) {
        if !self.needs_positions() {
            self.add_to_part(0, run, on_kept, sections);
            return;
        }

        let block = run.block;
        let indices = run.range.clone();
        let parts: Vec<Option<usize>> = indices
            .map(|i| self.follow_beam(block.x[i], block.y[i]))
            .collect();

        let mut start = run.range.start;
        for same_part in parts.chunk_by(|a, b| a == b) {
            let range = start..start + same_part.len();
            start = range.end;

            if let Some(part) = same_part[0] {
                self.add_to_part(part, ReadingRun { range, ..run }, on_kept, sections);
            } else {
                self.tally.excluded += range.len() as u64;
                self.unlit = 0;
            }
        }
    }

    /// Accounts for what follows the last section, once the file has ended.
    pub fn finish(&mut self) {
        let remainders = self.open.iter().map(|open| open.readings.len() as u64);
        self.tally.remainder = remainders.sum();

        let last_part = self.last.map_or(0, |last| last.part);
        let open = &mut self.open[last_part];
        open.longest_unlit = open.longest_unlit.max(self.unlit);
    }

    pub fn layer_end(&self, part: usize) -> LayerEnd {
        let open = &self.open[part];
        let section_readings = self.cutting.section_readings as f32;
        LayerEnd {
            remainder: open.readings.len() as f32 / section_readings,
            longest_unlit: open.longest_unlit as f32 / section_readings,
        }
    }

    /// Moves the beam to the next reading's position, and returns the index of the part there.
    /// `None` if the position is ruled out.
    fn follow_beam(&mut self, x_bits: f32, y_bits: f32) -> Option<usize> {
        let x_mm = x_bits / self.bits_per_mm as f32;
        let y_mm = y_bits / self.bits_per_mm as f32;

        let part = if let Some(last) = self.last
            && (last.x_mm - x_mm).abs() + (last.y_mm - y_mm).abs() < MIN_JUMP_MM
        {
            last.part
        } else {
            self.nearest_part(x_mm, y_mm)
        };
        self.last = Some(BeamPosition { x_mm, y_mm, part });

        if self.cutting.allows(x_mm, y_mm) {
            Some(part)
        } else {
            None
        }
    }

    fn nearest_part(&self, x_mm: f32, y_mm: f32) -> usize {
        let distances = self.footprints.iter().map(|area| area.distance(x_mm, y_mm));
        let nearest = distances
            .enumerate()
            .min_by(|(_, a), (_, b)| a.total_cmp(b));
        nearest.map_or(0, |(part, _)| part)
    }

    /// Appends `run` to the part's open section, and closes that each time it is full.
    fn add_to_part(
        &mut self,
        part: usize,
        run: ReadingRun<'_>,
        on_kept: KeptSink<'_>,
        sections: &mut Vec<(usize, Section)>,
    ) {
        on_kept(run.block, run.range.clone(), run.first_reading, part);

        let section_readings = self.cutting.section_readings as usize;
        let mut start = run.range.start;
        while start < run.range.end {
            let open = &mut self.open[part];
            if open.readings.is_empty() {
                open.first_reading = run.first_reading + start as u64;
            }

            let missing = section_readings - open.readings.len();
            let end = run.range.end.min(start + missing);
            open.readings.extend(run.block, start..end);

            if open.readings.len() == section_readings {
                let last_reading = run.first_reading + end as u64 - 1;
                sections.push((part, self.close_section(part, last_reading)));
            }
            start = end;
        }
    }

    /// Summarises the part's open section, which is full, and empties it.
    fn close_section(&mut self, part: usize, last_reading: u64) -> Section {
        let open = &mut self.open[part];
        let count = open.readings.len();
        let dark = mem::take(&mut self.dark);
        let unlit = mem::take(&mut self.unlit);

        let mut section = Section::summarise(
            &open.readings,
            open.first_reading..=last_reading,
            self.bits_per_mm,
            self.cutting.rotation_deg,
        );
        section.dark = dark as f32 / count as f32;

        self.tally.in_sections += count as u64;
        open.readings.skip(count);
        open.longest_unlit = open.longest_unlit.max(unlit);
        section
    }
}
