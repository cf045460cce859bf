//! The one error type, and the table of its codes.
//!
//! An [`Error`] is data: it is stored with a failed job and sent as a problem document. It knows
//! its HTTP status as a number, and nothing else of HTTP.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! codes {
    ($($code:ident = $status:literal, $title:literal;)*) => {
        /// What went wrong, in a word that programs can rely on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum Code { $($code),* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code),*];

            pub fn status(self) -> u16 {
                match self { $(Self::$code => $status),* }
            }

            pub fn title(self) -> &'static str {
                match self { $(Self::$code => $title),* }
            }
        }
    };
}

codes! {
    InvalidRequest = 400, "The request is malformed";
    Unauthorized = 401, "The request needs a valid API key";
    Forbidden = 403, "The key's role does not allow this";
    ForeignRequest = 403, "The request comes from another site or names another host";
    NotFound = 404, "There is no such resource";
    NoModel = 404, "No model is promoted for this request";
    Unsupported = 404, "Meltwatch does not have this call of another protocol";
    MethodNotAllowed = 405, "The resource does not support this method";
    Conflict = 409, "The request conflicts with what is stored";
    NameTaken = 409, "Something else has this name";
    Stopped = 409, "The job was cancelled or passed to another worker";
    OffsetGap = 409, "The chunk does not continue its stream";
    Stale = 409, "The finding has changed since it was read";
    PromotionRefused = 409, "The model may not become the champion";
    EventsExpired = 410, "Some of the wanted events have expired";
    TooLarge = 413, "The input is past a limit";
    InvalidFile = 422, "A file cannot be read";
    ScaleRequired = 422, "A picture needs a temperature scale";
    UnfitData = 422, "The data cannot support this work";
    InvalidModel = 422, "A model cannot be served";
    KeyReused = 422, "The Idempotency-Key belongs to another request";
    Overloaded = 429, "The queue is full";
    Internal = 500, "The server failed";
    Damaged = 500, "Stored data is missing or corrupt";
    Unavailable = 503, "The database or the blob store cannot be reached";
    StorageFull = 507, "The disk is full";
}

impl Code {
    pub fn because(self, detail: impl Display) -> Error {
        Error {
            code: self,
            detail: detail.to_string(),
            place: Box::default(),
        }
    }
}

/// A failure and the place at fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Failure)]
pub struct Error {
    pub code: Code,
    pub detail: String,
    #[serde(flatten)]
    pub place: Box<ErrorLocation>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Place)]
pub struct ErrorLocation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Where a stream continues.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_offset: Option<u64>,
    /// The last event that has expired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continue_after: Option<i64>,
}

impl Error {
    pub fn internal(cause: impl Display) -> Self {
        Code::Internal.because(cause)
    }

    pub fn invalid(field: &str, detail: impl Display) -> Self {
        Code::InvalidRequest.because(detail).in_field(field)
    }

    pub fn in_file(mut self, file: &str) -> Self {
        self.place.file.get_or_insert_with(|| file.to_owned());
        self
    }

    pub fn at_line(mut self, line: u64) -> Self {
        self.place.line = Some(line);
        self
    }

    pub fn at_offset(mut self, expected: u64) -> Self {
        self.place.expected_offset = Some(expected);
        self
    }

    pub fn after_event(mut self, id: i64) -> Self {
        self.place.continue_after = Some(id);
        self
    }

    pub fn in_field(mut self, field: &str) -> Self {
        self.place.field = Some(field.to_owned());
        self
    }
}

/// Refuses `field` unless `holds`.
pub fn require(holds: bool, field: &str, detail: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::invalid(field, detail))
    }
}

/// Refuses `field` unless its value lies in `range`, which NaN never does.
pub fn within<T: PartialOrd + Display>(
    field: &str,
    value: T,
    range: std::ops::RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::invalid(
        field,
        format!(
            "must be between {} and {}, not {value}",
            range.start(),
            range.end()
        ),
    ))
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ErrorLocation {
            file, line, field, ..
        } = &*self.place;
        let line = line.map(|line| format!("line {line}"));
        let place: Vec<&str> = [file, &line, field]
            .into_iter()
            .filter_map(Option::as_deref)
            .collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        if is_full_disk(&error) {
            Code::StorageFull.because("the disk has no space left")
        } else {
            Self::internal(error)
        }
    }
}

/// Whether `error`, or any of its causes, is a lack of disk space.
pub fn is_full_disk(error: &(dyn std::error::Error + 'static)) -> bool {
    use std::io::ErrorKind::{QuotaExceeded, StorageFull};
    std::iter::successors(Some(error), |error| error.source())
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|cause| matches!(cause.kind(), StorageFull | QuotaExceeded))
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}
