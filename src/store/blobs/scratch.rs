//! The objects that a job needs only until it ends.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;

use chrono::{DateTime, Utc};
use futures_util::{StreamExt, TryStreamExt};
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{GetResultPayload, ObjectStore, ObjectStoreExt};
use tokio::io::AsyncWriteExt;

use super::Blobs;
use crate::error::Result;
use crate::store::JobId;

const ROOT: &str = "scratch";

fn folder_of(job: JobId) -> Path {
    Path::from_iter([ROOT, &job.to_string()])
}

impl Blobs {
    /// Starts a scratch object, which appears when the writer is shut down.
    pub fn scratch_writer(&self, job: JobId, name: &str) -> BufWriter {
        BufWriter::with_capacity(self.objects.clone(), folder_of(job).join(name), 5 << 20)
            .with_max_concurrency(2)
    }

    pub async fn put_scratch(&self, job: JobId, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.objects
            .put(&folder_of(job).join(name), bytes.into())
            .await?;
        Ok(())
    }

    /// A scratch object as a local file: itself in a folder, and a temporary copy from a bucket.
    pub async fn open_scratch(&self, job: JobId, name: &str) -> Result<File> {
        match self.objects.get(&folder_of(job).join(name)).await?.payload {
            GetResultPayload::File(file, _) => Ok(file),
            GetResultPayload::Stream(mut chunks) => {
                let mut file = tempfile::tempfile()?;
                while let Some(chunk) = chunks.try_next().await? {
                    tokio::task::block_in_place(|| file.write_all(&chunk))?;
                }
                std::io::Seek::rewind(&mut file)?;
                Ok(file)
            }
        }
    }

    pub async fn delete_scratch(&self, job: JobId) -> Result<()> {
        if let Some(folder) = &self.folder {
            // A listing would miss the half-written files of a process that died.
            return match tokio::fs::remove_dir_all(folder.join(folder_of(job).as_ref())).await {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
                _ => Ok(()),
            };
        }
        let paths = self
            .objects
            .list(Some(&folder_of(job)))
            .map_ok(|object| object.location)
            .boxed();
        Ok(self
            .objects
            .delete_stream(paths)
            .try_for_each(async |_| Ok(()))
            .await?)
    }

    pub(in crate::store) async fn copy_scratch(&self, job: JobId, to: &Self) -> Result<()> {
        let mut objects = self.objects.list(Some(&folder_of(job)));
        while let Some(object) = objects.try_next().await? {
            let mut writer = to.scratch_writer(job, object.location.filename().unwrap_or_default());
            let mut chunks = self.objects.get(&object.location).await?.into_stream();
            while let Some(chunk) = chunks.try_next().await? {
                writer.put(chunk).await?;
            }
            writer.shutdown().await?;
        }
        Ok(())
    }

    /// Each job that has scratch objects, whole or not, and when the last was written.
    pub(in crate::store) async fn scratches(&self) -> Result<HashMap<JobId, DateTime<Utc>>> {
        let mut jobs = HashMap::new();
        let mut note = |path: &str, written_at: DateTime<Utc>| {
            if let Some(job) = path.split('/').nth(1).and_then(|id| id.parse().ok()) {
                jobs.entry(JobId(job))
                    .and_modify(|last| *last = written_at.max(*last))
                    .or_insert(written_at);
            }
        };
        if let Some(folder) = &self.folder {
            for entry in walkdir::WalkDir::new(folder.join(ROOT))
                .into_iter()
                .flatten()
            {
                if let (Ok(path), Ok(Ok(time))) = (
                    entry.path().strip_prefix(&**folder),
                    entry.metadata().map(|data| data.modified()),
                ) {
                    note(&path.to_string_lossy(), time.into());
                }
            }
        } else {
            let mut objects = self.objects.list(Some(&Path::from(ROOT)));
            while let Some(object) = objects.try_next().await? {
                note(object.location.as_ref(), object.last_modified);
            }
        }
        Ok(jobs)
    }
}
