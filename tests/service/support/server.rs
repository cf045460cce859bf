//! A running `meltwatch serve`, its folder, and the commands that are run against it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::Client;
use super::database::Database;

/// The arguments of a server that answers requests but runs no background jobs.
pub const NO_WORKERS: &[&str] = &["--workers", "0"];

/// A command for the binary, without the developer's own settings in its environment.
pub fn meltwatch() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_meltwatch"));
    for (name, _) in std::env::vars() {
        if name.starts_with("MELTWATCH_") || name == "DATABASE_URL" {
            command.env_remove(name);
        }
    }
    command.env("MELTWATCH_LOG", "error");
    command
}

pub fn send_signal(process: &Child, signal: Signal) {
    kill_process(Pid::from_child(process), signal).unwrap();
}

/// A server process, which stops when this is dropped. It dereferences to a [`Client`] with no key.
pub struct Server {
    client: Client,
    /// `None` if the server runs its private Postgres.
    pub database: Option<Arc<Database>>,
    /// What the server prints after the line with its address.
    pub output: BufReader<ChildStdout>,
    /// The server's data directory, which also holds the test's input files.
    folder: Arc<TempDir>,
    process: Child,
}

impl Server {
    /// Starts a server with an empty folder and an empty database.
    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::create().await;
        Self::launch(Arc::new(folder), Some(Arc::new(database)), &[])
    }

    pub fn start_with_private_postgres() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self::launch(Arc::new(folder), None, &[])
    }

    /// Starts another server with the same folder and database.
    pub fn start_another(&self, arguments: &[&str]) -> Self {
        Self::launch(self.folder.clone(), self.database.clone(), arguments)
    }

    /// Returns once the server listens.
    fn launch(folder: Arc<TempDir>, database: Option<Arc<Database>>, arguments: &[&str]) -> Self {
        let mut command = meltwatch();
        command
            .args(["serve", "--device", "cpu", "--data-dir"])
            .arg(folder.path())
            .args(arguments)
            .env("MELTWATCH_LISTEN", "127.0.0.1:0")
            .stdout(Stdio::piped());
        if let Some(database) = &database {
            command.env("DATABASE_URL", &database.url);
        }
        let mut process = command.spawn().unwrap();

        let mut output = BufReader::new(process.stdout.take().unwrap());
        let mut first_line = String::new();
        output.read_line(&mut first_line).unwrap();
        let url = first_line
            .trim()
            .strip_prefix("Meltwatch is listening on ")
            .expect("the server did not start");

        Self {
            // A server that listens on all interfaces is reached through loopback too.
            client: Client::new(url.replace("0.0.0.0", "127.0.0.1")),
            database,
            output,
            folder,
            process,
        }
    }

    /// Sends `signal`, and waits until the server has exited.
    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        send_signal(&self.process, signal);
        self.process.wait().unwrap()
    }

    /// The peak resident memory of the server and of each of its child processes. The list is empty
    /// on a system without `/proc`.
    pub fn peak_memory_mb(&self) -> Vec<u64> {
        let Ok(processes) = fs::read_dir("/proc") else {
            return Vec::new();
        };
        let server_pid = self.process.id().to_string();

        let mut peaks = Vec::new();
        for process in processes.flatten() {
            let Ok(status) = fs::read_to_string(process.path().join("status")) else {
                continue;
            };
            let is_server = status_field(&status, "Pid:") == Some(&server_pid);
            let is_child = status_field(&status, "PPid:") == Some(&server_pid);
            if is_server || is_child {
                let peak_kb: u64 = status_field(&status, "VmHWM:").unwrap().parse().unwrap();
                peaks.push(peak_kb / 1024);
            }
        }
        peaks
    }

    /// A path in the server's folder, which is deleted when the test ends.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Reads a file in the server's folder.
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Reads a text file in the server's folder.
    pub fn read_text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a file in the server's folder, and creates the folders above it.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// A client command that runs in the server's folder. `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = meltwatch();
        command
            .args(line.split_whitespace())
            .env("MELTWATCH_URL", &self.url)
            .current_dir(self.folder.path());
        command
    }

    /// Runs a client command that must succeed, and returns what it prints with `--json`.
    #[track_caller]
    pub fn run(&self, line: &str) -> Value {
        let output = self.command(line).arg("--json").output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{line}: {errors}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// Runs a client command that must fail, and returns its error message.
    #[track_caller]
    pub fn run_failing(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(!output.status.success(), "{line} succeeded");
        String::from_utf8_lossy(&output.stderr).into()
    }

    /// Asserts that a client command fails with a message that contains `expected`.
    #[track_caller]
    pub fn assert_fails(&self, line: &str, expected: &str) {
        let message = self.run_failing(line);
        assert!(message.contains(expected), "{line}: {message}");
    }
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let is_running = self.process.try_wait().unwrap().is_none();
        if is_running {
            self.stop(Signal::TERM);
        }
    }
}

/// The first word after `name` in the text of `/proc/<pid>/status`.
fn status_field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    let value = status.lines().find_map(|line| line.strip_prefix(name))?;
    value.split_whitespace().next()
}
