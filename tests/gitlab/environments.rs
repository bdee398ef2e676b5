//! The variables that come from a job's `environment`.

use serde_json::json;

use crate::fixture::{Ci, none};

#[tokio::test]
async fn rules_and_tags_see_the_expanded_name() {
    let ci = Ci::new().await;
    let file = "
variables: {WHERE: $TARGET}
deploy:
  script: x
  environment: $WHERE
  tags: [$CI_ENVIRONMENT_NAME]
  parallel: {matrix: [{TARGET: [staging, production]}]}
  rules: [{if: $CI_ENVIRONMENT_NAME == 'production', when: manual}, {when: on_success}]
tier:
  script: x
  environment: {name: eu, deployment_tier: $TIER}
  variables: {TIER: production}
  rules: [{if: $CI_ENVIRONMENT_TIER == 'production' && $CI_ENVIRONMENT_ACTION == 'start', when: manual}]
unnamed: {script: x, environment: $UNSET, only: {variables: [$CI_ENVIRONMENT_ACTION]}}
slug: {script: x, environment: live, rules: [{if: $CI_ENVIRONMENT_SLUG}]}";
    let run = ci.start(file).await;
    assert_eq!(ci.state(run).await, "queued: queued manual manual");
    assert_eq!(ci.job(run, "deploy: [staging]").await.labels, ["staging"]);
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_runner_gets_the_name_that_the_matching_rule_makes() {
    let ci = Ci::new().await;
    let file = "
stop:
  script: x
  environment: {name: $NAME, action: stop, url: 'https://$CI_ENVIRONMENT_SLUG.example', kubernetes: {}}
  variables: {NAME: before}
  rules: [{if: $CI_ENVIRONMENT_NAME == 'before', variables: {NAME: qa}}]";
    let run = ci.start(file).await;
    let variables = ci.take(run, "stop").await.payload["variables"].take();
    let names = ["NAME", "SLUG", "ACTION", "TIER", "URL"];
    assert_eq!(
        names.map(|name| &variables[format!("CI_ENVIRONMENT_{name}")]),
        ["qa", "qa", "stop", "testing", "https://$CI_ENVIRONMENT_SLUG.example"]
    );
    assert_eq!(variables, json!(ci.plan(file, &none()).await[0].variables));
}

#[tokio::test]
async fn a_name_gives_a_slug_and_a_tier() {
    let ci = Ci::new().await;
    for (name, slug, tier) in [
        ("staging", "staging", "staging"),
        ("live-", "live", "production"),
        ("Production", "production-iis43c", "production"),
        ("pre--prod", "pre-prod-pm5e0e", "staging"),
        ("review/fix-the-tests", "review-fix-the-te-tosp5u", "development"),
        ("1-canary", "env-1-canary-32u8in", "other"),
        ("/ü", "env-nmt5hh", "other"),
        ("abcdefghijklmnop-rstuvwx", "abcdefghijklmnop-rstuvwx", "other"),
        ("abcdefghijklmnop-rstuvwxy", "abcdefghijklmnop-3cruk8", "other"),
    ] {
        let job =
            ci.plan(&format!("a: {{script: x, environment: {name}}}"), &none()).await.remove(0);
        let found =
            ["CI_ENVIRONMENT_SLUG", "CI_ENVIRONMENT_TIER"].map(|name| &*job.variables[name]);
        assert_eq!(found, [slug, tier]);
    }
}
