//! The files of one request, kept end to end in one scratch object until their job has run.

use bytes::Bytes;
use object_store::buffered::BufWriter;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use super::Attempt;
use crate::error::{Code, Result};
use crate::formats::archive::{Entry, Slice};
use crate::limits;
use crate::store::JobId;
use crate::store::blobs::Blobs;

const NAME: &str = "upload";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Upload(Vec<Part>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Part {
    /// What the file is for: the name of its form field.
    role: String,
    name: String,
    offset: u64,
    length: u64,
}

pub struct UploadWriter {
    writer: BufWriter,
    upload: Upload,
    written: u64,
    /// Of the files' roles, names and bytes, if anybody wants it.
    digest: Option<Sha256>,
}

impl UploadWriter {
    pub fn new(blobs: &Blobs, job: JobId, with_digest: bool) -> Self {
        Self {
            writer: blobs.scratch_writer(job, NAME),
            upload: Upload::default(),
            written: 0,
            digest: with_digest.then(Sha256::new),
        }
    }

    pub fn begin_file(&mut self, role: &str, name: &str) -> Result<()> {
        crate::formats::archive::check_count(self.upload.0.len() + 1)?;
        self.digest
            .iter_mut()
            .for_each(|digest| digest.update(format!("{role:?}{name:?}{}", self.written)));
        self.upload.0.push(Part {
            role: role.into(),
            name: name.replace('\0', ""),
            offset: self.written,
            length: 0,
        });
        Ok(())
    }

    pub async fn write(&mut self, chunk: Bytes) -> Result<()> {
        self.written += chunk.len() as u64;
        if self.written > limits::UPLOAD_BYTES {
            return Err(Code::TooLarge.because(format!(
                "an upload may have at most {} bytes",
                limits::UPLOAD_BYTES
            )));
        }
        if let Some(part) = self.upload.0.last_mut() {
            part.length = self.written - part.offset;
        }
        self.digest
            .iter_mut()
            .for_each(|digest| digest.update(&chunk));
        Ok(self.writer.put(chunk).await?)
    }

    /// Makes the files durable, and returns them with their digest.
    pub async fn finish(mut self) -> Result<(Upload, Option<String>)> {
        self.writer.shutdown().await?;
        Ok((
            self.upload,
            self.digest.map(|digest| hex::encode(digest.finalize())),
        ))
    }

    pub async fn discard(mut self) {
        let _ = self.writer.abort().await;
    }
}

impl Upload {
    pub fn name_of(&self, role: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|part| part.role == role)
            .map(|part| part.name.as_str())
    }

    pub(super) async fn open(&self, attempt: &Attempt) -> Result<Files> {
        let whole = Slice::whole(
            attempt
                .store
                .blobs
                .open_scratch(attempt.lease.job, NAME)
                .await?,
        )?;
        Ok(Files(
            self.0
                .iter()
                .map(|part| {
                    (
                        part.role.clone(),
                        Entry::plain(&part.name, whole.part(part.offset, part.length)),
                    )
                })
                .collect(),
        ))
    }
}

pub(super) struct Files(Vec<(String, Entry)>);

impl Files {
    pub fn all(&self, role: &str) -> Vec<Entry> {
        self.0
            .iter()
            .filter(|file| file.0 == role)
            .map(|file| file.1.clone())
            .collect()
    }

    /// Reads the table of `role`, if one was sent, and names its file in any error.
    pub fn table<T>(
        &self,
        role: &str,
        read: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<Option<(String, T)>> {
        match &self.all(role)[..] {
            [] => Ok(None),
            [entry] => Ok(Some((
                entry.name.clone(),
                read(&entry.read(limits::TABLE_BYTES)?)
                    .map_err(|error| error.in_file(&entry.name))?,
            ))),
            _ => Err(crate::error::Error::invalid(role, "takes one file")),
        }
    }
}
