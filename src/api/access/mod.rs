//! Authentication and authorization.
//!
//! Every request of every protocol passes [`Keyring::check_origin`]. Every handler then declares
//! who may call it, by taking one of the extractors in [`guards`].

mod guards;
mod keyring;
mod origin;
mod secret;

pub use self::guards::*;
pub use self::keyring::Keyring;
pub use self::origin::csrf_layer;
pub use self::secret::{PresentedSecret, SESSION_COOKIE, session_secret};
use crate::error::{Code, Error};

/// The error for a request without a valid key or session.
pub fn unauthorized() -> Error {
    Code::Unauthorized
        .because("send a valid API key as a Bearer token, or as the password of Basic credentials")
}
