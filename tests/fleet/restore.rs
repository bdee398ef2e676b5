//! A fleet's settings come through a dump and a restore.

use legwork_tests::{Cluster, Db};

use crate::*;

async fn run(program: &str, arguments: &[&str]) {
    let output = Cluster::program(program).args(arguments).output().await.unwrap();
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
async fn limits_drains_filters_and_holds_carry_on() {
    let (db, old) = fresh().await;
    old.run(
        "SELECT legwork.limit_label('x', 3), legwork.configure_owner('acme', 2, 5), legwork.drain('tired')",
    )
    .await;
    let add = "SELECT legwork.add_runner('box', '{x}', dialects => '{github}', requires => '{x}', owners => '{acme}')";
    let key: String = old.value(add, &[]).await;
    queue(&old, "acme/api", "x", 3).await;
    queue(&old, "other", "x", 3).await;
    let held: i64 =
        old.value("SELECT legwork.submit('acme/web', $1, hold => true)", &[&ONE_JOB]).await;
    let running = old.claim_all().await;

    let (copy, file) = (Db::empty("").await, tempfile::NamedTempFile::new().unwrap());
    let file = file.path().to_str().unwrap();
    run("pg_dump", &["--format=custom", "--file", file, db.url()]).await;
    run("pg_restore", &["--exit-on-error", "--dbname", copy.url(), file]).await;
    let new = copy.connect().await;
    for view in ["owners", "label_limits", "runners", "keys", "runs"] {
        let rows = format!("SELECT * FROM legwork.{view} ORDER BY 1");
        assert_eq!(table(&new, &rows).await, table(&old, &rows).await);
    }
    assert_eq!(new.claim_all().await, []);
    finish(&new, &running).await;
    assert_eq!(new.claim("tired", &["x"], 1).await, []);
    new.execute("SELECT legwork.approve($1)", &[&held]).await.unwrap();
    let keyed = "SELECT run FROM legwork.keyed_claim($1, 9, NULL, NULL)";
    assert_eq!(new.value::<i64>(keyed, &[&key]).await, held);
    assert_eq!(new.claim_all().await.len(), 2);
    assert_sound(&new).await;
}
