//! Moving aliases, and renaming and deleting models and versions.
//!
//! Every move of an alias passes through here, whichever protocol asks for it, and so is audited
//! and published as an event. Whether a version is good enough to be champion is for `serving`.

use serde_json::json;

use crate::access::Permission;
use crate::error::{Code, Result, require};
use crate::store::audit::Action;
use crate::store::events::{self, AliasEvent, EventData};
use crate::store::keys::Caller;
use crate::store::models::{self, ModelVersion, RegisteredModel, aliases, versions};
use crate::store::{Store, Tx, check_name, parts, processes};

/// Why an alias was allowed to move, for the audit log.
#[derive(Default)]
pub struct PromotionBasis {
    /// Whether the rules for a champion were skipped.
    pub forced: bool,
    /// How the version compared with the champion before it.
    pub comparison: Option<String>,
}

/// Points `alias` at `version`.
pub(crate) async fn set_alias(
    tx: &mut Tx,
    caller: &Caller,
    version: &ModelVersion,
    alias: &str,
    basis: &PromotionBasis,
) -> Result<()> {
    caller.require(Permission::Admin)?;
    check_name("alias", alias)?;
    let before = aliases::set(tx, version, alias).await?;

    let subject = format!("alias {}@{alias}", version.model);
    let detail = json!({
        "process": version.process,
        "version": version.version,
        "before": before,
        "sha256": version.sha256,
        "forced": basis.forced,
        "comparison": basis.comparison,
    });
    caller.record(tx, Action::Promote, subject, detail).await?;
    publish_alias_event(tx, version, alias, Some(version.version)).await
}

/// Deletes `alias`, which points at `version`.
pub(crate) async fn delete_alias(
    tx: &mut Tx,
    caller: &Caller,
    version: &ModelVersion,
    alias: &str,
) -> Result<()> {
    caller.require(Permission::Admin)?;
    aliases::delete(tx, &version.model, alias).await?;

    let subject = format!("alias {}@{alias}", version.model);
    let detail = json!({ "process": version.process, "before": version.version });
    caller.record(tx, Action::Delete, subject, detail).await?;
    publish_alias_event(tx, version, alias, None).await
}

/// Publishes that an alias of `version`'s model now points at `target`, or at nothing.
async fn publish_alias_event(
    tx: &mut Tx,
    version: &ModelVersion,
    alias: &str,
    target: Option<i32>,
) -> Result<()> {
    let process = version.process.as_deref().unwrap_or(processes::DEFAULT);
    let data = EventData::Alias(AliasEvent {
        model: version.model.clone(),
        alias: alias.into(),
        version: target,
    });
    events::publish(&mut **tx, &[data.in_process(process)]).await
}

/// Deletes a version, unless an alias points at it or a part's result rests on it.
pub(crate) async fn delete_version(
    store: &Store,
    caller: &Caller,
    version: &ModelVersion,
) -> Result<()> {
    let mut tx = store.begin().await?;
    if let Some(part) = parts::find_judged_by(&mut *tx, &version.model, version.version).await? {
        let detail = format!("the result of part {part} rests on this version");
        return Err(Code::Conflict.because(detail));
    }
    versions::delete(&mut tx, version).await?;

    let subject = format!("version {}", version.reference());
    let detail = json!({ "process": version.process, "sha256": version.sha256 });
    caller
        .record_and_commit(tx, Action::Delete, subject, detail)
        .await
}

/// Renames a model that belongs to no process.
pub(crate) async fn rename(
    store: &Store,
    caller: &Caller,
    name: &str,
    new_name: &str,
) -> Result<RegisteredModel> {
    let purpose = models::purpose(&store.db, new_name).await?;
    require(
        purpose.is_none(),
        "new_name",
        "is kept for a process's model",
    )?;
    check_name("new_name", new_name)?;

    let mut tx = store.begin().await?;
    let model = models::get(&mut *tx, name).await?;
    check_has_no_process(&model)?;
    let renamed = models::rename(&mut tx, name, new_name).await?;

    let detail = json!({ "name": new_name });
    caller
        .record_and_commit(tx, Action::Change, format!("model {name}"), detail)
        .await?;
    Ok(renamed)
}

/// Deletes a model that belongs to no process, with all of its versions.
pub(crate) async fn delete(store: &Store, caller: &Caller, name: &str) -> Result<()> {
    let mut tx = store.begin().await?;
    let model = models::get(&mut *tx, name).await?;
    check_has_no_process(&model)?;
    models::delete(&mut tx, name).await?;

    let detail = json!({ "aliases": model.aliases });
    caller
        .record_and_commit(tx, Action::Delete, format!("model {name}"), detail)
        .await
}

/// Verdicts refer to a process's model by name and version number, so those must keep their meaning.
fn check_has_no_process(model: &RegisteredModel) -> Result<()> {
    match &model.process {
        Some(process) => Err(Code::Conflict.because(format!(
            "{} is a model of the process {process}; only its versions can be deleted",
            model.name
        ))),
        None => Ok(()),
    }
}
