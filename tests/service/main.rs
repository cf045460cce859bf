//! The real binary against real Postgres and ONNX Runtime. Each test has a server and a database of its own.

mod datasets;
mod emission;
mod http;
mod lifecycle;
mod live;
mod physics;
mod project;
mod real_data;
mod runs;
mod studies;
mod support;
mod verdicts;
