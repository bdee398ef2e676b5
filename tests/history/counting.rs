//! The views `attempts`, `usage` and `durations`.

use crate::*;

async fn claim(conn: &Conn) -> Claimed {
    conn.claim("runner", &["x", "y"], 1).await.remove(0)
}

#[tokio::test]
async fn every_attempt_is_listed_and_counted_once_through_retries_and_reruns() {
    let (_db, conn) = fresh().await;
    let file = "jobs: {a: {runs-on: [Y, x]}, b: {runs-on: x, needs: a}}";
    let run = conn.submit_with(file, "github", &json!({"retry": {"a": 1}})).await;
    let attempts = async || {
        let sql =
            "SELECT name, attempt, status, labels, queued_at IS NOT NULL FROM legwork.attempts";
        table(&conn, sql).await
    };
    call(&conn, &format!("release('{}')", claim(&conn).await.token)).await;
    assert_eq!(attempts().await, [""; 0]);
    end_after(&conn, &claim(&conn).await, 1, "failure", &json!({})).await;
    let second = claim(&conn).await;
    assert_eq!(attempts().await, [r#"(a,1,failure,"{Y,x}",t)"#, r#"(a,2,running,"{Y,x}",t)"#]);
    conn.sweep().await;
    assert_eq!(usage(&conn).await, [""; 0]);

    end_after(&conn, &second, 2, "failure", &json!({})).await;
    assert_eq!((conn.sweep().await, conn.sweep().await), (0, 0));
    assert_eq!(usage(&conn).await, [r#"(acme/web,"{x,y}",2,3)"#]);
    assert_eq!(durations(&conn).await, [""; 0]);

    // The second of these begins before any sweep has seen the first.
    for rerun in [format!("rerun({run})"), format!("rerun({run}, false)")] {
        call(&conn, &rerun).await;
        work(&conn, &[("a", 10), ("b", 20)]).await;
    }
    for removal in ["sweep()", "prune('0')"] {
        call(&conn, removal).await;
        assert_eq!(usage(&conn).await, [r#"(acme/web,"{x,y}",4,23)"#, "(acme/web,{x},2,40)"]);
        assert_eq!(durations(&conn).await, ["(a,10,2)", "(b,20,2)"]);
        assert_eq!(attempts().await.len(), if removal == "sweep()" { 6 } else { 0 });
        assert_sound(&conn).await;
    }
}

#[tokio::test]
async fn a_job_that_is_played_after_its_run_ended_is_added() {
    let (_db, conn) = fresh().await;
    let file = "a: {script: x}\nb: {script: x, when: manual}";
    let run = conn.submit_with(file, "gitlab", &json!({})).await;
    work(&conn, &[("a", 1)]).await;
    conn.sweep().await;
    call(&conn, &format!("play({})", conn.job(run, "b").await.id)).await;
    work(&conn, &[("b", 2)]).await;
    call(&conn, "prune('0')").await;
    assert_eq!(usage(&conn).await, ["(acme/web,{},2,3)"]);
    assert_eq!(durations(&conn).await, ["(a,1,1)", "(b,2,1)"]);
}

#[tokio::test]
async fn waiting_for_a_child_uses_no_runner() {
    let (_db, conn) = fresh().await;
    let file = "start: {trigger: {include: c.yml, strategy: depend}}";
    conn.submit_with(file, "gitlab", &json!({})).await;
    let token = claim(&conn).await.token;
    call(&conn, &format!("start_child('{token}', 'inner: {{script: x}}')")).await;
    let inner = claim(&conn).await;
    conn.age("5 minutes").await;
    conn.complete(&inner.token, "success").await;
    conn.sweep().await;
    assert_eq!(usage(&conn).await, ["(acme/web,{},2,5)"]);
    assert_eq!(durations(&conn).await, ["(inner,5,1)", "(start,5,1)"]);
}

#[tokio::test]
async fn one_odd_run_does_not_move_typical_and_a_lasting_change_does() {
    let (_db, conn) = fresh().await;
    let file = "jobs: {a: {name: a, runs-on: x, strategy: {matrix: {n: [1, 2]}}}}";
    let mut typical = Vec::new();
    for minutes in [10, 300, 10, 0, 10, 10, 10, 10, 10, 10, 30, 30, 30, 30, 30] {
        conn.submit(&file.replace("name: a", "name: \"${{ 'a' || matrix.n }}\"")).await;
        work(&conn, &[("a", minutes)]).await;
        conn.sweep().await;
        typical.extend(durations(&conn).await);
    }
    let expected =
        (1..=15).map(|runs| format!("(a,{},{})", if runs < 15 { 10 } else { 30 }, 2 * runs));
    assert_eq!(typical, Vec::from_iter(expected));
}

#[tokio::test]
async fn rival_sweeps_and_prunes_neither_wait_nor_count_twice() {
    let (db, conn) = fresh().await;
    let rival = db.connect().await;
    rival.run("SET lock_timeout = '5s'").await;
    let finish = async |project| {
        submit_to(&rival, project, ONE_JOB).await;
        work(&rival, &[("a", 1)]).await;
    };
    for (ending, rounds) in [("ROLLBACK", 1), ("COMMIT", 2)] {
        finish("p").await;
        conn.run("BEGIN; SELECT legwork.sweep()").await;
        finish("p").await;
        finish("q").await;
        rival.sweep().await;
        assert_eq!(rival.value::<i32>("SELECT legwork.prune('0')", &[]).await, 1);
        conn.run(ending).await;
        call(&rival, "prune('0')").await;
        let expected =
            [("p", 2 * rounds), ("q", rounds)].map(|(p, n)| format!("({p},{{x}},{n},{n})"));
        assert_eq!(usage(&conn).await, expected);
    }

    let (one, other) = (db.connect().await, db.connect().await);
    let again = async |conn: &Conn, what| {
        for _ in 0..40 {
            call(conn, what).await;
        }
    };
    let working = async {
        for _ in 0..20 {
            finish("r").await;
        }
    };
    tokio::join!(
        working,
        again(&conn, "sweep()"),
        again(&one, "sweep()"),
        again(&other, "prune('0')")
    );
    conn.sweep().await;
    assert_eq!(usage(&conn).await[2], "(r,{x},20,20)");
    assert_sound(&conn).await;
}

#[tokio::test]
async fn history_follows_a_rename_and_goes_with_a_delete() {
    let (_db, conn) = fresh().await;
    let mut runs = Vec::new();
    for (file, minutes) in
        [("jobs: {a: {runs-on: x}, secret: {runs-on: x}}", 9), (ONE_JOB, 1), (ONE_JOB, 5)]
    {
        conn.sweep().await;
        runs.push(conn.submit(file).await);
        work(&conn, &[("a", minutes)]).await;
    }
    call(&conn, "rename_project('acme/web', 'new/name')").await;
    // No sweep has counted the last run.
    for run in [runs[0], runs[2]] {
        call(&conn, &format!("delete_run({run})")).await;
    }
    assert_eq!(usage(&conn).await, ["(new/name,{x},4,15)"]);
    assert_eq!(durations(&conn).await, ["(a,1,1)"]);
    call(&conn, "delete_project('new/name')").await;
    assert_sound(&conn).await;
    conn.submit(ONE_JOB).await;
    assert_eq!((usage(&conn).await.len(), durations(&conn).await.len()), (0, 0));
}

#[tokio::test]
async fn old_rows_are_forgotten() {
    let (_db, conn) = fresh().await;
    conn.submit("jobs: {a: {runs-on: x}, b: {runs-on: x}}").await;
    work(&conn, &[("a", 1), ("b", 1)]).await;
    call(&conn, "prune('0')").await;
    conn.age("89 days").await;
    conn.submit(ONE_JOB).await;
    end_after(&conn, &claim(&conn).await, 0, "failure", &json!({})).await;
    call(&conn, "prune('0')").await;
    assert_eq!(durations(&conn).await.len(), 2);
    conn.age("3 days").await;
    assert_eq!(durations(&conn).await, ["(a,1,1)"]);
    conn.age("307 days").await;
    assert_eq!((usage(&conn).await.len(), durations(&conn).await.len()), (2, 0));
    conn.age("3 days").await;
    assert_eq!(usage(&conn).await, ["(acme/web,{x},1,0)"]);
    call(&conn, "prune('0')").await;
    let stored =
        "SELECT (SELECT count(*) FROM legwork._usage), (SELECT count(*) FROM legwork._durations)";
    assert_eq!(table(&conn, stored).await, ["(1,0)"]);
}

#[tokio::test]
async fn an_attempt_counts_on_the_utc_day_of_its_start_in_any_time_zone() {
    let (_db, conn) = fresh().await;
    // At any hour, the date in one of these differs from that in UTC.
    for zone in ["Etc/GMT-14", "Etc/GMT+12"] {
        conn.run(&format!("SET timezone = '{zone}'")).await;
        submit_to(&conn, zone, "jobs: {a: {runs-on: x, timeout-minutes: 3000}}").await;
        work(&conn, &[("a", 24 * 60)]).await;
        conn.sweep().await;
    }
    let started = "SELECT project, (started_at AT TIME ZONE 'UTC')::date, 24 FROM legwork.attempts";
    let used = table(&conn, "SELECT project, day, round(seconds / 3600) FROM legwork.usage").await;
    assert_eq!((used.len(), used), (2, table(&conn, started).await));
}

#[tokio::test]
async fn a_lost_lease_counts_as_usage_but_not_as_a_duration() {
    let (_db, conn) = fresh().await;
    conn.submit(ONE_JOB).await;
    call(&conn, "claim('lost', '{x}', lease => '60 s')").await;
    conn.age("2 minutes").await;
    assert_eq!(conn.sweep().await, 1);
    work(&conn, &[("a", 5)]).await;
    conn.sweep().await;
    assert_eq!(usage(&conn).await, ["(acme/web,{x},2,7)"]);
    assert_eq!(durations(&conn).await, ["(a,5,1)"]);
    assert_sound(&conn).await;
}
