//! Keyset pagination.
//!
//! A cursor holds the sort key of a page's last item, as JSON in Base64, and the next page starts
//! after that key. Unlike an offset, it neither repeats nor skips items while others are written.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::error::{Error, Result, within};
use crate::limits;

const DEFAULT_PAGE_ITEMS: u32 = 100;

/// Which page of a list to return.
#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The maximum number of items to return. The default is 100.
    #[param(minimum = 1, maximum = 10_000)]
    pub limit: Option<u32>,
    /// The `next_cursor` of the previous page.
    pub cursor: Option<String>,
    /// Whether the server chose the limit, which may then exceed the maximum for clients.
    #[serde(skip)]
    is_trusted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

impl Paging {
    /// The whole list as one page.
    pub const ALL: Self = Self {
        limit: Some(u32::MAX),
        cursor: None,
        is_trusted: true,
    };

    /// Paging whose `limit` may exceed [`limits::PAGE_ITEMS`].
    pub fn trusted(limit: u32, cursor: Option<String>) -> Self {
        Self {
            limit: Some(limit),
            cursor,
            is_trusted: true,
        }
    }

    /// The query's `limit`. It is one more than the page holds, because the extra row shows that
    /// another page follows.
    pub fn query_limit(&self) -> Result<i64> {
        let limit = self.limit.unwrap_or(DEFAULT_PAGE_ITEMS);
        let max_limit = if self.is_trusted {
            u32::MAX
        } else {
            limits::PAGE_ITEMS
        };
        within("limit", limit, 1..=max_limit)?;
        Ok(i64::from(limit) + 1)
    }

    /// The sort key after which the page starts, or `None` for the first page.
    pub fn after<K: DeserializeOwned>(&self) -> Result<Option<K>> {
        let Some(cursor) = &self.cursor else {
            return Ok(None);
        };
        let json = BASE64_URL_SAFE_NO_PAD
            .decode(cursor)
            .map_err(|_| foreign_cursor())?;
        let key = serde_json::from_slice(&json).map_err(|_| foreign_cursor())?;
        Ok(Some(key))
    }

    /// The greatest id that the page may hold, in a list that is sorted by descending UUID. UUIDs
    /// of version 7 begin with their time, so such a list starts with the newest item.
    pub(super) fn newest_id(&self) -> Result<Uuid> {
        match self.after::<Uuid>()? {
            Some(last_id) => Ok(Uuid::from_u128(last_id.as_u128().saturating_sub(1))),
            None => Ok(Uuid::max()),
        }
    }

    /// Makes the page from the rows that the query returned, which may include the extra one.
    pub fn page<T, K: Serialize>(
        &self,
        mut items: Vec<T>,
        sort_key: impl Fn(&T) -> K,
    ) -> Result<Page<T>> {
        let has_extra_row = items.len() as i64 == self.query_limit()?;
        let mut next_cursor = None;
        if has_extra_row {
            items.pop();
            if let Some(last) = items.last() {
                next_cursor = Some(Self::cursor(&sort_key(last))?);
            }
        }
        Ok(Page { items, next_cursor })
    }

    /// The cursor of the page that starts after `sort_key`.
    pub fn cursor(sort_key: &impl Serialize) -> Result<String> {
        let json = serde_json::to_vec(sort_key)?;
        Ok(BASE64_URL_SAFE_NO_PAD.encode(json))
    }
}

/// The error for a cursor that does not hold a sort key of this list.
pub(super) fn foreign_cursor() -> Error {
    Error::invalid("cursor", "does not come from this list")
}

impl<T> Page<T> {
    /// Converts each item, and keeps the cursor.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page {
            items: self.items.into_iter().map(convert).collect(),
            next_cursor: self.next_cursor,
        }
    }
}
