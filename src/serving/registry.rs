//! Which loaded model answers for which reference.
//!
//! A new version is loaded and warmed while the old one serves. A request holds its version until
//! it is answered, so a swap fails none.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use tokio::sync::Mutex;

use super::{Approval, Contender, LoadedModel, Runtime};
use crate::catalog;
use crate::catalog::models::PromotionBasis;
use crate::error::{Code, Result};
use crate::store::keys::Caller;
use crate::store::models::{self, CHAMPION, ModelReference, ModelVersion, aliases, versions};
use crate::store::{Store, events};

/// Beside the champions, at most this many references stay loaded.
const MOST_OTHERS: usize = 16;

pub struct ModelCache {
    pub(super) store: Store,
    pub runtime: Runtime,
    serving: RwLock<HashMap<ModelReference, Arc<LoadedModel>>>,
    /// Held from reading an alias until serving it, so that an older read never wins.
    changing: Mutex<()>,
}

impl ModelCache {
    /// Loads every champion, and then follows the aliases until the store closes.
    pub async fn start(store: Store, runtime: Runtime) -> Arc<Self> {
        let models = Arc::new(Self {
            store,
            runtime,
            serving: RwLock::default(),
            changing: Mutex::default(),
        });
        models.refresh_all().await;
        let follower = models.clone();
        tokio::spawn(events::follow(
            models.store.db.clone(),
            models::CHANNEL,
            move || {
                let models = follower.clone();
                async move { models.refresh_all().await }
            },
        ));
        models
    }

    /// What answers for `reference` now, without asking the store.
    pub fn current(&self, reference: &ModelReference) -> Option<Arc<LoadedModel>> {
        self.serving
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(reference)
            .cloned()
    }

    pub async fn get(&self, reference: &ModelReference) -> Result<Arc<LoadedModel>> {
        match self.current(reference) {
            Some(loaded) => Ok(loaded),
            None => self.refresh(reference).await,
        }
    }

    /// The version that `reference` means at this moment, loaded.
    pub async fn refresh(&self, reference: &ModelReference) -> Result<Arc<LoadedModel>> {
        let _changing = self.changing.lock().await;
        let Some(version) = versions::resolve(&self.store.db, reference).await? else {
            self.unload(reference);
            return Err(Code::NoModel.because(format!(
                "there is no model {reference}; train one with --promote, or name another process or model"
            )));
        };
        if version.sha256.is_none() {
            self.unload(reference);
        }
        let loaded = self.load(version).await?;
        self.serve(reference.clone(), loaded.clone());
        Ok(loaded)
    }

    /// Points `alias` at `version`, once that is warm and, for a process's champion, approved.
    pub async fn promote(
        &self,
        caller: &Caller,
        version: &ModelVersion,
        alias: &str,
        force: bool,
    ) -> Result<()> {
        let approval = if alias == CHAMPION && version.kind.is_some() {
            let candidate = Contender::of(&self.store, version).await?;
            Some(
                Approval::seek(&self.store, &self.runtime, &version.model, candidate, force)
                    .await?,
            )
        } else {
            None
        };
        let _changing = self.changing.lock().await;
        let loaded = if version.sha256.is_some() {
            Some(self.load(version.clone()).await?)
        } else {
            None
        };
        let mut tx = self.store.begin().await?;
        match approval {
            Some(approval) => approval.promote(&mut tx, caller, version).await?,
            None => {
                catalog::models::set_alias(
                    &mut tx,
                    caller,
                    version,
                    alias,
                    &PromotionBasis::default(),
                )
                .await?
            }
        }
        tx.commit().await?;
        let reference = ModelReference::Alias(version.model.clone(), alias.into());
        match loaded {
            Some(loaded) => self.serve(reference, loaded),
            None => self.unload(&reference),
        }
        Ok(())
    }

    pub async fn delete_alias(&self, caller: &Caller, model: &str, alias: &str) -> Result<()> {
        let (_changing, reference) = (
            self.changing.lock().await,
            ModelReference::Alias(model.into(), alias.into()),
        );
        let (version, mut tx) = (
            versions::find(&self.store.db, &reference).await?,
            self.store.begin().await?,
        );
        catalog::models::delete_alias(&mut tx, caller, &version, alias).await?;
        tx.commit().await?;
        self.unload(&reference);
        Ok(())
    }

    pub async fn delete_version(&self, caller: &Caller, version: &ModelVersion) -> Result<()> {
        catalog::models::delete_version(&self.store, caller, version).await?;
        self.refresh_all().await;
        Ok(())
    }

    fn unload(&self, reference: &ModelReference) {
        self.serving
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(reference);
    }

    async fn load(&self, version: ModelVersion) -> Result<Arc<LoadedModel>> {
        // A first evaluation changes a version's recipe.
        let is_it = |loaded: &&Arc<LoadedModel>| {
            let known = &loaded.version;
            (known.id, &known.model, known.scores.is_some())
                == (version.id, &version.model, version.scores.is_some())
        };
        let warm = self
            .serving
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .values()
            .find(is_it)
            .cloned();
        match warm {
            Some(loaded) => Ok(loaded),
            None => LoadedModel::load(&self.runtime, &self.store, version)
                .await
                .map(Arc::new),
        }
    }

    fn serve(&self, reference: ModelReference, loaded: Arc<LoadedModel>) {
        let mut serving = self.serving.write().unwrap_or_else(PoisonError::into_inner);
        let mut others = serving.keys().filter(|other| {
            **other != reference
                && !matches!(other, ModelReference::Alias(_, alias) if alias == CHAMPION)
        });
        if let Some(surplus) = others.nth(MOST_OTHERS - 1).cloned() {
            serving.remove(&surplus);
        }
        serving.insert(reference, loaded);
    }

    /// Every server does this when it is notified. One that has changed a version does not wait for that.
    pub async fn refresh_all(&self) {
        let mut references: std::collections::HashSet<_> = self
            .serving
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .keys()
            .cloned()
            .collect();
        references.extend(aliases::champions(&self.store.db).await.unwrap_or_default());
        for reference in references {
            match self.refresh(&reference).await {
                Err(error) if !matches!(error.code, Code::NoModel | Code::Unavailable) => {
                    tracing::error!("cannot load {reference}: {error}")
                }
                _ => {}
            }
        }
    }
}
