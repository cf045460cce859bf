//! Idempotency keys: a creating request that is sent again gets its first response again.
//!
//! The response is stored in the same transaction as what the request created. So neither a crash
//! nor a concurrent duplicate of the request can make it create twice.

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::openapi::Required;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::{IntoParams, PartialSchema};

use super::App;
use super::access::unauthorized;
use crate::error::{Error, Result};
use crate::store::keys::Caller;
use crate::store::{Hash, Tx, check_text, idempotency};

const HEADER: &str = "Idempotency-Key";

/// The extractor for a request's idempotency key. It must follow the handler's guard, which
/// identifies the caller.
pub struct Idempotency {
    app: App,
    /// `None` if the request has no idempotency key.
    keyed: Option<KeyedRequest>,
}

struct KeyedRequest {
    /// Each caller has its own idempotency keys.
    caller: Caller,
    key: String,
    /// The text whose hash is the request's fingerprint: its URI, and then its body. A request
    /// that reuses a key with another fingerprint is refused.
    content: String,
}

/// The response to a creating request.
pub struct IdempotentOutcome<T> {
    pub response: T,
    /// Whether this request's work was committed. If not, `response` is that of its duplicate.
    pub took_effect: bool,
}

impl<T: DeserializeOwned> IdempotentOutcome<T> {
    fn created(response: T) -> Self {
        Self {
            response,
            took_effect: true,
        }
    }

    fn replayed(stored_response: &str) -> Result<Self> {
        Ok(Self {
            response: serde_json::from_str(stored_response)?,
            took_effect: false,
        })
    }
}

impl FromRequestParts<App> for Idempotency {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Ok(Self {
            app: app.clone(),
            keyed: KeyedRequest::from_parts(parts)?,
        })
    }
}

impl KeyedRequest {
    fn from_parts(parts: &Parts) -> Result<Option<Self>> {
        let Some(header) = parts.headers.get(HEADER) else {
            return Ok(None);
        };
        let key = String::from_utf8_lossy(header.as_bytes()).into_owned();
        check_text(HEADER, &key)?;
        let caller = parts.extensions.get::<Caller>().ok_or_else(unauthorized)?;

        Ok(Some(Self {
            caller: caller.clone(),
            key,
            content: parts.uri.to_string(),
        }))
    }
}

impl IntoParams for Idempotency {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let description = "Your own unique name for this request. For seven days, sending the \
            request again creates nothing and returns the first response.";
        let parameter = ParameterBuilder::new()
            .name(HEADER)
            .parameter_in(ParameterIn::Header)
            .description(Some(description))
            .required(Required::False)
            .schema(Some(String::schema()));
        vec![parameter.build()]
    }
}

impl Idempotency {
    /// Whether the request came with an idempotency key.
    pub fn has_key(&self) -> bool {
        self.keyed.is_some()
    }

    /// Adds the request's body, or a digest of it, to the fingerprint.
    pub fn with_body(mut self, body: &impl Serialize) -> Result<Self> {
        if let Some(keyed) = &mut self.keyed {
            keyed.content += &serde_json::to_string(body)?;
        }
        Ok(self)
    }

    /// Runs `work` and commits the transaction that it returns. If the request has been answered
    /// before, returns the stored response instead.
    pub async fn create<T: Serialize + DeserializeOwned>(
        self,
        work: impl Future<Output = Result<(Tx, T)>>,
    ) -> Result<Json<T>> {
        let outcome = self.create_or_replay(work).await?;
        Ok(Json(outcome.response))
    }

    /// Like [`Self::create`], but also returns whether `work` took effect.
    pub async fn create_or_replay<T: Serialize + DeserializeOwned>(
        self,
        work: impl Future<Output = Result<(Tx, T)>>,
    ) -> Result<IdempotentOutcome<T>> {
        let Some(keyed) = &self.keyed else {
            let (tx, created) = work.await?;
            tx.commit().await?;
            return Ok(IdempotentOutcome::created(created));
        };

        let db = &self.app.store.db;
        let request = idempotency::IdempotentRequest {
            caller: &keyed.caller,
            key: &keyed.key,
            fingerprint: Hash::of(keyed.content.as_bytes()),
        };
        if let Some(stored) = request.stored_response(db).await? {
            return IdempotentOutcome::replayed(&stored);
        }

        let error = match work.await {
            Ok((mut tx, created)) => {
                let response = serde_json::to_string(&created)?;
                let is_first = request.store_response(&mut tx, &response).await?;
                if is_first {
                    tx.commit().await?;
                    return Ok(IdempotentOutcome::created(created));
                }
                // Dropping `tx` rolls the work back.
                Error::internal("the answer to a twin of this request has vanished")
            }
            Err(error) => error,
        };

        // A concurrent duplicate may have committed in the meantime. That can also be why the work
        // failed, for example because the duplicate has taken the name.
        match request.stored_response(db).await? {
            Some(stored) => IdempotentOutcome::replayed(&stored),
            None => Err(error),
        }
    }
}
