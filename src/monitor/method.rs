//! How a dataset's layers are monitored: with a model that fits, or by the layers below alone.
//!
//! Live streams, replays and previews all use this, so that they agree with each other.

use std::sync::LazyLock;

use crate::emission::alarms::{
    AlarmCalibration, AlarmRules, Expectation, LayerHistory, MonitoredBy, Monitoring,
    PATTERN_LAYERS, SectionCheck,
};
use crate::emission::parts::PartParameters;
use crate::emission::{Cutting, EmissionRecipe, Encoding, FeatureRow, Forecast};
use crate::error::Result;
use crate::serving::LoadedModel;
use crate::store::ServedBy;
use crate::store::Tx;
use crate::store::datasets::Dataset;
use crate::store::emission::layers::LayerId;
use crate::store::emission::pieces;

/// How many windows go to the model at once.
const WINDOWS_PER_BATCH: usize = 256;

/// What monitors the layers of one dataset.
pub enum MonitoringMethod<'a> {
    /// A model adds its forecasts and its calibration to the history of the layers below.
    Model {
        model: &'a LoadedModel,
        recipe: &'a EmissionRecipe,
    },
    HistoryOnly {
        /// Why no model is used, in words for the user.
        reason: String,
    },
}

impl<'a> MonitoringMethod<'a> {
    /// Uses `model` if it was trained on sections like those that `cutting` makes.
    pub fn choose(model: Option<&'a LoadedModel>, cutting: &Cutting) -> Self {
        let recipe = model.and_then(|model| model.recipe.emission().ok());
        let (Some(model), Some(recipe)) = (model, recipe) else {
            let reason = "the process has no emission champion".into();
            return Self::HistoryOnly { reason };
        };
        let version = model.version.version;

        if recipe.section_readings != cutting.section_readings {
            let reason = format!(
                "model version {version} knows sections of {} readings, and the dataset has {}",
                recipe.section_readings, cutting.section_readings
            );
            return Self::HistoryOnly { reason };
        }
        if let Some(rate) = recipe.sample_rate_hz
            && rate != cutting.sample_rate_hz
        {
            let reason = format!(
                "model version {version} knows readings at {rate} Hz, and the dataset has {} Hz",
                cutting.sample_rate_hz
            );
            return Self::HistoryOnly { reason };
        }
        Self::Model { model, recipe }
    }

    fn model(&self) -> Option<&'a LoadedModel> {
        match self {
            Self::Model { model, .. } => Some(model),
            Self::HistoryOnly { .. } => None,
        }
    }

    fn recipe(&self) -> Option<&'a EmissionRecipe> {
        match self {
            Self::Model { recipe, .. } => Some(recipe),
            Self::HistoryOnly { .. } => None,
        }
    }

    fn model_version(&self) -> Option<i32> {
        self.model().map(|model| model.version.version)
    }

    /// Which inputs the model reads, if there is a model.
    pub fn encoding(&self) -> Option<&'a Encoding> {
        self.recipe().map(|recipe| &recipe.encoding)
    }

    /// Whether a model's inputs include what the layer below read at the same position.
    pub fn reads_previous_layer(&self) -> bool {
        self.encoding()
            .is_some_and(|encoding| encoding.previous_layer)
    }

    /// The model's name and version, if there is a model.
    pub fn served_by(&self) -> Option<ServedBy> {
        self.model().map(|model| model.served_by.clone())
    }

    /// Whether results for `dataset` count as simulated, because it or the model does.
    pub fn is_simulated_for(&self, dataset: &Dataset) -> bool {
        dataset.simulated || self.model().is_some_and(|model| model.version.simulated)
    }

    /// The model's calibration of the alarms, or the default one.
    pub fn calibration(&self) -> &'a AlarmCalibration {
        static DEFAULT: LazyLock<AlarmCalibration> = LazyLock::new(AlarmCalibration::default);
        match self {
            Self::Model { recipe, .. } => &recipe.calibration,
            Self::HistoryOnly { .. } => &DEFAULT,
        }
    }

    /// The alarm rules for a part with these `parameters`.
    pub fn rules(&self, parameters: &'a PartParameters) -> AlarmRules<'a> {
        let forecast_chart = self.recipe().map(|recipe| recipe.chart);
        self.calibration().rules(parameters, forecast_chart)
    }

    /// The forecast after each of the last `count` of a part's `rows`. It is `None` without a
    /// model, and where too few rows come before.
    pub async fn forecasts(
        &self,
        rows: &[FeatureRow],
        count: usize,
    ) -> Result<Vec<Option<Forecast>>> {
        let Self::Model { model, recipe } = self else {
            return Ok(vec![None; count]);
        };

        let mut forecasts = Vec::with_capacity(count);
        for windows in recipe.last_windows(rows, count).chunks(WINDOWS_PER_BATCH) {
            let inputs = recipe.inputs(windows);
            let raw_outputs = if inputs.is_empty() {
                Vec::new()
            } else {
                model.infer(inputs).await?
            };

            let outputs_by_window = EmissionRecipe::split_outputs(windows, &raw_outputs);
            for (window, outputs) in windows.iter().zip(outputs_by_window) {
                forecasts.push(window.and_then(|window| recipe.forecast(window, &outputs)));
            }
        }
        Ok(forecasts)
    }

    /// The most rows that one forecast reads.
    pub fn window(&self) -> usize {
        self.encoding().map_or(1, |encoding| encoding.window)
    }

    /// Notes in `check` which model made its forecast, and whether that holds across layers.
    pub fn attribute_to_model(&self, check: SectionCheck) -> SectionCheck {
        SectionCheck {
            model_version: self.model_version(),
            next_crosses_layers: self.encoding().is_some_and(|encoding| !encoding.guided),
            ..check
        }
    }

    /// Tells the user how a layer with this `expectation` is monitored, and what weakens that.
    pub fn monitoring(
        &self,
        expectation: Option<&Expectation>,
        rules: &AlarmRules<'_>,
    ) -> Monitoring {
        let by = self.monitored_by(expectation, rules);
        let model_version = if by == MonitoredBy::Model {
            self.model_version()
        } else {
            None
        };

        let mut weaknesses = Vec::new();
        weaknesses.extend(history_weakness(expectation, rules));
        weaknesses.extend(self.model_weakness(rules));
        let reason = if weaknesses.is_empty() {
            None
        } else {
            Some(weaknesses.join("; "))
        };

        Monitoring {
            by,
            model_version,
            reason,
        }
    }

    fn monitored_by(
        &self,
        expectation: Option<&Expectation>,
        rules: &AlarmRules<'_>,
    ) -> MonitoredBy {
        if expectation.is_some() {
            match self {
                Self::Model { .. } => MonitoredBy::Model,
                Self::HistoryOnly { .. } => MonitoredBy::History,
            }
        } else if rules.reference.is_some() {
            // A reference level comes from the model's training builds.
            MonitoredBy::Model
        } else if rules.parameters.limit.is_some() {
            MonitoredBy::Limit
        } else {
            MonitoredBy::None
        }
    }

    /// Why there is no model, or why it is of less use for this part.
    fn model_weakness(&self, rules: &AlarmRules<'_>) -> Option<String> {
        let encoding = match self {
            Self::Model { recipe, .. } => &recipe.encoding,
            Self::HistoryOnly { reason } => return Some(reason.clone()),
        };

        let untrained = encoding.untrained_settings(&FeatureRow::of_part(rules.parameters));
        if !untrained.is_empty() {
            let settings = untrained.join(", ");
            Some(format!("outside the model's training range: {settings}"))
        } else if rules.reference.is_none() {
            Some("the model has no reference level for these parameters".into())
        } else {
            None
        }
    }
}

/// Why the layers below give no expectation, or only a rough one.
fn history_weakness(expectation: Option<&Expectation>, rules: &AlarmRules<'_>) -> Option<String> {
    match expectation {
        Some(expectation) if expectation.is_distant() => Some(format!(
            "the {PATTERN_LAYERS} layers below it are missing, so its expectation is rough"
        )),
        Some(_) => None,
        None if rules.reference.is_some() => Some(
            "with no layer below to compare it with, hot or cold stretches are not found".into(),
        ),
        None => Some("there is no layer below to compare it with".into()),
    }
}

/// The history of the ended layers below `layer`.
///
/// Live layers store their share of it when they end. For imported layers it is computed from all
/// their sections, starting at the part's first layer.
pub(crate) async fn history_below(
    tx: &mut Tx,
    layer: LayerId<'_>,
    rules: &AlarmRules<'_>,
) -> Result<LayerHistory> {
    if let Some(history) = layer.stored_history(&mut **tx).await? {
        return Ok(history);
    }

    let layers = pieces::below(&mut **tx, layer, usize::MAX).await?;
    let history = tokio::task::block_in_place(|| LayerHistory::from_layers(layers.iter(), rules));
    Ok(history)
}
