//! Files as people save them: numeric grids, pictures, tables and archives. Exports too.
//!
//! These readers know nothing of melt pools or of where the bytes came from. Their errors name the
//! line at fault, and the caller adds the file's name.

pub mod archive;
pub(crate) mod digits;
pub mod grid;
pub mod jet;
pub(crate) mod json;
pub mod number;
mod part_name;
pub mod picture;
pub mod records;
pub mod report;
pub(crate) mod separator;
pub mod spreadsheet;
pub mod stack;
pub mod table;
pub mod text;
mod titles;
pub mod units;
pub mod warnings;

use std::fmt::Display;

pub use self::part_name::{part_name, part_order};
use crate::error::{Code, Error};

const MAX_EXCERPT_BYTES: usize = 40;

/// The error for a file whose contents cannot be understood.
pub(crate) fn unreadable(detail: impl Display) -> Error {
    Code::InvalidFile.because(detail)
}

/// A count with its noun, as in "1 run" and "2 runs".
pub(crate) fn counted(count: impl Display, noun: &str) -> String {
    match count.to_string().as_str() {
        "1" => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// Quotes the start of a user's text, short and printable enough for an error message.
pub(crate) fn excerpt(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    let start = &text[..text.len().min(MAX_EXCERPT_BYTES)];
    format!("{:?}", String::from_utf8_lossy(start))
}
