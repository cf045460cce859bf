//! Emission from a coaxial pyrometer: from raw readings to sections, forecasts and alarms.
//!
//! ```text
//! text -> readings -> clean -> cut -> series -> encoding -> (model) -> recipe -> chart
//! ```
//!
//! Every step takes its input in pieces of any size and gives the same result, so an import and a
//! live stream share all of them.

pub mod assessment;
pub mod chart;
pub mod clean;
mod cut;
mod encoding;
pub mod episodes;
pub mod layout;
mod options;
pub mod parts;
mod plate;
pub mod readings;
mod recipe;
mod section;
mod series;
pub mod survey;
pub mod train;

pub use self::cut::{Cutting, Pipeline, Rectangle, Tally};
pub use self::encoding::{Encoding, Features};
pub use self::options::CuttingOptions;
pub use self::plate::{ALL_PARTS, Plate, Route, unsurveyed};
pub use self::recipe::{Forecast, Outlook, Recipe};
pub use self::section::{Section, Statistics};
pub use self::series::{Build, LayerSections, Row, Series, layer_order};
