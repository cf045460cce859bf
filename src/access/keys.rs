//! Creating and revoking API keys, and opening the dashboard's sessions.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::{TimeDelta, Utc};
use serde_json::json;

use crate::error::{Code, Result, require};
use crate::store::audit::Action;
use crate::store::keys::{self, Caller, Key, Role};
use crate::store::{KeyId, Store, Tx, check_text};

/// What the secret of every API key starts with.
pub const KEY_PREFIX: &str = "mw_";
/// What the secret of every session starts with.
const SESSION_PREFIX: &str = "session_";
/// How long a browser stays signed in.
pub const SESSION_LIFETIME: TimeDelta = TimeDelta::days(7);

/// A secret for a new API key.
pub fn new_secret() -> String {
    random_secret(KEY_PREFIX)
}

/// 256 random bits. Nobody can guess those, so a fast hash protects them as well as a slow one.
fn random_secret(prefix: &str) -> String {
    let bits: [u8; 32] = rand::random();
    format!("{prefix}{}", BASE64_URL_SAFE_NO_PAD.encode(bits))
}

/// Creates a key. The first key ends open access, so it must be an admin's.
pub(crate) async fn create(
    tx: &mut Tx,
    caller: &Caller,
    name: &str,
    role: Role,
    secret: &str,
) -> Result<Key> {
    check_text("name", name)?;
    if role != Role::Admin {
        let has_keys = keys::lock_and_check_any_exist(tx).await?;
        require(
            has_keys,
            "role",
            "the first key ends open access, so it must be an admin's",
        )?;
    }

    let key = keys::create(tx, name, role, secret).await?;
    let detail = json!({ "id": key.id, "role": key.role });
    caller
        .record(tx, Action::Create, format!("key {name}"), detail)
        .await?;
    Ok(key)
}

/// Revokes a key. The last admin's key is refused, since nobody could create another.
pub(crate) async fn revoke(store: &Store, caller: &Caller, id: KeyId) -> Result<()> {
    let mut tx = store.begin().await?;
    let admin_keys = keys::lock_admin_keys(&mut tx).await?;
    if admin_keys == [id] {
        return Err(Code::Conflict.because("this is the last admin's key; create another first"));
    }

    let name = keys::revoke(&mut tx, id).await?;
    let detail = json!({ "id": id });
    caller
        .record_and_commit(tx, Action::Revoke, format!("key {name}"), detail)
        .await
}

/// Opens a session that stands for `key`, and returns its secret.
pub(crate) async fn open_session(store: &Store, key: KeyId) -> Result<String> {
    let secret = random_secret(SESSION_PREFIX);
    let expires_at = Utc::now() + SESSION_LIFETIME;
    keys::create_session(&store.db, key, &secret, expires_at).await?;
    Ok(secret)
}
