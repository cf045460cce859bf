//! Values that are stored as JSON, after one byte that holds the number of their format.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::unknown_format;
use crate::emission::alarms::{Excursion, Expectation, Profile};
use crate::emission::stream::StreamState;
use crate::error::{Code, Result};

/// A type that is stored as versioned JSON. Its serde representation is thus a stored format.
pub trait Document: Serialize + DeserializeOwned {
    /// What error messages call these values, in the plural.
    const NAME: &str;
    /// The format in which they are written.
    const FORMAT: u8;

    /// Rewrites the JSON of an earlier `format` as that of the current one.
    fn upgrade(format: u8, _json: &mut Value) -> Result<()> {
        Err(unknown_format(Self::NAME, format.into()))
    }
}

/// Encodes a document in its current format.
pub fn write<D: Document>(document: &D) -> Result<Vec<u8>> {
    let mut bytes = vec![D::FORMAT];
    serde_json::to_writer(&mut bytes, document)?;
    Ok(bytes)
}

/// Decodes a document, and upgrades it if it was written in an earlier format.
pub fn read<D: Document>(bytes: &[u8]) -> Result<D> {
    let damaged =
        |error| Code::Damaged.because(format!("stored {} cannot be read: {error}", D::NAME));

    let (format, text) = match bytes {
        // Format 1 of a stream's state is bare JSON, without a number before it.
        [] | [b'{', ..] => (1, bytes),
        [format, text @ ..] => (*format, text),
    };
    if format == D::FORMAT {
        return serde_json::from_slice(text).map_err(damaged);
    }

    let mut json = serde_json::from_slice(text).map_err(damaged)?;
    D::upgrade(format, &mut json)?;
    serde_json::from_value(json).map_err(damaged)
}

impl Document for Expectation {
    const NAME: &str = "expectations";
    const FORMAT: u8 = 1;
}

/// A stored `None` means that the layer was concluded, but adds nothing to the history.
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

        // The parts' monitors are rebuilt from their stored sections when the next chunk arrives.
        state["parts"] = json!({});
        upgrade_parser(&mut state["parser"]);
        if let Some(cutter) = state.pointer_mut("/route/pipeline/cutter") {
            upgrade_cutter(cutter);
        }
        Ok(())
    }
}

/// Upgrades the state of a stream's parser from format 1.
fn upgrade_parser(parser: &mut Value) {
    parser["names"] = json!({});
    parser["skipped"] = json!({ "count": 0 });
    parser["words_above"] = json!([]);

    let columns = parser.get_mut("columns");
    let Some(columns) = columns.filter(|columns| columns.is_object()) else {
        return;
    };

    // Format 1 always has positions. It lists the columns of x, y and the reading under `numbers`.
    let numbers = columns["numbers"].take();
    columns["position"] = json!([upgrade_column(&numbers[0]), upgrade_column(&numbers[1])]);
    columns["value"] = upgrade_column(&numbers[2]);
    if columns["height"].is_array() {
        columns["height"] = upgrade_column(&columns["height"]);
    }
}

/// Format 1 has a column as a pair of its index and its factor.
fn upgrade_column(pair: &Value) -> Value {
    json!({ "index": pair[0], "factor": pair[1] })
}

/// Upgrades the state of a stream's cutter from format 1.
fn upgrade_cutter(cutter: &mut Value) {
    cutter["unlit"] = json!(0);
    cutter["dark"] = json!(0);

    let Some(open_sections) = cutter["open"].as_array_mut() else {
        return;
    };
    // Format 1 has an open section as a pair of its readings and the number of the first one.
    for section in open_sections {
        *section = json!({
            "readings": section[0],
            "first_reading": section[1],
            "longest_unlit": 0,
        });
    }
}
