//! Following some projects or runs, the head of the feed, and events that it holds back.

use legwork_tests::{Cluster, Conn, METER_SETTINGS, Refusal};

use crate::{Event, ONE_JOB, THREE_LEGS, feed, fresh, kinds, legs, settle, submit_to};

/// `more` are the arguments of `events` after the cursor.
async fn read(conn: &Conn, after: Option<&str>, more: &str) -> Result<Vec<Event>, Refusal> {
    conn.try_rows(&format!("SELECT * FROM legwork.events($1, {more})"), &[&after]).await
}

async fn head(conn: &Conn) -> String {
    settle(conn).await;
    conn.value("SELECT legwork.events_head()", &[]).await
}

#[tokio::test]
async fn filtered_pages_add_up_to_their_part_of_the_feed() {
    let (_db, conn) = fresh().await;
    for round in 0..9 {
        submit_to(&conn, &format!("p{}", round % 3), &legs(1 + round % 4)).await;
        // The last job of each claim stays running, so some runs' latest events come from claims.
        for job in conn.claim("runner", &["x"], 2).await.iter().rev().skip(1) {
            conn.complete(&job.token, "success").await;
        }
    }
    let whole = feed(&conn, None).await;
    type Keeps = fn(&Event) -> bool;
    let filters: [(&str, Keeps); 7] = [
        ("projects => '{p1}'", |it| it.project == "p1"),
        ("projects => '{p0, p2, p2, unknown}'", |it| it.project != "p1"),
        ("projects => '{}'", |_| false),
        ("runs => '{4}'", |it| it.run == 4),
        ("runs => '{7, 1, 2, 4, 4, 99}'", |it| [1, 2, 4, 7].contains(&it.run)),
        ("runs => '{}'", |_| false),
        ("projects => '{p0}', runs => '{1, 2}'", |it| it.run == 1),
    ];
    for (filter, keeps) in filters {
        let own = Vec::from_iter(whole.iter().filter(|event| keeps(event)).cloned());
        for size in [1, 4, 1000] {
            let mut after = None;
            for expected in own.chunks(size).chain([&[][..]]) {
                let page = read(&conn, after, &format!("{size}, {filter}")).await.unwrap();
                assert_eq!(page, expected, "{filter} by {size}");
                after = expected.last().map(|event| &*event.cursor);
            }
        }
    }
}

#[tokio::test]
async fn a_page_of_one_run_or_project_costs_the_same_among_many_events_of_others() {
    let cluster =
        Cluster::start(&[&METER_SETTINGS[..], &["fsync=off", "autovacuum=off"]].concat()).await;
    let conn = cluster.connect().await;
    let copy = async |run: i64| {
        let sql = "INSERT INTO legwork._events (feed_position, at, project, run, attempt, change)
            SELECT feed_position, at, project, run, attempt, change
            FROM legwork._events, generate_series(1, 15000) WHERE run = $1";
        conn.execute(sql, &[&run]).await.unwrap();
    };
    let buffers = async |filter: &str, events: usize| {
        let (page, cost) = conn.cost_of(read(&conn, None, filter)).await;
        assert_eq!(page.unwrap().len(), events, "{filter}");
        cost.buffers
    };
    let earlier = submit_to(&conn, "busy", "jobs: {a: {runs-on: y}}").await;
    let runs = [submit_to(&conn, "busy", ONE_JOB).await, submit_to(&conn, "quiet", ONE_JOB).await];
    let between = submit_to(&conn, "other", "jobs: {a: {runs-on: y}}").await;
    for job in conn.claim("runner", &["x"], 2).await {
        conn.complete(&job.token, "success").await;
    }
    let later = submit_to(&conn, "busy", "jobs: {a: {runs-on: y}}").await;
    let filters = [
        format!("runs => '{{{}}}'", runs[0]),
        format!("runs => '{{{}}}'", runs[1]),
        "projects => '{quiet}'".to_owned(),
    ];
    let mut alone = Vec::new();
    for filter in &filters {
        buffers(filter, 6).await;
        alone.push(buffers(filter, 6).await);
    }
    for run in [earlier, between, later] {
        copy(run).await;
    }
    // First with the plans that were made on small tables, then with new ones.
    for _ in 0..2 {
        for (filter, alone) in filters.iter().zip(&alone) {
            buffers(filter, 6).await;
            let among = buffers(filter, 6).await;
            assert!(among <= 2.0 * alone, "{filter}: {among} buffers against {alone}");
        }
        conn.run("ANALYZE").await;
    }
}

#[tokio::test]
async fn only_later_events_follow_the_head() {
    let (_db, conn) = fresh().await;
    for before in
        ["SELECT", "SELECT legwork.cancel(1)", "SELECT legwork.cancel(2), legwork.prune('0')"]
    {
        conn.run(before).await;
        let head = head(&conn).await;
        assert_eq!(read(&conn, Some(&head), "9").await, Ok(vec![]), "{before}");
        let run = conn.submit(ONE_JOB).await;
        settle(&conn).await;
        for filter in ["9", "projects => '{acme/web}'", &format!("runs => '{{{run}}}'")] {
            let events = read(&conn, Some(&head), filter).await.unwrap();
            assert_eq!(kinds(&events), ["run.queued", "job.queued"], "{before}; {filter}");
        }
    }
}

#[tokio::test]
async fn the_head_does_not_step_over_a_late_commit() {
    let (db, slow) = fresh().await;
    let conn = db.connect().await;
    slow.run("BEGIN").await;
    let late = submit_to(&slow, "slow", ONE_JOB).await;
    conn.submit(ONE_JOB).await;
    let head: String = conn.value("SELECT legwork.events_head()", &[]).await;
    slow.run("COMMIT").await;
    settle(&conn).await;
    assert_eq!(read(&conn, Some(&head), "9").await.unwrap()[0].run, late);
}

#[tokio::test]
async fn a_prune_fails_only_the_readers_of_what_it_removed() {
    let (_db, conn) = fresh().await;
    let (kept, quiet) = (conn.submit(THREE_LEGS).await, submit_to(&conn, "quiet", ONE_JOB).await);
    let pruned = conn.submit(ONE_JOB).await;
    let head = head(&conn).await;
    conn.cancel(pruned).await;
    conn.run("SELECT legwork.prune('0')").await;
    conn.cancel(quiet).await;
    conn.cancel(kept).await;
    settle(&conn).await;
    for (filter, outcome) in [
        ("projects => '{quiet}'".to_owned(), Ok(quiet)),
        (format!("runs => '{{{kept}}}'"), Ok(kept)),
        (format!("runs => '{{{kept}, {pruned}}}'"), Err("55000")),
        ("projects => '{acme/web}'".to_owned(), Err("55000")),
    ] {
        let page = read(&conn, Some(&head), &filter).await;
        let found = page.as_ref().map(|events| events[0].run).map_err(|it| &*it.sqlstate);
        assert_eq!(found, outcome, "{filter}");
    }
}

#[tokio::test]
async fn a_test_sees_its_own_uncommitted_events_with_unsettled() {
    let (_db, conn) = fresh().await;
    conn.run("BEGIN").await;
    let run = conn.submit(ONE_JOB).await;
    assert_eq!(read(&conn, None, "9").await, Ok(vec![]));
    let first = read(&conn, None, "unsettled => true").await.unwrap();
    assert_eq!(kinds(&first), ["run.queued", "job.queued"]);
    conn.drain().await;
    for filter in ["9", "projects => '{acme/web}'", &format!("runs => '{{{run}}}'")] {
        let rest =
            read(&conn, Some(&first[1].cursor), &format!("{filter}, unsettled => true")).await;
        assert_eq!(
            kinds(&rest.unwrap()),
            ["run.running", "job.running", "job.success", "run.success"]
        );
    }
}

#[tokio::test]
async fn metrics_show_how_far_an_open_transaction_holds_the_feed_back() {
    let (db, conn) = fresh().await;
    let held_back = async || {
        let sql =
            "SELECT array_agg(value ORDER BY name) FROM legwork.metrics() WHERE name LIKE 'feed%'";
        conn.value::<Vec<f64>>(sql, &[]).await
    };
    let slow = db.connect().await;
    slow.run("BEGIN; SELECT pg_current_xact_id()").await;
    assert_eq!(held_back().await, [0.0, 0.0]);
    conn.submit(THREE_LEGS).await;
    conn.run("UPDATE legwork._events SET at = at - interval '1 hour'").await;
    let [events, seconds] = held_back().await[..] else { panic!() };
    assert!(events == 4.0 && seconds >= 3600.0, "{events} events, {seconds} seconds");
    slow.run("COMMIT").await;
    settle(&conn).await;
    assert_eq!(held_back().await, [0.0, 0.0]);
}
