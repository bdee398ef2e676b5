//! `examples/backend`, under a role that has only `grant_backend`.

mod gitea;
mod mock_forge;
mod with_gitea;
mod with_mock;

use std::process::Stdio;

use legwork_tests::{Conn, Db, checkout, eventually, free_port};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

const SECRET: &str = "hook-secret";

/// `ci.py` and its database. Killed when dropped.
struct Backend {
    db: Db,
    conn: Conn,
    /// Like `127.0.0.1:8000`. It stays the same over a restart.
    address: String,
    settings: Vec<(&'static str, String)>,
    folder: TempDir,
    process: Option<Child>,
}

impl Backend {
    async fn new(role: &str, settings: &[(&'static str, &str)]) -> Self {
        let db = Db::new().await;
        let admin = db.connect().await;
        let url = crate::login(&db, &admin, role).await;
        admin.run(&format!("SELECT legwork.grant_backend('{role}')")).await;
        let conn = Conn::open(&url).await;
        conn.run(include_str!("../../../examples/backend/schema.sql")).await;
        conn.run(include_str!("../../../examples/backend/statuses.sql")).await;

        let own = [("DATABASE_URL", url.as_str()), ("WEBHOOK_SECRET", SECRET), ("no_proxy", "*")];
        let settings = own.iter().chain(settings).map(|&(name, value)| (name, value.into()));
        let mut backend = Self {
            db,
            conn,
            address: format!("127.0.0.1:{}", free_port()),
            settings: settings.collect(),
            folder: tempfile::tempdir().unwrap(),
            process: None,
        };
        backend.start().await;
        backend
    }

    async fn start(&mut self) {
        let log = self.folder.path().join("log");
        let mut process = Command::new(&*crate::PYTHON)
            .arg("-B")
            .arg(checkout().join("examples/backend/ci.py"))
            .arg(&self.address)
            .envs(self.settings.clone())
            .current_dir(&self.folder)
            .stdout(Stdio::piped())
            .stderr(std::fs::File::options().create(true).append(true).open(log).unwrap())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next_line().await;
        assert_eq!(line.unwrap(), Some(format!("listening on http://{}", self.address)));
        self.process = Some(process);
    }

    async fn kill(&mut self) {
        self.process.take().unwrap().kill().await.unwrap();
    }

    /// Waits until every stored delivery is handled, and the forge has the statuses of every event.
    async fn settle(&self) {
        // The feed waits for older transactions, those of other tests too.
        let now: String = self.conn.value("SELECT pg_current_xact_id()::text", &[]).await;
        let sql = "SELECT pg_snapshot_xmin(pg_current_snapshot()) > $1::text::xid8
                      AND NOT EXISTS (SELECT FROM schedules WHERE next_at <= now())
                      AND NOT EXISTS (SELECT FROM deliveries WHERE due_at IS NOT NULL)
                      AND NOT EXISTS (SELECT FROM decisions d WHERE run IS NOT NULL AND NOT EXISTS (
                              SELECT FROM legwork.events(max_events => 100000) e WHERE e.run = d.run))
                      AND NOT EXISTS (SELECT FROM legwork.events((SELECT cursor FROM feed)))
                      AND NOT EXISTS (SELECT FROM statuses WHERE due_at IS NOT NULL)";
        eventually("the backend is idle", async || self.conn.value(sql, &[&now]).await).await;
    }

    /// The ids of that workflow's runs on that commit, oldest first.
    async fn runs(&self, workflow: &str, sha: &str) -> Vec<i64> {
        let sql = "SELECT ARRAY(SELECT id FROM legwork.runs WHERE (workflow, sha) = ($1, $2) ORDER BY id)";
        self.conn.value(sql, &[&workflow, &sha]).await
    }

    /// Why that file did or did not start, at the last event of that kind on that commit.
    async fn reason(&self, event: &str, file: &str, sha: &str) -> String {
        let sql = "SELECT reason FROM decisions JOIN deliveries ON id = delivery
                   WHERE event = $1 AND path LIKE '%/' || $2 AND sha = $3
                   ORDER BY received_at DESC LIMIT 1";
        self.conn.value(sql, &[&event, &file, &sha]).await
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = std::fs::read_to_string(self.folder.path().join("log"));
            eprintln!("the backend's log:\n{}", log.unwrap_or_default());
        }
    }
}
