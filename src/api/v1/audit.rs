//! The audit log, which records who changed what.

use axum::Json;
use axum::extract::State;

use crate::api::access::Admin;
use crate::api::extract::Queries;
use crate::api::{App, Routes};
use crate::error::Result;
use crate::store::audit::{self, AuditEntry, AuditFilter};
use crate::store::{Page, Paging};

pub fn routes() -> Routes {
    routes![list_audit]
}

/// List promotions, deletions, label changes, dispositions and changes of access, the newest first.
#[utoipa::path(
    get,
    path = "/audit",
    tag = "access",
    params(AuditFilter, Paging),
    responses((status = OK, description = "A page", body = Page<AuditEntry>)),
)]
async fn list_audit(
    _: Admin,
    State(app): State<App>,
    Queries((filter, paging)): Queries<(AuditFilter, Paging)>,
) -> Result<Json<Page<AuditEntry>>> {
    let page = audit::list(&app.store.db, &filter, &paging).await?;
    Ok(Json(page))
}
