//! The names that outside programs are written against, and the answers to odd arguments.

use crate::{ONE_JOB, assert_sound, fresh};

/// Whether `found` is `promised`, but for items added at the end of a list in parentheses.
fn extends(found: &str, promised: &str) -> bool {
    let (found, promised) = (found.split(')'), promised.split(')'));
    found.clone().count() == promised.clone().count()
        && found.zip(promised).all(|(found, promised)| {
            found
                .strip_prefix(promised)
                .is_some_and(|more| more.is_empty() || more.starts_with(','))
        })
}

#[tokio::test]
async fn functions_keep_their_arguments_defaults_and_results() {
    let (_db, conn) = fresh().await;
    let sql = "SELECT format('%s(%s) %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid))
               FROM pg_proc WHERE pronamespace = 'legwork'::regnamespace AND proname = $1";
    for promised in include_str!("interface.txt").lines() {
        let found: String = conn.value(sql, &[&promised.split('(').next()]).await;
        assert!(extends(&found, promised), "found    {found}\npromised {promised}");
    }
}

#[tokio::test]
async fn views_keep_their_columns() {
    let (_db, conn) = fresh().await;
    let promised = [
        ("claimed", "job token attempt run project key name batch lease_until payload"),
        ("runs", "id project dialect name status created_at started_at finished_at"),
        (
            "jobs",
            "id run project key name leg status matrix labels outputs error allowed_failure \
             cancel_requested attempt runner batch queued_at started_at finished_at reason exit_code \
             lease_until placeholder message stage stage_index environment needs due_at waits_for",
        ),
        ("batches", "id run runner status jobs workspaces"),
        ("demand", "project labels startable held_back running oldest_wait"),
        ("runners", "name labels projects seen_at jobs draining"),
        (
            "attempts",
            "job run project run_attempt attempt key name matrix status outputs error exit_code runner \
             batch started_at finished_at message labels queued_at",
        ),
        ("usage", "day project labels attempts seconds"),
        ("durations", "project workflow name typical samples"),
        ("owners", "name max_running weight running"),
        ("label_limits", "label max_running running"),
    ];
    let sql = "SELECT string_agg(attname, ' ' ORDER BY attnum) FROM pg_attribute
               WHERE attrelid = ('legwork.' || $1)::regclass";
    for (view, columns) in promised {
        let found: String = conn.value(sql, &[&view]).await;
        assert!(found.starts_with(columns), "{view} has {found}");
    }
}

#[tokio::test]
async fn an_odd_argument_gets_its_sqlstate_and_changes_nothing() {
    let (_db, conn) = fresh().await;
    conn.submit(ONE_JOB).await;
    conn.run("SELECT legwork.add_client('taken')").await;
    let mut wrong = Vec::new();
    for line in include_str!("odd_arguments.txt").lines().filter(|line| !line.is_empty()) {
        let (expected, call) = line.split_once(' ').unwrap();
        let answer = conn.simple_query(&format!("SELECT * FROM legwork.{call}")).await;
        let refusal = answer.err().map(legwork_tests::Refusal::from);
        if refusal.as_ref().map_or("00000", |refusal| &refusal.sqlstate) != expected {
            wrong.push(format!("{line}: {refusal:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(crate::kinds(&crate::feed(&conn, None).await), ["run.queued", "job.queued"]);
    assert_sound(&conn).await;
}
