//! Finding or fetching what the service needs from outside Cargo, so that users need not install
//! it: Postgres, ONNX Runtime and pretrained weights.
//!
//! Nothing here knows what is stored or served.

mod account;
mod binaries;
mod cluster;
pub mod imagenet;
pub mod onnxruntime;
mod postgres;

use std::path::PathBuf;

use anyhow::Context;

pub use self::postgres::Postgres;

/// The data folder that is used without `--data-dir`.
///
/// Root gets a system folder, because Postgres then runs as a user who cannot enter root's home.
pub fn default_data_dir() -> anyhow::Result<PathBuf> {
    if account::is_root() {
        return Ok("/var/lib/meltwatch".into());
    }
    let user_data = dirs::data_dir().context("this user has no home folder; give --data-dir")?;
    Ok(user_data.join("meltwatch"))
}

/// Makes ring the cryptography provider of rustls. Call this before building any HTTP client.
pub fn install_tls() {
    // This fails only if a provider has been installed already.
    #[expect(
        deprecated,
        reason = "Postgres's driver and S3 use ring, and one cryptography library is enough"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
