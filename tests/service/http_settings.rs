//! Connection strings and `PG*` variables, held against what psql makes of them.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use legwork_tests::{Cluster, Db, legwork};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;

use crate::http_fixture::{ONE_JOB, Stack, service_role};

type Variables<'a> = &'a [(&'a str, &'a str)];

/// The error, if the service does not start.
pub async fn start(database: &str, variables: Variables<'_>) -> Result<(), String> {
    let mut command = legwork();
    command.args(["serve", "--listen", "127.0.0.1:0", "--database-url", database]);
    command.envs(variables.iter().copied()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    if BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().is_some() {
        return Ok(());
    }
    Err(String::from_utf8(child.wait_with_output().await.unwrap().stderr).unwrap())
}

async fn psql_connects(database: &str, variables: Variables<'_>) -> bool {
    let mut psql = Cluster::program("psql");
    psql.args(["-Xw", "-d", database, "-c", "SELECT legwork.version()"]);
    psql.envs(variables.iter().copied()).output().await.unwrap().status.success()
}

#[tokio::test]
async fn settings_mean_what_they_mean_to_psql() {
    let db = Db::new().await;
    let config: tokio_postgres::Config = service_role(db.url()).await.parse().unwrap();
    let (user, name) = (config.get_user().unwrap(), config.get_dbname().unwrap());
    let (port, password) = (&config.get_ports()[0].to_string(), r"open: 'se\same'@/");
    db.connect().await.run(&format!("ALTER ROLE {user} PASSWORD $${password}$$")).await;

    let folder = tempfile::tempdir().unwrap();
    let [private, public] = [0o600, 0o644].map(|mode| {
        let file = folder.path().join(format!("{mode:o}"));
        let lines = format!("# none\n*:*:other:*:wrong\n127.0.0.1:{port}:*:{user}:open\\: 'se\\\\same'@/\n*:*:*:*:wrong");
        std::fs::write(&file, lines).unwrap();
        std::fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
        file.display().to_string()
    });
    let url = format!("postgres://{user}@127.0.0.1:{port}/{name}");
    let pairs = format!("host = 127.0.0.1 port={port} dbname='{name}' user={user}");
    let known = ("PGPASSWORD", password);
    let place = [("PGHOST", "127.0.0.1"), ("PGPORT", port), ("PGUSER", user), known];
    let cases: [(String, Variables, bool); 17] = [
        (url.clone(), &[], false),
        (url.clone(), &[known], true),
        (url.replace('@', ":open%3A%20'se%5Csame'%40%2F@"), &[("PGPASSWORD", "wrong")], true),
        (format!(r"{pairs} password='open: \'se\\same\'@/'"), &[], true),
        (format!("{pairs} password='open"), &[known], false),
        (format!("{url}?passfile={private}"), &[], true),
        (pairs.clone(), &[("PGPASSFILE", &private)], true),
        (pairs.clone(), &[("PGPASSFILE", &public)], false),
        (format!("postgres://127.0.0.1/{name}?port={port}&user={user}"), &[known], true),
        (format!("postgresql:///{name}"), &place, true),
        (name.to_owned(), &place, true),
        (format!("{pairs} host=/nowhere,127.0.0.1"), &[known], true),
        (format!("{url}?target_session_attrs=primary&gssencmode=disable"), &[known], true),
        (format!("{url}?keepalives_count=3&client_encoding=utf8"), &[known], true),
        (url.clone(), &[known, ("PGSSLMODE", "verify-full")], false),
        (format!("{url}?sslmode=disable"), &[known, ("PGSSLMODE", "verify-full")], true),
        (url.clone(), &[known, ("PGOPTIONS", "-c no_such_setting=1")], false),
    ];
    for (database, variables, connects) in cases {
        assert_eq!(psql_connects(&database, variables).await, connects, "psql: {database}");
        let outcome = start(&database, variables).await;
        assert_eq!(outcome.is_ok(), connects, "{database} {variables:?}: {outcome:?}");
    }
}

#[tokio::test]
async fn a_setting_that_cannot_be_honoured_is_refused_by_name() {
    let url = service_role(Db::new().await.url()).await;
    for setting in ["sslcert=a.pem", "target_session_attrs=standby", "keepalives=x", "colour=red"] {
        let refusal = start(&format!("{url}?{setting}"), &[]).await.unwrap_err();
        assert!(refusal.contains(setting.split('=').next().unwrap()), "{refusal}");
        assert!(!refusal.contains("open-sesame"), "{refusal}");
    }
    for variable in [
        ("PGSERVICE", "ci"),
        ("PGREQUIRESSL", "1"),
        ("PGGSSENCMODE", "require"),
        ("PGSSLMODE", "require"),
        ("PGSSLMODE", "maybe"),
    ] {
        let refusal = start(&url, &[variable]).await.unwrap_err();
        assert!(refusal.contains(variable.0), "{refusal}");
    }
}

#[tokio::test]
async fn a_frozen_host_and_a_standby_are_passed_over() {
    let primary = Cluster::start(&["fsync=off"]).await;
    let url = service_role(primary.url()).await;
    let standby = primary.standby(&["fsync=off"]).await;
    let frozen = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let hosts =
        format!("{},{},{}", frozen.local_addr().unwrap(), standby.address(), primary.address());
    let url = url.replace(primary.address(), &hosts) + "?connect_timeout=1";
    Stack::through(primary.url(), &url, &[]).await.submit(ONE_JOB).await;
}
