//! Query parameters that several routes share.

use std::sync::Arc;

use serde::Deserialize;
use utoipa::IntoParams;

use crate::api::App;
use crate::error::{Code, Error, Result, require};
use crate::learn::ModelKind;
use crate::porosity::{Position, TemperatureScale};
use crate::serving::LoadedModel;
use crate::store::datasets::{self, Dataset};
use crate::store::models::{self, ModelReference};
use crate::store::processes;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Scope {
    /// `default` unless given.
    process: Option<String>,
}

impl Scope {
    pub fn process(&self) -> &str {
        self.process.as_deref().unwrap_or(processes::DEFAULT)
    }

    pub async fn dataset(&self, app: &App, name: &str) -> Result<Dataset> {
        datasets::get(&app.store.db, self.process(), name).await
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct AtLayer {
    pub dataset: String,
    /// For readings, `*` stands for a file that holds all parts.
    pub part: String,
    pub layer: i32,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ProcessFilter {
    /// Only those of this process.
    pub process: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ModelChoice {
    /// Use this process's champion; `default` unless given.
    process: Option<String>,
    /// Use this model instead: `name` for its champion, `name@alias`, or `name/version`.
    model: Option<String>,
}

impl ModelChoice {
    /// An emission dataset of the process, and the model to read it with, unless the process has none.
    pub async fn for_dataset(
        &self,
        app: &App,
        name: &str,
    ) -> Result<(Dataset, Option<Arc<LoadedModel>>)> {
        let dataset = self
            .scope()
            .dataset(app, name)
            .await?
            .of_kind(ModelKind::Emission)?;
        match self.load(app, ModelKind::Emission).await {
            Err(error) if error.code == Code::NoModel && self.model.is_none() => {
                Ok((dataset, None))
            }
            model => {
                Ok((
                    dataset,
                    Some(model.and_then(|model| {
                        model.recipe.emission().map(drop).map(|()| model.clone())
                    })?),
                ))
            }
        }
    }

    /// Whether `chosen`, which this has loaded, is the champion of its process.
    pub fn is_champion(&self, app: &App, chosen: &LoadedModel) -> bool {
        let champion = || {
            app.models
                .current(&ModelReference::champion(chosen.version.model.clone()))
        };
        self.model.is_none()
            || champion().is_some_and(|champion| champion.version.id == chosen.version.id)
    }

    pub fn scope(&self) -> Scope {
        Scope {
            process: self.process.clone(),
        }
    }

    pub fn reference(&self, kind: ModelKind) -> ModelReference {
        let champion = || {
            ModelReference::champion(models::name_for(
                self.process.as_deref().unwrap_or(processes::DEFAULT),
                kind,
            ))
        };
        self.model
            .as_deref()
            .map_or_else(champion, ModelReference::parse)
    }

    pub async fn load(&self, app: &App, kind: ModelKind) -> Result<Arc<LoadedModel>> {
        let model = app.models.get(&self.reference(kind)).await?;
        require(
            self.process.is_none() || self.process == model.version.process,
            "model",
            "belongs to another process",
        )?;
        Ok(model)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TemperatureScaleQuery {
    /// The temperature of a picture's lowest level. 0 unless given.
    min_c: Option<f32>,
    /// The temperature of a picture's highest level.
    max_c: Option<f32>,
}

impl TemperatureScaleQuery {
    pub fn get(&self) -> Result<Option<TemperatureScale>> {
        match (self.min_c, self.max_c) {
            (None, None) => Ok(None),
            (min_c, Some(max_c)) => TemperatureScale {
                min_c: min_c.unwrap_or(0.0),
                max_c,
            }
            .check()
            .map(Some),
            (Some(_), None) => Err(Error::invalid("max_c", "is needed with min_c")),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Place {
    /// The frame's file name. Layer, time and position are read from names such as
    /// `t306p7_x0_y29p04_z19p89_layer40.csv`.
    pub name: Option<String>,
    layer: Option<i32>,
    time_s: Option<f64>,
    x_mm: Option<f64>,
    y_mm: Option<f64>,
    z_mm: Option<f64>,
}

impl Place {
    pub fn get(&self) -> Result<Position> {
        let &Self {
            layer,
            time_s,
            x_mm,
            y_mm,
            z_mm,
            ..
        } = self;
        for (field, value) in [
            ("time_s", time_s),
            ("x_mm", x_mm),
            ("y_mm", y_mm),
            ("z_mm", z_mm),
        ] {
            require(
                value.is_none_or(f64::is_finite),
                field,
                "must be a finite number",
            )?;
        }
        let named = self
            .name
            .as_deref()
            .map(crate::porosity::labels::position_in_name)
            .unwrap_or_default();
        Ok(Position {
            layer,
            time_s,
            x_mm,
            y_mm,
            z_mm,
        }
        .or(named))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Provenance {
    /// Whether the data comes from a simulator. All that descends from it is marked so.
    #[serde(default)]
    pub simulated: bool,
}
