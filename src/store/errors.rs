//! Turns database errors into the errors that clients see.

use std::fmt::Display;

use crate::error::{Code, Error};

/// Postgres's error codes, from the appendix "PostgreSQL Error Codes" of its manual.
mod sqlstate {
    pub const FOREIGN_KEY_VIOLATION: &str = "23503";
    pub const IDLE_IN_TRANSACTION_SESSION_TIMEOUT: &str = "25P03";
    pub const DISK_FULL: &str = "53100";

    /// The first two characters of a SQLSTATE are its class.
    pub fn class(code: &str) -> &str {
        code.get(..2).unwrap_or_default()
    }

    pub const CONNECTION_EXCEPTION: &str = "08";
    /// A value that its column cannot hold, such as text with a NUL.
    pub const DATA_EXCEPTION: &str = "22";
    /// A deadlock or a serialization failure.
    pub const TRANSACTION_ROLLBACK: &str = "40";
    pub const INSUFFICIENT_RESOURCES: &str = "53";
    /// A value that is too large to index, or too deeply nested.
    pub const PROGRAM_LIMIT_EXCEEDED: &str = "54";
    pub const OBJECT_NOT_IN_PREREQUISITE_STATE: &str = "55";
    /// A shutdown, or a cancelled query.
    pub const OPERATOR_INTERVENTION: &str = "57";
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let Some(database_error) = error.as_database_error() else {
            if is_connection_failure(&error) {
                return Code::Unavailable.because(error);
            }
            return Self::internal(error);
        };

        let code = database_error.code().unwrap_or_default();
        let message = database_error.message();
        match sqlstate::class(&code) {
            sqlstate::DATA_EXCEPTION => Code::InvalidRequest.because(message),
            sqlstate::PROGRAM_LIMIT_EXCEEDED => Code::TooLarge.because(message),
            _ if code == sqlstate::DISK_FULL => {
                Code::StorageFull.because("the database has no space left")
            }
            // A row that the request refers to was deleted while the request ran.
            _ if code == sqlstate::FOREIGN_KEY_VIOLATION => {
                Code::Conflict.because("something that this refers to no longer exists")
            }
            _ if is_transient(&code) => Code::Unavailable.because(error),
            _ => Self::internal(error),
        }
    }
}

fn is_connection_failure(error: &sqlx::Error) -> bool {
    matches!(
        error,
        sqlx::Error::Io(_)
            | sqlx::Error::PoolTimedOut
            | sqlx::Error::PoolClosed
            | sqlx::Error::Protocol(_)
    )
}

/// Whether a request that failed with this SQLSTATE may succeed if it is sent again.
fn is_transient(code: &str) -> bool {
    const TRANSIENT_CLASSES: [&str; 5] = [
        sqlstate::CONNECTION_EXCEPTION,
        sqlstate::TRANSACTION_ROLLBACK,
        sqlstate::INSUFFICIENT_RESOURCES,
        sqlstate::OBJECT_NOT_IN_PREREQUISITE_STATE,
        sqlstate::OPERATOR_INTERVENTION,
    ];
    TRANSIENT_CLASSES.contains(&sqlstate::class(code))
        || code == sqlstate::IDLE_IN_TRANSACTION_SESSION_TIMEOUT
}

/// The error for something that does not exist. `kind` is a noun, such as "dataset".
pub(super) fn missing(kind: &str, name: impl Display) -> Error {
    Code::NotFound.because(format!("there is no {kind} {name}"))
}

/// A function for `map_err` that reports a unique violation as `name` being taken. `kind` is a noun
/// with its article, such as "an experiment".
pub(super) fn taken(kind: &str, name: &str) -> impl FnOnce(sqlx::Error) -> Error {
    move |error| {
        let database_error = error.as_database_error();
        if database_error.is_some_and(|error| error.is_unique_violation()) {
            Code::NameTaken.because(format!("there is {kind} named {name} already"))
        } else {
            error.into()
        }
    }
}
