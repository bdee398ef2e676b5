//! What a failure means: `allow_failure`, `retry` and `timeout`.

use crate::fixture::Ci;

fn before_another(keys: &str) -> String {
    format!("a: {{script: x, {keys}}}\nb: {{script: x, stage: deploy}}")
}

#[tokio::test]
async fn an_allowed_failure_counts_as_a_success() {
    let ci = Ci::new().await;
    for (keys, code, allowed) in [
        ("allow_failure: true", 1, true),
        ("allow_failure: {exit_codes: 3}", 3, true),
        ("allow_failure: {exit_codes: [3, 4]}", 4, true),
        ("allow_failure: {exit_codes: [3, 4]}", 1, false),
        ("allow_failure: {exit_codes: 3221225477}", -1073741819, true),
        ("allow_failure: {exit_codes: 0xC0000005}", -1073741819, true),
        ("allow_failure: {exit_codes: -1073741819}", -1073741819, true),
        ("allow_failure: {exit_codes: 3221225477}", 5, false),
        ("allow_failure: {exit_codes: 3}, rules: [{allow_failure: false}]", 3, false),
        ("allow_failure: false, rules: [{allow_failure: true}]", 1, true),
    ] {
        let run = ci.start(&before_another(keys)).await;
        ci.exit(run, "a", code).await;
        ci.drain().await;
        let state = if allowed { "success: failure success" } else { "failure: failure skipped" };
        assert_eq!(ci.state(run).await, state, "{keys}");
        assert_eq!(ci.job(run, "a").await.allowed_failure, allowed);
    }
    ci.assert_sound().await;
}

/// Ends the attempt that job `a` can begin, in one of the ways that `retry` tells apart.
async fn fail(ci: &Ci, run: i64, how: &str) {
    match how {
        "timeout" => {
            ci.take(run, "a").await;
            assert_eq!(ci.sweep_after("1 hour").await, 1);
        }
        "lost" => {
            let sql = "SELECT token FROM legwork.claim_job($1, 'runner', lease => '5 minutes')";
            ci.heartbeat(&ci.value::<String>(sql, &[&ci.job(run, "a").await.id]).await).await;
            assert_eq!(ci.sweep_after("6 minutes").await, 1);
        }
        code => ci.exit(run, "a", code.parse().unwrap()).await,
    }
}

#[tokio::test]
async fn a_failure_is_retried_if_its_reason_or_its_exit_code_is_listed() {
    let ci = Ci::new().await;
    for (retry, retried) in [
        ("1", "1 3 -1 timeout lost"),
        ("{when: always}", ""),
        ("{max: 1, when: script_failure}", "1 3 -1"),
        ("{max: 1, when: [job_execution_timeout]}", "timeout"),
        ("{max: 1, exit_codes: 3}", "3"),
        ("{max: 1, exit_codes: 4294967295}", "-1"),
        ("{max: 1, when: runner_system_failure, exit_codes: [3]}", "3 lost"),
    ] {
        let mut found = Vec::new();
        for how in ["1", "3", "-1", "timeout", "lost"] {
            let run = ci.start(&before_another(&format!("retry: {retry}"))).await;
            fail(&ci, run, how).await;
            match &*ci.state(run).await {
                "running: queued blocked" => found.push(how),
                state => assert_eq!(state, "failure: failure skipped"),
            }
        }
        assert_eq!(found.join(" "), retried, "{retry}");
    }
    ci.assert_sound().await;
}

#[tokio::test]
async fn retries_share_one_row_and_run_out() {
    let ci = Ci::new().await;
    let file = format!("default: {{retry: 2}}\n{}", before_another(""));
    for (last, state) in
        [("success", "running: success queued"), ("failure", "failure: failure skipped")]
    {
        let run = ci.start(&file).await;
        let first = ci.end(run, "a", "failure").await;
        ci.end(run, "a", "failure").await;
        assert!(!ci.complete(&first.token, "success").await);
        let third = ci.end(run, "a", last).await;
        assert_eq!((third.job, third.attempt), (first.job, 3));
        assert_eq!(ci.state(run).await, state);
    }
    let run = ci.start(&file).await;
    ci.end(run, "a", "cancelled").await;
    assert_eq!(ci.state(run).await, "cancelled: cancelled skipped");
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_timeout_runs_from_the_claim_and_fails_the_job() {
    let ci = Ci::new().await;
    for (keys, minutes) in
        [("timeout: 3h30m", 210), ("timeout: '1200'", 20), ("timeout: 1200", 20), ("", 60)]
    {
        let run = ci.start(&format!("default: {{timeout: 1m}}\n{}", before_another(keys))).await;
        assert_eq!(ci.sweep_after("2 days").await, 0);
        let token = ci.take(run, "a").await.token;
        assert_eq!(ci.sweep_after(&format!("{} minutes", minutes - 5)).await, 0, "{keys}");
        assert_eq!(ci.sweep_after("5 minutes").await, 1, "{keys}");
        assert!(!ci.complete(&token, "success").await);
        assert_eq!(ci.state(run).await, "failure: failure skipped");
        assert!(ci.job(run, "a").await.error.unwrap().contains("timeout"));
    }
    let run = ci.start(&before_another("allow_failure: true")).await;
    fail(&ci, run, "timeout").await;
    assert_eq!(ci.state(run).await, "running: failure queued");
    ci.assert_sound().await;
}
