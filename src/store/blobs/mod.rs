//! Bytes, in a folder or an S3 bucket.
//!
//! A blob is named by its hash and never changes. Scratch objects (uploads that wait for their
//! import, and checkpoints) are named by their job, and deleted when it ends.

mod scratch;

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};

use super::Hash;
use crate::error::{Code, Error, Result};

#[derive(Clone, Debug)]
pub struct Blobs {
    objects: Arc<dyn ObjectStore>,
    folder: Option<Arc<PathBuf>>,
}

/// Where a blob lies. One that is set aside waits to be deleted, and can still be read.
#[derive(Clone, Copy, Debug)]
pub(super) enum Shelf {
    Kept,
    Aside,
}

pub(super) struct Listed {
    pub hash: Hash,
    pub size: u64,
    pub written_at: DateTime<Utc>,
}

impl Shelf {
    fn root(self) -> Path {
        Path::from(if let Self::Kept = self {
            "sha256"
        } else {
            "unnamed"
        })
    }

    fn path(self, hash: &Hash) -> Path {
        self.root()
            .join(hash.0.get(..2).unwrap_or("00"))
            .join(hash.0.as_str())
    }
}

impl Blobs {
    /// `location` is a folder, a `file:` URL or an `s3:` URL. S3 reads the usual `AWS_*` variables.
    pub fn open(location: &str) -> anyhow::Result<Self> {
        let folder = match url::Url::parse(location) {
            Ok(url) if url.scheme() == "file" => url
                .to_file_path()
                .ok()
                .context("a file URL needs an absolute path")?,
            Ok(url) => {
                crate::provision::install_tls();
                let settings = std::env::vars()
                    .filter(|(name, _)| name.starts_with("AWS_"))
                    .map(|(name, value)| (name.to_lowercase(), value));
                let (store, prefix) = object_store::parse_url_opts(&url, settings)?;
                return Ok(Self {
                    objects: Arc::new(PrefixStore::new(store, prefix)),
                    folder: None,
                });
            }
            Err(_) => location.into(),
        };
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self {
            objects: Arc::new(LocalFileSystem::new_with_prefix(&folder)?.with_fsync(true)),
            folder: Some(folder.into()),
        })
    }

    /// A blob that is there already is written again, which mends it if it was corrupt.
    pub async fn put(&self, bytes: impl Into<Bytes>) -> Result<Hash> {
        let bytes = bytes.into();
        let hash = hash(bytes.clone()).await?;
        self.objects
            .put(&Shelf::Kept.path(&hash), bytes.into())
            .await?;
        Ok(hash)
    }

    pub async fn get(&self, hash: &Hash) -> Result<Bytes> {
        let lost = || {
            Code::Damaged.because(format!(
                "the blob {} is missing or corrupt; send its file again, or copy it from a backup",
                hash.0
            ))
        };
        self.find(hash).await?.ok_or_else(lost)
    }

    /// `None` unless the bytes are there and have this hash.
    pub(super) async fn find(&self, wanted: &Hash) -> Result<Option<Bytes>> {
        // A sweep may put the blob back between the first two looks.
        for shelf in [Shelf::Kept, Shelf::Aside, Shelf::Kept] {
            let bytes = match self.objects.get(&shelf.path(wanted)).await {
                Err(object_store::Error::NotFound { .. }) => continue,
                found => found?.bytes().await?,
            };
            return Ok((hash(bytes.clone()).await? == *wanted).then_some(bytes));
        }
        Ok(None)
    }

    pub async fn contains(&self, hash: &Hash) -> bool {
        self.objects.head(&Shelf::Kept.path(hash)).await.is_ok()
            || self.objects.head(&Shelf::Aside.path(hash)).await.is_ok()
    }

    pub(super) fn list(&self, shelf: Shelf) -> BoxStream<'static, Result<Listed>> {
        let listed = self
            .objects
            .list(Some(&shelf.root()))
            .map_ok(|object| Listed {
                hash: Hash(object.location.filename().unwrap_or_default().into()),
                size: object.size,
                written_at: object.last_modified,
            });
        listed.err_into().boxed()
    }

    pub(super) async fn shift(&self, hash: &Hash, from: Shelf, to: Shelf) -> Result<()> {
        Ok(self
            .objects
            .rename(&from.path(hash), &to.path(hash))
            .await?)
    }

    pub(super) async fn delete_aside(&self, hash: &Hash) -> Result<()> {
        Ok(self.objects.delete(&Shelf::Aside.path(hash)).await?)
    }

    /// The ids of the databases that have used these blobs.
    pub(super) async fn marks(&self) -> Result<Vec<String>> {
        let marks = self.objects.list(Some(&Path::from("stores")));
        Ok(marks
            .map_ok(|mark| mark.location.filename().unwrap_or_default().to_owned())
            .try_collect()
            .await?)
    }

    pub(super) async fn mark(&self, id: &str) -> Result<()> {
        self.objects
            .put(
                &Path::from_iter(["stores", id]),
                "A Meltwatch database uses these blobs.\n".into(),
            )
            .await?;
        Ok(())
    }
}

async fn hash(bytes: Bytes) -> Result<Hash> {
    if bytes.len() < 1 << 20 {
        return Ok(Hash::of(&bytes));
    }
    tokio::task::spawn_blocking(move || Hash::of(&bytes))
        .await
        .map_err(Error::internal)
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        match &error {
            _ if crate::error::is_full_disk(&error) => {
                Code::StorageFull.because("the blob store has no space left")
            }
            object_store::Error::Generic { store: "S3", .. } => {
                tracing::error!("{error}");
                Code::Unavailable.because("the blob store does not answer")
            }
            _ => Self::internal(format!("the blob store failed: {error}")),
        }
    }
}
