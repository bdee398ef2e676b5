//! Real runners and two service copies, over a primary with a synchronous standby, while each of
//! them is killed in turn, replies are lost, and a hostile project does its worst.

use std::collections::HashSet;
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use legwork_tests::{Cluster, Neighbour, PROJECT, Proxy, Reply, Service, eventually, legwork};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Child;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::assert_log_is_clean;
use crate::records::{self, Work, most_at_once};
use crate::session::Session;
use crate::swarm::Swarm;

const WORKFLOW: &str = "
    on: push
    jobs:
      build:
        runs-on: linux
        strategy: {max-parallel: 2, fail-fast: false, matrix: {n: [1, 2, 3, 4, 5]}}
        steps: [run: 'true']
      deploy:
        needs: build
        if: always()
        concurrency: {group: live, queue: max}
        runs-on: linux
        steps: [run: 'true']";
/// Its two pieces, and those of any other run of it, all lock one workspace.
const STEPS: &str = "
    steps:
      - {kind: plan, ref: main, lock: true, workspaces: [{dir: net, name: prod}]}
      - {kind: apply, ref: main, lock: true, workspaces: [{dir: net, name: prod}]}";
const MAX_RUNNING: i32 = 5;
const RUNNERS: usize = 6;
const CLIENTS: usize = 4;
/// A process that is killed loses nothing that it gave to the kernel, so fsync would only cost time.
const SETTINGS: &[&str] =
    &["fsync=off", "wal_keep_size=128MB", "wal_retrieve_retry_interval=100ms"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Victim {
    Runner,
    Service,
    Postgres,
    /// Killed for good; its standby is promoted.
    Primary,
    /// The database's address leads to the standby for a while, and that stays a standby.
    Address,
}

const VICTIMS: [Victim; 8] = {
    use Victim::*;
    [Runner, Service, Postgres, Runner, Address, Service, Primary, Runner]
};

#[tokio::test]
async fn nothing_is_lost_or_run_twice_while_everything_is_killed() {
    run(VICTIMS.len(), 0.02).await;
}

/// `hostility` is the scale of the hostile project's abuses.
pub async fn run(kills: usize, hostility: f64) {
    let (mut site, started) = (Site::start().await, Instant::now());
    let (closing, mut clients) = (Arc::new(AtomicBool::new(false)), JoinSet::new());
    let files = std::iter::repeat_n(("github", WORKFLOW), CLIENTS).chain([("steps", STEPS); 2]);
    for file in files {
        clients.spawn(keep_submitting(site.url(), site.client_key.clone(), file, closing.clone()));
    }
    let swarm = Swarm::new(&site.primary.connect().await, site.url(), &site.client_key).await;
    let swarm = tokio::spawn(swarm.work(closing.clone()));
    let neighbour = site.add_neighbour(hostility).await;
    site.balancer.routes().loss = 0.05;
    let victims = VICTIMS.into_iter().cycle().take(kills);
    for victim in victims.clone() {
        sleep(Duration::from_millis(fastrand::u64(700..1700))).await;
        site.kill(victim).await;
    }
    neighbour.until_each_abuse_was_done().await;
    let abuses: u64 = neighbour.rounds().values().sum();
    drop(neighbour);
    closing.store(true, Ordering::Relaxed);
    let runs = timeout(Duration::from_secs(120), clients.join_all()).await.expect("a run hangs");
    let runs: i64 = runs.into_iter().sum();

    swarm.await.unwrap().audit(&site.primary.connect().await).await;
    let works = site.stop_runners().await;
    let acknowledged = audit(site.primary.url(), runs, &works).await;
    assert_log_is_clean(&site.primary);
    site.services.iter().for_each(assert_memory_is_bounded);
    let lost = site.balancer.routes().lost;
    assert!(acknowledged > 0 && lost > 0, "{acknowledged} results, and {lost} replies lost");
    let count = |kind| victims.clone().filter(|victim| *victim == kind).count();
    println!(
        "{kills} kills in {:.0?} ({} runners, {} service copies, {} restarts of Postgres, {} promotions, \
         {} detours to the standby), {lost} lost replies and {abuses} abuses: {runs} runs, {} jobs begun, {acknowledged} results acknowledged",
        started.elapsed(),
        count(Victim::Runner),
        count(Victim::Service),
        count(Victim::Postgres),
        count(Victim::Primary),
        count(Victim::Address),
        works.len(),
    );
}

fn assert_memory_is_bounded(service: &Service) {
    let peak = service.peak_megabytes();
    assert!(peak < 512.0, "a service copy took {peak} MB");
}

/// Holds the database against the runners' records. Returns how many results were acknowledged.
async fn audit(url: &str, runs: i64, works: &[Work]) -> usize {
    let mut session = Session::open(url, "read committed").await;
    let mut begun = HashSet::new();
    for work in works {
        assert!(begun.insert(work.job), "{work:?} was run twice");
    }
    let result = |work: &Work| Some((work.job, work.attempt, work.acknowledged?));
    let results = Vec::from_iter(works.iter().filter_map(result));
    session.assert_recorded(&results).await;

    let done = Vec::from_iter(works.iter().filter_map(|work| work.ended.map(|_| work.job)));
    let sql = "SELECT ARRAY(SELECT id FROM legwork.jobs WHERE project = $2 AND status = 'success' AND id <> ALL ($1))";
    assert_eq!(
        session.conn.value::<Vec<i64>>(sql, &[&done, &PROJECT]).await,
        [0; 0],
        "passed, but never ran"
    );
    let sql = "SELECT ARRAY[count(*), count(finished_at)] FROM legwork.runs WHERE project = $1";
    assert_eq!(
        session.conn.value::<Vec<i64>>(sql, &[&PROJECT]).await,
        [runs, runs],
        "stored and finished runs"
    );

    assert!(most_at_once(works, |work| (work.key == "build").then_some(work.run)) <= 2);
    assert!(most_at_once(works, |work| (work.key == "deploy").then_some(0)) <= 1);
    let locks = |work: &Work| ["1-plan", "2-apply"].contains(&work.key.as_str());
    assert!(most_at_once(works, |work| locks(work).then_some(0)) <= 1);
    assert!(most_at_once(works, |_| Some(0)) <= MAX_RUNNING);
    session.assert_sound().await;
    results.len()
}

/// Submits one run after another, each when the last has ended. Returns how many.
async fn keep_submitting(
    url: String,
    key: String,
    (dialect, workflow): (&str, &str),
    closing: Arc<AtomicBool>,
) -> i64 {
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let mut runs = 0;
    while !closing.load(Ordering::Relaxed) {
        let request = format!("{:x}", fastrand::u128(..));
        let body = json!({"project": PROJECT, "dialect": dialect, "workflow": workflow, "request": request});
        let submit = http.post(format!("{url}/v1/runs")).bearer_auth(&key).body(body.to_string());
        let run = insist(&submit.header("content-type", "application/json")).await;
        let read = http.get(format!("{url}/v1/runs/{}", run["id"])).bearer_auth(&key);
        while insist(&read).await["finished_at"].is_null() {
            sleep(Duration::from_millis(100)).await;
        }
        runs += 1;
    }
    runs
}

async fn insist(request: &reqwest::RequestBuilder) -> Value {
    let reply = until_answered(request).await;
    assert!(reply.status < 300, "{reply:?}");
    reply.json
}

/// Repeats a request until it gets an answer other than 503.
pub async fn until_answered(request: &reqwest::RequestBuilder) -> Reply {
    loop {
        match Reply::try_of(request.try_clone().unwrap()).await {
            Ok(reply) if reply.status != 503 => return reply,
            _ => sleep(Duration::from_millis(100)).await,
        }
    }
}

struct Site {
    runners: Vec<(String, Child)>,
    services: Vec<Service>,
    primary: Cluster,
    standby: Cluster,
    /// The one address of whichever cluster is the primary.
    database: Proxy,
    balancer: Proxy,
    client_key: String,
    /// Holds the executor, and a log for each runner process.
    folder: TempDir,
}

impl Site {
    async fn start() -> Self {
        let primary = Cluster::start(SETTINGS).await;
        let sql = primary.connect().await;
        sql.run("CREATE ROLE service LOGIN PASSWORD 'open-sesame'").await;
        sql.run(&format!(
            "SELECT legwork.grant_service('service'), legwork.configure('{PROJECT}', {MAX_RUNNING})"
        ))
        .await;
        // Every standby inherits this, so once promoted it commits nothing until it has its own.
        sql.run("ALTER SYSTEM SET synchronous_standby_names = '*'").await;
        let standby = primary.standby(SETTINGS).await;
        sql.run("SELECT pg_reload_conf()").await;

        let folder = TempDir::new().unwrap();
        let executor = folder.path().join("executor");
        std::fs::write(&executor, records::EXECUTOR).unwrap();
        std::fs::set_permissions(executor, Permissions::from_mode(0o755)).unwrap();
        let mut site = Self {
            runners: Vec::new(),
            services: Vec::new(),
            primary,
            standby,
            database: Proxy::start().await,
            balancer: Proxy::start().await,
            client_key: sql.value("SELECT legwork.add_client('client')", &[]).await,
            folder,
        };
        site.route_to_primary();
        site.add_service().await;
        site.add_service().await;
        for index in 0..RUNNERS {
            let name = format!("runner-{index}");
            site.add_runner(sql.value("SELECT legwork.add_runner($1, '{linux}')", &[&name]).await);
        }
        site
    }

    fn url(&self) -> String {
        format!("http://{}", self.balancer.address)
    }

    fn route_to_primary(&self) {
        self.database.routes().targets = vec![self.primary.address().to_owned()];
    }

    async fn add_neighbour(&self, scale: f64) -> Neighbour {
        let url = self.primary.url().replace(self.primary.address(), &self.database.address);
        Neighbour::start(&url, &self.balancer.address, scale).await
    }

    async fn add_service(&mut self) {
        let url = format!("postgresql://service:open-sesame@{}/legwork", self.database.address);
        let service = Service::start(&url, &["--lease", "2"]).await;
        self.balancer.routes().targets.push(service.address().to_owned());
        self.services.push(service);
    }

    fn add_runner(&mut self, key: String) {
        let path = self.folder.path().join(format!("{:x}.log", fastrand::u64(..)));
        let log = File::options().create(true).append(true).open(path).unwrap();
        let mut command = legwork();
        command.args(["work", "--fence", "--exec", "./executor"]).current_dir(self.folder.path());
        command.env("LEGWORK_URL", self.url()).env("LEGWORK_KEY", &key);
        // A runner that is killed leaves its job's folder behind.
        command.env("TMPDIR", self.folder.path());
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        self.runners.push((key, child));
    }

    async fn kill_runner(&mut self) -> String {
        let (key, mut child) = self.runners.remove(0);
        assert_eq!(child.try_wait().unwrap(), None, "a runner gave up: {:#?}", self.logs());
        child.kill().await.unwrap();
        key
    }

    async fn kill(&mut self, victim: Victim) {
        match victim {
            Victim::Runner => {
                let key = self.kill_runner().await;
                self.add_runner(key);
            }
            Victim::Service => {
                self.balancer.routes().targets.remove(0);
                assert_memory_is_bounded(&self.services[0]);
                self.services.remove(0).kill().await;
                self.add_service().await;
            }
            Victim::Address => {
                self.database.routes().targets = vec![self.standby.address().to_owned()];
                self.database.break_connections();
                self.until_each_copy_says(503).await;
                sleep(Duration::from_secs(1)).await;
                // Connections to the standby stay open: it is for the service to leave them.
                self.route_to_primary();
                self.until_each_copy_says(200).await;
            }
            Victim::Postgres | Victim::Primary => {
                self.database.routes().targets.clear();
                self.primary.kill().await;
                assert_log_is_clean(&self.primary);
                if victim == Victim::Primary {
                    self.standby.connect().await.run("SELECT pg_promote()").await;
                    std::mem::swap(&mut self.primary, &mut self.standby);
                    self.standby = self.primary.standby(SETTINGS).await;
                } else {
                    self.primary.resume().await;
                }
                self.route_to_primary();
            }
        }
    }

    async fn until_each_copy_says(&self, status: u16) {
        for service in &self.services {
            let ready = async || Reply::of(service.request(Method::GET, "/readyz")).await.status;
            eventually(&format!("/readyz says {status}"), async || ready().await == status).await;
        }
    }

    fn logs(&self) -> Vec<String> {
        let paths =
            std::fs::read_dir(self.folder.path()).unwrap().map(|entry| entry.unwrap().path());
        let logs = paths.filter(|path| path.extension().is_some_and(|ending| ending == "log"));
        logs.map(|path| std::fs::read_to_string(path).unwrap()).collect()
    }

    async fn stop_runners(&mut self) -> Vec<Work> {
        while !self.runners.is_empty() {
            self.kill_runner().await;
        }
        self.logs().iter().flat_map(|log| records::read(log)).collect()
    }
}
