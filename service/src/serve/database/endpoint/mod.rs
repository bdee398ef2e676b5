//! Where the database is, and how to find the one of its hosts that takes writes.

mod passfile;
mod settings;
mod tls;

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use tokio::time::timeout;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use super::{Connection, Failure};
use settings::Settings;
use tls::Tls;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

pub struct Endpoint {
    /// All but the host, its password and the TLS mode.
    config: Config,
    hosts: Vec<Host>,
    shuffled: bool,
    /// It is tried first, so that a frozen host delays one connection and not each.
    last_good_host: AtomicUsize,
    passfile: Option<PathBuf>,
    connect_timeout: Duration,
    tls: Tls,
}

struct Host {
    /// A name, an address, or the folder of a socket.
    name: String,
    address: Option<IpAddr>,
    port: u16,
}

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Writable,
    Any,
}

impl Endpoint {
    pub fn parse(text: &str, ca: Option<&Path>) -> anyhow::Result<Self> {
        let settings = Settings::read(text)?;
        if !matches!(
            settings.get("target_session_attrs"),
            None | Some("any" | "read-write" | "primary")
        ) {
            let expected = "primary, read-write or any, since the service writes";
            return Err(settings.wrong("target_session_attrs", expected));
        }
        let shuffled = match settings.get("load_balance_hosts") {
            None | Some("disable") => false,
            Some("random") => true,
            _ => return Err(settings.wrong("load_balance_hosts", "disable or random")),
        };
        let connect_timeout = match settings.get("connect_timeout").map(|s| s.trim().parse::<i32>())
        {
            None => CONNECT_TIMEOUT,
            Some(Ok(..=0)) => Duration::MAX,
            Some(Ok(seconds)) => Duration::from_secs(seconds.unsigned_abs().into()),
            Some(Err(_)) => return Err(settings.wrong("connect_timeout", "whole seconds")),
        };
        Ok(Self {
            config: config(&settings)?,
            hosts: hosts(&settings)?,
            shuffled,
            last_good_host: AtomicUsize::new(0),
            passfile: settings.get("passfile").map(PathBuf::from).or_else(|| in_home(".pgpass")),
            connect_timeout,
            tls: Tls::new(&settings, ca)?,
        })
    }

    /// A connection that takes writes. `notified` gets each notification's channel and payload.
    pub async fn connect(
        &self,
        notified: impl Fn(&str, &str) + Clone + Send + Sync + 'static,
    ) -> Result<Connection, Failure> {
        self.search(Wanted::Writable, notified).await
    }

    /// A connection to any host that answers, be it a standby.
    pub async fn connect_to_any(&self) -> Result<Connection, Failure> {
        self.search(Wanted::Any, |_, _| {}).await
    }

    async fn search(
        &self,
        wanted: Wanted,
        notified: impl Fn(&str, &str) + Clone + Send + Sync + 'static,
    ) -> Result<Connection, Failure> {
        let mut hosts: Vec<_> = self.hosts.iter().enumerate().collect();
        if self.shuffled {
            fastrand::shuffle(&mut hosts);
        }
        hosts.sort_by_key(|(place, _)| *place != self.last_good_host.load(Ordering::Relaxed));
        let mut causes = Vec::new();
        for (place, host) in hosts {
            let mut note = |cause: String| {
                let advice = self.tls.advice(&cause, &host.name);
                causes.push(format!("{} port {}: {cause}{advice}", host.name, host.port));
            };
            let addresses = host.addresses().await.inspect_err(|error| note(error.to_string()));
            for address in addresses.unwrap_or_default() {
                let opening = self.open(host, address, wanted, notified.clone());
                match timeout(self.connect_timeout, opening).await {
                    Ok(Ok(connection)) => {
                        self.last_good_host.store(place, Ordering::Relaxed);
                        return Ok(connection);
                    }
                    Ok(Err(failure)) => note(failure.to_string()),
                    Err(_) => note("connecting timed out".to_owned()),
                }
            }
        }
        Err(Failure::NoConnection(causes.join("; ")))
    }

    async fn open(
        &self,
        host: &Host,
        address: Option<IpAddr>,
        wanted: Wanted,
        notified: impl Fn(&str, &str) + Clone + Send + Sync + 'static,
    ) -> Result<Connection, Failure> {
        let mut config = self.config.clone();
        config.host(&host.name).port(host.port);
        if config.get_password().is_none()
            && let Some(password) = self.stored_password(host)
        {
            config.password(password);
        }
        let (first, second) = match address {
            Some(address) => {
                config.hostaddr(address);
                self.tls.modes
            }
            None => (SslMode::Disable, None),
        };
        let tls = &self.tls.connector;
        let opened = Connection::open(config.ssl_mode(first), tls, notified.clone()).await;
        let connection = match (opened, second) {
            // Either pg_hba.conf has no line for the first way, or the handshake failed.
            (Err(failure), Some(second))
                if failure.sqlstate() == Some("28000") || failure.to_string().contains("TLS") =>
            {
                let opened = Connection::open(config.ssl_mode(second), tls, notified).await;
                opened.map_err(|_| failure)?
            }
            (opened, _) => opened?,
        };
        if wanted == Wanted::Writable
            && !connection.query_typed_one(super::TAKES_WRITES, &[]).await?.try_get(0)?
        {
            return Err(Failure::ReadOnly);
        }
        Ok(connection)
    }

    /// The file is read each time, so that a password can be changed while the service runs.
    fn stored_password(&self, host: &Host) -> Option<String> {
        let name = if host.name == default_host() { "localhost" } else { &host.name };
        let (port, config) = (host.port.to_string(), &self.config);
        passfile::password(
            self.passfile.as_ref()?,
            [name, &port, config.get_dbname()?, config.get_user()?],
        )
    }
}

impl Host {
    /// A socket has no address, and no TLS.
    async fn addresses(&self) -> std::io::Result<Vec<Option<IpAddr>>> {
        if self.address.is_some() || self.name.starts_with('/') {
            return Ok(vec![self.address]);
        }
        let found = tokio::net::lookup_host((self.name.as_str(), self.port)).await?;
        Ok(found.map(|address| Some(address.ip())).collect())
    }
}

fn config(settings: &Settings) -> anyhow::Result<Config> {
    let mut pairs = String::new();
    for name in [
        "password",
        "options",
        "sslnegotiation",
        "channel_binding",
        "keepalives",
        "keepalives_idle",
        "keepalives_interval",
        "keepalives_count",
        "keepalives_retries",
        "tcp_user_timeout",
    ] {
        if let Some(value) = settings.get(name) {
            let theirs = name.replace("_count", "_retries");
            let pair = format!("{theirs}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"));
            pair.parse::<Config>()
                .map_err(|_| anyhow!("{} has a value that is not valid", settings.source(name)))?;
            pairs += &pair;
        }
    }
    let user = match settings.get("user") {
        Some(user) => user.to_owned(),
        None => whoami::username().ok().context("this process has no user name; give user")?,
    };
    let application =
        settings.get("application_name").or(settings.get("fallback_application_name"));
    let mut config: Config = pairs.parse()?;
    config.dbname(settings.get("dbname").unwrap_or(&user)).user(&user);
    config.application_name(application.unwrap_or("legwork"));
    Ok(config)
}

fn hosts(settings: &Settings) -> anyhow::Result<Vec<Host>> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|name| settings.list(name));
    let count = names.len().max(addresses.len()).max(1);
    ensure!(
        names.is_empty() || addresses.is_empty() || names.len() == addresses.len(),
        "host has {} items and hostaddr {}; expected as many of each",
        names.len(),
        addresses.len()
    );
    ensure!(
        ports.len() <= 1 || ports.len() == count,
        "found {} ports for {count} hosts; expected one port, or one for each host",
        ports.len()
    );
    let host = |place: usize| {
        let [name, address, port] =
            [names.get(place), addresses.get(place), ports.get(place).or(ports.first())]
                .map(|item| item.map(|item| item.trim()).filter(|item| !item.is_empty()));
        Ok(Host {
            name: name.or(address).unwrap_or_else(|| default_host()).to_owned(),
            address: (address.map(str::parse).transpose())
                .map_err(|_| settings.wrong("hostaddr", "IP addresses"))?,
            // An unescaped slash in a URL's password makes the password's start look like a port.
            port: (port.map_or(Ok(5432), str::parse))
                .map_err(|_| anyhow!("{} is not a port's number", settings.source("port")))?,
        })
    };
    (0..count).map(host).collect()
}

/// Where Debian's libpq looks for the socket, or else where Postgres's own does.
fn default_host() -> &'static str {
    let [debian, upstream] = SOCKET_FOLDERS;
    if Path::new(debian).is_dir() { debian } else { upstream }
}

fn in_home(name: &str) -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(name))
}
