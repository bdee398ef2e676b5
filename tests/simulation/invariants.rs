//! `check()` reports damage of each kind, and nothing before it is done.

use legwork_tests::{Conn, Db, PROJECT};
use serde_json::json;

const WORKFLOW: &str = "
    on: push
    jobs:
      alike: {runs-on: a, strategy: {max-parallel: 2, matrix: {n: [1, 2, 3]}}, steps: [run: 'true']}
      mixed:
        runs-on: ${{ matrix.os }}
        strategy: {max-parallel: 1, matrix: {os: [a, b], n: [1, 2]}}
        steps: [run: 'true']
      grouped: {runs-on: a, concurrency: live, strategy: {matrix: {n: [1, 2]}}, steps: [run: 'true']}
      last: {needs: alike, runs-on: a, steps: [run: 'true']}";

/// The invariant, words of its detail, and the damage.
const DAMAGE: &[(&str, &str, &str)] = &[
    ("ticket", "has 0 tickets", "DELETE FROM _ready"),
    (
        "ticket",
        "has 2 tickets",
        "INSERT INTO _throttled (run, node, job, label_set, place) SELECT run, node, job, label_set, place FROM _ready",
    ),
    ("status", "its ticket is running", "UPDATE _jobs SET status = 'manual' WHERE wait = 'ticket'"),
    ("status", "its root", "UPDATE _runs SET status = 'success'"),
    ("status", "must stop", "UPDATE _attempts SET cancel = true"),
    ("counter", "2 waits", "UPDATE _nodes SET waits_left = 2 WHERE key = 'last'"),
    ("counter", "open legs", "UPDATE _nodes SET open_legs = 1 WHERE key = 'alike'"),
    ("counter", "slots in use", "UPDATE _nodes SET active = 1 WHERE key = 'mixed'"),
    ("counter", "throttled legs", "UPDATE _nodes SET throttled = 0"),
    ("counter", "open nodes", "UPDATE _nodes SET phase = 'ended' WHERE key = 'last'"),
    ("counter", "running jobs", "UPDATE _accounts SET running = 0"),
    ("cap", "max-parallel of 1", "UPDATE _nodes SET cap = 1, active = 1 WHERE key = 'alike'"),
    ("cap", "its attempt counts against other limits", "UPDATE _attempts SET owner = 0"),
    ("cap", "than those of its labels", "UPDATE _label_sets SET accounts = '{}'"),
    ("cap", "would not use the counters", "UPDATE _ready SET mixed = false"),
    ("wasted_slot", "holds back", "UPDATE _nodes SET cap = 3 WHERE key = 'alike'"),
    ("wasted_slot", "one set of labels", "UPDATE _nodes SET cap = 2 WHERE key = 'mixed'"),
    ("ticket", "another priority", "UPDATE _ready SET rank = 5"),
    ("hang", "nothing runs", "DELETE FROM _ready; DELETE FROM _attempts"),
    (
        "hang",
        "timer that is not set",
        "UPDATE _jobs SET wait = 'delay' WHERE wait = 'needs'; UPDATE _runs SET review_at = NULL",
    ),
    ("hang", "waits for nothing", "UPDATE _nodes SET waits_for = '{}'"),
    ("finished_run", "waits for ticket", "UPDATE _runs SET finished_at = now()"),
    ("finished_run", "is open", "UPDATE _runs SET finished_at = now()"),
    ("group", "has joined 0", "DELETE FROM _group_waiters"),
    (
        "group",
        "first in each",
        "DELETE FROM _group_waiters WHERE place = (SELECT min(place) FROM _group_waiters)",
    ),
    ("group", "is not upcoming there", "DELETE FROM _upcoming_jobs WHERE NOT is_ready"),
    ("group", "first and ready", "DELETE FROM _upcoming_jobs WHERE NOT is_ready"),
    ("group", "waits for neither", "UPDATE _upcoming_jobs SET is_ready = false"),
    ("orphan", "an upcoming job has no job", "UPDATE _upcoming_jobs SET job = -job"),
    ("lock", "wrong about being first", "UPDATE _locks SET is_first = true"),
    ("lock", "waits for lock, and is first", "DELETE FROM _locks WHERE is_first"),
    ("lock", "that it must lock", "DELETE FROM _locks"),
    ("orphan", "a lock has no job", "UPDATE _locks SET job = -job"),
    ("batch", "nothing else will close it", "UPDATE _jobs SET batch = NULL"),
    ("batch", "reserved", "UPDATE _batches SET reserved = 1"),
    ("orphan", "a ticket has no job", "DELETE FROM _jobs WHERE wait = 'ticket'"),
    ("orphan", "submitted texts have no run", "DELETE FROM _runs"),
    ("run_number", "counted only to 0", "UPDATE _run_numbers SET latest = 0"),
    ("orphan", "has no node", "DELETE FROM _nodes"),
    ("orphan", "events have no run", "DELETE FROM _runs"),
    ("orphan", "and its event", "SELECT delete_run(1); DELETE FROM _events"),
    ("orphan", "erased events", "SELECT delete_run(1); DELETE FROM _deleted_runs"),
    ("history", "not its attempt", "UPDATE _runs SET finished_at = now(), counted_end = now()"),
    ("history", "sums of usage", "INSERT INTO _usage VALUES (9, 0, 1, 1, current_date, '{}')"),
    ("orphan", "counted attempts", "INSERT INTO _counted_attempts VALUES (9, '{}', '{}')"),
    ("project", "the run names", "UPDATE _runs SET project_name = 'acme/old'"),
    ("project", "a setting names", "DELETE FROM _projects"),
];

async fn findings(sql: &Conn) -> Vec<String> {
    sql.value("SELECT ARRAY(SELECT invariant || ': ' || detail FROM legwork.check())", &[]).await
}

#[tokio::test]
async fn check_reports_each_kind_of_damage() {
    let sql = Db::new().await.connect().await;
    sql.run(&format!("SET search_path = legwork; SELECT configure('{PROJECT}', 10)")).await;
    let run = sql.submit(WORKFLOW).await;
    sql.submit_steps(&json!({"steps": [{"kind": "plan", "ref": "main"}]}), true).await;
    let apply = json!({"kind": "apply", "ref": "main", "lock": true, "workspaces": [{"dir": "a", "name": "w"}]});
    for _ in 0..2 {
        sql.submit_steps(&json!({"steps": [apply]}), true).await;
    }
    let ordered = json!({"resource_groups": {"g": "oldest_first"}});
    for when in ["delayed, start_in: 1h", "always"] {
        let file = format!("deploy: {{script: x, resource_group: g, when: {when}}}");
        sql.submit_with(&file, "gitlab", &ordered).await;
    }
    for name in ["alike (1)", "alike (2)"] {
        sql.claim_job(sql.job(run, name).await.id, "runner", &["a"]).await.unwrap();
    }
    for (invariant, words, damage) in DAMAGE {
        assert_eq!(findings(&sql).await, [""; 0]);
        sql.run(&format!("BEGIN; {damage}")).await;
        let found = findings(&sql).await;
        let reported = found.iter().any(|row| row.starts_with(invariant) && row.contains(words));
        assert!(reported, "{damage} gave {found:#?}");
        sql.run("ROLLBACK").await;
    }
}

#[tokio::test]
async fn check_follows_a_waiting_run_to_the_holder_of_its_group() {
    let sql = Db::new().await.connect().await;
    let mut runs = Vec::new();
    for group in ["live", "live", "other"] {
        let job = json!({"runs-on": "a", "steps": [{"run": "true"}]});
        let file = json!({"on": "push", "concurrency": group, "jobs": {"only": job}});
        runs.push(sql.submit(&file.to_string()).await);
    }
    assert_eq!(findings(&sql).await, [""; 0]);
    sql.run(&format!("DELETE FROM legwork._ready WHERE run = {}", runs[0])).await;
    let hung = "SELECT ARRAY(SELECT run FROM legwork.check() WHERE invariant = 'hang' ORDER BY 1)";
    assert_eq!(sql.value::<Vec<i64>>(hung, &[]).await, runs[..2]);
}
