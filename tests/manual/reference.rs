//! The manual's SQL runs as written, and everything public is described.

use std::process::Stdio;

use legwork_tests::{Cluster, Conn, Db, checkout};

const PUBLIC_FUNCTIONS: &str =
    "FROM pg_proc WHERE pronamespace = 'legwork'::regnamespace AND proname !~ '^_'";

fn page(path: &str) -> String {
    std::fs::read_to_string(checkout().join(path)).unwrap()
}

/// The bodies of a page's fenced blocks of one language, joined.
fn fenced(page: &str, language: &str) -> String {
    page.split("```").filter_map(|part| part.strip_prefix(&format!("{language}\n"))).collect()
}

async fn psql(db: &Db, script: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script).unwrap();
    let output = Cluster::program("psql")
        .args(["-Xq", "-v", "ON_ERROR_STOP=1", "-f"])
        .args([file.path().as_os_str(), db.url().as_ref()])
        .stdin(Stdio::null())
        .output()
        .await
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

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
    let examples = fenced(&page("docs/sql.md"), "sql");
    psql(&db, &examples).await;

    let conn = db.connect().await;
    let query = format!(
        "SELECT proname {PUBLIC_FUNCTIONS} AND obj_description(oid, 'pg_proc') !~ '^For the service'"
    );
    let mut missing = names(&conn, &query).await;
    missing.retain(|name| !examples.contains(&format!("legwork.{name}(")));
    assert_eq!(missing, [""; 0]);
    assert_eq!(names(&conn, "SELECT invariant FROM legwork.check()").await, [""; 0]);
}

#[tokio::test]
async fn the_transcripts_are_what_psql_prints() {
    assert_transcript("README.md", &Db::empty("").await).await;
    assert_transcript("docs/fleet.md", &Db::new().await).await;
    assert_transcript("docs/pages.md", &Db::new().await).await;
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
    let written = fenced(&page("docs/drivers.md"), "text").replace("\n    ", " ");
    let real = names(&conn, &short).await.join("\n");
    assert!(written.trim_end() == real, "the signatures are:\n{real}");
}

async fn assert_transcript(path: &str, db: &Db) {
    let transcript = fenced(&page(path), "psql");
    let (mut typed, mut printed) = (String::new(), Vec::new());
    for line in transcript.lines().filter(|line| !line.is_empty()) {
        match ["=# ", "-# ", "$# "].iter().find_map(|prompt| line.strip_prefix(prompt)) {
            Some(sql) => typed += &format!("{sql}\n"),
            None => printed.push(line),
        }
    }
    let output = psql(db, &format!("\\pset footer off\n{typed}")).await;
    let output: Vec<&str> =
        output.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    assert_eq!(output, printed, "{path}");
}

#[test]
fn links_between_pages_lead_somewhere() {
    let docs = std::fs::read_dir(checkout().join("docs")).unwrap().map(|file| file.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    for path in pages.chain([checkout().join("README.md")]) {
        let text = std::fs::read_to_string(&path).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(path.with_file_name(target).exists(), "{}: {target}", path.display());
        }
    }
}
