//! A stand-in for a forge's API of commit statuses, on loopback.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
pub struct Status {
    pub context: String,
    pub state: String,
    pub description: String,
    pub target_url: String,
}

#[derive(Default)]
struct State {
    posts: Vec<(String, Status)>,
    refusals: usize,
}

pub struct MockForge {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl MockForge {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let forge = Self { url, state: Arc::default() };
        let state = forge.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = stream.unwrap();
                let Some(post) = read_request(&stream) else { continue };
                let mut state = state.lock().unwrap();
                if state.refusals > 0 {
                    state.refusals -= 1;
                    stream.write_all(b"HTTP/1.0 502 Bad Gateway\r\n\r\n").ok();
                } else {
                    state.posts.push(post);
                    stream.write_all(b"HTTP/1.0 201 Created\r\n\r\n").ok();
                }
            }
        });
        forge
    }

    /// Answers that many more requests with an error.
    pub fn refuse(&self, requests: usize) {
        self.state.lock().unwrap().refusals = requests;
    }

    /// All that was posted for that commit, in order.
    pub fn history(&self, sha: &str) -> Vec<Status> {
        let path = format!("/api/v1/repos/acme/web/statuses/{sha}");
        let state = self.state.lock().unwrap();
        state.posts.iter().filter(|(to, _)| *to == path).map(|(_, it)| it.clone()).collect()
    }

    /// What that commit shows now, as `NAME: STATE`, by name.
    pub fn shown(&self, sha: &str) -> Vec<String> {
        let last =
            BTreeMap::from_iter(self.history(sha).into_iter().map(|it| (it.context, it.state)));
        last.iter().map(|(name, state)| format!("{name}: {state}")).collect()
    }
}

/// Its path and its body, unless its sender was killed on the way.
fn read_request(stream: &TcpStream) -> Option<(String, Status)> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: "))?;
    let body = serde_json::from_reader(reader.take(length.parse().ok()?)).ok()?;
    Some((head[0].split(' ').nth(1)?.to_owned(), body))
}
