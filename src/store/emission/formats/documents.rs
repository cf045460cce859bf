//! Values that are stored as JSON, after one byte with the number of their format.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::unknown_format;
use crate::emission::alarms::{Excursion, Expectation, Profile};
use crate::emission::stream::StreamState;
use crate::error::{Code, Result};

pub trait Document: Serialize + DeserializeOwned {
    const NAME: &str;
    const FORMAT: u8;

    /// Rewrites the JSON of an earlier `format` as that of the current one.
    fn upgrade(format: u8, _json: &mut Value) -> Result<()> {
        Err(unknown_format(Self::NAME, format.into()))
    }
}

pub fn write<D: Document>(document: &D) -> Result<Vec<u8>> {
    let mut bytes = vec![D::FORMAT];
    serde_json::to_writer(&mut bytes, document)?;
    Ok(bytes)
}

pub fn read<D: Document>(bytes: &[u8]) -> Result<D> {
    let damaged =
        |error| Code::Damaged.because(format!("stored {} cannot be read: {error}", D::NAME));
    let (format, json) = match bytes {
        // Format 1 of a stream's state has no number before it.
        [] | [b'{', ..] => (1, bytes),
        [format, json @ ..] => (*format, json),
    };
    if format == D::FORMAT {
        return serde_json::from_slice(json).map_err(damaged);
    }
    let mut json = serde_json::from_slice(json).map_err(damaged)?;
    D::upgrade(format, &mut json)?;
    serde_json::from_value(json).map_err(damaged)
}

impl Document for Expectation {
    const NAME: &str = "expectations";
    const FORMAT: u8 = 1;
}

/// `None` records that a layer was concluded, and taught nothing.
impl Document for Option<Profile> {
    const NAME: &str = "profiles";
    const FORMAT: u8 = 1;
}

impl Document for Excursion {
    const NAME: &str = "alarms";
    const FORMAT: u8 = 1;
}

impl Document for StreamState {
    const NAME: &str = "stream states";
    const FORMAT: u8 = 2;

    fn upgrade(format: u8, state: &mut Value) -> Result<()> {
        if format != 1 {
            return Err(unknown_format(Self::NAME, format.into()));
        }
        // The parts' monitors are rebuilt from their stored sections when the next chunk comes.
        state["parts"] = json!({});
        upgrade_parser(&mut state["parser"]);
        if let Some(cutter) = state.pointer_mut("/route/pipeline/cutter") {
            upgrade_cutter(cutter);
        }
        Ok(())
    }
}

/// Format 1 had a column as a pair of its place and its factor, and always had positions.
fn upgrade_parser(parser: &mut Value) {
    parser["names"] = json!({});
    parser["skipped"] = json!({ "count": 0 });
    parser["words_above"] = json!([]);
    let field = |pair: &Value| json!({ "index": pair[0], "factor": pair[1] });
    if let Some(columns) = parser
        .get_mut("columns")
        .filter(|columns| columns.is_object())
    {
        let numbers = columns["numbers"].take();
        columns["position"] = json!([field(&numbers[0]), field(&numbers[1])]);
        columns["value"] = field(&numbers[2]);
        if columns["height"].is_array() {
            columns["height"] = field(&columns["height"]);
        }
    }
}

/// Format 1 had an open section as a pair of its readings and the number of the first.
fn upgrade_cutter(cutter: &mut Value) {
    cutter["unlit"] = json!(0);
    cutter["dark"] = json!(0);
    for open in cutter["open"].as_array_mut().into_iter().flatten() {
        *open = json!({ "readings": open[0], "first_reading": open[1], "longest_unlit": 0 });
    }
}
