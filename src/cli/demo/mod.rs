//! `meltwatch serve --demo` and `meltwatch remove-demo`.
//!
//! The demo fills the process `demo` with simulated data, trains a model of each kind, corrects a
//! part, and replays a live build. It does so with the commands that a user would type, and prints
//! them as it goes.

mod replay;
mod runner;
mod twins;

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use self::runner::CommandRunner;
use super::client::Client;
use super::terminal::print_line;
use crate::catalog;
use crate::error::Code;
use crate::learn::ModelKind;
use crate::store::models::{self, CHAMPION, RegisteredModel};
use crate::store::processes::{self, DEMO};
use crate::store::{Page, Store, datasets};

const REMOVAL_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A demo that is ready to run against this process's own server.
pub struct Demo {
    store: Store,
    url: Url,
    client: Client,
    runner: CommandRunner,
}

impl Demo {
    /// Creates the demo's process. If that already holds real data, it logs an error and returns
    /// `None`, so that the service still starts.
    pub async fn prepare(store: &Store, url: Url, secret: String) -> anyhow::Result<Option<Self>> {
        let mut tx = store.begin().await?;
        let check = catalog::processes::check_demo_is_simulated(&mut tx).await;
        drop(tx);
        if let Err(error) = check {
            tracing::error!("the demo does not run: {error}");
            return Ok(None);
        }

        processes::ensure(&store.db, DEMO).await?;
        Ok(Some(Self {
            store: store.clone(),
            client: Client::for_demo(url.clone(), secret.clone())?,
            runner: CommandRunner::new(url.clone(), secret)?,
            url,
        }))
    }

    /// Runs the demo, and stops early if it is removed. `needs_key` says whether the printed `curl`
    /// example must send an API key.
    pub async fn run(&self, needs_key: bool) -> anyhow::Result<()> {
        tokio::select! {
            outcome = self.run_steps(needs_key) => {
                // A removal can make a step fail before the poll notices it. That is not an error.
                if !self.is_removed().await {
                    return outcome;
                }
            }
            () = self.wait_for_removal() => {}
        }
        print_line("The demo was removed.")
    }

    async fn wait_for_removal(&self) {
        while !self.is_removed().await {
            tokio::time::sleep(REMOVAL_POLL_INTERVAL).await;
        }
    }

    async fn is_removed(&self) -> bool {
        let process = processes::get(&self.store.db, DEMO).await;
        process.is_err_and(|error| error.code == Code::NotFound)
    }

    /// A model that an earlier start has promoted is not trained again.
    async fn run_steps(&self, needs_key: bool) -> anyhow::Result<()> {
        print_line(&format!(
            "The demo is filling the process `{DEMO}` with simulated data. Watch it at {}",
            self.url
        ))?;
        if !self.has_champion(ModelKind::Porosity).await? {
            self.train_porosity_model().await?;
        }
        self.print_curl_example(needs_key).await?;
        if !self.has_champion(ModelKind::Emission).await? {
            self.train_emission_model().await?;
        }
        if datasets::find(&self.store.db, DEMO, "twins")
            .await?
            .is_none()
        {
            twins::run(&self.runner).await?;
        }
        replay::run(&self.client, &self.runner).await?;
        print_line("The demo's build has ended. `meltwatch remove-demo` removes all of it.")
    }

    async fn has_champion(&self, kind: ModelKind) -> anyhow::Result<bool> {
        let request = self.client.process_request(Method::GET, &["models"]);
        let page: Page<RegisteredModel> = self.client.fetch(request).await?;

        let name = models::name_for(DEMO, kind);
        let mut models = page.items.iter();
        Ok(models.any(|model| model.name == name && model.aliases.contains_key(CHAMPION)))
    }

    async fn train_porosity_model(&self) -> anyhow::Result<()> {
        let step = |title, line| self.runner.announce_and_run(title, line);

        step("Simulating a thin wall", "simulate wall wall").await?;
        let import = "import frames wall wall/frames --labels wall/labels.csv \
                      --simulation wall/simulation.csv";
        step("Importing its frames", import).await?;

        // A wall's first layer is colder than the rest. A model that has seen the first layer of
        // only one wall mistakes it for porous, so a second wall adds more such frames.
        let simulate = "simulate wall low-wall --layers 3 --length-mm 150 --seed 1";
        step("Simulating a long, low wall", simulate).await?;
        let import = "import frames low-wall low-wall/frames --labels low-wall/labels.csv";
        step("Importing its frames", import).await?;

        let train = "train porosity --dataset wall --dataset low-wall --promote";
        step("Training the porosity model", train).await
    }

    async fn train_emission_model(&self) -> anyhow::Result<()> {
        let step = |title, line| self.runner.announce_and_run(title, line);

        let simulate = "simulate build build --size-mm 8";
        step("Simulating a powder-bed build", simulate).await?;
        let import = "import emission build build --parameters build/parameters.csv";
        step("Importing its readings", import).await?;

        // Only parts that differ in nothing but their power show what that does.
        let plan = "simulate path calibration.csv --layers 16";
        step("Planning a calibration build", plan).await?;
        let simulate = "simulate build calibration --path calibration.csv";
        step("Printing it", simulate).await?;
        let import = "import emission calibration calibration/readings --parameters calibration/parameters.csv";
        step("Importing its readings", import).await?;

        let train = "train emission --dataset build --dataset calibration --promote";
        step("Training the emission model", train).await
    }

    /// Prints a shell command that downloads one of the wall's porous frames and gets its verdict.
    async fn print_curl_example(&self, needs_key: bool) -> anyhow::Result<()> {
        let request = self
            .client
            .process_request(Method::GET, &["datasets", "wall", "frames"])
            .query(&[("label", "bad"), ("limit", "1")]);
        let frames: Value = self.client.fetch(request).await?;
        let frame_id = &frames["items"][0]["id"];

        let api = format!("{}api/v1", self.url);
        let auth = if needs_key {
            r#" -H "Authorization: Bearer $MELTWATCH_KEY""#
        } else {
            ""
        };
        let download =
            format!("curl -s{auth} '{api}/datasets/wall/frames/{frame_id}/file?process={DEMO}'");
        let predict =
            format!("curl{auth} --data-binary @- '{api}/porosity/predictions?process={DEMO}'");
        print_line(&format!(
            "Get a first verdict, on a simulated frame:\n  {download} | {predict}"
        ))
    }
}

/// `meltwatch remove-demo`.
pub(crate) async fn remove(client: &Client) -> anyhow::Result<()> {
    let request = client.request(Method::DELETE, &["demo"]);
    client.send(request).await?;

    let text = "Removed the demo's datasets, runs, models and verdicts.";
    client.print(&json!({ "removed": DEMO }), text)
}
