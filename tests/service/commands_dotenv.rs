//! `legwork work --shell` reports a GitLab job's dotenv files as its outputs.

use std::path::Path;

use legwork_tests::PROJECT;
use serde_json::{Value, json};

use crate::commands_plan::folder_of;
use crate::http_fixture::Stack;

impl Stack {
    /// Runs a job for each script and `dotenv`, and gives its outputs and what `why` says of it.
    async fn report(&self, folder: &Path, cases: &[(&str, Value)]) -> Vec<(Value, String)> {
        let job = |(index, (script, dotenv)): (usize, &(&str, Value))| {
            let artifacts = json!({"reports": {"dotenv": dotenv}});
            (format!("j{index}"), json!({"script": script, "artifacts": artifacts}))
        };
        let file = Value::from_iter(cases.iter().enumerate().map(job)).to_string();
        let run = self.sql.try_submit(PROJECT, &file, "gitlab", &json!({})).await.unwrap();
        self.work_off(folder, &["--shell"]).await;
        let sql = "SELECT outputs, legwork.why(id) FROM legwork.jobs WHERE run = $1 ORDER BY id";
        let rows = self.sql.query(sql, &[&run]).await.unwrap();
        rows.iter().map(|row| (row.get(0), row.get(1))).collect()
    }
}

#[tokio::test]
async fn a_file_is_read_as_gitlab_reads_it() {
    let cases = [
        (r"printf 'A=1\nB=x=y\nA=2\nC='", json!({"A": "2", "B": "x=y", "C": ""})),
        (r"printf '\xef\xbb\xbfA=é\r\n B = two words \r\n'", json!({"A": "é", "B": "two words"})),
        (r"printf '\xff\xfeA\0=\0b\0\r\0\n\0'", json!({"A": "b"})),
        (r#"echo 'A=" $B " # c'"#, json!({"A": "\" $B \" # c"})),
        ("true", json!({})),
    ];
    let scripts = cases.each_ref().map(|(script, _)| format!("{script} > a.env"));
    let jobs = scripts.each_ref().map(|script| (script.as_str(), json!("a.env")));
    let reports = Stack::start(&[]).await.report(folder_of(&[]).path(), &jobs).await;
    for ((script, expected), (outputs, why)) in cases.iter().zip(reports) {
        assert!(outputs == *expected && why.contains("succeeded"), "{script}: {outputs} {why}");
    }
}

#[tokio::test]
async fn a_bad_file_fails_the_job_with_its_cause() {
    let cases = [
        (r"printf 'A=1\n\nB=2'", "line 2: it is empty"),
        ("echo '# A=1'", "line 1: it is a comment"),
        ("echo export A=1", "starts with \"export\""),
        (r#"printf 'A="1\n2"'"#, "line 2: it has no \"=\""),
        ("echo A-B=1", "the name is \"A-B\""),
        ("echo =1", "the name is \"\""),
        (r"printf 'A=1\rB=2\r'", "carriage return"),
        (r"printf 'A=\xe9'", "not UTF-8"),
        (r"printf 'A\0=\0'", "not UTF-8"),
        ("printf 'A=%5119s' x", "limit of 5120 bytes"),
        ("seq -f 'A%g=' 151", "found 151 variables"),
    ];
    let scripts = cases.map(|(script, _)| format!("{script} > a.env"));
    let jobs = scripts.each_ref().map(|script| (script.as_str(), json!("a.env")));
    let reports = Stack::start(&[]).await.report(folder_of(&[]).path(), &jobs).await;
    for ((script, words), (outputs, why)) in cases.iter().zip(reports) {
        assert!(why.contains("failed") && why.contains(words), "{script}: {why}");
        assert_eq!(outputs, json!({}));
    }
}

#[tokio::test]
async fn paths_are_expanded_and_stay_in_the_jobs_folder() {
    let folder = folder_of(&[
        ("beside.env", "SECRET=1"),
        ("job/j0.env", "A=own"),
        ("job/out/a.env", "A=a\nFIRST=1"),
        ("job/out/deep/b.env", "A=b"),
    ]);
    let (both, none) = (json!({"A": "b", "FIRST": "1"}), json!({}));
    let beside = folder.path().join("beside.env");
    let cases = [
        ("true", json!("$CI_PROJECT_DIR/${CI_JOB_NAME}.env"), json!({"A": "own"}), "succeeded"),
        ("true", json!(["out/deep/b.env", "./out/../out/a.env", "no"]), both.clone(), "succeeded"),
        ("true", json!("out/**/*.env"), both, "succeeded"),
        ("true", json!("*/*.env"), json!({"A": "a", "FIRST": "1"}), "succeeded"),
        ("exit 3", json!("j0.env"), json!({"A": "own"}), "exit code 3"),
        ("echo bad > bad; exit 3", json!("bad"), none.clone(), "exit code 3"),
        ("true", json!("../beside.env"), none.clone(), "out of the job's folder"),
        ("true", json!(beside), none.clone(), "out of the job's folder"),
        ("ln -s ../beside.env link", json!("link"), none.clone(), "out of the job's folder"),
        ("ln -s .. up", json!("up/*.env"), none.clone(), "out of the job's folder"),
        ("mkfifo pipe", json!("pipe"), none.clone(), "not a file"),
        ("true", json!({"path": "j0.env"}), none, "expected a path or a list"),
    ];
    let jobs = cases.each_ref().map(|(script, dotenv, ..)| (*script, dotenv.clone()));
    let reports = Stack::start(&[]).await.report(&folder.path().join("job"), &jobs).await;
    for ((_, dotenv, expected, words), (outputs, why)) in cases.iter().zip(reports) {
        assert!(outputs == *expected && why.contains(words), "{dotenv}: {outputs} {why}");
    }
}

#[tokio::test]
async fn a_later_job_gets_the_variables() {
    let pipeline = r#"
build: {stage: build, script: 'echo "IMAGE=api:$CI_JOB_NAME" > build.env', artifacts: {reports: {dotenv: build.env}}}
deploy: {stage: deploy, variables: {IMAGE: none}, script: 'echo "$IMAGE"'}"#;
    let (stack, folder) = (Stack::start(&[]).await, folder_of(&[]));
    stack.sql.try_submit(PROJECT, pipeline, "gitlab", &json!({})).await.unwrap();
    assert_eq!(stack.work_off(folder.path(), &["--shell"]).await.stdout, "api:build\n");
}
