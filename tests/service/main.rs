//! The real binary against real Postgres and ONNX Runtime. Each test has a server and a database of its own.

mod access;
mod datasets;
mod demo;
mod emission;
mod files;
mod fuzz;
mod http;
mod lifecycle;
mod limits;
mod live;
mod physics;
mod project;
mod quality;
mod real_data;
mod runs;
mod studies;
mod support;
mod verdicts;
