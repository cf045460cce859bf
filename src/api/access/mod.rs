//! Who may call what. Every request of every protocol passes [`Keyring::check_origin`], and every handler
//! names its callers by one of the extractors in [`roles`].

mod origin;
mod roles;

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use axum::extract::Request;
use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::Mutex;

pub use self::origin::csrf_layer;
pub use self::roles::*;
use crate::error::{Code, Error, Result};
use crate::store::keys::{self, Caller, Credential};
use crate::store::{Hash, Store, events};

pub const COOKIE: &str = "meltwatch_session";

/// The valid secrets, kept in memory so that a request costs no query.
pub struct Keyring {
    store: Store,
    is_on_loopback: bool,
    /// `None` as long as the store has never had a key.
    known: RwLock<Option<HashMap<Hash, Credential>>>,
    /// Held from reading the keys until using them, so that an older read never wins.
    reading: Mutex<()>,
    /// Of the secret with which this process calls itself.
    own: Option<Hash>,
}

/// The hash of the secret that a request came with.
#[derive(Clone)]
pub struct Pass(Option<Hash>);

impl Keyring {
    pub async fn start(
        store: Store,
        is_on_loopback: bool,
        own_secret: Option<&str>,
    ) -> Result<Arc<Self>> {
        let own = own_secret.map(|secret| Hash::of(secret.as_bytes()));
        let keyring = Arc::new(Self {
            store,
            is_on_loopback,
            known: RwLock::default(),
            reading: Mutex::default(),
            own,
        });
        keyring.reload().await?;
        let (follower, db) = (keyring.clone(), keyring.store.db.clone());
        tokio::spawn(events::follow(db, keys::CHANNEL, move || {
            let keyring = follower.clone();
            async move { drop(keyring.reload().await) }
        }));
        Ok(keyring)
    }

    pub async fn reload(&self) -> Result<()> {
        let _reading = self.reading.lock().await;
        let credentials = keys::credentials(&self.store.db).await?;
        let by_hash = credentials.map(|all| {
            all.into_iter()
                .map(|credential| (credential.hash.clone(), credential))
                .collect()
        });
        *self.known.write().unwrap_or_else(PoisonError::into_inner) = by_hash;
        Ok(())
    }

    /// Whether anybody on this machine is an admin.
    pub fn is_open(&self) -> bool {
        self.is_on_loopback
            && self
                .known
                .read()
                .unwrap_or_else(PoisonError::into_inner)
                .is_none()
    }

    /// Whose `pass` is, as far as this server knows.
    pub fn holder(&self, Pass(hash): &Pass) -> Option<Caller> {
        if hash.is_some() && *hash == self.own {
            return Some(Caller::trusted("demo"));
        }
        match &*self.known.read().unwrap_or_else(PoisonError::into_inner) {
            None => self.is_on_loopback.then(Caller::local),
            Some(known) => {
                let credential = known.get(hash.as_ref()?)?;
                credential
                    .expires_at
                    .is_none_or(|end| end > chrono::Utc::now())
                    .then(|| credential.caller.clone())
            }
        }
    }

    /// Also finds a secret that another server has only just made.
    pub async fn identify(&self, pass: &Pass) -> Result<Option<Caller>> {
        match self.holder(pass) {
            None if pass.0.is_some() => self.reload().await.map(|()| self.holder(pass)),
            holder => Ok(holder),
        }
    }

    /// Refuses a request that reaches an open server from another machine.
    pub fn check_origin(&self, request: &Request) -> Result<()> {
        if self.is_open() {
            origin::check_is_local(request.headers())?;
        }
        Ok(())
    }
}

impl Pass {
    pub fn in_headers(headers: &HeaderMap) -> Self {
        Self::of(secret(headers).as_deref())
    }

    pub fn of(secret: Option<&str>) -> Self {
        Self(secret.map(|secret| Hash::of(secret.trim().as_bytes())))
    }
}

pub fn unauthorized() -> Error {
    Code::Unauthorized
        .because("send a valid API key as a Bearer token, or as the password of Basic credentials")
}

fn secret(headers: &HeaderMap) -> Option<String> {
    let Some(authorization) = headers.get(header::AUTHORIZATION) else {
        return session(headers).map(Into::into);
    };
    let (scheme, credentials) = authorization.to_str().ok()?.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return scheme
            .eq_ignore_ascii_case("bearer")
            .then(|| credentials.into());
    }
    let pair = String::from_utf8(BASE64_STANDARD.decode(credentials.trim()).ok()?).ok()?;
    let (user, password) = pair.split_once(':')?;
    Some(if password.is_empty() { user } else { password }.into())
}

pub fn session(headers: &HeaderMap) -> Option<&str> {
    let cookies = headers
        .get_all(header::COOKIE)
        .iter()
        .filter_map(|line| line.to_str().ok());
    cookies
        .flat_map(|line| line.split(';'))
        .find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='))
}
