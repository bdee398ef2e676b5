//! One claim hands out a bounded number of bytes, and leaves the other jobs on offer.

use legwork_tests::Db;
use serde_json::json;

#[tokio::test]
async fn a_claim_of_large_payloads_gives_fewer_jobs_and_keeps_their_order() {
    let strategies = [("", "null"), ("max-parallel: 11,", "null"), ("", "50")];
    for (max_parallel, max_running) in strategies {
        let sql = Db::new().await.connect().await;
        sql.run(&format!("SELECT legwork.configure('acme/web', {max_running})")).await;
        let legs = json!(Vec::from_iter(1..=12));
        let workflow = format!(
            "jobs: {{a: {{runs-on: x, strategy: {{{max_parallel} matrix: {{n: {legs}}}}}}}}}"
        );
        let context = json!({"vars": {"large": "x".repeat(5 << 20)}});
        let run = sql.submit_with(&workflow, "github", &context).await;

        let claim =
            "SELECT ARRAY(SELECT job FROM legwork.claim('runner', '{x}', 100, request => $1))";
        let first: Vec<i64> = sql.value(claim, &[&"first"]).await;
        let second: Vec<i64> = sql.value(claim, &[&"second"]).await;
        let jobs = Vec::from_iter(sql.jobs(run).await.iter().map(|job| job.id));
        assert_eq!((&first[..], &second[..]), (&jobs[..4], &jobs[4..8]));
        assert_eq!(sql.value::<Vec<i64>>(claim, &[&"first"]).await, first);
        assert_eq!(sql.value::<i64>("SELECT count(*) FROM legwork.check()", &[]).await, 0);
    }
}
