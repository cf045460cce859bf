//! Macros for enums that are stored in `text` columns.

/// Defines an enum whose variants are written in snake case: in JSON, in the OpenAPI spec, by
/// `Display`, and in a `text` column.
macro_rules! text_enum {
    (
        $(#[$attribute:meta])*
        pub enum $name:ident {
            $($(#[$variant_attribute:meta])* $variant:ident),* $(,)?
        }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        // These come last, because a helper attribute such as `#[schema]` must follow its derive.
        $(#[$attribute])*
        pub enum $name {
            $($(#[$variant_attribute])* $variant),*
        }

        stored_as_text!($name);
    };
}

/// Lets sqlx read and write an enum as `text`, through strum's `EnumString` and `IntoStaticStr`.
macro_rules! stored_as_text {
    ($name:ty) => {
        impl sqlx::Type<sqlx::Postgres> for $name {
            fn type_info() -> sqlx::postgres::PgTypeInfo {
                <str as sqlx::Type<sqlx::Postgres>>::type_info()
            }
        }

        impl sqlx::postgres::PgHasArrayType for $name {
            fn array_type_info() -> sqlx::postgres::PgTypeInfo {
                <&str as sqlx::postgres::PgHasArrayType>::array_type_info()
            }
        }

        impl<'q> sqlx::Encode<'q, sqlx::Postgres> for $name {
            fn encode_by_ref(
                &self,
                buffer: &mut sqlx::postgres::PgArgumentBuffer,
            ) -> std::result::Result<sqlx::encode::IsNull, sqlx::error::BoxDynError> {
                <&str as sqlx::Encode<sqlx::Postgres>>::encode(self.into(), buffer)
            }
        }

        impl<'r> sqlx::Decode<'r, sqlx::Postgres> for $name {
            fn decode(
                value: sqlx::postgres::PgValueRef<'r>,
            ) -> std::result::Result<Self, sqlx::error::BoxDynError> {
                Ok(value.as_str()?.parse()?)
            }
        }
    };
}

// These enums belong to modules that must not depend on sqlx.
stored_as_text!(crate::learn::ModelKind);
stored_as_text!(crate::porosity::Label);
stored_as_text!(crate::porosity::VerdictLabel);
