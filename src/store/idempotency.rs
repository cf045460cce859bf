//! The answers to requests that carried an `Idempotency-Key`.

use sqlx::PgExecutor;

use super::keys::Caller;
use super::{Hash, Tx};
use crate::error::{Code, Result};

/// One request: whose it is, what they call it, and what it says.
pub struct Request<'a> {
    pub caller: &'a Caller,
    pub key: &'a str,
    pub fingerprint: Hash,
}

impl Request<'_> {
    fn owner(&self) -> uuid::Uuid {
        self.caller.key_id.map(|id| id.0).unwrap_or_default()
    }

    pub async fn earlier_answer(&self, db: impl PgExecutor<'_>) -> Result<Option<String>> {
        let query = sqlx::query!(
            "select fingerprint, answer from answers where key_id = $1 and idempotency_key = $2",
            self.owner(),
            self.key
        );
        match query.fetch_optional(db).await? {
            Some(earlier) if earlier.fingerprint != self.fingerprint.0 => Err(Code::KeyReused
                .because("was sent before with another request")
                .in_field("Idempotency-Key")),
            earlier => Ok(earlier.map(|earlier| earlier.answer)),
        }
    }

    /// Returns false if a twin of this request has committed first.
    pub async fn answer(&self, tx: &mut Tx, answer: &str) -> Result<bool> {
        let query = sqlx::query!(
            "insert into answers (key_id, idempotency_key, fingerprint, answer) values ($1, $2, $3, $4) on conflict do nothing",
            self.owner(),
            self.key,
            self.fingerprint.0,
            answer
        );
        Ok(query.execute(&mut **tx).await?.rows_affected() == 1)
    }
}
