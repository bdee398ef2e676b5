//! Every function of the last release, called before the update and after it.

use legwork_tests::{Conn, Refusal};

use crate::{UPDATE, names_the_cure, psql, quiet_cluster, restore_previous};

const CALLS: &str = include_str!("calls.sql");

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

#[tokio::test]
async fn each_function_still_serves_a_users_function_that_depends_on_it() {
    let cluster = quiet_cluster().await;
    let url = restore_previous(&cluster).await;
    psql(&url, "dependents.sql").await;
    let conn = Conn::open(&url).await;
    let calls: Vec<Call> = conn.rows(CALLS, &[]).await;
    conn.run(UPDATE).await;
    for Call { name, sql, .. } in calls {
        let dependent = sql.replacen("legwork.", "own.", 1);
        assert_eq!(attempt(&conn, &dependent).await, attempt(&conn, &sql).await, "{name}");
    }
}
