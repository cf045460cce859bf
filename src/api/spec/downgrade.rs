//! Converts the spec from OpenAPI 3.1 to 3.0, for the client generators that cannot read 3.1.

use serde_json::{Map, Value, json};
use utoipa::openapi::OpenApi;

type Schema = Map<String, Value>;

/// The spec in OpenAPI 3.0.
pub fn to_openapi_3_0(spec: &OpenApi) -> Value {
    let mut spec = json!(spec);
    spec["openapi"] = "3.0.3".into();
    if let Some(license) = spec["info"]["license"].as_object_mut() {
        license.remove("identifier");
    }
    if let Some(schemas) = spec["components"]["schemas"].as_object_mut() {
        schemas.values_mut().for_each(downgrade_schema);
    }
    downgrade_inline_schemas(&mut spec["paths"]);
    spec
}

/// Downgrades every member named `schema`, at any depth of `value`.
fn downgrade_inline_schemas(value: &mut Value) {
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                if name == "schema" {
                    downgrade_schema(member);
                } else {
                    downgrade_inline_schemas(member);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(downgrade_inline_schemas),
        _ => {}
    }
}

/// Rewrites a schema and its subschemas without the keywords that 3.0 lacks.
fn downgrade_schema(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };

    let had_null_type = remove_null_type(schema);
    let had_null_choice = remove_null_choice(schema);
    if had_null_type || had_null_choice {
        schema.insert("nullable".into(), true.into());
    }
    if let Some(examples) = schema.shift_remove("examples") {
        schema.insert("example".into(), examples[0].clone());
    }
    // 3.0 has no tuples, so a tuple becomes an array of anything.
    if schema.shift_remove("prefixItems").is_some() {
        schema.insert("items".into(), json!({}));
    }
    schema.shift_remove("propertyNames");

    downgrade_subschemas(schema);

    // 3.0 allows no other keyword beside a reference.
    if schema.contains_key("$ref") {
        schema.retain(|keyword, _| keyword == "$ref");
    }
}

/// Replaces a list of types by its first that is not null. Returns whether null was among them.
fn remove_null_type(schema: &mut Schema) -> bool {
    let Some(Value::Array(types)) = schema.get("type") else {
        return false;
    };
    let had_null = types.contains(&"null".into());
    let other_type = types.iter().find(|name| *name != "null").cloned();
    schema.insert("type".into(), other_type.unwrap_or_default());
    had_null
}

/// Removes null from the choices of `oneOf`, and turns a single remaining choice into `allOf`.
/// Returns whether null was among them.
fn remove_null_choice(schema: &mut Schema) -> bool {
    let Some(Value::Array(choices)) = schema.get_mut("oneOf") else {
        return false;
    };
    let count_before = choices.len();
    choices.retain(|choice| choice["type"] != "null");
    let had_null = choices.len() < count_before;

    if choices.len() == 1 {
        let single_choice = std::mem::take(choices);
        schema.shift_remove("oneOf");
        schema.insert("allOf".into(), single_choice.into());
    }
    had_null
}

fn downgrade_subschemas(schema: &mut Schema) {
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(downgrade_schema);
            }
            ("oneOf" | "allOf" | "anyOf", Value::Array(choices)) => {
                choices.iter_mut().for_each(downgrade_schema);
            }
            ("items" | "additionalProperties", subschema) => downgrade_schema(subschema),
            _ => {}
        }
    }
}
