//! The extractors by which a handler says who may call it.
//!
//! Each handler takes one as its first argument. A route cannot be registered otherwise, since that asks for
//! [`permission_of`] its handler.

use axum::extract::FromRequestParts;
use axum::handler::Handler;
use axum::http::request::Parts;

use super::{Pass, unauthorized};
use crate::access::Permission;
use crate::api::App;
use crate::error::{Error, Result};
use crate::store::keys::Caller;

pub trait Guard {
    /// `None` if no key is needed.
    const PERMISSION: Option<Permission>;
}

/// For what tells nothing of the store.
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

/// Refuses the request, or returns its caller and leaves a copy in it for later extractors.
async fn admit(parts: &mut Parts, app: &App, permission: Permission) -> Result<Caller> {
    let caller = app
        .keyring
        .identify(&Pass::in_headers(&parts.headers))
        .await?
        .ok_or_else(unauthorized)?;
    caller.require(permission)?;
    parts.extensions.insert(caller.clone());
    Ok(caller)
}

macro_rules! guards {
    ($($guard:ident: $permission:ident;)*) => {$(
        #[allow(dead_code, reason = "not every guard has a handler that asks who called")]
        pub struct $guard(pub Caller);

        impl Guard for $guard {
            const PERMISSION: Option<Permission> = Some(Permission::$permission);
        }

        impl FromRequestParts<App> for $guard {
            type Rejection = Error;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
                admit(parts, app, Permission::$permission).await.map(Self)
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

/// A handler's arguments, as axum's [`Handler`] lists them after a marker of its own, if the first is a guard.
pub trait Guarded {
    type Guard: Guard;
}

macro_rules! guarded {
    ($(($($other:ident),*))*) => {$(
        impl<Marker, First: Guard, $($other),*> Guarded for (Marker, First, $($other),*) {
            type Guard = First;
        }
    )*};
}

guarded!(()(A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E));

pub fn permission_of<Arguments: Guarded>(_: &impl Handler<Arguments, App>) -> Option<Permission> {
    Arguments::Guard::PERMISSION
}
