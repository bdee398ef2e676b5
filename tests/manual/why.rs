//! `why` names each cause of waiting and of ending.

use legwork_tests::{Conn, Db, PROJECT};
use serde_json::json;

async fn why(conn: &Conn, run: i64, name: &str) -> String {
    conn.value("SELECT legwork.why($1)", &[&conn.job(run, name).await.id]).await
}

const CAPPED: &str = "
on: push
jobs:
  setup: {runs-on: linux, steps: [{run: x}]}
  build:
    needs: setup
    runs-on: linux
    strategy: {max-parallel: 2, matrix: {n: [1, 2, 3]}}
    steps: [{run: x}]
  deploy: {needs: build, runs-on: [linux, GPU], steps: [{run: x}]}
  notify: {needs: deploy, runs-on: linux, steps: [{run: x}]}
";

#[tokio::test]
async fn follows_a_run_through_needs_slots_and_labels() {
    let conn = Db::new().await.connect().await;
    let run = conn.submit(CAPPED).await;
    assert_eq!(why(&conn, run, "build (1)").await, r#""build (1)" waits for "setup" to end."#);

    let setup = conn.claim("r1", &["linux"], 1).await.remove(0);
    assert_eq!(why(&conn, run, "setup").await, r#""setup" is running on "r1"."#);
    conn.complete(&setup.token, "success").await;
    assert_eq!(why(&conn, run, "setup").await, r#""setup" succeeded on "r1"."#);
    assert_eq!(
        why(&conn, run, "build (3)").await,
        r#""build (3)" waits its turn with a runner such as "r1"; max-parallel is 2, which puts it behind "build (1)" and "build (2)"."#
    );

    let legs = conn.claim("r1", &["linux"], 9).await;
    assert_eq!(
        why(&conn, run, "build (3)").await,
        r#""build (3)" waits for a slot: max-parallel is 2, held by "build (1)" and "build (2)"."#
    );
    for leg in legs {
        conn.complete(&leg.token, "success").await;
    }
    assert_eq!(why(&conn, run, "deploy").await, r#""deploy" waits for "build (3)" to end."#);
    conn.complete(&conn.claim("r1", &["linux"], 1).await[0].token, "success").await;

    let unserved = r#""deploy" waits for a runner: none seen in the last 10 minutes serves this project and has the labels "linux" and "GPU"."#;
    assert_eq!(why(&conn, run, "deploy").await, unserved);
    conn.run("SELECT legwork.claim('elsewhere', '{linux, gpu}', projects => '{other}')").await;
    assert_eq!(why(&conn, run, "deploy").await, unserved);
}

#[tokio::test]
async fn forgets_a_runner_that_has_gone_quiet() {
    let conn = Db::new().await.connect().await;
    conn.claim("r1", &["linux"], 1).await;
    let run = conn.submit(CAPPED).await;
    assert!(why(&conn, run, "setup").await.contains(r#"such as "r1""#));
    conn.age("11 minutes").await;
    assert!(why(&conn, run, "setup").await.contains("none seen"));
}

#[tokio::test]
async fn names_the_ancestor_or_the_condition_of_a_skipped_job() {
    let conn = Db::new().await.connect().await;
    let run = conn.submit(CAPPED).await;
    let setup = conn.claim_all().await.remove(0);
    conn.execute("SELECT legwork.complete($1, 'failure', exit_code => 3)", &[&setup.token])
        .await
        .unwrap();
    assert_eq!(why(&conn, run, "setup").await, r#""setup" failed on "runner" with exit code 3."#);
    assert_eq!(
        why(&conn, run, "notify").await,
        r#""notify" was skipped: it needs "deploy", which was skipped (before it, "setup" failed)."#
    );

    let run = conn.submit(&CAPPED.replace("setup: {", "setup: {if: 1 == 2, ")).await;
    assert_eq!(
        why(&conn, run, "setup").await,
        r#""setup" was skipped: its condition "1 == 2" is false."#
    );
    assert!(why(&conn, run, "notify").await.contains(r#""setup" was skipped: its condition"#));
}

#[tokio::test]
async fn names_the_holder_of_a_group() {
    let conn = Db::new().await.connect().await;
    let for_run = "on: push\nconcurrency: prod\njobs: {a: {runs-on: x, steps: [{run: x}]}}";
    let (first, second) = (conn.submit(for_run).await, conn.submit(for_run).await);
    assert_eq!(
        why(&conn, second, "a").await,
        format!(
            r#""a" is part of run {second}, which waits for the concurrency group "prod", held by run {first}."#
        )
    );

    let for_job = "on: push\njobs: {a: {concurrency: db, runs-on: x, steps: [{run: x}]}}";
    let (first, second) = (conn.submit(for_job).await, conn.submit(for_job).await);
    assert_eq!(
        why(&conn, second, "a").await,
        format!(r#""a" waits for the concurrency group "db", held by "a" of run {first}."#)
    );
    let third = conn.submit(for_job).await;
    let replaced = why(&conn, second, "a").await;
    assert!(replaced.starts_with(r#""a" was cancelled: replaced by"#), "{replaced}");
    assert!(replaced.contains(&format!("run {third}")), "{replaced}");
}

#[tokio::test]
async fn names_the_cap_of_the_project() {
    let conn = Db::new().await.connect().await;
    conn.execute("SELECT legwork.configure($1, max_running => 1)", &[&PROJECT]).await.unwrap();
    conn.submit(CAPPED).await;
    let run = conn.submit(CAPPED).await;
    conn.claim_all().await;
    assert_eq!(
        why(&conn, run, "setup").await,
        r#""setup" waits for the cap of project "acme/web": max_running is 1, with 1 running: "setup"."#
    );
    conn.execute("SELECT legwork.configure($1, max_running => 0)", &[&PROJECT]).await.unwrap();
    assert!(why(&conn, run, "setup").await.ends_with("is 0, which pauses it."));
}

#[tokio::test]
async fn names_people_delays_and_earlier_stages() {
    let conn = Db::new().await.connect().await;
    let pipeline = "
gate: {stage: build, script: x, when: manual, allow_failure: false}
extra: {stage: build, script: x, when: manual}
later: {stage: build, script: x, when: delayed, start_in: 1 hour}
test: {stage: test, script: x}
";
    let run = conn.submit_with(pipeline, "gitlab", &json!({})).await;
    let gate = conn.job(run, "gate").await.id;
    assert_eq!(
        why(&conn, run, "gate").await,
        format!(r#""gate" is manual and waits for approval: legwork.play({gate}) starts it."#)
    );
    assert!(why(&conn, run, "extra").await.contains("nothing waits for its approval"));
    assert_eq!(why(&conn, run, "test").await, r#""test" waits for "gate" and "later" to end."#);
    let until = why(&conn, run, "later").await;
    let until = until.strip_prefix(r#""later" is delayed until "#).unwrap().trim_end_matches('.');
    let sql = "SELECT $1::text::timestamptz = date_trunc('second', queued_at + '1 hour')
               FROM legwork.jobs WHERE name = 'later'";
    assert!(conn.value::<bool>(sql, &[&until]).await, "{until}");
}

#[tokio::test]
async fn names_the_batch_of_a_reserved_piece() {
    let conn = Db::new().await.connect().await;
    let spec =
        json!({"steps": [{"kind": "tree_builder", "ref": "a"}, {"kind": "indexer", "ref": "a"}]});
    let run = conn.submit_steps(&spec, true).await;
    let first = conn.claim_all().await.remove(0);
    conn.complete(&first.token, "success").await;
    let second = conn.jobs(run).await.remove(1).name;
    assert_eq!(
        why(&conn, run, &second).await,
        format!(
            r#""{second}" waits in batch {} for its runner "runner" to take it."#,
            first.batch.unwrap()
        )
    );
}

#[tokio::test]
async fn an_unknown_id_is_refused() {
    let conn = Db::new().await.connect().await;
    for call in ["why(7)", "timeline(7)", "graph(7)"] {
        assert_eq!(conn.refusal(&format!("SELECT legwork.{call}"), &[]).await.sqlstate, "P0002");
    }
}
