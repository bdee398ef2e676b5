//! What one page of the feed may hold and cost.

use legwork_tests::{Cluster, Conn, METER_SETTINGS};

use crate::{Event, ONE_JOB, feed, fresh, legs, page, submit_to};

async fn keyed_page(conn: &Conn, key: &str, after: Option<&Event>, size: i32) -> Vec<Event> {
    let after = after.map(|event| &event.cursor);
    conn.rows("SELECT * FROM legwork.keyed_events($1, $2, $3)", &[&key, &after, &size]).await
}

#[tokio::test]
async fn long_names_are_cut_and_end_a_page_early() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(&legs(250)).await;
    for _ in 0..2 {
        conn.run(&format!("SELECT legwork.cancel({run}); SELECT legwork.rerun({run})")).await;
    }
    // As 0.1.0 could store them.
    conn.run(
        "UPDATE legwork._jobs SET name = repeat('😀', CASE leg WHEN 1 THEN 750000 ELSE 5000 END)",
    )
    .await;
    submit_to(&conn, "other", ONE_JOB).await;

    let first = feed(&conn, None).await;
    let sql = "SELECT ARRAY[count(*), sum(octet_length(data::text)), max(length(data ->> 'name'))]
               FROM legwork.events(NULL, 100000)";
    let [count, bytes, longest] = conn.value::<Vec<i64>>(sql, &[]).await[..] else { panic!() };
    assert!(count < 1250 && bytes < 17 << 20 && longest == 4096, "{count}, {bytes}, {longest}");
    let second = page(&conn, first.last(), 1000).await.unwrap();
    let stored: i64 = conn.value("SELECT count(*) FROM legwork._events", &[]).await;
    assert_eq!(first.len() + second.len(), stored as usize);
    assert_eq!(second.last().unwrap().project, "other");
}

#[tokio::test]
async fn the_pages_of_a_key_are_full_and_add_up_to_its_part_of_the_feed() {
    let (_db, conn) = fresh().await;
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let project = format!("p{}", rng.u8(..12).min(rng.u8(..12)));
        submit_to(&conn, &project, &legs(rng.choice([1, 1, 2, 17]).unwrap())).await;
    }
    let whole = feed(&conn, None).await;
    for count in [0, 1, 3, 14] {
        let projects = Vec::from_iter((1..=count).map(|n| format!("p{n}")));
        let key: String =
            conn.value("SELECT legwork.add_client($1, $2)", &[&count.to_string(), &projects]).await;
        let own =
            Vec::from_iter(whole.iter().filter(|event| projects.contains(&event.project)).cloned());
        for size in [1, 5, 32, 1000] {
            let mut after = None;
            for expected in own.chunks(size as usize).chain([&[][..]]) {
                assert_eq!(
                    keyed_page(&conn, &key, after, size).await,
                    expected,
                    "{count} by {size}"
                );
                after = expected.last();
            }
        }
    }
}

#[tokio::test]
async fn a_key_with_many_projects_reads_each_only_as_deep_as_its_page_needs() {
    let cluster =
        Cluster::start(&[&METER_SETTINGS[..], &["fsync=off", "autovacuum=off"]].concat()).await;
    let conn = cluster.connect().await;
    let sql = "SELECT legwork.add_client('wide', ARRAY(SELECT 'p' || generate_series(1, 100)))";
    let key: String = conn.value(sql, &[]).await;
    conn.run(
        "SELECT legwork.submit('p' || n, 'jobs: {a: {runs-on: x}}') FROM generate_series(1, 100) n",
    )
    .await;
    let buffers = async || {
        crate::settle(&conn).await;
        keyed_page(&conn, &key, None, 1000).await;
        let (events, cost) = conn.cost_of(keyed_page(&conn, &key, None, 1000)).await;
        assert_eq!(events.len(), 1000);
        cost.buffers
    };
    let add_copies = "INSERT INTO legwork._events (feed_position, at, project, run, attempt, change)
        SELECT feed_position, at, project, run, attempt, change
        FROM generate_series(1, $1::int) n, (SELECT * FROM legwork._events WHERE job IS NULL ORDER BY id LIMIT 100) e ORDER BY n";
    conn.execute(add_copies, &[&20]).await.unwrap();
    let shallow = buffers().await;
    conn.execute(add_copies, &[&500]).await.unwrap();
    let deep = buffers().await;
    assert!(deep <= 2.0 * shallow, "{deep} buffers against {shallow}");
}
