//! The OpenAPI schema of an [`Event`].
//!
//! It is a `oneOf` of the variants of [`EventData`], each extended by the fields that all events
//! have.

use serde_json::json;
use utoipa::openapi::schema::{Object, Schema};
use utoipa::openapi::{KnownFormat, ObjectBuilder, RefOr, SchemaFormat, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::store::events::{Event, EventData, EventKind};

impl PartialSchema for Event {
    fn schema() -> RefOr<Schema> {
        let mut schema = EventData::schema();
        if let RefOr::T(Schema::OneOf(variants)) = &mut schema {
            for variant in &mut variants.items {
                if let RefOr::T(Schema::Object(variant)) = variant {
                    add_common_fields(variant);
                }
            }
        }
        schema
    }
}

impl ToSchema for Event {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        EventData::schemas(schemas);
    }
}

fn add_common_fields(variant: &mut Object) {
    let id = primitive(Type::Integer, KnownFormat::Int64);
    let created_at = primitive(Type::String, KnownFormat::DateTime);
    variant.properties.insert("id".into(), id);
    variant.properties.insert("created_at".into(), created_at);
    variant
        .properties
        .insert("process".into(), String::schema());

    variant.required.push("created_at".into());
    variant.required.push("process".into());
    // A section is not stored, so it has no id.
    if !is_section(variant) {
        variant.required.push("id".into());
    }
}

/// A variant's tag is the only value that the schema of its field `kind` allows.
fn is_section(variant: &Object) -> bool {
    let kind_schema = json!(variant.properties.get("kind"));
    kind_schema["enum"][0] == EventKind::Section.to_string()
}

fn primitive(schema_type: Type, format: KnownFormat) -> RefOr<Schema> {
    ObjectBuilder::new()
        .schema_type(schema_type)
        .format(Some(SchemaFormat::KnownFormat(format)))
        .into()
}
