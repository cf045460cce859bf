//! Writing a result table as CSV, Markdown or LaTeX, with users' text escaped for each.

use super::{Cell, ResultColumn, ResultTable};
use crate::formats::spreadsheet::{BYTE_ORDER_MARK, csv_line, text_cell};

/// Makes text safe to include in one format.
type Escape = fn(&str) -> String;

/// The least width of a Markdown column, in characters.
const MIN_MARKDOWN_WIDTH: usize = 3;

/// Writes numbers unrounded, and adds two columns: the runs, and whether the data was simulated.
pub fn csv(table: &ResultTable) -> String {
    let titles = table.columns.iter().map(|column| text_cell(&column.title));
    let added_titles = ["runs".to_owned(), "simulated".to_owned()];
    let mut out = BYTE_ORDER_MARK.to_owned();
    out += &csv_line(titles.chain(added_titles));

    for row in &table.rows {
        let cells = row
            .cells
            .iter()
            .map(|cell| format_cell(cell.as_ref(), None, text_cell));
        let added_cells = [row.runs.join(" "), table.simulated.to_string()];
        out += &csv_line(cells.chain(added_cells));
    }
    out
}

/// Writes a heading, the table and its notes. Cells are padded, so that the columns also line up
/// in a terminal.
pub fn markdown(table: &ResultTable) -> String {
    let titles = format_titles(table, escape_markdown);
    let rows = format_rows(table, escape_markdown);

    let mut layouts = Vec::new();
    for (index, column) in table.columns.iter().enumerate() {
        let width = std::iter::once(&titles)
            .chain(&rows)
            .map(|cells| cells[index].chars().count())
            .fold(MIN_MARKDOWN_WIDTH, usize::max);
        layouts.push(ColumnLayout {
            width,
            alignment: Alignment::of(column),
        });
    }

    let mut out = format!("### {}\n\n", escape_markdown(&caption(table)));
    out += &markdown_row(&titles, &layouts);
    out += &markdown_delimiter_row(&layouts);
    for cells in &rows {
        out += &markdown_row(cells, &layouts);
    }
    for note in &table.notes {
        out += &format!("\n{}\n", escape_markdown(note));
    }
    out
}

/// Writes a `table` environment that needs no packages.
pub fn latex(table: &ResultTable) -> String {
    let alignments: String = table
        .columns
        .iter()
        .map(|column| match Alignment::of(column) {
            Alignment::Left => 'l',
            Alignment::Right => 'r',
        })
        .collect();

    let mut out = String::from("\\begin{table}\n");
    out += &format!("\\caption{{{}}}\n", escape_latex(&caption(table)));
    out += &format!("\\begin{{tabular}}{{{alignments}}}\n");
    out += "\\hline\n";
    out += &latex_row(&format_titles(table, escape_latex));
    out += "\\hline\n";
    for cells in format_rows(table, escape_latex) {
        out += &latex_row(&cells);
    }
    out += "\\hline\n";
    out += "\\end{tabular}\n";
    for note in &table.notes {
        out += &format!("\\par {}\n", escape_latex(note));
    }
    out + "\\end{table}\n"
}

enum Alignment {
    Left,
    Right,
}

impl Alignment {
    fn of(column: &ResultColumn) -> Self {
        match column.decimals {
            Some(_) => Self::Right,
            None => Self::Left,
        }
    }
}

struct ColumnLayout {
    /// In characters.
    width: usize,
    alignment: Alignment,
}

fn markdown_row(cells: &[String], layouts: &[ColumnLayout]) -> String {
    let mut line = String::new();
    for (cell, layout) in cells.iter().zip(layouts) {
        let width = layout.width;
        line += &match layout.alignment {
            Alignment::Left => format!("| {cell:<width$} "),
            Alignment::Right => format!("| {cell:>width$} "),
        };
    }
    line + "|\n"
}

/// The row of dashes below the titles, in which a colon aligns a column to the right.
fn markdown_delimiter_row(layouts: &[ColumnLayout]) -> String {
    let mut line = String::new();
    for layout in layouts {
        line.push('|');
        line += &"-".repeat(layout.width + 1);
        line.push(match layout.alignment {
            Alignment::Left => '-',
            Alignment::Right => ':',
        });
    }
    line + "|\n"
}

fn latex_row(cells: &[String]) -> String {
    cells.join(" & ") + " \\\\\n"
}

fn caption(table: &ResultTable) -> String {
    if table.simulated {
        format!("{} (simulated data)", table.title)
    } else {
        table.title.clone()
    }
}

fn format_titles(table: &ResultTable, escape: Escape) -> Vec<String> {
    let columns = table.columns.iter();
    columns.map(|column| escape(&column.title)).collect()
}

/// The cells of each row, with numbers rounded as their columns say.
fn format_rows(table: &ResultTable, escape: Escape) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for row in &table.rows {
        let cells = std::iter::zip(&row.cells, &table.columns)
            .map(|(cell, column)| format_cell(cell.as_ref(), column.decimals, escape));
        rows.push(cells.collect());
    }
    rows
}

fn format_cell(cell: Option<&Cell>, decimals: Option<usize>, escape: Escape) -> String {
    match (cell, decimals) {
        (None, _) => String::new(),
        (Some(Cell::Text(text)), _) => escape(text),
        (Some(Cell::Number(number)), Some(decimals)) => format!("{number:.decimals$}"),
        (Some(Cell::Number(number)), None) => number.to_string(),
    }
}

fn escape_markdown(text: &str) -> String {
    const SPECIAL: &str = "\\`*[]<>|&#!~";

    let mut out = String::new();
    for character in on_one_line(text) {
        if SPECIAL.contains(character) {
            out.push('\\');
        }
        out.push(character);
    }
    out
}

fn escape_latex(text: &str) -> String {
    let mut out = String::new();
    for character in on_one_line(text) {
        match character {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => out += &format!("\\{character}"),
            '\\' => out += "\\textbackslash{}",
            '~' | '^' => out += &format!("\\{character}{{}}"),
            '<' | '>' | '|' => out += &format!("${character}$"),
            // At the start of a row, these would be read as part of the `\\` before it.
            '[' | '*' => out += &format!("{{{character}}}"),
            'λ' => out += "$\\lambda$",
            'τ' => out += "$\\tau$",
            _ => out.push(character),
        }
    }
    out
}

/// The characters of `text`, with spaces for line breaks and other control characters.
fn on_one_line(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(|character| {
        if character.is_control() {
            ' '
        } else {
            character
        }
    })
}
