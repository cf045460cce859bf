//! Bytes, in a folder or an S3 bucket.
//!
//! A blob is named by its hash and never changes. Scratch objects (uploads that wait for their
//! import, and checkpoints) are named by their job, and deleted when it ends.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{GetResultPayload, ObjectStore, ObjectStoreExt};

use super::{Hash, JobId};
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub struct Blobs(Arc<dyn ObjectStore>);

impl Blobs {
    /// `location` is a folder, a `file:` URL or an `s3:` URL. S3 reads the usual `AWS_*` variables.
    pub fn open(location: &str) -> anyhow::Result<Self> {
        let folder = match url::Url::parse(location) {
            Ok(url) if url.scheme() == "file" => {
                url.to_file_path().ok().context("a file URL needs an absolute path")?
            }
            Ok(url) => {
                crate::provision::install_tls();
                let settings = std::env::vars()
                    .filter(|(name, _)| name.starts_with("AWS_"))
                    .map(|(name, value)| (name.to_lowercase(), value));
                let (store, prefix) = object_store::parse_url_opts(&url, settings)?;
                return Ok(Self(Arc::new(PrefixStore::new(store, prefix))));
            }
            Err(_) => location.into(),
        };
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self(Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true))))
    }

    pub async fn put(&self, bytes: impl Into<Bytes>) -> Result<Hash> {
        let bytes = bytes.into();
        let hash = hash(bytes.clone()).await?;
        self.0.put(&blob_path(&hash), bytes.into()).await?;
        Ok(hash)
    }

    pub async fn get(&self, wanted: &Hash) -> Result<Bytes> {
        let bytes = self.0.get(&blob_path(wanted)).await?.bytes().await?;
        if hash(bytes.clone()).await? != *wanted {
            return Err(Error::internal(format!(
                "the blob {} is corrupt; restore it from a backup",
                wanted.0
            )));
        }
        Ok(bytes)
    }

    pub async fn contains(&self, hash: &Hash) -> bool {
        self.0.head(&blob_path(hash)).await.is_ok()
    }

    /// Starts a scratch object, which appears when the writer is shut down.
    pub fn scratch_writer(&self, job: JobId, name: &str) -> BufWriter {
        BufWriter::with_capacity(self.0.clone(), scratch_path(job).join(name), 5 << 20)
            .with_max_concurrency(2)
    }

    pub async fn put_scratch(&self, job: JobId, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.0.put(&scratch_path(job).join(name), bytes.into()).await?;
        Ok(())
    }

    /// A scratch object as a local file: itself in a folder, and a temporary copy from a bucket.
    pub async fn open_scratch(&self, job: JobId, name: &str) -> Result<File> {
        match self.0.get(&scratch_path(job).join(name)).await?.payload {
            GetResultPayload::File(file, _) => Ok(file),
            GetResultPayload::Stream(mut chunks) => {
                let mut file = tempfile::tempfile()?;
                while let Some(chunk) = chunks.try_next().await? {
                    tokio::task::block_in_place(|| file.write_all(&chunk))?;
                }
                Ok(file)
            }
        }
    }

    pub async fn delete_scratch(&self, job: JobId) -> Result<()> {
        let paths = self.0.list(Some(&scratch_path(job))).map_ok(|object| object.location).boxed();
        Ok(self.0.delete_stream(paths).try_for_each(async |_| Ok(())).await?)
    }
}

async fn hash(bytes: Bytes) -> Result<Hash> {
    if bytes.len() < 1 << 20 {
        return Ok(Hash::of(&bytes));
    }
    tokio::task::spawn_blocking(move || Hash::of(&bytes)).await.map_err(Error::internal)
}

fn blob_path(hash: &Hash) -> Path {
    Path::from_iter(["sha256", hash.0.get(..2).unwrap_or("00"), &hash.0])
}

fn scratch_path(job: JobId) -> Path {
    Path::from_iter(["scratch", &job.to_string()])
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        Self::internal(format!("the blob store failed: {error}"))
    }
}
