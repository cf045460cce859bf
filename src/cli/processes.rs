//! `meltwatch processes`.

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
        /// Even if it has the results of real parts.
        #[arg(long)]
        force: bool,
    },
}

pub async fn run(client: &Client, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Create { name } => {
            // Creating it again would reset its settings.
            ensure!(
                list(client).await?.iter().all(|known| known.name != name),
                "the process {name} exists already"
            );
            let process: Process = client
                .json(
                    client
                        .request(Method::PUT, &["processes", &name])
                        .json(&json!({})),
                )
                .await?;
            client.print(&process, &format!("Created the process {name}."))
        }
        Command::List => {
            let processes = list(client).await?;
            let names: Vec<&str> = processes
                .iter()
                .map(|process| process.name.as_str())
                .collect();
            client.print(&processes, &names.join("\n"))
        }
        Command::Delete { name, force } => {
            client
                .send(
                    client
                        .request(Method::DELETE, &["processes", &name])
                        .query(&[("force", force)]),
                )
                .await?;
            client.print(
                &json!({ "deleted": name }),
                &format!("Deleted the process {name}."),
            )
        }
    }
}

async fn list(client: &Client) -> anyhow::Result<Vec<Process>> {
    let request = client
        .request(Method::GET, &["processes"])
        .query(&[("limit", limits::PAGE_ITEMS)]);
    Ok(client.json::<Page<Process>>(request).await?.items)
}
