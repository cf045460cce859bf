//! The requests that `watch` makes.

use std::time::Duration;

use anyhow::Context;
use reqwest::{Method, RequestBuilder};

use super::Options;
use super::file::LayerKey;
use crate::api::ModelDetail;
use crate::cli::client::{Client, is_passing};
use crate::emission::Plate;
use crate::emission::parts::PartParameters;
use crate::error::{Code, Error};
use crate::learn::ModelKind;
use crate::monitor::live::Receipt;
use crate::store::emission::layers::LayerSummary;
use crate::store::emission::problems::NewStreamProblem;
use crate::store::emission::recordings::Recording;
use crate::store::models;

/// A connection can die without a word. Every request here is safe to repeat.
const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub struct Service<'a> {
    pub client: &'a Client,
    pub dataset: &'a str,
}

/// The next bytes of a layer's file.
pub struct Piece {
    pub offset: u64,
    pub bytes: Vec<u8>,
    pub ends: bool,
    pub replaces: bool,
}

/// The service's own error, if `error` is one.
pub fn refusal(error: &anyhow::Error) -> Option<&Error> {
    error.downcast_ref()
}

/// Whether the service as a whole is in trouble, so that all work must wait.
pub fn is_outage(error: &anyhow::Error) -> bool {
    is_passing(error) || refusal(error).is_some_and(|error| error.code == Code::StorageFull)
}

impl Service<'_> {
    fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        self.client
            .scoped(method, &[&["datasets", self.dataset], segments].concat())
            .timeout(TIMEOUT)
    }

    pub async fn put_parts(&self, options: &Options, table: &[u8]) -> anyhow::Result<Plate> {
        let request = self
            .request(Method::PUT, &["parts"])
            .query(&options.cutting)
            .query(&options.columns.query())
            .query(&[("machine", &options.machine), ("job", &options.job)])
            .query(&[("simulated", options.simulated)]);
        let plate = self.client.json(request.body(table.to_vec())).await;
        plate.with_context(|| {
            format!(
                "cannot set up {} with {}",
                self.dataset,
                options.parameters.display()
            )
        })
    }

    /// Gives the parts that have no thickness the one in `measured`. All else stays as the service has it now.
    pub async fn put_thickness(&self, measured: &Plate) -> anyhow::Result<Plate> {
        let mut plate: Plate = self
            .client
            .json(self.request(Method::GET, &["parts"]))
            .await?;
        for part in plate
            .parts
            .clone()
            .iter()
            .filter(|part| part.parameters.thickness_mm.is_none())
        {
            let thickness_mm = measured
                .parameters(&part.part)
                .ok()
                .and_then(|part| part.thickness_mm);
            let request = self.request(Method::PUT, &["parts", &part.part]);
            plate = self
                .client
                .json(request.json(&PartParameters {
                    thickness_mm,
                    ..part.parameters
                }))
                .await?;
        }
        Ok(plate)
    }

    /// The version of the process's emission champion.
    pub async fn champion(&self) -> anyhow::Result<Option<i32>> {
        let name = models::name_for(self.client.process(), ModelKind::Emission);
        match self.client.get::<ModelDetail>(&["models", &name]).await {
            Ok(model) => Ok(model.serving.map(|serving| serving.version)),
            Err(error) if refusal(&error).is_some_and(|error| error.code == Code::NotFound) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    pub async fn recordings(&self) -> anyhow::Result<Vec<Recording>> {
        self.client
            .json(self.request(Method::GET, &["recordings"]))
            .await
    }

    pub async fn layers(&self) -> anyhow::Result<Vec<LayerSummary>> {
        self.client
            .json(self.request(Method::GET, &["layers"]))
            .await
    }

    pub async fn report(&self, problem: &NewStreamProblem) -> anyhow::Result<()> {
        self.client
            .send(self.request(Method::POST, &["problems"]).json(problem))
            .await?;
        Ok(())
    }

    pub async fn send(&self, key: &LayerKey, piece: Piece) -> anyhow::Result<Receipt> {
        let request = self
            .request(
                Method::POST,
                &[
                    "parts",
                    &key.part,
                    "layers",
                    &key.layer.to_string(),
                    "readings",
                ],
            )
            .query(&[("offset", piece.offset)])
            .query(&[
                ("end", piece.ends),
                ("replace", piece.replaces),
                ("skip_bad_rows", true),
            ]);
        self.client.json(request.body(piece.bytes)).await
    }
}
