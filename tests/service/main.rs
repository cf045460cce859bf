//! Tests of the real binary against real Postgres and ONNX Runtime. Each test has a server and a
//! database of its own.

mod access;
mod cameras;
mod coverage;
mod datasets;
mod demo;
mod emission;
mod events;
mod files;
mod fuzz;
mod http;
mod imports;
mod lifecycle;
mod limits;
mod live;
mod locks;
mod machines;
mod monitoring;
mod part_model;
mod physics;
mod processes;
mod project;
mod promotion;
mod protocols;
mod quality;
mod readings;
mod real_data;
mod real_emission;
mod roles;
mod runs;
mod studies;
mod support;
mod verdicts;
mod watch;
