//! Finding the database and the blobs, for the commands that open the store themselves.

use std::path::PathBuf;

use anyhow::Context;

use crate::provision::{Postgres, default_data_dir};

#[derive(clap::Args)]
pub struct StorageOptions {
    /// The folder for the private Postgres and the blobs [default: ~/.local/share/meltwatch; for
    /// root, /var/lib/meltwatch].
    #[arg(long, env = "MELTWATCH_DATA_DIR")]
    data_dir: Option<PathBuf>,
    /// An external Postgres, version 15 or later. DATABASE_URL is read too.
    #[arg(long, env = "MELTWATCH_DATABASE_URL", hide_env_values = true)]
    database_url: Option<String>,
    /// Where the blobs are: a folder, or an s3:// URL [default: blobs in the data folder].
    #[arg(long, env = "MELTWATCH_BLOBS")]
    blobs: Option<String>,
}

/// The locations of a running database and of the blobs that belong to it.
pub struct Storage {
    pub database_url: String,
    /// A folder, or an `s3://` URL.
    pub blobs: String,
    /// The private Postgres, if this process started it and so must stop it.
    started_postgres: Option<Postgres>,
}

/// How to get at the data folder's own Postgres, which is used if no external one is given.
#[derive(Clone, Copy)]
pub enum PrivatePostgres {
    /// Create it if it does not exist, and start it. This fails if another process is running it.
    CreateOrStart,
    /// Share it if another process is running it, and otherwise start it. This fails if it does not
    /// exist.
    UseExisting,
}

impl StorageOptions {
    /// Finds the database, and starts it if need be. Call [`Storage::close`] afterwards.
    pub async fn open(&self, private_postgres: PrivatePostgres) -> anyhow::Result<Storage> {
        let blobs = self.blobs_location()?;
        if let Some(database_url) = self.running_database_url(private_postgres)? {
            return Ok(Storage {
                database_url,
                blobs,
                started_postgres: None,
            });
        }

        let postgres = Postgres::start(&self.data_dir()?).await?;
        Ok(Storage {
            database_url: postgres.url().to_owned(),
            blobs,
            started_postgres: Some(postgres),
        })
    }

    /// The URL of the database, unless this process has to start it.
    fn running_database_url(
        &self,
        private_postgres: PrivatePostgres,
    ) -> anyhow::Result<Option<String>> {
        if let Some(url) = external_database_url(self.database_url.clone()) {
            return Ok(Some(url));
        }
        match private_postgres {
            PrivatePostgres::CreateOrStart => Ok(None),
            PrivatePostgres::UseExisting => Postgres::running_in(&self.data_dir()?),
        }
    }

    fn blobs_location(&self) -> anyhow::Result<String> {
        if let Some(blobs) = &self.blobs {
            return Ok(blobs.clone());
        }
        let folder = std::path::absolute(self.data_dir()?)?.join("blobs");
        let folder = folder
            .to_str()
            .context("the data folder's path is not Unicode")?;
        Ok(folder.to_owned())
    }

    fn data_dir(&self) -> anyhow::Result<PathBuf> {
        match &self.data_dir {
            Some(data_dir) => Ok(data_dir.clone()),
            None => default_data_dir(),
        }
    }
}

impl Storage {
    /// Stops the private Postgres, if this process started it.
    pub async fn close(self) {
        if let Some(postgres) = self.started_postgres {
            postgres.stop().await;
        }
    }
}

/// The value of `--database-url`, or else of `DATABASE_URL`. An empty URL means that there is none.
pub fn external_database_url(flag: Option<String>) -> Option<String> {
    let url = flag.or_else(|| std::env::var("DATABASE_URL").ok());
    url.filter(|url| !url.is_empty())
}
