//! Simulated sensor data. Nothing here knows of HTTP, SQL or tokio.

pub mod build;
pub mod sketch;
pub mod specimens;
