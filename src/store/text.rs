//! Names and tags that users choose, and the checks that they must pass to be stored.

use std::collections::BTreeMap;

use crate::error::{Result, require};
use crate::limits;

/// Tags or parameters, by key.
pub type TextMap = BTreeMap<String, String>;
/// Changes to tags, by key. A value of `None` removes the tag.
pub type TagChanges = BTreeMap<String, Option<String>>;

/// Refuses text that is empty, is too long to index, or holds control characters.
pub fn check_text(field: &str, text: &str) -> Result<()> {
    let has_valid_length = (1..=limits::NAME_CHARS).contains(&text.chars().count());
    require(
        has_valid_length && !text.contains(char::is_control),
        field,
        "must have 1 to 250 characters, none of them a control character",
    )
}

/// Like [`check_text`], for a field that may be absent.
pub(super) fn check_optional_text(field: &str, text: Option<&str>) -> Result<()> {
    match text {
        Some(text) => check_text(field, text),
        None => Ok(()),
    }
}

/// Refuses a name that could not be one segment of a URL, or part of a reference to a model.
pub fn check_name(field: &str, name: &str) -> Result<()> {
    check_text(field, name)?;

    let has_separator = name.contains(['/', '\\', '@']);
    let is_dot_segment = matches!(name, "." | "..");
    require(
        !has_separator && !is_dot_segment,
        field,
        "may not contain /, \\ or @, or be only dots",
    )
}

/// Refuses a key that fails [`check_text`], and a value that is too long.
pub(super) fn check_tags(tags: &TagChanges) -> Result<()> {
    for (key, value) in tags {
        check_text("tags", key)?;
        if let Some(value) = value {
            require(
                value.chars().count() <= limits::TAG_VALUE_CHARS,
                "tags",
                "a value may have at most 8,000 characters",
            )?;
        }
    }
    Ok(())
}
