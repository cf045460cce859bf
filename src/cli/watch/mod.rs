//! `meltwatch watch`: streams a machine's folder while its files grow.
//!
//! The service knows where each stream stands, so this keeps nothing and can be restarted at will. It runs
//! unattended: whatever goes wrong with one file is reported and costs only that file, and an outage of the
//! service or of the folder is waited out.

mod file;
mod folder;
mod log;
mod sender;
mod service;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use tokio_util::sync::CancellationToken;

use self::folder::Folder;
use self::log::Log;
use self::sender::Sender;
use self::service::{Service, is_outage};
use super::client::Client;
use crate::emission::alarms::MonitoredBy;
use crate::emission::readings::ColumnArguments;
use crate::emission::{CuttingOptions, Plate};
use crate::store::emission::layers::LayerSummary;

/// How often the files that are being written are read, and how often the folder is listed.
const POLL: Duration = Duration::from_millis(5);
const SCAN: Duration = Duration::from_millis(250);
/// Listing a large or distant folder takes at most one part in so many of the time.
const SCAN_SHARE: u32 = 5;
const RETRY: Duration = Duration::from_secs(1);
/// With `--until-idle-s`, a lost folder or service is waited for at least so long.
const FOLDER_PATIENCE: Duration = Duration::from_secs(30);
const SERVICE_PATIENCE: Duration = Duration::from_secs(120);
/// After so long without a file to follow, that is reported.
const EMPTY_PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Options {
    /// The machine's job folder.
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// It is created if need be.
    #[arg(long, value_name = "NAME")]
    dataset: String,
    /// A CSV or xlsx table with the columns part, power_w and speed_mm_s.
    #[arg(long, value_name = "FILE")]
    parameters: PathBuf,
    /// Your own id of the machine, which alarms carry.
    #[arg(long)]
    machine: Option<String>,
    /// Your own id of the job, which alarms carry [default: the dataset's name].
    #[arg(long)]
    job: Option<String>,
    /// Which pyrometer's folder to follow [default: the first].
    #[arg(long)]
    pyrometer: Option<u32>,
    /// End the open layers and exit once no file has grown for so long. Otherwise, watch until Ctrl-C.
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    until_idle_s: Option<Duration>,
    #[command(flatten)]
    columns: ColumnArguments,
    #[command(flatten)]
    cutting: CuttingOptions,
    /// Mark the data as coming from a simulator.
    #[arg(long)]
    simulated: bool,
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

pub async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    ensure!(
        options.folder.is_dir(),
        "{} is not a folder",
        options.folder.display()
    );
    let table = std::fs::read(&options.parameters)
        .with_context(|| format!("cannot read {}", options.parameters.display()))?;
    let stop = super::worker::stop_on_signal()?;
    let service = Service {
        client,
        dataset: &options.dataset,
    };
    let mut watch = Watch {
        options,
        service,
        folder: Folder::new(options)?,
        sender: Sender::new(service),
        log: Log::new(client),
        plate: None,
        is_first_scan: true,
        next_scan: Instant::now(),
        started: Instant::now(),
        active: Instant::now(),
        folder_lost: None,
    };
    let outcome = watch.follow(&table, &stop).await;
    if watch.plate.is_none() {
        outcome?;
        bail!("stopped before the service answered, so nothing was watched");
    }
    // The outcome matters more than an error in telling of it.
    let _ = watch.report_leftovers();
    let _ = watch.log.send_problems(service).await;
    let layers = service.layers().await.ok();
    watch
        .log
        .sum_up(&watch.sender.counts(), layers.as_deref())?;
    outcome?;
    watch.verdict()?;
    ensure!(
        !is_unmonitored(&layers.unwrap_or_default()),
        "no layer was monitored; see the reasons above"
    );
    Ok(())
}

/// A part's first layer may have nothing to be compared with, so it takes two heights to say so.
fn is_unmonitored(layers: &[LayerSummary]) -> bool {
    let is_monitored = |layer: &LayerSummary| {
        layer
            .monitoring
            .as_ref()
            .is_some_and(|each| each.by != MonitoredBy::None)
    };
    layers.iter().any(|layer| layer.layer != layers[0].layer) && !layers.iter().any(is_monitored)
}

struct Watch<'a> {
    options: &'a Options,
    service: Service<'a>,
    folder: Folder,
    sender: Sender<'a>,
    log: Log<'a>,
    /// `None` until the service has answered.
    plate: Option<Plate>,
    is_first_scan: bool,
    next_scan: Instant,
    started: Instant,
    /// When a file last changed, or was last sent.
    active: Instant,
    folder_lost: Option<Instant>,
}

impl Watch<'_> {
    /// Works until the files are idle or `stop` is cancelled, through outages of the service.
    async fn follow(&mut self, table: &[u8], stop: &CancellationToken) -> anyhow::Result<()> {
        let mut outage: Option<Instant> = None;
        while !stop.is_cancelled() {
            match self.step(table, outage.is_some()).await {
                Ok(true) => break,
                Ok(false) if outage.take().is_some() => {
                    self.log.note("The service answers again.")?
                }
                Ok(false) => {}
                Err(error) if is_outage(&error) => {
                    if outage.is_none() {
                        self.log.note(&format!(
                            "Waiting for the service, and sending nothing: {error:#}"
                        ))?;
                    }
                    if self.is_past_patience(
                        *outage.get_or_insert_with(Instant::now),
                        SERVICE_PATIENCE,
                    ) {
                        return Err(error);
                    }
                    tokio::time::sleep(RETRY).await;
                    self.active = Instant::now();
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn is_past_patience(&self, since: Instant, patience: Duration) -> bool {
        self.options
            .until_idle_s
            .is_some_and(|idle| since.elapsed() > idle.max(patience))
    }

    /// One round of work. Returns whether the watch is over.
    async fn step(&mut self, table: &[u8], follows_outage: bool) -> anyhow::Result<bool> {
        if self.plate.is_none() {
            self.connect(table).await?;
        } else if follows_outage {
            // The service may have been restored from a backup.
            self.sender.set_streams(self.service.recordings().await?);
        }
        let is_idle = |watch: &Self| {
            watch
                .options
                .until_idle_s
                .is_some_and(|idle| watch.active.elapsed() >= idle)
        };
        if is_idle(self) || Instant::now() >= self.next_scan {
            self.scan().await?;
        }
        self.log.send_problems(self.service).await?;
        if let Some(lost) = self.folder_lost {
            ensure!(
                !self.is_past_patience(lost, FOLDER_PATIENCE),
                "{} did not come back",
                self.folder.name()
            );
            tokio::time::sleep(SCAN).await;
            self.active = Instant::now();
            return Ok(false);
        }

        let is_over = is_idle(self);
        let has_worked = self.sender.advance(is_over, &mut self.log).await?;
        if has_worked && !is_over {
            self.active = Instant::now();
        } else if !has_worked {
            let counts = self.sender.counts();
            ensure!(
                !counts.is_all_refused_at_start,
                "none of the files can be followed; see the reasons above"
            );
            if !is_over {
                tokio::time::sleep(POLL).await;
            }
        }
        Ok(is_over && !has_worked)
    }

    /// Sets up the dataset, and says what will monitor it.
    async fn connect(&mut self, table: &[u8]) -> anyhow::Result<()> {
        let plate = self.service.put_parts(self.options, table).await?;
        let champion = self.service.champion().await?;
        self.sender.set_streams(self.service.recordings().await?);
        self.log
            .introduce(&self.folder.name(), &self.options.dataset, &plate, champion)?;
        self.plate = Some(plate);
        self.active = Instant::now();
        Ok(())
    }

    async fn scan(&mut self) -> anyhow::Result<()> {
        let plate = self.plate.as_mut().context("the dataset is not set up")?;
        let started = Instant::now();
        let listing = self.folder.list(plate);
        self.next_scan = Instant::now() + SCAN.max(SCAN_SHARE * started.elapsed());
        let listing = match listing {
            // A share that drops may leave its mount point behind, empty.
            Ok(listing) if listing.is_empty() && self.sender.counts().files > 0 => {
                return self.lose_folder("its files are gone");
            }
            Ok(listing) => listing,
            Err(error) => return self.lose_folder(&error.to_string()),
        };
        if self.folder_lost.take().is_some() {
            self.log
                .note(&format!("{} can be read again.", self.folder.name()))?;
        }
        if let Some(reason) = listing.other_pyrometers().filter(|_| self.is_first_scan) {
            bail!("there is nothing to watch: {reason}");
        }

        // The service must count heights as this does, also after a restart that sees more files.
        let mut measured = plate.clone();
        measured.learn_thickness(&listing.heights_mm());
        if measured != *plate {
            *plate = self.service.put_thickness(&measured).await?;
        }
        let (files, problems) = listing.place(plate, &self.sender.paths());
        for problem in problems {
            self.log.report(problem)?;
        }
        if files.is_empty() {
            self.note_emptiness()?;
        }
        if self
            .sender
            .update(files, self.is_first_scan, &mut self.log)?
        {
            self.active = Instant::now();
        }
        if self.is_first_scan && self.sender.counts().imported > 0 {
            let detail =
                "the layers that the dataset has from an import are neither compared nor monitored";
            self.log.report(log::problem(&self.folder.name(), detail))?;
        }
        self.is_first_scan = false;
        Ok(())
    }

    fn lose_folder(&mut self, reason: &str) -> anyhow::Result<()> {
        if self.folder_lost.is_none() {
            self.folder_lost = Some(Instant::now());
            let detail = format!(
                "the folder cannot be read, and nothing is monitored until it is back: {reason}"
            );
            self.log
                .report_again(log::problem(&self.folder.name(), detail))?;
        }
        Ok(())
    }

    fn note_emptiness(&mut self) -> anyhow::Result<()> {
        if self.is_first_scan {
            self.log
                .note("There is no layer file yet. Waiting for one.")?;
        }
        if self.started.elapsed() > EMPTY_PATIENCE {
            self.log.report(log::problem(
                &self.folder.name(),
                "no layer file has appeared, so nothing is monitored",
            ))?;
        }
        Ok(())
    }

    /// Reports what no file will complete any more.
    fn report_leftovers(&mut self) -> anyhow::Result<()> {
        for key in self.sender.abandoned() {
            let layer = format!("part {}, layer {}", key.part, key.layer);
            self.log.report(log::problem(
                &layer,
                "its file is gone, so it has not ended",
            ))?;
        }
        if self.sender.counts().files == 0 {
            return Ok(());
        }
        let parts = self.plate.iter().flat_map(|plate| &plate.parts);
        for part in parts.filter(|part| !self.sender.has_sent(&part.part)) {
            let part = format!("part {}", part.part);
            self.log.report(log::problem(
                &part,
                "it is listed, but none of its layers has come",
            ))?;
        }
        Ok(())
    }

    /// Fails unless every layer file that was seen has reached the service.
    fn verdict(&self) -> anyhow::Result<()> {
        let counts = self.sender.counts();
        ensure!(
            counts.files > 0,
            "there was nothing to watch: {} has no layer file such as <part>/0.27.pcd or <part>/layer9.csv",
            self.folder.name()
        );
        ensure!(
            counts.set_aside == 0,
            "{} of {} layer files could not be sent",
            counts.set_aside,
            counts.files
        );
        ensure!(
            counts.imported < counts.files,
            "nothing was monitored, since the dataset has all these layers from an import; another build needs \
             another dataset"
        );
        ensure!(
            self.folder_lost.is_none(),
            "{} could not be read at the end",
            self.folder.name()
        );
        ensure!(
            self.sender.abandoned().next().is_none(),
            "a layer's file went before the layer had ended"
        );
        Ok(())
    }
}
