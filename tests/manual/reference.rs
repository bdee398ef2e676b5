//! The manual's SQL runs as written, and everything public is described.

use legwork_tests::{Conn, Db, Guide};

const PUBLIC_FUNCTIONS: &str =
    "FROM pg_proc WHERE pronamespace = 'legwork'::regnamespace AND proname !~ '^_'";

async fn names(conn: &Conn, query: &str) -> Vec<String> {
    conn.value(&format!("SELECT ARRAY({query})::text[]"), &[]).await
}

#[tokio::test]
async fn every_public_function_view_and_column_has_a_comment() {
    let conn = Db::new().await.connect().await;
    let query = format!(
        "SELECT proname::text {PUBLIC_FUNCTIONS} AND obj_description(oid, 'pg_proc') IS NULL
         UNION ALL
         SELECT relname || '.' || attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
         WHERE relnamespace = 'legwork'::regnamespace AND relname !~ '^_' AND relkind IN ('v', 'c')
           AND (col_description(c.oid, attnum) IS NULL
                OR coalesce(obj_description(c.oid, 'pg_class'), obj_description(reltype, 'pg_type')) IS NULL)"
    );
    assert_eq!(names(&conn, &query).await, [""; 0]);
}

#[tokio::test]
async fn the_sql_reference_has_a_working_example_of_each_function() {
    let db = Db::new().await;
    let reference = Guide::read("docs/sql.md");
    reference.run_sql(db.url()).await;
    let examples = reference.blocks("sql");

    let conn = db.connect().await;
    let query = format!(
        "SELECT proname {PUBLIC_FUNCTIONS} AND obj_description(oid, 'pg_proc') !~ '^For the (service|gateway)'"
    );
    let mut missing = names(&conn, &query).await;
    missing.retain(|name| !examples.contains(&format!("legwork.{name}(")));
    assert_eq!(missing, [""; 0]);
    assert_eq!(names(&conn, "SELECT invariant FROM legwork.check()").await, [""; 0]);
}

#[tokio::test]
async fn the_page_on_drivers_has_the_signature_of_all_that_a_backend_may_call() {
    let conn = Db::new().await.connect().await;
    conn.run(
        "CREATE ROLE reader_of_signatures; SELECT legwork.grant_backend('reader_of_signatures')",
    )
    .await;
    let query = format!(
        "SELECT format('%s(%s) → %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid))
         {PUBLIC_FUNCTIONS} AND has_function_privilege('reader_of_signatures', oid, 'EXECUTE') ORDER BY proname"
    );
    let short = format!(
        r"SELECT replace(replace(replace(regexp_replace(s, '::[a-z]+(\[\])?', '', 'g'), 'DEFAULT', '='),
                                 'timestamp with time zone', 'timestamptz'), 'legwork.', '') FROM ({query}) q (s)"
    );
    let written = Guide::read("docs/drivers.md").blocks("text").replace("\n    ", " ");
    let real = names(&conn, &short).await.join("\n");
    assert!(written.trim_end() == real, "the signatures are:\n{real}");
}
