//! Configurations as a preset plus the user's changes.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{Error, Result};

/// Settings by name. A nested setting is an object, or a dotted name such as `fit.epochs`.
pub type Settings = Map<String, Value>;

pub trait Config: Serialize + DeserializeOwned {
    fn preset(name: &str) -> Option<Self>;

    fn check(&self) -> Result<()>;

    /// Applies `changes` to the preset that they name under `preset`, or else to `default`.
    fn resolve(changes: &Settings) -> Result<Self> {
        let name = changes.get("preset").map_or(Some("default"), Value::as_str);
        let preset = name
            .and_then(Self::preset)
            .ok_or_else(|| Error::invalid("preset", "must be \"default\" or \"paper\""))?;
        let mut all = serde_json::to_value(preset)?;
        for (name, value) in flatten(changes) {
            let setting = name
                .split('.')
                .try_fold(&mut all, |group, part| group.get_mut(part));
            *setting.ok_or_else(|| Error::invalid(&name, "there is no such setting"))? = value;
        }
        let config: Self = serde_path_to_error::deserialize(all)
            .map_err(|error| Error::invalid(&error.path().to_string(), error.inner()))?;
        config.check().map(|()| config)
    }

    /// Every setting, under its dotted name.
    fn settings(&self) -> Settings {
        match serde_json::to_value(self) {
            Ok(Value::Object(settings)) => flatten(&settings),
            _ => unreachable!("a configuration is a struct of plain values"),
        }
    }
}

/// `settings` with dotted names in place of nesting.
pub fn flatten(settings: &Settings) -> Settings {
    let entries = |(name, value): (&String, &Value)| match value {
        Value::Object(group) => flatten(group)
            .into_iter()
            .map(|(inner, value)| (format!("{name}.{inner}"), value))
            .collect(),
        _ => vec![(name.clone(), value.clone())],
    };
    settings.iter().flat_map(entries).collect()
}

/// A setting's value as a run's parameter: JSON, but text without its quotes.
pub fn spell(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
