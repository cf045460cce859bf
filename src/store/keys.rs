//! API keys and the dashboard's sessions. Only the hashes of their secrets are stored.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Hash, KeyId, Page, Paging, Tx, missing, notify};
use crate::error::Result;

/// Notified whenever a secret starts or stops being valid.
pub const CHANNEL: &str = "keys";

text_enum! {
    /// `submit` is `ingest`, `review` and `train` together.
    #[derive(clap::ValueEnum)]
    pub enum Role { Read, Ingest, Review, Train, Submit, Admin }
}

/// Who makes a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Caller {
    /// The key's name; `local` on a server without keys.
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

    /// Whoever calls a server without keys.
    pub fn local() -> Self {
        Self::trusted("local")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub id: KeyId,
    pub name: String,
    pub role: Role,
    /// The secret's first characters.
    pub hint: String,
    pub created_at: DateTime<Utc>,
    pub revoked_at: Option<DateTime<Utc>>,
}

/// A key or a session that is valid.
pub struct Credential {
    pub hash: Hash,
    pub caller: Caller,
    pub expires_at: Option<DateTime<Utc>>,
}

/// Whether a key was ever made. No other is made until the transaction ends.
pub async fn exist(tx: &mut Tx) -> Result<bool> {
    sqlx::query!("lock table api_keys in share row exclusive mode")
        .execute(&mut **tx)
        .await?;
    Ok(
        sqlx::query_scalar!(r#"select exists (select from api_keys) as "any!""#)
            .fetch_one(&mut **tx)
            .await?,
    )
}

pub async fn create(tx: &mut Tx, name: &str, role: Role, secret: &str) -> Result<Key> {
    let query = sqlx::query_as!(
        Key,
        r#"insert into api_keys (id, name, role, hash, hint) values ($1, $2, $3, $4, $5)
           returning id, name, role as "role: _", hint, created_at, revoked_at"#,
        Uuid::now_v7(),
        name,
        role as _,
        Hash::of(secret.as_bytes()).0,
        secret.get(..7)
    );
    let key = query.fetch_one(&mut **tx).await?;
    notify(&mut **tx, CHANNEL).await.map(|()| key)
}

/// The newest first.
pub async fn list(db: impl PgExecutor<'_>, paging: &Paging) -> Result<Page<Key>> {
    let query = sqlx::query_as!(
        Key,
        r#"select id, name, role as "role: _", hint, created_at, revoked_at from api_keys where id <= $1 order by id desc limit $2"#,
        paging.newest_id()?,
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |key| key.id)
}

/// The admins' keys that are not revoked, locked until the transaction ends.
pub async fn lock_admin_keys(tx: &mut Tx) -> Result<Vec<KeyId>> {
    let query = sqlx::query_scalar!(
        r#"select id as "id: KeyId" from api_keys
           where role = 'admin' and revoked_at is null
           order by id
           for no key update"#
    );
    Ok(query.fetch_all(&mut **tx).await?)
}

/// Revokes a key, and returns its name.
pub async fn revoke(tx: &mut Tx, id: KeyId) -> Result<String> {
    let query = sqlx::query_scalar!(
        "update api_keys set revoked_at = coalesce(revoked_at, now()) where id = $1 returning name",
        id.0
    );
    let name = query.fetch_optional(&mut **tx).await?;
    let name = name.ok_or_else(|| missing("key", id))?;
    notify(&mut **tx, CHANNEL).await?;
    Ok(name)
}

pub async fn create_session(
    db: impl PgExecutor<'_>,
    key: KeyId,
    secret: &str,
    expires_at: DateTime<Utc>,
) -> Result<()> {
    let query = sqlx::query!(
        "insert into sessions (hash, key_id, expires_at) values ($1, $2, $3)",
        Hash::of(secret.as_bytes()).0,
        key.0,
        expires_at
    );
    query.execute(db).await?;
    Ok(())
}

pub async fn close_session(db: impl PgExecutor<'_>, secret: &str) -> Result<()> {
    let hash = Hash::of(secret.as_bytes());
    sqlx::query!(
        "delete from sessions where hash = $1 returning pg_notify($2, '')::text",
        hash.0,
        CHANNEL
    )
    .fetch_all(db)
    .await?;
    Ok(())
}

/// `None` if no key was ever made.
pub async fn credentials(db: impl PgExecutor<'_>) -> Result<Option<Vec<Credential>>> {
    let query = sqlx::query!(
        r#"select id, name, role as "role: Role", revoked_at, secret.hash as "hash!", secret.expires_at
           from api_keys k, lateral (
               select k.hash, null::timestamptz as expires_at
               union all select hash, expires_at from sessions where key_id = k.id and expires_at > now()
           ) secret"#
    );
    let rows = query.fetch_all(db).await?;
    Ok((!rows.is_empty()).then(|| {
        let valid = rows.into_iter().filter(|row| row.revoked_at.is_none());
        Vec::from_iter(valid.map(|row| Credential {
            hash: row.hash.into(),
            caller: Caller {
                name: row.name,
                role: row.role,
                key_id: Some(row.id.into()),
            },
            expires_at: row.expires_at,
        }))
    }))
}
