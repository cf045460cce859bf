//! The HTTP interface. The only user of axum.
//!
//! A handler reads its request, calls one thing below, and shapes the answer. Each route of our own
//! is registered together with its part of the OpenAPI spec. `mlflow` and `oip` speak other
//! people's protocols, over the same store and the same loaded models.

/// The routes of some handlers, with their parts of the spec.
macro_rules! routes {
    ($($handler:ident),* $(,)?) => {
        $crate::api::Routes::new()$(.routes($crate::api::spec::describe(
            utoipa_axum::routes!($handler),
            $crate::api::access::permission_of(&$handler),
        )))*
    };
}

mod access;
mod compression;
mod dashboard;
mod extract;
mod idempotency;
mod mlflow;
mod observe;
mod oip;
mod probes;
mod problem;
mod spec;
mod v1;

use std::sync::Arc;

use axum::http::Method;
use axum::routing::MethodRouter;
use axum::{Router, middleware};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower_http::catch_panic::CatchPanicLayer;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::SwaggerUi;

pub use self::access::Keyring;
use self::access::{Guarded, Reader};
pub use self::problem::Problem;
pub use self::spec::as_3_0;
pub use self::v1::keys::CreatedKey;
pub use self::v1::models::ModelDetail;
use crate::error::{Code, Error};
use crate::jobs::webhooks::WebhookDispatcher;
use crate::monitor::verdicts::VerdictService;
use crate::serving::{Batcher, ModelCache, Runtime};
use crate::store::Store;
use crate::store::events::Feed;

pub struct Services {
    store: Store,
    keyring: Arc<Keyring>,
    courier: Arc<WebhookDispatcher>,
    models: Arc<ModelCache>,
    verdicts: VerdictService,
    points: Batcher<mlflow::LogPoints>,
    events: Feed,
    /// Cancelled when the server begins to drain.
    stop: CancellationToken,
}

impl Services {
    /// Returns once every champion is warm.
    pub async fn start(
        store: Store,
        runtime: Runtime,
        keyring: Arc<Keyring>,
        courier: Arc<WebhookDispatcher>,
        stop: CancellationToken,
    ) -> Self {
        Self {
            models: ModelCache::start(store.clone(), runtime).await,
            verdicts: VerdictService::new(store.clone()),
            points: Batcher::spawn("points", 4096, 1024, [mlflow::LogPoints(store.clone())]),
            events: Feed::start(store.db.clone()),
            store,
            keyring,
            courier,
            stop,
        }
    }
}

type App = Arc<Services>;
type Routes = OpenApiRouter<App>;

/// A route of another protocol, which the spec leaves out.
struct Route(Method, String, MethodRouter<App>);

impl Route {
    fn new<T: Guarded + 'static>(
        method: Method,
        path: impl Into<String>,
        handler: impl axum::handler::Handler<T, App>,
    ) -> Self {
        let filter = method
            .clone()
            .try_into()
            .expect("routes use the standard methods");
        Self(method, path.into(), axum::routing::on(filter, handler))
    }

    /// This route, with compressed requests and responses.
    fn with_compression(self) -> Self {
        let Self(method, path, router) = self;
        Self(method, path, compression::in_both_directions(router))
    }
}

fn other_routes() -> impl Iterator<Item = Route> {
    mlflow::routes().into_iter().chain(oip::routes())
}

/// The method and path of each route that the spec leaves out.
pub fn other_operations() -> Vec<(String, String)> {
    other_routes()
        .map(|Route(method, path, _)| (method.to_string(), path))
        .collect()
}

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Meltwatch",
        license(name = "MIT OR Apache-2.0", identifier = "MIT OR Apache-2.0")
    ),
    components(schemas(
        Problem,
        crate::jobs::import_frames::FrameImportReport,
        crate::jobs::import_emission::EmissionImportReport,
        crate::jobs::evaluate::ModelEvaluation,
        crate::jobs::solve::SolverReport,
        crate::emission::train::EmissionConfig,
        crate::porosity::train::PorosityConfig,
        crate::formats::report::Report,
        crate::formats::records::RecordFormat,
    ))
)]
struct Spec;

fn routes() -> (Router<App>, utoipa::openapi::OpenApi) {
    let (router, mut spec) = Routes::with_openapi(Spec::openapi())
        .nest("/api/v1", v1::routes())
        .merge(probes::routes())
        .split_for_parts();
    spec::add_security_schemes(&mut spec);
    (router, spec)
}

pub fn spec() -> utoipa::openapi::OpenApi {
    routes().1
}

/// Serves until `services.stop`, and then until the requests in flight are answered.
pub async fn serve(listener: TcpListener, services: Services) -> std::io::Result<()> {
    use axum::Json;
    use axum::routing::get;

    let (stopped, app) = (services.stop.clone().cancelled_owned(), Arc::new(services));
    // The explorer would otherwise send the spec to a validator on the internet.
    let explorer = SwaggerUi::new("/docs")
        .config(utoipa_swagger_ui::Config::from("/openapi.json").validator_url("none"));
    let pages = dashboard::routes()
        .merge(explorer)
        .route("/openapi.json", get(async || Json(spec())))
        .route("/openapi-3.0.json", get(async || Json(as_3_0(&spec()))))
        .layer(compression::compress_responses());
    let router = other_routes()
        .fold(routes().0, |router, Route(_, path, handler)| {
            router.route(&path, handler)
        })
        .merge(pages)
        .fallback(
            async |_: Reader, uri: axum::http::Uri| match problem::Dialect::of(uri.path()) {
                problem::Dialect::Own => {
                    Code::NotFound.because("there is no such path; /docs lists them")
                }
                _ => {
                    Code::Unsupported.because(format!("Meltwatch does not support {}", uri.path()))
                }
            },
        )
        .method_not_allowed_fallback(async |_: Reader| {
            Code::MethodNotAllowed.because("the Allow header lists the methods of this path")
        })
        .layer(access::csrf_layer())
        .layer(CatchPanicLayer::custom(|_| {
            axum::response::IntoResponse::into_response(Error::internal("a handler panicked"))
        }))
        .layer(middleware::from_fn_with_state(
            app.clone(),
            observe::observe,
        ))
        .with_state(app);
    let listener =
        axum::serve::ListenerExt::tap_io(listener, |socket| drop(socket.set_nodelay(true)));
    axum::serve(listener, router.into_make_service())
        .with_graceful_shutdown(stopped)
        .await
}
