//! The abuses of the service. Each is a request that many connections repeat.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::workflows::Stored;
use super::{Site, rest};

/// What a connection does once it has sent its request.
#[derive(Clone, Copy, PartialEq)]
enum Then {
    Read,
    /// Reads the status and no more.
    Stall,
    /// Waits for an answer that is not due soon.
    Linger,
}

pub fn start(site: &Arc<Site>, stored: &Stored) {
    let ([reader, hoarder], [taker, idler]) = (&site.clients, &site.runners);
    let abuse = |name, connections, request: String, then| {
        site.count(name, 0);
        let request = Arc::<str>::from(request);
        for _ in 0..site.size(connections) {
            tokio::spawn(repeat(site.clone(), name, request.clone(), then));
        }
    };
    let timeline = format!("/v1/runs/{}/timeline", stored.wide_run);
    abuse("slow reads", 100, get(reader, &timeline), Then::Read);
    abuse("reads of demand", 4, get(reader, "/v1/demand"), Then::Read);
    abuse("pages of events", 4, get(reader, "/v1/events?max_events=100000"), Then::Read);
    let page = format!("/v1/runs/{}", stored.heavy_run);
    abuse("unread answers", 42, get(hoarder, &page), Then::Stall);

    let unfinished = |key, path| {
        let length = site.size(23 << 20);
        head(key, "POST", path, length) + &" ".repeat(length - 1)
    };
    abuse("unfinished bodies", 30, unfinished(hoarder, "/v1/runs"), Then::Linger);
    abuse("unfinished results", 10, unfinished(taker, "/v1/complete"), Then::Linger);
    let outputs = json!({"text": "x".repeat(site.size(20 << 20))});
    let huge = json!({"token": "1.1.x", "result": "success", "outputs": outputs});
    abuse("huge results", 2, post(idler, "/v1/complete", &huge), Then::Read);

    abuse("large claims", 2, post(taker, "/v1/claim", &json!({"max_jobs": 250})), Then::Stall);
    abuse("idle polls", 9000, post(idler, "/v1/claim", &json!({"wait": 60})), Then::Linger);
    let half_a_head = format!("GET /healthz HTTP/1.1\r\nCookie: {}", "x".repeat(7000));
    abuse("unfinished headers", 2500, half_a_head, Then::Linger);
    abuse("made-up keys", 10, get("made-up", "/v1/demand"), Then::Read);
    let guess = |n| json!({"token": format!("{n}.{n}.{}", "0".repeat(32)), "result": "failure"});
    let guesses = json!({"completions": Vec::from_iter((1..=site.size(1000)).map(guess))});
    abuse("made-up tokens", 2, post(taker, "/v1/complete-many", &guesses), Then::Read);
}

fn head(key: &str, method: &str, path: &str, length: usize) -> String {
    format!(
        "{method} {path} HTTP/1.1\r\nHost: legwork\r\nConnection: close\r\n\
         Authorization: Bearer {key}\r\nContent-Length: {length}\r\n\r\n"
    )
}

fn get(key: &str, path: &str) -> String {
    head(key, "GET", path, 0)
}

fn post(key: &str, path: &str, body: &Value) -> String {
    let body = body.to_string();
    head(key, "POST", path, body.len()) + &body
}

async fn repeat(site: Arc<Site>, name: &'static str, request: Arc<str>, then: Then) {
    const HOLD: Duration = Duration::from_secs(20);
    let once = async || -> std::io::Result<()> {
        let mut stream = TcpStream::connect(&site.service_address).await?;
        stream.write_all(request.as_bytes()).await?;
        if then == Then::Linger {
            site.count(name, 1);
            return timeout(3 * HOLD, stream.read_u8()).await?.map(drop);
        }
        let mut status = [0; 12];
        stream.read_exact(&mut status).await?;
        // A request that was turned away has not reached what it is aimed at.
        let got_through = !matches!(&status[9..], b"429" | b"503");
        site.count(name, got_through.into());
        match then {
            Then::Stall if got_through => sleep(HOLD).await,
            _ => drop(tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?),
        }
        Ok(())
    };
    loop {
        if then == Then::Linger {
            sleep(Duration::from_millis(fastrand::u64(..2000))).await;
        }
        rest().await;
        let _ = once().await;
    }
}
