//! Prometheus metrics: this copy's own, and the queue's, read from the database at each scrape.

use std::fmt;
use std::time::Instant;

use axum::body::Bytes;
use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::App;
use super::limits::{Caller, Rank};
use super::problem::Problem;

#[derive(Clone, Debug, Hash, PartialEq, Eq, prometheus_client::encoding::EncodeLabelSet)]
struct RequestLabels {
    route: String,
    status: u16,
}

pub struct Metrics {
    pub claim_seconds: Histogram,
    pub job_wait_seconds: Histogram,
    requests: Family<RequestLabels, Counter>,
    registry: Registry,
    /// When it began, and its text. Scrapes need no key, so all that wait share the next one.
    last_scrape: tokio::sync::Mutex<Option<(Instant, Bytes)>>,
}

impl Metrics {
    pub fn new(wakeups: Counter) -> Self {
        let claim_seconds = Histogram::new(exponential_buckets(0.00025, 2.0, 15));
        let job_wait_seconds = Histogram::new(exponential_buckets(0.01, 3.0, 14));
        let requests = Family::default();
        let mut registry = Registry::with_prefix("legwork");
        registry.register("claim_seconds", "Time of one claim call", claim_seconds.clone());
        registry.register(
            "job_wait_seconds",
            "Time from queued to claimed",
            job_wait_seconds.clone(),
        );
        registry.register("wakeups", "Parked runners woken to claim", wakeups);
        registry.register("http_requests", "Requests answered", requests.clone());
        Self { claim_seconds, job_wait_seconds, requests, registry, last_scrape: None.into() }
    }

    pub fn count_request(&self, route: &str, status: u16) {
        self.requests.get_or_create(&RequestLabels { route: route.to_owned(), status }).inc();
    }
}

pub async fn scrape(app: &App) -> Result<Bytes, Problem> {
    let asked = Instant::now();
    let mut last_scrape = app.metrics.last_scrape.lock().await;
    if let Some((_, text)) = last_scrape.as_ref().filter(|(began, _)| *began > asked) {
        return Ok(text.clone());
    }
    let (began, text) = (Instant::now(), Bytes::from(sample(app).await?));
    *last_scrape = Some((began, text.clone()));
    Ok(text)
}

async fn sample(app: &App) -> Result<String, Problem> {
    let (pool, caller) = (app.database.pool_status(), Caller::task(Rank::Runner, "metrics"));
    let queue = app.database.rows(&caller, "SELECT name, value FROM legwork.metrics()", &[]).await;

    let mut sampled = Registry::with_prefix("legwork");
    for (name, help, value) in [
        ("database_up", "Whether the database answered this scrape", usize::from(queue.is_ok())),
        ("pool_size", "The most connections that the pool opens", pool.size),
        ("pool_in_use", "Connections that are in a call", pool.in_use),
        ("pool_waiting", "Requests that wait for a connection", pool.waiting),
        ("runners_parked", "Claims that wait for a job", app.waiters.count()),
        ("buffered_bytes", "Room taken by bodies and answers", app.buffers.bytes_in_use()),
        ("sweeping_paused", "Whether this copy holds off sweeping", app.sweeper.is_paused().into()),
    ] {
        sampled.register(name, help, ConstGauge::new(value as f64));
    }
    for row in queue.unwrap_or_default() {
        let (name, value): (&str, Option<f64>) = (row.try_get(0)?, row.try_get(1)?);
        let (value, help) =
            (value.unwrap_or_default(), "From legwork.metrics(), and so the same in every copy");
        match name.strip_suffix("_total") {
            Some(name) => sampled.register(name, help, ConstCounter::new(value)),
            None => sampled.register(name, help, ConstGauge::new(value)),
        }
    }
    encode([&app.metrics.registry, &sampled]).map_err(|error| Problem::internal(error.to_string()))
}

fn encode(registries: [&Registry; 2]) -> Result<String, fmt::Error> {
    let mut text = String::new();
    for registry in registries {
        encode_registry(&mut text, registry)?;
    }
    encode_eof(&mut text)?;
    Ok(text)
}
