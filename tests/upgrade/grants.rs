//! Grants and users' own objects outlive an update, also where it replaces a function.
//! Each check runs from the last release, and from the made-up version of `rehearsal.sql`.

use std::collections::BTreeSet;
use std::sync::Once;

use legwork_tests::{Cluster, Conn, checkout};
use serde::Deserialize;

use crate::{
    PREVIOUS, UPDATE, create_database, dump_and_restore, names_the_cure, psql, quiet_cluster,
};

const VERSIONS: [&str; 2] = [PREVIOUS, "rehearsal"];
const ONE_JOB: &str = "'p', 'jobs: {a: {runs-on: x}}'";

async fn cluster() -> Cluster {
    static REHEARSAL: Once = Once::new();
    REHEARSAL.call_once(|| {
        let script = checkout().join("tests/upgrade/rehearse.sh");
        assert!(std::process::Command::new(script).status().unwrap().success());
    });
    let cluster = quiet_cluster().await;
    let roles = ["observer", "backend", "service", "partial", "delegate", "Sub Delegate", "direct"];
    cluster
        .connect()
        .await
        .run(&roles.map(|role| format!("CREATE ROLE \"{role}\";")).concat())
        .await;
    cluster
}

/// A database with that version, in which these files have run.
async fn install(cluster: &Cluster, version: &str, files: &[&str]) -> (String, Conn) {
    let url = create_database(cluster, &format!("from_{}", version.replace('.', "_"))).await;
    let conn = Conn::open(&url).await;
    conn.run(&format!("CREATE EXTENSION legwork VERSION '{version}'")).await;
    for file in files {
        psql(&url, file).await;
    }
    (url, conn)
}

#[derive(Clone, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Grant {
    object: String,
    grantee: String,
    /// Such as `EXECUTE* by postgres`, where `*` is the grant option.
    privilege: String,
}

/// Without an owner's own, and without private functions, which a version is free to rename.
async fn grants(conn: &Conn) -> BTreeSet<Grant> {
    let sql = r"
        SELECT object, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(grantee) END AS grantee,
               concat(privilege_type, CASE WHEN is_grantable THEN '*' END, ' by ', grantor::regrole) AS privilege
        FROM (SELECT 'the schema' AS object, nspacl AS acl FROM pg_namespace WHERE nspname = 'legwork'
              UNION ALL SELECT proname, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
              WHERE pronamespace = 'legwork'::regnamespace AND proname NOT LIKE '\_%'
              UNION ALL SELECT relname, relacl FROM pg_class WHERE relnamespace = 'legwork'::regnamespace
              UNION ALL SELECT relname || '.' || attname, attacl FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
              WHERE relnamespace = 'legwork'::regnamespace) objects, aclexplode(acl)
        WHERE grantee <> 'postgres'::regrole";
    conn.rows(sql, &[]).await.into_iter().collect()
}

/// The functions that an update kept under a private name.
async fn forwarders(conn: &Conn) -> Vec<String> {
    let sql = "SELECT ARRAY(SELECT p.proname::text FROM pg_proc p JOIN pg_depend d ON d.objid = p.oid
                            WHERE p.pronamespace = 'legwork'::regnamespace AND d.deptype = 'x' ORDER BY 1)";
    conn.value(sql, &[]).await
}

#[tokio::test]
async fn grants_stay_exactly_and_only_whole_sets_grow() {
    let cluster = cluster().await;
    let fresh = cluster.connect().await;
    fresh.run("SELECT legwork.grant_observer('observer'), legwork.grant_backend('backend'), legwork.grant_service('service')").await;
    let sets = grants(&fresh).await;

    for version in VERSIONS {
        let (url, conn) = install(&cluster, version, &[]).await;
        let public = grants(&conn).await;
        psql(&url, "grants.sql").await;
        let before = grants(&conn).await;
        conn.run(UPDATE).await;

        let revoked = &public - &before;
        assert_eq!(revoked.len(), 3);
        let expected = &(&before | &sets) - &revoked;
        assert_eq!(&grants(&conn).await ^ &expected, BTreeSet::new(), "from {version}");
        assert_eq!(forwarders(&conn).await, [""; 0], "from {version}");

        // Postgres leaves out of a dump what it takes for the extension's own grants.
        let copy = dump_and_restore(&cluster, &url, &format!("copy_{}", version.len())).await;
        assert_eq!(
            &grants(&Conn::open(&copy).await).await ^ &expected,
            BTreeSet::new(),
            "from {version}"
        );
    }
}

#[tokio::test]
async fn a_role_can_be_dropped_once_its_grants_are_revoked() {
    let cluster = cluster().await;
    let (_, conn) = install(&cluster, PREVIOUS, &[]).await;
    conn.run("GRANT EXECUTE ON FUNCTION legwork.submit TO direct; GRANT SELECT ON legwork.runs TO direct").await;
    conn.run(UPDATE).await;
    conn.run("REVOKE ALL ON FUNCTION legwork.submit FROM direct; REVOKE ALL ON legwork.runs FROM direct; DROP ROLE direct").await;
}

#[tokio::test]
async fn a_backend_keeps_the_grants_that_default_privileges_gave_it_first() {
    let cluster = cluster().await;
    let conn = Conn::open(&create_database(&cluster, "defaults").await).await;
    conn.run("ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO backend").await;
    conn.run(&format!(
        "CREATE EXTENSION legwork VERSION '{PREVIOUS}'; SELECT legwork.grant_backend('backend')"
    ))
    .await;
    let before = grants(&conn).await;
    conn.run(UPDATE).await;
    assert_eq!(&before - &grants(&conn).await, BTreeSet::new());
}

/// Uses the objects of `dependents.sql` as roles that were granted only after the update.
async fn use_dependents(conn: &Conn, name: &str) {
    conn.run("SELECT legwork.grant_backend('backend'); SET ROLE backend").await;
    let run: String = conn.value(&format!("SELECT own.submit({ONE_JOB})"), &[]).await;
    let claimed: String = conn.value("SELECT own.claim('r', '{x}')", &[]).await;
    assert!(claimed.contains(&format!(",1,{run},p,a,a,")), "{claimed}");
    conn.run("SET ROLE direct").await;
    assert_eq!(conn.refusal(&format!("SELECT own.submit({ONE_JOB})"), &[]).await.sqlstate, "42501");

    conn.run("RESET ROLE").await;
    let sql = "SELECT own.key_kind(own.add_client($1 || ' client')) || own.keyed_runner(own.add_runner($1, '{x}'))";
    let keys: String = conn.value(sql, &[&name]).await;
    assert!(keys.starts_with(&format!("client({name},{{x}}")), "{keys}");
    assert_eq!(conn.value::<String>("TABLE own.answer", &[]).await, "false");
    let sql = "SELECT status FROM own.jobs WHERE run::text = $1";
    assert_eq!(conn.value::<String>(sql, &[&run]).await, "running");
}

#[tokio::test]
async fn views_and_functions_that_depend_on_ours_go_on_working() {
    let cluster = cluster().await;
    for version in VERSIONS {
        let (url, conn) = install(&cluster, version, &["dependents.sql"]).await;
        conn.run(UPDATE).await;
        use_dependents(&conn, "updated").await;
        let kept = forwarders(&conn).await;
        for name in ["add_client", "claim", "evaluate", "keyed_runner", "submit"] {
            assert!(
                version == PREVIOUS || kept.contains(&format!("_{name}_rehearsal")),
                "{kept:?}"
            );
        }
        assert!(!kept.iter().any(|name| name.starts_with("_version_")), "{kept:?}");

        let copy =
            Conn::open(&dump_and_restore(&cluster, &url, &format!("copy_{}", version.len())).await)
                .await;
        use_dependents(&copy, "restored").await;
        for conn in [conn, copy] {
            conn.run("DROP SCHEMA own CASCADE; DROP EXTENSION legwork; DROP SCHEMA legwork").await;
        }
    }
}

#[tokio::test]
async fn a_function_declared_with_too_few_arguments_asks_for_the_update() {
    let cluster = cluster().await;
    let (_, conn) = install(&cluster, "rehearsal", &[]).await;
    for call in [format!("SELECT legwork.submit({ONE_JOB})"), "SELECT legwork.claim('r')".into()] {
        let refusal = conn.refusal(&call, &[]).await;
        assert!(names_the_cure(&refusal), "{refusal:?}");
    }
}
