//! Registering, what a runner is handed, and how its job ends.

use legwork_tests::{Db, GitlabJob, GitlabRunner, Reply, eventually, legwork_gitlab};
use reqwest::Method;
use serde_json::json;

use crate::fixture::{ONE_JOB, REPOSITORY, SHA, Stack, push_to, with};

#[tokio::test]
async fn a_runner_key_registers_and_no_other_token_does() {
    let stack = Stack::start(&[]).await;
    let call = async |method, path, body: String| {
        Reply::of(stack.runner.request(method, path).body(body)).await
    };
    let token = |token: &str| json!({"token": token, "new_key": 1}).to_string();
    let verified = call(Method::POST, "runners/verify", token(&stack.runner_key)).await;
    assert_eq!((verified.status, &verified.json["token"]), (200, &json!(stack.runner_key)));
    assert!(verified.json["id"].is_u64() && verified.json.get("token_expires_at").is_none());
    let form = format!("token={}&tag_list=a&tag_list=b", stack.runner_key);
    let registered = call(Method::POST, "runners", form.clone()).await;
    assert_eq!((registered.status, registered.json), (201, verified.json));
    for path in ["runners", "runners/managers"] {
        assert_eq!(call(Method::DELETE, path, form.clone()).await.status, 204);
    }
    assert_eq!(stack.runner.ask().await.status, 204);

    stack.sql.run("SELECT legwork.revoke_key('runner')").await;
    for wrong in ["", "made-up", "a\0b", &stack.client, &stack.runner_key] {
        for path in ["runners", "runners/verify", "jobs/request"] {
            assert_eq!(call(Method::POST, path, token(wrong)).await.status, 403, "{path} {wrong}");
        }
    }
    assert_eq!(call(Method::POST, "jobs/request", "{".into()).await.status, 400);
    assert_eq!(call(Method::POST, "jobs/request", token(&"x".repeat(1 << 16))).await.status, 413);
}

#[tokio::test]
async fn a_role_without_the_grant_is_told_what_to_run() {
    let db = Db::new().await;
    let sql =
        "CREATE ROLE only_service LOGIN PASSWORD 'x'; SELECT legwork.grant_service('only_service')";
    db.connect().await.run(sql).await;
    let url = format!("postgresql://only_service:x@{}", db.url().split_once('@').unwrap().1);
    let store = tempfile::TempDir::new().unwrap();
    let refusal = async |url: &str, store: &str| {
        let mut command = legwork_gitlab();
        command.args(["--listen", "127.0.0.1:0", "--database-url", url, "--store", store]);
        let output = command.output().await.unwrap();
        assert!(!output.status.success() && output.stdout.is_empty());
        String::from_utf8(output.stderr).unwrap()
    };
    let said = refusal(&url, store.path().to_str().unwrap()).await;
    assert!(said.contains("legwork.grant_gateway('only_service')"), "{said}");
    assert!(refusal(db.url(), "ftp://store").await.contains("expected a folder"));
}

#[tokio::test]
async fn a_job_has_every_part_in_the_type_that_a_runner_reads() {
    let stack = Stack::start(&[]).await;
    let job = stack
        .begin(
            r#"
default: {before_script: ./setup.sh}
build:
  stage: build
  tags: [linux]
  timeout: 1h 30m
  script: [make, [make install, 42]]
  after_script: ./clean.sh
  hooks: {pre_get_sources_script: echo early}
  image: {name: "rust:1", entrypoint: [""], pull_policy: always, docker: {user: 1000}}
  services: [redis, {name: postgres, alias: db, command: [-c, 5], variables: {PORT: 5432}, ports: [80]}]
  cache: {key: 7, paths: target}
  artifacts:
    paths: [out]
    exclude: ["**/*.o"]
    expire_in: 1 week
    reports: {junit: junit.xml, coverage_report: {coverage_format: cobertura, path: c.xml}}
"#,
        )
        .await;
    let step = |name, script, when, allow_failure| json!({"name": name, "script": script, "timeout": 5400, "when": when, "allow_failure": allow_failure});
    let report = |kind, path| json!({"name": kind, "paths": [path], "when": "always", "artifact_type": kind, "artifact_format": "gzip", "expire_in": "1 week"});
    let port = json!({"key": "PORT", "value": "5432", "public": true, "masked": false, "raw": false, "file": false});
    let expected = json!({
        "runner_info": {"timeout": 5400},
        "steps": [
            step("script", json!(["./setup.sh", "make", "make install", "42"]), "on_success", false),
            step("after_script", json!(["./clean.sh"]), "always", true),
        ],
        "hooks": [{"name": "pre_get_sources_script", "script": ["echo early"]}],
        "image": {"name": "rust:1", "entrypoint": [""], "pull_policy": ["always"], "executor_opts": {"docker": {"user": "1000"}}},
        "services": [{"name": "redis"}, {"name": "postgres", "alias": "db", "command": ["-c", "5"], "variables": [port],
                      "ports": [{"number": 80, "protocol": "http", "name": "default_port"}]}],
        "cache": [{"key": "7", "paths": ["target"], "untracked": false, "policy": "pull-push", "when": "on_success", "fallback_keys": []}],
        "artifacts": [report("junit", "junit.xml"), report("cobertura", "c.xml"), {
            "name": "artifacts", "paths": ["out"], "when": "on_success", "artifact_type": "archive",
            "artifact_format": "zip", "untracked": false, "exclude": ["**/*.o"], "expire_in": "1 week"}],
        "git_info": {"repo_url": REPOSITORY, "repo_object_format": "sha1", "ref": "main", "ref_type": "branch",
                     "sha": SHA, "before_sha": "0".repeat(40), "depth": 20,
                     "refspecs": [format!("+{SHA}:refs/pipelines/1"), "+refs/heads/main:refs/remotes/origin/main"]},
        "dependencies": [],
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&job.json[key], value, "{key}");
    }
    assert_eq!(job.json["job_info"]["stage"], "build");
    assert!(job.json["job_info"]["project_id"].is_u64());
    assert_eq!(job.variable("CI_PROJECT_PATH"), Some("acme/web"));
    assert_eq!(job.variable("CI_JOB_TOKEN"), Some(&*job.token));
    assert_eq!(job.entry("CI_JOB_TOKEN")["masked"], true);
    assert!(!job.json.to_string().contains(&stack.runner_key));

    stack
        .sql
        .submit_with("a: {script: x, cache: {key: {files: [a], prefix: p}}}", "gitlab", &json!({}))
        .await;
    let job = stack.runner.take().await;
    assert_eq!(job.variable("GIT_STRATEGY"), Some("none"));
    assert!(job.json["cache"][0]["key"].as_str().unwrap().starts_with("p-"));
}

#[tokio::test]
async fn chains_of_variables_are_resolved_as_far_as_the_runner_cannot() {
    let stack = Stack::start(&[]).await;
    let cases = [
        ("A", "$B/a", "c-1/b/a"),
        ("B", "${C}/b", "c-1/b"),
        ("C", "c-%CI_PIPELINE_ID%", "c-1"),
        ("PATH", "$PATH:$C", "$PATH:c-1"),
        ("DIR", "$CI_PROJECT_DIR", "$CI_PROJECT_DIR"),
        ("JOINED", "${DIR}_old", "${CI_PROJECT_DIR}_old"),
        ("PRICE", "$$C 5$ 100%", "$$C 5$ 100%"),
        ("OF_RAW", "<$RAW>", "<${RAW}>"),
        ("OF_TITLE", "$CI_COMMIT_TITLE", "${CI_COMMIT_TITLE}"),
        ("PING", "$PONG", "$PING"),
        ("PONG", "$PING", "$PING"),
    ];
    let mut variables = json!({"RAW": {"value": "$C", "expand": false}, "CI_JOB_ID": "0"});
    cases.iter().for_each(|(name, written, _)| variables[name] = json!(written));
    let mut context = push_to("main");
    context["predefined"]["CI_COMMIT_TITLE"] = "Print $C".into();
    let pipeline = json!({"a": {"script": "x", "variables": variables}}).to_string();
    stack.sql.submit_with(&pipeline, "gitlab", &context).await;
    let job = stack.runner.take().await;
    for (name, _, sent) in cases {
        assert_eq!(
            (job.variable(name), &job.entry(name)["raw"]),
            (Some(sent), &json!(false)),
            "{name}"
        );
    }
    for (name, sent) in [("RAW", "$C"), ("CI_COMMIT_TITLE", "Print $C")] {
        assert_eq!((job.variable(name), &job.entry(name)["raw"]), (Some(sent), &json!(true)));
    }
    assert_eq!(job.variable("CI_JOB_ID"), Some(&*job.id.to_string()));
}

#[tokio::test]
async fn what_a_runner_cannot_do_fails_with_a_line_and_the_next_job_is_handed_out() {
    let stack = Stack::start(&[]).await;
    let doubling = (0..40).map(|n| format!("V{n}: $V{0}$V{0}, ", n + 1)).collect::<String>();
    let doubling = format!("script: x, variables: {{{doubling} V40: x}}");
    let cases = [
        ("trigger: other/project", "trigger_label"),
        ("needs: {pipeline: other/project}", "mirrors"),
        ("run: [{name: a, script: x}]", "\"run\""),
        ("script: x, id_tokens: {T: {aud: a}}", "\"id_tokens\""),
        ("script: x, needs: [{project: a/b, job: c, ref: d, artifacts: true}]", "needs:project"),
        ("script: [{echo a: b}]", "script is an object"),
        ("script: x, image: {entrypoint: [a]}", "image is an object; expected a name"),
        ("script: x, cache: {untracked: maybe}", "cache:untracked is the text \"maybe\""),
        ("script: x, artifacts: {paths: [a], expire_in: soon}", "artifacts:expire_in"),
        ("script: x, artifacts: {reports: {junnit: a}}", "junit"),
        (&doubling, "limit of 4 MiB"),
    ];
    let jobs = cases.iter().enumerate().map(|(n, (keys, _))| format!("j{n}: {{{keys}}}\n"));
    let run = stack.submit(&jobs.collect::<String>()).await;
    assert_eq!(stack.begin(ONE_JOB).await.json["job_info"]["name"], "build");
    while stack.sql.run_status(run).await != "failure" {
        assert_eq!(stack.runner.ask().await.status, 204);
    }
    for (n, (keys, words)) in cases.iter().enumerate() {
        let job = stack.sql.job(run, &format!("j{n}")).await;
        let (log, row) = (stack.read(job.id, "log").await.text, stack.row(job.id).await);
        assert!(job.status == "failure" && log.contains(words), "{keys}: {log}");
        assert_eq!(log, format!("ERROR: {}\n", row["message"].as_str().unwrap()));
    }
}

#[tokio::test]
async fn a_held_request_gets_only_gitlab_jobs_within_its_key() {
    let stack = Stack::start(&["--poll-timeout", "100"]).await;
    let key = async |arguments: &str| {
        let key: String =
            stack.sql.value(&format!("SELECT legwork.add_runner({arguments})"), &[]).await;
        GitlabRunner::new(stack.gateway.url(), &key)
    };
    let others = [
        key("'a', '{linux}', '{other/web}'").await,
        key("'b', '{linux}', dialects => '{github}'").await,
    ];
    let others = others.map(|runner| tokio::spawn(async move { runner.ask().await }));
    let github = stack.sql.submit("jobs: {a: {runs-on: linux, steps: [{run: x}]}}").await;
    stack.submit("mac: {script: x, tags: [mac]}").await;
    let submit = async {
        eventually("all three wait", async || {
            stack.gateway.get("/metrics", "").await.text.contains("legwork_runners_parked 3")
        })
        .await;
        stack.submit(ONE_JOB).await
    };
    let (reply, _) = tokio::join!(stack.runner.ask(), submit);
    assert_eq!(reply.json["job_info"]["name"], "build");
    assert_eq!(stack.sql.run_status(github).await, "queued");
    stack.sql.run("SELECT legwork.revoke_key('a'), legwork.revoke_key('b')").await;
    for other in others {
        assert_eq!(other.await.unwrap().status, 403);
    }
}

#[tokio::test]
async fn a_job_that_was_sent_is_never_offered_again_but_a_repeated_request_gets_it() {
    let stack = Stack::start(&[]).await;
    let run = stack.submit(ONE_JOB).await;
    let ask =
        async |id| Reply::of(stack.runner.job_request(json!({})).header("x-request-id", id)).await;
    let job = stack.runner.job(ask("first").await);
    assert_eq!(ask("first").await.json["token"], job.token);
    assert_eq!(ask("second").await.status, 204);

    stack.sql.age("10 minutes").await;
    stack.sql.sweep().await;
    assert_eq!(stack.sql.run_status(run).await, "failure");
    assert_eq!(with(&job.trace(0, "late").await, "job-status"), (403, "failed"));
    assert_eq!(with(&job.update(json!({"state": "running"})).await, "job-status"), (403, "failed"));
    assert_eq!(job.finish("success").await.status, 403);
}

#[tokio::test]
async fn a_cancelled_job_is_told_in_the_word_that_its_runner_knows_and_is_no_failure() {
    let stack = Stack::start(&[]).await;
    for (features, word) in [(json!({"cancelable": true}), "canceling"), (json!({}), "canceled")] {
        let run = stack.submit("a: {script: x, retry: 2}").await;
        let job = stack.runner.job(Reply::of(stack.runner.job_request(features)).await);
        assert_eq!(
            with(&job.update(json!({"state": "running"})).await, "job-status"),
            (200, "running")
        );
        stack.sql.cancel(run).await;
        assert_eq!(with(&job.trace(0, "stopping").await, "job-status"), (202, word));
        assert_eq!(with(&job.update(json!({"state": "running"})).await, "job-status"), (200, word));
        for _ in 0..2 {
            assert_eq!(job.finish("failed").await.status, 200);
        }
        assert_eq!(stack.row(job.id).await["status"], "cancelled");
    }
}

#[tokio::test]
async fn reasons_and_exit_codes_decide_a_retry_and_each_attempt_has_its_log() {
    let stack = Stack::start(&[]).await;
    stack
        .submit(
            "a: {script: x, retry: {max: 2, when: job_execution_timeout, exit_codes: 3221225477}}",
        )
        .await;
    let reports = [
        json!({"state": "failed", "failure_reason": "job_execution_timeout"}),
        json!({"state": "failed", "failure_reason": "script_failure", "exit_code": 3_221_225_477_u32}),
        json!({"state": "success"}),
    ];
    let mut id = 0;
    for (report, number) in reports.into_iter().zip(1..) {
        let job = stack.runner.take().await;
        assert_eq!(job.trace(0, format!("try {number}")).await.status, 202);
        for _ in 0..2 {
            assert_eq!(job.update(report.clone()).await.status, 200);
        }
        id = job.id;
    }
    assert_eq!(stack.read(id, "log").await.text, "try 3");
    assert_eq!(stack.read(id, "log?attempt=1").await.text, "try 1");
    assert_eq!(stack.read(id, "log?attempt=4").await.status, 404);

    let job = stack.begin("a: {script: x, retry: {max: 2, when: runner_system_failure}}").await;
    job.update(json!({"state": "failed", "failure_reason": "script_failure", "exit_code": 3}))
        .await;
    let row = stack.row(job.id).await;
    assert_eq!((&row["status"], &row["exit_code"]), (&json!("failure"), &json!(3)));
}

#[tokio::test]
async fn packed_legs_go_out_one_by_one_and_leave_no_batch_open() {
    let stack = Stack::start(&[]).await;
    let run = stack
        .sql
        .submit_with("a: {script: x, parallel: 3}", "gitlab", &json!({"pack": {"a": 3}}))
        .await;
    for _ in 0..3 {
        assert_eq!(stack.runner.take().await.finish("success").await.status, 200);
    }
    assert_eq!(stack.sql.run_status(run).await, "success");
    let open = "SELECT count(*) FROM legwork.batches WHERE status <> 'closed'";
    eventually("no batch is open", async || stack.sql.value::<i64>(open, &[]).await == 0).await;
}

#[tokio::test]
async fn runners_that_all_call_at_once_each_get_their_own_job_and_answer() {
    let stack = Stack::start(&[]).await;
    let run = stack.submit("a: {script: x, parallel: 24}").await;
    let mut runners = tokio::task::JoinSet::new();
    for runner in vec![stack.runner.clone(); 24] {
        runners.spawn(async move {
            let job = runner.take().await;
            let stale = GitlabJob { token: format!("{}0", job.token), ..job.clone() };
            let report = json!({"state": "failed", "exit_code": job.id});
            assert_eq!(job.trace(0, "x").await.status, 202);
            let (own, other) = tokio::join!(job.update(report), stale.finish("success"));
            assert_eq!((own.status, other.status), (200, 403));
        });
    }
    runners.join_all().await;
    let sql = "SELECT count(*) FROM legwork.jobs WHERE run = $1 AND attempt = 1 AND exit_code = id";
    assert_eq!(stack.sql.value::<i64>(sql, &[&run]).await, 24);
}
