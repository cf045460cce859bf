//! Where a store lies, for the commands that open it themselves.

use std::path::PathBuf;

use anyhow::Context;

use super::worker;
use crate::provision::{Postgres, default_data_dir};

#[derive(clap::Args)]
pub struct Storage {
    /// Holds the private Postgres and the blobs [default: ~/.local/share/meltwatch; for root, /var/lib/meltwatch].
    #[arg(long, env = "MELTWATCH_DATA_DIR")]
    data_dir: Option<PathBuf>,
    /// An outside Postgres, version 15 or later. DATABASE_URL is read too.
    #[arg(long, env = "MELTWATCH_DATABASE_URL", hide_env_values = true)]
    database_url: Option<String>,
    /// A folder, or an s3:// URL [default: blobs in the data folder].
    #[arg(long, env = "MELTWATCH_BLOBS")]
    blobs: Option<String>,
}

/// A database that answers, and the blobs that go with it.
pub struct Reached {
    pub database_url: String,
    pub blobs: String,
    started: Option<Postgres>,
}

/// What to do about the data folder's own Postgres.
#[derive(Clone, Copy, PartialEq)]
pub enum Private {
    Start,
    /// Use it if a server has it running, start it if it exists, and never make it.
    Visit,
}

impl Storage {
    pub async fn reach(&self, private: Private) -> anyhow::Result<Reached> {
        let data_dir = || self.data_dir.clone().map_or_else(default_data_dir, Ok);
        let blobs = match &self.blobs {
            Some(blobs) => blobs.clone(),
            None => std::path::absolute(data_dir()?)?
                .join("blobs")
                .to_str()
                .context("the data folder's path is not Unicode")?
                .to_owned(),
        };
        let mut running = worker::database_url(self.database_url.clone());
        if running.is_none() && private == Private::Visit {
            running = Postgres::running_in(&data_dir()?)?;
        }
        if let Some(database_url) = running {
            return Ok(Reached {
                database_url,
                blobs,
                started: None,
            });
        }
        let postgres = Postgres::start(&data_dir()?).await?;
        Ok(Reached {
            database_url: postgres.url().to_owned(),
            blobs,
            started: Some(postgres),
        })
    }
}

impl Reached {
    /// Stops the private Postgres, if this process started it.
    pub async fn leave(self) {
        if let Some(postgres) = self.started {
            postgres.stop().await;
        }
    }
}
