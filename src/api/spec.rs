//! What every operation of the spec has in common, and the spec in OpenAPI 3.0.

use serde_json::{Map, Value, json};
use utoipa::openapi::path::{Operation, PathItem};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};
use utoipa_axum::router::UtoipaMethodRouter;

use super::{App, problem};
use crate::access::Permission;

const SCHEMES: [(&str, HttpAuthScheme); 2] = [
    ("bearer", HttpAuthScheme::Bearer),
    ("basic", HttpAuthScheme::Basic),
];

/// Says of a route which `permission` it needs, and that its errors are problem documents.
pub fn describe(
    route: UtoipaMethodRouter<App>,
    permission: Option<Permission>,
) -> UtoipaMethodRouter<App> {
    let (schemas, mut paths, router) = route;
    let content = Content::new(Some(Ref::from_schema_name("Problem")));
    let failure = ResponseBuilder::new()
        .description("What went wrong, and where")
        .content(problem::MEDIA_TYPE, content)
        .build();
    for operation in paths.paths.values_mut().flat_map(operations) {
        operation
            .responses
            .responses
            .insert("default".into(), failure.clone().into());
        let Some(permission) = permission else {
            continue;
        };
        let needed = match permission {
            Permission::Read => "a key of any role".into(),
            _ => permission.describe(),
        };
        let description = operation
            .description
            .take()
            .map(|text| text + "\n\n")
            .unwrap_or_default();
        operation.description = Some(format!("{description}Needs {needed}."));
        operation.security = Some(
            SCHEMES
                .iter()
                .map(|(name, _)| SecurityRequirement::new(*name, [""; 0]))
                .collect(),
        );
    }
    (schemas, paths, router)
}

fn operations(path: &mut PathItem) -> impl Iterator<Item = &mut Operation> {
    [
        &mut path.get,
        &mut path.post,
        &mut path.put,
        &mut path.patch,
        &mut path.delete,
    ]
    .into_iter()
    .flatten()
}

pub fn add_security_schemes(spec: &mut OpenApi) {
    let schemes = SCHEMES.map(|(name, scheme)| (name, SecurityScheme::Http(Http::new(scheme))));
    spec.components
        .get_or_insert_default()
        .add_security_schemes_from_iter(schemes);
}

/// For the generators that cannot read 3.1.
pub fn as_3_0(spec: &OpenApi) -> Value {
    let mut spec = json!(spec);
    spec["openapi"] = "3.0.3".into();
    spec["info"]["license"]
        .as_object_mut()
        .map(|license| license.remove("identifier"));
    spec["components"]["schemas"]
        .as_object_mut()
        .into_iter()
        .flat_map(Map::values_mut)
        .for_each(lower);
    find_schemas(&mut spec["paths"]);
    spec
}

fn find_schemas(value: &mut Value) {
    match value {
        Value::Object(members) => members.iter_mut().for_each(|(name, member)| {
            if name == "schema" {
                lower(member)
            } else {
                find_schemas(member)
            }
        }),
        Value::Array(items) => items.iter_mut().for_each(find_schemas),
        _ => {}
    }
}

/// Rewrites a schema and all inside it without the words that 3.0 lacks.
fn lower(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    let mut is_nullable = false;
    if let Some(Value::Array(types)) = schema.get("type") {
        is_nullable = types.contains(&"null".into());
        let kind = types
            .iter()
            .find(|kind| *kind != "null")
            .cloned()
            .unwrap_or_default();
        schema.insert("type".into(), kind);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("oneOf") {
        is_nullable |= choices
            .extract_if(.., |choice| choice["type"] == "null")
            .count()
            > 0;
        if choices.len() == 1 {
            let only = std::mem::take(choices);
            schema.shift_remove("oneOf");
            schema.insert("allOf".into(), only.into());
        }
    }
    if is_nullable {
        schema.insert("nullable".into(), true.into());
    }
    if let Some(example) = schema.shift_remove("examples") {
        schema.insert("example".into(), example[0].clone());
    }
    // 3.0 has no tuples.
    if schema.shift_remove("prefixItems").is_some() {
        schema.insert("items".into(), json!({}));
    }
    schema.shift_remove("propertyNames");
    for (word, inner) in schema.iter_mut() {
        match (word.as_str(), inner) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(lower),
            ("oneOf" | "allOf" | "anyOf", Value::Array(choices)) => {
                choices.iter_mut().for_each(lower)
            }
            ("items" | "additionalProperties", inner) => lower(inner),
            _ => {}
        }
    }
    // In 3.0, a reference stands alone.
    if schema.contains_key("$ref") {
        schema.retain(|word, _| word == "$ref");
    }
}
