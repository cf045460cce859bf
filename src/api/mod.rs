//! The HTTP interface. The only user of axum.
//!
//! A handler reads its request, calls one thing below, and shapes the answer. Each route is
//! registered together with its part of the OpenAPI spec.

mod extract;
mod guard;
mod observe;
mod probes;
mod problem;
mod v1;

use std::sync::Arc;

use axum::{Router, middleware};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower_http::catch_panic::CatchPanicLayer;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::SwaggerUi;

pub use self::problem::Problem;
pub use self::v1::models::ModelDetail;
use crate::error::{Code, Error};
use crate::monitor::verdicts::Verdicts;
use crate::serving::{Models, Runtime};
use crate::store::Store;
use crate::store::events::Feed;

pub struct Services {
    store: Store,
    models: Arc<Models>,
    verdicts: Verdicts,
    events: Feed,
    /// Cancelled when the server begins to drain.
    stop: CancellationToken,
}

impl Services {
    /// Returns once every champion is warm.
    pub async fn start(store: Store, runtime: Runtime, stop: CancellationToken) -> Self {
        let models = Models::start(store.clone(), runtime).await;
        Self {
            models,
            verdicts: Verdicts::new(store.clone()),
            events: Feed::start(store.db.clone()),
            store,
            stop,
        }
    }
}

type App = Arc<Services>;
type Routes = OpenApiRouter<App>;

#[derive(OpenApi)]
#[openapi(
    info(title = "Meltwatch", license(name = "MIT OR Apache-2.0", identifier = "MIT OR Apache-2.0")),
    components(schemas(
        Problem,
        crate::jobs::import_frames::FrameImportReport,
        crate::jobs::import_emission::EmissionImportReport,
        crate::jobs::train_emission::Evaluation,
        crate::jobs::solve::SolverReport,
        crate::emission::train::EmissionConfig,
        crate::porosity::train::PorosityConfig,
        crate::formats::report::Report,
    ))
)]
struct Spec;

fn routes() -> (Router<App>, utoipa::openapi::OpenApi) {
    let (router, mut spec) = Routes::with_openapi(Spec::openapi())
        .nest("/api/v1", v1::routes())
        .merge(probes::routes())
        .split_for_parts();
    problem::document(&mut spec);
    (router, spec)
}

pub fn spec() -> utoipa::openapi::OpenApi {
    routes().1
}

/// Serves until `services.stop`, and then until the requests in flight are answered.
pub async fn serve(listener: TcpListener, services: Services) -> std::io::Result<()> {
    let (router, spec) = routes();
    let stop = services.stop.clone().cancelled_owned();
    // The explorer would otherwise send the spec to a validator on the internet.
    let explorer = SwaggerUi::new("/docs")
        .url("/openapi.json", spec)
        .config(utoipa_swagger_ui::Config::default().validator_url("none"));
    let router = router
        .merge(explorer)
        .route("/", axum::routing::get(async || axum::response::Redirect::temporary("/docs/")))
        .fallback(async || Code::NotFound.because("there is no such path; /docs lists them"))
        .method_not_allowed_fallback(async || {
            Code::MethodNotAllowed.because("the Allow header lists the methods of this path")
        })
        .layer(CatchPanicLayer::custom(|_| {
            axum::response::IntoResponse::into_response(Error::internal("a handler panicked"))
        }))
        .layer(middleware::from_fn(observe::observe))
        .with_state(Arc::new(services));
    let listener = axum::serve::ListenerExt::tap_io(listener, |socket| drop(socket.set_nodelay(true)));
    axum::serve(listener, router.into_make_service()).with_graceful_shutdown(stop).await
}
