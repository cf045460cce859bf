//! `meltwatch keys`.

use reqwest::Method;
use serde_json::json;

use super::client::Client;
use crate::api::CreatedKey;
use crate::store::Page;
use crate::store::keys::{Key, Role};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a key and print its secret, once. The first must be an admin's, and ends open access for good.
    Create {
        /// The audit log shows it.
        name: String,
        #[arg(long)]
        role: Role,
    },
    /// List the keys.
    List,
    /// Revoke a key.
    Revoke { id: uuid::Uuid },
}

pub async fn run(client: &Client, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Create { name, role } => {
            let key: CreatedKey = client
                .json(
                    client
                        .request(Method::POST, &["keys"])
                        .json(&json!({ "name": name, "role": role })),
                )
                .await?;
            client.print(&key, key.secret.as_deref().unwrap_or_default())
        }
        Command::List => {
            let keys: Page<Key> = client
                .json(
                    client
                        .request(Method::GET, &["keys"])
                        .query(&[("limit", crate::limits::PAGE_ITEMS)]),
                )
                .await?;
            let line = |key: &Key| {
                let state = if key.revoked_at.is_some() {
                    "revoked"
                } else {
                    key.role.into()
                };
                format!("{}  {}…  {state:7}  {}\n", key.id, key.hint, key.name)
            };
            client.print(
                &keys.items,
                &keys.items.iter().map(line).collect::<String>(),
            )
        }
        Command::Revoke { id } => {
            client
                .send(client.request(Method::DELETE, &["keys", &id.to_string()]))
                .await?;
            client.print(&json!({ "id": id }), "Revoked.")
        }
    }
}
