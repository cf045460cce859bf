//! Checking a model that was trained elsewhere, before it becomes a version.

use std::collections::HashMap;

use super::{ModelCache, ModelRecipe};
use crate::error::{Code, Error, Result};
use crate::learn::onnx;
use crate::limits;
use crate::store::Tx;
use crate::store::artifacts::Artifact;
use crate::store::models::versions::{self, MODEL_FILE, ModelVersion, NewVersion};

impl ModelCache {
    /// Checks a version, and registers it in the returned transaction.
    pub async fn admit(&self, new: NewVersion) -> Result<(Tx, ModelVersion)> {
        let (new, mut tx) = (self.examine(new).await?, self.store.begin().await?);
        versions::register(&mut tx, &new)
            .await
            .map(|version| (tx, version))
    }

    /// Finds the ONNX file among a new version's files, seals it, and proves that it runs. A
    /// process's model must have one, with a recipe of its kind.
    async fn examine(&self, mut new: NewVersion) -> Result<NewVersion> {
        let store = &self.store;
        new.role = crate::store::models::role_of(&store.db, &new.model).await?;
        let kind = new.role.as_ref().map(|role| role.1);
        if new.files.len() > limits::VERSION_FILES {
            return Err(Code::TooLarge.because(format!(
                "a version may have at most {} files",
                limits::VERSION_FILES
            )));
        }
        let Some(file) = onnx_among(&new.files) else {
            return match kind {
                Some(kind) => Err(Code::InvalidModel.because(format!(
                    "a {kind} model needs one ONNX file, or one named {MODEL_FILE}"
                ))),
                None => Ok(new),
            };
        };
        let (folder, mut beside, mut room) = (
            &file.path[..file.path.rfind('/').map_or(0, |slash| slash + 1)],
            HashMap::new(),
            limits::FILE_BYTES as i64,
        );
        let bytes = store.blobs.get(&file.sha256).await?;
        for (name, other) in new
            .files
            .iter()
            .filter_map(|other| Some((other.path.strip_prefix(folder)?, other)))
        {
            // Only a file whose name the model mentions can hold its data.
            if other.size_bytes <= room
                && other.path != file.path
                && memchr::memmem::find(&bytes, name.as_bytes()).is_some()
            {
                room -= other.size_bytes;
                beside.insert(name.to_owned(), store.blobs.get(&other.sha256).await?);
            }
        }
        let runtime = self.runtime.clone();
        let examine = move || {
            let sealed = onnx::seal(&bytes, &beside)?;
            let mut session = runtime.session(&sealed, 1)?.guarded(true);
            let (recipe, simulated) = if kind.is_some() {
                ModelRecipe::read(&sealed)?
            } else {
                (ModelRecipe::Plain, false)
            };
            if let Some((found, wanted)) = recipe
                .kind()
                .zip(kind)
                .filter(|(found, wanted)| found != wanted)
            {
                return Err(Code::InvalidModel.because(format!(
                    "the file's recipe is for {found}, and the model for {wanted}"
                )));
            }
            recipe.check(&mut session).map_err(|error| Error {
                code: Code::InvalidModel,
                ..error
            })?;
            Ok((sealed, simulated))
        };
        let (sealed, simulated) = tokio::task::spawn_blocking(examine)
            .await
            .map_err(Error::internal)??;
        new.onnx = Some(Artifact::store(&store.blobs, MODEL_FILE, sealed).await?);
        new.simulated |= simulated;
        Ok(new)
    }
}

fn onnx_among(files: &[Artifact]) -> Option<&Artifact> {
    match Vec::from_iter(
        files
            .iter()
            .filter(|file| file.path.to_lowercase().ends_with(".onnx")),
    )[..]
    {
        [only] => Some(only),
        _ => files.iter().find(|file| file.path == MODEL_FILE),
    }
}
