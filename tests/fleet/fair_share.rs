//! Which project is served: by priority, then whoever runs the fewest jobs for their weight.

use legwork_tests::{Conn, Db};

use crate::*;

/// The projects of the next jobs, claimed one at a time. Each is named by one letter.
async fn served(conn: &Conn, claims: usize) -> String {
    let mut projects = String::new();
    for _ in 0..claims {
        projects.extend(conn.claim("runner", &["x"], 1).await.into_iter().map(|job| job.project));
    }
    projects
}

#[tokio::test]
async fn ten_jobs_behind_five_thousand_start_within_thirty_claims() {
    let (_db, conn) = fresh().await;
    for _ in 0..20 {
        submit_to(&conn, "A", &legs(250)).await;
    }
    served(&conn, 7).await;
    submit_to(&conn, "b", &legs(10)).await;
    assert_eq!(served(&conn, 30).await.matches('b').count(), 10, "as one run");

    for _ in 0..10 {
        submit_to(&conn, "c", ONE_JOB).await;
    }
    assert_eq!(served(&conn, 30).await.matches('c').count(), 10, "as ten runs");

    conn.run("SELECT legwork.configure('A', 1000), legwork.configure('d', 10)").await;
    submit_to(&conn, "d", &legs(10)).await;
    assert_eq!(served(&conn, 30).await.matches('d').count(), 10, "with caps");
}

#[tokio::test]
async fn projects_are_served_in_the_ratio_of_their_weights() {
    let (_db, conn) = fresh().await;
    conn.run("SELECT legwork.configure('b', weight => 3), legwork.configure('b', -1)").await;
    for project in ["a", "a", "b", "b"] {
        submit_to(&conn, project, &legs(25)).await;
    }
    let order = served(&conn, 60).await;
    assert!((43..=47).contains(&order.matches('b').count()), "{order}");
}

#[tokio::test]
async fn a_project_neither_saves_up_credit_nor_pays_for_past_work() {
    let (_db, conn) = fresh().await;
    submit_to(&conn, "b", ONE_JOB).await;
    submit_to(&conn, "a", &legs(50)).await;
    conn.drain().await;
    for project in ["a", "b"] {
        submit_to(&conn, project, &legs(20)).await;
    }
    let order = served(&conn, 20).await;
    assert!((9..=11).contains(&order.matches('b').count()), "{order}");
}

#[tokio::test]
async fn a_backlog_that_cannot_start_gives_a_newcomer_no_head_start() {
    let (_db, conn) = fresh().await;
    submit_to(&conn, "z", "jobs: {a: {runs-on: gpu}}").await;
    conn.run("SELECT legwork.configure('y', 0)").await;
    submit_to(&conn, "y", ONE_JOB).await;
    submit_to(&conn, "a", &legs(70)).await;
    for job in conn.claim("runner", &["x"], 50).await {
        conn.complete(&job.token, "success").await;
    }
    submit_to(&conn, "b", &legs(20)).await;
    let order = served(&conn, 20).await;
    assert!((9..=11).contains(&order.matches('b').count()), "{order}");
}

#[tokio::test]
async fn priority_goes_ahead_of_fair_share() {
    let (_db, conn) = fresh().await;
    conn.run("SELECT legwork.configure('b', weight => 1000), legwork.configure('c', 9)").await;
    for (project, priority) in [("a", i32::MIN), ("b", 0), ("c", 1), ("d", -1), ("e", i32::MAX)] {
        let sql = "SELECT legwork.submit($1, $2, priority => $3)";
        conn.execute(sql, &[&project, &legs(3), &priority]).await.unwrap();
    }
    assert_eq!(served(&conn, 15).await, "eeecccbbbdddaaa");
}

/// Lets `runners` work for some ticks, and returns the part of their time that each project got, in
/// percent. Each project is given with the ticks that one of its jobs takes, and always has jobs waiting.
async fn shares(db: &Db, fleet: Fleet, projects: &[(&str, usize)]) -> Vec<usize> {
    let mut conns = Vec::new();
    for _ in 0..fleet.connections.max(1) {
        conns.push(db.connect().await);
    }
    for &(project, ticks) in projects {
        for _ in 0..(fleet.runners * (fleet.ticks / ticks + 1)).div_ceil(50) {
            queue(&conns[0], project, "x", 50).await;
        }
    }
    let (mut running, mut time) = (Vec::new(), vec![0; projects.len()]);
    let mut turns = (0..conns.len()).cycle();
    for tick in 0..fleet.ticks {
        let ended = running.extract_if(.., |(_, _, until)| *until <= tick);
        finish(&conns[0], &Vec::from_iter(ended.map(|(job, ..)| job))).await;
        while running.len() < fleet.runners {
            if fleet.connections == 0 {
                conns[0] = db.connect().await;
            }
            let job = claim(&conns[turns.next().unwrap()], "'{x}'").await.remove(0);
            let place = projects.iter().position(|(name, _)| *name == job.project).unwrap();
            running.push((job, place, tick + projects[place].1));
        }
        running.iter().for_each(|(_, place, _)| time[*place] += 1);
    }
    time.iter().map(|time| time * 100 / (fleet.runners * fleet.ticks)).collect()
}

#[derive(Clone, Copy, Debug)]
struct Fleet {
    runners: usize,
    ticks: usize,
    /// They claim by turns. With 0, each claim has a new one.
    connections: usize,
}

const FLEET: Fleet = Fleet { runners: 8, ticks: 45, connections: 1 };

#[track_caller]
fn assert_near(found: usize, due: usize) {
    assert!(found.abs_diff(due) <= 5, "it got {found}%, and {due}% is due");
}

#[tokio::test]
async fn short_jobs_get_as_much_time_as_long_ones_over_any_connections() {
    let short_lived = Fleet { runners: 4, ticks: 22, connections: 0 };
    for fleet in [FLEET, Fleet { connections: 5, ..FLEET }, short_lived] {
        assert_near(shares(&Db::new().await, fleet, &[("long", 20), ("short", 1)]).await[0], 50);
    }
}

#[tokio::test]
async fn weights_divide_time() {
    let (db, conn) = fresh().await;
    conn.run("SELECT legwork.configure('short', weight => 3)").await;
    assert_near(shares(&db, FLEET, &[("long", 20), ("short", 1)]).await[0], 25);
}

#[tokio::test]
async fn a_configured_owner_has_one_share_and_any_other_one_for_each_project() {
    let projects = [("b/1", 1), ("a/1", 20), ("a/2", 20), ("a/3", 20)];
    assert_near(shares(&Db::new().await, FLEET, &projects).await[0], 25);
    let (db, conn) = fresh().await;
    conn.run("SELECT legwork.configure_owner('a')").await;
    assert_near(shares(&db, FLEET, &projects).await[0], 50);
}

#[tokio::test]
async fn an_owners_projects_split_its_share_by_their_weights_also_in_one_claim() {
    for (claims, max_jobs) in [(48, 1), (1, 48)] {
        let (_db, conn) = fresh().await;
        conn.run("SELECT legwork.configure_owner('a', weight => 2), legwork.configure('a/2', weight => 3)")
            .await;
        for project in ["a/1", "a/2", "b"] {
            queue(&conn, project, "x", 50).await;
        }
        let mut jobs = Vec::new();
        for _ in 0..claims {
            jobs.extend(conn.claim("runner", &["x"], max_jobs).await);
        }
        let count = |project| jobs.iter().filter(|job| job.project == project).count();
        assert_eq!(["a/1", "a/2", "b"].map(count), [8, 24, 16]);
    }
}

#[tokio::test]
async fn a_new_weight_applies_to_jobs_that_already_wait_on_every_connection() {
    let (db, conn) = fresh().await;
    for project in ["a", "b"] {
        queue(&conn, project, "x", 30).await;
    }
    assert_eq!(served(&conn, 10).await.matches('b').count(), 5);
    db.connect().await.run("SELECT legwork.configure('b', weight => 4)").await;
    assert_eq!(served(&conn, 15).await, "b".repeat(15));
}

#[tokio::test]
async fn jobs_that_a_runner_cannot_take_do_not_count_against_a_share_of_it() {
    let (_db, conn) = fresh().await;
    queue(&conn, "a", "mac", 20).await;
    assert_eq!(claim(&conn, "'{mac}', 20").await.len(), 20);
    for project in ["a", "b"] {
        queue(&conn, project, "x", 20).await;
    }
    assert_eq!(served(&conn, 20).await.matches('a').count(), 10);
}

#[tokio::test]
async fn one_runner_serves_every_project_also_over_new_connections() {
    let (db, mut conn) = fresh().await;
    for project in ["a", "b", "c"] {
        queue(&conn, project, "x", 60).await;
    }
    let mut order = String::new();
    for _ in 0..9 {
        let jobs = claim(&conn, "'{x}'").await;
        finish(&conn, &jobs).await;
        order += &jobs[0].project;
    }
    assert!(["a", "b", "c"].iter().all(|it| order.matches(it).count() == 3), "{order}");

    // A new connection draws lots. That one of three never wins in 60 draws has odds of 1 in 10^10.
    let mut winners = std::collections::HashSet::new();
    for _ in 0..60 {
        conn = db.connect().await;
        let jobs = claim(&conn, "'{x}'").await;
        finish(&conn, &jobs).await;
        winners.insert(jobs[0].project.clone());
        if winners.len() == 3 {
            return;
        }
    }
    panic!("only {winners:?} were served");
}

#[tokio::test]
async fn jobs_of_an_old_run_that_come_on_offer_late_get_their_share_and_no_more() {
    let twenty = "j: {script: x, tags: [x], parallel: 20";
    let releases = [
        (format!("{twenty}}}"), "cancel(id), legwork.rerun(id) FROM legwork.runs"),
        (format!("{twenty}, when: manual}}"), "play(id) FROM legwork.jobs"),
        (
            format!("first: {{script: x, stage: build, tags: [big]}}\n{twenty}}}"),
            "complete(token, 'success') FROM legwork.claim('builder', '{big}')",
        ),
    ];
    for (file, release) in releases {
        let (_db, conn) = fresh().await;
        submit_gitlab(&conn, "a", &file).await;
        queue(&conn, "b", "x", 60).await;
        finish(&conn, &claim(&conn, "'{x}', 30, '{b}'").await).await;
        conn.run(&format!("SELECT legwork.{release} WHERE project = 'a'")).await;
        queue(&conn, "c", "x", 20).await;
        let order = served(&conn, 30).await;
        assert!(
            ["a", "b", "c"].iter().all(|it| order.matches(it).count() == 10),
            "{release}: {order}"
        );
    }
}

#[tokio::test]
async fn with_more_queues_than_a_first_claim_lists_none_is_missed() {
    const PROJECTS: usize = 1100;
    let (db, conn) = fresh().await;
    let sql = "SELECT count(legwork.submit('p' || n, 'j: {script: x, parallel: 2}', 'gitlab')) FROM generate_series(1, $1) n";
    conn.execute(sql, &[&(PROJECTS as i32)]).await.unwrap();
    for _ in 0..3 {
        let new = db.connect().await;
        new.run("BEGIN").await;
        assert_eq!(claim(&new, "'{}', 9, '{p1, p550, p1100}'").await.len(), 6);
        new.run("ROLLBACK").await;
    }
    let new = db.connect().await;
    let mut jobs = claim(&new, "'{}'").await;
    jobs.extend(claim(&new, &format!("'{{}}', {}", PROJECTS - 1)).await);
    let projects = std::collections::HashSet::<_>::from_iter(jobs.iter().map(|job| &job.project));
    assert_eq!(
        (jobs.len(), projects.len()),
        (PROJECTS, PROJECTS),
        "each gets one before any gets two"
    );
}
