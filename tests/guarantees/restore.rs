//! Stored state on another cluster, restored from a dump.

use legwork_tests::{Claimed, Cluster, Conn};
use serde_json::Value;

use crate::{ONE_JOB, assert_sound, feed, fresh, kinds, submit_to};

pub async fn run(program: &str, arguments: &[&str]) {
    let output = Cluster::program(program).args(arguments).output().await.unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaints.is_empty(), "{program}: {complaints}");
}

pub async fn jobs(conn: &Conn) -> Vec<Value> {
    conn.rows("SELECT * FROM legwork.jobs ORDER BY id", &[]).await
}

#[tokio::test]
async fn runs_in_flight_carry_on_in_another_cluster() {
    const CLAIM: &str = "SELECT * FROM legwork.claim('runner', '{x}', 9, request => 'r')";
    let (db, old) = fresh().await;
    // The new cluster's transaction ids are to be lower than those in the dump.
    old.run(
        "DO $$ BEGIN FOR n IN 1..2000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$",
    )
    .await;
    old.run("CREATE ROLE restored; SELECT legwork.grant_backend('restored')").await;
    old.run("SELECT legwork.configure('acme/web', 3)").await;
    let key: String = old.value("SELECT legwork.add_client('client')", &[]).await;
    submit_to(&old, "earlier", ONE_JOB).await;
    old.drain().await;
    old.sweep().await;
    let legs = "strategy: {max-parallel: 2, matrix: {n: [1, 2, 3]}}";
    let workflow = format!("jobs: {{a: {{runs-on: x, {legs}}}, b: {{runs-on: x, needs: a}}}}");
    let first = old.submit(&workflow).await;
    old.submit(&workflow).await;
    let running: Vec<Claimed> = old.rows(CLAIM, &[]).await;
    assert_eq!(running.len(), 3);
    let deleted = submit_to(&old, "gone", ONE_JOB).await;
    let erased = feed(&old, None).await.pop();
    old.run("SELECT legwork.delete_project('gone')").await;
    let before = feed(&old, None).await;

    let cluster = Cluster::start(&["fsync=off"]).await;
    let admin = cluster.connect().await;
    admin.run("CREATE ROLE restored").await;
    let folder = tempfile::tempdir().unwrap();
    for format in ["plain", "custom"] {
        let file = folder.path().join(format).display().to_string();
        let url = format!("{}_{format}", cluster.url());
        admin.run(&format!("CREATE DATABASE legwork_{format}")).await;
        run("pg_dump", &["--format", format, "--file", &file, db.url()]).await;
        match format {
            "plain" => run("psql", &["-Xq", "--file", &file, &url]).await,
            _ => run("pg_restore", &["--dbname", &url, &file]).await,
        }

        let new = Conn::open(&url).await;
        assert!(new.value::<bool>("SELECT legwork.key_kind($1) = 'client'", &[&key]).await);
        new.run("SET ROLE restored").await;
        assert_eq!(jobs(&new).await, jobs(&old).await);
        assert_eq!(feed(&new, None).await, before);
        new.sweep().await;
        let history = "SELECT u.attempts + d.samples FROM legwork.usage u, legwork.durations d";
        assert_eq!(new.value::<i64>(history, &[]).await, 2);
        let last = feed(&new, erased.as_ref()).await;
        assert_eq!((kinds(&last), last[0].run), (vec!["run.deleted"], deleted));
        assert_eq!(new.rows::<Claimed>(CLAIM, &[]).await, running);
        assert_eq!(new.claim_all().await, []);
        for job in &running {
            assert!(new.complete(&job.token, "success").await);
        }
        assert_eq!(kinds(&feed(&new, before.last()).await), ["job.success"; 3]);
        assert!(new.submit(ONE_JOB).await > first + 1);
        assert_eq!(new.drain().await.len(), 6);
        assert_eq!(new.run_status(first).await, "success");
        assert_sound(&new).await;
    }
}

#[tokio::test]
async fn any_grant_can_dump_the_schema_and_only_a_reader_of_all_data_the_rows() {
    let (db, conn) = fresh().await;
    let server = db.url().split_once('@').unwrap().1;
    let login = async |role: &str| {
        conn.run(&format!("CREATE ROLE {role} LOGIN PASSWORD 'open-sesame'")).await;
        format!("postgresql://{role}:open-sesame@{server}")
    };
    for set in ["observer", "backend", "service"] {
        let url = login(&format!("dumping_{set}")).await;
        conn.run(&format!("SELECT legwork.grant_{set}('dumping_{set}')")).await;
        run("pg_dump", &["--schema-only", &url]).await;
        let whole = Cluster::program("pg_dump").arg(&url).output().await.unwrap();
        assert!(String::from_utf8_lossy(&whole.stderr).contains("permission denied for table"));
    }
    let url = login("dumping_all").await;
    conn.run("GRANT pg_read_all_data TO dumping_all").await;
    run("pg_dump", &[&url]).await;
}

#[tokio::test]
async fn every_table_can_be_changed_under_a_publication() {
    let (_db, conn) = fresh().await;
    conn.run("CREATE PUBLICATION everything FOR ALL TABLES").await;
    let sql = "SELECT array_agg(format('DELETE FROM %s WHERE false', oid::regclass))
               FROM pg_class WHERE relnamespace = 'legwork'::regnamespace AND relkind = 'r'";
    for statement in conn.value::<Vec<String>>(sql, &[]).await {
        conn.run(&statement).await;
    }
    conn.cancel(conn.submit(ONE_JOB).await).await;
    assert_eq!(conn.value::<i32>("SELECT legwork.prune('0')", &[]).await, 1);
}
