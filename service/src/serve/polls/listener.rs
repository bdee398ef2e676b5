//! The LISTEN connection. It is used only once it has proved to be a session of its own: through
//! a transaction pooler nothing would be heard, and the lock that arms wake-ups would stay behind
//! on a connection that others use.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::serve::database::{Connection, Database, Endpoint, Failure, text};
use crate::serve::limits::{Caller, Rank};

const PROBE_CHANNEL: &str = "legwork_probe";
const TICK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Listener {
    session: Mutex<Option<Arc<Session>>>,
    /// Something was announced, or the session came or went.
    pub heard: Notify,
    /// A key was revoked or changed, or a runner drained or resumed.
    keys_changed: AtomicBool,
}

pub struct Session {
    client: Connection,
    armed: AtomicBool,
    stuck: Notify,
}

impl Listener {
    /// `own_endpoint` is for when the pool's cannot carry LISTEN.
    pub fn start(database: Arc<Database>, own_endpoint: Option<Endpoint>) -> Arc<Self> {
        let listener = Arc::new(Self::default());
        tokio::spawn(listener.clone().keep_listening(database, own_endpoint));
        listener
    }

    pub fn session(&self) -> Option<Arc<Session>> {
        self.session.lock().clone()
    }

    pub fn take_keys_changed(&self) -> bool {
        self.keys_changed.swap(false, Ordering::Relaxed)
    }

    async fn keep_listening(
        self: Arc<Self>,
        database: Arc<Database>,
        own_endpoint: Option<Endpoint>,
    ) {
        let mut last_cause = String::new();
        loop {
            let Err(failure) = self.listen(&database, own_endpoint.as_ref()).await;
            database.set_keeps_sessions(false);
            if self.session.lock().take().is_some() || failure.to_string() != last_cause {
                last_cause = failure.to_string();
                tracing::warn!(
                    cause = last_cause,
                    "cannot LISTEN; polling for jobs until it is back"
                );
                self.heard.notify_one();
            }
            sleep(TICK).await;
        }
    }

    async fn listen(
        self: &Arc<Self>,
        database: &Database,
        own_endpoint: Option<&Endpoint>,
    ) -> Result<Infallible, Failure> {
        let probed = Arc::new(Notify::new());
        let (listener, probe_arrived) = (self.clone(), probed.clone());
        // Other copies probe on the same channel, and a pooler can let one of theirs through.
        let probe = format!("{:032x}", fastrand::u128(..));
        let expected = probe.clone();
        let notified = move |channel: &str, payload: &str| {
            if channel == PROBE_CHANNEL {
                if payload == expected {
                    probe_arrived.notify_one();
                }
                return;
            }
            listener.keys_changed.fetch_or(payload == "keys", Ordering::Relaxed);
            listener.heard.notify_one();
        };
        let client = own_endpoint.unwrap_or(database.endpoint()).connect(notified).await?;

        // A pooler links no server to an idle client, so this arrives only on a real session.
        client.batch_execute("LISTEN legwork_probe").await.map_err(Failure::Call)?;
        let caller = Caller::task(Rank::Runner, "listener");
        database.rows(&caller, "SELECT pg_notify('legwork_probe', $1)", &[text(&probe)]).await?;
        if timeout(2 * TICK, probed.notified()).await.is_err() {
            tracing::info!(
                "notifications do not arrive, as behind a pooler; polling for jobs (see --listen-url)"
            );
            while_open(&client, probed.notified()).await?;
        }
        client
            .batch_execute("UNLISTEN legwork_probe; LISTEN legwork")
            .await
            .map_err(Failure::Call)?;

        database.set_keeps_sessions(own_endpoint.is_none());
        let session = Arc::new(Session { client, armed: false.into(), stuck: Notify::new() });
        *self.session.lock() = Some(session.clone());
        self.heard.notify_one();
        tracing::info!("listening for wake-ups");
        while_open(&session.client, session.stuck.notified()).await?;
        Err(Failure::TimedOut)
    }
}

async fn while_open(client: &Connection, event: impl Future<Output = ()>) -> Result<(), Failure> {
    let closed = async {
        while !client.is_closed() {
            sleep(TICK).await;
        }
    };
    tokio::select! {
        () = event => Ok(()),
        () = closed => Err(Failure::Closed),
    }
}

impl Session {
    pub fn is_armed(&self) -> bool {
        self.armed.load(Ordering::Relaxed)
    }

    /// While armed, every transaction that offers a job notifies. Arming fails while one is in
    /// flight that will not.
    pub async fn set_armed(&self, wanted: bool) {
        if self.is_armed() == wanted {
            return;
        }
        let sql = if wanted {
            "SELECT legwork.arm_wakeups()"
        } else {
            "SELECT false FROM legwork.disarm_wakeups()"
        };
        match timeout(2 * TICK, self.client.query_typed_one(sql, &[])).await {
            Ok(Ok(row)) => self.armed.store(row.try_get(0).unwrap_or(false), Ordering::Relaxed),
            _ => self.stuck.notify_one(),
        }
    }
}
