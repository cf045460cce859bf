//! The HTTP server, which joins all routes, adds the middleware, and serves them.

use std::io;
use std::sync::Arc;

use axum::http::Uri;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router, middleware};
use tokio::net::TcpListener;
use tower_http::catch_panic::CatchPanicLayer;
use utoipa_swagger_ui::SwaggerUi;

use super::access::{self, Reader};
use super::observe::observe;
use super::problem::Protocol;
use super::{
    App, Services, compression, dashboard, native_routes, spec, third_party_routes, to_openapi_3_0,
};
use crate::error::{Code, Error};
use crate::{limits, platform};

/// Serves until `services.stop` is cancelled, and then finishes the requests in flight.
pub(crate) async fn serve(listener: TcpListener, services: Services) -> io::Result<()> {
    let stopped = services.shutdown.clone().cancelled_owned();
    let router = router(Arc::new(services));
    // The spec is built with the routes and then dropped, and an idle server would keep its memory.
    mimalloc::collect(true);

    // Nagle's algorithm would delay small responses. A socket that refuses the option still works.
    let listener = listener.tap_io(|socket| {
        let _ = socket.set_nodelay(true);
        platform::close_if_unread(socket, limits::READ_STALL);
    });
    axum::serve(listener, router.into_make_service())
        .with_graceful_shutdown(stopped)
        .await
}

fn router(app: App) -> Router {
    let (mut router, _) = native_routes();
    for route in third_party_routes() {
        router = router.route(&route.path, route.router);
    }

    let catch_panics =
        CatchPanicLayer::custom(|_| Error::internal("a handler panicked").into_response());
    // The first is the outermost, so `observe` also sees what the others answer. Each call of `layer`
    // would box every route again, and a request clones all of its route's boxes.
    let layers = (
        middleware::from_fn_with_state(app.clone(), observe),
        catch_panics,
        access::csrf_layer(),
    );
    router
        .merge(pages())
        .fallback(unknown_path)
        .method_not_allowed_fallback(unknown_method)
        .layer(layers)
        .with_state(app)
}

/// The dashboard, the API explorer and the spec, none of which needs a key.
fn pages() -> Router<App> {
    // By default, Swagger UI sends the spec to a validator on the internet.
    let config = utoipa_swagger_ui::Config::from("/openapi.json").validator_url("none");
    let explorer = SwaggerUi::new("/docs").config(config);

    dashboard::routes()
        .merge(explorer)
        .route("/openapi.json", get(async || Json(spec())))
        .route(
            "/openapi-3.0.json",
            get(async || Json(to_openapi_3_0(&spec()))),
        )
        .layer(compression::compress_responses())
}

async fn unknown_path(_: Reader, uri: Uri) -> Error {
    let path = uri.path();
    match Protocol::from_path(path) {
        Protocol::Native => Code::NotFound.because("there is no such path; /docs lists them"),
        Protocol::Mlflow | Protocol::OpenInference => {
            Code::Unsupported.because(format!("Meltwatch does not support {path}"))
        }
    }
}

async fn unknown_method(_: Reader) -> Error {
    Code::MethodNotAllowed.because("the Allow header lists the methods of this path")
}
