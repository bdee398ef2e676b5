//! Accepts connections until a signal comes, then lets the open requests finish.

mod peers;
mod socket;

use std::io::Write;
use std::time::Duration;

use axum::Router;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;

use super::polls::Stopping;
use crate::signals::StopSignals;
use peers::Peers;
pub use peers::{Peer, Protection};
use socket::Socket;

const DRAIN: Duration = Duration::from_secs(20);
const ACCEPTS_IN_A_ROW: u64 = 8;
const HEADER_BYTES: usize = 64 << 10;

pub struct Limits {
    pub connections: usize,
    pub read_timeout: Duration,
    pub write_timeout: Duration,
}

/// Raises the limit on open files, and gives how many connections of those wanted it allows,
/// beside `own_files`.
pub fn allow_connections(wanted: usize, own_files: usize) -> usize {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let files = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |files| files as usize);
    let allowed = files.saturating_sub(own_files).max(files / 2);
    if allowed < wanted {
        tracing::warn!(allowed, "the limit on open files allows fewer than --max-connections");
    }
    allowed.min(wanted)
}

/// Each request has its connection's `Arc<Peer>` as an extension.
pub async fn run(
    listener: TcpListener,
    router: Router,
    limits: Limits,
    stopping: &Stopping,
) -> anyhow::Result<()> {
    let mut signals = StopSignals::catch()?;
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new());
    http.header_read_timeout(limits.read_timeout).max_buf_size(HEADER_BYTES);
    let (connections, peers) = (GracefulShutdown::new(), Peers::new(limits.connections));
    let address = listener.local_addr()?;
    // A closed stdout is no reason not to serve.
    let _ = writeln!(std::io::stdout(), "listening on http://{address}");
    tracing::info!(%address, version = env!("CARGO_PKG_VERSION"), "started");

    for count in 1_u64.. {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = signals.next() => break,
        };
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let Some(peer) = stream.set_nodelay(true).ok().and_then(|()| peers.admit()) else {
            continue;
        };
        let socket = TokioIo::new(Socket::new(stream, peer.clone(), limits.write_timeout));
        let (routes, asking) = (TowerToHyperService::new(router.clone()), peer.clone());
        let service = service_fn(move |mut request| {
            let peer = asking.clone();
            peer.set_handling(true);
            request.extensions_mut().insert(peer.clone());
            routes.call(request).inspect(move |_| peer.set_handling(false))
        });
        let serving = Box::pin(connections.watch(http.serve_connection(socket, service)));
        tokio::spawn(async move {
            tokio::select! {
                _ = serving => {}
                () = peer.evicted() => {}
            }
        });
        // Lets evicted connections close, and open ones go on while thousands of new ones come.
        if count % ACCEPTS_IN_A_ROW == 0 {
            tokio::task::yield_now().await;
        }
    }

    drop(listener);
    tracing::info!("draining");
    stopping.begin();
    tokio::select! {
        () = connections.shutdown() => tracing::info!("stopped"),
        () = tokio::time::sleep(DRAIN) => tracing::warn!("stopped with requests still open"),
        () = signals.next() => tracing::warn!("stopped by a second signal"),
    }
    Ok(())
}
