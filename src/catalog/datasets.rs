//! Creating datasets, and deciding what may be added to them.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::processes::check_may_hold;
use crate::error::{Code, Result, require};
use crate::formats::table::ColumnNames;
use crate::learn::ModelKind;
use crate::porosity::TemperatureScale;
use crate::store::audit::Action;
use crate::store::datasets::{self, Dataset};
use crate::store::keys::Caller;
use crate::store::{Store, Tx, check_name, processes, stale_pools};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDataset {
    #[schema(example = "wall")]
    name: String,
    kind: ModelKind,
    #[serde(default)]
    simulated: bool,
    temperature_scale: Option<TemperatureScale>,
}

/// Locks a dataset in order to add data to it, and creates it if need be. Simulated data never
/// joins real data.
pub(crate) async fn claim(
    tx: &mut Tx,
    process: &str,
    name: &str,
    kind: ModelKind,
    simulated: bool,
) -> Result<Dataset> {
    check_name("dataset", name)?;
    if let Err(error) = check_new_name(name)
        && datasets::find(&mut **tx, process, name).await?.is_none()
    {
        return Err(error);
    }
    processes::get(&mut **tx, process).await?;
    check_may_hold(process, simulated)?;

    let dataset = datasets::lock_or_create(tx, process, name, kind, simulated).await?;
    if simulated && !dataset.simulated {
        let detail = format!("the dataset {name} holds real data; simulated data needs another");
        return Err(Code::Conflict.because(detail));
    }
    Ok(dataset)
}

/// Refuses a target that [`claim`] would refuse for its process, name or kind. An import asks this
/// before gigabytes are uploaded.
pub(crate) async fn check_target(
    store: &Store,
    process: &str,
    name: &str,
    kind: ModelKind,
) -> Result<()> {
    processes::get(&store.db, process).await?;
    check_name("dataset", name)?;
    let Some(dataset) = datasets::find(&store.db, process, name).await? else {
        return check_new_name(name);
    };
    dataset.require_kind(kind)?;
    Ok(())
}

/// Refuses white space around the name of a new dataset, since `wall ` looks like `wall`. A dataset
/// that has such a name already stays usable.
fn check_new_name(name: &str) -> Result<()> {
    let detail = "a name may not begin or end with a space";
    require(name == name.trim(), "dataset", detail)
}

/// The `given` headings, together with those that `dataset` remembers.
pub fn column_names(given: ColumnNames, dataset: Option<&Dataset>) -> ColumnNames {
    match dataset {
        Some(dataset) => given.or(&dataset.settings.columns),
        None => given,
    }
}

/// Creates an empty dataset, under a name that the process does not have yet.
pub(crate) async fn create(tx: &mut Tx, process: &str, new: &NewDataset) -> Result<Dataset> {
    let existing = datasets::find(&mut **tx, process, &new.name).await?;
    if existing.is_some() {
        let error = Code::Conflict.because("the process has a dataset of this name");
        return Err(error.in_field("name"));
    }

    let mut dataset = claim(tx, process, &new.name, new.kind, new.simulated).await?;
    dataset.settings.temperature_scale = new.temperature_scale;
    datasets::set_settings(&mut **tx, dataset.id, &dataset.settings).await?;
    Ok(dataset)
}

/// Sets the scale of those pictures in a porosity dataset that have none of their own.
pub(crate) async fn set_temperature_scale(
    store: &Store,
    caller: &Caller,
    process: &str,
    name: &str,
    scale: TemperatureScale,
) -> Result<Dataset> {
    let mut tx = store.begin().await?;
    let mut dataset = datasets::lock(&mut tx, process, name, ModelKind::Porosity).await?;
    let before = dataset.settings.temperature_scale.replace(scale);
    datasets::set_settings(&mut *tx, dataset.id, &dataset.settings).await?;
    stale_pools::mark(&mut *tx, process, Some(name)).await?;

    let detail = json!({ "process": process, "before": before, "temperature_scale": scale });
    caller
        .record_and_commit(tx, Action::Change, format!("dataset {name}"), detail)
        .await?;
    Ok(dataset)
}
