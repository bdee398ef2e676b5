//! What one call reads and keeps in memory has a bound, whatever other runs and projects hold.

use legwork_tests::{Conn, Db};
use serde_json::json;

use crate::{ONE_JOB, assert_sound, fresh, lease, submit_to};

async fn with_inputs() -> (Db, Conn) {
    let (db, conn) = fresh().await;
    conn.run(include_str!("inputs.sql")).await;
    (db, conn)
}

/// How many rows and index entries these statements read.
async fn rows_read(conn: &Conn, sql: &str) -> i64 {
    let read = "SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class
                WHERE relnamespace = 'legwork'::regnamespace";
    conn.run("BEGIN").await;
    let before: i64 = conn.value(read, &[]).await;
    conn.run(sql).await;
    let after: i64 = conn.value(read, &[]).await;
    conn.run("COMMIT").await;
    after - before
}

/// By how many megabytes these statements grow a new backend.
async fn megabytes(db: &Db, sql: &str) -> i32 {
    let peak = r"SELECT substring(pg_read_file('/proc/self/status', 0, 9000) FROM 'VmPeak:\s+(\d+)')::int / 1024";
    let conn = db.connect().await;
    conn.run("SELECT legwork.version()").await;
    let before: i32 = conn.value(peak, &[]).await;
    conn.run(sql).await;
    conn.value::<i32>(peak, &[]).await - before
}

async fn count(conn: &Conn, jobs: &str) -> i64 {
    conn.value(&format!("SELECT count(*) FROM legwork.jobs WHERE {jobs}"), &[]).await
}

const COMPLETE_ALL: &str =
    "SELECT legwork.complete_many(array_agg(token), array_agg('success'::text))
                            FROM legwork.claim('runner', '{x}', 1000)";

#[tokio::test]
async fn completing_many_runs_keeps_few_of_them_in_memory() {
    let (db, conn) = with_inputs().await;
    conn.run("SELECT swelling('p', 10) FROM generate_series(1, 12)").await;
    let grown = megabytes(&db, COMPLETE_ALL).await;
    assert!(grown < 80, "12 runs of 10 MB took {grown} MB");
    assert_eq!(count(&conn, "status = 'queued'").await, 12 * 100);
    assert_sound(&conn).await;
}

#[tokio::test]
async fn a_sweep_leaves_a_heavy_projects_other_runs_for_later_and_serves_the_next_project() {
    let (_db, conn) = with_inputs().await;
    conn.run("SELECT swelling('heavy', 10) FROM generate_series(1, 3)").await;
    let light = submit_to(&conn, "light", ONE_JOB).await;
    for _ in 0..4 {
        conn.heartbeat(&lease(&conn).await.token).await;
    }
    conn.age("2 minutes").await;
    conn.sweep().await;
    assert_eq!(conn.run_status(light).await, "failure");
    assert!(count(&conn, "status = 'running'").await > 0);
    while conn.sweep().await > 0 {}
    assert_eq!(count(&conn, "status = 'queued'").await, 3 * 100);
}

#[tokio::test]
async fn a_damaged_run_does_not_stop_the_sweep() {
    let (_db, conn) = fresh().await;
    let mut runs = Vec::new();
    for _ in 0..3 {
        runs.push(submit_to(&conn, "p", ONE_JOB).await);
        conn.heartbeat(&lease(&conn).await.token).await;
    }
    conn.run(&format!("DELETE FROM legwork._nodes WHERE run = {}", runs[0])).await;
    conn.run(&format!("UPDATE legwork._nodes SET active = 0, slots = '?' WHERE run = {}", runs[1]))
        .await;
    conn.age("2 minutes").await;
    assert_eq!((conn.sweep().await, conn.sweep().await), (1, 0));
    assert_eq!(conn.run_status(runs[0]).await, "running");
    assert_eq!(conn.run_status(runs[2]).await, "failure");
}

#[tokio::test]
async fn outputs_of_many_small_values_are_merged_and_handed_on_as_text() {
    let (db, conn) = with_inputs().await;
    conn.run("SELECT github(' a: {runs-on: x, ' || matrix(8) || E'}\n b: {runs-on: y, needs: a}')")
        .await;
    let mut legs = conn.claim("runner", &["x"], 8).await;
    let last = legs.pop().unwrap();
    for leg in legs {
        let outputs = json!({format!("k{}", leg.job): vec![0; 200_000]});
        assert!(conn.complete_with(&leg.token, "success", &outputs).await);
    }
    let sql = format!(
        "SELECT legwork.complete('{}', 'success'); SELECT FROM legwork.claim('runner', '{{y}}')",
        last.token
    );
    let grown = megabytes(&db, &sql).await;
    assert!(grown < 50, "3 MB of outputs took {grown} MB");
    assert_eq!(count(&conn, "key = 'b' AND status = 'running'").await, 1);
}

#[tokio::test]
async fn too_many_names_of_outputs_fail_the_run_and_too_many_bytes_refuse_the_call() {
    let (_db, conn) = with_inputs().await;
    let run = conn.value("SELECT github(' a: {runs-on: x, ' || matrix(4) || '}')", &[]).await;
    conn.run("SELECT legwork.complete(token, 'success', ('{' || each(51000, format('\"%s.#\":0', job), ',') || '}')::jsonb)
              FROM legwork.claim('runner', '{x}', 4)").await;
    assert_eq!(conn.run_status(run).await, "failure");
    let sql = "SELECT legwork.complete_many(array_agg('1.1.1'::text), array_agg('success'::text),
                   array_agg(jsonb_build_object('o', repeat('x', 1000000)))) FROM generate_series(1, 68)";
    assert!(conn.refusal(sql, &[]).await.message.contains("outputs in one call"));
}

#[tokio::test]
async fn jobs_that_share_groups_in_pairs_cost_in_proportion() {
    let (_db, conn) = with_inputs().await;
    let sql = |legs| {
        format!("SELECT legwork.submit('p{legs}', E'concurrency: whole\njobs:\n'
        || each(2, ' j#: {{runs-on: x, concurrency: \"g${{{{ matrix.n }}}}\", ' || matrix({legs}) || '}}'))")
    };
    let (few, many) = (rows_read(&conn, &sql(50)).await, rows_read(&conn, &sql(200)).await);
    assert!(many <= 5 * few, "{many} rows against {few}");
}

#[tokio::test]
async fn jobs_that_pass_through_one_group_in_one_call_cost_in_proportion() {
    let (_db, conn) = with_inputs().await;
    let replacing = |cancel| {
        format!(
            "github(' j: {{runs-on: x, concurrency: {{group: {cancel}SIZE, cancel-in-progress: {cancel}}}, '
                    || matrix(SIZE) || '}}')"
        )
    };
    let queueing =
        "legwork.cancel(gitlab('j: {script: x, resource_group: gSIZE, parallel: SIZE}'))";
    for call in [&replacing(false), &replacing(true), queueing] {
        let sql = |legs| format!("SELECT {}", call.replace("SIZE", legs));
        let (few, many) = (rows_read(&conn, &sql("50")).await, rows_read(&conn, &sql("200")).await);
        assert!(many <= 5 * few, "{call}: {many} rows against {few}");
    }
    assert_sound(&conn).await;
}

#[tokio::test]
async fn heavy_runs_that_pass_a_group_on_at_once_are_left_to_the_sweep() {
    let (_db, conn) = with_inputs().await;
    let submit = "SELECT legwork.submit('p',
        format('{concurrency: {group: g, queue: max}, jobs: {a: {runs-on: x, if: %s}}}', (n IN (1, 8))::text),
        context => json_build_object('vars', json_build_object('text', repeat('x', 1000000))))
        FROM generate_series(1, 8) n";
    conn.run(&format!("{submit}; {COMPLETE_ALL}")).await;
    let next = "SELECT legwork.why(min(id)) FROM legwork.jobs WHERE status = 'blocked'";
    let why: String = conn.value(next, &[]).await;
    assert!(why.contains("next sweep"), "{why}");
    assert_sound(&conn).await;
    while conn.sweep().await > 0 {}
    assert_eq!(count(&conn, "status = 'skipped'").await, 6);
    assert_eq!(count(&conn, "status = 'queued'").await, 1);
    assert_sound(&conn).await;
}

#[tokio::test]
async fn a_push_leaves_alone_the_pipelines_that_it_cannot_change() {
    let (_db, conn) = with_inputs().await;
    let push = "SELECT gitlab(E'a: {stage: build, script: x}\nb: {script: x, when: manual, allow_failure: false}',
                json_build_object('variables', json_build_object('CI_COMMIT_REF_NAME', 'main')))";
    for _ in 0..30 {
        conn.run(&format!("{push}; {COMPLETE_ALL}")).await;
    }
    let versions = "SELECT array_agg(ctid::text ORDER BY id) FROM legwork._runs WHERE id < 30";
    let before: Vec<String> = conn.value(versions, &[]).await;
    conn.run(push).await;
    assert_eq!(conn.value::<Vec<String>>(versions, &[]).await, before);
    assert_eq!(count(&conn, "status = 'manual'").await, 30);
}

#[tokio::test]
async fn releasing_one_delayed_job_reads_none_of_the_others() {
    let (_db, conn) = with_inputs().await;
    conn.run("SELECT gitlab(each(500, 'j#: {script: x, when: delayed, start_in: # minutes}'))")
        .await;
    conn.age("90 seconds").await;
    // The first reads what the ageing left behind.
    assert_eq!(conn.sweep().await, 1);
    conn.age("1 minute").await;
    let read = rows_read(&conn, "SELECT legwork.sweep()").await;
    assert!(read < 100, "{read} rows");
    assert_eq!(count(&conn, "status = 'queued'").await, 2);
}

#[tokio::test]
async fn asking_for_unfinished_work_reads_no_history() {
    let (_db, conn) = with_inputs().await;
    conn.run("SELECT legwork.cancel(github(each(3, ' j#: {runs-on: x}')))").await;
    conn.run(include_str!("../src/copy_run.sql")).await;
    conn.run(
        "CALL pg_temp.copy_run(1, 3000); SELECT github(each(3, ' j#: {runs-on: x}')); ANALYZE",
    )
    .await;
    for rows in [
        "jobs WHERE status = 'queued'",
        "jobs WHERE status IN ('blocked', 'running')",
        "runs WHERE status = 'queued'",
        "runs WHERE status IN ('running', 'manual')",
        "jobs WHERE run = 7",
        "jobs j JOIN (VALUES (6), (7)) mine (id) USING (id)",
        "runs WHERE project = 'p' ORDER BY id DESC LIMIT 5",
    ] {
        let read = rows_read(&conn, &format!("SELECT * FROM legwork.{rows}")).await;
        assert!(read < 200, "{rows}: {read} rows");
    }
}

#[tokio::test]
async fn the_demand_of_one_project_reads_no_jobs_of_another() {
    let (_db, conn) = with_inputs().await;
    conn.run("SELECT github(each(4, ' j#: {runs-on: x, ' || matrix(250) || '}'))").await;
    submit_to(&conn, "small", ONE_JOB).await;
    for rows in [
        "demand WHERE project = 'small'",
        "keyed_demand(legwork.add_client('c', projects => '{small}'))",
    ] {
        let read = rows_read(&conn, &format!("SELECT * FROM legwork.{rows}")).await;
        assert!(read < 100, "{rows}: {read} rows");
    }
}

#[tokio::test]
async fn reports_on_a_long_chain_cost_in_proportion_after_a_quiet_spell() {
    let (_db, conn) = with_inputs().await;
    conn.run("SELECT legwork.cancel(github(' a: {runs-on: x}'))").await;
    conn.run("VACUUM ANALYZE").await;
    conn.run(
        "SELECT github(E' j0: {runs-on: x}\n' || each(500, ' j#: {runs-on: x, needs: j@}'));
              SELECT legwork.complete(token, 'failure') FROM legwork.claim('runner', '{x}')",
    )
    .await;
    let last: i64 = conn.value("SELECT max(id) FROM legwork._jobs", &[]).await;
    let why = format!("why({last})");
    for call in [&why, "timeline(2)", "graph(2)", "keyed_run(legwork.add_client('c'), 2)"] {
        let read = rows_read(&conn, &format!("SELECT legwork.{call}")).await;
        assert!(read < 30 * 500, "{call}: {read} rows");
    }
}

#[tokio::test]
async fn no_wait_is_negative_and_a_timeline_keeps_its_width_after_the_clock_stepped_back() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(ONE_JOB).await;
    conn.age("-1 hour").await;
    assert!(conn.value::<bool>("SELECT oldest_wait = '0' FROM legwork.demand", &[]).await);
    lease(&conn).await;
    let lines: Vec<String> = conn.value("SELECT ARRAY(SELECT legwork.timeline($1))", &[&run]).await;
    assert!(lines.iter().all(|line| line.len() < 100 && !line.contains('-')), "{lines:?}");
}

#[tokio::test]
async fn long_names_are_cut_and_marks_of_direction_are_not_shown() {
    let (_db, conn) = fresh().await;
    let name = format!("a\u{200e}\u{200f}\u{61c}{}", "b".repeat(10_000));
    let run = conn
        .submit(&format!(
            "jobs: {{a: {{runs-on: x, name: \"${{{{ '{name}' }}}}${{{{ github.sha }}}}\"}}}}"
        ))
        .await;
    let job = &conn.jobs(run).await[0];
    assert_eq!(job.name.chars().count(), 4096);
    let sql =
        "SELECT legwork.why($2) || legwork.graph($1) || ARRAY(SELECT legwork.timeline($1))::text";
    assert!(conn.value::<String>(sql, &[&run, &job.id]).await.is_ascii());
}

#[tokio::test]
async fn labels_have_limits() {
    let (_db, conn) = with_inputs().await;
    for call in [
        "github(' j: {runs-on: [' || each(1025, 'l#', ',') || ']}')",
        "github(' j: {runs-on: ' || repeat('l', 33000) || '}')",
        "github(each(40, ' j#: {runs-on: \"#-${{ matrix.n }}\", ' || matrix(256) || '}'))",
    ] {
        let refusal = conn.refusal(&format!("SELECT {call}"), &[]).await;
        assert!(refusal.sqlstate == "54000" && refusal.message.contains("labels"), "{refusal:?}");
    }
}

#[tokio::test]
async fn a_made_up_token_waits_for_no_lock() {
    let (db, conn) = fresh().await;
    conn.submit("jobs: {a: {runs-on: x}, b: {runs-on: y}}").await;
    let real = lease(&conn).await.token;
    let key: String = conn.value("SELECT legwork.add_runner('other', '{x}')", &[]).await;
    let holder = db.connect().await;
    holder.run("BEGIN; SELECT legwork.cancel_job(id) FROM legwork.jobs WHERE key = 'b'").await;
    conn.run("SET lock_timeout = '1s'").await;
    let sql = "SELECT array_agg(sqlstate) FROM legwork.keyed_complete(
                   array_fill($1::text, ARRAY[$3::int]), array_fill($2::text, ARRAY[$3]),
                   array_fill('success'::text, ARRAY[$3]), NULL, NULL)";
    for (token, items) in [(&format!("{real}0"), 1), (&real, 1), (&format!("{real}0"), 3)] {
        let answers: Vec<String> = conn.value(sql, &[&key, token, &items]).await;
        assert_eq!(answers, vec!["55000"; items as usize]);
    }
}

#[tokio::test]
async fn a_prune_stops_at_a_total_of_jobs() {
    let (_db, conn) = with_inputs().await;
    conn.run(
        "SELECT legwork.cancel(github(each(10, ' j#: {runs-on: x}'))) FROM generate_series(1, 3)",
    )
    .await;
    // Each attempt of a run counts its jobs again.
    conn.run("UPDATE legwork._runs SET attempt = 5000").await;
    for pruned in [2, 1, 0] {
        assert_eq!(conn.value::<i32>("SELECT legwork.prune('0 s')", &[]).await, pruned);
    }
}
