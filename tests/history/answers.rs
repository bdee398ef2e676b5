//! "When will it finish?"

use crate::*;

async fn why(conn: &Conn, run: i64, name: &str) -> String {
    conn.value("SELECT legwork.why($1)", &[&conn.job(run, name).await.id]).await
}

fn assert_ends(sentence: &str, end: &str) {
    assert!(sentence.ends_with(end), "{sentence}");
}

#[tokio::test]
async fn why_gives_the_place_in_line_and_names_only_the_projects_own_jobs() {
    let (_db, conn) = fresh().await;
    conn.claim("runner", &["x"], 1).await;
    let first = conn.submit(ONE_JOB).await;
    let second = conn.submit_with(&legs(5), "github", &json!({"durations": {"a (4)": 9}})).await;
    conn.submit("jobs: {a: {runs-on: y}}").await;
    assert_ends(&why(&conn, first, "a").await, "; it is first in line.");
    let behind = format!(r#"behind "a" of run {first}"#);
    assert_ends(
        &why(&conn, second, "a (4)").await,
        &format!("; it is number 2 in line, {behind}."),
    );
    assert_ends(
        &why(&conn, second, "a (3)").await,
        &format!(r#"number 6 in line, {behind}, "a (4)", "a (0)" and 2 more of its project."#),
    );

    let urgent = submit_to(&conn, "other", &legs(2)).await;
    let turns = "; it is number 1 in line, and takes turns with the jobs of other projects.";
    assert_ends(&why(&conn, first, "a").await, turns);
    call(&conn, &format!("set_priority({urgent}, 1)")).await;
    let outranked = "number 3 in line, behind 2 of other projects with a higher priority.";
    assert_ends(&why(&conn, first, "a").await, outranked);

    conn.submit_many("acme/web", &legs(250), 4).await;
    let last = conn.submit(ONE_JOB).await;
    assert!(why(&conn, last, "a").await.contains("it is at least number 1001 in line"));

    let capped = conn
        .submit("jobs: {a: {runs-on: z, strategy: {max-parallel: 1, matrix: {n: [1, 2, 3]}}}}")
        .await;
    conn.claim("runner", &["z"], 1).await;
    assert_ends(&why(&conn, capped, "a (3)").await, "; it is number 2 in line for one.");
}

#[tokio::test]
async fn why_reads_no_more_when_the_line_behind_a_job_grows() {
    let (_db, conn) = fresh().await;
    let first = conn.submit(ONE_JOB).await;
    let sql = "SELECT pg_stat_get_xact_blocks_fetched('legwork._ready_by_queue'::regclass)";
    let mut pages = Vec::new();
    for runs in [5, 15] {
        conn.submit_many("acme/web", &legs(250), runs).await;
        conn.run("BEGIN").await;
        let before: i64 = conn.value(sql, &[]).await;
        why(&conn, first, "a").await;
        pages.push(conn.value::<i64>(sql, &[]).await - before);
        conn.run("COMMIT").await;
    }
    assert!(pages[0] > 0 && pages[1] <= pages[0] + 10, "{pages:?}");
}

#[tokio::test]
async fn the_timeline_has_usual_times_and_an_expected_end_once_there_is_history() {
    const FILE: &str = "jobs: {a: {runs-on: x}, b: {runs-on: x}, c: {runs-on: x, needs: a}}";
    let (_db, conn) = fresh().await;
    let timeline = async |run: i64| {
        let lines: Vec<String> =
            conn.value("SELECT ARRAY(SELECT legwork.timeline($1))", &[&run]).await;
        lines.join("\n")
    };
    let first = timeline(conn.submit(FILE).await).await;
    assert!(!first.contains("usual") && !first.contains("expected"), "{first}");
    work(&conn, &[("a", 120), ("b", 60), ("c", 180)]).await;
    conn.sweep().await;

    let run = conn.submit(FILE).await;
    let waiting = timeline(run).await;
    for words in ["expected to end in 5h00m", "usual", "3h00m  blocked    c"] {
        assert!(waiting.contains(words), "{waiting}");
    }
    conn.claim("runner", &["x"], 1).await;
    conn.age("29 minutes 30 seconds").await;
    // With one runner, "b" comes on top of the longest path.
    assert!(timeline(run).await.contains("expected to end in 5h30m"), "{}", timeline(run).await);
    conn.claim("runner", &["x"], 1).await;
    assert!(timeline(run).await.contains("expected to end in 4h30m"), "{}", timeline(run).await);

    let file = "jobs: {c: {uses: ./.github/workflows/c.yml, needs: a}, a: {runs-on: y}, z: {runs-on: y, needs: c}}";
    let called = "on: workflow_call\njobs: {p: {runs-on: y}, q: {runs-on: y, needs: p}}";
    let durations = json!({"a": 1, "c/p": 2, "c / q": 4, "z": 8});
    let context = json!({"files": {".github/workflows/c.yml": called}, "durations": durations});
    let calling = timeline(conn.submit_with(file, "github", &context).await).await;
    assert!(calling.contains("expected to end in 15.0s"), "{calling}");

    let file = "a: {script: x, stage: build}\nz: {script: x, when: manual}";
    let context = json!({"durations": {"a": 3, "z": 50}});
    let optional = timeline(conn.submit_with(file, "gitlab", &context).await).await;
    assert!(optional.contains("expected to end in 3.0s"), "{optional}");

    let file = "a: {script: x, when: manual, allow_failure: false}";
    let manual = timeline(conn.submit_with(file, "gitlab", &json!({})).await).await;
    assert!(manual.contains("usual") && !manual.contains("expected"), "{manual}");
}

#[tokio::test]
async fn the_manuals_queries_find_the_slowest_the_flakiest_and_the_minutes() {
    let (_db, conn) = fresh().await;
    let file =
        "name: CI\njobs: {slow: {runs-on: [x, y]}, flaky: {runs-on: x}, broken: {runs-on: x}}";
    conn.submit_with(file, "github", &json!({"retry": {"flaky": 1, "broken": 1}})).await;
    while let Some(job) = conn.claim("runner", &["x", "y"], 1).await.pop() {
        let fails = job.name == "broken" || (job.name == "flaky" && job.attempt == 1);
        let (minutes, result) =
            (if job.name == "slow" { 30 } else { 2 }, if fails { "failure" } else { "success" });
        end_after(&conn, &job, minutes, result, &json!({})).await;
    }
    conn.sweep().await;

    let page = std::fs::read_to_string(legwork_tests::checkout().join("docs/history.md")).unwrap();
    let queries = page.split_once("## Three queries").unwrap().1.split("```");
    let mut answers = Vec::new();
    for query in queries.filter_map(|part| part.strip_prefix("sql\n")) {
        answers.push(conn.rows::<Value>(query.trim_end().trim_end_matches(';'), &[]).await);
    }
    let [slowest, flakiest, minutes] = &answers[..] else { panic!("{answers:?}") };
    assert_eq!(Vec::from_iter(slowest.iter().map(|row| &row["name"])), ["slow", "flaky"]);
    let flaky = json!({"project": "acme/web", "workflow": "CI", "name": "flaky", "flaky_runs": 1, "runs": 1});
    assert_eq!(*flakiest, [flaky]);
    let used = |label, minutes| json!({"owner": "acme", "label": label, "minutes": minutes});
    assert_eq!(*minutes, [used("x", 38), used("y", 30)]);
}
