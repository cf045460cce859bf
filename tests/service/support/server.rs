//! A running `meltwatch serve`, and ways to talk to it.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;

use nix::sys::signal::{Signal, kill};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::database::Database;
use super::eventually;

/// The binary, untouched by the developer's own settings.
pub fn meltwatch() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_meltwatch"));
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("MELTWATCH_") || name == "DATABASE_URL")
    {
        command.env_remove(name);
    }
    command.env("MELTWATCH_LOG", "error");
    command
}

pub struct Server {
    pub url: String,
    /// `None` if the server runs its private Postgres.
    pub database: Option<Arc<Database>>,
    pub http: reqwest::Client,
    /// What it prints after its address.
    pub output: BufReader<ChildStdout>,
    folder: Arc<TempDir>,
    process: Child,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub bytes: Vec<u8>,
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            bytes: response.bytes().await.unwrap().into(),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(
            (200..300).contains(&self.status),
            "{}: {}",
            self.status,
            self.text()
        );
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    #[track_caller]
    pub fn problem(self, status: u16, code: &str) -> Value {
        let problem: Value = serde_json::from_slice(&self.bytes).unwrap_or_default();
        assert_eq!(
            (self.status, problem["code"].as_str()),
            (status, Some(code)),
            "{}",
            self.text()
        );
        assert_eq!(self.headers["content-type"], "application/problem+json");
        problem
    }
}

impl Server {
    pub async fn start() -> Self {
        Self::launch(
            Arc::new(tempfile::tempdir().unwrap()),
            Some(Arc::new(Database::create().await)),
            &[],
        )
    }

    pub fn start_private() -> Self {
        Self::launch(Arc::new(tempfile::tempdir().unwrap()), None, &[])
    }

    /// Another server on the same store.
    pub fn another(&self, arguments: &[&str]) -> Self {
        Self::launch(self.folder.clone(), self.database.clone(), arguments)
    }

    fn launch(folder: Arc<TempDir>, database: Option<Arc<Database>>, arguments: &[&str]) -> Self {
        let mut command = meltwatch();
        command
            .args(["serve", "--device", "cpu", "--data-dir"])
            .arg(folder.path())
            .args(arguments);
        let mut process = command
            .env("MELTWATCH_LISTEN", "127.0.0.1:0")
            .envs(
                database
                    .iter()
                    .map(|database| ("DATABASE_URL", &database.url)),
            )
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut line, mut output) = (
            String::new(),
            BufReader::new(process.stdout.take().unwrap()),
        );
        output.read_line(&mut line).unwrap();
        let url = line
            .trim()
            .strip_prefix("Meltwatch is listening on ")
            .expect("the server did not start")
            .to_owned();
        meltwatch::provision::install_tls();
        Self {
            url,
            database,
            http: reqwest::Client::builder().no_proxy().build().unwrap(),
            output,
            folder,
            process,
        }
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        kill(
            nix::unistd::Pid::from_raw(self.process.id().cast_signed()),
            signal,
        )
        .unwrap();
        self.process.wait().unwrap()
    }

    /// The most memory that the server, and each of its children, has held. Linux only.
    pub fn peaks_mb(&self) -> Vec<u64> {
        let own = self.process.id().to_string();
        let statuses = std::fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|entry| std::fs::read_to_string(entry.path().join("status")));
        let peak = |status: String| {
            let field = |name| {
                status
                    .lines()
                    .find_map(|line| line.strip_prefix(name)?.split_whitespace().next())
            };
            [field("Pid:"), field("PPid:")]
                .contains(&Some(&own))
                .then(|| field("VmHWM:").unwrap().parse::<u64>().unwrap() / 1024)
        };
        statuses.filter_map(peak).collect()
    }

    /// A path in the server's folder, which goes when the test ends.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("/"))).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    /// `path` lies under `/api/v1` unless it starts with a slash.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(
            method,
            format!(
                "{}{}{path}",
                self.url,
                if path.starts_with('/') {
                    ""
                } else {
                    "/api/v1/"
                }
            ),
        )
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: impl Into<Vec<u8>>) -> Answer {
        Answer::to(self.request(Method::POST, path).body(body.into())).await
    }

    pub async fn send(&self, method: Method, path: &str, body: Value) -> Answer {
        Answer::to(self.request(method, path).json(&body)).await
    }

    /// Like [`Self::send`], with an API key.
    pub async fn with(&self, key: &str, method: Method, path: &str, body: Value) -> Answer {
        Answer::to(self.request(method, path).bearer_auth(key).json(&body)).await
    }

    /// The secrets of new keys that are named as their `roles`. The first must be an admin.
    pub async fn keys<const N: usize>(&self, roles: [&str; N]) -> [String; N] {
        let mut secrets = Vec::<String>::new();
        for role in roles {
            let admin = secrets.first().map_or("", String::as_str);
            let key = self
                .with(
                    admin,
                    Method::POST,
                    "keys",
                    json!({ "name": role, "role": role }),
                )
                .await
                .ok();
            secrets.push(key["secret"].as_str().unwrap().into());
        }
        secrets.try_into().unwrap()
    }

    /// Every item of a list, fetched in pages of `limit`.
    pub async fn items(&self, path: &str, limit: usize) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), None);
        loop {
            let page = Answer::to(
                self.request(Method::GET, path)
                    .query(&[("limit", limit)])
                    .query(&[("cursor", &cursor)]),
            )
            .await
            .ok();
            items.extend(page["items"].as_array().unwrap().clone());
            let Some(next) = page["next_cursor"].as_str() else {
                return items;
            };
            cursor = Some(next.to_owned());
        }
    }

    /// The resource at `path`, once its status is no longer `scheduled` or `running`.
    pub async fn ended(&self, path: &str) -> Value {
        eventually(async || {
            Some(self.get(path).await.ok()).filter(|resource| {
                !["scheduled", "running"].contains(&resource["status"].as_str().unwrap())
            })
        })
        .await
    }

    /// A client command, split at spaces, to run in the server's folder.
    pub fn command(&self, line: &str) -> Command {
        let mut command = meltwatch();
        command
            .args(line.split(' '))
            .env("MELTWATCH_URL", &self.url)
            .current_dir(self.folder.path());
        command
    }

    /// What a client command prints under `--json`.
    #[track_caller]
    pub fn run(&self, line: &str) -> Value {
        let output = self.command(line).arg("--json").output().unwrap();
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The message of a client command that fails.
    #[track_caller]
    pub fn fail(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(!output.status.success(), "{line} succeeded");
        String::from_utf8_lossy(&output.stderr).into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.process.try_wait().unwrap().is_none() {
            self.stop(Signal::SIGTERM);
        }
    }
}
