//! Who gets which secret, and where secrets must never be.

use legwork_tests::{Cluster, Db, GitlabJob, legwork_gitlab};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixture::{ONE_JOB, REPOSITORY, Stack, gzip, push_to};

const FILE: &str = r#"
acme/*:
  - variables: {SHARED: hush-owner, NPM: hush-overridden}
acme/web:
  - variables: {NPM: hush-npm-token, PIN: 0123, ODD: hush$NPM}
  - refs: [refs/heads/main, refs/tags/v*]
    variables: {DEPLOY: hush-deploy}
    files: {KEY: "hush-line-1\nhush-line-2\n"}
  - repository: https://git.example.com/acme/
    clone: {username: ci, password: "hush/p@ss word"}
"#;

async fn start(db: &Db) -> Stack {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("secrets.yml");
    std::fs::write(&path, format!("\u{feff}{}", FILE.replace('\n', "\r\n"))).unwrap();
    Stack::on(db.url(), folder, &["--secrets", path.to_str().unwrap()]).await
}

async fn job_for(stack: &Stack, pipeline: &str, context: &Value) -> GitlabJob {
    stack.sql.submit_with(pipeline, "gitlab", context).await;
    stack.runner.take().await
}

fn changed(mut context: Value, predefined: Value) -> Value {
    context["predefined"].as_object_mut().unwrap().extend(predefined.as_object().unwrap().clone());
    context
}

#[tokio::test]
async fn secrets_reach_the_runner_masked_and_go_nowhere_else() {
    let db = Db::new().await;
    let stack = start(&db).await;
    let job = stack
        .begin(
            "a:
  script: x
  variables: {NPM: mine, URL: 'https://$NPM@host', KEY_PATH: $KEY, STOLEN: $CI_REPOSITORY_PASSWORD}
  cache: {key: k}
  artifacts: {reports: {dotenv: a.env}}
b: {stage: deploy, script: x, artifacts: {paths: [a], expire_in: $DEPLOY}}",
        )
        .await;
    let secret = |key, value, file| json!({"key": key, "value": value, "public": false, "masked": true, "raw": true, "file": file});
    for (key, value) in
        [("SHARED", "hush-owner"), ("NPM", "hush-npm-token"), ("PIN", "0123"), ("ODD", "hush$NPM")]
    {
        assert_eq!(job.entry(key), &secret(key, value, false));
    }
    assert_eq!(job.entry("KEY"), &secret("KEY", "hush-line-1\nhush-line-2\n", true));
    assert_eq!(job.variable("URL"), Some("https://hush-npm-token@host"));
    assert_eq!(job.variable("KEY_PATH"), Some("$KEY"));
    let url = "https://ci:hush%2Fp%40ss%20word@git.example.com/acme/web.git";
    assert_eq!(job.json["git_info"]["repo_url"], url);
    assert_eq!(job.variable("CI_REPOSITORY_URL"), Some(REPOSITORY));
    assert_eq!(job.variable("CI_REPOSITORY_PASSWORD_IN_URL"), Some("hush%2Fp%40ss%20word"));
    for variable in job.json["variables"].as_array().unwrap() {
        assert!(variable["masked"] == true || !variable.to_string().contains("hush"), "{variable}");
    }
    assert_eq!(job.json["cache"][0]["key"], "k-protected");

    assert_eq!(job.upload("dotenv", gzip("LEAK=<hush-deploy>")).await.status, 400);
    job.finish("success").await;
    assert_eq!(stack.runner.ask().await.status, 204);
    assert_eq!(stack.sql.run_status(1).await, "failure");
    let dump = Cluster::program("pg_dump").arg(db.url()).output().await.unwrap();
    let dump = String::from_utf8(dump.stdout).unwrap();
    assert!(dump.contains("expected a duration") && !dump.contains("hush"));
    let log = stack.gateway.log();
    for text in ["hush", &job.token, &stack.runner_key] {
        assert!(!log.contains(text) && !stack.stores(text), "{text}");
    }
}

#[tokio::test]
async fn only_the_submitters_ref_wins_a_limited_secret() {
    let stack = start(&Db::new().await).await;
    let tag =
        |name| changed(push_to(name), json!({"CI_COMMIT_BRANCH": null, "CI_COMMIT_TAG": name}));
    let cases = [
        (push_to("main"), true),
        (tag("v1.2"), true),
        (json!({"variables": push_to("main")["predefined"]}), true),
        (push_to("main2"), false),
        (push_to("v1.2"), false),
        (tag("main"), false),
        (changed(push_to("main"), json!({"CI_COMMIT_BRANCH": null})), false),
        (changed(push_to("main"), json!({"CI_PIPELINE_SOURCE": "merge_request_event"})), false),
        (changed(push_to("main"), json!({"CI_MERGE_REQUEST_IID": 4})), false),
        (json!({"predefined": push_to("main")["predefined"], "unverified_ref": true}), false),
        (
            json!({"predefined": push_to("topic")["predefined"], "forwarded": {"CI_COMMIT_BRANCH": "main"}}),
            false,
        ),
    ];
    let pipeline = "a: {script: x, rules: [when: always], cache: {key: k}, variables: {CI_COMMIT_BRANCH: main, CI_COMMIT_TAG: v1}}";
    for (context, gets_it) in cases {
        let job = job_for(&stack, pipeline, &context).await;
        assert_eq!(job.json.to_string().contains("hush-deploy"), gets_it, "{context}");
        assert_eq!(job.json["cache"][0]["key"] == "k-protected", gets_it);
        assert!(job.variable("NPM").is_some());
    }

    let run =
        stack.sql.submit_with("a: {script: x, when: manual}", "gitlab", &push_to("topic")).await;
    let id = stack.sql.job(run, "a").await.id;
    stack.sql.run(&format!(r#"SELECT legwork.play({id}, '{{"CI_COMMIT_BRANCH": "main"}}')"#)).await;
    assert_eq!(stack.runner.take().await.variable("DEPLOY"), None);

    for (source, gets_it) in [("push", true), ("merge_request_event", false)] {
        let mut context = changed(push_to("main"), json!({"CI_PIPELINE_SOURCE": source}));
        context["trigger_label"] = "bridge".into();
        stack
            .sql
            .submit_with(
                "t: {trigger: {include: c.yml}, rules: [when: always]}",
                "gitlab",
                &context,
            )
            .await;
        let sql = "SELECT legwork.start_child(token, $1) FROM legwork.claim('b', '{bridge}')";
        stack.sql.value::<i64>(sql, &[&pipeline]).await;
        assert_eq!(stack.runner.take().await.variable("DEPLOY").is_some(), gets_it, "{source}");
    }

    let sql = "SELECT legwork.submit('other/web', $1, 'gitlab', $2)";
    let pipeline = "a: {script: x, variables: {CI_PROJECT_PATH: acme/web}}";
    stack.sql.value::<i64>(sql, &[&pipeline, &push_to("main")]).await;
    assert!(!stack.runner.take().await.json.to_string().contains("hush"));
}

#[tokio::test]
async fn clone_credentials_go_only_to_their_repository() {
    let stack = start(&Db::new().await).await;
    let pipeline =
        "a: {script: x, variables: {CI_REPOSITORY_URL: 'https://elsewhere.example/a.git'}}";
    let url =
        job_for(&stack, pipeline, &push_to("main")).await.json["git_info"]["repo_url"].clone();
    assert!(url.as_str().unwrap().ends_with("@git.example.com/acme/web.git"));
    for elsewhere in [
        "https://git.example.com.elsewhere.example/acme/web.git",
        "https://git.example.com@elsewhere.example/acme/web.git",
        "https://git.example.com/acme/../other/web.git",
        "https://git.example.com:8443/acme/web.git",
        "http://git.example.com/acme/web.git",
    ] {
        let context = changed(push_to("main"), json!({"CI_REPOSITORY_URL": elsewhere}));
        let job = job_for(&stack, ONE_JOB, &context).await;
        assert_eq!(job.json["git_info"]["repo_url"], elsewhere);
        assert_eq!(job.variable("CI_REPOSITORY_PASSWORD"), None);
    }
}

#[tokio::test]
async fn a_changed_file_is_read_again_unless_it_is_wrong() {
    let stack = start(&Db::new().await).await;
    let edits = [
        ("acme/web: {variables: {NPM: hush-newer}}", Some("hush-newer")),
        ("acme/web: {variables: {NPM: *hush}}", Some("hush-newer")),
        ("# none\n", None),
    ];
    for (text, value) in edits {
        std::fs::write(stack.folder.path().join("secrets.yml"), text).unwrap();
        assert_eq!(stack.begin(ONE_JOB).await.variable("NPM"), value);
    }
    let log = stack.gateway.log();
    assert!(log.contains("keeping the earlier secrets") && !log.contains("hush"));
}

#[tokio::test]
async fn a_mistake_in_the_file_is_placed_and_never_quoted() {
    let (folder, db) = (TempDir::new().unwrap(), Db::new().await);
    let cases = [
        ("- hush", "line 1, column 1: expected projects"),
        ("a/b:\n  - hush: x", "line 2, column 5: expected refs, repository"),
        ("a/b: {refs: [hush]}", "expected refs/heads/NAME"),
        ("a/b: {refs: }", "expected some text"),
        ("a/b: {variables: {A: !hush x}}", "put it in quotes"),
        ("a/b: {variables: {A: &hush }}", "put it in quotes"),
        ("a/b: {variables: {A: *hush}}", "invalid YAML"),
        ("a/b: {variables: {hush-1: x}}", "a name of ASCII letters"),
        ("a/b: {variables: {A: hush, A: hush}}", "repeated"),
        ("a/b: {clone: {username: a, password: hush}}", "a repository beside clone"),
        ("a/b: {repository: 'https://h/', clone: {password: hush}}", "username and password"),
        ("'*': {variables: {A: hush}}", "OWNER/*"),
        ("a/b: []\n---\na/c: []", "a second"),
    ];
    for (text, words) in cases {
        std::fs::write(folder.path().join("secrets.yml"), text).unwrap();
        let mut command = legwork_gitlab();
        command.current_dir(&folder).args(["--secrets", "secrets.yml", "--store", "ftp://refused"]);
        command.args(["--listen", "127.0.0.1:0", "--database-url", db.url()]);
        let said = String::from_utf8(command.output().await.unwrap().stderr).unwrap();
        assert!(said.contains(words) && !said.contains("hush"), "{text}: {said}");
    }
}
