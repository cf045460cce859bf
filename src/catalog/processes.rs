//! Changing and deleting processes, and the settings that they pass on to their data.

use serde_json::{Map, Value, json};

use crate::error::{Code, Error, Result};
use crate::formats;
use crate::learn::ModelKind;
use crate::porosity::{ScaleSources, TemperatureScale};
use crate::store::audit::Action;
use crate::store::datasets::Dataset;
use crate::store::keys::Caller;
use crate::store::processes::{self, DEFAULT, DEMO, Process, ProcessSettings};
use crate::store::{JobId, Store, Tx, models, stale_pools};

impl Process {
    /// The temperature scale of one of the process's pictures: the picture's `own`, or else its
    /// dataset's, or else the process's.
    pub fn scale_of(
        &self,
        dataset: Option<&Dataset>,
        own: Option<TemperatureScale>,
    ) -> Option<TemperatureScale> {
        let sources = ScaleSources {
            own,
            dataset: dataset.and_then(|dataset| dataset.settings.temperature_scale),
            process: self.settings.temperature_scale,
        };
        sources.resolve()
    }
}

/// Refuses real data in the demo, which is removed in one step.
pub fn check_may_hold(process: &str, simulated: bool) -> Result<()> {
    if process == DEMO && !simulated {
        let detail = "the demo takes only simulated data, since it is removed in one step; \
                      create a process of your own";
        return Err(Code::Conflict.because(detail).in_field("process"));
    }
    Ok(())
}

/// Creates the process or replaces its settings.
pub(crate) async fn put(
    store: &Store,
    caller: &Caller,
    name: &str,
    settings: &ProcessSettings,
) -> Result<Process> {
    let tx = store.begin().await?;
    put_and_commit(tx, caller, name, settings).await
}

/// Replaces the settings that `changes` names, and keeps the others.
pub(crate) async fn update(
    store: &Store,
    caller: &Caller,
    name: &str,
    changes: Map<String, Value>,
) -> Result<Process> {
    let mut tx = store.begin().await?;
    let current = processes::lock(&mut tx, name).await?;
    let settings = apply_changes(&current.settings, changes)?;
    put_and_commit(tx, caller, name, &settings).await
}

/// Overwrites top-level fields of `settings`. The outcome is parsed like a request's body, so that
/// an error names the field at fault.
fn apply_changes(
    settings: &ProcessSettings,
    changes: Map<String, Value>,
) -> Result<ProcessSettings> {
    let mut merged = json!(settings);
    for (name, value) in changes {
        merged[name] = value;
    }
    formats::json::parse(&serde_json::to_vec(&merged)?)
}

async fn put_and_commit(
    mut tx: Tx,
    caller: &Caller,
    name: &str,
    settings: &ProcessSettings,
) -> Result<Process> {
    let before = processes::find(&mut *tx, name).await?;
    let process = processes::put(&mut *tx, name, settings).await?;
    if before.is_some_and(|before| !gives_same_pools(&before.settings, settings)) {
        stale_pools::mark(&mut *tx, name, None).await?;
    }

    let mut detail = json!(settings);
    detail["process"] = name.into();
    caller
        .record_and_commit(tx, Action::Change, format!("process {name}"), detail)
        .await?;
    Ok(process)
}

fn gives_same_pools(a: &ProcessSettings, b: &ProcessSettings) -> bool {
    a.melting_isotherm_c == b.melting_isotherm_c && a.temperature_scale == b.temperature_scale
}

/// Deletes a process and all that belongs to it. One with real parts needs `force`.
///
/// Returns its jobs, whose scratch objects are the caller's to delete.
pub(crate) async fn delete(
    store: &Store,
    caller: &Caller,
    name: &str,
    force: bool,
) -> Result<Vec<JobId>> {
    if name == DEFAULT {
        return Err(Error::invalid(
            "name",
            "the process default cannot be deleted",
        ));
    }

    let mut tx = store.begin().await?;
    processes::lock_for_deletion(&mut tx, name).await?;
    if !force && processes::has_real_parts(&mut *tx, name).await? {
        let detail = format!(
            "the process {name} has the results of real parts; force the deletion to lose them"
        );
        return Err(Code::Conflict.because(detail).in_field("force"));
    }
    delete_locked(tx, caller, name).await
}

/// Like [`delete`], for the demo's process. It is refused if that holds any real data.
pub(crate) async fn delete_demo(store: &Store, caller: &Caller) -> Result<Vec<JobId>> {
    let mut tx = store.begin().await?;
    processes::lock_for_deletion(&mut tx, DEMO).await?;
    check_demo_is_simulated(&mut tx).await?;
    delete_locked(tx, caller, DEMO).await
}

/// Refuses a process named `demo` that holds real data, which removing the demo would lose.
pub(crate) async fn check_demo_is_simulated(tx: &mut Tx) -> Result<()> {
    if processes::has_real_data(&mut **tx, DEMO).await? {
        return Err(Code::Conflict.because(format!(
            "the process {DEMO} holds real data; \
             `meltwatch processes delete {DEMO}` deletes that too"
        )));
    }
    Ok(())
}

async fn delete_locked(mut tx: Tx, caller: &Caller, name: &str) -> Result<Vec<JobId>> {
    let model_names = [
        models::name_for(name, ModelKind::Porosity),
        models::name_for(name, ModelKind::Emission),
    ];
    for model_name in &model_names {
        // A plain model may have taken the name before the process existed. It is not deleted.
        let model = models::find(&mut *tx, model_name).await?;
        if model.is_some_and(|model| model.kind.is_some()) {
            models::delete(&mut tx, model_name).await?;
        }
    }

    let jobs = processes::delete(&mut tx, name, &model_names).await?;
    let detail = json!({ "process": name });
    caller
        .record_and_commit(tx, Action::Delete, format!("process {name}"), detail)
        .await?;
    Ok(jobs)
}
