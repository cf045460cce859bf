//! `meltwatch watch`: sends a job folder's layer files to the service as live streams, while they
//! grow. With `--frames`, it judges a camera's files instead. docs/watch.md describes both.
//!
//! The service knows what it has received, so this command stores nothing and can be restarted at
//! any time. It runs unattended: a problem with one file is reported and affects only that file,
//! and an outage of the service or of the folder is waited out.
//!
//! | File | Job |
//! |---|---|
//! | `camera` | All of `--frames` |
//! | `watcher`, `outage` | The main loop, and how long to wait for a lost folder or service |
//! | `folder`, `listing` | Finding the layer files, and their parts and layers |
//! | `sample_rate` | Taking the sample rate from the first file |
//! | `sender` | Keeping the service's streams equal to those files |
//! | `file`, `service` | Reading the disk, and making requests |
//! | `log`, `alarms`, `counts` | What is printed |

mod alarms;
mod camera;
mod counts;
mod file;
mod folder;
mod listing;
mod log;
mod options;
mod outage;
mod sample_rate;
mod sender;
mod service;
mod watcher;

use anyhow::{Context, ensure};

pub use self::options::Options;
use self::watcher::Watcher;
use super::client::Client;
use super::signals::stop_on_signal;

/// Watches until Ctrl-C or until the files are idle, and prints a summary.
pub(crate) async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    ensure!(
        options.folder.is_dir(),
        "{} is not a folder",
        options.folder.display()
    );
    let stop = stop_on_signal()?;
    let Some(parameters) = &options.parameters else {
        return camera::run(client, options, &stop).await;
    };
    ensure!(!options.scale.is_given(), "--max-c is for --frames");
    let parameter_table = std::fs::read(parameters)
        .with_context(|| format!("cannot read {}", parameters.display()))?;

    let mut watcher = Watcher::new(client, options, parameter_table)?;
    let outcome = watcher.follow(&stop).await;
    watcher.finish(outcome).await
}
