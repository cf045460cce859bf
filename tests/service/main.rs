//! The real binary against real Postgres and ONNX Runtime. Each test has a server and a database of its own.

mod datasets;
mod http;
mod lifecycle;
mod project;
mod real_data;
mod runs;
mod support;
mod verdicts;
