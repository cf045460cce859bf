//! What the service needs from outside Cargo, got without set-up: Postgres, ONNX Runtime and pretrained weights.
//!
//! Nothing here knows what is stored or served.

mod binaries;
pub mod imagenet;
pub mod onnxruntime;
mod postgres;

use std::path::PathBuf;

use anyhow::Context;

pub use self::postgres::Postgres;

/// Root gets a system folder, because Postgres then runs as a user who cannot enter root's home.
pub fn default_data_dir() -> anyhow::Result<PathBuf> {
    if nix::unistd::geteuid().is_root() {
        return Ok("/var/lib/meltwatch".into());
    }
    Ok(dirs::data_dir()
        .context("this user has no home folder; give --data-dir")?
        .join("meltwatch"))
}

/// Chooses the cryptography behind outgoing HTTPS. Call it before building any HTTP client.
pub fn install_tls() {
    // The only failure is that it has been done already.
    #[expect(
        deprecated,
        reason = "Postgres's driver and S3 use ring, and one cryptography library is enough"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
