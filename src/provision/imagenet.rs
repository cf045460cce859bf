//! VGG16's ImageNet weights, from the Hugging Face Hub or the mirror in `HF_ENDPOINT`.

use std::time::Duration;

use anyhow::{Context, ensure};
use bytes::Bytes;
use sha2::{Digest, Sha256};

const FILE: &str = "timm/vgg16.tv_in1k/resolve/main/model.safetensors";
pub const SHA256: &str = "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8";

pub async fn download() -> anyhow::Result<Bytes> {
    super::install_tls();
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    let fetch = async {
        let client = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(20))
            .read_timeout(Duration::from_secs(120))
            .build()?;
        let bytes = client
            .get(format!("{}/{FILE}", hub.trim_end_matches('/')))
            .send()
            .await?
            .error_for_status()?
            .bytes()
            .await?;
        ensure!(
            hex::encode(Sha256::digest(&bytes)) == SHA256,
            "the file has another hash than expected"
        );
        Ok(bytes)
    };
    fetch.await.with_context(|| {
        format!("cannot download {FILE}; fetch it elsewhere and give it with --weights")
    })
}
