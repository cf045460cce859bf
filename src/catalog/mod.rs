//! The rules for what users keep here: processes, datasets, snapshots, models, runs and webhooks.
//!
//! Each function checks what is allowed, has `store` write it, and adds the audit entry in the same
//! transaction. Nothing here knows of HTTP, of loaded models or of a part's result.

pub mod datasets;
pub mod frames;
pub mod models;
pub mod plates;
pub mod processes;
pub mod runs;
pub mod snapshots;
pub mod webhooks;
