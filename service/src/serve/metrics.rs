//! Prometheus metrics: this copy's own, and the queue's, read from the database at each scrape.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Instant;

use axum::body::Bytes;
use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::Counter;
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
    let (rows, mut families) = (queue.unwrap_or_default(), Families::new());
    for row in &rows {
        let (series, value): (&str, Option<f64>) = (row.try_get(0)?, row.try_get(1)?);
        let name = series.split_once('{').map_or(series, |(name, _)| name);
        families.entry(name).or_default().push((series, value.unwrap_or_default()));
    }
    encode([&app.metrics.registry, &sampled], &families)
        .map_err(|error| Problem::internal(error.to_string()))
}

/// The rows of `legwork.metrics()` by name. A row's series is that name, then any labels, already escaped.
type Families<'a> = BTreeMap<&'a str, Vec<(&'a str, f64)>>;

fn encode(registries: [&Registry; 2], families: &Families) -> Result<String, fmt::Error> {
    let mut text = String::new();
    for registry in registries {
        encode_registry(&mut text, registry)?;
    }
    for (&name, rows) in families {
        let (name, kind) =
            name.strip_suffix("_total").map_or((name, "gauge"), |it| (it, "counter"));
        text += &format!(
            "# HELP legwork_{name} From legwork.metrics(), and so the same in every copy.\n"
        );
        text += &format!("# TYPE legwork_{name} {kind}\n");
        text.extend(rows.iter().map(|(series, value)| format!("legwork_{series} {value:?}\n")));
    }
    encode_eof(&mut text)?;
    Ok(text)
}
