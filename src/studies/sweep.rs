//! The user's own grid or random search.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::comparison::{column, usual_metrics};
use super::lab::too_many;
use super::{Halt, Lab, StudyRequest};
use crate::error::{Error, Result, require};
use crate::formats::report::{ResultColumn, ResultTable, text};
use crate::learn::config::{Settings, spell};
use crate::learn::{Random, random};
use crate::limits;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a list of values, or min and max")]
pub enum Distribution {
    OneOf(Vec<Value>),
    Between {
        min: f64,
        max: f64,
        /// Uniform in the logarithm.
        #[serde(default)]
        log: bool,
    },
}

impl Distribution {
    /// A whole number is drawn for a setting that is one.
    fn draw(&self, is_whole: bool, random: &mut Random) -> Option<Value> {
        let (min, max, log) = match *self {
            Self::OneOf(ref values) => return values.choose(random).cloned(),
            Self::Between { min, max, log } => {
                Some((min, max, log)).filter(|_| min <= max && (min > 0.0 || !log))?
            }
        };
        let share: f64 = random.random();
        let value = if log {
            min * (max / min).powf(share)
        } else {
            min + (max - min) * share
        };
        if is_whole {
            Some((value.round() as i64).into())
        } else {
            format!("{value:.3e}").parse::<f64>().ok().map(Value::from)
        }
    }
}

/// Each setting to try, as its changes.
pub fn points(lab: &Lab<'_>, request: &StudyRequest) -> Result<Vec<Settings>> {
    let samples = if request.random.is_empty() {
        1
    } else {
        request.samples.unwrap_or(10)
    };
    let count = request
        .grid
        .values()
        .fold(samples, |count, values| count.saturating_mul(values.len()));
    require(
        count > 0,
        "grid",
        "needs a value for each setting, and at least one sample",
    )?;
    if count.saturating_mul(request.seed_count() as usize) > limits::STUDY_RUNS {
        return Err(too_many());
    }
    let base = lab.settings(&[])?;
    let mut random = random(base["seed"].as_u64().unwrap_or(0), &[7]);
    let mut draw = |(name, distribution): (&String, &Distribution)| {
        let value = distribution.draw(
            base.get(name).is_some_and(|value| !value.is_f64()),
            &mut random,
        );
        Ok((
            name.clone(),
            value.ok_or_else(|| {
                Error::invalid(
                    name,
                    "needs values, or a min up to its max and above 0 for log",
                )
            })?,
        ))
    };
    let points: Vec<Settings> = (0..samples)
        .map(|_| request.random.iter().map(&mut draw).collect())
        .collect::<Result<_>>()?;
    Ok(request.grid.iter().fold(points, |points, (name, values)| {
        cross(&points, name, values)
    }))
}

/// Each of `points` with each of `values` for the setting `name`.
pub fn cross(points: &[Settings], name: &str, values: &[Value]) -> Vec<Settings> {
    let with = |point: &Settings, value: &Value| {
        point
            .clone()
            .into_iter()
            .chain([(name.to_owned(), value.clone())])
            .collect()
    };
    points
        .iter()
        .flat_map(|point| values.iter().map(move |value| with(point, value)))
        .collect()
}

pub fn describe(point: &Settings) -> String {
    let parts: Vec<String> = point
        .iter()
        .map(|(name, value)| format!("{name} = {}", spell(value)))
        .collect();
    if parts.is_empty() {
        "As configured".into()
    } else {
        parts.join(", ")
    }
}

pub fn conduct(lab: &mut Lab<'_>, request: &StudyRequest) -> Result<Vec<ResultTable>, Halt> {
    let (points, seeds) = (points(lab, request)?, request.seed_count());
    let groups = points
        .iter()
        .map(|point| lab.runs(&describe(point), &[&Value::Object(point.clone())], seeds))
        .collect::<Result<Vec<_>, _>>()?;
    lab.wait()?;

    let metrics = usual_metrics(&request.metrics, |metric| {
        groups.iter().any(|group| group.mean(metric).is_some())
    });
    let columns = |metric: &String| {
        [
            Some(column(metric)),
            (seeds > 1).then(|| ResultColumn::figure(&format!("{metric} sd"), 4, None)),
        ]
    };
    let settings = points[0].keys().map(|name| ResultColumn::label(name));
    let mut table = ResultTable::new(
        "sweep",
        "Sweep",
        settings.chain(metrics.iter().flat_map(columns).flatten()),
    );
    for (point, group) in points.iter().zip(&groups) {
        let figures = metrics
            .iter()
            .flat_map(|metric| {
                [
                    Some(group.cell(metric)),
                    (seeds > 1).then(|| group.deviation(metric)),
                ]
            })
            .flatten();
        group.row(
            &mut table,
            point
                .values()
                .map(|value| text(spell(value)))
                .chain(figures),
        );
    }
    table.notes.push(format!(
        "Means over {seeds} seeds. Choose by the validation columns; an empty row failed or was cancelled."
    ));
    Ok(vec![table])
}
