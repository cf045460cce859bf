//! Keeping the service's streams equal to the files.
//!
//! A part's layers go in order, because each is judged by those below. A layer ends only once its file
//! looks complete. If that proves wrong, because the file grows or is rewritten, the layer is sent anew.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::ensure;

use super::file::{DiskFile, LayerKey, Stamp};
use super::log::{Log, problem};
use super::service::{Piece, Service, is_outage, refusal};
use crate::emission::stream::Checksum;
use crate::emission::{ALL_PARTS, layout};
use crate::error::Code;
use crate::store::emission::recordings::Recording;

/// A file is complete once it has not changed for this long, and the part's next layer has appeared.
const SETTLING: Duration = Duration::from_secs(1);
/// It gets longer if it ends inside a row, or has less than this share of the bytes of the layer below.
const DOUBTFUL_SETTLING: Duration = Duration::from_secs(10);
const SHORT_SHARE: f64 = 0.6;
/// A part's highest layer has no next one to show that it is complete.
const TOP_SETTLING: Duration = Duration::from_secs(60);
/// More rewritten layers of one part than this look like another build.
const MOST_REWRITES: usize = 3;

const OTHER_BUILD: &str = "another build needs another dataset";

/// What the service has of a layer.
#[derive(Clone, Copy, Default)]
struct Stream {
    offset: u64,
    checksum: Checksum,
    has_ended: bool,
    is_imported: bool,
    /// Whether the next bytes must start it anew.
    is_void: bool,
    /// The file's stamp when it was last known to start with the stream's bytes.
    matches: Option<Stamp>,
}

struct Followed {
    file: DiskFile,
    is_listed: bool,
    set_aside: Option<SetAside>,
}

#[derive(Clone, Copy, PartialEq)]
enum SetAside {
    /// The service refused the file as it was at this stamp.
    Refused(Stamp),
    /// It is tried again each time that it is listed.
    Unreadable,
}

#[derive(Default)]
pub struct Counts {
    pub files: usize,
    pub open: usize,
    pub imported: usize,
    pub set_aside: usize,
    /// Whether there were files at the start, and the service has taken no reading from any.
    pub is_all_refused_at_start: bool,
}

/// What one look at a file did.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    Worked,
    /// It has not ended, and the layers above must wait.
    Waiting,
    /// Nothing is to be done until it changes.
    Done,
}

pub struct Sender<'a> {
    service: Service<'a>,
    files: BTreeMap<LayerKey, Followed>,
    streams: BTreeMap<LayerKey, Stream>,
    /// The layers that may need work.
    due: BTreeSet<LayerKey>,
    rewritten: BTreeSet<LayerKey>,
    files_at_start: usize,
}

impl<'a> Sender<'a> {
    pub fn new(service: Service<'a>) -> Self {
        Self {
            service,
            files: BTreeMap::new(),
            streams: BTreeMap::new(),
            due: BTreeSet::new(),
            rewritten: BTreeSet::new(),
            files_at_start: 0,
        }
    }

    /// Takes the service's word for where each stream stands.
    pub fn set_streams(&mut self, recordings: Vec<Recording>) {
        let before = std::mem::take(&mut self.streams);
        for recording in recordings {
            let key = LayerKey {
                part: recording.part,
                layer: recording.layer,
            };
            let checksum = recording.checksum.unwrap_or_default();
            let has_ended = recording.blob.is_some();
            let stream = Stream {
                offset: recording.received_bytes.unwrap_or(0) as u64,
                checksum,
                has_ended,
                is_imported: recording.received_bytes.is_none(),
                // Its header may have been read with other columns named.
                is_void: !has_ended && recording.tally.readings == 0,
                matches: before
                    .get(&key)
                    .filter(|before| before.checksum == checksum)
                    .and_then(|before| before.matches),
            };
            self.streams.insert(key, stream);
        }
        self.due = self.files.keys().cloned().collect();
    }

    pub fn paths(&self) -> BTreeSet<&Path> {
        self.files
            .values()
            .map(|followed| followed.file.path.as_path())
            .collect()
    }

    /// Takes a new listing of the folder, and returns whether any file is new or has changed.
    pub fn update(
        &mut self,
        files: BTreeMap<LayerKey, DiskFile>,
        is_first: bool,
        log: &mut Log<'_>,
    ) -> anyhow::Result<bool> {
        for (key, followed) in &mut self.files {
            followed.is_listed = files.contains_key(key);
        }
        let mut has_changed = false;
        for (key, file) in files {
            let is_due = match self.files.get_mut(&key) {
                Some(followed) if followed.file.path == file.path => {
                    let differs = followed.file.restamp(file.stamp);
                    has_changed |= differs;
                    differs || followed.set_aside == Some(SetAside::Unreadable)
                }
                _ => {
                    self.files.insert(
                        key.clone(),
                        Followed {
                            file,
                            is_listed: true,
                            set_aside: None,
                        },
                    );
                    has_changed = true;
                    true
                }
            };
            if is_due {
                self.due.insert(key);
            }
        }
        if is_first {
            self.files_at_start = self.files.len();
            self.check_is_same_build(log)?;
        }
        Ok(has_changed)
    }

    /// Refuses a folder that has little in common with what the dataset holds, before anything is replaced.
    fn check_is_same_build(&mut self, log: &mut Log<'_>) -> anyhow::Result<()> {
        let mut same = 0;
        let mut different = 0;
        for (key, followed) in &mut self.files {
            let Some(stream) = self
                .streams
                .get_mut(key)
                .filter(|stream| !stream.is_imported && !stream.is_void)
            else {
                continue;
            };
            log.show_progress(&format!(
                "Comparing {} with the dataset",
                followed.file.name
            ));
            let stamp = followed.file.stamp;
            match followed.file.starts_with(stream.checksum) {
                Ok(true) => {
                    stream.matches = Some(stamp);
                    same += 1;
                }
                Ok(false) => different += 1,
                Err(_) => {}
            }
        }
        ensure!(
            different <= same,
            "the dataset has other readings for {different} of these files; {OTHER_BUILD}"
        );
        Ok(())
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts {
            files: self.files.len(),
            ..Counts::default()
        };
        let mut refused = 0;
        for (key, followed) in &self.files {
            let stream = self.streams.get(key).copied().unwrap_or_default();
            if followed.set_aside.is_some() {
                counts.set_aside += 1;
                refused += usize::from(followed.set_aside != Some(SetAside::Unreadable));
            } else if stream.is_imported {
                counts.imported += 1;
            } else if !stream.has_ended && followed.is_listed {
                counts.open += 1;
            }
        }
        counts.open += self.abandoned().count();
        counts.is_all_refused_at_start = self.files_at_start > 0 && refused == counts.files;
        counts
    }

    /// Sends at most one chunk for each part, and returns whether it sent any. With `is_over`, every file
    /// counts as complete.
    pub async fn advance(&mut self, is_over: bool, log: &mut Log<'_>) -> anyhow::Result<bool> {
        let mut has_worked = false;
        let mut next = self.due.first().cloned();
        while let Some(key) = next {
            let turn = match self.take_turn(&key, is_over, log).await {
                Ok(turn) => turn,
                Err(error) => self.set_aside(&key, error, log).await?,
            };
            has_worked |= turn == Turn::Worked;
            let mut passed = key.clone();
            if turn == Turn::Done {
                self.due.remove(&key);
            } else if !self.is_repeat(&key) || is_over {
                passed.layer = i32::MAX;
            }
            next = self
                .due
                .range((
                    std::ops::Bound::Excluded(passed),
                    std::ops::Bound::Unbounded,
                ))
                .next()
                .cloned();
        }
        Ok(has_worked)
    }

    /// Whether the layer has had its chance, so that waiting for it must not hold up those above.
    fn is_repeat(&self, key: &LayerKey) -> bool {
        self.files[key].set_aside.is_some()
            || self.streams.get(key).is_some_and(|stream| stream.has_ended)
    }

    async fn take_turn(
        &mut self,
        key: &LayerKey,
        is_over: bool,
        log: &mut Log<'_>,
    ) -> anyhow::Result<Turn> {
        let mut stream = self.streams.get(key).copied().unwrap_or_default();
        let Followed {
            file, set_aside, ..
        } = &self.files[key];
        if stream.is_imported || *set_aside == Some(SetAside::Refused(file.stamp)) {
            return Ok(Turn::Done);
        }
        if stream.has_ended && stream.offset > 0 && file.stamp.length == 0 {
            log.report(problem(
                &file.name,
                "it is empty now, so its layer stays as it was",
            ))?;
            return Ok(Turn::Done);
        }
        if stream.has_ended
            && stream.matches == Some(file.stamp)
            && stream.offset == file.stamp.length
        {
            return Ok(Turn::Done);
        }
        let is_second_try = stream.has_ended || matches!(set_aside, Some(SetAside::Refused(_)));
        if is_second_try && !is_over && file.changed.elapsed() < SETTLING {
            return Ok(Turn::Waiting);
        }
        if is_second_try || stream.matches.is_none() || file.stamp.length < stream.offset {
            stream = self.compare(key, stream, log)?;
            if stream.has_ended {
                self.take_up(key, log)?;
                return Ok(Turn::Done);
            }
        }

        let bytes = self.followed(key).file.read_from(stream.offset)?;
        let ends = bytes.is_empty();
        if ends {
            self.take_up(key, log)?;
            if !is_over && !self.is_complete(key)? {
                return Ok(Turn::Waiting);
            }
            let compared = self.compare(key, stream, log)?;
            if compared.offset != stream.offset {
                return Ok(Turn::Worked);
            }
        }
        if stream.is_void {
            log.restart(key);
        }
        let piece = Piece {
            offset: stream.offset,
            bytes,
            ends,
            replaces: stream.is_void,
        };
        let receipt = self.service.send(key, piece).await?;
        let stream = self.streams.entry(key.clone()).or_default();
        stream.offset = receipt.offset;
        stream.checksum = receipt.checksum;
        stream.has_ended = receipt.ended;
        stream.is_void = false;
        self.take_up(key, log)?;
        log.receipt(key, &self.files[key].file, &receipt)?;
        if receipt.ended {
            self.report_gap_below(key, log)?;
        }
        Ok(Turn::Worked)
    }

    /// Notes that a file is in order, and says so if it was set aside.
    fn take_up(&mut self, key: &LayerKey, log: &Log<'_>) -> anyhow::Result<()> {
        let followed = self.followed(key);
        match followed.set_aside.take() {
            Some(_) => log.note(&format!("{} is monitored again.", followed.file.name)),
            None => Ok(()),
        }
    }

    fn report_gap_below(&self, key: &LayerKey, log: &mut Log<'_>) -> anyhow::Result<()> {
        let file_below = self.files.range(..key).next_back().map(|(below, _)| below);
        let stream_below = self
            .streams
            .range(..key)
            .next_back()
            .map(|(below, _)| below);
        let Some(below) = file_below
            .max(stream_below)
            .filter(|below| below.part == key.part)
        else {
            return Ok(());
        };
        let Some(gap) = layout::layers_between(below.layer, key.layer) else {
            return Ok(());
        };
        let detail = format!("there is no file for {gap}, so nothing is monitored there");
        log.report(problem(&format!("part {}", key.part), detail))
    }

    /// Whether the service has any layer of `part`.
    pub fn has_sent(&self, part: &str) -> bool {
        self.streams
            .keys()
            .any(|key| key.part == part || key.part == ALL_PARTS)
    }

    /// The layers that the service has begun, and whose files are gone.
    pub fn abandoned(&self) -> impl Iterator<Item = &LayerKey> {
        let is_gone = |key: &LayerKey| {
            self.files
                .get(key)
                .is_none_or(|followed| !followed.is_listed)
        };
        self.streams
            .iter()
            .filter(move |(key, stream)| !stream.has_ended && stream.offset > 0 && is_gone(key))
            .map(|(key, _)| key)
    }

    fn followed(&mut self, key: &LayerKey) -> &mut Followed {
        self.files
            .get_mut(key)
            .expect("only a followed file is due")
    }

    /// Makes sure that the file starts with the stream's bytes, and has no more if that has ended. Otherwise
    /// the stream is to start anew. Returns it as it then stands.
    fn compare(
        &mut self,
        key: &LayerKey,
        stream: Stream,
        log: &mut Log<'_>,
    ) -> anyhow::Result<Stream> {
        let file = &mut self.followed(key).file;
        let stamp = file.fresh_stamp()?;
        let is_prefix = stream.is_void
            || stream.matches == Some(stamp)
            || (stamp.length >= stream.offset && file.starts_with(stream.checksum)?);
        let has_grown = stream.has_ended && stamp.length > stream.offset;
        if !is_prefix || has_grown {
            let change = if is_prefix {
                "has grown since its layer ended"
            } else {
                "was rewritten"
            };
            let news = problem(
                &file.name,
                format!(
                    "it {change}, so the layer is sent anew, and keeps only the alarms that it raises again"
                ),
            );
            if !is_prefix {
                self.check_rewrite(key)?;
            }
            log.report(news)?;
        }
        let starts_anew = stream.is_void || !is_prefix || has_grown;
        let stream = if starts_anew {
            Stream {
                is_void: true,
                ..Stream::default()
            }
        } else {
            stream
        };
        let stream = Stream {
            matches: Some(stamp),
            ..stream
        };
        self.streams.insert(key.clone(), stream);
        Ok(stream)
    }

    /// A machine that starts its next build in the same folder must not overwrite the last one's readings.
    fn check_rewrite(&mut self, key: &LayerKey) -> anyhow::Result<()> {
        self.rewritten.insert(key.clone());
        let rewrites = self
            .rewritten
            .iter()
            .filter(|other| other.part == key.part)
            .count();
        let is_of_part = |other: &&LayerKey| other.part == key.part;
        let above = self
            .streams
            .range(key..)
            .map(|(above, _)| above)
            .find(|above| *above != key);
        let above = above.filter(is_of_part);
        let below = self
            .streams
            .range(..key)
            .next_back()
            .map(|(below, _)| below)
            .filter(is_of_part);
        let is_above_gone = above.is_some_and(|above| {
            self.files
                .get(above)
                .is_none_or(|followed| !followed.is_listed)
        });
        // A new build begins with the lowest layer. Refusing that one needs no memory, so a restart refuses too.
        let starts_again = below.is_none() && above.is_some();
        ensure!(
            rewrites <= MOST_REWRITES && !is_above_gone && !starts_again,
            "{} is not the file that the dataset has, and the folder seems to hold a new build; {OTHER_BUILD}",
            self.files[key].file.name
        );
        Ok(())
    }

    fn is_complete(&mut self, key: &LayerKey) -> io::Result<bool> {
        let is_of_part = |(other, _): &(&LayerKey, &Followed)| other.part == key.part;
        let has_next = self
            .files
            .range(key..)
            .nth(1)
            .is_some_and(|above| is_of_part(&above));
        let below = self.files.range(..key).next_back().filter(is_of_part);
        let usual_length = below.map_or(0, |(_, below)| below.file.stamp.length);
        let file = &mut self.followed(key).file;
        let quiet = file.changed.elapsed();
        if !has_next || quiet < SETTLING {
            return Ok(quiet >= TOP_SETTLING);
        }
        let is_short = (file.stamp.length as f64) < SHORT_SHARE * usual_length as f64;
        Ok(quiet >= DOUBTFUL_SETTLING || (!is_short && file.ends_with_whole_row()?))
    }

    /// Deals with an `error` that concerns one file alone. Any other is passed on.
    async fn set_aside(
        &mut self,
        key: &LayerKey,
        error: anyhow::Error,
        log: &mut Log<'_>,
    ) -> anyhow::Result<Turn> {
        let stamp = self.files[key].file.stamp;
        let code = refusal(&error)
            .map(|error| error.code)
            .filter(|_| !is_outage(&error));
        let set_aside = match code {
            Some(Code::OffsetGap | Code::Conflict) if self.has_moved(key).await? => {
                return Ok(Turn::Worked);
            }
            Some(Code::Unauthorized | Code::Forbidden | Code::ForeignRequest | Code::NotFound) => {
                return Err(error);
            }
            Some(_) => SetAside::Refused(stamp),
            None if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() != io::ErrorKind::BrokenPipe) =>
            {
                SetAside::Unreadable
            }
            None => return Err(error),
        };
        let followed = self.followed(key);
        followed.set_aside = Some(set_aside);
        log.report(problem(
            &followed.file.name,
            format!("it is not monitored: {error:#}"),
        ))?;
        Ok(Turn::Done)
    }

    /// Whether the service has another stream than this thought, as after a restore or with a second sender.
    async fn has_moved(&mut self, key: &LayerKey) -> anyhow::Result<bool> {
        let standing = |sender: &Self| {
            sender.streams.get(key).map_or((0, false), |stream| {
                (stream.offset, stream.has_ended || stream.is_imported)
            })
        };
        let before = standing(self);
        let was_void = self.streams.get(key).is_some_and(|stream| stream.is_void);
        self.set_streams(self.service.recordings().await?);
        Ok(!was_void && standing(self) != before)
    }
}
