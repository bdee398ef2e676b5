//! Ways to the database: TLS, and PgBouncer in transaction mode.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;
use std::process::Stdio;

use legwork_tests::{Cluster, Db, Service, eventually};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::http_fixture::{ONE_JOB, Stack, assert_problem, jobs_of, matrix_of, service_role};
use crate::http_outages::refusal_to_start;
use crate::http_settings::start;

/// A folder that a server can read, though it may run as another user.
pub fn open_folder() -> TempDir {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir_in("/tmp").unwrap()
}

async fn certificate(folder: &Path, name: &str, more: &str) {
    let arguments = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
    );
    let output = Command::new("openssl")
        .args(arguments.split_whitespace())
        .current_dir(folder)
        .output()
        .await
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[tokio::test]
async fn tls_is_used_only_with_a_certificate_that_checks_out() {
    let folder = open_folder();
    let file = |name: &str| folder.path().join(name).display().to_string();
    certificate(folder.path(), "ca", "").await;
    certificate(folder.path(), "stranger", "").await;
    let signed = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    certificate(folder.path(), "server", signed).await;

    let cluster = Cluster::start(&["fsync=off"]).await;
    let (url, sql) = (service_role(cluster.url()).await, cluster.connect().await);
    let trusting = |ca: &str, mode: &str| format!("{url}?sslmode={mode}&sslrootcert={}", file(ca));
    assert!(
        refusal_to_start(&trusting("ca.pem", "require")).await.contains("does not support TLS")
    );

    let owner =
        std::fs::metadata(sql.value::<String>("SHOW data_directory", &[]).await).unwrap().uid();
    for name in ["server.pem", "server.key"] {
        chown(file(name), Some(owner), None).unwrap();
    }
    for (setting, value) in [
        ("ssl_cert_file", file("server.pem")),
        ("ssl_key_file", file("server.key")),
        ("ssl", "on".into()),
    ] {
        sql.run(&format!("ALTER SYSTEM SET {setting} = '{value}'")).await;
    }
    sql.run("SELECT pg_reload_conf()").await;
    eventually("TLS is on", async || sql.value::<String>("SHOW ssl", &[]).await == "on").await;

    let stack = Stack::through(cluster.url(), &trusting("ca.pem", "verify-full"), &[]).await;
    stack.submit(ONE_JOB).await;
    let encrypted = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'legwork'";
    assert!(sql.value::<bool>(encrypted, &[]).await);

    drop(stack);
    for (query, wanted) in [("", true), ("&sslmode=allow", false), ("&sslmode=disable", false)] {
        let name = format!("mode{}", query.len());
        let _service = Service::start(&format!("{url}?application_name={name}{query}"), &[]).await;
        let sql_text = encrypted.replace("'legwork'", &format!("'{name}'"));
        eventually("it has connected", async || {
            sql.value::<Option<bool>>(&sql_text, &[]).await == Some(wanted)
        })
        .await;
    }

    let other_name = trusting("ca.pem", "verify-full").replace("@127.0.0.1", "@localhost")
        + "&hostaddr=127.0.0.1";
    for url in
        [trusting("stranger.pem", "require"), trusting("stranger.pem", "verify-ca"), other_name]
    {
        let refusal = refusal_to_start(&url).await;
        assert!(refusal.contains("certificate") && !refusal.contains("open-sesame"), "{refusal}");
    }

    certificate(
        folder.path(),
        "127.0.0.1",
        "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE",
    )
    .await;
    for ending in ["pem", "key"] {
        let text = std::fs::read(file(&format!("127.0.0.1.{ending}"))).unwrap();
        std::fs::write(file(&format!("server.{ending}")), text).unwrap();
    }
    sql.run("SELECT pg_reload_conf()").await;
    eventually("a certificate with only a common name is refused with the cure", async || {
        let outcome = start(&trusting("ca.pem", "verify-full"), &[]).await;
        outcome.is_err_and(|refusal| refusal.contains("subjectAltName=IP:127.0.0.1"))
    })
    .await;
}

/// PgBouncer with two server connections, on a socket of its own.
struct Pooler {
    url: String,
    _process: Child,
    _folder: TempDir,
}

impl Pooler {
    async fn before(direct_url: &str) -> Self {
        let direct: tokio_postgres::Config = direct_url.parse().unwrap();
        let (user, database, port) =
            (direct.get_user().unwrap(), direct.get_dbname().unwrap(), direct.get_ports()[0]);
        let folder = open_folder();
        let (path, settings) = (folder.path().display(), folder.path().join("pgbouncer.ini"));
        let text = format!(
            "[databases]\n{database} = host=127.0.0.1 port={port} user={user} password=open-sesame\n[pgbouncer]\n\
             unix_socket_dir = {path}\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        );
        std::fs::write(&settings, text).unwrap();
        let mut command = Command::new("/usr/sbin/pgbouncer");
        if rustix::process::geteuid().is_root() {
            const NOBODY: u32 = 65534;
            for path in [folder.path(), &settings] {
                chown(path, Some(NOBODY), None).unwrap();
            }
            command.uid(NOBODY).gid(NOBODY);
        }
        let process =
            command.arg(&settings).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        eventually("PgBouncer listens", async || folder.path().join(".s.PGSQL.6432").exists())
            .await;
        Self {
            url: format!("postgresql:///{database}?user={user}&host={path}&port=6432"),
            _process: process,
            _folder: folder,
        }
    }
}

async fn parked_runners_drain_a_run_and_hear_of_revocation(stack: &Stack) {
    let claims: Vec<_> = (0..12).map(|_| stack.park(&stack.runner)).collect();
    stack.until_parked(12).await;
    let run = stack.submit(&matrix_of(12, "")).await;
    for claim in claims {
        assert_eq!(stack.complete(&jobs_of(claim.await.unwrap())[0], "success").await, 204);
    }
    assert_eq!(stack.sql.run_status(run).await, "success");

    let claim = stack.park(&stack.runner);
    stack.until_parked(1).await;
    stack.sql.run("SELECT legwork.revoke_key('runner')").await;
    assert_problem(&claim.await.unwrap(), 401, "");
}

#[tokio::test]
async fn behind_a_pooler_the_service_polls_and_takes_no_session_lock() {
    let db = Db::new().await;
    let pooler = Pooler::before(&service_role(db.url()).await).await;
    let stack = Stack::through(db.url(), &pooler.url, &[]).await;
    let idle = stack.park(&stack.key("add_runner('idle', '{}')").await);
    stack.until_logged("as behind a pooler").await;
    assert_eq!(stack.armed_listener().await, None);
    idle.abort();
    stack.until_parked(0).await;
    parked_runners_drain_a_run_and_hear_of_revocation(&stack).await;
    assert!(!stack.service.log().contains("listening for wake-ups"));
}

#[tokio::test]
async fn another_copys_probe_proves_no_session() {
    let db = Db::new().await;
    let direct = service_role(db.url()).await;
    // This copy's own probe goes to another database, so all that it can hear is the other's.
    let elsewhere = service_role(Db::new().await.url()).await;
    let service = Service::start(&elsewhere, &["--listen-url", &direct]).await;
    let other_copy = db.connect().await;
    eventually("it gives up on LISTEN", async || {
        other_copy.run("NOTIFY legwork_probe; NOTIFY legwork_probe, 'another'").await;
        assert!(!service.log().contains("listening for wake-ups"));
        service.log().contains("as behind a pooler")
    })
    .await;
}

#[tokio::test]
async fn behind_a_pooler_a_direct_url_carries_the_wakeups() {
    let db = Db::new().await;
    let direct = service_role(db.url()).await;
    let pooler = Pooler::before(&direct).await;
    let stack = Stack::through(db.url(), &pooler.url, &["--listen-url", &direct]).await;
    stack.until_logged("listening for wake-ups").await;
    parked_runners_drain_a_run_and_hear_of_revocation(&stack).await;
}
