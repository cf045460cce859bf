//! What watches a dataset's layers: a model that fits it, or else the layers below alone.

use std::sync::LazyLock;

use crate::emission::alarms::{
    AlarmCalibration, Check, Expectation, History, MonitoredBy, Monitoring, PATTERN_LAYERS, Rules,
};
use crate::emission::parts::PartParameters;
use crate::emission::{Cutting, EmissionRecipe, Forecast, Row};
use crate::error::Result;
use crate::serving::LoadedModel;
use crate::store::Tx;
use crate::store::emission::layers::LayerId;
use crate::store::emission::pieces;
use crate::store::verdicts::ServedBy;

/// So many windows go to the model at once.
const BATCH: usize = 256;

pub enum Watcher<'a> {
    Model {
        loaded: &'a LoadedModel,
        recipe: &'a EmissionRecipe,
    },
    /// With the reason why there is no model.
    HistoryAlone(String),
}

impl<'a> Watcher<'a> {
    pub fn new(model: Option<&'a LoadedModel>, cutting: &Cutting) -> Self {
        let Some((loaded, recipe)) =
            model.and_then(|model| Some((model, model.recipe.emission().ok()?)))
        else {
            return Self::HistoryAlone("the process has no emission champion".into());
        };
        let version = loaded.version.version;
        if recipe.section_readings != cutting.section_readings {
            return Self::HistoryAlone(format!(
                "model version {version} knows sections of {} readings, and the dataset has {}",
                recipe.section_readings, cutting.section_readings
            ));
        }
        if let Some(rate) = recipe
            .sample_rate_hz
            .filter(|&rate| rate != cutting.sample_rate_hz)
        {
            return Self::HistoryAlone(format!(
                "model version {version} knows readings at {rate} Hz, and the dataset has {} Hz",
                cutting.sample_rate_hz
            ));
        }
        Self::Model { loaded, recipe }
    }

    fn loaded(&self) -> Option<&'a LoadedModel> {
        match self {
            Self::Model { loaded, .. } => Some(loaded),
            Self::HistoryAlone(_) => None,
        }
    }

    pub fn recipe(&self) -> Option<&'a EmissionRecipe> {
        match self {
            Self::Model { recipe, .. } => Some(recipe),
            Self::HistoryAlone(_) => None,
        }
    }

    pub fn served_by(&self) -> Option<ServedBy> {
        self.loaded().map(|loaded| loaded.served_by.clone())
    }

    pub fn is_simulated(&self) -> bool {
        self.loaded().is_some_and(|loaded| loaded.version.simulated)
    }

    pub fn calibration(&self) -> &'a AlarmCalibration {
        static WITHOUT_MODEL: LazyLock<AlarmCalibration> = LazyLock::new(AlarmCalibration::default);
        self.recipe()
            .map_or(&WITHOUT_MODEL, |recipe| &recipe.calibration)
    }

    pub fn rules(&self, parameters: &'a PartParameters) -> Rules<'a> {
        self.calibration()
            .rules(parameters, self.recipe().map(|recipe| recipe.chart))
    }

    /// The forecast after each of the last `count` of a part's `rows`.
    pub async fn forecasts(&self, rows: &[Row], count: usize) -> Result<Vec<Option<Forecast>>> {
        let Self::Model { loaded, recipe } = self else {
            return Ok(vec![None; count]);
        };
        let mut forecasts = Vec::with_capacity(count);
        for windows in recipe.last_windows(rows, count).chunks(BATCH) {
            let inputs = recipe.inputs(windows);
            let outputs = if inputs.is_empty() {
                Vec::new()
            } else {
                loaded.infer(inputs).await?
            };
            let dealt = windows.iter().zip(EmissionRecipe::deal(windows, &outputs));
            forecasts.extend(dealt.map(|(window, outputs)| recipe.forecast((*window)?, &outputs)));
        }
        Ok(forecasts)
    }

    /// Notes in `check` which model made its forecast.
    pub fn sign(&self, check: Check) -> Check {
        Check {
            model_version: self.loaded().map(|loaded| loaded.version.version),
            next_crosses_layers: self.recipe().is_some_and(|recipe| !recipe.encoding.guided),
            ..check
        }
    }

    /// How a layer with this `expectation` is monitored.
    pub fn monitoring(&self, expectation: Option<&Expectation>, rules: &Rules<'_>) -> Monitoring {
        let mut reasons = Vec::new();
        let by = match (self, expectation) {
            (Self::Model { .. }, Some(_)) => MonitoredBy::Model,
            (Self::HistoryAlone(_), Some(_)) => MonitoredBy::History,
            (_, None) if rules.reference.is_some() => {
                reasons.push(
                    "with no layer below to compare it with, hot or cold stretches are not found"
                        .into(),
                );
                MonitoredBy::Model
            }
            (_, None) => {
                reasons.push("there is no layer below to compare it with".into());
                if rules.parameters.limit.is_some() {
                    MonitoredBy::Limit
                } else {
                    MonitoredBy::None
                }
            }
        };
        if expectation.is_some_and(Expectation::is_distant) {
            reasons.push(format!(
                "the {PATTERN_LAYERS} layers below it are missing, so its expectation is rough"
            ));
        }
        match self {
            Self::HistoryAlone(reason) => reasons.push(reason.clone()),
            Self::Model { recipe, .. } => {
                let untrained = recipe
                    .encoding
                    .untrained_settings(&Row::of_part(rules.parameters));
                if !untrained.is_empty() {
                    reasons.push(format!(
                        "outside the model's training range: {}",
                        untrained.join(", ")
                    ));
                } else if rules.reference.is_none() {
                    reasons.push("the model has no reference level for these parameters".into());
                }
            }
        }
        Monitoring {
            by,
            model_version: self
                .loaded()
                .map(|loaded| loaded.version.version)
                .filter(|_| by == MonitoredBy::Model),
            reason: (!reasons.is_empty()).then(|| reasons.join("; ")),
        }
    }
}

/// The history of the ended layers below `layer`. Live layers have stored what they teach; imported ones
/// are gone through from the part's first.
pub async fn history_below(tx: &mut Tx, layer: LayerId<'_>, rules: &Rules<'_>) -> Result<History> {
    if let Some(history) = layer.stored_history(&mut **tx).await? {
        return Ok(history);
    }
    let layers = pieces::below(&mut **tx, layer, usize::MAX).await?;
    Ok(tokio::task::block_in_place(|| {
        History::of(layers.iter(), rules)
    }))
}
