//! A cache of all valid API keys and sessions, so that authenticating a request needs no query.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use axum::extract::Request;
use chrono::Utc;
use tokio::sync::Mutex;

use super::origin;
use super::secret::PresentedSecret;
use crate::error::Result;
use crate::store::keys::{self, Caller, Credentials};
use crate::store::{Hash, Store, events};

/// Finds the caller to whom a secret belongs.
pub struct Keyring {
    store: Store,
    /// Whether the server listens only on a loopback address.
    is_on_loopback: bool,
    credentials: RwLock<Credentials>,
    /// Held for a whole reload, so that an older query's result never replaces a newer one's.
    reload_lock: Mutex<()>,
    /// The hash of the secret with which the demo calls the server that it runs in.
    demo_hash: Option<Hash>,
}

impl Keyring {
    /// Loads the credentials, and starts a task that reloads them whenever they change.
    pub async fn start(
        store: Store,
        is_on_loopback: bool,
        demo_secret: Option<&str>,
    ) -> Result<Arc<Self>> {
        let credentials = keys::credentials(&store.db).await?;
        let keyring = Arc::new(Self {
            store,
            is_on_loopback,
            credentials: RwLock::new(credentials),
            reload_lock: Mutex::default(),
            demo_hash: demo_secret.map(|secret| Hash::of(secret.as_bytes())),
        });
        keyring.clone().spawn_reloader();
        Ok(keyring)
    }

    fn spawn_reloader(self: Arc<Self>) {
        let db = self.store.db.clone();
        let reload = move || {
            let keyring = self.clone();
            async move {
                // After a failure, the old credentials stay in use until the next reload.
                let _ = keyring.reload().await;
            }
        };
        tokio::spawn(events::refresh_on_notification(db, keys::CHANNEL, reload));
    }

    /// Replaces the cache with the credentials that the database holds now.
    pub async fn reload(&self) -> Result<()> {
        let _reloading = self.reload_lock.lock().await;
        let reloaded = keys::credentials(&self.store.db).await?;

        let cache = self.credentials.write();
        *cache.unwrap_or_else(PoisonError::into_inner) = reloaded;
        Ok(())
    }

    /// Whether the server runs without keys, so that anybody on this machine is an admin.
    pub fn is_open(&self) -> bool {
        self.is_on_loopback && matches!(*self.cached_credentials(), Credentials::NeverHadKey)
    }

    /// The caller to whom `pass` belongs, according to the cache alone.
    pub fn cached_caller(&self, pass: &PresentedSecret) -> Option<Caller> {
        let hash = pass.hash();
        if hash.is_some() && hash == self.demo_hash.as_ref() {
            return Some(Caller::trusted("demo"));
        }

        match &*self.cached_credentials() {
            Credentials::NeverHadKey if self.is_on_loopback => Some(Caller::local()),
            Credentials::NeverHadKey => None,
            Credentials::Valid(by_hash) => {
                let credential = by_hash.get(hash?)?;
                if credential.expires_at.is_some_and(|end| end <= Utc::now()) {
                    return None;
                }
                Some(credential.caller.clone())
            }
        }
    }

    /// The caller to whom `pass` belongs. An unknown secret causes a reload, because another
    /// server may have created it a moment ago.
    pub async fn identify(&self, pass: &PresentedSecret) -> Result<Option<Caller>> {
        let caller = self.cached_caller(pass);
        if caller.is_none() && pass.hash().is_some() {
            self.reload().await?;
            return Ok(self.cached_caller(pass));
        }
        Ok(caller)
    }

    /// Refuses a request from another machine while the server runs without keys.
    pub fn check_origin(&self, request: &Request) -> Result<()> {
        if self.is_open() {
            origin::check_is_local(request.headers())?;
        }
        Ok(())
    }

    fn cached_credentials(&self) -> RwLockReadGuard<'_, Credentials> {
        let cache = self.credentials.read();
        cache.unwrap_or_else(PoisonError::into_inner)
    }
}
