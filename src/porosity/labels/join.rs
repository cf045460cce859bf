//! Giving each frame its row of the label table.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::LabelRow;
use super::names::{frame_number, position_in_name, stem};
use crate::error::{Result, within};
use crate::formats::warnings::ImportWarnings;
use crate::formats::{excerpt, unreadable};
use crate::limits;
use crate::porosity::{Label, Position};

/// What is known of a frame beside its pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Described)]
pub struct FrameAnnotation {
    pub label: Option<Label>,
    pub pore_size_mm: Option<f64>,
    #[serde(flatten)]
    pub position: Position,
}

impl FrameAnnotation {
    /// This description, with its gaps filled from `older`. A label comes with its pore size.
    pub fn or(self, older: Self) -> Self {
        Self {
            position: self.position.or(older.position),
            ..if self.label.is_some() { self } else { older }
        }
    }

    /// With another label. A frame that stays porous keeps its pore's size unless one is given.
    pub fn relabelled(self, label: Option<Label>, pore_size_mm: Option<f64>) -> Result<Self> {
        within(
            "pore_size_mm",
            pore_size_mm.unwrap_or(0.0),
            0.0..=limits::PORE_MM,
        )?;
        let kept_size = self.pore_size_mm.filter(|_| label == Some(Label::Bad));
        Ok(Self {
            label,
            pore_size_mm: pore_size_mm.or(kept_size),
            ..self
        })
    }
}

#[derive(Debug, Default)]
pub struct Joined {
    /// For each frame, its row's values, if it has a row.
    pub frames: Vec<Option<FrameAnnotation>>,
    pub labels_without_frame: ImportWarnings,
    pub duplicates: ImportWarnings,
    pub contradictions: ImportWarnings,
}

pub fn join(names: &[&str], rows: &[LabelRow]) -> Result<Joined> {
    let index = Index::of(names);
    let mut joined = Joined {
        frames: vec![None; names.len()],
        ..Joined::default()
    };
    let mut first_rows: HashMap<usize, &LabelRow> = HashMap::new();
    for row in rows {
        let frame = match index.find(row) {
            [] => {
                joined
                    .labels_without_frame
                    .warn(format!("line {}: {}", row.line, row.frame));
                continue;
            }
            &[frame] => frame,
            &[a, b, ..] => {
                let detail = format!(
                    "{} fits both {} and {}; name the file in full",
                    excerpt(&row.frame),
                    names[a],
                    names[b]
                );
                return Err(unreadable(detail).at_line(row.line));
            }
        };
        let (name, first) = (names[frame], *first_rows.entry(frame).or_insert(row));
        let described = joined.frames[frame].get_or_insert(FrameAnnotation {
            label: row.label,
            pore_size_mm: row.pore_size_mm,
            position: row.position,
        });
        if first.label != row.label {
            described.label = None;
            joined.contradictions.warn(format!(
                "{name} has different labels on lines {} and {}; neither is used",
                first.line, row.line
            ));
        } else if first.line != row.line {
            joined.duplicates.warn(format!(
                "{name} is listed on lines {} and {}",
                first.line, row.line
            ));
        } else if let (Some(Label::Good), Some(size)) =
            (row.label, row.pore_size_mm.filter(|&size| size > 0.0))
        {
            joined.contradictions.warn(format!(
                "{name} is labelled good but has a pore of {size:.2} mm on line {}; the label is kept",
                row.line
            ));
        }
    }
    Ok(joined)
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Path(String),
    Stem(String),
    Number(u64),
}

struct Index {
    by_key: HashMap<Key, Vec<usize>>,
    /// Frames whose names tell their time, in order of it.
    times: Vec<f64>,
    timed: Vec<usize>,
}

impl Index {
    fn of(names: &[&str]) -> Self {
        let mut by_key: HashMap<Key, Vec<usize>> = HashMap::new();
        for (frame, name) in names.iter().enumerate() {
            for key in [Key::Path(name.to_lowercase()), Key::Stem(stem(name))]
                .into_iter()
                .chain(frame_number(name).map(Key::Number))
            {
                by_key.entry(key).or_default().push(frame);
            }
        }
        let mut timed: Vec<_> = names
            .iter()
            .enumerate()
            .filter_map(|(frame, name)| Some((position_in_name(name).time_s?, frame)))
            .collect();
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (times, timed) = timed.into_iter().unzip();
        Self {
            by_key,
            times,
            timed,
        }
    }

    /// The frames that `row` could mean, by the most exact key that any has.
    fn find(&self, row: &LabelRow) -> &[usize] {
        let path = row.frame.to_lowercase().replace('\\', "/");
        // Spreadsheets turn 538 into 538.0.
        let whole = row
            .frame
            .split_once(['.', ','])
            .filter(|(_, decimals)| decimals.bytes().all(|digit| digit == b'0'));
        let number = whole
            .map_or(row.frame.as_str(), |(whole, _)| whole)
            .parse()
            .ok();
        let paths = path
            .match_indices('/')
            .map(|(at, _)| Key::Path(path[at + 1..].into()));
        let mut keys = [Key::Path(path.clone())]
            .into_iter()
            .chain(paths)
            .chain([Key::Stem(stem(&path))])
            .chain(number.map(Key::Number));
        match keys.find_map(|key| self.by_key.get(&key)) {
            Some(frames) => frames,
            None => number
                .and(row.position.time_s)
                .map_or(&[], |time| self.at(time)),
        }
    }

    /// The frame nearest to `time`, within the tenth of a second to which names are rounded.
    fn at(&self, time: f64) -> &[usize] {
        let after = self.times.partition_point(|&other| other < time);
        let gap = |&i: &usize| (self.times[i] - time).abs();
        let nearest = (after.saturating_sub(1)..self.times.len().min(after + 1))
            .min_by(|a, b| gap(a).total_cmp(&gap(b)));
        nearest
            .filter(|i| gap(i) <= 0.051)
            .map_or(&[], |i| &self.timed[i..=i])
    }
}
