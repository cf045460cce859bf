//! Which character separates the cells of a line, in grids, tables and files of readings.
//!
//! The candidates are the semicolon, the tab, the bar (`|`), the comma and the space, in this
//! order of precedence. The first three never occur inside a number, so a line that holds one is
//! split at it. A comma may be a decimal mark, so it separates only where none of them does. A
//! space may be padding, so it comes last.
//!
//! Two kinds of file narrow this rule. Readings are never separated by a bar. A table is never
//! separated by spaces, and its separator is confirmed by its header: see [`table_candidates`].

pub const COMMA: u8 = b',';
pub const SEMICOLON: u8 = b';';
pub const TAB: u8 = b'\t';
pub const BAR: u8 = b'|';
/// Unlike other separators, several spaces in a row count as one.
pub const SPACE: u8 = b' ';

/// The separator to assume in a file of one column, so that a comma there is a decimal mark.
pub const FOR_SINGLE_COLUMN: u8 = SEMICOLON;

/// The candidates that never occur inside a number, in order of precedence.
const UNAMBIGUOUS: [u8; 3] = [SEMICOLON, TAB, BAR];

/// The separator of a grid that has this line.
pub fn of_grid(line: &str) -> u8 {
    detect(line, UNAMBIGUOUS.into_iter())
}

/// The separator of a file of readings that has this line.
pub fn of_readings(line: &str) -> u8 {
    let candidates = UNAMBIGUOUS.into_iter().filter(|&byte| byte != BAR);
    detect(line, candidates)
}

/// The separators to try on a table, until one of them splits a line into the expected headings.
///
/// Headings hold no decimal commas, so here the comma can be tried first.
pub fn table_candidates() -> impl Iterator<Item = u8> {
    std::iter::once(COMMA).chain(UNAMBIGUOUS)
}

/// Whether an unquoted number may have a decimal comma in a file with this separator.
pub fn allows_decimal_comma(separator: u8) -> bool {
    separator != COMMA
}

fn detect(line: &str, unambiguous: impl Iterator<Item = u8>) -> u8 {
    unambiguous
        .chain([COMMA])
        .find(|&candidate| memchr::memchr(candidate, line.as_bytes()).is_some())
        .unwrap_or(SPACE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comma_separates_only_where_no_unambiguous_candidate_does() {
        assert_eq!(of_grid("1,5;\t2,5"), SEMICOLON);
        assert_eq!(of_grid("1,5|2,5"), BAR);
        assert_eq!(of_grid("1, 5"), COMMA);
        assert_eq!(of_grid("1 5"), SPACE);
    }

    #[test]
    fn a_bar_does_not_separate_readings() {
        assert_eq!(of_readings("emission,on|off"), COMMA);
    }
}
