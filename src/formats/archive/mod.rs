//! The files of an upload, including those inside zip, tar and gzip archives.
//!
//! Nothing is ever written to disk under an entry's name, so a hostile name cannot cause a path
//! traversal. Every entry can be read at any time and from any thread.

mod entry;
mod paths;
mod slice;
mod unpack;

use std::fmt::Display;

pub use self::entry::InputFile;
pub use self::paths::{is_clutter, natural_key};
pub use self::slice::Slice;
pub use self::unpack::{check_count, unpack};
use super::unreadable;
use crate::error::Error;

fn damaged(error: impl Display) -> Error {
    unreadable(format!("the archive cannot be read: {error}"))
}
