//! The flags of `plan` and `submit` that describe an event.

use legwork_tests::PROJECT;
use serde_json::{Value, json};

use crate::commands_plan::{folder_of, run_in};
use crate::commands_shell::with_git;
use crate::http_fixture::{ONE_JOB, Stack};

const PIPELINE: &str = "
spec: {inputs: {copies: {type: number, default: 1}, name: {default: none}}}
---
docs: {script: x, rules: [{if: $CI_COMMIT_BRANCH == 'main', changes: [docs/*], when: manual}]}
release:
  stage: deploy
  script: echo $[[ inputs.copies ]] $[[ inputs.name ]]
  rules: [{if: $CI_COMMIT_TAG || $FORCE}]";

#[tokio::test]
async fn plan_says_which_files_an_event_would_start_and_why_not() {
    let on = |on: &str| ONE_JOB.replace("push", on);
    let folder = folder_of(&[
        ("src.yml", &on("{push: {branches: [main], paths: ['src/**']}}")),
        ("tag.yml", &on("{push: {tags: ['v*']}}")),
        ("pull.yml", &on("{pull_request: {branches: [main]}}")),
        ("lab.yml", PIPELINE),
    ]);
    for (flags, starts) in [
        ("--ref main --changed ./src/a docs/b", [true, false, false, true]),
        ("--event push --ref main --changed other", [false, false, false, false]),
        ("--ref refs/tags/v1", [false, true, false, true]),
        ("--event pull_request --ref main", [false, false, true, false]),
    ] {
        let line = format!("plan src.yml tag.yml pull.yml lab.yml --json {flags}");
        let ran = run_in(folder.path(), &line).await;
        let files: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!(Value::from_iter(files.iter().map(|it| it["starts"].clone())), json!(starts));
        assert_eq!(ran.code, Some(0), "{ran:?}");
    }

    let ran = run_in(folder.path(), "plan src.yml gone.yml lab.yml --ref dev --var FORCE=1").await;
    let (first, rest) = ran.stdout.split_once('\n').unwrap();
    assert!(first.starts_with("src.yml would not start.") && first.contains("dev"), "{ran:?}");
    let table = "lab.yml would start.
JOB      STAGE   WHEN        LABELS  NEEDS  NOTE
release  deploy  on_success
";
    assert!(rest.ends_with(table), "{ran:?}");
    assert!(ran.code == Some(1) && ran.stderr.contains("cannot read gone.yml"), "{ran:?}");
}

#[tokio::test]
async fn submit_sends_the_checkout_inputs_and_variables_only_when_asked() {
    let workflow = ONE_JOB
        .replace("push", "{workflow_dispatch: {inputs: {a: {type: boolean}, b: {default: x}}}}");
    let folder = folder_of(&[("ci.yml", &workflow), ("lab.yml", PIPELINE)]);
    let sha = with_git(
        folder.path(),
        "git init -qb topic/a; git add .; git commit -qm a; git rev-parse HEAD",
    );
    let stack = Stack::start(&[]).await;
    let payload = async |line: &str| {
        let arguments = ["submit", "--project", PROJECT].into_iter().chain(line.split(' '));
        let ran = stack.client_command(folder.path(), &Vec::from_iter(arguments)).await;
        assert_eq!(ran.code, Some(0), "{ran:?}");
        stack.as_runner("/v1/claim", json!({})).await.json["jobs"][0]["payload"].take()
    };
    let plain = payload("ci.yml").await["context"].take();
    assert!(["ref", "sha", "event_name"].iter().all(|key| plain["github"][key].is_null()));

    for (remote, server) in [
        ("https://me:secret@forge.test/git/acme/web.git", "https://forge.test/git"),
        ("git@forge.test:acme/web.git", "ssh://git@forge.test"),
    ] {
        with_git(folder.path(), &format!("git config remote.origin.url {remote}"));
        let context =
            payload("ci.yml --from-checkout --input a=true --var V=a=b").await["context"].take();
        let github = ["ref", "ref_name", "sha", "server_url", "repository"]
            .map(|key| &context["github"][key]);
        assert_eq!(github, ["refs/heads/topic/a", "topic/a", &sha, server, "acme/web"]);
        assert_eq!(context["inputs"], json!({"a": true, "b": "x"}));
        assert_eq!(context["github"]["workflow"], "ci.yml");
        assert_eq!(context["vars"], json!({"V": "a=b"}));
    }

    with_git(folder.path(), "git tag v1; git checkout -q --detach");
    let job = payload("lab.yml --from-checkout --input copies=3 --input name=4").await;
    assert!(job["definition"]["script"].to_string().contains("echo 3 4"), "{job}");
    assert_eq!(["CI_COMMIT_TAG", "CI_COMMIT_SHA"].map(|key| &job["variables"][key]), ["v1", &sha]);
}
