//! One model version, warmed up and waiting behind its queue.

use std::sync::Arc;

use super::inference::{Answer, Inference, Origin, Payload, WarmSessions};
use super::{Batcher, Inputs, ModelRecipe, Ports, Runtime, Tensor, Values};
use crate::error::{Code, Error, Result};
use crate::store::ServedBy;
use crate::store::Store;
use crate::store::models::ModelVersion;

pub struct LoadedModel {
    pub version: ModelVersion,
    /// How an answer names this model.
    pub served_by: ServedBy,
    pub recipe: ModelRecipe,
    pub ports: Arc<Ports>,
    queue: Batcher<Inference>,
}

impl LoadedModel {
    pub(super) async fn load(
        runtime: &Runtime,
        store: &Store,
        version: ModelVersion,
    ) -> Result<Self> {
        let (onnx, recipe) = ModelRecipe::fetch(store, &version).await?;
        let served_by = ServedBy {
            name: version.model.clone(),
            version: version.version,
            sha256: version.onnx()?.clone(),
            run_id: version.run_id,
            provider: runtime.provider.to_string(),
            label_free: recipe.is_label_free(),
        };

        let origin = match (version.uploaded, recipe.kind()) {
            (false, _) => Origin::Trained,
            (true, Some(_)) => Origin::UploadedWithRecipe,
            (true, None) => Origin::Uploaded,
        };
        let runtime = runtime.clone();
        let warming =
            tokio::task::spawn_blocking(move || WarmSessions::new(&runtime, &onnx, origin));
        let warm = warming.await.map_err(Error::internal)??;

        let ports = warm.sessions[0].ports.clone();
        let queue = Batcher::spawn(
            &version.model,
            warm.queue_capacity(),
            warm.batch_size(),
            warm.into_workers(),
        );
        Ok(Self {
            version,
            served_by,
            recipe,
            ports,
            queue,
        })
    }

    /// Whether this can answer for `version`. Renaming a model changes its answers' `served_by`, and a
    /// version's first evaluation completes its recipe.
    pub(super) fn serves_as(&self, version: &ModelVersion) -> bool {
        let own = &self.version;
        own.id == version.id
            && own.model == version.model
            && own.scores.is_some() == version.scores.is_some()
    }

    /// How many calls of [`Self::infer`] may wait before one is refused.
    pub fn queue_capacity(&self) -> usize {
        self.queue.capacity()
    }

    /// Runs one or more examples that follow each other, and returns their outputs likewise.
    pub async fn infer(&self, inputs: Vec<f32>) -> Result<Vec<f32>> {
        match self.queue.submit(Payload::Rows(inputs)).await?? {
            Answer::Rows(outputs) => Ok(outputs),
            Answer::Tensors(_) => unreachable!("rows are answered with rows"),
        }
    }

    /// Runs ready-made tensors. The result is in the order of the output ports.
    pub async fn infer_tensors(&self, mut inputs: Inputs) -> Result<Vec<Tensor>> {
        for (port, input) in self.ports.all_inputs().zip(&inputs) {
            if let Some(tensor) = input {
                port.check(tensor)?;
            }
        }

        // A model that Meltwatch trained treats each example by itself, so requests can share a run.
        if !self.version.uploaded
            && let [Some(input)] = inputs.as_mut_slice()
            && let [output] = self.ports.outputs.as_slice()
            && let Values::Fp32(rows) = &mut input.values
        {
            let values = self.infer(std::mem::take(rows)).await?;
            let mut shape = output.shape.clone();
            shape[0] = input.shape[0];
            return Ok(vec![Tensor {
                shape,
                values: Values::Fp32(values),
            }]);
        }

        match self.queue.submit(Payload::Tensors(inputs)).await? {
            Ok(Answer::Tensors(outputs)) => Ok(outputs),
            Ok(Answer::Rows(_)) => unreachable!("tensors are answered with tensors"),
            // The model has loaded, so a run that fails is the fault of its inputs.
            Err(error) if error.code == Code::InvalidModel => {
                Err(Error::invalid("inputs", error.detail))
            }
            Err(error) => Err(error),
        }
    }
}
