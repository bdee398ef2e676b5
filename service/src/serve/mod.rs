//! `legwork serve`: HTTP routes of one SQL call each. The service decides and stores nothing.

pub mod database;
pub mod gather;
pub mod guard;
mod input;
pub mod limits;
pub mod logging;
mod metrics;
pub mod polls;
pub mod problem;
mod program;
mod routes;
pub mod server;
mod sweeper;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;

use crate::seconds;
use database::{Database, Endpoint};
use gather::Gathering;
use limits::{Buffers, OpenRequests};
pub use program::Program;
pub use routes::operations;
use sweeper::Sweeper;

#[derive(clap::Args)]
#[group(id = "server")]
pub struct Args {
    /// The database, written as for psql. Its role needs legwork.grant_service(ROLE)
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: String,
    /// The address to answer on; port 0 picks a free one
    #[arg(long, env = "LEGWORK_LISTEN", default_value = "127.0.0.1:7420", value_name = "ADDRESS")]
    listen: String,
    /// A direct connection to the database, for LISTEN, if --database-url leads to a pooler
    #[arg(long, env = "LEGWORK_LISTEN_URL", hide_env_values = true, value_name = "URL")]
    listen_url: Option<String>,
    /// A PEM file of the authorities that may sign the database's certificate; turns TLS on
    #[arg(long, env = "LEGWORK_DATABASE_CA", value_name = "FILE")]
    database_ca: Option<PathBuf>,
    /// How long a runner may go without a heartbeat before it loses its job
    #[arg(long, env = "LEGWORK_LEASE", default_value = "60", value_parser = seconds::positive, value_name = "SECONDS")]
    lease: Duration,
    /// How many database connections serve requests. Two more are opened, for sweeps and LISTEN
    #[arg(long, env = "LEGWORK_POOL_SIZE", default_value = "16", value_name = "N")]
    pool_size: std::num::NonZeroU16,
    /// How long a request waits for a database connection or for buffer memory before it gets 503
    #[arg(long, env = "LEGWORK_POOL_TIMEOUT", default_value = "3", value_parser = seconds::positive, value_name = "SECONDS")]
    pool_timeout: Duration,
    /// How long one SQL call may take before it is cancelled and its request gets 503
    #[arg(long, env = "LEGWORK_CALL_TIMEOUT", default_value = "30", value_parser = seconds::positive, value_name = "SECONDS")]
    call_timeout: Duration,
    /// How long a client may take to send a request's headers, and again to send its body
    #[arg(long, env = "LEGWORK_READ_TIMEOUT", default_value = "30", value_parser = seconds::positive, value_name = "SECONDS")]
    read_timeout: Duration,
    /// How long a client may take to read an answer
    #[arg(long, env = "LEGWORK_WRITE_TIMEOUT", default_value = "30", value_parser = seconds::positive, value_name = "SECONDS")]
    write_timeout: Duration,
    /// How much memory the bodies and answers of all requests may take together
    #[arg(long, env = "LEGWORK_BUFFER_SIZE", default_value = "192", value_name = "MIB")]
    buffer_size: std::num::NonZeroU16,
    /// The most HTTP connections at once. Past that, a new one replaces the one idle for longest
    #[arg(long, env = "LEGWORK_MAX_CONNECTIONS", default_value = "11520", value_parser = clap::value_parser!(u32).range(16..), value_name = "N")]
    max_connections: u32,
    /// The most requests that one key may have open at once. Further requests get 429
    #[arg(long, env = "LEGWORK_MAX_REQUESTS_PER_KEY", default_value = "10000", value_name = "N")]
    max_requests_per_key: std::num::NonZeroUsize,
    /// How much to log: error, warn, info or debug. debug logs every request
    #[arg(long, env = "LEGWORK_LOG", default_value = "info", value_name = "LEVEL")]
    log: tracing::Level,
}

/// What all requests share.
pub struct App {
    program: Program,
    pub database: Arc<Database>,
    pub gathering: Gathering,
    pub sweeper: Arc<Sweeper>,
    pub waiters: Arc<polls::Waiters>,
    paces: polls::Paces,
    stopping: polls::Stopping,
    pub known_keys: guard::KnownKeys,
    open_requests: OpenRequests,
    pub buffers: Buffers,
    metrics: metrics::Metrics,
    pub lease: Duration,
    pub read_timeout: Duration,
}

type State = axum::extract::State<Arc<App>>;

/// A socket that is bound, and answers nothing yet.
pub struct Server {
    pub app: Arc<App>,
    listener: TcpListener,
    limits: server::Limits,
}

impl Server {
    pub async fn run(self, router: axum::Router) -> anyhow::Result<()> {
        server::run(self.listener, router, self.limits, &self.app.stopping).await
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let server = start(args, Program::Service).await?;
    let router = routes::router(&server.app)?;
    server.run(router).await
}

/// Checks the database, and starts all but the routes.
pub async fn start(args: Args, program: Program) -> anyhow::Result<Server> {
    logging::start(args.log);
    let pool_size = usize::from(args.pool_size.get());
    // Each connection of the pool may need a second, to cancel its call.
    let connections = server::allow_connections(args.max_connections as usize, 2 * pool_size + 32);
    let ca = args.database_ca.as_deref();
    let endpoint = Endpoint::parse(&args.database_url, ca).context("--database-url")?;
    let listen_endpoint =
        args.listen_url.map(|url| Endpoint::parse(&url, ca)).transpose().context("--listen-url")?;
    let database =
        Arc::new(Database::new(endpoint, pool_size, args.pool_timeout, args.call_timeout)?);
    database::check_extension(database.endpoint(), program).await?;
    let listener = TcpListener::bind(&args.listen)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    // Connections past the default backlog would wait a second each when a whole fleet comes back.
    rustix::net::listen(&listener, i32::MAX)?;

    let waiters = Arc::new(polls::Waiters::default());
    tokio::spawn(polls::dispatch(database.clone(), waiters.clone(), listen_endpoint));
    let app = Arc::new(App {
        program,
        gathering: Gathering::start(&database, args.lease, program),
        sweeper: Sweeper::start(database.clone(), args.lease),
        database,
        metrics: metrics::Metrics::new(waiters.wakeups.clone()),
        waiters,
        paces: polls::Paces::default(),
        stopping: polls::Stopping::default(),
        known_keys: guard::KnownKeys::default(),
        open_requests: OpenRequests::new(args.max_requests_per_key.get(), connections),
        buffers: Buffers::new(usize::from(args.buffer_size.get()) << 20, args.pool_timeout),
        lease: args.lease,
        read_timeout: args.read_timeout,
    });
    let (read_timeout, write_timeout) = (args.read_timeout, args.write_timeout);
    let limits = server::Limits { connections, read_timeout, write_timeout };
    Ok(Server { app, listener, limits })
}
