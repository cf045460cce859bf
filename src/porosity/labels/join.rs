//! Joining the rows of a label table to the frames that they name.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::LabelRow;
use super::index::FrameIndex;
use crate::error::{Result, within};
use crate::formats::warnings::ImportWarnings;
use crate::formats::{excerpt, unreadable};
use crate::limits;
use crate::porosity::{Label, Position};

/// What is known about a frame apart from its pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Described)]
pub struct FrameAnnotation {
    pub label: Option<Label>,
    pub pore_size_mm: Option<f64>,
    #[serde(flatten)]
    pub position: Position,
}

impl FrameAnnotation {
    /// Returns this annotation, with what is missing taken from `older`. The label and the pore
    /// size always come from the same one of the two.
    pub fn or(self, older: Self) -> Self {
        let labelled = if self.label.is_some() { self } else { older };
        Self {
            label: labelled.label,
            pore_size_mm: labelled.pore_size_mm,
            position: self.position.or(older.position),
        }
    }

    /// Returns this annotation with another label. A frame that is then porous keeps its pore
    /// size, unless a new one is given.
    pub fn relabelled(self, label: Option<Label>, pore_size_mm: Option<f64>) -> Result<Self> {
        if let Some(size) = pore_size_mm {
            within("pore_size_mm", size, 0.0..=limits::PORE_MM)?;
        }
        let pore_size_mm = match label {
            Some(Label::Bad) => pore_size_mm.or(self.pore_size_mm),
            Some(Label::Good) | None => pore_size_mm,
        };
        Ok(Self {
            label,
            pore_size_mm,
            ..self
        })
    }
}

/// The result of joining a label table to frames.
#[derive(Debug, Default)]
pub struct Joined {
    /// For each frame, the values of the first row that names it.
    pub frames: Vec<Option<FrameAnnotation>>,
    /// Rows that name none of the frames.
    pub labels_without_frame: ImportWarnings,
    /// Rows that repeat an earlier row's frame and label.
    pub duplicates: ImportWarnings,
    /// Rows that give a frame a second, different label, or give a good frame a pore.
    pub contradictions: ImportWarnings,
}

/// Joins `rows` to the frames with these file `names`. Fails if a row could mean several frames.
pub fn join(names: &[&str], rows: &[LabelRow]) -> Result<Joined> {
    let index = FrameIndex::new(names);
    let mut joined = Joined {
        frames: vec![None; names.len()],
        ..Joined::default()
    };
    let mut first_rows: HashMap<usize, &LabelRow> = HashMap::new();

    for row in rows {
        match *index.candidates(row) {
            [] => {
                let warning = format!("line {}: {}", row.line, row.frame);
                joined.labels_without_frame.warn(warning);
            }
            [frame] => {
                let first_row = *first_rows.entry(frame).or_insert(row);
                joined.add_row(frame, names[frame], row, first_row);
            }
            [first, second, ..] => {
                let detail = format!(
                    "{} fits both {} and {}; name the file in full",
                    excerpt(&row.frame),
                    names[first],
                    names[second]
                );
                return Err(unreadable(detail).at_line(row.line));
            }
        }
    }
    Ok(joined)
}

impl Joined {
    /// Applies `row` to a frame. `first_row` is the first row that names the frame, and may be
    /// `row` itself.
    fn add_row(&mut self, frame: usize, name: &str, row: &LabelRow, first_row: &LabelRow) {
        let annotation = self.frames[frame].get_or_insert(FrameAnnotation {
            label: row.label,
            pore_size_mm: row.pore_size_mm,
            position: row.position,
        });

        let line = row.line;
        let first_line = first_row.line;
        if row.label != first_row.label {
            annotation.label = None;
            self.contradictions.warn(format!(
                "{name} has different labels on lines {first_line} and {line}; neither is used"
            ));
        } else if line != first_line {
            self.duplicates
                .warn(format!("{name} is listed on lines {first_line} and {line}"));
        } else if row.label == Some(Label::Good)
            && let Some(size) = row.pore_size_mm
            && size > 0.0
        {
            self.contradictions.warn(format!(
                "{name} is labelled good but has a pore of {size:.2} mm on line {line}; the label \
                 is kept"
            ));
        }
    }
}
