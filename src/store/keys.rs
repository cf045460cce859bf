//! API keys and the dashboard's sessions. Only the hashes of their secrets are stored.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Hash, KeyId, Page, Paging, Tx, check_text, missing, notify};
use crate::error::{Code, Result, require};

/// Notified whenever a secret starts or stops being valid.
pub const CHANNEL: &str = "keys";
pub const KEY_PREFIX: &str = "mw_";
pub const SESSION: TimeDelta = TimeDelta::days(7);

text_enum! {
    /// `submit` is `ingest`, `review` and `train` together.
    #[derive(clap::ValueEnum)]
    pub enum Role { Read, Ingest, Review, Train, Submit, Admin }
}

/// What an operation needs.
#[derive(Clone, Copy, Debug)]
pub enum Permission {
    Read,
    /// Add data to datasets, and run models on it.
    Write,
    /// Send the evidence of parts, and close them.
    Ingest,
    /// Label the frames of datasets.
    Label,
    /// Give dispositions and CT results, and loosen limits.
    Review,
    /// Start and log runs, and register their models.
    Train,
    Admin,
}

impl Permission {
    fn roles(self) -> &'static [Role] {
        use Role::{Admin, Ingest, Read, Review, Submit, Train};
        match self {
            Self::Read => &[Read, Ingest, Review, Train, Submit, Admin],
            Self::Write => &[Ingest, Review, Train, Submit, Admin],
            Self::Ingest => &[Ingest, Submit, Admin],
            Self::Label => &[Review, Train, Submit, Admin],
            Self::Review => &[Review, Submit, Admin],
            Self::Train => &[Train, Submit, Admin],
            Self::Admin => &[Admin],
        }
    }

    /// As in "the role `ingest`, `submit` or `admin`".
    pub fn describe(self) -> String {
        let mut roles: Vec<String> = self
            .roles()
            .iter()
            .map(|role| format!("`{role}`"))
            .collect();
        let last = roles.pop().unwrap_or_default();
        if roles.is_empty() {
            format!("the role {last}")
        } else {
            format!("the role {} or {last}", roles.join(", "))
        }
    }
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

    pub fn require(&self, permission: Permission) -> Result<()> {
        self.require_for("this", permission)
    }

    /// `deed` names what needs the permission, where the request as a whole does not.
    pub fn require_for(&self, deed: &str, permission: Permission) -> Result<()> {
        if permission.roles().contains(&self.role) {
            return Ok(());
        }
        Err(Code::Forbidden.because(format!(
            "{deed} needs {}, and the key has `{}`",
            permission.describe(),
            self.role
        )))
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

/// 256 random bits. Nobody can guess those, so a fast hash protects them as well as a slow one.
pub fn new_secret() -> String {
    format!(
        "{KEY_PREFIX}{}",
        BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
    )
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
    check_text("name", name)?;
    require(
        role == Role::Admin || exist(tx).await?,
        "role",
        "the first key ends open access, so it must be an admin's",
    )?;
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

/// Returns the key's name. The last admin's key is refused, since nobody could make another.
pub async fn revoke(tx: &mut Tx, id: KeyId) -> Result<String> {
    let admins = sqlx::query_scalar!(
        "select id from api_keys where role = 'admin' and revoked_at is null order by id for no key update"
    );
    if admins.fetch_all(&mut **tx).await? == [id.0] {
        return Err(Code::Conflict.because("this is the last admin's key; create another first"));
    }
    let query = sqlx::query_scalar!(
        "update api_keys set revoked_at = coalesce(revoked_at, now()) where id = $1 returning name",
        id.0
    );
    let name = query
        .fetch_optional(&mut **tx)
        .await?
        .ok_or_else(|| missing("key", id))?;
    notify(&mut **tx, CHANNEL).await.map(|()| name)
}

/// Returns the session's secret.
pub async fn open_session(db: impl PgExecutor<'_>, key: KeyId) -> Result<String> {
    let secret = new_secret().replacen(KEY_PREFIX, "session_", 1);
    let query = sqlx::query!(
        "insert into sessions (hash, key_id, expires_at) values ($1, $2, $3)",
        Hash::of(secret.as_bytes()).0,
        key.0,
        Utc::now() + SESSION
    );
    query.execute(db).await?;
    Ok(secret)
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
