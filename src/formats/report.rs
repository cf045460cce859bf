//! Tables of results, and writing them as CSV, Markdown and LaTeX.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::spreadsheet::{BYTE_ORDER_MARK, line, text_cell};
use crate::error::Result;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub tables: Vec<ResultTable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ResultTable {
    /// Names the table in its URL.
    pub name: String,
    pub title: String,
    pub columns: Vec<ResultColumn>,
    pub rows: Vec<ResultRow>,
    pub notes: Vec<String>,
    /// Whether any number descends from simulated sensor data.
    pub simulated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ResultColumn {
    pub title: String,
    /// How many decimals to show. Without it, numbers are shown as they are.
    pub decimals: Option<usize>,
    pub better: Option<Better>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    Lower,
    Higher,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ResultRow {
    pub cells: Vec<Option<Cell>>,
    /// The ids of the runs behind this row.
    pub runs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Cell {
    Number(f64),
    Text(String),
}

#[derive(Clone, Copy, Debug, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Json,
    Csv,
    Markdown,
    Latex,
}

impl Format {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Markdown => "text/markdown; charset=utf-8",
            Self::Latex => "application/x-latex",
        }
    }
}

pub fn text(text: impl ToString) -> Option<Cell> {
    Some(Cell::Text(text.to_string()))
}

pub fn number(number: impl Into<Option<f64>>) -> Option<Cell> {
    number
        .into()
        .filter(|number| number.is_finite())
        .map(Cell::Number)
}

impl ResultColumn {
    pub fn label(title: &str) -> Self {
        Self {
            title: title.into(),
            decimals: None,
            better: None,
        }
    }

    pub fn figure(title: &str, decimals: usize, better: impl Into<Option<Better>>) -> Self {
        Self {
            title: title.into(),
            decimals: Some(decimals),
            better: better.into(),
        }
    }
}

impl ResultTable {
    pub fn new(name: &str, title: &str, columns: impl IntoIterator<Item = ResultColumn>) -> Self {
        let columns = columns.into_iter().collect();
        Self {
            name: name.into(),
            title: title.into(),
            columns,
            rows: Vec::new(),
            notes: Vec::new(),
            simulated: false,
        }
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = Option<Cell>>) -> &mut ResultRow {
        let cells = cells
            .into_iter()
            .chain(std::iter::repeat(None))
            .take(self.columns.len())
            .collect();
        self.rows.push_mut(ResultRow {
            cells,
            runs: Vec::new(),
        })
    }

    pub fn write(&self, format: Format) -> Result<Vec<u8>> {
        match format {
            Format::Json => Ok(serde_json::to_vec(self)?),
            Format::Csv => Ok(self.csv().into()),
            Format::Markdown => Ok(self.markdown().into()),
            Format::Latex => Ok(self.latex().into()),
        }
    }

    /// With every digit, and two more columns: the runs, and whether the data was simulated.
    fn csv(&self) -> String {
        let titles = self.columns.iter().map(|column| text_cell(&column.title));
        let mut text =
            BYTE_ORDER_MARK.to_owned() + &line(titles.chain(["runs".into(), "simulated".into()]));
        for row in &self.rows {
            let cells = row
                .cells
                .iter()
                .map(|cell| spell(cell.as_ref(), None, text_cell));
            text += &line(cells.chain([row.runs.join(" "), self.simulated.to_string()]));
        }
        text
    }

    pub fn markdown(&self) -> String {
        let escape = |text: &str| {
            escaped(text, |c| {
                "\\`*[]<>|&#!~".contains(c).then(|| format!("\\{c}"))
            })
        };
        let lines = self.lines(&escape);
        let widths: Vec<usize> = (0..self.columns.len())
            .map(|c| {
                lines
                    .iter()
                    .map(|line| line[c].chars().count())
                    .fold(3, usize::max)
            })
            .collect();
        let mut out = format!("### {}\n\n", escape(&self.caption()));
        for (index, line) in lines.iter().enumerate() {
            let columns = || {
                self.columns
                    .iter()
                    .map(|column| column.decimals.is_some())
                    .zip(widths.iter().copied())
            };
            for (cell, (right, width)) in line.iter().zip(columns()) {
                let _ = if right {
                    write!(out, "| {cell:>width$} ")
                } else {
                    write!(out, "| {cell:width$} ")
                };
            }
            out += "|\n";
            if index == 0 {
                out.extend(columns().map(|(right, width)| {
                    format!(
                        "|{}{}",
                        "-".repeat(width + 1),
                        if right { ':' } else { '-' }
                    )
                }));
                out += "|\n";
            }
        }
        out.extend(
            self.notes
                .iter()
                .map(|note| format!("\n{}\n", escape(note))),
        );
        out
    }

    fn latex(&self) -> String {
        let escape = |text: &str| {
            escaped(text, |c| match c {
                '&' | '%' | '$' | '#' | '_' | '{' | '}' => Some(format!("\\{c}")),
                '\\' => Some("\\textbackslash{}".into()),
                '~' | '^' => Some(format!("\\{c}{{}}")),
                '<' | '>' | '|' => Some(format!("${c}$")),
                '[' | '*' => Some(format!("{{{c}}}")),
                'λ' => Some("$\\lambda$".into()),
                'τ' => Some("$\\tau$".into()),
                _ => None,
            })
        };
        let alignment: String = self
            .columns
            .iter()
            .map(|column| if column.decimals.is_some() { 'r' } else { 'l' })
            .collect();
        let mut out = format!(
            "\\begin{{table}}\n\\caption{{{}}}\n\\begin{{tabular}}{{{alignment}}}\n\\hline\n",
            escape(&self.caption())
        );
        for (index, line) in self.lines(&escape).iter().enumerate() {
            let _ = writeln!(
                out,
                "{} \\\\{}",
                line.join(" & "),
                if index == 0 { "\n\\hline" } else { "" }
            );
        }
        out += "\\hline\n\\end{tabular}\n";
        out.extend(
            self.notes
                .iter()
                .map(|note| format!("\\par {}\n", escape(note))),
        );
        out + "\\end{table}\n"
    }

    fn caption(&self) -> String {
        format!(
            "{}{}",
            self.title,
            if self.simulated {
                " (simulated data)"
            } else {
                ""
            }
        )
    }

    /// The header and the rows, as shown to people.
    fn lines(&self, escape: &dyn Fn(&str) -> String) -> Vec<Vec<String>> {
        let header = self
            .columns
            .iter()
            .map(|column| escape(&column.title))
            .collect();
        let line = |row: &ResultRow| {
            row.cells
                .iter()
                .zip(&self.columns)
                .map(|(cell, column)| spell(cell.as_ref(), column.decimals, escape))
                .collect()
        };
        [header]
            .into_iter()
            .chain(self.rows.iter().map(line))
            .collect()
    }
}

impl Report {
    pub fn markdown(&self) -> String {
        self.tables
            .iter()
            .map(ResultTable::markdown)
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn mark_simulated(&mut self, simulated: bool) {
        self.tables
            .iter_mut()
            .for_each(|table| table.simulated = simulated);
    }
}

fn spell(cell: Option<&Cell>, decimals: Option<usize>, escape: impl Fn(&str) -> String) -> String {
    match (cell, decimals) {
        (None, _) => String::new(),
        (Some(Cell::Text(text)), _) => escape(text),
        (Some(Cell::Number(number)), Some(decimals)) => format!("{number:.decimals$}"),
        (Some(Cell::Number(number)), None) => number.to_string(),
    }
}

fn escaped(text: &str, special: impl Fn(char) -> Option<String>) -> String {
    text.chars()
        .map(|c| if c.is_control() { ' ' } else { c })
        .map(|c| special(c).unwrap_or_else(|| c.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn user_text_stays_text_in_every_format() {
        let mut table = ResultTable::new(
            "t",
            "T",
            [
                ResultColumn::label("Run"),
                ResultColumn::figure("RMSE", 2, Better::Lower),
            ],
        );
        table
            .push([text("=cmd|<b>\n\\input{x}"), number(-1.234)])
            .runs
            .push("r1".into());
        table.push([text("plain"), number(f64::NAN)]);
        let csv = concat!(
            "\u{feff}\"Run\",\"RMSE\",runs,simulated\n",
            "\"'=cmd|<b>\n\\input{x}\",-1.234,r1,false\n",
            "\"plain\",,,false\n"
        );
        assert_eq!(table.csv(), csv);
        assert!(
            table
                .markdown()
                .contains(r"| =cmd\|\<b\> \\input{x} | -1.23 |"),
            "{}",
            table.markdown()
        );
        assert!(
            table
                .latex()
                .contains(r"=cmd$|$$<$b$>$ \textbackslash{}input\{x\} & -1.23 \\"),
            "{}",
            table.latex()
        );
    }
}
