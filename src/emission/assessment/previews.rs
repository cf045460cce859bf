//! Scores for the forecast of a whole layer, made before it is scanned.

use super::{Assessment, Errors, Lookup};
use crate::emission::Span;
use crate::formats::report::Better::Lower;
use crate::formats::report::{ResultColumn, ResultTable, number, text};
use crate::learn::Metrics;

impl Assessment<'_> {
    /// Compares each section of `spans` with the one at its place in the preview.
    pub fn previews(&self, set: &str, spans: &[&Span<'_>], metrics: &mut Metrics) {
        let mut preview = Errors::default();
        let mut layer_below = Errors::default();
        let mut covered = 0_u32;
        for span in spans {
            let Some(expectation) = &span.expectation else {
                continue;
            };
            let earlier = &self.series.rows[span.first_row..span.rows.start];
            let Some(last_below) = earlier.last() else {
                continue;
            };
            let below = &earlier[earlier.len() - 1 - last_below.order as usize..];
            for (order, row) in self.series.rows[span.rows.clone()].iter().enumerate() {
                let actual = row.statistics.mean;
                let band = expectation
                    .section(order)
                    .band(self.recipe.calibration.band_factor);
                preview.add(band.mean, actual);
                layer_below.add(
                    below.get(order).unwrap_or(last_below).statistics.mean,
                    actual,
                );
                covered += u32::from((band.low..=band.high).contains(&actual));
            }
        }
        if preview.count > 0.0 {
            preview.record(&format!("{set}/preview/"), metrics);
            layer_below.record(&format!("{set}/preview/layer_below_"), metrics);
            metrics.insert(
                format!("{set}/preview/coverage"),
                f64::from(covered) / preview.count,
            );
        }
    }
}

pub(super) fn table(metric: Lookup<'_>, coverage: f64) -> Option<ResultTable> {
    let covered = metric("preview/coverage")?;
    let figures = ["RMSE", "MAE", "MAPE (%)"].map(|title| ResultColumn::figure(title, 3, Lower));
    let columns = [ResultColumn::label("Forecast")].into_iter().chain(figures);
    let mut table = ResultTable::new(
        "previews",
        "Error of a whole layer's means, before it is scanned",
        columns,
    );
    for (prefix, title) in [("", "Preview"), ("layer_below_", "The layer below")] {
        let errors =
            ["rmse", "mae", "mape"].map(|name| number(metric(&format!("preview/{prefix}{name}"))));
        table.push([text(title)].into_iter().chain(errors));
    }
    table.notes.push(format!(
        "The {:.0}% band held {:.1}% of the sections.",
        100.0 * coverage,
        100.0 * covered
    ));
    Some(table)
}
