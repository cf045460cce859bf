//! Finds the blobs that the database refers to. Garbage collection keeps them, and a backup copies
//! them.

use std::collections::HashSet;

use futures_util::TryStreamExt;

use crate::error::{Code, Error, Result};
use crate::provision::imagenet;
use crate::store::blobs::Blobs;
use crate::store::hash::HashBytes;
use crate::store::{Hash, Tx, snapshots};

/// The hashes of all referenced blobs.
#[derive(Default)]
pub struct BlobReferences {
    /// The blobs that must exist.
    pub required: HashSet<HashBytes>,
    /// The blobs that would be used if they existed: pretrained weights, and anything that looks
    /// like a hash in the spec of an unfinished job.
    pub optional: HashSet<HashBytes>,
    /// Set if a snapshot's manifest is damaged, which leaves `required` incomplete.
    manifest_error: Option<Error>,
}

impl BlobReferences {
    /// Reads the references in all tables, and in the manifests of all snapshots.
    pub async fn read(tx: &mut Tx, blobs: &Blobs) -> Result<Self> {
        let mut references = Self::default();
        let snapshot_ids = references.add_from_tables(tx).await?;
        for id in snapshot_ids {
            references.add_from_manifest(blobs, &id).await?;
        }

        let imagenet_weights = Hash(imagenet::SHA256.into());
        references.optional.extend(imagenet_weights.to_bytes());
        Ok(references)
    }

    /// The required and the optional hashes together. Fails if some may be missing.
    pub fn into_all(self) -> Result<HashSet<HashBytes>> {
        if let Some(error) = self.manifest_error {
            return Err(error);
        }
        let mut all = self.required;
        all.extend(self.optional);
        Ok(all)
    }

    /// Returns the ids of the snapshots, whose manifests refer to further blobs.
    async fn add_from_tables(&mut self, tx: &mut Tx) -> Result<Vec<Hash>> {
        let query = sqlx::query!(
            r#"select blob as "hash!", 'required' as "role!"
               from (
                   select blob from frames
                   union all select blob from verdicts
                   union all select blob from recordings where not discarded
                   union all select blob from artifacts
                   union all select blob from model_versions
               ) referenced
               where blob is not null
               union all
               select id, 'manifest'
               from snapshots
               union all
               select distinct value, 'optional'
               from params
               where key = 'weights'
               union all
               select (regexp_matches(spec::text, '[0-9a-f]{64}', 'g'))[1], 'optional'
               from jobs
               where ended_at is null"#
        );

        let mut snapshot_ids = Vec::new();
        let mut rows = query.fetch(&mut **tx);
        while let Some(row) = rows.try_next().await? {
            let hash = Hash(row.hash);
            if row.role == "optional" {
                self.optional.extend(hash.to_bytes());
            } else {
                self.required.extend(hash.to_bytes());
            }
            if row.role == "manifest" {
                snapshot_ids.push(hash);
            }
        }
        Ok(snapshot_ids)
    }

    async fn add_from_manifest(&mut self, blobs: &Blobs, snapshot_id: &Hash) -> Result<()> {
        match snapshots::read_manifest(blobs, snapshot_id).await {
            Ok(manifest) => {
                let hashes = manifest.blobs().filter_map(Hash::to_bytes);
                self.required.extend(hashes);
            }
            Err(error) if error.code == Code::Damaged => self.manifest_error = Some(error),
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
