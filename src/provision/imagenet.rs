//! VGG16's ImageNet weights, from the Hugging Face Hub or from the mirror in `HF_ENDPOINT`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, ensure};
use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::progress;
use crate::limits;

const DEFAULT_HUB: &str = "https://huggingface.co";
/// The weights' path on the hub.
const WEIGHTS_PATH: &str = "timm/vgg16.tv_in1k/resolve/main/model.safetensors";
const WEIGHTS_MB: usize = 553;
const BYTES_PER_MB: usize = 1_000_000;
/// The hash that the weights must have.
pub const SHA256: &str = "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const READ_TIMEOUT: Duration = Duration::from_secs(120);

/// Downloads the weights as a safetensors file, and checks their hash.
pub(crate) async fn download() -> anyhow::Result<Bytes> {
    super::install_tls();
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| DEFAULT_HUB.into());
    let url = format!("{}/{WEIGHTS_PATH}", hub.trim_end_matches('/'));
    fetch_and_check(&url).await.with_context(|| {
        format!("cannot download {WEIGHTS_PATH}; fetch it elsewhere and give it with --weights")
    })
}

async fn fetch_and_check(url: &str) -> anyhow::Result<Bytes> {
    let client = reqwest::Client::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .build()?;
    let received = AtomicUsize::new(0);
    let fetch = async {
        let mut response = client.get(url).send().await?.error_for_status()?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() <= limits::FILE_BYTES, "the file is too large");
            received.store(bytes.len(), Ordering::Relaxed);
        }
        Ok(Bytes::from(bytes))
    };
    let describe = || {
        let megabytes = received.load(Ordering::Relaxed) / BYTES_PER_MB;
        format!("downloading VGG16's weights: {megabytes} of {WEIGHTS_MB} MB")
    };
    let bytes = progress::log_during(fetch, describe).await?;

    let hash = hex::encode(Sha256::digest(&bytes));
    ensure!(hash == SHA256, "the file has another hash than expected");
    Ok(bytes)
}
