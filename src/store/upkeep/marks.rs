//! Records in the blob store which databases use it.
//!
//! A database knows only its own references, so it would take another database's blobs for garbage.
//! Each therefore leaves a mark, and collects blobs only while its mark is the only one.

use futures_util::TryStreamExt;

use crate::error::Result;
use crate::store::blobs::{BlobArea, Blobs};
use crate::store::{Hash, Store};

/// The mark for a database that wrote blobs without leaving a mark of its own.
const UNKNOWN_DATABASE: &str = "unknown";

/// Marks the blob store as used by this database.
pub(crate) async fn mark_blob_store(store: &Store) -> Result<()> {
    let query = sqlx::query!(
        "select id,
                coalesce(
                    (select blob from frames limit 1),
                    (select blob from recordings where blob is not null and not discarded limit 1),
                    (select blob from artifacts limit 1)
                ) as sample_blob
         from store"
    );
    let database = query.fetch_one(&store.db).await?;
    let own_mark = database.id.to_string();

    let marks = store.blobs.database_markers().await?;
    if marks.contains(&own_mark) {
        return Ok(());
    }

    // The blobs in an unmarked blob store count as ours only if we refer to one of them. Otherwise
    // the database's URL may be a mistake.
    let has_our_blob = match database.sample_blob {
        Some(hash) => store.blobs.contains(&Hash(hash)).await?,
        None => false,
    };
    if marks.is_empty() && !has_our_blob && has_any_blob(&store.blobs).await? {
        store.blobs.put_database_marker(UNKNOWN_DATABASE).await?;
    }
    store.blobs.put_database_marker(&own_mark).await
}

async fn has_any_blob(blobs: &Blobs) -> Result<bool> {
    let first = blobs.list(BlobArea::Main).try_next().await?;
    Ok(first.is_some())
}
