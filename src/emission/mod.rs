//! Emission from a coaxial pyrometer: from raw readings to sections, forecasts and alarms.
//!
//! ```text
//! text -> readings -> clean -> cut -> series -> encoding -> (model) -> recipe
//!                                        \-> alarms <-------------------/
//! ```
//!
//! Every step takes its input in pieces of any size and gives the same result, so an import and a
//! live stream share all of them.

pub mod alarms;
pub mod assessment;
pub mod clean;
mod cut;
mod cutting;
mod encoding;
pub mod episodes;
pub mod layout;
pub mod monitored;
mod options;
pub mod parts;
mod plate;
pub mod readings;
mod recipe;
mod section;
mod series;
pub mod stream;
pub mod survey;
mod tally;
pub mod train;

pub use self::cut::Pipeline;
pub use self::cutting::{Cutting, Rectangle};
pub use self::encoding::{Encoding, Features};
pub use self::options::CuttingOptions;
pub use self::plate::{ALL_PARTS, Plate, Route, unsurveyed};
pub use self::recipe::{EmissionRecipe, Forecast, Outputs};
pub use self::section::{LayerEnd, Section, SectionPosition, Statistics};
pub use self::series::{
    Build, ExpectedMeans, LayerSections, Row, RowMaker, Series, Span, layer_order,
};
pub use self::tally::Tally;
