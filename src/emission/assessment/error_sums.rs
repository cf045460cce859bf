//! The root mean square error (RMSE), mean absolute error (MAE) and mean absolute percentage error
//! (MAPE) of a forecaster.

use crate::learn::Metrics;

/// Keeps the percentage error finite where the actual value is 0.
const MIN_DENOMINATOR: f64 = 1e-9;

/// Running sums of one forecaster's errors.
#[derive(Default)]
pub(super) struct ErrorSums {
    /// The number of forecasts.
    pub count: usize,
    squared: f64,
    absolute: f64,
    percent: f64,
}

impl ErrorSums {
    pub fn add(&mut self, forecast: f32, actual: f32) {
        let error = f64::from(forecast - actual).abs();
        self.count += 1;
        self.squared += error * error;
        self.absolute += error;
        self.percent += 100.0 * error / f64::from(actual).abs().max(MIN_DENOMINATOR);
    }

    /// Records the metrics `rmse`, `mae` and `mape`, each with `prefix` before its name.
    pub fn record(&self, prefix: &str, metrics: &mut Metrics) {
        let count = self.count as f64;
        metrics.insert(format!("{prefix}rmse"), (self.squared / count).sqrt());
        metrics.insert(format!("{prefix}mae"), self.absolute / count);
        metrics.insert(format!("{prefix}mape"), self.percent / count);
    }
}
