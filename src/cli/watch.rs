//! `meltwatch watch`: streams a machine's folder while its files grow.
//!
//! The service knows where each stream stands, so this keeps nothing and can be restarted at will.

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Context;
use reqwest::Method;

use super::client::{Client, is_passing};
use super::upload::members;
use crate::emission::{CuttingOptions, Plate, layout};
use crate::error::Error;
use crate::monitor::live::Receipt;
use crate::store::emission::recordings::Recording;

const CHUNK: u64 = 4 << 20;
const POLL: Duration = Duration::from_millis(5);
const SCAN: Duration = Duration::from_millis(250);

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
    /// [default: the first]
    #[arg(long)]
    pyrometer: Option<u32>,
    /// End the open layers and exit once no file has grown for so long. Otherwise, watch until Ctrl-C.
    #[arg(long, value_name = "SECONDS")]
    until_idle_s: Option<f64>,
    #[command(flatten)]
    cutting: CuttingOptions,
    /// Mark the data as coming from a simulator.
    #[arg(long)]
    simulated: bool,
}

/// A layer and its part, in the order of printing.
type Key = (i32, String);

struct Watch<'a> {
    client: &'a Client,
    options: &'a Options,
    plate: Plate,
    /// The files whose layers have not ended.
    open: BTreeMap<Key, PathBuf>,
    /// How many bytes the service has of each layer, and whether that has ended.
    sent: HashMap<Key, (u64, bool)>,
    /// Each part's highest layer. The files below it are complete.
    tops: HashMap<String, i32>,
}

pub async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    anyhow::ensure!(options.folder.is_dir(), "{} is not a folder", options.folder.display());
    let table = std::fs::read(&options.parameters)
        .with_context(|| format!("cannot read {}", options.parameters.display()))?;
    let request = client
        .scoped(Method::PUT, &["datasets", &options.dataset, "parts"])
        .query(&options.cutting)
        .query(&[("machine", &options.machine), ("job", &options.job)])
        .query(&[("simulated", options.simulated)]);
    let plate =
        client.json(request.body(table)).await.with_context(|| options.parameters.display().to_string())?;
    let mut watch =
        Watch { client, options, plate, open: BTreeMap::new(), sent: HashMap::new(), tops: HashMap::new() };
    let known: Vec<Recording> =
        client.json(client.scoped(Method::GET, &["datasets", &options.dataset, "recordings"])).await?;
    // A stream is begun again from 0, so that the service can tell whether it is the same file.
    watch.sent.extend(
        known
            .into_iter()
            .filter(|file| file.received_bytes.is_none())
            .map(|file| ((file.layer, file.part), (0, true))),
    );

    let stop = super::worker::stop_on_signal()?;
    let (mut scanned, mut grown) = (None::<Instant>, Instant::now());
    while !stop.is_cancelled() {
        let is_over = options
            .until_idle_s
            .is_some_and(|idle| scanned.is_some() && grown.elapsed().as_secs_f64() >= idle);
        if is_over || scanned.is_none_or(|scanned| scanned.elapsed() > SCAN) {
            watch.scan().await?;
            scanned = Some(Instant::now());
        }
        match watch.send(is_over, &stop).await {
            Ok(_) if is_over => break,
            Ok(true) => grown = Instant::now(),
            Ok(false) => tokio::time::sleep(POLL).await,
            Err(error) if is_passing(&error) => {
                tracing::warn!("{error:#}; trying again");
                tokio::time::sleep(Duration::from_secs(1)).await;
                grown = Instant::now();
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

impl Watch<'_> {
    async fn scan(&mut self) -> anyhow::Result<()> {
        let files = members(&self.options.folder)?.into_iter();
        let (files, _) = layout::select(
            files.filter(|file| file.0.to_lowercase().ends_with(".pcd")).collect(),
            |file| &file.0,
            self.options.pyrometer,
        );
        let names: Vec<&str> = self.plate.parts.iter().map(|part| part.part.as_str()).collect();
        let owners: Vec<_> = files.iter().map(|file| layout::owner(&file.0, &names)).collect();

        // The service must count heights as this does, also after a restart that sees more files.
        let before = self.plate.clone();
        self.plate.learn_thickness(&Vec::from_iter(owners.iter().filter_map(|owner| owner.height_mm)));
        for (part, _) in self.plate.parts.iter().zip(&before.parts).filter(|(now, before)| now != before) {
            self.client
                .send(
                    self.client
                        .scoped(Method::PUT, &["datasets", &self.options.dataset, "parts", &part.part])
                        .json(&part.parameters),
                )
                .await?;
        }
        for ((name, path, _), owner) in files.into_iter().zip(owners) {
            let (part, thickness_mm) =
                self.plate.place(owner.part.as_deref()).map_err(|error| error.in_file(&name))?;
            let key = (owner.layer(thickness_mm).map_err(|error| error.in_file(&name))?, part);
            self.tops.entry(key.1.clone()).and_modify(|top| *top = key.0.max(*top)).or_insert(key.0);
            if !self.sent.get(&key).is_some_and(|sent| sent.1)
                && let Some(other) = self.open.insert(key, path.clone()).filter(|other| *other != path)
            {
                anyhow::bail!(
                    "{} and {} are the same layer; give thickness_mm in the parameter table",
                    other.display(),
                    path.display()
                );
            }
        }
        Ok(())
    }

    /// Sends what is new, and returns whether there was any.
    async fn send(
        &mut self,
        ends_all: bool,
        stop: &tokio_util::sync::CancellationToken,
    ) -> anyhow::Result<bool> {
        let mut has_sent = false;
        for (key, path) in self.open.clone() {
            let is_complete = ends_all || key.0 < self.tops[&key.1];
            while !stop.is_cancelled() {
                let (offset, mut bytes) = (self.sent.get(&key).map(|sent| sent.0), Vec::new());
                let mut file = std::fs::File::open(&path).with_context(|| path.display().to_string())?;
                file.seek(SeekFrom::Start(offset.unwrap_or(0)))?;
                let most = if offset.is_some() { CHUNK } else { 4096 };
                let ends = (file.take(most).read_to_end(&mut bytes)? as u64) < most && is_complete;
                if bytes.is_empty() && !ends {
                    break;
                }
                let receipt = self
                    .post(&key, offset.unwrap_or(0), bytes, ends)
                    .await
                    .with_context(|| path.display().to_string())?;
                self.sent.insert(key.clone(), (receipt.offset, receipt.ended));
                has_sent = true;
                if receipt.ended {
                    self.open.remove(&key);
                    break;
                }
            }
        }
        Ok(has_sent)
    }

    async fn post(
        &self,
        (layer, part): &Key,
        offset: u64,
        bytes: Vec<u8>,
        ends: bool,
    ) -> anyhow::Result<Receipt> {
        let request = self.client.scoped(
            Method::POST,
            &["datasets", &self.options.dataset, "parts", part, "layers", &layer.to_string(), "readings"],
        );
        let receipt = match self
            .client
            .json::<Receipt>(request.query(&[("offset", offset)]).query(&[("end", ends)]).body(bytes))
            .await
        {
            // A service restored from a backup has less than was sent.
            Err(error) => {
                return error
                    .downcast_ref::<Error>()
                    .and_then(|error| error.place.expected_offset)
                    .filter(|&expected| expected < offset)
                    .map(|offset| Receipt { offset, ..Receipt::default() })
                    .ok_or(error);
            }
            Ok(receipt) => receipt,
        };
        for alarm in &receipt.alarms {
            let state = alarm
                .cleared_section
                .map_or_else(|| "stands".into(), |section| format!("cleared at section {section}"));
            let note = if alarm.simulated { " (simulated)" } else { "" };
            self.client.print(
                alarm,
                &format!(
                    "Overheating in part {}, layer {}, from section {}: {state}{note}",
                    alarm.part, alarm.layer, alarm.section
                ),
            )?;
        }
        Ok(receipt)
    }
}
