//! Calls that serve many runners: each member gets what it would have got alone, and waits for no other.

use legwork_tests::Conn;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{ONE_JOB, assert_sound, fresh, legs, someone_waits, submit_to};

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Given {
    runner: String,
    job: i64,
    token: String,
}

async fn claim_many(conn: &Conn, arguments: &str) -> Vec<Given> {
    conn.rows(&format!("SELECT * FROM legwork.claim_many({arguments})"), &[]).await
}

fn runners(given: &[Given]) -> Vec<&str> {
    given.iter().map(|it| it.runner.as_str()).collect()
}

/// Runners `r1`, `r2`, … with the requests `q1`, `q2`, ….
fn crowd(count: usize) -> String {
    let list = |letter| format!("ARRAY(SELECT '{letter}' || n FROM generate_series(1, {count}) n)");
    format!("{}, '{{x}}', requests => {}", list('r'), list('q'))
}

async fn add_runner(conn: &Conn, arguments: &str) -> String {
    conn.value(&format!("SELECT legwork.add_runner({arguments})"), &[]).await
}

#[tokio::test]
async fn it_gives_what_as_many_claims_would() {
    let (_db, conn) = fresh().await;
    let capped = "jobs: {a: {runs-on: x, strategy: {max-parallel: 2, matrix: {n: [1, 2, 3]}}}}";
    for (priority, workflow) in
        [(0, legs(3)), (5, capped.to_owned()), (9, ONE_JOB.replace('x', "y"))]
    {
        let sql = "SELECT legwork.submit('p', $1, priority => $2)";
        conn.execute(sql, &[&workflow, &priority]).await.unwrap();
    }
    conn.run("SELECT legwork.drain('tired'), legwork.limit_label('x', 4)").await;
    let (names, mut outcomes) = (["b", "tired", "a", "b", "c", "d"], Vec::new());
    let singly = Vec::from_iter(names.map(|name| format!("claim('{name}', '{{x}}')")));
    for calls in [singly, vec![format!("claim_many('{{{}}}', '{{x}}')", names.join(","))]] {
        conn.run("BEGIN").await;
        let mut rows = Vec::new();
        for call in calls {
            let sql = format!("SELECT job, name, attempt, payload FROM legwork.{call}");
            rows.extend(conn.rows::<Value>(&sql, &[]).await);
        }
        assert_eq!(rows.len(), 4);
        for sql in [
            "SELECT id, status, runner FROM legwork.jobs ORDER BY id",
            "SELECT run, job, kind FROM legwork.events(unsettled => true) ORDER BY 1, 2, 3",
            "SELECT name, labels, jobs FROM legwork.runners WHERE name = 'd'",
        ] {
            rows.extend(conn.rows::<Value>(sql, &[]).await);
        }
        assert_sound(&conn).await;
        outcomes.push(rows);
        conn.run("ROLLBACK").await;
    }
    assert_eq!(outcomes[0], outcomes[1]);
}

#[tokio::test]
async fn a_known_request_gives_back_its_job() {
    let (_db, conn) = fresh().await;
    conn.submit(&legs(9)).await;
    let sql = "SELECT 'a' AS runner, * FROM legwork.claim('a', '{x}', 2, request => 'two')";
    let alone: Vec<Given> = conn.rows(sql, &[]).await;
    let call = "'{a, a, b, a, a}', '{x}', requests => '{one, two, one, one, NULL}'";
    let first = claim_many(&conn, call).await;
    assert_eq!(runners(&first), ["a", "a", "b", "a", "a"]);
    assert_eq!((&first[1], &first[3]), (&alone[0], &first[0]));

    conn.run("SELECT legwork.drain('b')").await;
    let again = claim_many(&conn, call).await;
    assert_eq!(again[..4], first[..4]);
    assert_ne!(again[4], first[4]);
    let sql = "SELECT 'b' AS runner, * FROM legwork.claim('b', '{x}', request => 'one')";
    assert_eq!(conn.rows::<Given>(sql, &[]).await, first[2..3]);
    let running = "SELECT count(*) FROM legwork.jobs WHERE status = 'running'";
    assert_eq!(conn.value::<i64>(running, &[]).await, 6);
}

#[tokio::test]
async fn it_waits_for_no_request_and_takes_few_locks() {
    let (db, open) = fresh().await;
    let conn = db.connect().await;
    conn.run("SET lock_timeout = '5s'").await;
    conn.submit_many("p", &legs(250), 4).await;
    open.run("BEGIN; SELECT legwork.claim('r2', '{x}', request => 'q2')").await;
    for count in [3, 1000] {
        conn.run("BEGIN").await;
        let given = claim_many(&conn, &crowd(count)).await;
        assert_eq!((given.len(), &runners(&given)[..2]), (count - 1, &["r1", "r3"][..]));
        let locks =
            "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'";
        assert!(conn.value::<i64>(locks, &[]).await <= 200);
        assert_eq!(claim_many(&open, "'{r3}', '{x}', requests => '{q3}'").await, []);
        conn.run("ROLLBACK").await;
    }
}

#[tokio::test]
async fn it_waits_for_no_request_of_a_transaction_that_made_many_claims() {
    let (db, open) = fresh().await;
    let conn = db.connect().await;
    conn.run("SET lock_timeout = '5s'").await;
    conn.submit(&legs(50)).await;
    open.run("BEGIN; SELECT legwork.claim('r', '{x}', request => 'q' || n) FROM generate_series(1, 40) n").await;
    let last = "'{r}', '{x}', requests => '{q40}'";
    assert_eq!(claim_many(&conn, last).await, []);
    let given = claim_many(&open, last).await;
    open.run("COMMIT").await;
    assert_eq!((given.len(), claim_many(&conn, last).await), (1, given));
}

#[tokio::test]
async fn a_snapshot_that_misses_a_request_starts_no_second_job() {
    let (db, stale) = fresh().await;
    let conn = db.connect().await;
    conn.submit(&legs(2)).await;
    submit_to(&conn, "other", &legs(2)).await;
    stale.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").await;
    let given = claim_many(&conn, "'{r}', '{x}', '{other}', '{q}'").await;
    let sql = "SELECT * FROM legwork.claim_many('{r}', '{x}', requests => '{q}')";
    assert_eq!(stale.try_rows::<Given>(sql, &[]).await.unwrap_err().sqlstate, "40001");
    stale.run("ROLLBACK").await;
    assert_eq!(stale.rows::<Given>(sql, &[]).await, given);
}

#[tokio::test]
async fn it_shares_jobs_among_projects_by_weight() {
    let (_db, conn) = fresh().await;
    for project in ["light", "heavy", "limited"] {
        submit_to(&conn, project, &legs(20)).await;
    }
    conn.run("SELECT legwork.configure('heavy', weight => 3), legwork.configure('limited', max_running => 1)").await;
    let sql = "SELECT array_agg(project || ' ' || jobs ORDER BY project) FROM (
        SELECT project, count(*) AS jobs FROM legwork.claim_many(array_fill('r'::text, '{13}'), '{x}') GROUP BY 1) counts";
    assert_eq!(conn.value::<Vec<String>>(sql, &[]).await, ["heavy 9", "light 3", "limited 1"]);
    assert_sound(&conn).await;
}

#[tokio::test]
async fn a_lone_repeat_waits_for_the_call_that_has_its_request_and_no_other_claim_does() {
    let (db, open) = fresh().await;
    let conn = db.connect().await;
    for count in [3, 200] {
        let run = conn.submit(&legs(210)).await;
        open.run("BEGIN").await;
        let given = claim_many(&open, &crowd(count)).await;
        let claim = "SELECT 'r3' AS runner, * FROM legwork.claim('r3', '{x}', request => $1)";
        assert_eq!(conn.rows::<Given>(claim, &[&"unrelated"]).await.len(), 1);
        let (repeat, ()) = tokio::join!(conn.rows::<Given>(claim, &[&"q3"]), async {
            someone_waits(&open).await;
            open.run("COMMIT").await;
        });
        assert_eq!(repeat, given[2..3]);
        assert_sound(&conn).await;
        conn.run(&format!("SELECT legwork.delete_run({run})")).await;
    }
}

#[tokio::test]
async fn each_key_keeps_its_own_filters_and_refusals() {
    let (_db, conn) = fresh().await;
    submit_to(&conn, "one", &legs(5)).await;
    submit_to(&conn, "two", &legs(5)).await;
    let large = json!({"github": {"event": {"body": "x".repeat(200_000)}}});
    conn.try_submit("large", ONE_JOB, "github", &large).await.unwrap();
    let [one, two, heavy, idle, gone] = [
        add_runner(&conn, "'one', '{x}', '{one}'").await,
        add_runner(&conn, "'two', '{x}', '{two}'").await,
        add_runner(&conn, "'heavy', '{x}', '{large}'").await,
        add_runner(&conn, "'idle', '{y}'").await,
        add_runner(&conn, "'gone', '{x}'").await,
    ];
    let client: String = conn.value("SELECT legwork.add_client('client')", &[]).await;
    conn.run("SELECT legwork.revoke_key('gone')").await;

    let secrets = [&two, &gone, &heavy, &one, &client, &idle, &one, &two];
    let sql = "SELECT coalesce(sqlstate, project) AS got, request
               FROM legwork.keyed_claim_many($1, '{a, a, NULL, a, a, a, \"\", b}')";
    let rows: Vec<Value> = conn.rows(sql, &[&&secrets[..]]).await;
    let got = Value::from_iter(rows.iter().map(|row| row["got"].clone()));
    assert_eq!(got, json!(["two", "28000", null, "one", "42501", null, "22023", "two"]));
    let alone = "SELECT project FROM legwork.keyed_claim($1, 1, $2, NULL)";
    assert_eq!(conn.value::<String>(alone, &[&heavy, &rows[2]["request"].as_str()]).await, "large");

    let narrowed =
        "SELECT count(job) FROM legwork.keyed_claim_many(ARRAY[$1], dialects => '{gitlab}')";
    assert_eq!(conn.value::<i64>(narrowed, &[&one]).await, 0);
    assert_sound(&conn).await;
}

#[tokio::test]
async fn heartbeats_and_completions_defer_only_the_members_that_are_locked() {
    let (db, conn) = fresh().await;
    let open = db.connect().await;
    conn.run("SET lock_timeout = '5s'").await;
    let grouped = format!("{}\nconcurrency: '${{{{ github.run_id }}}}'", legs(2));
    for (project, workflow) in
        [("p", &legs(2)), ("p", &legs(2)), ("q", &grouped), ("q", &grouped), ("r", &grouped)]
    {
        submit_to(&conn, project, workflow).await;
    }
    let (own, other) =
        (add_runner(&conn, "'own', '{x}'").await, add_runner(&conn, "'other', '{x}'").await);
    let mut jobs = conn.claim("own", &["x"], 10).await;
    jobs.sort_by_key(|job| job.job);
    conn.cancel(jobs[2].run).await;
    open.run("BEGIN").await;
    assert!(
        open.complete(&jobs[0].token, "success").await
            && open.complete(&jobs[4].token, "success").await
    );

    let mut tokens = Vec::from([0, 1, 2, 6, 8, 9].map(|index| jobs[index].token.as_str()));
    tokens.push("99.1.made-up");
    let secrets = [&own, &own, &own, &own, &own, &other, &own];
    let sql =
        "SELECT array_agg(coalesce(sqlstate, answer)) FROM legwork.keyed_heartbeat_many($1, $2)";
    let answers: Vec<String> = conn.value(sql, &[&&secrets[..], &tokens]).await;
    assert_eq!(answers, ["55P03", "continue", "cancel", "continue", "continue", "lost", "lost"]);

    let sql = "SELECT array_agg(coalesce(sqlstate, 'done'))
               FROM legwork.keyed_complete($1, $2, array_fill('success'::text, '{7}'), NULL, NULL, wait => false)";
    for _ in 0..2 {
        let answers: Vec<String> = conn.value(sql, &[&&secrets[..], &tokens]).await;
        assert_eq!(answers, ["55P03", "55P03", "done", "55P03", "done", "55000", "55000"]);
    }
    open.run("COMMIT").await;
    let answers: Vec<String> = conn.value(sql, &[&&secrets[..], &tokens]).await;
    assert_eq!(answers, ["done", "done", "done", "done", "done", "55000", "55000"]);
    assert_sound(&conn).await;
}
