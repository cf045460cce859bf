//! What this process counts, for Prometheus.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, String); N];
type Histograms<const N: usize> = Family<Labels<N>, Histogram, fn() -> Histogram>;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

pub struct Metrics {
    registry: Registry,
    pub requests: Histograms<3>,
    pub queue_wait: Histograms<1>,
    pub batch_time: Histograms<1>,
    pub batch_size: Histograms<1>,
    pub verdicts: Family<Labels<2>, Counter>,
    pub layers: Family<Labels<2>, Counter>,
    pub stream_problems: Family<Labels<1>, Counter>,
}

impl Metrics {
    fn new() -> Self {
        let seconds = || Histogram::new(exponential_buckets(1e-4, 2.5, 13));
        let mut metrics = Self {
            registry: Registry::with_prefix("meltwatch"),
            requests: Family::new_with_constructor(seconds),
            queue_wait: Family::new_with_constructor(seconds),
            batch_time: Family::new_with_constructor(seconds),
            batch_size: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(1.0, 2.0, 9))
            }),
            verdicts: Family::default(),
            layers: Family::default(),
            stream_problems: Family::default(),
        };
        let registry = &mut metrics.registry;
        registry.register(
            "http_request_seconds",
            "Time to answer, by method, route and status",
            metrics.requests.clone(),
        );
        registry.register(
            "queue_wait_seconds",
            "Wait of a batch's oldest item, by queue",
            metrics.queue_wait.clone(),
        );
        registry.register(
            "batch_seconds",
            "Time to run a batch, by queue",
            metrics.batch_time.clone(),
        );
        registry.register(
            "batch_items",
            "Items in a batch, by queue",
            metrics.batch_size.clone(),
        );
        registry.register(
            "verdicts",
            "Committed verdicts, by process and label",
            metrics.verdicts.clone(),
        );
        registry.register(
            "layers",
            "Ended live layers, by process and what monitored them",
            metrics.layers.clone(),
        );
        registry.register(
            "stream_problems",
            "Files and rows that could not be monitored, by process",
            metrics.stream_problems.clone(),
        );
        metrics
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
