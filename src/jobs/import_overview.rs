//! What the reports of both kinds of import say about how an upload was understood.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Error;
use crate::formats::table::TableReport;
use crate::formats::warnings::ImportWarnings;

/// Which files and columns took which roles, and what the import changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ImportOverview {
    /// Whether the import was only tried, and left the dataset as it was.
    #[serde(default)]
    pub dry_run: bool,
    /// After a dry run: the error with which the real import would fail.
    pub refusal: Option<Error>,
    /// Each table, and the first file of readings with each distinct header.
    #[serde(default)]
    pub tables: Vec<TableReport>,
    /// The first 200 files that are neither frames nor readings.
    #[serde(default)]
    pub file_roles: Vec<FileRole>,
    /// What changed in the frames, parts and settings that the dataset had already.
    #[serde(default)]
    pub changes: ImportWarnings,
}

/// What an uploaded file, or a member of an archive, was used for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FileRole {
    pub name: String,
    /// `labels`, `simulation`, `parameters` or `episodes`. Null for a file that was not used.
    pub role: Option<String>,
    /// Why the file has this role, or why it was not used.
    pub reason: String,
}
