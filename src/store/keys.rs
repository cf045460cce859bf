//! API keys and the dashboard's sessions. Only the hashes of their secrets are stored.
//!
//! A key can be revoked but is never deleted, so a store that has had a key always requires one.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Hash, KeyId, Page, Paging, Tx, missing, notify};
use crate::error::Result;

/// The Postgres channel that is notified when a key is created or revoked, or a session is closed.
/// Servers listen on it to refresh their caches of credentials.
pub const CHANNEL: &str = "keys";
/// The length of [`Key::hint`].
const HINT_BYTES: usize = 7;

text_enum! {
    /// What a key may do. `submit` is `ingest`, `review` and `train` together.
    #[derive(clap::ValueEnum)]
    pub enum Role {
        Read,
        Ingest,
        Review,
        Train,
        Submit,
        Admin,
    }
}

/// Who makes a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Caller {
    /// The key's name, or `local` on a server without keys.
    pub name: String,
    pub role: Role,
    pub key_id: Option<KeyId>,
}

impl Caller {
    /// An admin who needs no key.
    pub fn trusted(name: &str) -> Self {
        Self {
            name: name.into(),
            role: Role::Admin,
            key_id: None,
        }
    }

    /// The caller of a server that has no keys.
    pub fn local() -> Self {
        Self::trusted("local")
    }
}

/// An API key, without its secret.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub id: KeyId,
    pub name: String,
    pub role: Role,
    /// The first characters of the secret, by which to recognise the key.
    pub hint: String,
    pub created_at: DateTime<Utc>,
    pub revoked_at: Option<DateTime<Utc>>,
}

/// A valid key or session.
pub struct Credential {
    pub caller: Caller,
    /// Only sessions expire.
    pub expires_at: Option<DateTime<Utc>>,
}

/// The credentials that a store accepts.
pub enum Credentials {
    /// No key has ever been created.
    NeverHadKey,
    /// All valid keys and sessions, by the hash of their secret. Empty if every key is revoked.
    Valid(HashMap<Hash, Credential>),
}

/// Whether a key has ever been created. This locks the table, so that nobody else can create one
/// until the transaction ends.
pub(crate) async fn lock_and_check_any_exist(tx: &mut Tx) -> Result<bool> {
    let lock_table = sqlx::query!("lock table api_keys in share row exclusive mode");
    lock_table.execute(&mut **tx).await?;

    let query = sqlx::query_scalar!(r#"select exists (select from api_keys) as "any!""#);
    Ok(query.fetch_one(&mut **tx).await?)
}

/// Stores a key with this `secret`, and notifies [`CHANNEL`].
pub(crate) async fn create(tx: &mut Tx, name: &str, role: Role, secret: &str) -> Result<Key> {
    let hash = Hash::of(secret.as_bytes());
    let query = sqlx::query_as!(
        Key,
        r#"insert into api_keys (id, name, role, hash, hint)
           values ($1, $2, $3, $4, $5)
           returning id, name, role as "role: _", hint, created_at, revoked_at"#,
        Uuid::now_v7(),
        name,
        role as _,
        hash.0,
        secret.get(..HINT_BYTES)
    );
    let key = query.fetch_one(&mut **tx).await?;
    notify(&mut **tx, CHANNEL).await?;
    Ok(key)
}

/// Lists the keys, including revoked ones, newest first.
pub(crate) async fn list(db: impl PgExecutor<'_>, paging: &Paging) -> Result<Page<Key>> {
    let query = sqlx::query_as!(
        Key,
        r#"select id, name, role as "role: _", hint, created_at, revoked_at
           from api_keys
           where id <= $1
           order by id desc
           limit $2"#,
        paging.newest_id()?,
        paging.query_limit()?
    );
    let keys = query.fetch_all(db).await?;
    paging.page(keys, |key| key.id)
}

/// Locks the admin keys that are not revoked until the transaction ends, and returns their ids.
pub(crate) async fn lock_admin_keys(tx: &mut Tx) -> Result<Vec<KeyId>> {
    let query = sqlx::query_scalar!(
        r#"select id as "id: KeyId"
           from api_keys
           where role = 'admin' and revoked_at is null
           order by id
           for no key update"#
    );
    Ok(query.fetch_all(&mut **tx).await?)
}

/// Revokes a key, notifies [`CHANNEL`], and returns the key's name.
pub(crate) async fn revoke(tx: &mut Tx, id: KeyId) -> Result<String> {
    let query = sqlx::query_scalar!(
        "update api_keys
         set revoked_at = coalesce(revoked_at, now())
         where id = $1
         returning name",
        id.0
    );
    let name = query.fetch_optional(&mut **tx).await?;
    let name = name.ok_or_else(|| missing("key", id))?;
    notify(&mut **tx, CHANNEL).await?;
    Ok(name)
}

/// Stores a session that has the rights of `key`. There is no notification, because a server
/// reloads its credentials when it meets a secret that it does not know.
pub(crate) async fn create_session(
    db: impl PgExecutor<'_>,
    key: KeyId,
    secret: &str,
    expires_at: DateTime<Utc>,
) -> Result<()> {
    let hash = Hash::of(secret.as_bytes());
    let query = sqlx::query!(
        "insert into sessions (hash, key_id, expires_at) values ($1, $2, $3)",
        hash.0,
        key.0,
        expires_at
    );
    query.execute(db).await?;
    Ok(())
}

/// Deletes the session with this `secret`, and notifies [`CHANNEL`] if there was one.
pub(crate) async fn close_session(db: impl PgExecutor<'_>, secret: &str) -> Result<()> {
    let hash = Hash::of(secret.as_bytes());
    let query = sqlx::query!(
        "delete from sessions
         where hash = $1
         returning pg_notify($2, '')::text",
        hash.0,
        CHANNEL
    );
    query.fetch_all(db).await?;
    Ok(())
}

/// Reads all valid keys and sessions.
pub(crate) async fn credentials(db: impl PgExecutor<'_>) -> Result<Credentials> {
    // There is a row for each key and for each of its unexpired sessions. Revoked keys are read
    // too, to tell a store that has never had a key from one whose keys are all revoked.
    let query = sqlx::query!(
        r#"select id, name, role as "role: Role", revoked_at,
                  secret.hash as "hash!", secret.expires_at
           from api_keys k, lateral (
               select k.hash, null::timestamptz as expires_at
               union all
               select hash, expires_at
               from sessions
               where key_id = k.id and expires_at > now()
           ) secret"#
    );
    let rows = query.fetch_all(db).await?;
    if rows.is_empty() {
        return Ok(Credentials::NeverHadKey);
    }

    let mut by_hash = HashMap::new();
    for row in rows.into_iter().filter(|row| row.revoked_at.is_none()) {
        let credential = Credential {
            caller: Caller {
                name: row.name,
                role: row.role,
                key_id: Some(KeyId(row.id)),
            },
            expires_at: row.expires_at,
        };
        by_hash.insert(Hash(row.hash), credential);
    }
    Ok(Credentials::Valid(by_hash))
}
