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
mod monitoring;
mod physics;
mod project;
mod quality;
mod real_data;
mod real_emission;
mod runs;
mod studies;
mod support;
mod verdicts;
mod watch;
