//! The role that each route needs.

use axum::http::Method;

use crate::store::keys::Role;

/// These tell nothing of what is stored.
const PUBLIC: [&str; 12] = [
    "/",
    "/assets/{*path}",
    "/docs",
    "/docs/",
    "/docs/{*rest}",
    "/openapi.json",
    "/openapi-3.0.json",
    "/healthz",
    "/readyz",
    "/v2/health/live",
    "/v2/health/ready",
    "/api/v1/session",
];

/// `None` for a route that needs no key. A route that no rule knows needs one.
pub fn required(method: &Method, route: &str) -> Option<Role> {
    let under = |roots: &[&str]| {
        route.strip_prefix("/api/v1/").is_some_and(|rest| roots.iter().any(|root| rest.starts_with(root)))
    };
    let last = route.rsplit('/').next().unwrap_or_default();
    Some(match () {
        () if PUBLIC.contains(&route) => return None,
        () if under(&["keys", "webhooks", "audit", "exports/audit"]) => Role::Admin,
        // MLflow and Triton read with POST too.
        () if method.is_safe() || matches!(last, "search" | "get-latest-versions" | "index") => Role::Read,
        () if route.contains("tag") => Role::Submit,
        () if method == Method::DELETE || matches!(last, "delete" | "restore" | "rename") => Role::Admin,
        () if route.contains("/alias") || under(&["processes"]) => Role::Admin,
        () => Role::Submit,
    })
}
