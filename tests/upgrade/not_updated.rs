//! Between installing the new library and the update, a call works or names the cure.

use legwork_tests::{Conn, Refusal};

use crate::{UPDATE, names_the_cure, quiet_cluster, restore_previous};

/// A call of each public function, with arguments that suit the dump. Those with a default are left out.
const CALLS: &str = r#"
    WITH kept AS (SELECT jsonb_object_agg(name, value) AS k FROM app.kept),
    known (argument, value) AS (
        SELECT v.* FROM kept, (SELECT id::text AS job, run::text FROM legwork.jobs WHERE project = 'keys' AND status = 'queued') j,
        LATERAL (VALUES
            ('run', j.run), ('job', j.job), ('project', 'keys'), ('runner', 'pool'), ('name', 'forge'), ('role', 'app'),
            ('token', k ->> 'keyed token'), ('tokens', ARRAY[k ->> 'keyed token']::text),
            ('secrets', ARRAY[k ->> 'runner key']::text), ('result', 'success'), ('results', '{success}'),
            ('outputs', '{"{}"}'), ('exit_codes', '{0}'), ('labels', '{linux}'), ('max_jobs', '1'), ('older_than', '0'),
            ('workflow', 'jobs: {a: {runs-on: linux}}'), ('expression', '1'), ('strategy', 'matrix: {n: [1]}'),
            ('spec', '{"steps": [{"kind": "indexer", "ref": "a"}]}'), ('step', '{"kind": "indexer", "ref": "a"}')) v)
    SELECT p.proname AS name, has_function_privilege('public', p.oid, 'EXECUTE') AS stateless,
           format('SELECT legwork.%I(%s)', p.proname, (
               SELECT string_agg(quote_nullable(CASE
                   WHEN (p.proname, a.name) IN (('add_runner', 'name'), ('add_client', 'name')) THEN 'unused'
                   WHEN a.name <> 'secret' THEN (SELECT value FROM known WHERE argument = a.name)
                   WHEN p.proname ~ 'claim|heartbeat|next|runner' THEN k ->> 'runner key'
                   ELSE k ->> 'client key' END), ', ' ORDER BY a.place)
               FROM unnest(p.proargnames[1:p.pronargs - p.pronargdefaults]) WITH ORDINALITY a (name, place))) AS sql
    FROM pg_proc p, kept WHERE p.pronamespace = 'legwork'::regnamespace AND p.proname NOT LIKE '\_%' ORDER BY 1"#;

#[derive(serde::Deserialize)]
struct Call {
    name: String,
    stateless: bool,
    sql: String,
}

async fn attempt(conn: &Conn, sql: &str) -> Result<(), Refusal> {
    conn.run("BEGIN").await;
    let outcome = conn.batch_execute(sql).await.map_err(Refusal::from);
    conn.run("ROLLBACK").await;
    outcome
}

#[tokio::test]
async fn each_function_does_as_it_will_after_the_update_or_asks_for_it() {
    let cluster = quiet_cluster().await;
    let conn = Conn::open(&restore_previous(&cluster).await).await;
    let calls: Vec<Call> = conn.rows(CALLS, &[]).await;
    assert_eq!(calls.len(), 63);
    let mut early = Vec::new();
    for call in &calls {
        early.push(attempt(&conn, &call.sql).await);
    }

    // The same connection goes on, with whatever plans it has kept.
    conn.run(UPDATE).await;
    let mut wrong = Vec::new();
    for (call, early) in calls.iter().zip(early) {
        let late = attempt(&conn, &call.sql).await;
        // Some calls do not suit the job's state, such as playing one that is not manual.
        let suits = late
            .as_ref()
            .err()
            .is_none_or(|refusal| refusal.sqlstate == "55000" && !names_the_cure(refusal));
        let asks = !call.stateless && early.as_ref().is_err_and(names_the_cure);
        if !suits || !(asks || early == late) {
            wrong.push(format!("{}: {early:?}, and after the update {late:?}", call.name));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
