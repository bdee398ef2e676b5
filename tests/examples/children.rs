//! `examples/children`.

use legwork_tests::Db;

#[tokio::test]
async fn a_generated_child_runs_a_matrix_times_a_count() {
    assert_eq!(
        crate::psql(Db::new().await.url(), "examples/children/generated.sql").await,
        [
            "generate|success|",
            "tests|running|child",
            "release|blocked|needs",
            "test: [pg] 1/3|full|t",
            "test: [pg] 2/3|full|t",
            "test: [pg] 3/3|full|t",
            "test: [maria] 1/3|full|t",
            "test: [maria] 2/3|full|t",
            "test: [maria] 3/3|full|t",
            "report: [pg]|test: [pg] 3/3|t",
            "report: [maria]|test: [maria] 3/3|t",
            "generate|success|",
            "tests|success|",
            "release|queued|runner",
        ]
    );
}
