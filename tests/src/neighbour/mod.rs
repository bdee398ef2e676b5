//! A project that does its worst to the database and the service, beside which others must get on.
//! The soak and the benchmark share it. It sits out any outage, and minds no refusal.

mod requests;
mod workflows;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Runtime;
use tokio::time::sleep;

use crate::{Conn, eventually};

const HOSTILE_PROJECT: &str = "hostile/project";

/// Stops when dropped.
pub struct Neighbour {
    /// Its own, so that it takes no turns from the clients that a test watches.
    runtime: Option<Runtime>,
    site: Arc<Site>,
}

/// Where the abuses go, and with what.
struct Site {
    database_url: String,
    service_address: String,
    scale: f64,
    clients: [String; 2],
    runners: [String; 2],
    /// How often each abuse was carried through.
    rounds: Mutex<BTreeMap<&'static str, u64>>,
}

impl Site {
    fn size(&self, full: usize) -> usize {
        ((full as f64 * self.scale) as usize).max(2)
    }

    fn count(&self, abuse: &'static str, rounds: u64) {
        *self.rounds.lock().unwrap().entry(abuse).or_default() += rounds;
    }
}

impl Neighbour {
    /// `database_url` is a superuser's. At a `scale` of 1 the abuses have their full size.
    pub async fn start(database_url: &str, service_address: &str, scale: f64) -> Self {
        let maximum = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
        let sql = Conn::open(database_url).await;
        let key = async |call: &str, name: &str| {
            sql.value(&format!("SELECT legwork.{call}"), &[&name, &vec![HOSTILE_PROJECT]]).await
        };
        let (client, runner) = ("add_client($1, $2)", "add_runner($1, '{large}', $2)");
        let site = Arc::new(Site {
            database_url: database_url.to_owned(),
            service_address: service_address.to_owned(),
            scale,
            clients: [key(client, "hostile 1").await, key(client, "hostile 2").await],
            runners: [
                key(runner, "hostile 3").await,
                key("add_runner($1, '{none}', $2)", "hostile 4").await,
            ],
            rounds: Mutex::default(),
        });
        let stored = workflows::store(&sql, &site).await;
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.unwrap();
        {
            let _entered = runtime.enter();
            requests::start(&site, &stored);
            workflows::start(&site);
        }
        Self { runtime: Some(runtime), site }
    }

    pub fn rounds(&self) -> BTreeMap<&'static str, u64> {
        self.site.rounds.lock().unwrap().clone()
    }

    /// Panics, naming them, if some abuses never get through.
    pub async fn until_each_abuse_was_done(&self) {
        let missing =
            || Vec::from_iter(self.rounds().into_iter().filter(|(_, rounds)| *rounds == 0));
        eventually(&format!("these were done: {:?}", missing()), async || missing().is_empty())
            .await;
    }
}

impl Drop for Neighbour {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

async fn rest() {
    sleep(Duration::from_millis(fastrand::u64(50..150))).await;
}
