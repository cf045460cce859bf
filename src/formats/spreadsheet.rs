//! Writing CSV in which users' text stays text, whichever separator a spreadsheet expects.

/// Without it, Excel reads a file in the system's code page.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A quoted cell that a spreadsheet will not run as a formula. One that expects semicolons or tabs splits at them
/// even inside our quotes, so a formula could start after each of those, and after a line break.
pub fn text_cell(text: &str) -> String {
    let mut cell = String::from('"');
    for piece in text.split_inclusive([';', '\t', '\n', '\r']) {
        if piece
            .trim_start()
            .trim_start_matches('"')
            .starts_with(['=', '+', '-', '@'])
        {
            cell.push('\'');
        }
        cell.push_str(&piece.replace('"', "\"\""));
    }
    cell + "\""
}

/// Each of `cells` is a [`text_cell`], or needs no quotes.
pub fn line(cells: impl Iterator<Item = String>) -> String {
    cells.collect::<Vec<_>>().join(",") + "\n"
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
