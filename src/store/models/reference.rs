//! The ways in which a request can name one version of a model.

use std::fmt;

/// The alias that requests use unless they name another.
pub const CHAMPION: &str = "champion";

/// Names one version of a model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ModelReference {
    /// The version that an alias points at, written `model@alias`.
    Alias { model: String, alias: String },
    /// A version by its number, written `model/3`.
    Version { model: String, version: i32 },
    /// The champion, or the newest version if the model has no champion.
    ChampionOrNewest { model: String },
}

impl ModelReference {
    /// Refers to the champion of `model`.
    pub fn champion(model: String) -> Self {
        Self::Alias {
            model,
            alias: CHAMPION.into(),
        }
    }

    /// Reads `model/3` or `model@alias`. Any other text is a model's name, and means its champion.
    pub fn parse(text: &str) -> Self {
        if let Some((model, number)) = text.rsplit_once('/')
            && let Ok(version) = number.parse()
        {
            return Self::Version {
                model: model.into(),
                version,
            };
        }
        if let Some((model, alias)) = text.rsplit_once('@') {
            return Self::Alias {
                model: model.into(),
                alias: alias.into(),
            };
        }
        Self::champion(text.into())
    }
}

impl fmt::Display for ModelReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Alias { model, alias } => write!(f, "{model}@{alias}"),
            Self::Version { model, version } => write!(f, "{model}/{version}"),
            Self::ChampionOrNewest { model } => f.write_str(model),
        }
    }
}
