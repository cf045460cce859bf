//! `meltwatch processes`: creates, lists and deletes processes.

use anyhow::ensure;
use reqwest::Method;
use serde_json::json;

use super::client::Client;
use crate::limits;
use crate::store::Page;
use crate::store::processes::Process;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a process with the default settings.
    Create { name: String },
    /// List the processes.
    List,
    /// Delete a process with its datasets, runs, models, verdicts and parts.
    Delete {
        name: String,
        /// Delete it even if it has the results of real parts.
        #[arg(long)]
        force: bool,
    },
}

pub(crate) async fn run(client: &Client, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Create { name } => create(client, &name).await,
        Command::List => list(client).await,
        Command::Delete { name, force } => delete(client, &name, force).await,
    }
}

async fn create(client: &Client, name: &str) -> anyhow::Result<()> {
    // The `PUT` below would reset the settings of an existing process.
    let processes = fetch_all(client).await?;
    let exists = processes.iter().any(|process| process.name == name);
    ensure!(!exists, "the process {name} exists already");

    let request = client
        .request(Method::PUT, &["processes", name])
        .json(&json!({}));
    let process: Process = client.fetch(request).await?;
    client.print(&process, &format!("Created the process {name}."))
}

async fn list(client: &Client) -> anyhow::Result<()> {
    let processes = fetch_all(client).await?;
    let names: Vec<&str> = processes
        .iter()
        .map(|process| process.name.as_str())
        .collect();
    client.print(&processes, &names.join("\n"))
}

async fn delete(client: &Client, name: &str, force: bool) -> anyhow::Result<()> {
    let request = client
        .request(Method::DELETE, &["processes", name])
        .query(&[("force", force)]);
    client.send(request).await?;

    let text = format!("Deleted the process {name}.");
    client.print(&json!({ "deleted": name }), &text)
}

async fn fetch_all(client: &Client) -> anyhow::Result<Vec<Process>> {
    let request = client
        .request(Method::GET, &["processes"])
        .query(&[("limit", limits::PAGE_ITEMS)]);
    let page: Page<Process> = client.fetch(request).await?;
    Ok(page.items)
}
