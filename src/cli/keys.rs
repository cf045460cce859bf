//! `meltwatch keys`: creates, lists and revokes API keys.

use reqwest::Method;
use serde_json::json;
use uuid::Uuid;

use super::client::Client;
use crate::api::CreatedKey;
use crate::limits;
use crate::store::Page;
use crate::store::keys::{Key, Role};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a key and print its secret, which is shown only once. The first key must be an admin
    /// key, and it ends access without a key permanently.
    Create {
        /// The key's name, which the audit log shows.
        name: String,
        #[arg(long)]
        role: Role,
    },
    /// List the keys.
    List,
    /// Revoke a key.
    Revoke { id: Uuid },
}

pub(crate) async fn run(client: &Client, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Create { name, role } => create(client, &name, role).await,
        Command::List => list(client).await,
        Command::Revoke { id } => revoke(client, id).await,
    }
}

async fn create(client: &Client, name: &str, role: Role) -> anyhow::Result<()> {
    let request = client
        .request(Method::POST, &["keys"])
        .json(&json!({ "name": name, "role": role }));
    let key: CreatedKey = client.fetch(request).await?;
    client.print(&key, key.secret.as_deref().unwrap_or_default())
}

async fn list(client: &Client) -> anyhow::Result<()> {
    let request = client
        .request(Method::GET, &["keys"])
        .query(&[("limit", limits::PAGE_ITEMS)]);
    let keys: Page<Key> = client.fetch(request).await?;

    let lines: Vec<String> = keys.items.iter().map(describe).collect();
    client.print(&keys.items, &lines.join("\n"))
}

fn describe(key: &Key) -> String {
    let state = if key.revoked_at.is_some() {
        "revoked"
    } else {
        key.role.into()
    };
    format!("{}  {}…  {state:7}  {}", key.id, key.hint, key.name)
}

async fn revoke(client: &Client, id: Uuid) -> anyhow::Result<()> {
    let request = client.request(Method::DELETE, &["keys", &id.to_string()]);
    client.send(request).await?;
    client.print(&json!({ "id": id }), "Revoked.")
}
