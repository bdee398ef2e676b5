//! Updating the extension from the last release: its runs, its grants, and what users built on it.

mod calls;
mod grants;
mod in_flight;

use std::path::Path;

use legwork_tests::{Cluster, Conn, Refusal, checkout};

const PREVIOUS: &str = "0.1.0";
const UPDATE: &str = "ALTER EXTENSION legwork UPDATE";

fn names_the_cure(refusal: &Refusal) -> bool {
    refusal.sqlstate == "55000" && refusal.message.contains(UPDATE)
}

/// Runs one of Postgres's programs in this folder, and returns what it prints.
async fn run(program: &str, arguments: &[&str]) -> String {
    let mut command = Cluster::program(program);
    let output = command
        .args(arguments)
        .current_dir(checkout().join("tests/upgrade"))
        .output()
        .await
        .unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaints.is_empty(), "{program}: {complaints}");
    String::from_utf8(output.stdout).unwrap()
}

async fn psql(url: &str, file: impl AsRef<Path>) -> String {
    run("psql", &["-XAtq", "-v", "ON_ERROR_STOP=1", url, "-f", file.as_ref().to_str().unwrap()])
        .await
}

/// A cluster where no other transaction holds back the feed.
async fn quiet_cluster() -> Cluster {
    Cluster::start(&["fsync=off", "autovacuum=off"]).await
}

/// Returns the URL of a new database.
async fn create_database(cluster: &Cluster, name: &str) -> String {
    cluster.connect().await.run(&format!("CREATE DATABASE {name}")).await;
    cluster.url_of(name)
}

/// Restores the last release's dump as the manual says, short of the update. Returns the database's URL.
async fn restore_previous(cluster: &Cluster) -> String {
    let url = create_database(cluster, "restored").await;
    let conn = Conn::open(&url).await;
    conn.run("CREATE ROLE app").await;
    conn.run(&format!("CREATE EXTENSION legwork VERSION '{PREVIOUS}'")).await;
    let dump = checkout().join(format!("tests/upgrade/{PREVIOUS}/dump.sql"));
    let output =
        Cluster::program("psql").args(["-Xq", &url, "-f"]).arg(dump).output().await.unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(
        complaints.lines().count() == 1
            && complaints.ends_with("schema \"legwork\" already exists\n"),
        "{complaints}"
    );
    psql(&url, "resume.sql").await;
    url
}

/// Dumps a database and restores it into an empty one, which gets a fresh install. Returns that one's URL.
async fn dump_and_restore(cluster: &Cluster, url: &str, name: &str) -> String {
    let (copy, file) =
        (create_database(cluster, name).await, tempfile::NamedTempFile::new().unwrap());
    run("pg_dump", &["--file", file.path().to_str().unwrap(), url]).await;
    psql(&copy, file.path()).await;
    copy
}
