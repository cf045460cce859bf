//! Finding the frames that a row of a label table could mean.

use std::collections::{BTreeSet, HashMap};
use std::slice;

use super::LabelRow;
use super::folders::UploadPaths;
use super::names::{frame_number, position_in_name, without_extension};
use crate::error::{Error, Result};
use crate::formats::unreadable;

/// The times in file names are rounded to a tenth of a second, so they can be off by half of that.
const TIME_TOLERANCE_S: f64 = 0.051;

/// The frames that a row could mean.
#[derive(Clone, Copy, Default)]
pub struct Candidates<'a> {
    pub frames: &'a [usize],
    /// How many components of the row's path they have. It is 0 for a number or a time.
    pub depth: usize,
}

/// The ways in which a row can name a frame, from the most exact to the least.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    /// The file name with any number of its nearest folders, in lower case.
    Path(String),
    /// The same without the extension.
    Stem(String),
    /// The number that ends the name.
    Number(u64),
}

struct TimedFrame {
    frame: usize,
    time_s: f64,
}

/// Looks up frames, as indices into the list of their names.
pub struct FrameIndex {
    by_key: HashMap<Key, Vec<usize>>,
    /// The frames whose names hold a time, sorted by it.
    by_time: Vec<TimedFrame>,
}

impl FrameIndex {
    pub fn new(names: &[&str], upload_paths: &UploadPaths) -> Self {
        let mut by_key: HashMap<Key, Vec<usize>> = HashMap::new();
        let mut by_time = Vec::new();
        for (frame, name) in names.iter().enumerate() {
            let mut add_key = |key| {
                let frames = by_key.entry(key).or_default();
                if frames.last() != Some(&frame) {
                    frames.push(frame);
                }
            };

            // With `./`, a row can name a frame without a folder apart from its namesakes in one.
            let mut paths = vec![format!("./{name}")];
            if let Some(path) = upload_paths.frames.get(&frame) {
                let file_name = path.rsplit('/').next().unwrap_or_default();
                paths.extend([path.clone(), format!("./{file_name}")]);
            }
            for path in paths {
                for tail in tails(&path.to_lowercase()) {
                    add_key(Key::Path(tail.into()));
                    add_key(Key::Stem(without_extension(tail).into()));
                }
            }
            if let Some(number) = frame_number(name) {
                add_key(Key::Number(number));
            }
            if let Some(time_s) = position_in_name(name).time_s {
                by_time.push(TimedFrame { frame, time_s });
            }
        }
        by_time.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
        Self { by_key, by_time }
    }

    /// Returns the frames that fit `row` by the most exact key that any frame fits.
    ///
    /// If the row gives a number that no name ends in, its time is used instead.
    pub fn candidates(&self, row: &LabelRow) -> Candidates<'_> {
        self.find_by_name(&row.frame).unwrap_or_else(|| Candidates {
            frames: self.find_by_number(row),
            depth: 0,
        })
    }

    /// Refuses `rows` that count the frames from 0 where their names count from 1, or the reverse.
    /// Each label would go to a neighbour of its frame.
    pub fn check_counting(&self, rows: &[LabelRow]) -> Result<()> {
        let in_rows: BTreeSet<u64> = rows
            .iter()
            .filter_map(|row| parse_whole_number(&row.frame))
            .collect();
        let number_in = |key: &Key| match key {
            Key::Number(number) => Some(*number),
            Key::Path(_) | Key::Stem(_) => None,
        };
        let in_names: BTreeSet<u64> = self.by_key.keys().filter_map(number_in).collect();

        let Some(&last_row) = in_rows.last() else {
            return Ok(());
        };
        let Some(&last_name) = in_names.last() else {
            return Ok(());
        };
        // Different starts are not enough: the table or the dataset may only lack the first frame.
        match (in_rows.first(), in_names.first()) {
            (Some(0), Some(1)) if last_row < last_name => Err(counting_error(0, 1)),
            (Some(1), Some(0)) if last_row - 1 == last_name => Err(counting_error(1, 0)),
            _ => Ok(()),
        }
    }

    fn find_by_number(&self, row: &LabelRow) -> &[usize] {
        let Some(number) = parse_whole_number(&row.frame) else {
            return &[];
        };
        if let Some(frames) = self.by_key.get(&Key::Number(number)) {
            return frames;
        }
        match row
            .position
            .time_s
            .and_then(|time_s| self.find_by_time(time_s))
        {
            Some(timed) => slice::from_ref(&timed.frame),
            None => &[],
        }
    }

    /// Tries the whole path, and then the path with fewer and fewer leading folders.
    fn find_by_name(&self, name: &str) -> Option<Candidates<'_>> {
        let path = name.to_lowercase().replace('\\', "/");
        tails(&path).find_map(|tail| {
            let by_stem = || self.by_key.get(&Key::Stem(without_extension(tail).into()));
            let frames = self.by_key.get(&Key::Path(tail.into())).or_else(by_stem)?;
            let depth = tail.split('/').count();
            Some(Candidates { frames, depth })
        })
    }

    /// Returns the frame that is nearest in time, if it lies within the tolerance.
    fn find_by_time(&self, time_s: f64) -> Option<&TimedFrame> {
        let frames = &self.by_time;
        let next = frames.partition_point(|frame| frame.time_s < time_s);
        let neighbours = &frames[next.saturating_sub(1)..frames.len().min(next + 1)];

        let distance = |frame: &TimedFrame| (frame.time_s - time_s).abs();
        let nearest = neighbours
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)));
        nearest.filter(|frame| distance(frame) <= TIME_TOLERANCE_S)
    }
}

/// The error for a table whose numbers start at `first_row`, while the frames' start at `first_name`.
pub(super) fn counting_error(first_row: u64, first_name: u64) -> Error {
    let detail = format!(
        "the table counts the frames from {first_row}, but their names count from {first_name}; \
         number them alike, or write the files' names"
    );
    unreadable(detail).in_field("frame")
}

/// `a/b/c`, `b/c` and `c`.
fn tails(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |tail| Some(tail.split_once('/')?.1))
}

/// Parses a number such as `538`. Spreadsheets turn that into `538.0` or `538,0`, which count too.
fn parse_whole_number(text: &str) -> Option<u64> {
    let digits = match text.split_once(['.', ',']) {
        Some((whole, decimals)) if decimals.bytes().all(|digit| digit == b'0') => whole,
        _ => text,
    };
    digits.parse().ok()
}
