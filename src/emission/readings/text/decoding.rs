//! Turning the bytes of a file that arrives in chunks into text, by the rule of `formats::text`.
//!
//! In every encoding but UTF-16, numbers, separators and line endings are ASCII. So the fast paths
//! stay on bytes, and only the lines of the slow path are decoded. UTF-16 is converted to UTF-8
//! first. The library's decoder cannot be stored, so it is given only whole characters.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde::{Deserialize, Serialize};

use crate::formats::text::detect_encoding;

/// The length of a code unit of UTF-16, and so of its byte order mark.
const UNIT_BYTES: usize = 2;
/// The high bytes of the code units that are the first half of a character.
const HIGH_SURROGATES: RangeInclusive<u8> = 0xd8..=0xdb;

/// What is known about a file's encoding. It is stored as part of a live stream's state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Decoding {
    /// The encoding's name, from the byte order mark or from the first line that is not ASCII.
    name: Option<String>,
    /// The start of a character of UTF-16 whose end has not arrived yet.
    unfinished: Vec<u8>,
}

impl Decoding {
    /// Looks for UTF-16's byte order mark in a file that starts with `earlier` and then `chunk`.
    /// If it is there, the `earlier` bytes are taken away to be converted too.
    pub fn check_start(&mut self, earlier: &mut Vec<u8>, chunk: &[u8]) {
        let start: Vec<u8> = earlier
            .iter()
            .chain(chunk)
            .copied()
            .take(UNIT_BYTES)
            .collect();
        if self.name.is_none()
            && let Some((encoding, _)) = Encoding::for_bom(&start)
        {
            self.name = Some(encoding.name().into());
            self.unfinished = std::mem::take(earlier);
        }
    }

    /// The next `chunk`, in an encoding that extends ASCII.
    pub fn convert<'a>(&mut self, chunk: &'a [u8]) -> Cow<'a, [u8]> {
        let (encoding, high_byte) = match self.encoding() {
            Some(encoding) if encoding == UTF_16BE => (encoding, 0),
            Some(encoding) if encoding == UTF_16LE => (encoding, 1),
            _ => return Cow::Borrowed(chunk),
        };

        let mut bytes = std::mem::take(&mut self.unfinished);
        bytes.extend_from_slice(chunk);
        let (units, _) = bytes.as_chunks::<UNIT_BYTES>();
        let ends_in_half = units
            .last()
            .is_some_and(|unit| HIGH_SURROGATES.contains(&unit[high_byte]));
        let whole_units = units.len() - usize::from(ends_in_half);
        self.unfinished = bytes.split_off(whole_units * UNIT_BYTES);

        let (text, _) = encoding.decode_without_bom_handling(&bytes);
        Cow::Owned(text.into_owned().into_bytes())
    }

    /// What follows the last [converted](Self::convert) chunk: a replacement for half a character.
    pub fn finish(&self) -> &'static [u8] {
        if self.unfinished.is_empty() {
            b""
        } else {
            "\u{fffd}".as_bytes()
        }
    }

    /// Decodes one line of the [converted](Self::convert) chunks, and drops a byte order mark.
    pub fn line<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        if self.name.is_none() && !bytes.is_ascii() {
            self.name = Some(detect_encoding(bytes).name().into());
        }
        // The output encoding of UTF-16 is UTF-8, and that of any other is itself.
        let encoding = self.encoding().map_or(UTF_8, Encoding::output_encoding);
        let (text, _) = encoding.decode_with_bom_removal(bytes);
        text
    }

    fn encoding(&self) -> Option<&'static Encoding> {
        Encoding::for_label(self.name.as_ref()?.as_bytes())
    }
}
