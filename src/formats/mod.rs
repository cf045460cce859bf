//! Files as people save them: numeric grids, pictures, tables and archives.
//!
//! These readers know nothing of melt pools or of where the bytes came from. They name the line at
//! fault, and the caller adds the file.

pub mod archive;
pub mod grid;
pub mod jet;
pub mod number;
mod part_name;
pub mod picture;
pub mod records;
pub mod report;
mod spreadsheet;
pub mod table;
pub mod warnings;

pub use self::part_name::{part_name, part_order};
use crate::error::{Code, Error};

pub(crate) fn unreadable(detail: impl std::fmt::Display) -> Error {
    Code::InvalidFile.because(detail)
}

/// A piece of a user's file, short and printable enough for a message.
pub(crate) fn excerpt(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    format!("{:?}", String::from_utf8_lossy(&text[..text.len().min(40)]))
}
