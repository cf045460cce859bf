//! Changing what users may change of a run: its name, its tags, and whether searches show it.

use serde_json::json;

use crate::error::Result;
use crate::store::audit::Action;
use crate::store::keys::Caller;
use crate::store::{RunId, Store, TagChanges, runs};

/// Gives a run a new `name` if one is given, and changes its `tags`.
pub(crate) async fn update(
    store: &Store,
    id: RunId,
    name: Option<String>,
    tags: &TagChanges,
) -> Result<()> {
    let mut tx = store.begin().await?;
    let run = runs::get(&mut *tx, id).await?;
    runs::rename(&mut *tx, id, &name.unwrap_or(run.name)).await?;
    runs::set_tags(&mut *tx, id, tags).await?;
    tx.commit().await?;
    Ok(())
}

/// Hides a run from searches. Its metrics and files stay, so that it can be restored.
pub(crate) async fn delete(store: &Store, caller: &Caller, id: RunId) -> Result<()> {
    let mut tx = store.begin().await?;
    runs::delete(&mut tx, id).await?;
    caller
        .record_and_commit(tx, Action::Delete, format!("run {id}"), json!({}))
        .await
}

/// Undoes [`delete`].
pub(crate) async fn restore(store: &Store, caller: &Caller, id: RunId) -> Result<()> {
    let mut tx = store.begin().await?;
    runs::restore(&mut tx, id).await?;
    caller
        .record_and_commit(tx, Action::Restore, format!("run {id}"), json!({}))
        .await
}
