//! The HTTP interface. No other module uses axum.
//!
//! A handler reads its request, calls a lower layer, and shapes the response. Each of Meltwatch's
//! own routes is registered together with its part of the OpenAPI spec. `mlflow` and `oip`
//! implement third-party protocols, over the same store and the same loaded models.

/// Makes the routes of some handlers, each with its part of the spec.
macro_rules! routes {
    ($($handler:ident),* $(,)?) => {
        $crate::api::Routes::new()$(.routes($crate::api::spec::add_errors_and_security(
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
mod server;
mod spec;
mod v1;

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter};
use tokio_util::sync::CancellationToken;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use self::access::Guarded;
pub use self::access::Keyring;
use self::mlflow::PointWriter;
pub use self::problem::Problem;
pub(crate) use self::server::serve;
pub use self::spec::to_openapi_3_0;
pub use self::v1::keys::CreatedKey;
pub use self::v1::models::ModelDetail;
use crate::jobs::webhooks::WebhookDispatcher;
use crate::monitor::live::StreamCache;
use crate::monitor::verdicts::VerdictService;
use crate::serving::{Batcher, ModelCache, Runtime};
use crate::store::Store;
use crate::store::events::Feed;

/// The state that all handlers share.
pub struct Services {
    store: Store,
    keyring: Arc<Keyring>,
    webhooks: Arc<WebhookDispatcher>,
    models: Arc<ModelCache>,
    verdicts: VerdictService,
    streams: StreamCache,
    /// The queue of metric points that MLflow clients log one at a time.
    metric_writer: Batcher<PointWriter>,
    events: Feed,
    /// Cancelled when the server begins its graceful shutdown.
    shutdown: CancellationToken,
}

impl Services {
    /// Starts the background tasks. Returns once every champion is loaded and warmed up.
    pub async fn start(
        store: Store,
        runtime: Runtime,
        keyring: Arc<Keyring>,
        webhooks: Arc<WebhookDispatcher>,
        stop: CancellationToken,
    ) -> Self {
        Self {
            models: ModelCache::start(store.clone(), runtime).await,
            verdicts: VerdictService::new(store.clone()),
            streams: StreamCache::default(),
            metric_writer: PointWriter::spawn(store.clone()),
            events: Feed::start(store.db.clone()),
            store,
            keyring,
            webhooks,
            shutdown: stop,
        }
    }
}

/// The state of axum's router.
type App = Arc<Services>;
/// Some of Meltwatch's own routes, with their parts of the spec.
type Routes = OpenApiRouter<App>;

/// Meltwatch's own routes, and the spec that describes them.
fn native_routes() -> (Router<App>, OpenApi) {
    let (router, mut spec) = Routes::with_openapi(spec::without_paths())
        .nest("/api/v1", v1::routes())
        .merge(probes::routes())
        .split_for_parts();
    spec::add_security_schemes(&mut spec);
    spec::remove_wildcards(&mut spec);
    (router, spec)
}

/// The OpenAPI 3.1 spec of Meltwatch's own routes.
pub fn spec() -> OpenApi {
    let (_, spec) = native_routes();
    spec
}

/// A route of a third-party protocol. The spec leaves these out.
struct ThirdPartyRoute {
    method: Method,
    path: String,
    router: MethodRouter<App>,
}

impl ThirdPartyRoute {
    /// The [`Guarded`] bound makes a handler without a guard fail to compile.
    fn new<Arguments: Guarded + 'static>(
        method: Method,
        path: impl Into<String>,
        handler: impl Handler<Arguments, App>,
    ) -> Self {
        let filter =
            MethodFilter::try_from(method.clone()).expect("routes use the standard methods");
        Self {
            method,
            path: path.into(),
            router: axum::routing::on(filter, handler),
        }
    }

    /// This route, with compressed requests and responses.
    fn with_compression(self) -> Self {
        Self {
            router: compression::in_both_directions(self.router),
            ..self
        }
    }
}

fn third_party_routes() -> impl Iterator<Item = ThirdPartyRoute> {
    mlflow::routes().into_iter().chain(oip::routes())
}

/// The method and path of each route of a third-party protocol.
pub fn third_party_operations() -> Vec<(String, String)> {
    third_party_routes()
        .map(|route| (route.method.to_string(), route.path))
        .collect()
}
