//! Which loaded model answers for which reference.
//!
//! A new version is loaded and warmed while the old one serves. A request holds its version until
//! it is answered, so a swap fails none.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use tokio::sync::{Mutex, watch};

use super::{Loaded, Runtime, gate};
use crate::error::{Code, Result};
use crate::store::models::{self, CHAMPION, ModelVersion, Reference};
use crate::store::{Store, events, runs};

/// Beside the champions, at most this many references stay loaded.
const MOST_OTHERS: usize = 16;

pub struct Models {
    store: Store,
    pub runtime: Runtime,
    serving: RwLock<HashMap<Reference, Arc<Loaded>>>,
    /// Held from reading an alias until serving it, so that an older read never wins.
    changing: Mutex<()>,
}

impl Models {
    /// Loads every champion, and then follows the aliases until the store closes.
    pub async fn start(store: Store, runtime: Runtime) -> Arc<Self> {
        let models =
            Arc::new(Self { store, runtime, serving: RwLock::default(), changing: Mutex::default() });
        models.refresh_all().await;
        tokio::spawn(models.clone().follow());
        models
    }

    /// What answers for `reference` now, without asking the store.
    pub fn current(&self, reference: &Reference) -> Option<Arc<Loaded>> {
        self.serving.read().unwrap_or_else(PoisonError::into_inner).get(reference).cloned()
    }

    pub async fn get(&self, reference: &Reference) -> Result<Arc<Loaded>> {
        match self.current(reference) {
            Some(loaded) => Ok(loaded),
            None => self.refresh(reference).await,
        }
    }

    /// The version that `reference` means at this moment, loaded.
    pub async fn refresh(&self, reference: &Reference) -> Result<Arc<Loaded>> {
        let _changing = self.changing.lock().await;
        let Some(version) = models::resolve(&self.store.db, reference).await? else {
            self.serving.write().unwrap_or_else(PoisonError::into_inner).remove(reference);
            return Err(Code::NoModel.because(format!(
                "there is no model {reference}; train one with --promote, or name another process or model"
            )));
        };
        let loaded = self.load(version).await?;
        self.serve(reference.clone(), loaded.clone());
        Ok(loaded)
    }

    /// Points `alias` at `version`, once that has passed the gate and is warm.
    pub async fn promote(&self, version: ModelVersion, alias: &str, force: bool) -> Result<()> {
        if alias == CHAMPION && !force {
            let runs = runs::get_many(&self.store.db, version.run_id.as_slice()).await?;
            gate(&runs.first().map(runs::Run::numbers).unwrap_or_default())?;
        }
        let _changing = self.changing.lock().await;
        let loaded = self.load(version).await?;
        let mut tx = self.store.begin().await?;
        models::set_alias(&mut tx, &loaded.version, alias).await?;
        tx.commit().await?;
        self.serve(Reference::Alias(loaded.version.model.clone(), alias.into()), loaded);
        Ok(())
    }

    async fn load(&self, version: ModelVersion) -> Result<Arc<Loaded>> {
        let is_it = |loaded: &&Arc<Loaded>| {
            (&loaded.version.model, loaded.version.version, &loaded.version.sha256)
                == (&version.model, version.version, &version.sha256)
        };
        let warm = self.serving.read().unwrap_or_else(PoisonError::into_inner).values().find(is_it).cloned();
        match warm {
            Some(loaded) => Ok(loaded),
            None => Loaded::load(&self.runtime, &self.store.blobs, version).await.map(Arc::new),
        }
    }

    fn serve(&self, reference: Reference, loaded: Arc<Loaded>) {
        let mut serving = self.serving.write().unwrap_or_else(PoisonError::into_inner);
        let mut others = serving.keys().filter(|other| {
            **other != reference && !matches!(other, Reference::Alias(_, alias) if alias == CHAMPION)
        });
        if let Some(surplus) = others.nth(MOST_OTHERS - 1).cloned() {
            serving.remove(&surplus);
        }
        serving.insert(reference, loaded);
    }

    async fn refresh_all(&self) {
        let mut references: std::collections::HashSet<_> =
            self.serving.read().unwrap_or_else(PoisonError::into_inner).keys().cloned().collect();
        references.extend(
            models::with_champions(&self.store.db)
                .await
                .unwrap_or_default()
                .into_iter()
                .map(Reference::champion),
        );
        for reference in references {
            match self.refresh(&reference).await {
                Err(error) if !matches!(error.code, Code::NoModel | Code::Unavailable) => {
                    tracing::error!("cannot load {reference}: {error}")
                }
                _ => {}
            }
        }
    }

    async fn follow(self: Arc<Self>) {
        let (changed, mut changes) = watch::channel(());
        let refresh = async {
            loop {
                // The timeout retries what failed to load.
                let _ = tokio::time::timeout(Duration::from_secs(30), changes.changed()).await;
                self.refresh_all().await;
            }
        };
        tokio::select! {
            () = events::listen(self.store.db.clone(), models::CHANNEL, &changed) => {}
            () = refresh => {}
        }
    }
}
