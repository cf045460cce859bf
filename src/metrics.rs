//! The Prometheus metrics that this process keeps in memory.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

/// The names and values of a series' `N` labels.
type Labels<const N: usize> = [(&'static str, String); N];
type Counters<const N: usize> = Family<Labels<N>, Counter>;
type Histograms<const N: usize> = Family<Labels<N>, Histogram, fn() -> Histogram>;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

/// The help texts in [`Metrics::new`] say what each metric measures and which labels it has.
pub struct Metrics {
    pub requests: Histograms<3>,
    pub queue_wait: Histograms<1>,
    pub batch_time: Histograms<1>,
    pub batch_size: Histograms<1>,
    pub verdicts: Counters<2>,
    pub layers: Counters<2>,
    pub stream_problems: Counters<1>,
    registry: Registry,
}

impl Metrics {
    fn new() -> Self {
        let mut registry = Registry::with_prefix("meltwatch");
        Self {
            requests: register(
                &mut registry,
                "http_request_seconds",
                "Time to answer, by method, route and status",
                Histograms::new_with_constructor(duration_histogram),
            ),
            queue_wait: register(
                &mut registry,
                "queue_wait_seconds",
                "Wait of a batch's oldest item, by queue",
                Histograms::new_with_constructor(duration_histogram),
            ),
            batch_time: register(
                &mut registry,
                "batch_seconds",
                "Time to run a batch, by queue",
                Histograms::new_with_constructor(duration_histogram),
            ),
            batch_size: register(
                &mut registry,
                "batch_items",
                "Items in a batch, by queue",
                Histograms::new_with_constructor(size_histogram),
            ),
            verdicts: register(
                &mut registry,
                "verdicts",
                "Committed verdicts, by process and label",
                Counters::default(),
            ),
            layers: register(
                &mut registry,
                "layers",
                "Ended live layers, by process and what monitored them",
                Counters::default(),
            ),
            stream_problems: register(
                &mut registry,
                "stream_problems",
                "Files and rows that could not be monitored, by process",
                Counters::default(),
            ),
            registry,
        }
    }

    /// All metrics, in the OpenMetrics text format.
    pub fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}

/// Registers `metric`, and returns a handle that shares its values.
fn register<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// Buckets from 0.1 ms to about 6 s.
fn duration_histogram() -> Histogram {
    Histogram::new(exponential_buckets(1e-4, 2.5, 13))
}

/// Buckets for the powers of two from 1 to 256.
fn size_histogram() -> Histogram {
    Histogram::new(exponential_buckets(1.0, 2.0, 9))
}
