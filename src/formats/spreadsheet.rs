//! Writing CSV that is safe to open in a spreadsheet: users' text is never run as a formula.

/// Marks a file as UTF-8. Without it, Excel reads the file in the system's code page.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A spreadsheet treats a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// A spreadsheet that expects another separator than the comma ignores our quotes, and may start a
/// new cell after any of these.
const CELL_BREAKS: [char; 4] = [';', '\t', '\n', '\r'];

/// Quotes `text` as a cell. To prevent CSV injection, it puts an apostrophe wherever a spreadsheet
/// could see the start of a formula.
pub fn text_cell(text: &str) -> String {
    let mut cell = String::from('"');
    for piece in text.split_inclusive(CELL_BREAKS) {
        let content = piece.trim_start().trim_start_matches('"');
        if content.starts_with(FORMULA_STARTS) {
            cell.push('\'');
        }
        cell.push_str(&piece.replace('"', "\"\""));
    }
    cell.push('"');
    cell
}

/// Joins `cells` into a line. Each must come from [`text_cell`], or need no quotes.
pub fn csv_line(cells: impl Iterator<Item = String>) -> String {
    let cells: Vec<String> = cells.collect();
    cells.join(",") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_starts_as_a_formula_under_any_separator() {
        assert_eq!(text_cell("=1"), r#""'=1""#);
        assert_eq!(text_cell("a;=1+1"), r#""a;'=1+1""#);
        assert_eq!(text_cell("a\t @x"), "\"a\t' @x\"");
        assert_eq!(text_cell(r#"a; "b"-c"#), r#""a; ""b""-c""#);
    }
}
