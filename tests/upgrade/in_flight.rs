//! The runs in the last release's dump end as they did under that release. `record.sh` made both files.

use legwork_tests::shorthand::assert_sound;
use legwork_tests::{Conn, checkout};
use serde_json::Value;

use crate::{PREVIOUS, UPDATE, dump_and_restore, psql, quiet_cluster, restore_previous};

/// Equal, except that an object may have gained keys.
fn keeps(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| keeps(old, new)))
        }
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| keeps(old, new))
        }
        _ => old == new,
    }
}

async fn assert_finishes_as_before(url: &str) {
    let recorded = checkout().join(format!("tests/upgrade/{PREVIOUS}/outcome.jsonl"));
    let (before, now) = (std::fs::read_to_string(recorded).unwrap(), psql(url, "finish.sql").await);
    let parse = |line| serde_json::from_str(line).unwrap();
    for (number, (before, now)) in (1..).zip(before.lines().zip(now.lines())) {
        assert!(
            keeps(&parse(before), &parse(now)),
            "line {number}\n{PREVIOUS}: {before}\n  now: {now}"
        );
    }
    assert_eq!(before.lines().count(), now.lines().count());
}

#[tokio::test]
async fn they_finish_after_the_update() {
    let cluster = quiet_cluster().await;
    let url = restore_previous(&cluster).await;
    // A publication restricts which rows the script may rewrite.
    Conn::open(&url)
        .await
        .run(&format!("CREATE PUBLICATION everything FOR ALL TABLES; {UPDATE}"))
        .await;
    assert_finishes_as_before(&url).await;
}

#[tokio::test]
async fn they_finish_in_a_fresh_install_from_a_dump_made_after_the_update() {
    let cluster = quiet_cluster().await;
    let url = restore_previous(&cluster).await;
    Conn::open(&url).await.run(UPDATE).await;
    assert_finishes_as_before(&dump_and_restore(&cluster, &url, "copy").await).await;
}

#[tokio::test]
async fn caps_and_weights_stay_and_a_new_limit_counts_the_jobs_that_ran_before() {
    let cluster = quiet_cluster().await;
    let conn = Conn::open(&restore_previous(&cluster).await).await;
    let settings = "SELECT name, weight, max_running FROM legwork.projects ORDER BY 1";
    let before: Vec<Value> = conn.rows(settings, &[]).await;
    let count = "SELECT count(*)::int FROM legwork.jobs WHERE status = 'running' AND 'linux' = ANY (labels)";
    let running: i32 = conn.value(count, &[]).await;
    assert!(running > 0);

    conn.run(UPDATE).await;
    assert_eq!(conn.rows::<Value>(settings, &[]).await, before);
    conn.execute("SELECT legwork.limit_label('Linux', $1)", &[&(running + 1)]).await.unwrap();
    let claim = "SELECT count(*) FROM legwork.claim('new', '{linux}', 100, requires => '{linux}')";
    assert_eq!(conn.value::<i64>(claim, &[]).await, 1);
    assert_sound(&conn).await;
}

#[tokio::test]
#[ignore = "previous.sh runs it, once the last release's own library has started the runs"]
async fn they_finish_in_the_database_where_they_began() {
    assert_finishes_as_before(&std::env::var("LEGWORK_UPDATED_URL").unwrap()).await;
}

#[tokio::test]
async fn they_get_what_can_be_known_of_their_identity() {
    let cluster = quiet_cluster().await;
    let conn = Conn::open(&restore_previous(&cluster).await).await;
    conn.run(
        r#"UPDATE legwork._texts SET body = '{"github": {"ref": "r", "sha": "s", "event_name": "e", "actor": "a"}}'
           WHERE run = 2 AND id = 0;
           UPDATE legwork._texts SET body = '{"variables": {"CI_COMMIT_REF_NAME": "r", "CI_COMMIT_SHA": "s"}}'
           WHERE run = 19 AND id = 0;
           UPDATE legwork._texts SET body = 'damaged' WHERE run = 3 AND id IN (0, 2)"#,
    )
    .await;
    conn.run(UPDATE).await;
    let sql =
        "SELECT array_agg(concat_ws(' ', workflow, number, ref, sha, event, actor) ORDER BY id)
               FROM legwork.runs WHERE id IN (2, 3, 19)";
    assert_eq!(conn.value::<Vec<String>>(sql, &[]).await, ["CI 1 r s e a", "1", "1 r s"]);
    conn.run(
        "SELECT legwork.submit(project, 'jobs: {a: {runs-on: x}}', context => json_build_object('path', workflow))
         FROM legwork.runs",
    )
    .await;
    let sql = "SELECT bool_and(number = place) AND max(number) > 2 FROM (
        SELECT number, row_number() OVER (PARTITION BY project, workflow ORDER BY id) AS place FROM legwork.runs) r";
    assert!(conn.value::<bool>(sql, &[]).await);
    let sql = "SELECT count(*) > 0 AND bool_and(attempt = 0) FROM legwork.jobs WHERE placeholder";
    assert!(conn.value::<bool>(sql, &[]).await);
}

#[tokio::test]
async fn a_merge_request_among_them_yields_only_to_that_merge_request() {
    let cluster = quiet_cluster().await;
    let conn = Conn::open(&restore_previous(&cluster).await).await;
    let request = r#""CI_PIPELINE_SOURCE": "merge_request_event", "CI_MERGE_REQUEST_IID": "7","#;
    let context = |more: &str, sha: &str| {
        format!(
            r#"{{"variables": {{{more} "CI_COMMIT_REF_NAME": "main", "CI_COMMIT_SHA": "{sha}"}}}}"#
        )
    };
    let older =
        "(SELECT id FROM legwork.runs WHERE project = 'gitlab superseded' AND request = 'first')";
    let stored = context(request, "1");
    conn.run(&format!(
        "UPDATE legwork._texts SET body = '{stored}' WHERE id = 0 AND run = {older}"
    ))
    .await;
    conn.run(UPDATE).await;
    let cancelled =
        format!("SELECT bool_or(cancel_requested) FROM legwork.jobs WHERE run = {older}");
    for more in ["", request] {
        let (file, context) = ("a: {script: x, rules: [{when: always}]}", context(more, "2"));
        conn.run(&format!(
            "SELECT legwork.submit('gitlab superseded', '{file}', 'gitlab', '{context}')"
        ))
        .await;
        assert_eq!(conn.value::<bool>(&cancelled, &[]).await, more == request);
    }
    assert_sound(&conn).await;
}

#[tokio::test]
async fn they_get_their_stages_needs_and_environments() {
    let cluster = quiet_cluster().await;
    let conn = Conn::open(&restore_previous(&cluster).await).await;
    // No call in the dump has begun after other jobs.
    conn.run(
        "UPDATE legwork._nodes SET waits_for = ARRAY(SELECT id FROM legwork._nodes WHERE run = 7 AND key = 'last')
         WHERE run = 7 AND key = 'ci'",
    )
    .await;
    conn.run(UPDATE).await;
    let sql = "SELECT ARRAY(SELECT (key, stage, stage_index, needs, environment, waits_for)::text FROM legwork.jobs
                            WHERE leg = 1 AND (run IN (13, 19) OR key IN ('ci/one', 'tomorrow'))
                            ORDER BY run, stage_index, key)";
    assert_eq!(
        conn.value::<Vec<String>>(sql, &[]).await,
        [
            "(ci/one,,,{last},,)",
            "(deploy,,,{},production,person)",
            "(next,,,{deploy},production,needs)",
            "(build-fails,build,1,,,)",
            "(lint-fails,build,1,,,)",
            "(test,test,2,,,needs)",
            "(verify,deploy,3,{test},live,needs)",
            "(rescue,.post,4,,,needs)",
            "(tomorrow,test,1,,,delay)",
        ]
    );
    let sql = "SELECT dialect = 'gitlab' AND workflow IS NULL AND context IS NOT NULL FROM legwork.submission(19)";
    assert!(conn.value::<bool>(sql, &[]).await);
}

#[tokio::test]
async fn those_that_had_finished_count_in_the_history() {
    let cluster = quiet_cluster().await;
    let conn = Conn::open(&restore_previous(&cluster).await).await;
    conn.run(UPDATE).await;
    // The dump may be older than what history keeps, so this reads the tables.
    conn.sweep().await;
    let sql = "SELECT ARRAY[count(*), (SELECT sum(attempts)::bigint FROM legwork._usage),
                            count(*) FILTER (WHERE a.status = 'success'),
                            (SELECT sum(samples)::bigint FROM legwork._durations WHERE name IS NOT NULL)]
               FROM legwork.attempts a JOIN legwork.runs r ON r.id = a.run WHERE r.finished_at IS NOT NULL";
    let counts: Vec<i64> = conn.value(sql, &[]).await;
    assert!(counts[0] == counts[1] && counts[2] == counts[3] && counts[2] > 0, "{counts:?}");
    assert_sound(&conn).await;
}
