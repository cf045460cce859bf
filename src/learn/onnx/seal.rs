//! Making an ONNX file from elsewhere self-contained.
//!
//! ONNX lets any tensor, however deeply nested, name a file that holds its data, and some vendors'
//! operators name files too. A sealed model has neither, so running it cannot read the server's disk.
//! The file is walked as bare protobuf, because decoding it would drop the fields that we do not know.

use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;
use prost::Message as _;
use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};

use super::proto::Entry;
use crate::error::{Code, Error, Result};
use crate::limits;

const STANDARD: [&str; 3] = ["", "ai.onnx", super::CLASSIC];
const DEEPEST: usize = 64;
const RAW_DATA: u32 = 9;
const EXTERNAL_DATA: u32 = 13;
const DATA_LOCATION: u32 = 14;

/// The messages of ONNX's schema that can hold a tensor or a node.
#[derive(Clone, Copy, PartialEq)]
enum Message {
    Model,
    Training,
    Function,
    Graph,
    Node,
    Attribute,
    Sparse,
    Tensor,
}

impl Message {
    fn child(self, field: u32) -> Option<Self> {
        Some(match (self, field) {
            (Self::Model, 7) | (Self::Training, 1 | 2) | (Self::Attribute, 6 | 11) => Self::Graph,
            (Self::Model, 20) => Self::Training,
            (Self::Model, 25) => Self::Function,
            (Self::Graph, 1) | (Self::Function, 7) => Self::Node,
            (Self::Node, 5) | (Self::Function, 11) => Self::Attribute,
            (Self::Graph, 5) | (Self::Attribute, 5 | 10) | (Self::Sparse, 1 | 2) => Self::Tensor,
            (Self::Graph, 15) | (Self::Attribute, 22 | 23) => Self::Sparse,
            _ => return None,
        })
    }
}

/// The model with its external data written into it. `beside` holds the files that came with it, by name.
pub fn seal(onnx: &[u8], beside: &HashMap<String, Bytes>) -> Result<Vec<u8>> {
    let mut walk = Walk {
        beside,
        room: limits::FILE_BYTES.saturating_sub(onnx.len()),
        domains: BTreeSet::new(),
        own_domains: BTreeSet::new(),
    };
    let sealed = walk.rewrite(Message::Model, onnx, 0)?;
    // A function's body has been walked too, but the runtime prefers an operator of its own to it.
    let is_own = |domain: &String| {
        walk.own_domains.contains(domain)
            && !["com.", "ai.", "org."]
                .iter()
                .any(|vendor| domain.starts_with(vendor))
    };
    match walk
        .domains
        .iter()
        .find(|domain| !STANDARD.contains(&domain.as_str()) && !is_own(domain))
    {
        Some(domain) => Err(refuse(format!(
            "it has operators of {domain:?}; only those of ai.onnx and ai.onnx.ml are run"
        ))),
        None => Ok(sealed),
    }
}

fn refuse(reason: impl std::fmt::Display) -> Error {
    Code::InvalidModel.because(format!("the ONNX file is refused: {reason}"))
}

struct Walk<'a> {
    beside: &'a HashMap<String, Bytes>,
    /// How many more bytes may be written in.
    room: usize,
    /// Of the nodes, and of the file's own functions.
    domains: BTreeSet<String>,
    own_domains: BTreeSet<String>,
}

impl<'a> Walk<'a> {
    fn rewrite(&mut self, message: Message, mut rest: &[u8], depth: usize) -> Result<Vec<u8>> {
        if depth > DEEPEST {
            return Err(refuse("its graphs are nested too deeply"));
        }
        let (mut sealed, mut external) = (
            Vec::with_capacity(rest.len()),
            None::<HashMap<String, String>>,
        );
        while !rest.is_empty() {
            let start = rest;
            let (field, payload) =
                next_field(&mut rest).ok_or_else(|| refuse("it is damaged, or not ONNX"))?;
            match (message, field, payload, message.child(field)) {
                (Message::Tensor, DATA_LOCATION, ..) => continue,
                (Message::Tensor, EXTERNAL_DATA, payload, _) => {
                    let entry = Entry::decode(payload.unwrap_or_default()).map_err(refuse)?;
                    external
                        .get_or_insert_default()
                        .insert(entry.key, entry.value);
                    continue;
                }
                (.., Some(payload), Some(child)) => {
                    append(
                        field,
                        &self.rewrite(child, payload, depth + 1)?,
                        &mut sealed,
                    );
                    continue;
                }
                (Message::Node, 7, Some(domain), _) => self
                    .domains
                    .extend([String::from_utf8_lossy(domain).into_owned()]),
                (Message::Function, 10, Some(domain), _) => self
                    .own_domains
                    .extend([String::from_utf8_lossy(domain).into_owned()]),
                _ => {}
            }
            sealed.extend_from_slice(&start[..start.len() - rest.len()]);
        }
        if let Some(external) = external {
            append(RAW_DATA, self.data(&external)?, &mut sealed);
        }
        Ok(sealed)
    }

    fn data(&mut self, external: &HashMap<String, String>) -> Result<&'a [u8]> {
        let name = external.get("location").map_or("", String::as_str);
        let file = self.beside.get(name).ok_or_else(|| {
            refuse(format!(
                "it keeps data in {name:?}, which did not come with it; save the model as one file"
            ))
        })?;
        let number = |key: &str, default: usize| {
            external
                .get(key)
                .map_or(Some(default), |text| text.parse().ok())
        };
        let data = number("offset", 0)
            .and_then(|offset| file.get(offset..))
            .and_then(|rest| rest.get(..number("length", rest.len())?));
        let data =
            data.ok_or_else(|| refuse(format!("it asks for more data than {name:?} has")))?;
        self.room = self.room.checked_sub(data.len()).ok_or_else(|| {
            Code::TooLarge.because(format!(
                "a model may have at most {} bytes",
                limits::FILE_BYTES
            ))
        })?;
        Ok(data)
    }
}

/// A field's number, and its bytes if it has a length.
fn next_field<'a>(rest: &mut &'a [u8]) -> Option<(u32, Option<&'a [u8]>)> {
    let (field, kind) = decode_key(rest).ok()?;
    let length = match kind {
        WireType::Varint => decode_varint(rest).ok().map(|_| 0)?,
        WireType::ThirtyTwoBit => 4,
        WireType::SixtyFourBit => 8,
        WireType::LengthDelimited => usize::try_from(decode_varint(rest).ok()?).ok()?,
        WireType::StartGroup | WireType::EndGroup => return None,
    };
    let payload = rest.split_off(..length)?;
    Some((
        field,
        (kind == WireType::LengthDelimited).then_some(payload),
    ))
}

fn append(field: u32, payload: &[u8], message: &mut Vec<u8>) {
    encode_key(field, WireType::LengthDelimited, message);
    encode_varint(payload.len() as u64, message);
    message.extend_from_slice(payload);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `payload`, inside fields with these numbers, the outermost first.
    fn nested(fields: &[u32], payload: &[u8]) -> Vec<u8> {
        fields.iter().rev().fold(payload.to_vec(), |inner, &field| {
            let mut outer = Vec::new();
            append(field, &inner, &mut outer);
            outer
        })
    }

    #[test]
    fn external_data_is_written_in_or_refused_wherever_it_lies() {
        let entry = |key: &str, value: &str| {
            nested(
                &[EXTERNAL_DATA],
                &Entry {
                    key: key.into(),
                    value: value.into(),
                }
                .encode_to_vec(),
            )
        };
        let tensor = [
            entry("location", "weights"),
            entry("offset", "1"),
            entry("length", "2"),
            vec![DATA_LOCATION as u8 * 8, 1],
        ]
        .concat();
        let beside = HashMap::from([("weights".into(), Bytes::from("abcd"))]);
        let places: [&[u32]; 6] = [
            &[7, 5],
            &[7, 15, 2],
            &[7, 1, 5, 5],
            &[7, 1, 5, 6, 1, 5, 22, 1],
            &[25, 7, 5, 10],
            &[25, 11, 11, 5],
        ];
        for place in places {
            let onnx = nested(place, &tensor);
            assert_eq!(
                seal(&onnx, &beside).unwrap(),
                nested(&[place, &[RAW_DATA]].concat(), b"bc")
            );
            assert!(
                seal(&onnx, &HashMap::new())
                    .unwrap_err()
                    .detail
                    .contains("did not come with it")
            );
        }
    }

    #[test]
    fn only_standard_operators_and_the_files_own_functions_pass() {
        let passes = |domain: &str, has_function: bool| {
            let function = if has_function {
                nested(&[25, 10], domain.as_bytes())
            } else {
                Vec::new()
            };
            seal(
                &[nested(&[7, 1, 7], domain.as_bytes()), function].concat(),
                &HashMap::new(),
            )
            .is_ok()
        };
        assert!(passes("ai.onnx.ml", false) && passes("pkg.torch", true));
        assert!(
            !passes("pkg.torch", false)
                && !passes("com.microsoft", false)
                && !passes("com.microsoft", true)
        );
        assert!(
            seal(
                &nested(&[&[7], &[1, 5, 6].repeat(30)[..]].concat(), b""),
                &HashMap::new()
            )
            .is_err()
        );
    }
}
