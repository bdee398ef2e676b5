//! The programs in `examples` that show how to adopt legwork, run as their comments say.

mod backend;
mod children;
mod drivers;
mod own_tables;
mod runner;
mod terraform;

use std::path::PathBuf;
use std::sync::LazyLock;

use legwork_tests::{Cluster, Conn, Db, checkout};

static PYTHON: LazyLock<PathBuf> =
    LazyLock::new(|| folder_from("scripts/venv.sh").join("bin/python"));

/// Runs a script that installs packages, and gives the folder that it prints.
fn folder_from(script: &str) -> PathBuf {
    let output = std::process::Command::new(checkout().join(script)).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Makes a role that may log in and create tables, and returns its URL.
async fn login(db: &Db, admin: &Conn, role: &str) -> String {
    admin.run(&format!("CREATE ROLE {role} LOGIN PASSWORD 'open-sesame'")).await;
    admin.run(&format!("GRANT CREATE ON SCHEMA public TO {role}")).await;
    format!("postgresql://{role}:open-sesame@{}", db.url().split_once('@').unwrap().1)
}

/// The rows that an example's file prints.
async fn psql(url: &str, file: &str) -> Vec<String> {
    let mut psql = Cluster::program("psql");
    psql.args(["-XAtq", "-v", "ON_ERROR_STOP=1", url, "-f"]);
    let output = psql.arg(checkout().join(file)).output().await.unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect()
}
