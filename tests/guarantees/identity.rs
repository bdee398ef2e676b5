//! A run's workflow, number and origin, and the list of runs.

use legwork_tests::{Conn, PROJECT};
use serde_json::{Value, json};

use crate::{ONE_JOB, assert_sound, fresh, someone_waits, submit_to};

const NUMBERED: &str = "
    name: CI
    run-name: ${{ github.run_id }}/${{ github.run_number }}/${{ github.run_attempt }}
    jobs: {a: {runs-on: x}}";
const PLAIN: &str = "{name: CI, jobs: {a: {runs-on: x}}}";

async fn identity(conn: &Conn, run: i64) -> Value {
    let sql = "SELECT jsonb_build_array(workflow, number, ref, sha, event, actor, parent)
               FROM legwork.runs WHERE id = $1";
    conn.value(sql, &[&run]).await
}

async fn number(conn: &Conn, project: &str, workflow: &str) -> Value {
    identity(conn, submit_to(conn, project, workflow).await).await[1].take()
}

#[tokio::test]
async fn each_front_end_says_where_a_run_came_from() {
    let (_db, conn) = fresh().await;
    let github = json!({"path": "ci.yml", "github":
        {"ref": "refs/heads/main", "sha": "4f2a", "event_name": "push", "actor": "ann"}});
    let gitlab = json!({"path": "ci.yml", "variables": {"CI_COMMIT_REF_NAME": "main",
        "CI_COMMIT_SHA": "4f2a", "CI_PIPELINE_SOURCE": "push", "GITLAB_USER_LOGIN": "ann"}});
    let named = "{workflow: {name: On $CI_COMMIT_REF_NAME}, a: {script: x}}";
    for (file, dialect, context, workflow, number, git_ref) in [
        (NUMBERED, "github", &github, "CI", 1, "refs/heads/main"),
        (ONE_JOB, "github", &github, "ci.yml", 1, "refs/heads/main"),
        (named, "gitlab", &gitlab, "On main", 1, "main"),
        ("a: {script: x}", "gitlab", &gitlab, "ci.yml", 2, "main"),
    ] {
        let run = conn.submit_with(file, dialect, context).await;
        let expected = json!([workflow, number, git_ref, "4f2a", "push", "ann", null]);
        assert_eq!(identity(&conn, run).await, expected);
    }
    let odd = json!({"path": "𝄞".repeat(5000), "github": {"ref": 7, "sha": ""}});
    let run = conn.submit_with(ONE_JOB, "github", &odd).await;
    let cut = "𝄞".repeat(509) + "...";
    assert_eq!(identity(&conn, run).await, json!([cut, 1, null, null, null, null, null]));
    let refusal = conn.try_submit(PROJECT, named, "gitlab", &json!({"path": 1})).await;
    assert_eq!(refusal.unwrap_err().sqlstate, "22023");
}

#[tokio::test]
async fn numbers_outlive_prune_for_a_bounded_number_of_workflows() {
    let (_db, conn) = fresh().await;
    let prune = "SELECT legwork.cancel(id) FROM legwork.runs; SELECT legwork.prune('0 s', 5000)";
    for (project, file, expected) in
        [("p", PLAIN, 1), ("p", NUMBERED, 2), ("q", PLAIN, 1), ("p", ONE_JOB, 1)]
    {
        assert_eq!(number(&conn, project, file).await, expected);
    }
    conn.run(prune).await;
    assert_eq!(number(&conn, "p", PLAIN).await, 3);
    conn.run("SELECT legwork.submit('p', format('{name: n%s, jobs: {a: {runs-on: x}}}', n)) FROM generate_series(1, 999) n").await;
    conn.run(prune).await;
    // Of the project's 1,001 workflows, only the one that was idle longest starts again.
    assert_eq!(number(&conn, "p", ONE_JOB).await, 1);
    assert_eq!(number(&conn, "p", PLAIN).await, 4);
    assert_eq!(number(&conn, "q", PLAIN).await, 2);
    assert_sound(&conn).await;
}

#[tokio::test]
async fn racing_and_repeated_submissions_leave_no_gap() {
    let (db, conn) = fresh().await;
    let mut racers = tokio::task::JoinSet::new();
    for _ in 0..4 {
        let racer = db.connect().await;
        racers.spawn(async move {
            for request in 0..20 {
                racer.run("BEGIN").await;
                racer.submit(NUMBERED).await;
                racer.run("ROLLBACK").await;
                let (sql, file) =
                    ("SELECT legwork.submit($1, $2, request => $3)", [PLAIN, NUMBERED]);
                let _: i64 =
                    racer.value(sql, &[&PROJECT, &file[request % 2], &request.to_string()]).await;
            }
        });
    }
    racers.join_all().await;
    let sql = "SELECT array_agg(number ORDER BY id) FROM legwork.runs";
    assert_eq!(conn.value::<Vec<i64>>(sql, &[]).await, Vec::from_iter(1..=20));
    let sql = "SELECT count(*) FROM legwork.runs WHERE name = format('%s/%s/1', id, number)";
    assert_eq!(conn.value::<i64>(sql, &[]).await, 10);
}

#[tokio::test]
async fn every_key_that_is_planned_sees_the_numbers() {
    let (_db, conn) = fresh().await;
    let called = "
        on: {workflow_call: {inputs: {n: {type: string, default: '${{ github.run_number }}'}}}}
        jobs: {b: {runs-on: x, name: '${{ inputs.n }}'}}";
    let context =
        json!({"github": {"run_number": null}, "files": {".github/workflows/c.yml": called}});
    for (number, job) in (1..).zip([
        "runs-on: x, name: '${{ github.RUN_NUMBER }}'",
        "runs-on: x, name: '${{ matrix.n }}', strategy: {matrix: {n: ['${{ github.run_number }}']}}",
        "runs-on: x, name: '${{ fromJSON(toJSON(github)).run_number }}'",
        r#"runs-on: x, name: "${{ github[format('run_{0}', 'number')] }}""#,
        "uses: ./.github/workflows/c.yml",
    ]) {
        let run = conn.submit_with(&format!("jobs: {{a: {{{job}}}}}"), "github", &context).await;
        let name = conn.jobs(run).await.remove(0).name;
        assert_eq!(name.trim_start_matches("a / "), format!("{number}"), "{job}");
    }
    let sql = "SELECT name FROM legwork.plan($1)";
    let file = "jobs: {a: {runs-on: x, name: '${{ github.run_id }}/${{ github.run_attempt }}'}}";
    assert_eq!(conn.value::<String>(sql, &[&file]).await, "0/1");
}

#[tokio::test]
async fn a_group_named_after_the_run_cancels_no_other_run() {
    let (_db, conn) = fresh().await;
    let file = "
        concurrency: {group: 'ci-${{ github.head_ref || github.run_id }}', cancel-in-progress: true}
        jobs: {a: {runs-on: x}}";
    let (first, _) = (conn.submit(file).await, conn.submit(file).await);
    assert_eq!(conn.run_status(first).await, "queued");
}

#[tokio::test]
async fn a_runner_gets_the_numbers_unless_the_caller_gave_its_own() {
    let (_db, conn) = fresh().await;
    let run = conn.submit_with(ONE_JOB, "github", &json!({"github": {"run_number": 77}})).await;
    for attempt in ["1", "2"] {
        let expected = json!({"run_number": 77, "run_id": run.to_string(), "run_attempt": attempt});
        assert_eq!(conn.drain().await[0].payload["context"]["github"], expected);
        conn.run(&format!("SELECT legwork.rerun({run}, false)")).await;
    }
}

#[tokio::test]
async fn a_file_is_read_before_its_project_is_locked() {
    let (db, conn) = fresh().await;
    let rival = db.connect().await;
    conn.run("BEGIN").await;
    conn.submit(PLAIN).await;
    rival.run("SET lock_timeout = '20 s'").await;
    for mistaken in [
        NUMBERED.replace("runs-on", "needs: b, runs-on"),
        // This one fails only when it is evaluated, and its steps are left to the runner.
        "{run-name: '${{ fromJSON(github.ref) }}', jobs: {a: {runs-on: x, steps: [run: '${{ github.run_id }}']}}}".into(),
    ] {
        let context = json!({"github": {"ref": "{"}});
        let refusal = rival.try_submit(PROJECT, &mistaken, "github", &context).await;
        assert_eq!(refusal.unwrap_err().sqlstate, "22023");
    }
    let (run, ()) = tokio::join!(rival.submit(NUMBERED), async {
        someone_waits(&conn).await;
        conn.run("COMMIT").await;
    });
    let name: String = conn.value("SELECT name FROM legwork.runs WHERE id = $1", &[&run]).await;
    assert_eq!(name, format!("{run}/2/1"));
}

#[tokio::test]
async fn a_request_that_comes_with_another_file_is_warned_of() {
    let (db, _conn) = fresh().await;
    for (file, path, warns) in [
        (PLAIN, "a.yml", false),
        (PLAIN, "a.yml", false),
        (PLAIN, "b.yml", true),
        (NUMBERED, "a.yml", true),
    ] {
        let sql = format!(
            r#"SELECT legwork.submit('p', $${file}$$, context => '{{"path": "{path}"}}', request => 'push')"#
        );
        let mut psql = legwork_tests::Cluster::program("psql");
        let output = psql.args(["-XAt", db.url(), "-c", &sql]).output().await.unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        let warning = r#"WARNING:  the request "push" already started run 1 from another file"#;
        assert_eq!((&output.stdout[..], said.starts_with(warning)), (&b"1\n"[..], warns), "{said}");
    }
}

#[tokio::test]
async fn a_key_lists_its_runs_newest_first() {
    let (_db, conn) = fresh().await;
    for (project, git_ref) in [("o/a", "x"), ("o/b", "x"), ("c", "x"), ("o/a", "y"), ("o/b", "y")] {
        let context = json!({"github": {"ref": git_ref}});
        conn.try_submit(project, ONE_JOB, "github", &context).await.unwrap();
    }
    conn.cancel(1).await;
    conn.claim_job(conn.job(4, "a").await.id, "runner", &["x"]).await.unwrap();
    let all: String = conn.value("SELECT legwork.add_client('all')", &[]).await;
    let owner: String = conn.value("SELECT legwork.add_client('o', owners => '{o}')", &[]).await;
    for (filters, expected) in [
        ("NULL", &[5, 4, 3, 2, 1][..]),
        ("max_runs => 2", &[5, 4]),
        ("before => 3, max_runs => 1", &[2]),
        ("project => 'o/a'", &[4, 1]),
        ("project => 'o/new'", &[]),
        ("ref => 'x'", &[3, 2, 1]),
        ("status => 'queued'", &[5, 3, 2]),
        ("status => 'queued', before => 5, ref => 'x'", &[3, 2]),
        ("status => 'running'", &[4]),
        ("status => 'cancelled', ref => 'x'", &[1]),
    ] {
        let sql = format!(
            "SELECT ARRAY(SELECT (r ->> 'id')::int FROM legwork.keyed_runs($1, {filters}) r)"
        );
        let mut expected = expected.to_vec();
        assert_eq!(conn.value::<Vec<i32>>(&sql, &[&all]).await, expected, "{filters}");
        expected.retain(|&run| run != 3);
        assert_eq!(conn.value::<Vec<i32>>(&sql, &[&owner]).await, expected, "{filters}");
    }
    for (filters, sqlstate) in
        [("project => 'c'", "P0002"), ("status => 'green'", "22023"), ("max_runs => 0", "22023")]
    {
        let sql = format!("SELECT legwork.keyed_runs($1, {filters})");
        assert_eq!(conn.refusal(&sql, &[&owner]).await.sqlstate, sqlstate);
    }
}
