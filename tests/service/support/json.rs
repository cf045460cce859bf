//! Reading and comparing the JSON in answers.

use serde_json::Value;

/// A forecast's rounding depends on the size of its batch, by less than this.
const FORECAST_TOLERANCE: f64 = 1e-3;

/// Accessors that fail the test if the value has another type.
pub trait ValueExt {
    fn string(&self) -> &str;
    fn number(&self) -> f64;
    fn array(&self) -> &[Value];
}

impl ValueExt for Value {
    #[track_caller]
    fn string(&self) -> &str {
        match self.as_str() {
            Some(string) => string,
            None => panic!("{self} is not a string"),
        }
    }

    #[track_caller]
    fn number(&self) -> f64 {
        match self.as_f64() {
            Some(number) => number,
            None => panic!("{self} is not a number"),
        }
    }

    #[track_caller]
    fn array(&self) -> &[Value] {
        match self.as_array() {
            Some(array) => array,
            None => panic!("{self} is not an array"),
        }
    }
}

/// Each item's value at a JSON pointer such as `/data/state`, or null where it has none.
pub fn pluck(items: &[Value], pointer: &str) -> Vec<Value> {
    items
        .iter()
        .map(|item| item.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

/// Asserts that two values are equal, except that numbers may differ by [`FORECAST_TOLERANCE`] and
/// that the objects in `actual` may have more fields.
#[track_caller]
pub fn assert_alike(actual: &Value, expected: &Value) {
    match (actual, expected) {
        (Value::Array(actual), Value::Array(expected)) => {
            assert_eq!(actual.len(), expected.len());
            for (actual, expected) in actual.iter().zip(expected) {
                assert_alike(actual, expected);
            }
        }
        (Value::Object(actual), Value::Object(expected)) => {
            for (key, expected) in expected {
                assert_alike(&actual[key], expected);
            }
        }
        (Value::Number(_), Value::Number(_)) => {
            let difference = (actual.number() - expected.number()).abs();
            assert!(
                difference < FORECAST_TOLERANCE,
                "{actual} is not {expected}"
            );
        }
        _ => assert_eq!(actual, expected),
    }
}
