//! `examples/own-tables.sql`.

use legwork_tests::Db;

#[tokio::test]
async fn a_role_with_no_grant_fills_its_own_table() {
    let db = Db::new().await;
    let admin = db.connect().await;
    let url = crate::login(&db, &admin, "planner").await;
    assert_eq!(
        crate::psql(&url, "examples/own-tables.sql").await,
        [
            r#"1|test #1|{"os":"linux","node":20}|"#,
            r#"1|test #2|{"os":"linux","node":22}|"#,
            r#"1|test #3|{"os":"macos","node":22}|"#,
            r#"2|indexer|[]|1"#,
            r#"2|plan|[{"dir": "app", "name": "live"}, {"dir": "dns", "name": "live"}]|1"#,
            r#"2|plan|[{"dir": "network", "name": "live"}]|2"#,
            "1|compile|success",
            "1|lint|success",
            "2|docs|success",
            "2|unit 1/2|success",
            "2|unit 2/2|success",
            "3|production|manual",
            "3|rollback|skipped",
            "3|staging|success",
        ]
    );
    assert_eq!(admin.value::<i64>("SELECT count(*) FROM legwork.runs", &[]).await, 0);
}
