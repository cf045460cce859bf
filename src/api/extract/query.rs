//! Extractors for the query string.
//!
//! They refuse unknown parameters, because a misspelt `process` or `part` would otherwise be
//! silently ignored.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::formats::json::field_error;

/// The query, read into one struct.
pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let mut reader = QueryReader::new(parts);
        let value = reader.read()?;
        reader.refuse_unknown()?;
        Ok(Self(value))
    }
}

/// The query, read into a tuple of structs. Each parameter must belong to at least one of them.
pub struct Queries<T>(pub T);

/// Implements the extractor for a tuple with the given type parameters.
macro_rules! impl_queries {
    ($($member:ident),*) => {
        impl<S, $($member),*> FromRequestParts<S> for Queries<($($member),*)>
        where
            S: Send + Sync,
            $($member: DeserializeOwned),*
        {
            type Rejection = Error;

            async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
                let mut reader = QueryReader::new(parts);
                let values = ($(reader.read::<$member>()?),*);
                reader.refuse_unknown()?;
                Ok(Self(values))
            }
        }
    };
}

impl_queries!(A, B);
impl_queries!(A, B, C);
impl_queries!(A, B, C, D);
impl_queries!(A, B, C, D, E);
impl_queries!(A, B, C, D, E, F);

/// Reads one query string into several structs, and tracks the parameters that none of them has.
struct QueryReader<'a> {
    query: &'a str,
    /// The parameters that every struct so far has ignored. `None` before the first struct.
    unknown: Option<Vec<String>>,
}

impl<'a> QueryReader<'a> {
    fn new(parts: &'a Parts) -> Self {
        Self {
            query: parts.uri.query().unwrap_or_default(),
            unknown: None,
        }
    }

    fn read<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut ignored = Vec::new();
        let mut on_ignored = |path: serde_ignored::Path<'_>| ignored.push(path.to_string());
        let pairs = url::form_urlencoded::parse(self.query.as_bytes());
        let deserializer = serde_urlencoded::Deserializer::new(pairs);
        let deserializer = serde_ignored::Deserializer::new(deserializer, &mut on_ignored);
        let value = serde_path_to_error::deserialize(deserializer).map_err(field_error)?;

        if let Some(unknown_so_far) = &self.unknown {
            ignored.retain(|name| unknown_so_far.contains(name));
        }
        self.unknown = Some(ignored);
        Ok(value)
    }

    fn refuse_unknown(self) -> Result<()> {
        match self.unknown.unwrap_or_default().first() {
            Some(name) => Err(Error::invalid(name, "is not a parameter of this request")),
            None => Ok(()),
        }
    }
}
