//! `meltwatch serve --demo`: fills the process `demo` with simulated data, by the commands that a user would type.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::Method;
use serde_json::json;

use super::client::Client;
use super::say;
use super::upload::members;
use crate::catalog;
use crate::error::Code;
use crate::formats::archive::natural_key;
use crate::learn::ModelKind;
use crate::porosity::labels;
use crate::store::datasets::DatasetSummary;
use crate::store::models::{self, CHAMPION, RegisteredModel};
use crate::store::processes::{self, DEMO};
use crate::store::{Page, Store};

const MACHINE: &str = "simulator";
/// Of the build that is replayed.
const LAYERS: usize = 10;
/// About what a pyrometer writes, at 100 kHz.
const BYTES_A_TICK: usize = 64 << 10;
const TICK: Duration = Duration::from_millis(40);
const FRAME: Duration = Duration::from_millis(150);

pub struct Demo {
    store: Store,
    client: Client,
    url: url::Url,
    secret: String,
    folder: tempfile::TempDir,
}

impl Demo {
    /// `None` if the process holds real data, which must not keep the service from starting.
    pub async fn prepare(
        store: &Store,
        url: url::Url,
        secret: String,
    ) -> anyhow::Result<Option<Self>> {
        if let Err(error) =
            catalog::processes::check_demo_is_simulated(&mut store.begin().await?).await
        {
            tracing::error!("the demo does not run: {error}");
            return Ok(None);
        }
        processes::ensure(&store.db, DEMO).await?;
        Ok(Some(Self {
            store: store.clone(),
            client: Client::of_demo(url.clone(), secret.clone())?,
            url,
            secret,
            folder: tempfile::tempdir()?,
        }))
    }

    /// Stops early if the demo is removed. `needs_key` says whether the printed line must carry one.
    pub async fn run(&self, needs_key: bool) -> anyhow::Result<()> {
        let removal = async {
            while !self.is_removed().await {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! {
            outcome = self.fill(needs_key) => if !self.is_removed().await { return outcome },
            () = removal => {}
        }
        say("The demo was removed.")
    }

    async fn is_removed(&self) -> bool {
        processes::get(&self.store.db, DEMO)
            .await
            .is_err_and(|error| error.code == Code::NotFound)
    }

    /// Skips the models that an earlier start has promoted.
    async fn fill(&self, needs_key: bool) -> anyhow::Result<()> {
        say(&format!(
            "The demo is filling the process `{DEMO}` with simulated data. Watch it at {}",
            self.url
        ))?;
        if !self.has_champion(ModelKind::Porosity).await? {
            self.step("Simulating a thin wall", "simulate wall wall")
                .await?;
            self.step(
                "Importing its frames",
                "import frames wall wall/frames --labels wall/labels.csv --simulation wall/simulation.csv",
            )
            .await?;
            // A wall's first layer is colder than the rest. A model that has seen only one takes it for porous.
            self.step(
                "Simulating a long, low wall",
                "simulate wall low-wall --layers 3 --length-mm 150 --seed 1",
            )
            .await?;
            self.step(
                "Importing its frames",
                "import frames low-wall low-wall/frames --labels low-wall/labels.csv",
            )
            .await?;
            self.step(
                "Training the porosity model",
                "train porosity --dataset wall --dataset low-wall --promote",
            )
            .await?;
        }
        self.suggest(needs_key).await?;
        if !self.has_champion(ModelKind::Emission).await? {
            self.step(
                "Simulating a powder-bed build",
                "simulate build build --size-mm 8",
            )
            .await?;
            self.step(
                "Importing its readings",
                "import emission build build --parameters build/parameters.csv",
            )
            .await?;
            self.step(
                "Training the emission model",
                "train emission --dataset build --promote",
            )
            .await?;
        }
        self.replay().await?;
        say("The demo's build has ended. `meltwatch remove-demo` removes all of it.")
    }

    /// Prints a line that gets a verdict on one of the wall's frames.
    async fn suggest(&self, needs_key: bool) -> anyhow::Result<()> {
        let request = self
            .client
            .scoped(Method::GET, &["datasets", "wall", "frames"])
            .query(&[("label", "bad"), ("limit", "1")]);
        let frames: serde_json::Value = self.client.json(request).await?;
        let (api, key) = (
            format!("{}api/v1", self.url),
            if needs_key {
                r#" -H "Authorization: Bearer $MELTWATCH_KEY""#
            } else {
                ""
            },
        );
        say(&format!(
            "Get a first verdict, on a simulated frame:\n  curl -s{key} '{api}/datasets/wall/frames/{}/file?process={DEMO}' | curl{key} --data-binary @- '{api}/porosity/predictions?process={DEMO}'",
            frames["items"][0]["id"]
        ))
    }

    async fn has_champion(&self, kind: ModelKind) -> anyhow::Result<bool> {
        let all: Page<RegisteredModel> = self
            .client
            .json(self.client.scoped(Method::GET, &["models"]))
            .await?;
        Ok(all.items.iter().any(|model| {
            model.name == models::name_for(DEMO, kind) && model.aliases.contains_key(CHAMPION)
        }))
    }

    /// A new build of two parts, as if it were being printed now. Only the second has power sags and overheats.
    async fn replay(&self) -> anyhow::Result<()> {
        let known: Page<DatasetSummary> = self
            .client
            .json(
                self.client
                    .scoped(Method::GET, &["datasets"])
                    .query(&[("limit", 10_000)]),
            )
            .await?;
        let number = known
            .items
            .iter()
            .filter_map(|known| known.dataset.name.strip_prefix("live-")?.parse().ok())
            .max()
            .unwrap_or(0_u32)
            + 1;
        let job = format!("live-{number}");
        let build = format!("--parts 2 --layers {LAYERS} --size-mm 8 --seed {number}");
        self.step(
            "Simulating the next build",
            &format!("simulate build next {build} --episode-rate 0.3"),
        )
        .await?;
        self.command(&format!("simulate build sound {build} --episode-rate 0"))
            .await?;
        for (_, file, _) in members(&self.path("sound"))? {
            if file.parent().is_some_and(|folder| folder.ends_with("1")) {
                std::fs::rename(
                    &file,
                    self.path("next")
                        .join(file.strip_prefix(self.path("sound"))?),
                )?;
            }
        }
        self.command(&format!(
            "simulate wall 1 --layers 6 --sag-rate 0 --seed {}",
            2 * number
        ))
        .await?;
        self.command(&format!(
            "simulate wall 2 --layers 6 --seed {}",
            2 * number + 1
        ))
        .await?;

        std::fs::create_dir(self.path("machine"))?;
        let watch = format!(
            "watch machine --dataset {job} --machine {MACHINE} --parameters next/parameters.csv --until-idle-s 3"
        );
        let frames = async {
            self.send_frames(&job, "1").await?;
            self.send_frames(&job, "2").await
        };
        tokio::try_join!(
            self.step("Replaying it live", &watch),
            self.grow(self.path("next"), self.path("machine")),
            frames
        )?;
        for part in ["1", "2"] {
            let request = self
                .client
                .scoped(Method::POST, &["parts", part, "close"])
                .query(&[("job", &job)]);
            self.client
                .send(request.json(&json!({ "expected_layers": LAYERS })))
                .await?;
        }
        Ok(())
    }

    /// Copies a job folder's layer files as slowly as a machine writes them.
    async fn grow(&self, from: PathBuf, to: PathBuf) -> anyhow::Result<()> {
        let mut files: Vec<PathBuf> = members(&from)?.into_iter().map(|member| member.1).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "pcd"));
        let height_um = |file: &Path| {
            file.file_stem()
                .and_then(|stem| stem.to_str()?.parse::<f64>().ok())
                .map(|mm| (mm * 1000.0) as u64)
        };
        files.sort_by_cached_key(|file| (height_um(file), natural_key(&file.to_string_lossy())));
        let mut ticks = tokio::time::interval(TICK);
        for file in files {
            let copy = to.join(file.strip_prefix(&from)?);
            std::fs::create_dir_all(copy.parent().context("a file has a folder")?)?;
            let mut copy = std::fs::File::create(copy)?;
            for bytes in std::fs::read(file)?.chunks(BYTES_A_TICK) {
                ticks.tick().await;
                copy.write_all(bytes)?;
            }
        }
        Ok(())
    }

    /// Has a wall's frames judged one by one, as a part's.
    async fn send_frames(&self, job: &str, part: &str) -> anyhow::Result<()> {
        let (rows, mut ticks) = (
            labels::read(&std::fs::read(self.path(&format!("{part}/labels.csv")))?)?.rows,
            tokio::time::interval(FRAME),
        );
        let declaration = json!({ "expected_frames": rows.len(), "machine": MACHINE });
        self.client
            .send(
                self.client
                    .scoped(Method::PUT, &["parts", part])
                    .query(&[("job", job)])
                    .json(&declaration),
            )
            .await?;
        for row in rows {
            ticks.tick().await;
            let request = self
                .client
                .scoped(Method::POST, &["porosity", "predictions"])
                .query(&row.position);
            let request = request.query(&[
                ("machine", MACHINE),
                ("job", job),
                ("part", part),
                ("simulated", "true"),
            ]);
            self.client
                .send(request.body(std::fs::read(
                    self.path(&format!("{part}/frames/Frame_{}", row.frame)),
                )?))
                .await?;
        }
        Ok(())
    }

    async fn step(&self, title: &str, line: &str) -> anyhow::Result<()> {
        say(&format!("{title}: meltwatch {line}"))?;
        self.command(line).await
    }

    /// Runs in a process of its own, whose progress bar shows on the terminal.
    async fn command(&self, line: &str) -> anyhow::Result<()> {
        let mut command = tokio::process::Command::new(std::env::current_exe()?);
        command
            .args(line.split(' '))
            .current_dir(&self.folder)
            .stdout(std::process::Stdio::null())
            .kill_on_drop(true);
        command.envs([
            ("MELTWATCH_URL", self.url.as_str()),
            ("MELTWATCH_KEY", &self.secret),
            ("MELTWATCH_PROCESS", DEMO),
        ]);
        ensure!(
            command.status().await?.success(),
            "`meltwatch {line}` failed"
        );
        Ok(())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

pub async fn remove(client: &Client) -> anyhow::Result<()> {
    client
        .send(client.request(Method::DELETE, &["demo"]))
        .await?;
    client.print(
        &json!({ "removed": DEMO }),
        "Removed the demo's datasets, runs, models and verdicts.",
    )
}
