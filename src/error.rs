//! The one error type, and the table of its codes.
//!
//! An [`Error`] is plain data: it is stored with a failed job, and sent to clients as a problem
//! document (RFC 9457). It knows its HTTP status as a number, and nothing else of HTTP.

use std::fmt::{self, Display};
use std::io;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Defines [`Code`] from a table whose rows are `Name = HTTP status, "title";`.
macro_rules! codes {
    ($($code:ident = $status:literal, $title:literal;)*) => {
        /// What went wrong, in a word that programs can rely on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[derive(Serialize, Deserialize, ToSchema, strum::Display)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum Code {
            $($code),*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code),*];

            /// The HTTP status of an answer with this code.
            pub fn status(self) -> u16 {
                match self {
                    $(Self::$code => $status),*
                }
            }

            /// A sentence that fits every error with this code.
            pub fn title(self) -> &'static str {
                match self {
                    $(Self::$code => $title),*
                }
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
    /// An error with this code. `detail` tells the user what is wrong in this case.
    pub fn because(self, detail: impl Display) -> Error {
        Error {
            code: self,
            detail: detail.to_string(),
            place: Box::default(),
        }
    }
}

/// What went wrong, and where.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Failure)]
pub struct Error {
    pub code: Code,
    pub detail: String,
    // The box keeps every `Result` small.
    #[serde(flatten)]
    pub place: Box<ErrorLocation>,
}

/// The place in the input that an error concerns, or the place from which to continue.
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
    /// The offset at which the stream's next chunk must start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_offset: Option<u64>,
    /// The id of the last event that has expired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continue_after: Option<i64>,
}

impl Error {
    /// A failure of the server, which is not the client's fault.
    pub fn internal(cause: impl Display) -> Self {
        Code::Internal.because(cause)
    }

    /// Refuses the value of a request's `field`.
    pub fn invalid(field: &str, detail: impl Display) -> Self {
        Code::InvalidRequest.because(detail).in_field(field)
    }

    /// Names the file at fault, unless the error already names one.
    pub fn in_file(mut self, file: &str) -> Self {
        self.place.file.get_or_insert_with(|| file.to_owned());
        self
    }

    /// Names the line at fault, counted from 1.
    pub fn at_line(mut self, line: u64) -> Self {
        self.place.line = Some(line);
        self
    }

    /// Tells the client the offset at which its stream continues.
    pub fn at_offset(mut self, expected: u64) -> Self {
        self.place.expected_offset = Some(expected);
        self
    }

    /// Tells the client the event after which it can continue to read.
    pub fn after_event(mut self, id: i64) -> Self {
        self.place.continue_after = Some(id);
        self
    }

    /// Names the field at fault, in place of any that the error already names.
    pub fn in_field(mut self, field: &str) -> Self {
        self.place.field = Some(field.to_owned());
        self
    }
}

/// Prints as `file, line 3, field: detail`, with only those places that are known.
impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let location = &self.place;
        let line = location.line.map(|line| format!("line {line}"));
        let places = [
            location.file.as_deref(),
            line.as_deref(),
            location.field.as_deref(),
        ];
        let known_places: Vec<&str> = places.into_iter().flatten().collect();

        if !known_places.is_empty() {
            write!(f, "{}: ", known_places.join(", "))?;
        }
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if is_full_disk(&error) {
            Code::StorageFull.because("the disk has no space left")
        } else {
            Self::internal(error)
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}

/// Whether `error`, or any of its causes, is a lack of disk space.
pub fn is_full_disk(error: &(dyn std::error::Error + 'static)) -> bool {
    use io::ErrorKind::{QuotaExceeded, StorageFull};

    std::iter::successors(Some(error), |error| error.source())
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| matches!(cause.kind(), StorageFull | QuotaExceeded))
}

/// Refuses a request's `field` with `detail`, unless `condition` is true.
pub fn require(condition: bool, field: &str, detail: &str) -> Result<()> {
    if condition {
        return Ok(());
    }
    Err(Error::invalid(field, detail))
}

/// Refuses a request's `field` unless its value lies in `range`. NaN is always refused.
pub fn within<T: PartialOrd + Display>(
    field: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let (min, max) = range.into_inner();
    let detail = format!("must be between {min} and {max}, not {value}");
    Err(Error::invalid(field, detail))
}
