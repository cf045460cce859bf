//! Comparing files with what the service has, by their checksums.
//!
//! A file that differs from its stream is sent again. But a machine may also start its next build
//! in the same folder, and that must not overwrite the last build's readings. So if the differences
//! look like another build, the watch stops.

use anyhow::ensure;

use super::Sender;
use super::layers::{Stream, layer_above, layer_below};
use crate::cli::watch::file::LayerKey;
use crate::cli::watch::log::{Log, problem};

/// More rewritten layers of one part than this look like another build.
const MAX_REWRITES_PER_PART: usize = 3;

const OTHER_BUILD_ADVICE: &str = "another build needs another dataset";

impl Sender<'_> {
    /// Compares the files of the first listing with their streams, before anything is replaced.
    /// Fails if most of them differ.
    pub fn check_initial_files(&mut self, log: &Log<'_>) -> anyhow::Result<()> {
        self.had_files_at_start = !self.layers.files.is_empty();

        let mut same = 0;
        let mut different = 0;
        for (key, followed) in &mut self.layers.files {
            let Some(stream) = self.layers.streams.get_mut(key) else {
                continue;
            };
            if stream.is_imported || stream.must_replace {
                continue;
            }

            let file = &mut followed.file;
            log.show_progress(&format!("Comparing {} with the dataset", file.name));
            let stamp = file.stamp;
            match file.starts_with(stream.checksum) {
                Ok(true) => {
                    stream.verified_stamp = Some(stamp);
                    same += 1;
                }
                Ok(false) => different += 1,
                // A file that cannot be read is reported when its turn comes.
                Err(_) => {}
            }
        }
        ensure!(
            different <= same,
            "the dataset has other readings for {different} of these files; {OTHER_BUILD_ADVICE}"
        );
        Ok(())
    }

    /// Checks that a file starts with its stream's bytes, and has no further ones if the stream has
    /// ended. If not, the stream is reset, so that the next chunk replaces the layer. Returns the
    /// stream as it is afterwards.
    pub(super) fn verify(&mut self, key: &LayerKey, log: &mut Log<'_>) -> anyhow::Result<Stream> {
        let mut stream = self.layers.stream(key);
        let file = &mut self.layers.followed_mut(key).file;
        let stamp = file.refresh_stamp()?;
        let starts_with_stream = stream.must_replace
            || stream.verified_stamp == Some(stamp)
            || (stamp.length >= stream.offset && file.starts_with(stream.checksum)?);

        if !starts_with_stream {
            self.check_rewrite(key)?;
            self.report_change(key, "was rewritten", log)?;
            stream.must_replace = true;
        } else if stream.has_ended && stamp.length > stream.offset {
            self.report_change(key, "has grown since its layer ended", log)?;
            stream.must_replace = true;
        }

        if stream.must_replace {
            stream = Stream {
                must_replace: true,
                ..Stream::default()
            };
        }
        stream.verified_stamp = Some(stamp);
        self.layers.streams.insert(key.clone(), stream);
        Ok(stream)
    }

    fn report_change(&self, key: &LayerKey, change: &str, log: &mut Log<'_>) -> anyhow::Result<()> {
        let detail = format!(
            "it {change}, so the layer is sent anew, and keeps only the alarms that it raises again"
        );
        log.report_once(problem(&self.layers.files[key].file.name, detail))
    }

    /// Counts a layer as rewritten, and fails if the folder now seems to hold another build.
    fn check_rewrite(&mut self, key: &LayerKey) -> anyhow::Result<()> {
        self.rewritten.insert(key.clone());
        let rewrites = self.rewritten.iter().filter(|other| other.part == key.part);
        let is_one_too_many = rewrites.count() > MAX_REWRITES_PER_PART;

        let above = layer_above(&self.layers.streams, key);
        let below = layer_below(&self.layers.streams, key);
        let is_file_above_gone = above.is_some_and(|above| !self.layers.has_file(above));
        // A new build begins with the lowest layer. This test needs no record of earlier rewrites,
        // so it also holds after a restart.
        let is_lowest_of_several = below.is_none() && above.is_some();

        let is_other_build = is_one_too_many || is_file_above_gone || is_lowest_of_several;
        ensure!(
            !is_other_build,
            "{} is not the file that the dataset has, and the folder seems to hold a new build; \
             {OTHER_BUILD_ADVICE}",
            self.layers.files[key].file.name
        );
        Ok(())
    }
}
