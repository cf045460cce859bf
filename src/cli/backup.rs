//! `meltwatch backup` and `meltwatch restore`. They open the store themselves, without a service.

use std::path::PathBuf;

use anyhow::ensure;

use super::client::Client;
use super::storage::{PrivatePostgres, StorageOptions};
use crate::store::{Store, backup};

const DATABASE_CONNECTIONS: u32 = 4;

#[derive(clap::Args)]
pub struct Options {
    /// The backup's folder.
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    storage: StorageOptions,
}

/// Writes a backup. If blobs are lost, it still writes all else, and then fails.
pub(crate) async fn write(client: &Client, options: &Options) -> anyhow::Result<()> {
    let work = async |store| backup::write(&store, &options.folder, &client.progress_bar()).await;
    let backup = with_store(&options.storage, PrivatePostgres::UseExisting, work).await?;

    let text = format!(
        "Wrote the store and its {} blobs to {}.",
        backup.blobs,
        options.folder.display()
    );
    client.print(&backup, &text)?;
    ensure!(
        backup.lost.is_empty(),
        "{} blobs were missing or corrupt, and backup.json lists them; all else is in the backup",
        backup.lost.len()
    );
    Ok(())
}

/// Fills an empty store from a backup.
pub(crate) async fn restore(client: &Client, options: &Options) -> anyhow::Result<()> {
    ensure!(
        options.folder.is_dir(),
        "{} is not a folder",
        options.folder.display()
    );
    let work = async |store| backup::restore(&store, &options.folder, &client.progress_bar()).await;
    let backup = with_store(&options.storage, PrivatePostgres::CreateOrStart, work).await?;

    let mut text = format!(
        "Restored the store as it was at {}, with its {} blobs.",
        backup.created_at.format("%F %T UTC"),
        backup.blobs
    );
    if !backup.lost.is_empty() {
        text += &format!(
            "\n{} further blobs were missing or corrupt when the backup was made, and still are. \
             backup.json lists them.",
            backup.lost.len()
        );
    }
    client.print(&backup, &text)
}

/// Runs `work` on the store, and closes the storage afterwards even if that fails.
async fn with_store<T>(
    options: &StorageOptions,
    private_postgres: PrivatePostgres,
    work: impl AsyncFnOnce(Store) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let storage = options.open(private_postgres).await?;
    let connect_and_work = async {
        let store =
            Store::connect(&storage.database_url, &storage.blobs, DATABASE_CONNECTIONS).await?;
        work(store).await
    };
    let outcome = connect_and_work.await;
    storage.close().await;
    outcome
}
