//! Statistics for scoring predictions: summaries, classification metrics, probability calibration
//! and confidence intervals.

mod bootstrap;
mod calibration;
mod classification;
mod proportion;
mod summary;

pub use self::bootstrap::{ConfidenceInterval, bootstrap};
pub use self::calibration::{
    ProbabilityCalibration, calibration_error, cheapest_threshold, sigmoid,
};
pub use self::classification::{ConfusionMatrix, CurvePoint, Scored, average_precision, curve};
pub use self::proportion::Proportion;
pub use self::summary::{DEVIATIONS_PER_MAD, mean, median, quantile, variance};
