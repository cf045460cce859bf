//! The stored responses to requests with an `Idempotency-Key`, in the table `answers`.
//!
//! A response is committed together with its request's changes. A client that repeats the request
//! gets that response, and nothing is changed twice.

use sqlx::PgExecutor;
use uuid::Uuid;

use super::keys::Caller;
use super::{Hash, Tx};
use crate::error::{Code, Result};

/// A request with an idempotency key.
pub struct IdempotentRequest<'a> {
    pub caller: &'a Caller,
    /// The idempotency key, which the client chose.
    pub key: &'a str,
    /// A hash of the request's content. It tells a retry from another request with the same key.
    pub fingerprint: Hash,
}

impl IdempotentRequest<'_> {
    /// Each API key has its own idempotency keys. Callers without one share the nil UUID.
    fn api_key_id(&self) -> Uuid {
        self.caller.key_id.map_or(Uuid::nil(), |id| id.0)
    }

    /// The response that is stored under this idempotency key, if any. Fails if the key was used
    /// for a different request.
    pub async fn stored_response(&self, db: impl PgExecutor<'_>) -> Result<Option<String>> {
        let query = sqlx::query!(
            "select fingerprint, answer
             from answers
             where key_id = $1 and idempotency_key = $2",
            self.api_key_id(),
            self.key
        );
        let Some(stored) = query.fetch_optional(db).await? else {
            return Ok(None);
        };

        if stored.fingerprint != self.fingerprint.0 {
            let error = Code::KeyReused.because("was sent before with another request");
            return Err(error.in_field("Idempotency-Key"));
        }
        Ok(Some(stored.answer))
    }

    /// Stores `response`. Returns false if a concurrent request with the same key has committed
    /// first, in which case the caller must roll `tx` back.
    pub async fn store_response(&self, tx: &mut Tx, response: &str) -> Result<bool> {
        let query = sqlx::query!(
            "insert into answers (key_id, idempotency_key, fingerprint, answer)
             values ($1, $2, $3, $4)
             on conflict do nothing",
            self.api_key_id(),
            self.key,
            self.fingerprint.0,
            response
        );
        let inserted = query.execute(&mut **tx).await?;
        Ok(inserted.rows_affected() == 1)
    }
}
