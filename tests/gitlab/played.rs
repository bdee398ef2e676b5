//! The variables that `play` gives a manual job.

use serde_json::{Value, json};

use crate::fixture::{Ci, none};

async fn version(ci: &Ci, run: i64, name: &str, result: &str) -> Value {
    ci.end(run, name, result).await.payload["variables"]["VERSION"].take()
}

#[tokio::test]
async fn they_last_through_retries_until_the_job_is_played_again() {
    let ci = Ci::new().await;
    let file = "
ship: {script: x, when: manual, retry: 1, parallel: 2}
after: {script: x, stage: deploy}";
    let (run, ship) = (ci.start(file).await, "ship 1/2");
    ci.play_with(run, ship, r#"{"VERSION": 3.10, "UNSET": null}"#).await.unwrap();
    for _ in 0..2 {
        assert_eq!(version(&ci, run, ship, "failure").await, "3.10");
    }
    ci.steer("rerun_job", run, ship).await;
    assert_eq!(version(&ci, run, ship, "success").await, "3.10");
    ci.steer("play", run, "ship 2/2").await;
    for other in ["ship 2/2", "after"] {
        assert_eq!(version(&ci, run, other, "success").await, Value::Null);
    }

    for (variables, expected) in [(r#"{"VERSION": true}"#, json!("true")), ("null", Value::Null)] {
        ci.rerun(run, false).await;
        ci.play_with(run, ship, variables).await.unwrap();
        assert_eq!(version(&ci, run, ship, "success").await, expected);
        ci.drain().await;
    }
    ci.assert_sound().await;
}

#[tokio::test]
async fn wrong_ones_are_refused_and_the_job_goes_on_waiting() {
    let ci = Ci::new().await;
    let file = "
ship: {script: x, when: manual}
later: {script: x, when: delayed, start_in: 1 hour}
plain: {script: x}";
    let run = ci.start(file).await;
    let long = json!({"A": "x".repeat(256 << 10)}).to_string();
    for (name, variables, sqlstate, words) in [
        ("ship", "[]", "22023", "must be a JSON object"),
        ("ship", r#"{"A B": "x"}"#, "22023", r#"the name "A B""#),
        ("ship", r#"{"A": {"value": 1}}"#, "22023", r#"for "A"; expected text"#),
        ("ship", r#"{"A": "\u0000"}"#, "22023", "cannot store"),
        ("ship", &long, "54000", "the limit is 262144"),
        ("later", r#"{"A": "x"}"#, "22023", r#""later": only a manual job"#),
        ("plain", r#"{"A": "x"}"#, "55000", "not manual"),
    ] {
        let refusal = ci.play_with(run, name, variables).await.unwrap_err();
        assert!(refusal.sqlstate == sqlstate && refusal.message.contains(words), "{refusal:?}");
    }
    assert_eq!(ci.state(run).await, "queued: manual blocked queued");

    let (workflow, mut context) = ("jobs: {ship: {runs-on: x, environment: live}}", none());
    context["protected_environments"] = json!(["live"]);
    let run = ci.submit_with(workflow, "github", &context).await;
    let refusal = ci.play_with(run, "ship", r#"{"A": "x"}"#).await.unwrap_err();
    assert!(refusal.message.contains(r#""ship": only a manual job of a GitLab"#), "{refusal:?}");
    ci.play_with(run, "ship", "{}").await.unwrap();
    assert_eq!(ci.state(run).await, "queued: queued");
    ci.assert_sound().await;
}
