//! What calls cost in statements, buffers and WAL. Unlike time, these do not vary with the load.

use legwork_tests::workload::{Backlog, graph, usual};
use legwork_tests::{Cluster, Conn, METER_SETTINGS, PROJECT};

/// Full-page images would make the WAL depend on when a checkpoint fell.
async fn metered() -> Cluster {
    let quiet = ["fsync=off", "full_page_writes=off", "autovacuum=off"];
    Cluster::start(&[&METER_SETTINGS[..], &quiet].concat()).await
}

/// The median of several, since a backend now and then starts its bookmarks afresh.
async fn buffers_of_a_claim(conn: &Conn, projects: Option<&[&str]>) -> f64 {
    conn.submit_many(PROJECT, &usual(), 1).await;
    let mut buffers = Vec::new();
    for _ in 0..10 {
        let (token, cost) = conn.cost_of(conn.take(projects)).await;
        assert!(conn.complete(&token, "success").await);
        buffers.push(cost.buffers);
    }
    buffers.sort_by(f64::total_cmp);
    buffers[buffers.len() / 2]
}

#[tokio::test]
async fn a_job_costs_no_more_than_its_budget() {
    let cluster = metered().await;
    let budgets = [(1.7, 23.0, 1450.0), (6.0, 37.0, 900.0), (9.5, 52.0, 1600.0)];
    for ((call, cost), most) in
        cluster.connect().await.costs_per_job().await.into_iter().zip(budgets)
    {
        let within =
            cost.statements <= most.0 && cost.buffers <= most.1 && cost.wal_bytes <= most.2;
        assert!(within, "{call} costs {cost:?}; its budget is {most:?}");
    }
}

#[tokio::test]
async fn a_hundred_jobs_at_a_time_share_their_statements() {
    let cluster = metered().await;
    let conn = cluster.connect().await;
    conn.submit_many(PROJECT, &usual(), 50).await;
    let cycle = "SELECT legwork.complete_many(array_agg(token), array_agg('success'::text))
                 FROM legwork.claim('runner', '{linux}', 100)";
    conn.run(cycle).await;
    let (recorded, cost) = conn.cost_of(conn.value::<Vec<bool>>(cycle, &[])).await;
    assert_eq!(recorded, [true; 100]);
    assert!(cost.statements <= 25.0, "{cost:?}");
}

#[tokio::test]
async fn the_statements_of_a_gathered_call_do_not_grow_with_its_keys_or_runs() {
    const CALLS: [&str; 3] = [
        "SELECT array_agg(token) FROM legwork.keyed_claim_many($1, $2, '60 s')",
        "SELECT array_agg(answer) FROM legwork.keyed_heartbeat_many($1, $2)",
        "SELECT array_agg(coalesce(sqlstate, 'done')) FROM legwork.keyed_complete(
             $1, $2, array_fill('success'::text, ARRAY[cardinality($1::text[])]), NULL, NULL, wait => false)",
    ];
    let cluster = metered().await;
    let conn = cluster.connect().await;
    // The first round makes the plans. Each job is a run of its own, which starts and ends with it.
    for (round, runners) in [10, 10, 100].into_iter().enumerate() {
        conn.submit_many(PROJECT, "jobs: {a: {runs-on: linux}}", runners).await;
        let add = format!(
            "SELECT array_agg(legwork.add_runner('{round}.' || n, '{{linux}}')), array_agg(n::text)
             FROM generate_series(1, {runners}) n"
        );
        let row = conn.query_one(&add, &[]).await.unwrap();
        let (secrets, requests): (Vec<String>, Vec<String>) = (row.get(0), row.get(1));
        let call = async |sql: &str, items: &Vec<String>| {
            conn.cost_of(conn.value::<Vec<String>>(sql, &[&secrets, items])).await
        };
        let (tokens, claim) = call(CALLS[0], &requests).await;
        let (answers, heartbeat) = call(CALLS[1], &tokens).await;
        let (outcomes, complete) = call(CALLS[2], &tokens).await;
        assert_eq!(
            (answers, outcomes),
            (vec!["continue".into(); runners], vec!["done".into(); runners])
        );
        let statements = [claim, heartbeat, complete].map(|cost| cost.statements);
        let is_within =
            statements.iter().zip([13.0, 2.0, 13.0]).all(|(count, most)| *count <= most);
        assert!(round == 0 || is_within, "{runners} runners: {statements:?}");
    }
}

#[tokio::test]
async fn dotenv_costs_a_claim_one_statement_and_only_if_its_jobs_take_a_report() {
    let cluster = metered().await;
    let conn = cluster.connect().await;
    let reads_of_outputs = async |artifacts: &str| {
        let file = format!(
            "a: {{script: x, stage: build, parallel: 5, artifacts: {artifacts}}}\nb: {{script: x, parallel: 5}}"
        );
        conn.submit_with(&file, "gitlab", &serde_json::json!({})).await;
        let cycle = "SELECT legwork.complete(token, 'success', '{\"A\": 1}') FROM legwork.claim('runner', '{}', 5)";
        conn.run(cycle).await;
        assert_eq!(conn.cost_of(conn.claim("runner", &[], 5)).await.0.len(), 5);
        let sql = "SELECT coalesce(sum(calls), 0)::int FROM pg_stat_statements WHERE query LIKE '%outputs%'";
        conn.value::<i32>(sql, &[]).await
    };
    assert_eq!(reads_of_outputs("{paths: [a.env]}").await, 0);
    assert_eq!(reads_of_outputs("{reports: {dotenv: a.env}}").await, 1);
}

#[tokio::test]
async fn a_backlog_at_most_doubles_the_buffers_of_a_claim() {
    let cluster = metered().await;
    let admin = Conn::open(&cluster.url_of("postgres")).await;
    for (backlog, jobs) in [
        (Backlog::HeldBack, 100_000),
        (Backlog::OtherLabels, 20_000),
        (Backlog::OtherProject, 20_000),
        (Backlog::PausedProject, 20_000),
        (Backlog::Finished, 20_000),
    ] {
        let name = format!("{backlog:?}").to_lowercase();
        admin.run(&format!("CREATE DATABASE {name} TEMPLATE template0")).await;
        let conn = Conn::open(&cluster.url_of(&name)).await;
        conn.run("CREATE EXTENSION legwork").await;
        // The plans are made now, on empty tables, and must still serve afterwards.
        let alone = buffers_of_a_claim(&conn, backlog.served()).await;
        conn.load(backlog, jobs).await;
        let behind = buffers_of_a_claim(&conn, backlog.served()).await;
        assert!(behind <= 2.0 * alone, "{backlog:?}: {behind} buffers against {alone}");
    }
}

#[tokio::test]
async fn a_job_of_a_large_run_touches_about_as_many_buffers_as_one_of_a_small_run() {
    const LANES: usize = 4;
    let cluster = metered().await;
    let conn = cluster.connect().await;
    let cycle = "SELECT legwork.complete_many(array_agg(token), array_agg('success'::text))
                 FROM legwork.claim('runner', '{linux}', $1)";
    let buffers = async |jobs: usize, at_once: i32| {
        let need = |job: usize| job.checked_sub(LANES).map_or(0..0, |need| need..need + 1);
        let run = conn.submit(&graph((0..jobs).map(need))).await;
        let finish = async || conn.value::<Vec<bool>>(cycle, &[&at_once]).await;
        finish().await;
        let (recorded, cost) = conn.cost_of(finish()).await;
        assert_eq!(recorded, vec![true; at_once as usize]);
        conn.cancel(run).await;
        cost.buffers
    };
    // Plans are made on empty tables, and again once the statistics say that runs are small.
    for _ in 0..2 {
        for at_once in [1, LANES as i32] {
            let (small, large) = (buffers(20, at_once).await, buffers(2000, at_once).await);
            assert!(large <= 1.7 * small, "{at_once} at once: {large} buffers against {small}");
        }
        conn.run("SELECT legwork.prune('0 s')").await;
        conn.submit_many("acme/small", "jobs: {a: {runs-on: other}}", 500).await;
        conn.run("VACUUM ANALYZE").await;
    }
}

#[tokio::test]
async fn a_deploy_costs_about_the_same_however_many_runs_wait_for_its_ordered_group() {
    let cluster = metered().await;
    let conn = cluster.connect().await;
    let file = "build: {script: x, stage: build}\ndeploy: {script: x, resource_group: live}";
    for mode in ["oldest_first", "newest_first"] {
        let context = serde_json::json!({"resource_groups": {"live": mode}});
        let push = async || {
            conn.try_submit(mode, file, "gitlab", &context).await.unwrap();
            conn.claim("runner", &[], 10).await
        };
        let mut costs = Vec::new();
        for waiting in [5, 300] {
            // The slow build keeps the group free under one order, and a deploy holds it under the other.
            let mut running = push().await;
            for _ in 0..waiting {
                for job in push().await {
                    if job.key == "build" {
                        conn.complete(&job.token, "success").await;
                    } else {
                        running.push(job);
                    }
                }
            }
            let work = async {
                running.extend(push().await);
                for job in running.iter().rev() {
                    conn.complete(&job.token, "success").await;
                }
            };
            costs.push(conn.cost_of(work).await.1);
            conn.run("SELECT legwork.cancel(id) FROM legwork.runs WHERE finished_at IS NULL").await;
        }
        let (few, many) = (costs[0], costs[1]);
        let is_flat = many.statements <= 1.2 * few.statements && many.buffers <= 2.0 * few.buffers;
        assert!(is_flat, "{mode}: {many:?} against {few:?}");
    }
}

#[tokio::test]
async fn other_projects_runs_add_little_to_a_page_of_runs() {
    let cluster = metered().await;
    let conn = cluster.connect().await;
    let secret: String = conn.value("SELECT legwork.add_client('c', '{own}')", &[]).await;
    conn.submit_many("own", &usual(), 3).await;
    let buffers = async |filters: &str| {
        let sql = format!("SELECT count(*) FROM legwork.keyed_runs('{secret}', {filters})");
        conn.run(&sql).await;
        conn.cost_of(conn.run(&sql)).await.1.buffers
    };
    let filters = ["NULL", "ref => 'rare'", "status => 'queued'", "status => 'failure'"];
    let mut alone = Vec::new();
    for filters in filters {
        alone.push(buffers(filters).await);
    }
    for other in ["before", "past"] {
        conn.submit_many(other, "jobs: {a: {runs-on: other}}", 3000).await;
    }
    conn.run("ANALYZE").await;
    for (filters, alone) in filters.into_iter().zip(alone) {
        let behind = buffers(filters).await;
        assert!(behind <= 2.0 * alone, "{filters}: {behind} buffers against {alone}");
    }
}
