//! Checking a live part's regions against its process's rule.
//!
//! A part is checked when it is closed. If a layer ends after that, the part is not decidable until a
//! loop has checked it again. Every server runs that loop, and a check that comes too late is ignored.

use std::collections::BTreeMap;
use std::time::Duration;

use super::BuildReader;
use crate::error::{Code, Result};
use crate::learn::ModelKind;
use crate::quality::{self, Evidence, RegionCheck};
use crate::store::parts::indications::{IndicationDetail, IndicationKind};
use crate::store::parts::layers::{self, Coverage, PartLayerFilter};
use crate::store::parts::{self, PartId, StoredPart};
use crate::store::{Store, datasets, processes};
use crate::volume::{PartVolume, Region};

const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// Checks a part that is about to be closed. `None` if it is closed already, or its process has no
/// limit.
pub(crate) async fn check_before_closing(
    store: &Store,
    id: &PartId,
) -> Result<Option<RegionCheck>> {
    id.check()?;
    let process = processes::get(&store.db, &id.process).await?;
    let Some(limit_mm3) = process.settings.max_region_mm3 else {
        return Ok(None);
    };
    let check = match parts::find(&store.db, id).await? {
        Some(part) if part.closed_at.is_some() => return Ok(None),
        Some(part) => check_part(store, &part, Some(limit_mm3)).await?,
        None => RegionCheck {
            part: id.clone(),
            layer_revision: 0,
            found: Vec::new(),
        },
    };
    Ok(Some(check))
}

/// Checks the closed parts that have got new layers, until the store closes.
pub(crate) async fn run(store: Store) {
    while !store.db.is_closed() {
        tokio::time::sleep(POLL_INTERVAL).await;
        // An outage would log the same error at every poll.
        let Ok(stale) = parts::with_stale_regions(&store.db).await else {
            continue;
        };
        for part in stale {
            match check_again(&store, &part).await {
                Ok(()) => {}
                Err(error) if matches!(error.code, Code::Unavailable | Code::StorageFull) => {}
                Err(error) => tracing::error!("cannot check the regions of part {part}: {error}"),
            }
        }
    }
}

async fn check_again(store: &Store, id: &PartId) -> Result<()> {
    let process = processes::get(&store.db, &id.process).await?;
    let part = parts::get(&store.db, id).await?;
    let check = check_part(store, &part, process.settings.max_region_mm3).await?;

    let mut tx = store.begin().await?;
    quality::record(&mut tx, vec![Evidence::RegionCheck(check)], Vec::new()).await?;
    Ok(tx.commit().await?)
}

async fn check_part(
    store: &Store,
    part: &StoredPart,
    limit_mm3: Option<f32>,
) -> Result<RegionCheck> {
    let mut check = RegionCheck {
        part: part.key.clone(),
        layer_revision: part.layer_revision,
        found: Vec::new(),
    };
    let Some(limit_mm3) = limit_mm3 else {
        return Ok(check);
    };

    for (dataset, mut unchecked) in ended_layers_by_dataset(store, part).await? {
        if let Some(volume) = read_volume(store, &part.key, &dataset).await? {
            unchecked.retain(|&layer| !volume.has_layer(layer));
            for region in volume.regions {
                if region.over_limit == Some(true) {
                    let detail = describe_region(&dataset, region, limit_mm3);
                    check.found.push(detail);
                }
            }
        }
        check.found.extend(describe_unchecked(&dataset, &unchecked));
    }
    Ok(check)
}

/// The numbers of the part's ended layers in each dataset, from the bottom up.
async fn ended_layers_by_dataset(
    store: &Store,
    part: &StoredPart,
) -> Result<BTreeMap<String, Vec<i32>>> {
    let filter = PartLayerFilter {
        part: Some(part.id),
        ..PartLayerFilter::default()
    };
    let mut by_dataset: BTreeMap<String, Vec<i32>> = BTreeMap::new();
    for record in layers::select(&store.db, filter).await? {
        if matches!(
            record.coverage,
            Coverage::Monitored | Coverage::First | Coverage::Unmonitored
        ) {
            by_dataset
                .entry(record.dataset)
                .or_default()
                .push(record.layer);
        }
    }
    Ok(by_dataset)
}

/// `None` if the dataset has been deleted, or its name now belongs to another build.
async fn read_volume(store: &Store, part: &PartId, name: &str) -> Result<Option<PartVolume>> {
    let dataset = datasets::find(&store.db, &part.process, name).await?;
    let dataset = dataset
        .filter(|dataset| dataset.kind == ModelKind::Emission && Some(dataset.job()) == part.job());
    let Some(dataset) = dataset else {
        return Ok(None);
    };
    let build = BuildReader::open(store, dataset).await?;
    match build.find_part(&part.part) {
        Ok(part) => build.volume(&part).await.map(Some),
        Err(_) => Ok(None),
    }
}

fn describe_region(dataset: &str, region: Region, limit_mm3: f32) -> IndicationDetail {
    IndicationDetail {
        kind: IndicationKind::Region,
        dataset: dataset.into(),
        summary: format!("{region}, where the limit is {limit_mm3} mm³"),
        first_layer: region.first_layer,
        last_layer: region.last_layer,
        count: 1,
        region: Some(region),
        pore_list: None,
    }
}

fn describe_unchecked(dataset: &str, layers: &[i32]) -> Option<IndicationDetail> {
    Some(IndicationDetail {
        kind: IndicationKind::Unchecked,
        dataset: dataset.into(),
        summary: format!(
            "layers that could not be checked for regions, for lack of readings with positions: {}",
            layers.len()
        ),
        first_layer: *layers.first()?,
        last_layer: *layers.last()?,
        count: layers.len() as i64,
        region: None,
        pore_list: None,
    })
}
