//! A private Postgres server in the data folder, reached only through a socket in a private folder.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use nix::unistd::User;
use tokio::process::Child;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::binaries::Binaries;

/// Becomes the server, beside a watcher that asks it for a fast shutdown once standard input
/// closes. So the server stops with Meltwatch even when Meltwatch is killed.
const WATCHED: &str =
    r#"exec 3<&0; ( (read -r _ <&3; kill -INT $$) & ); exec "$@" </dev/null 3<&-"#;

pub struct Postgres {
    url: String,
    stop: CancellationToken,
    supervisor: JoinHandle<()>,
    _lock: File,
}

struct Cluster {
    binaries: Binaries,
    /// Holds the data, the socket and the log.
    home: PathBuf,
}

impl Postgres {
    /// Starts the server of `data_dir`, making it first if there is none.
    pub async fn start(data_dir: &Path) -> anyhow::Result<Self> {
        fs::create_dir_all(data_dir)
            .with_context(|| format!("cannot create {}", data_dir.display()))?;
        let data_dir = data_dir.canonicalize()?;
        let lock = File::create(data_dir.join("lock"))?;
        ensure!(
            lock.try_lock().is_ok(),
            "another Meltwatch is using {}",
            data_dir.display()
        );

        let cluster = Cluster::open(&data_dir).await?;
        let (server, stop) = (cluster.launch().await?, CancellationToken::new());
        Ok(Self {
            url: url_of(&cluster.home),
            supervisor: tokio::spawn(cluster.supervise(server, stop.clone())),
            stop,
            _lock: lock,
        })
    }

    /// The URL of the server of `data_dir`, if another process has it running. It is an error if there is none at all.
    pub fn running_in(data_dir: &Path) -> anyhow::Result<Option<String>> {
        let lock = File::open(data_dir.join("lock"))
            .with_context(|| format!("{} holds no store", data_dir.display()))?;
        Ok(lock
            .try_lock()
            .is_err()
            .then_some(url_of(&data_dir.canonicalize()?.join("postgres"))))
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub async fn stop(self) {
        self.stop.cancel();
        let _ = self.supervisor.await;
    }
}

fn url_of(home: &Path) -> String {
    let socket: String =
        url::form_urlencoded::byte_serialize(home.as_os_str().as_encoded_bytes()).collect();
    format!("postgres://meltwatch@localhost:5432/postgres?sslmode=disable&host={socket}")
}

impl Cluster {
    async fn open(data_dir: &Path) -> anyhow::Result<Self> {
        let home = data_dir.join("postgres");
        fs::create_dir_all(&home)?;
        fs::set_permissions(&home, Permissions::from_mode(0o700))?;
        let user = nix::unistd::geteuid()
            .is_root()
            .then(|| hand_over(data_dir, &home))
            .transpose()?;
        let major = fs::read_to_string(home.join("data/PG_VERSION"))
            .ok()
            .and_then(|version| version.trim().parse().ok());
        let cluster = Self {
            binaries: Binaries::get(major, user, &data_dir.join("postgres-programs")).await?,
            home,
        };

        let reachable = cluster
            .binaries
            .command("/bin/sh")
            .args(["-c", r#"cd "$0""#])
            .arg(&cluster.home)
            .output()
            .await?;
        ensure!(
            reachable.status.success(),
            "under root, Postgres runs as an unprivileged user, who cannot enter {}; choose a --data-dir whose parent folders are open to others",
            data_dir.display()
        );
        if major.is_none() {
            cluster.initialise().await?;
        }
        Ok(cluster)
    }

    /// Works in another folder, so that an interruption leaves no half-made cluster.
    async fn initialise(&self) -> anyhow::Result<()> {
        let draft = self.home.join("draft");
        let _ = fs::remove_dir_all(&draft);
        let options = [
            "--username=meltwatch",
            "--auth-local=trust",
            "--auth-host=reject",
            "--encoding=UTF8",
            "--locale=C",
            "--data-checksums",
            // All commits wait while a new segment is filled with zeros, which at 16 MB outlasts a section.
            "--wal-segsize=1",
        ];
        let output = self
            .binaries
            .command("initdb")
            .args(options)
            .arg(&draft)
            .output()
            .await?;
        ensure!(
            output.status.success(),
            "initdb failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(fs::rename(draft, self.home.join("data"))?)
    }

    async fn launch(&self) -> anyhow::Result<Child> {
        let (data, log) = (self.home.join("data"), self.home.join("log"));
        let state = || fs::read_to_string(data.join("postmaster.pid")).unwrap_or_default();
        let patience = tokio::time::Instant::now() + Duration::from_secs(30);
        loop {
            let mut command = self.binaries.command("/bin/sh");
            command
                .args(["-c", WATCHED, "sh"])
                .arg(self.binaries.folder.join("postgres"))
                .arg("-D")
                .arg(&data);
            command.args([
                "--listen_addresses=",
                "--port=5432",
                "--jit=off",
                "--max_connections=200",
            ]);
            command.arg(format!(
                "--unix_socket_directories=\"{}\"",
                self.home.display()
            ));
            let output = File::options().create(true).append(true).open(&log)?;
            let logged = output.metadata()?.len() as usize;
            let mut server = command
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(output)
                .spawn()?;
            let pid = server.id().unwrap_or_default().to_string();
            while server.try_wait()?.is_none() {
                let state = state();
                if state.lines().next() == Some(&pid)
                    && state.lines().any(|line| line.trim() == "ready")
                {
                    return Ok(server);
                }
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            // The server of a Meltwatch that was just killed may still be shutting down.
            let complaint = String::from_utf8_lossy(&fs::read(&log)?[logged..]).into_owned();
            if !["already exists", "still in use"]
                .iter()
                .any(|busy| complaint.contains(busy))
                || tokio::time::Instant::now() > patience
            {
                bail!("Postgres did not start:\n{complaint}");
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    async fn supervise(self, mut server: Child, stop: CancellationToken) {
        loop {
            // Waiting would close standard input, which is the signal to stop.
            let lifeline = server.stdin.take();
            let stopping = stop.run_until_cancelled(server.wait()).await.is_none();
            drop(lifeline);
            if stopping {
                let _ = server.wait().await;
                return;
            }
            tracing::error!("Postgres stopped; starting it again");
            server = loop {
                if stop
                    .run_until_cancelled(tokio::time::sleep(Duration::from_secs(1)))
                    .await
                    .is_none()
                {
                    return;
                }
                match self.launch().await {
                    Ok(server) => break server,
                    Err(error) => tracing::error!("{error:#}"),
                }
            };
        }
    }
}

/// The user who runs Postgres for root: whoever owns `home` already, or else its new owner.
fn hand_over(data_dir: &Path, home: &Path) -> anyhow::Result<User> {
    use std::os::unix::fs::MetadataExt;

    let owner = User::from_uid(home.metadata()?.uid().into())?.filter(|owner| !owner.uid.is_root());
    let user = owner.or_else(|| {
        ["postgres", "nobody"]
            .iter()
            .find_map(|name| User::from_name(name).ok()?)
    });
    let user = user.context("Postgres refuses root, and there is neither a user postgres nor nobody; run Meltwatch as another user")?;
    std::os::unix::fs::chown(home, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
    fs::set_permissions(
        data_dir,
        Permissions::from_mode(data_dir.metadata()?.mode() | 0o011),
    )?;
    Ok(user)
}
