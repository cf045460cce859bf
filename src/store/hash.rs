//! SHA-256 hashes, which identify blobs and stand in for secrets.

use hex::FromHex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

/// A hash in binary, which takes a third of the memory of its text.
pub(super) type HashBytes = [u8; 32];

/// A SHA-256, in hexadecimal.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema, sqlx::Type,
)]
#[sqlx(transparent)]
pub struct Hash(pub String);

impl Hash {
    /// Computes the hash of `content`.
    pub fn of(content: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(content)))
    }

    pub(super) fn from_bytes(bytes: &HashBytes) -> Self {
        Self(hex::encode(bytes))
    }

    /// Returns `None` unless the text is 64 hexadecimal digits.
    pub(super) fn to_bytes(&self) -> Option<HashBytes> {
        HashBytes::from_hex(&self.0).ok()
    }
}

impl From<String> for Hash {
    fn from(hexadecimal: String) -> Self {
        Self(hexadecimal)
    }
}
