//! What a model's metadata says about how to use it.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Session;
use crate::error::{Code, Error, Result, require, within};
use crate::learn::{ModelCard, ModelKind, onnx};
use crate::limits;
use crate::store::Store;
use crate::store::models::{ModelVersion, versions};
use crate::{emission, porosity};

pub enum ModelRecipe {
    Porosity(Box<porosity::PorosityRecipe>),
    Emission(Box<emission::EmissionRecipe>),
    /// Only the inputs are known. The model's first evaluation finds the rest.
    Declared(ModelDeclaration),
    /// The model takes tensors and nothing else.
    Plain,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ModelDeclaration {
    Porosity(porosity::train::PorosityDeclaration),
    Emission(emission::train::EmissionDeclaration),
}

fn parse<T: DeserializeOwned>(value: Value) -> Result<T> {
    T::deserialize(value).map_err(|error| {
        Code::InvalidModel.because(format!("the model's recipe does not fit: {error}"))
    })
}

impl ModelRecipe {
    pub fn porosity(&self) -> Result<&porosity::PorosityRecipe> {
        if let Self::Porosity(recipe) = self {
            Ok(recipe)
        } else {
            Err(self.is_not(ModelKind::Porosity))
        }
    }

    pub fn emission(&self) -> Result<&emission::EmissionRecipe> {
        if let Self::Emission(recipe) = self {
            Ok(recipe)
        } else {
            Err(self.is_not(ModelKind::Emission))
        }
    }

    fn is_not(&self, kind: ModelKind) -> Error {
        match self.kind() == Some(kind) {
            true => Error::invalid(
                "model",
                "has yet to be evaluated on a dataset, which calibrates it",
            ),
            false => Error::invalid("model", format!("is no process's {kind} model")),
        }
    }

    pub fn kind(&self) -> Option<ModelKind> {
        match self {
            Self::Porosity(_) | Self::Declared(ModelDeclaration::Porosity(_)) => {
                Some(ModelKind::Porosity)
            }
            Self::Emission(_) | Self::Declared(ModelDeclaration::Emission(_)) => {
                Some(ModelKind::Emission)
            }
            Self::Plain => None,
        }
    }

    /// A version's ONNX file, and its recipe.
    pub async fn of(store: &Store, version: &ModelVersion) -> Result<(bytes::Bytes, Self)> {
        let onnx = store.blobs.get(version.onnx()?).await?;
        let recipe = match (
            version.kind,
            versions::calibrated_recipe(&store.db, version).await?,
        ) {
            (None, _) => Self::Plain,
            (Some(kind), Some(recipe)) => Self::whole(kind, recipe)?,
            (Some(_), None) => Self::read(&onnx)?.0,
        };
        Ok((onnx, recipe))
    }

    /// The recipe in a file's metadata, and whether it says that the model learned from simulated data.
    pub fn read(onnx: &[u8]) -> Result<(Self, bool)> {
        let mut card: serde_json::Map<String, Value> = onnx::card(onnx)?;
        if !card.contains_key("format") {
            let simulated = card
                .remove("simulated")
                .map(parse)
                .transpose()?
                .unwrap_or(false);
            return Ok((Self::Declared(parse(card.into())?), simulated));
        }
        if card["format"].as_u64() > Some(ModelCard::FORMAT.into()) {
            return Err(Code::InvalidModel.because("this model was written by a newer Meltwatch"));
        }
        let card: ModelCard<Value> = parse(card.into())?;
        Ok((Self::whole(card.kind, card.recipe)?, card.lineage.simulated))
    }

    fn whole(kind: ModelKind, recipe: Value) -> Result<Self> {
        match kind {
            ModelKind::Porosity => parse(recipe).map(Self::Porosity),
            ModelKind::Emission => parse(recipe).map(Self::Emission),
        }
    }

    /// Refuses a recipe that contradicts itself or the graph.
    pub(super) fn check(&self, session: &mut Session) -> Result<()> {
        let porosity = |input: &porosity::input::Preprocessing| (input.shapes(), 1);
        let emission =
            |encoding: &emission::Encoding| (vec![vec![encoding.channels(), encoding.window]], 6);
        let (shapes, width) = match self {
            Self::Plain => return Ok(()),
            Self::Porosity(recipe) => recipe.check().map(|()| porosity(&recipe.preprocessing))?,
            Self::Emission(recipe) => recipe.check().map(|()| emission(&recipe.encoding))?,
            Self::Declared(ModelDeclaration::Porosity(declared)) => {
                porosity(&declared.preprocessing(1.0))
            }
            Self::Declared(ModelDeclaration::Emission(declared)) => {
                declared.section_readings.map_or(Ok(()), |size| {
                    within("section_readings", size, limits::SECTION_READINGS)
                })?;
                within("window", declared.window, 1..=500)
                    .map(|()| emission(&declared.encoding()))?
            }
        };
        let wanted = Vec::from_iter(shapes.iter().map(|shape| {
            Vec::from_iter(
                [-1].into_iter()
                    .chain(shape.iter().map(|&size| size as i64)),
            )
        }));
        let found = Vec::from_iter(session.ports.inputs.iter().map(|port| port.shape.clone()));
        let detail = format!(
            "the recipe gives floats of the shapes {wanted:?}, where -1 is any number of examples, but the model takes {found:?}"
        );
        require(found == wanted && session.inputs() > 0, "inputs", &detail)?;
        for examples in [1, 3] {
            let outputs = session.run(&vec![0.0; examples * session.inputs()])?.len();
            require(
                outputs == examples * width,
                "outputs",
                &format!(
                    "the first must have {width} for each example, but has {outputs} for {examples}"
                ),
            )?;
        }
        Ok(())
    }
}
