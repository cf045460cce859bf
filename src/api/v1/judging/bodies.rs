//! Reading frames out of JSON bodies and forms.

use base64::alphabet;
use base64::engine::{DecodePaddingMode, Engine, GeneralPurpose, GeneralPurposeConfig};
use chrono::{DateTime, Utc};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::api::extract::LimitedForm;
use crate::api::v1::responses::Binary;
use crate::error::{Error, Result};
use crate::limits::BATCH_BYTES;
use crate::monitor::batch::BatchFrame;
use crate::porosity::Position;
use crate::store::verdicts::Origin;

/// Standard base64, with or without padding.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A frame inside JSON. What it leaves out is taken from the query.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EncodedFrame {
    /// The file as the sensor saved it, in base64.
    #[schema(example = "MTQwMCwxNDAwCjE0MDAsMTgwMAo=")]
    data: String,
    /// The file's name, from which layer, time and position may be read.
    name: Option<String>,
    #[schema(example = "lens-1")]
    machine: Option<String>,
    #[schema(example = "J-2041")]
    job: Option<String>,
    #[schema(example = "7")]
    part: Option<String>,
    acquired_at: Option<DateTime<Utc>>,
    layer: Option<i32>,
    time_s: Option<f64>,
    x_mm: Option<f64>,
    y_mm: Option<f64>,
    z_mm: Option<f64>,
}

impl EncodedFrame {
    pub fn decode(self) -> Result<BatchFrame> {
        let file = decode_base64(self.data)?;
        let origin = Origin {
            machine: self.machine,
            job: self.job,
            part: self.part,
            dataset: None,
            acquired_at: self.acquired_at,
        };
        let position = Position {
            layer: self.layer,
            time_s: self.time_s,
            x_mm: self.x_mm,
            y_mm: self.y_mm,
            z_mm: self.z_mm,
        };
        Ok(BatchFrame {
            file: file.into(),
            name: self.name,
            origin,
            position,
        })
    }
}

/// Decodes the field `data`. Whitespace is ignored, since many encoders wrap their lines.
fn decode_base64(text: String) -> Result<Vec<u8>> {
    let mut encoded = text.into_bytes();
    encoded.retain(|byte| !byte.is_ascii_whitespace());
    BASE64
        .decode(encoded)
        .map_err(|error| Error::invalid("data", format!("is not base64: {error}")))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FrameBatch {
    frames: Vec<EncodedFrame>,
}

impl FrameBatch {
    /// Decodes all frames. An error names the index of the frame at fault.
    pub fn decode(self) -> Result<Vec<BatchFrame>> {
        let mut frames = Vec::new();
        for (index, encoded) in self.frames.into_iter().enumerate() {
            match encoded.decode() {
                Ok(frame) => frames.push(frame),
                Err(error) => return Err(error.in_field(&format!("frames[{index}].data"))),
            }
        }
        Ok(frames)
    }
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form to the spec")]
pub struct FrameForm {
    /// The file as the sensor saved it. In a batch, the field repeats.
    #[schema(value_type = String, format = Binary)]
    frame: Binary,
}

/// Moves the frames out of a [`FrameForm`].
///
/// The caller keeps the emptied form, because it holds the frames' share of the server's memory
/// budget for bodies.
pub fn take_form_frames(form: &mut LimitedForm<BATCH_BYTES>) -> Result<Vec<BatchFrame>> {
    let mut frames = Vec::new();
    for field in form.fields.drain(..) {
        if field.name != "frame" {
            let detail = "is not a field of this form; send frame, and all else in the query";
            return Err(Error::invalid(&field.name, detail));
        }
        frames.push(BatchFrame {
            file: field.bytes,
            name: field.file_name,
            ..BatchFrame::default()
        });
    }
    Ok(frames)
}
