//! `meltwatch backup` and `meltwatch restore`. They open the store themselves.

use std::path::PathBuf;

use anyhow::ensure;

use super::client::Client;
use super::storage::{Private, Storage};
use crate::store::{Store, backup};

#[derive(clap::Args)]
pub struct Options {
    /// The backup's folder.
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    storage: Storage,
}

pub async fn write(client: &Client, options: &Options) -> anyhow::Result<()> {
    let work = async |store| backup::write(&store, &options.folder, &client.progress_bar()).await;
    let backup = with_store(&options.storage, Private::Visit, work).await?;
    client.print(
        &backup,
        &format!(
            "Wrote the store and its {} blobs to {}.",
            backup.blobs,
            options.folder.display()
        ),
    )?;
    ensure!(
        backup.lost.is_empty(),
        "{} blobs were missing or corrupt, and backup.json lists them; all else is in the backup",
        backup.lost.len()
    );
    Ok(())
}

pub async fn restore(client: &Client, options: &Options) -> anyhow::Result<()> {
    ensure!(
        options.folder.is_dir(),
        "{} is not a folder",
        options.folder.display()
    );
    let work = async |store| backup::restore(&store, &options.folder, &client.progress_bar()).await;
    let backup = with_store(&options.storage, Private::Start, work).await?;
    client.print(
        &backup,
        &format!(
            "Restored the store as it was at {}, with its {} blobs.",
            backup.created_at.format("%F %T UTC"),
            backup.blobs
        ),
    )
}

async fn with_store<T>(
    storage: &Storage,
    private: Private,
    work: impl AsyncFnOnce(Store) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let reached = storage.reach(private).await?;
    let outcome =
        async { work(Store::connect(&reached.database_url, &reached.blobs, 4).await?).await }.await;
    reached.leave().await;
    outcome
}
