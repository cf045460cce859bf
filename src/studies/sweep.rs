//! A hyperparameter search over the user's own grid, random draws, or both.
//!
//! A *point* of the search is one combination of values, held as the settings that it changes.

use std::collections::HashSet;

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::outline::{Caption, Outline};
use super::planner::check_run_count;
use super::scores::{self, ScoredRow};
use super::{Halt, RunPlanner, StudyRequest};
use crate::emission::train::EmissionConfig;
use crate::error::{Error, Result, require};
use crate::formats::counted;
use crate::formats::report::{Better, ResultColumn, ResultTable, number, text};
use crate::learn::config::{Config, Settings, parameter_text};
use crate::learn::{ModelKind, Random, random};
use crate::porosity::train::PorosityConfig;

const TABLE: Caption = Caption::new("sweep", "Sweep");
pub(super) const OUTLINE: Outline = Outline {
    tables: &[TABLE],
    fixed: &[],
    varied: &[],
};

/// The share of the data that an emission sweep sets aside if its preset has no validation set.
const VALIDATION_SHARE: f64 = 0.1;
/// How many times the random settings are drawn, unless the request gives a number.
const DEFAULT_SAMPLES: usize = 10;
/// The search draws from its own random stream of the seed, which training does not use.
const SEARCH_STREAM: u64 = 7;

/// The values from which a random search draws one setting.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a list of values, or min and max")]
pub enum Distribution {
    OneOf(Vec<Value>),
    Between {
        min: f64,
        max: f64,
        /// Whether the draw is log-uniform instead of uniform.
        #[serde(default)]
        log: bool,
    },
}

impl Distribution {
    /// Draws a value, unless the distribution is empty or invalid.
    ///
    /// A number from a range is rounded to four significant digits, or to an integer if the
    /// setting's `current` value is not a float.
    fn draw(&self, current: Option<&Value>, random: &mut Random) -> Option<Value> {
        match *self {
            Self::OneOf(ref values) => values.choose(random).cloned(),
            Self::Between { min, max, log } => {
                let is_valid = min <= max && (min > 0.0 || !log);
                if !is_valid {
                    return None;
                }
                let share: f64 = random.random();
                let value = if log {
                    min * (max / min).powf(share)
                } else {
                    min + (max - min) * share
                };

                if current.is_some_and(|current| !current.is_f64()) {
                    return Some(Value::from(value.round() as i64));
                }
                let rounded: f64 = format!("{value:.3e}").parse().ok()?;
                Some(Value::from(rounded))
            }
        }
    }
}

/// Runs every point of the search, and tabulates the results.
pub fn conduct(
    planner: &mut RunPlanner<'_>,
    request: &StudyRequest,
) -> Result<Vec<ResultTable>, Halt> {
    let points = search_points(planner, request)?;
    let mut rows = Vec::new();
    for point in &points {
        let changes = Value::Object(point.clone());
        // A point may choose another preset, which needs other defaults.
        planner.set_defaults(&json!({}));
        let without_defaults = planner.settings(&[&changes])?;
        planner.set_defaults(&defaults(planner.kind, &without_defaults));
        rows.push(ScoredRow {
            labels: point.values().map(parameter_text).map(text).collect(),
            group: planner.request_runs(&describe(point), &[&changes], request.seed_count())?,
        });
    }
    planner.halt_if_runs_are_missing()?;

    let titles: Vec<&str> = points[0].keys().map(String::as_str).collect();
    let metrics = scores::choose_metrics(&request.metrics, &rows);
    let mut table = scores::tabulate(TABLE, &titles, &rows, &metrics);
    let is_unmarked =
        |column: &ResultColumn| column.title == "validation/rmse" && column.better.is_none();
    if table.columns.iter().any(is_unmarked) {
        add_relative_rmse(&mut table, &rows);
    }
    if request.seed_count() > 1 {
        table.notes.push(format!(
            "Means over {}.",
            counted(request.seed_count(), "seed")
        ));
    }
    Ok(vec![table])
}

/// The changes to the preset that give it a validation set, and spare its runs needless work.
fn defaults(kind: ModelKind, settings: &Settings) -> Value {
    let mut defaults = json!({});
    match kind {
        ModelKind::Porosity if settings["split.kind"] == "cross_validation" => {
            defaults["split.kind"] = "layers".into();
        }
        ModelKind::Porosity => {}
        ModelKind::Emission => {
            // No other setting changes the path model.
            defaults["path_model"] = false.into();
            if settings["split.validation_share"] == 0.0 {
                defaults["split.validation_share"] = VALIDATION_SHARE.into();
            }
        }
    }
    defaults
}

/// Refuses a sweep with a run that has no validation set, since only its test could choose it.
pub(super) fn check_validation(planner: &RunPlanner<'_>) -> Result<()> {
    for run in &planner.wanted {
        let culprit = match planner.kind {
            ModelKind::Porosity => PorosityConfig::resolve(&run.settings)?.prevents_validation(),
            ModelKind::Emission => EmissionConfig::resolve(&run.settings)?.prevents_validation(),
        };
        if let Some(setting) = culprit {
            let advice = match planner.kind {
                ModelKind::Porosity => "split.kind=layers and split.folds=5",
                ModelKind::Emission => "split.validation_share=0.1",
            };
            let detail = format!(
                "{} leaves a run no validation set to choose by; a sweep needs one, as with {advice}",
                parameter_text(&run.settings[setting])
            );
            return Err(Error::invalid(setting, detail));
        }
    }
    Ok(())
}

/// Adds a score that compares across validation sets, which differ with the window for example.
fn add_relative_rmse(table: &mut ResultTable, rows: &[ScoredRow<'_>]) {
    let title = "RMSE over persistence's, validation";
    let cells = rows
        .iter()
        .map(|row| number(row.group.relative_rmse("validation")));
    table.push_column(ResultColumn::numeric(title, 3, Better::Lower), cells);
    let note = "The RMSE over persistence's allows for some windows being easier than others.";
    table.notes.push(note.into());
}

/// Returns the points to try: each random draw, combined with each point of the grid.
///
/// The draws depend only on the request, so each step of a study gets the same points.
pub fn search_points(planner: &RunPlanner<'_>, request: &StudyRequest) -> Result<Vec<Settings>> {
    let samples = if request.random.is_empty() {
        1
    } else {
        request.samples.unwrap_or(DEFAULT_SAMPLES)
    };
    let point_count = request
        .grid
        .values()
        .map(Vec::len)
        .fold(samples, usize::saturating_mul);
    require(
        point_count > 0,
        "grid",
        "needs a value for each setting, and at least one sample",
    )?;
    check_run_count(point_count.saturating_mul(request.seed_count() as usize))?;

    for (name, values) in &request.grid {
        let mut seen = HashSet::new();
        if let Some(repeated) = values.iter().find(|value| !seen.insert(*value)) {
            return Err(Error::invalid(name, format!("has {repeated} twice")));
        }
    }

    let base = planner.settings(&[])?;
    let seed = base["seed"].as_u64().unwrap_or(0);
    let mut random = random(seed, &[SEARCH_STREAM]);
    let mut points = Vec::new();
    for _ in 0..samples {
        points.push(draw_point(request, &base, &mut random)?);
    }

    for (name, values) in &request.grid {
        points = cartesian_product(&points, name, values);
    }
    Ok(points)
}

/// Draws a value for each random setting. `base` holds the settings that the point will change.
fn draw_point(request: &StudyRequest, base: &Settings, random: &mut Random) -> Result<Settings> {
    let mut point = Settings::new();
    for (name, distribution) in &request.random {
        let Some(value) = distribution.draw(base.get(name), random) else {
            let detail = "needs values, or a min up to its max and above 0 for log";
            return Err(Error::invalid(name, detail));
        };
        point.insert(name.clone(), value);
    }
    Ok(point)
}

/// Combines each of `points` with each of `values` for the setting `name`.
pub fn cartesian_product(points: &[Settings], name: &str, values: &[Value]) -> Vec<Settings> {
    let mut product = Vec::new();
    for point in points {
        for value in values {
            let mut extended = point.clone();
            extended.insert(name.to_owned(), value.clone());
            product.push(extended);
        }
    }
    product
}

/// Names a point for people, as in `hidden_units = 8, loss = mae`.
pub fn describe(point: &Settings) -> String {
    if point.is_empty() {
        return "As configured".into();
    }
    let assignments: Vec<String> = point
        .iter()
        .map(|(name, value)| format!("{name} = {}", parameter_text(value)))
        .collect();
    assignments.join(", ")
}
