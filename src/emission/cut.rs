//! From one file's readings to its parts' sections.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::clean::{Cleaner, DarkStarts, Fate};
use super::readings::Block;
use super::{Cutting, LayerEnd, Rectangle, Section, Tally};

/// Below this rate, a turn between two lines has too few readings to be seen in the scanner's motion.
const LEAST_MOTION_RATE_HZ: f64 = 10_000.0;

/// Cleans and cuts one file. Between two pushes it can be stored and taken up elsewhere.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pipeline {
    cleaner: Cleaner,
    /// Takes the cleaner's place for readings that show no motion and have no status.
    dark_starts: Option<DarkStarts>,
    cutter: Cutter,
    /// Measured only while `dark_starts` cleans, since the cleaner itself drops most readings at a wrong rate.
    #[serde(default)]
    path: Path,
}

/// How far the scanner has moved, in so many steps from one reading to the next.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Path {
    steps: u64,
    bits: f64,
}

impl Path {
    fn extend(&mut self, block: &Block) {
        for (x, y) in block.x.windows(2).zip(block.y.windows(2)) {
            self.steps += 1;
            self.bits += f64::from((x[1] - x[0]).hypot(y[1] - y[0]));
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Cutter {
    cutting: Cutting,
    bits_per_mm: f64,
    /// Where the file's parts stand. Empty for a file of one part.
    footprints: Vec<Rectangle>,
    /// One for each part.
    open: Vec<OpenSection>,
    /// Where the last kept reading lay, and its part.
    last: Option<(f32, f32, usize)>,
    /// The readings since the last section for which the scanner moved and nothing shone.
    unlit: u64,
    /// The readings since then that were the dark starts of tracks.
    dark: u64,
    tally: Tally,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct OpenSection {
    readings: Block,
    first_reading: u64,
    /// The most unlit readings that have come between two of this part's sections.
    longest_unlit: u64,
}

/// Takes each run of kept readings, as [`super::clean::Verdicts`] does, and its part.
pub type Watcher<'a> = &'a mut dyn FnMut(&Block, Range<usize>, u64, usize);

impl Pipeline {
    /// `bits_per_mm` is `None` for readings without positions.
    pub fn new(cutting: &Cutting, bits_per_mm: Option<f64>, footprints: Vec<Rectangle>) -> Self {
        let shows_motion = bits_per_mm.is_some() && cutting.sample_rate_hz >= LEAST_MOTION_RATE_HZ;
        let cutter = Cutter {
            cutting: cutting.clone(),
            bits_per_mm: bits_per_mm.unwrap_or(1.0),
            open: vec![OpenSection::default(); footprints.len().max(1)],
            footprints,
            last: None,
            unlit: 0,
            dark: 0,
            tally: Tally::default(),
        };
        Self {
            cleaner: Cleaner::default(),
            dark_starts: (!shows_motion).then(|| DarkStarts::new(cutting.sample_rate_hz)),
            cutter,
            path: Path::default(),
        }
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
        let cutter = &mut self.cutter;
        let first_reading = cutter.tally.readings;
        let cleans = cutter.cutting.clean;
        cutter.tally.readings += block.len() as u64;
        let mut sections = Vec::new();
        let mut take = |block: &Block, range: Range<usize>, first: u64, fate| match fate {
            Fate::Kept => cutter.sort(block, range, first, watcher, &mut sections),
            _ => cutter.discard(range.len() as u64, fate),
        };
        match &mut self.dark_starts {
            _ if !cleans => take(block, 0..block.len(), first_reading, Fate::Kept),
            Some(dark_starts) if block.status.is_empty() => {
                self.path.extend(block);
                dark_starts.push(block, ended, &mut take);
            }
            _ => self.cleaner.push(block, ended, &mut take),
        }
        if ended {
            self.cutter.finish();
        }
        sections
    }

    pub fn tally(&self) -> Tally {
        self.cutter.tally
    }

    /// The scanner's mean speed at the given sample rate, if that rate is too low for cleaning by motion.
    pub(super) fn uncleaned_speed_mm_s(&self) -> Option<f64> {
        let Path { steps, bits } = self.path;
        let seconds = steps as f64 / self.cutter.cutting.sample_rate_hz;
        (bits > 0.0).then(|| bits / self.cutter.bits_per_mm / seconds)
    }

    /// How the layer of the part at this place among the footprints ended.
    pub fn layer_end(&self, part: usize) -> LayerEnd {
        let open = &self.cutter.open[part];
        let in_sections =
            |readings: u64| readings as f32 / self.cutter.cutting.section_readings as f32;
        LayerEnd {
            remainder: in_sections(open.readings.len() as u64),
            longest_unlit: in_sections(open.longest_unlit),
        }
    }

    /// Whether the pipeline was made for readings like those of `block`: with positions, or without.
    pub(super) fn can_take(&self, block: &Block) -> bool {
        let needs_positions = self.dark_starts.is_none() || !self.cutter.is_plain();
        !needs_positions || block.x.len() == block.len()
    }
}

impl Cutter {
    /// Whether every kept reading goes to the one part, wherever it lies.
    fn is_plain(&self) -> bool {
        self.footprints.is_empty()
            && self.cutting.keep.is_empty()
            && self.cutting.exclude.is_empty()
    }

    fn discard(&mut self, count: u64, fate: Fate) {
        self.tally.count_dropped(fate, count);
        match fate {
            Fate::Turning | Fate::Travelling => self.unlit += count,
            Fate::Dark => self.dark += count,
            Fate::Kept | Fate::Parked | Fate::Flagged => {}
        }
    }

    fn finish(&mut self) {
        self.tally.remainder = self
            .open
            .iter()
            .map(|open| open.readings.len() as u64)
            .sum();
        let last_part = self.last.map_or(0, |(_, _, part)| part);
        let open = &mut self.open[last_part];
        open.longest_unlit = open.longest_unlit.max(self.unlit);
    }

    /// Gives beam-on readings to their parts, or drops them by the manual regions.
    fn sort(
        &mut self,
        block: &Block,
        range: Range<usize>,
        first: u64,
        watcher: Watcher<'_>,
        sections: &mut Vec<(usize, Section)>,
    ) {
        let is_plain = self.is_plain();
        let parts: Vec<Option<usize>> = if is_plain {
            Vec::new()
        } else {
            range
                .clone()
                .map(|i| self.part_at(block.x[i], block.y[i]))
                .collect()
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
                None => {
                    self.tally.excluded += length as u64;
                    self.unlit = 0;
                }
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
        let size = self.cutting.section_readings as usize;
        let open = &mut self.open[part];
        while !range.is_empty() {
            if open.readings.is_empty() {
                open.first_reading = first + range.start as u64;
            }
            let end = range.end.min(range.start + size - open.readings.len());
            open.readings.extend(block, range.start..end);
            if open.readings.len() == size {
                let numbers = open.first_reading..=first + end as u64 - 1;
                let section = Section::of(
                    &open.readings,
                    numbers,
                    self.bits_per_mm,
                    self.cutting.rotation_deg,
                );
                let dark = std::mem::take(&mut self.dark) as f32 / size as f32;
                sections.push((part, Section { dark, ..section }));
                self.tally.in_sections += size as u64;
                open.readings.skip(size);
                open.longest_unlit = open.longest_unlit.max(std::mem::take(&mut self.unlit));
            }
            range.start = end;
        }
    }
}
