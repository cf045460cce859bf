//! Paging by cursor. A cursor is the sort key of a page's last item, so pages neither repeat nor
//! drop items while others are written.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::error::{Error, Result, within};
use crate::limits;

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items to return; 100 unless given.
    #[param(minimum = 1, maximum = 10_000)]
    pub limit: Option<u32>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
    /// Whether the limit is the server's own choice.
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
    /// One page with everything.
    pub const ALL: Self = Self {
        limit: Some(u32::MAX),
        cursor: None,
        is_trusted: true,
    };

    pub fn trusted(limit: u32, cursor: Option<String>) -> Self {
        Self {
            limit: Some(limit),
            cursor,
            is_trusted: true,
        }
    }

    /// How many rows to ask for: one more than fits, to learn whether another page follows.
    pub fn rows(&self) -> Result<i64> {
        let limit = self.limit.unwrap_or(100);
        within(
            "limit",
            limit,
            1..=if self.is_trusted {
                u32::MAX
            } else {
                limits::PAGE_ITEMS
            },
        )
        .map(|()| i64::from(limit) + 1)
    }

    pub fn after<K: DeserializeOwned>(&self) -> Result<Option<K>> {
        let decode = |cursor: &String| {
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()
        };
        self.cursor
            .as_ref()
            .map(|cursor| decode(cursor).ok_or_else(foreign_cursor))
            .transpose()
    }

    /// The greatest id that the page of a list in falling order of UUIDs may hold.
    pub(super) fn newest_id(&self) -> Result<Uuid> {
        Ok(self.after::<Uuid>()?.map_or(Uuid::max(), |id| {
            Uuid::from_u128(id.as_u128().saturating_sub(1))
        }))
    }

    pub fn page<T, K: Serialize>(
        &self,
        mut items: Vec<T>,
        key: impl Fn(&T) -> K,
    ) -> Result<Page<T>> {
        let has_more = items.len() as i64 == self.rows()?;
        items.truncate(items.len() - usize::from(has_more));
        let next_cursor = items
            .last()
            .filter(|_| has_more)
            .map(|item| Self::cursor(&key(item)))
            .transpose()?;
        Ok(Page { items, next_cursor })
    }

    pub fn cursor(key: &impl Serialize) -> Result<String> {
        Ok(BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(key)?))
    }
}

pub(super) fn foreign_cursor() -> Error {
    Error::invalid("cursor", "does not come from this list")
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page {
            items: self.items.into_iter().map(convert).collect(),
            next_cursor: self.next_cursor,
        }
    }
}
