//! Parsing a client's JSON, with errors that name the field at fault.

use std::fmt::Display;

use serde::de::DeserializeOwned;

use crate::error::{Code, Error, Result};

/// Parses JSON that a client sent. An error names the field at fault.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    let plain_error = match serde_json::from_slice(json) {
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
    if is_root {
        Code::InvalidRequest.because(error.inner())
    } else {
        Error::invalid(&field, error.inner())
    }
}
