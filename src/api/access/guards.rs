//! Guards: the extractors by which a handler declares who may call it.
//!
//! Each handler takes a guard as its first argument. Registering a route requires [`Guarded`], so
//! a handler without a guard does not compile.

use axum::extract::FromRequestParts;
use axum::handler::Handler;
use axum::http::request::Parts;

use super::secret::PresentedSecret;
use super::unauthorized;
use crate::access::Permission;
use crate::api::App;
use crate::error::{Error, Result};
use crate::store::keys::Caller;

/// An extractor that refuses callers who lack a permission.
pub trait Guard {
    /// The permission that a caller needs, or `None` if no key is needed.
    const PERMISSION: Option<Permission>;
}

/// Lets every request pass. It is for routes that reveal no stored data.
pub struct Anybody;

impl Guard for Anybody {
    const PERMISSION: Option<Permission> = None;
}

impl FromRequestParts<App> for Anybody {
    type Rejection = Error;

    async fn from_request_parts(_: &mut Parts, _: &App) -> Result<Self> {
        Ok(Self)
    }
}

/// Identifies the caller, and checks that it has `permission`. The caller is also stored in the
/// request's extensions, where later extractors find it.
async fn authorize(parts: &mut Parts, app: &App, permission: Permission) -> Result<Caller> {
    let pass = PresentedSecret::from_headers(&parts.headers);
    let Some(caller) = app.keyring.identify(&pass).await? else {
        return Err(unauthorized());
    };
    caller.require(permission)?;
    parts.extensions.insert(caller.clone());
    Ok(caller)
}

/// Defines a guard for each row of the form `Guard: Permission;`.
macro_rules! guards {
    ($($guard:ident: $permission:ident;)*) => {$(
        #[doc = concat!("A caller who has [`Permission::", stringify!($permission), "`].")]
        #[allow(dead_code, reason = "not every guard has a handler that asks who called")]
        pub struct $guard(pub Caller);

        impl Guard for $guard {
            const PERMISSION: Option<Permission> = Some(Permission::$permission);
        }

        impl FromRequestParts<App> for $guard {
            type Rejection = Error;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
                authorize(parts, app, Permission::$permission).await.map(Self)
            }
        }
    )*};
}

guards! {
    Reader: Read;
    Writer: Write;
    Ingester: Ingest;
    Labeller: Label;
    Reviewer: Review;
    Trainer: Train;
    Admin: Admin;
}

/// The argument types of a handler whose first argument is a guard.
///
/// axum's [`Handler`] lists them as a tuple, which begins with a marker type of axum's own.
pub trait Guarded {
    type Guard: Guard;
}

/// Implements [`Guarded`] for handlers that have the given arguments after their guard.
macro_rules! impl_guarded {
    ($($other:ident),*) => {
        impl<Marker, First: Guard, $($other),*> Guarded for (Marker, First, $($other),*) {
            type Guard = First;
        }
    };
}

impl_guarded!();
impl_guarded!(A);
impl_guarded!(A, B);
impl_guarded!(A, B, C);
impl_guarded!(A, B, C, D);
impl_guarded!(A, B, C, D, E);

/// The permission that a handler's guard requires.
pub fn permission_of<Arguments: Guarded>(_: &impl Handler<Arguments, App>) -> Option<Permission> {
    Arguments::Guard::PERMISSION
}
