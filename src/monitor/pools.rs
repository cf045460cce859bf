//! Measuring the melt pools of stored frames again, after their isotherm or their scale has changed.

use std::time::Duration;

use futures_util::future::try_join_all;

use super::stored_frames::with_decoded_frame;
use crate::error::{Code, Error, Result};
use crate::learn::ModelKind;
use crate::porosity::Frame;
use crate::store::blobs::Blobs;
use crate::store::datasets::{self, Dataset};
use crate::store::frames::{self, FrameFilter, FrameRecord};
use crate::store::processes::{self, Process};
use crate::store::{Paging, Store, stale_pools};

/// How many frames are decoded at once. Verdicts wait for the same threads.
const CONCURRENT_FRAMES: usize = 4;
/// How many frames are measured in one transaction, which locks their dataset.
const FRAMES_PER_TRANSACTION: u32 = 100;
const RETRY_DELAY: Duration = Duration::from_secs(60);

/// Sets the melt pool of each of `records` by the current settings of its dataset and its process.
/// A frame whose file is lost gets none.
pub(crate) async fn measure(
    blobs: &Blobs,
    process: &Process,
    dataset: &Dataset,
    records: &mut [&mut FrameRecord],
) -> Result<()> {
    for batch in records.chunks_mut(CONCURRENT_FRAMES) {
        let mut tasks = Vec::new();
        for record in batch {
            tasks.push(measure_one(blobs, process, dataset, record));
        }
        try_join_all(tasks).await?;
    }
    Ok(())
}

async fn measure_one(
    blobs: &Blobs,
    process: &Process,
    dataset: &Dataset,
    record: &mut FrameRecord,
) -> Result<()> {
    let scaled = FrameRecord {
        temperature_scale: process.scale_of(Some(dataset), record.temperature_scale),
        ..record.clone()
    };
    let isotherm_c = process.settings.melting_isotherm_c;
    let measure = move |frame: Frame| Ok(frame.melt_pool(isotherm_c));
    record.melt_pool = match with_decoded_frame(blobs, &scaled, measure).await {
        // One lost file must not leave all other frames with outdated pools.
        Err(error) if error.code == Code::Damaged => None,
        outcome => outcome?,
    };
    Ok(())
}

/// Measures the pools of a process's stale datasets again. This goes on in a task of its own if the
/// client stops waiting.
pub(crate) async fn update_process(store: &Store, process: &str) -> Result<()> {
    let store = store.clone();
    let process = process.to_owned();
    let task = tokio::spawn(async move { update_stale(&store, Some(&process)).await });
    task.await.map_err(Error::internal)?
}

/// Finishes what servers had begun to measure when they stopped.
pub(crate) async fn resume(store: &Store) {
    while let Err(error) = update_stale(store, None).await {
        tracing::error!("cannot measure melt pools again: {error}");
        tokio::time::sleep(RETRY_DELAY).await;
    }
}

async fn update_stale(store: &Store, process: Option<&str>) -> Result<()> {
    for dataset in stale_pools::list(&store.db, process).await? {
        match update_dataset(store, &dataset.process, &dataset.name).await {
            // The dataset has been deleted meanwhile.
            Err(error) if error.code == Code::NotFound => {}
            outcome => outcome?,
        }
        dataset.clear(&store.db).await?;
    }
    Ok(())
}

async fn update_dataset(store: &Store, process_name: &str, name: &str) -> Result<()> {
    let mut cursor = None;
    loop {
        // The settings are read under the lock, so of two changes at once, the later one counts.
        let mut tx = store.begin().await?;
        let dataset = datasets::lock(&mut tx, process_name, name, ModelKind::Porosity).await?;
        let process = processes::get(&mut *tx, process_name).await?;
        let paging = Paging::trusted(FRAMES_PER_TRANSACTION, cursor);
        let page = frames::list(&mut *tx, dataset.id, &FrameFilter::default(), &paging).await?;

        let mut records: Vec<_> = page.items.into_iter().map(|frame| frame.record).collect();
        let mut borrowed: Vec<_> = records.iter_mut().collect();
        measure(&store.blobs, &process, &dataset, &mut borrowed).await?;
        frames::set_melt_pools(&mut *tx, dataset.id, &records).await?;
        tx.commit().await?;

        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(());
        }
    }
}
