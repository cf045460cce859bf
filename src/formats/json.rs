//! Parsing a client's JSON, with errors that name the field at fault.

use std::fmt::Display;

use serde::de::DeserializeOwned;

use crate::error::{Code, Error, Result};

/// Parses JSON that a client sent. An error names the field at fault.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    // Checking the encoding once is faster than checking it in each string.
    let outcome = match str::from_utf8(json) {
        Ok(text) => serde_json::from_str(text),
        Err(_) => serde_json::from_slice(json),
    };
    let plain_error = match outcome {
        Ok(value) => return Ok(value),
        Err(error) => error,
    };

    // Tracking the path to each field is slow, so only a failed parse is repeated with it.
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    match serde_path_to_error::deserialize::<_, T>(&mut deserializer) {
        Err(error) => Err(field_error(error)),
        // Only the first parse checks for characters after the value.
        Ok(_) => Err(Code::InvalidRequest.because(plain_error)),
    }
}

/// Converts a deserialization error into one that names the field at fault, if there is one.
pub fn field_error<E: Display>(error: serde_path_to_error::Error<E>) -> Error {
    let field = error.path().to_string();
    let is_root = field == ".";
    let detail = in_plain_words(error.inner());
    if is_root {
        Code::InvalidRequest.because(detail)
    } else {
        Error::invalid(&field, detail)
    }
}

/// One of serde's messages, with the Rust type that it expected put into words.
pub fn in_plain_words(error: impl Display) -> String {
    let message = error.to_string();
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return message;
    };
    let (rust_type, position) =
        expected.split_at(expected.find(" at line ").unwrap_or(expected.len()));
    let words = match rust_type {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65,535",
        "u32" => "a whole number from 0 to 4,294,967,295",
        "u64" | "usize" => "a whole number of 0 or more",
        "i16" | "i32" | "i64" => "a whole number",
        "f32" | "f64" => "a number",
        "a sequence" => "a list",
        _ if rust_type == "a map" || rust_type.starts_with("struct ") => "an object",
        _ => rust_type,
    };
    format!("{found}, expected {words}{position}")
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn errors_name_no_rust_type() {
        let error = parse::<HashMap<String, usize>>(br#"{"epochs": 1.5}"#).unwrap_err();
        assert_eq!(
            error.to_string(),
            "epochs: invalid type: floating point `1.5`, expected a whole number of 0 or more at \
             line 1 column 14"
        );
    }
}
