//! `meltwatch watch --frames`: gets one verdict on each finished file in a camera's folder.
//!
//! Without a champion, the frames are only collected in the dataset, so that a first model can be
//! trained on them. They are judged as soon as there is one.
//!
//! | File | Job |
//! |---|---|
//! | `folder`, `contents` | Finding the finished files, and reading their frames |
//! | `places` | Each frame's position, from the machine's position log |
//! | `received` | Which frames the service already has |
//! | `sending`, `requests` | Sending the others |
//! | `summary` | The totals, and closing the part |

mod contents;
mod folder;
mod places;
mod received;
mod requests;
mod sending;
mod summary;

use std::collections::{HashMap, HashSet};
use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::folder::{CameraFolder, FileState};
use self::places::Places;
use self::received::Received;
use self::requests::PartService;
use self::summary::Ending;
use super::log::{Log, problem};
use super::options::Options;
use super::outage::{ServiceOutage, has_folder_timed_out};
use super::service::{Service, error_code, is_outage};
use crate::cli::client::Client;
use crate::error::Code;
use crate::learn::ModelKind;
use crate::porosity::VerdictLabel;
use crate::store::check_text;

/// The pause between two listings of the folder. After a slow listing it is longer.
const SCAN_INTERVAL: Duration = Duration::from_millis(100);
/// A pause is at least this many times as long as the listing before it took.
const SCAN_PAUSE_FACTOR: u32 = 4;
/// How many files are read and sent together.
const BATCH_FILES: usize = 64;
/// How long a finished frame waits for its row in the position log.
const PLACE_TIMEOUT: Duration = Duration::from_secs(10);

/// Watches until `stop` is cancelled or the files are idle, and prints a summary.
pub(crate) async fn run(
    client: &Client,
    options: &Options,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let mut watcher = CameraWatcher::new(client, options)?;
    let outcome = watcher.follow(stop).await;
    watcher.finish(outcome).await
}

struct CameraWatcher<'a> {
    options: &'a Options,
    /// The requests that only a camera's watch makes.
    service: PartService<'a>,
    /// The requests that both kinds of watch make.
    dataset_service: Service<'a>,
    log: Log<'a>,
    folder: CameraFolder,
    places: Option<Places>,
    received: Received,
    /// Whether the service has answered, and `received` has been loaded.
    is_set_up: bool,
    has_champion: bool,
    /// How many verdicts of each label this run has got.
    labels: HashMap<VerdictLabel, usize>,
    /// The frames that have changed since their verdict.
    rewritten: HashSet<String>,
    /// The files that have been reported, by their problem.
    files_by_fault: HashMap<String, HashSet<String>>,
    /// When a file last changed. An outage counts as activity too.
    active_at: Instant,
    folder_lost_at: Option<Instant>,
    outage: ServiceOutage,
}

impl<'a> CameraWatcher<'a> {
    fn new(client: &'a Client, options: &'a Options) -> anyhow::Result<Self> {
        let path = options.folder.canonicalize()?;
        let folder_name = path
            .file_name()
            .map(|name| name.to_string_lossy().into_owned());
        let part = options
            .camera
            .part
            .clone()
            .or(folder_name)
            .context("give --part")?;
        let job = options
            .job
            .clone()
            .unwrap_or_else(|| options.dataset.clone());
        check_text("--part", part.trim())?;
        check_text("--job", &job)?;

        let places = match &options.camera.positions {
            Some(log_path) => Some(Places::open(log_path, &options.columns)?),
            None => None,
        };
        Ok(Self {
            options,
            service: PartService {
                client,
                options,
                job,
                part,
            },
            dataset_service: Service::new(client, &options.dataset),
            log: Log::new(client),
            folder: CameraFolder::new(path),
            places,
            received: Received::default(),
            is_set_up: false,
            has_champion: false,
            labels: HashMap::new(),
            rewritten: HashSet::new(),
            files_by_fault: HashMap::new(),
            active_at: Instant::now(),
            folder_lost_at: None,
            outage: ServiceOutage::default(),
        })
    }

    async fn follow(&mut self, stop: &CancellationToken) -> anyhow::Result<Ending> {
        while !stop.is_cancelled() {
            match self.step(stop).await {
                Ok(ControlFlow::Break(())) => return Ok(Ending::Idle),
                Ok(ControlFlow::Continue(())) => self.outage.end(&self.log)?,
                Err(error) if error_code(&error) == Some(Code::NoModel) => {
                    self.set_champion(None)?;
                    sleep(SCAN_INTERVAL).await;
                }
                Err(error) if is_outage(&error) => {
                    self.outage.wait(error, self.options, &self.log).await?;
                    self.active_at = Instant::now();
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Ending::Interrupted)
    }

    /// One round of work. It breaks once the folder is idle and all of its files have been sent.
    async fn step(&mut self, stop: &CancellationToken) -> anyhow::Result<ControlFlow<()>> {
        if !self.is_set_up || self.outage.is_ongoing() {
            self.set_up().await?;
        } else if !self.has_champion
            && let Some(version) = self
                .dataset_service
                .champion_version(ModelKind::Porosity)
                .await?
        {
            self.set_champion(Some(version))?;
        }

        let scan_started_at = Instant::now();
        self.scan()?;
        let pause = SCAN_INTERVAL.max(SCAN_PAUSE_FACTOR * scan_started_at.elapsed());

        let is_last_round = self.is_idle();
        let due = self.due_files(is_last_round);
        if let Some(places) = &self.places
            && !due.is_empty()
        {
            let counting = places.log().check_counting(self.folder.names(|_| true));
            counting.with_context(|| format!("cannot use {}", places.path().display()))?;
        }
        for batch in due.chunks(BATCH_FILES).take_while(|_| !stop.is_cancelled()) {
            self.send_files(batch).await?;
        }
        self.log.send_problems(self.dataset_service).await?;

        // More files may have come while these were sent, so the folder is listed once more.
        let has_waiting_file = self.folder.count(|state| state == FileState::Waiting) > 0;
        if is_last_round && due.is_empty() && !has_waiting_file {
            return Ok(ControlFlow::Break(()));
        }
        if due.len() < BATCH_FILES {
            sleep(pause).await;
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Learns what the service has. After an outage that may be less than before, since the service
    /// may have been restored from a backup, or more, since an answer may have been lost.
    async fn set_up(&mut self) -> anyhow::Result<()> {
        self.service.claim_dataset().await?;
        let champion = self
            .dataset_service
            .champion_version(ModelKind::Porosity)
            .await?;
        self.received = Received::load(&self.service, champion.is_none()).await?;
        self.folder
            .requeue_judged(|name| self.received.has_judged_file(name));
        self.folder.requeue(FileState::Collected);

        if !self.is_set_up {
            self.log.note(&format!(
                "Following {} as part {} of job {}, into the dataset {} of the process {}.",
                self.options.folder.display(),
                self.service.part,
                self.service.job,
                self.options.dataset,
                self.service.client.process()
            ))?;
        }
        if !self.is_set_up || champion.is_some() != self.has_champion {
            self.set_champion(champion)?;
        }
        self.is_set_up = true;
        self.active_at = Instant::now();
        Ok(())
    }

    fn set_champion(&mut self, version: Option<i32>) -> anyhow::Result<()> {
        self.has_champion = version.is_some();
        let Some(version) = version else {
            let dataset = &self.options.dataset;
            let detail = format!(
                "there is no champion, so frames are collected but not judged; `meltwatch train \
                 porosity --dataset {dataset} --promote` makes one without labels"
            );
            let part = format!("part {}", self.service.part);
            return self.log.report(problem(&part, detail));
        };
        self.folder.requeue(FileState::Collected);
        self.log.note(&format!(
            "The champion is version {version} of the porosity model."
        ))
    }

    /// Lists the folder and reads the position log, and waits out a folder that is lost.
    fn scan(&mut self) -> anyhow::Result<()> {
        let has_new_places = match &mut self.places {
            Some(places) => places.refresh(false),
            None => false,
        };

        let position_log = self.places.as_ref().map(Places::path);
        let has_changed = match self.folder.scan(position_log) {
            Ok(has_changed) => has_changed,
            Err(error) => return self.note_lost_folder(&error),
        };
        if self.folder_lost_at.take().is_some() {
            let folder_name = self.options.folder.display();
            self.log
                .note(&format!("{folder_name} can be read again."))?;
        }
        if has_changed || has_new_places {
            self.active_at = Instant::now();
        }
        Ok(())
    }

    /// Reports each outage of the folder once, and fails if it has lasted too long.
    fn note_lost_folder(&mut self, error: &io::Error) -> anyhow::Result<()> {
        let folder_name = self.options.folder.display().to_string();
        if self.folder_lost_at.is_none() {
            let detail = format!("it cannot be read: {error}");
            self.log.report(problem(&folder_name, detail))?;
        }
        let lost_at = *self.folder_lost_at.get_or_insert_with(Instant::now);
        ensure!(
            !has_folder_timed_out(self.options, lost_at),
            "{folder_name} did not come back"
        );
        self.active_at = Instant::now();
        Ok(())
    }

    fn is_idle(&self) -> bool {
        let is_long_enough = |idle| self.active_at.elapsed() >= idle;
        self.folder_lost_at.is_none() && self.options.until_idle_s.is_some_and(is_long_enough)
    }

    /// The finished files, without those that still wait for their place.
    fn due_files(&mut self, is_last_round: bool) -> Vec<String> {
        if self.folder_lost_at.is_some() {
            return Vec::new();
        }
        let mut due = self.folder.due(is_last_round);
        match &mut self.places {
            Some(places) if is_last_round => {
                places.refresh(true);
            }
            Some(places) => due.retain(|name| {
                places.lists_file(name) || self.folder.files[name].unchanged_for() >= PLACE_TIMEOUT
            }),
            None => {}
        }
        due
    }
}
