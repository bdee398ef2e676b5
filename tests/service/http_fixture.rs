//! A service that runs as a role with only the service's rights, and a key of each kind.

use std::sync::atomic::{AtomicU32, Ordering};

use legwork_tests::{Claimed, Conn, Db, PROJECT, Reply, Service, eventually};
use reqwest::Method;
use serde_json::{Value, json};

pub const ONE_JOB: &str = "on: push\njobs: {build: {runs-on: linux, steps: [{run: 'true'}]}}";

pub fn matrix_of(legs: usize, strategy: &str) -> String {
    let values: Vec<usize> = (1..=legs).collect();
    format!(
        "on: push\njobs: {{build: {{runs-on: linux, strategy: {{matrix: {{n: {values:?}}}, {strategy}}}, steps: [{{run: 'true'}}]}}}}"
    )
}

pub struct Stack {
    pub service: Service,
    /// A superuser's connection.
    pub sql: Conn,
    pub admin_url: String,
    pub service_url: String,
    /// Has the label `linux`, and serves every project.
    pub runner: String,
    pub client: String,
}

/// Makes a role that has no rights yet, and gives its name and URL.
pub async fn new_role(admin_url: &str) -> (String, String) {
    static MADE: AtomicU32 = AtomicU32::new(0);
    let role = format!("service_{}", MADE.fetch_add(1, Ordering::Relaxed));
    Conn::open(admin_url)
        .await
        .run(&format!("CREATE ROLE {role} LOGIN PASSWORD 'open-sesame'"))
        .await;
    let url = format!("postgresql://{role}:open-sesame@{}", admin_url.split_once('@').unwrap().1);
    (role, url)
}

pub async fn service_role(admin_url: &str) -> String {
    let (role, url) = new_role(admin_url).await;
    Conn::open(admin_url).await.run(&format!("SELECT legwork.grant_service('{role}')")).await;
    url
}

impl Stack {
    pub async fn start(arguments: &[&str]) -> Self {
        Self::on(Db::new().await.url(), arguments).await
    }

    pub async fn on(admin_url: &str, arguments: &[&str]) -> Self {
        Self::through(admin_url, &service_role(admin_url).await, arguments).await
    }

    pub async fn through(admin_url: &str, service_url: &str, arguments: &[&str]) -> Self {
        let sql = Conn::open(admin_url).await;
        let mut arguments = arguments.to_vec();
        // Or a loaded machine would answer 503 now and then.
        if !arguments.contains(&"--pool-timeout") {
            arguments.extend(["--pool-timeout", "60"]);
        }
        Self {
            service: Service::start(service_url, &arguments).await,
            runner: sql.value("SELECT legwork.add_runner('runner', '{Linux}')", &[]).await,
            client: sql.value("SELECT legwork.add_client('client')", &[]).await,
            sql,
            admin_url: admin_url.to_owned(),
            service_url: service_url.to_owned(),
        }
    }

    /// `call` is like `add_runner('name', '{label}')`.
    pub async fn key(&self, call: &str) -> String {
        self.sql.value(&format!("SELECT legwork.{call}"), &[]).await
    }

    pub async fn as_runner(&self, path: &str, body: Value) -> Reply {
        self.service.post(path, &self.runner, &body).await
    }

    pub async fn as_client(&self, path: &str, body: Value) -> Reply {
        self.service.post(path, &self.client, &body).await
    }

    pub async fn read(&self, path: &str) -> Value {
        let reply = self.service.get(path, &self.client).await;
        assert_eq!(reply.status, 200, "{reply:?}");
        reply.json
    }

    pub async fn open(&self, path: &str) -> Reply {
        Reply::of(self.service.request(Method::GET, path)).await
    }

    pub async fn submit(&self, workflow: &str) -> i64 {
        let reply =
            self.as_client("/v1/runs", json!({"project": PROJECT, "workflow": workflow})).await;
        assert_eq!(reply.status, 201, "{reply:?}");
        reply.json["id"].as_i64().unwrap()
    }

    pub async fn claim(&self, max_jobs: i32) -> Vec<Claimed> {
        jobs_of(self.as_runner("/v1/claim", json!({"max_jobs": max_jobs})).await)
    }

    pub async fn heartbeat(&self, job: &Claimed) -> Reply {
        self.as_runner("/v1/heartbeat", json!({"token": job.token})).await
    }

    /// Makes a function of the extension run these PL/pgSQL statements instead, to bring about a fault.
    pub async fn replace_function(&self, name: &str, statements: &str) {
        let sql = "SELECT format('CREATE OR REPLACE FUNCTION legwork.%s(%s) RETURNS %s LANGUAGE plpgsql AS %L',
                proname, pg_get_function_arguments(oid), pg_get_function_result(oid), 'BEGIN ' || $2::text || '; END')
            FROM pg_proc WHERE pronamespace = 'legwork'::regnamespace AND proname = $1";
        self.sql.run(&self.sql.value::<String>(sql, &[&name, &statements]).await).await;
    }

    /// How many calls of the extension are in `pg_sleep`.
    pub async fn sleeping_calls(&self) -> i64 {
        let sql = "SELECT count(*) FROM pg_stat_activity
            WHERE datname = current_database() AND wait_event = 'PgSleep' AND query ~ 'legwork[.]'";
        self.sql.value(sql, &[]).await
    }

    pub async fn complete(&self, job: &Claimed, result: &str) -> u16 {
        self.as_runner("/v1/complete", json!({"token": job.token, "result": result})).await.status
    }

    /// Starts a claim that waits as long as it may.
    pub fn park(&self, key: &str) -> tokio::task::JoinHandle<Reply> {
        let request = self.service.request(Method::POST, "/v1/claim").bearer_auth(key);
        tokio::spawn(Reply::of(request.body(r#"{"wait": 60}"#)))
    }

    pub async fn metric(&self, name: &str) -> f64 {
        let text = self.open("/metrics").await.text;
        let value = text.lines().find_map(|line| line.strip_prefix(&format!("legwork_{name} ")));
        value.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
    }

    pub async fn until_parked(&self, runners: u32) {
        eventually("the runners are parked", async || {
            self.metric("runners_parked").await == f64::from(runners)
        })
        .await;
    }

    pub async fn until_logged(&self, words: &str) {
        eventually(&format!("the log says {words:?}"), async || self.service.log().contains(words))
            .await;
    }

    /// The `application_name` of the session that holds the lock which turns wake-ups on.
    pub async fn armed_listener(&self) -> Option<String> {
        let sql = "SELECT min(application_name) FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND objid = x'6f726b21'::int AND mode = 'ShareLock' AND datname = current_database()";
        self.sql.value(sql, &[]).await
    }

    /// Keeps a run locked until the connection is dropped or rolls back.
    pub async fn hold_run(&self, job: &Claimed) -> Conn {
        let holder = Conn::open(&self.admin_url).await;
        holder.run("BEGIN").await;
        assert!(holder.complete(&job.token, "success").await);
        holder
    }

    pub async fn until_a_call_waits_for_a_lock(&self) {
        let sql = "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("a call waits for a lock", async || self.sql.value(sql, &[]).await).await;
    }
}

pub fn jobs_of(reply: Reply) -> Vec<Claimed> {
    assert_eq!(reply.status, 200, "{reply:?}");
    serde_json::from_value(reply.json["jobs"].clone()).unwrap()
}

#[track_caller]
pub fn assert_problem(reply: &Reply, status: u16, words: &str) {
    assert_eq!(reply.status, status, "{reply:?}");
    assert_eq!(reply.headers["content-type"], "application/problem+json");
    assert_eq!(reply.json["status"], status);
    assert!(reply.json["detail"].as_str().unwrap().contains(words), "{reply:?}");
}
