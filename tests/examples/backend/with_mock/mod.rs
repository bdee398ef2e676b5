//! What needs no Gitea: the test signs the webhooks and plays the runner, and git reads a folder.

mod pipelines;

use hmac::{Hmac, KeyInit, Mac};
use legwork_tests::{Reply, WorkTree, eventually};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::mock_forge::MockForge;
use super::{Backend, SECRET};

const NO_COMMIT: &str = "0000000000000000000000000000000000000000";
const A: &str = ".gitea/workflows/a.yml";
const B: &str = ".gitea/workflows/b.yml";
const ONE_JOB: &str = "{name: CI, on: push, jobs: {test: {runs-on: linux}}}";

struct Site {
    backend: Backend,
    forge: MockForge,
    tree: WorkTree,
    folder: TempDir,
}

impl Site {
    async fn new(role: &str) -> Self {
        let (forge, folder) = (MockForge::start(), tempfile::tempdir().unwrap());
        let (root, config) = (folder.path().display(), folder.path().join("gitconfig"));
        std::fs::write(&config, format!("[url \"{root}\"]\ninsteadOf = {}", forge.url)).unwrap();
        let settings = [
            ("FORGE_URL", forge.url.as_str()),
            ("FORGE_TOKEN", "token"),
            ("SHARED_REPOSITORIES", "acme/templates"),
            ("GIT_CONFIG_GLOBAL", config.to_str().unwrap()),
        ];
        let backend = Backend::new(role, &settings).await;
        Self { backend, forge, tree: WorkTree::new(&folder.path().join("acme/web.git")), folder }
    }

    async fn post(&self, delivery: &str, event: &str, body: &str, secret: &str) -> u16 {
        let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
        let digest = mac.chain_update(body).finalize().into_bytes();
        let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let request = (reqwest::Client::builder().no_proxy().build().unwrap())
            .post(format!("http://{}", self.backend.address))
            .header("X-Hub-Signature-256", format!("sha256={hex}"))
            .header("X-GitHub-Delivery", delivery)
            .header("X-GitHub-Event", event);
        Reply::of(request.body(body.to_owned())).await.status
    }

    async fn deliver(&self, event: &str, body: Value) {
        let delivery = fastrand::u64(..).to_string();
        assert_eq!(self.post(&delivery, event, &webhook(body), SECRET).await, 202);
        self.backend.settle().await;
    }

    async fn push(&self, name: &str, before: &str, after: &str) {
        self.deliver("push", json!({"ref": name, "before": before, "after": after})).await;
    }

    async fn push_files(&self, files: &[(&str, &str)]) -> String {
        let sha = self.tree.commit("Change", files);
        self.push("refs/heads/main", NO_COMMIT, &sha).await;
        sha
    }

    async fn finish(&self, run: i64, name: &str, result: &str, outputs: Value) {
        let conn = &self.backend.conn;
        let job = conn.claim_job(conn.job(run, name).await.id, "runner", &["linux"]).await;
        assert!(conn.complete_with(&job.unwrap().token, result, &outputs).await);
        self.backend.settle().await;
    }

    async fn call(&self, sql: &str) {
        self.backend.conn.run(sql).await;
        self.backend.settle().await;
    }

    async fn list(&self, sql: &str) -> Vec<String> {
        self.backend.conn.value(&format!("SELECT ARRAY({sql})"), &[]).await
    }

    fn states(&self, sha: &str, name: &str) -> Vec<String> {
        let history = self.forge.history(sha).into_iter();
        let mut states = Vec::from_iter(history.filter(|it| it.context == name).map(|it| it.state));
        states.dedup();
        states
    }
}

fn webhook(mut body: Value) -> String {
    body["repository"] = json!({"id": 1, "full_name": "acme/web", "default_branch": "main"});
    body["sender"] = json!({"login": "owner"});
    body.to_string()
}

#[tokio::test]
async fn a_signed_delivery_starts_each_file_once() {
    let site = Site::new("signed").await;
    let sha = site.tree.commit("Begin", &[(A, ONE_JOB), (B, &ONE_JOB.replace("CI", "Lint"))]);
    let body = webhook(json!({"ref": "refs/heads/main", "before": NO_COMMIT, "after": sha}));
    assert_eq!(site.post("forged", "push", &body, "a guess").await, 401);
    assert_eq!(site.post("garbled", "push", "{", SECRET).await, 400);
    assert_eq!(site.post("echo", "status", &body, SECRET).await, 200);
    assert_eq!(site.post("lacking", "push", &webhook(json!({})), SECRET).await, 202);
    for _ in 0..2 {
        assert_eq!(site.post("d1", "push", &body, SECRET).await, 202);
    }
    site.backend.settle().await;
    // As after a crash just before the delivery was marked.
    site.call("UPDATE deliveries SET due_at = now()").await;

    let deliveries = "SELECT concat_ws(' ', id, error) FROM deliveries ORDER BY id";
    assert_eq!(site.list(deliveries).await, ["d1", "lacking 'after'"]);
    let runs = "SELECT concat_ws(' ', workflow, actor, request) FROM legwork.runs ORDER BY id";
    assert_eq!(site.list(runs).await, [format!("CI owner d1 {A}"), format!("Lint owner d1 {B}")]);
}

#[tokio::test]
async fn a_mistake_is_red_and_stops_no_other_file() {
    let site = Site::new("mistaken").await;
    let bad_job = "{on: push, jobs: {test: {runs-on: linux, needs: biuld}}}";
    let foreign = "{on: push, jobs: {call: {uses: acme/secret/.github/workflows/a.yml@main}}}";
    let sha = site
        .push_files(&[
            (A, bad_job),
            (B, ONE_JOB),
            (".gitea/workflows/c.yml", "on: psuh"),
            (".gitea/workflows/d.yml", "on: \0"),
            (".gitea/workflows/e.yml", foreign),
            (".github/workflows/unread.yml", bad_job),
        ])
        .await;
    let red =
        ["a", "c", "d", "e"].map(|file| format!(".gitea/workflows/{file}.yml (push): failure"));
    let pending = ["CI (push): pending", "CI / test (push): pending"].map(String::from);
    assert_eq!(site.forge.shown(&sha), [&red[..], &pending].concat());
    for word in ["biuld", "psuh", "NUL", "acme/secret"] {
        assert!(site.forge.history(&sha).iter().any(|it| it.description.contains(word)), "{word}");
    }
}

#[tokio::test]
async fn green_does_not_replace_the_red_of_another_run_or_job() {
    let site = Site::new("namesakes").await;
    let twins =
        "{name: CI, on: push, jobs: {test: {runs-on: linux}, twin: {name: test, runs-on: linux}}}";
    let sha = site.push_files(&[(A, twins), (B, ONE_JOB)]).await;
    let first = site.backend.runs("CI", &sha).await[0];
    site.finish(first, "test", "failure", json!({})).await;
    site.push("refs/tags/v1", NO_COMMIT, &sha).await;
    assert_eq!(site.backend.conn.drain().await.len(), 5);
    site.backend.settle().await;
    for name in ["CI (push)", "CI / test (push)"] {
        assert_eq!(site.states(&sha, name), ["pending", "failure"]);
    }

    site.call(&format!("SELECT legwork.rerun({first})")).await;
    site.finish(first, "test", "success", json!({})).await;
    for name in ["CI (push)", "CI / test (push)"] {
        assert_eq!(site.states(&sha, name), ["pending", "failure", "pending", "success"]);
    }
}

#[tokio::test]
async fn a_cancelled_run_stays_red_unless_it_was_repeated() {
    let site = Site::new("cancelled").await;
    let workflow = "
        name: CI
        on: push
        concurrency: {group: '${{ github.ref }}', cancel-in-progress: true}
        jobs: {canary: {runs-on: linux, continue-on-error: true}}";
    let sha = site.push_files(&[(A, workflow)]).await;
    site.push("refs/heads/main", NO_COMMIT, &sha).await;
    let runs = site.backend.runs("CI", &sha).await;
    assert_eq!(site.backend.conn.run_status(runs[0]).await, "cancelled");
    site.finish(runs[1], "canary", "failure", json!({})).await;
    assert_eq!(site.forge.shown(&sha), ["CI (push): success", "CI / canary (push): success"]);

    site.push("refs/tags/v1", NO_COMMIT, &sha).await;
    site.backend.conn.cancel(site.backend.runs("CI", &sha).await[2]).await;
    site.push("refs/tags/v2", NO_COMMIT, &sha).await;
    site.finish(site.backend.runs("CI", &sha).await[3], "canary", "success", json!({})).await;
    assert_eq!(site.forge.shown(&sha), ["CI (push): error", "CI / canary (push): error"]);
}

#[tokio::test]
async fn no_status_is_left_behind_by_a_placeholder_or_a_dropped_leg() {
    let site = Site::new("placeholders").await;
    let workflow = "
        name: CI
        on: push
        jobs:
          setup: {runs-on: linux}
          test:
            needs: setup
            runs-on: linux
            strategy: {matrix: {os: '${{ fromJSON(needs.setup.outputs.systems) }}'}}";
    let sha = site.push_files(&[(A, workflow)]).await;
    let run = site.backend.runs("CI", &sha).await[0];
    let again = format!("SELECT legwork.rerun({run}, false)");
    site.call(&format!("SELECT legwork.cancel({run})")).await;
    assert_eq!(site.forge.shown(&sha), ["CI (push): error", "CI / setup (push): error"]);

    site.call(&again).await;
    site.finish(run, "setup", "success", json!({"systems": "no JSON"})).await;
    assert_eq!(site.states(&sha, "CI / test (push)"), ["failure"]);

    site.call(&again).await;
    site.finish(run, "setup", "success", json!({"systems": r#"["debian"]"#})).await;
    site.finish(run, "test (debian)", "failure", json!({})).await;

    site.call(&again).await;
    site.finish(run, "setup", "success", json!({"systems": r#"["alpine"]"#})).await;
    assert!(site.forge.shown(&sha).contains(&"CI / test (debian) (push): pending".into()));
    site.finish(run, "test (alpine)", "success", json!({})).await;
    let names = ["", " / setup", " / test (alpine)", " / test (debian)", " / test"];
    assert_eq!(site.forge.shown(&sha), names.map(|job| format!("CI{job} (push): success")));
}

#[tokio::test]
async fn nothing_is_lost_to_an_outage_a_crash_or_a_prune() {
    let mut site = Site::new("outages").await;
    let workflow = "{name: CI, on: push, jobs: {lint: {runs-on: linux}, test: {runs-on: linux}}}";
    let sha = site.tree.commit("Begin", &[(A, workflow)]);
    let (there, away) = (site.folder.path().join("acme"), site.folder.path().join("away"));
    std::fs::rename(&there, &away).unwrap();
    let body = webhook(json!({"ref": "refs/heads/main", "before": NO_COMMIT, "after": sha}));
    site.post("d1", "push", &body, SECRET).await;
    let errors = "SELECT error FROM deliveries WHERE error IS NOT NULL";
    eventually("the fetch fails", async || !site.list(errors).await.is_empty()).await;
    std::fs::rename(&away, &there).unwrap();
    site.backend.settle().await;
    let run = site.backend.runs("CI", &sha).await[0];

    site.backend.kill().await;
    let conn = &site.backend.conn;
    conn.drain_with(|job| (if job.name == "test" { "failure" } else { "success" }, json!({})))
        .await;
    site.forge.refuse(2);
    site.backend.start().await;
    site.backend.settle().await;
    let red = ["CI (push): failure", "CI / lint (push): success", "CI / test (push): failure"];
    assert_eq!(site.forge.shown(&sha), red);
    assert_eq!(site.forge.history(&sha).last().unwrap().context, "CI / lint (push)");

    // Another project's run comes and goes unseen, which leaves the cursor behind a prune.
    site.backend.kill().await;
    let conn = &site.backend.conn;
    conn.cancel(conn.try_submit("other", ONE_JOB, "github", &json!({})).await.unwrap()).await;
    conn.run(&format!("SELECT legwork.rerun({run})")).await;
    let prune = "SELECT legwork.prune('0 s') = 1";
    eventually("it is pruned", async || conn.value(prune, &[]).await).await;
    let read = "SELECT * FROM legwork.events((SELECT cursor FROM feed))";
    assert_eq!(conn.refusal(read, &[]).await.sqlstate, "55000");
    conn.drain().await;
    site.backend.start().await;
    let green = red.map(|status| status.replace("failure", "success"));
    eventually("the re-run is shown", async || site.forge.shown(&sha) == green).await;
}

#[tokio::test]
async fn a_schedule_fires_once_and_follows_the_default_branch() {
    let mut site = Site::new("scheduled").await;
    let yearly = "{name: Yearly, on: {schedule: [cron: 0 0 1 1 *, cron: 0 0 1 7 *]}, jobs: {tidy: {runs-on: linux}}}";
    site.push_files(&[(A, yearly)]).await;
    let times = "SELECT cron || next_at FROM schedules ORDER BY cron";
    let before = site.list(times).await;
    assert_eq!(before.len(), 2);

    site.backend.kill().await;
    let sha = site.tree.commit("Change", &[]);
    let overdue =
        "UPDATE schedules SET next_at = next_at - interval '3 years' WHERE cron = '0 0 1 7 *'";
    site.backend.conn.run(overdue).await;
    for _ in 0..2 {
        site.backend.start().await;
        site.backend.settle().await;
        site.backend.kill().await;
    }
    assert_eq!(site.backend.runs("Yearly", &sha).await.len(), 1);
    assert_eq!(site.list(times).await, before);

    site.backend.start().await;
    site.tree.git(&["switch", "--create", "other"]);
    let sha = site.tree.commit("Stop", &[(A, ONE_JOB)]);
    site.push("refs/heads/other", NO_COMMIT, &sha).await;
    assert_eq!(site.list(times).await, before);
    site.tree.git(&["branch", "--force", "main"]);
    site.push("refs/heads/main", NO_COMMIT, &sha).await;
    assert_eq!(site.list(times).await, [""; 0]);
}

#[tokio::test]
async fn each_event_finds_its_commit_and_its_changes() {
    let site = Site::new("subjects").await;
    let workflow = "
        on:
          push: {paths: ['src/**']}
          pull_request: {types: [opened, closed], paths: ['src/**']}
          create:
          release:
          issues:
        jobs: {test: {runs-on: linux}}";
    let main = site.tree.commit("Begin", &[(A, workflow), ("src/a", "a")]);
    site.tree.git(&["switch", "--create", "topic"]);
    let news = site.tree.commit("News", &[("NEWS", "1")]);
    site.tree.git(&["mv", "src/a", "moved"]);
    let moved = site.tree.commit("Move", &[]);
    site.tree.git(&["tag", "v1"]);
    let skipped = site.tree.commit("Rest [skip ci]", &[]);
    let pull = |action: &str, head: &str| {
        let pull = json!({"number": 7, "head": {"ref": "topic", "sha": head, "repo_id": 1},
                          "base": {"ref": "main", "sha": main, "repo_id": 1},
                          "merge_base": main, "merged": action == "closed", "merge_commit_sha": news});
        json!({"action": action, "pull_request": pull})
    };

    // These start nothing.
    site.push("refs/heads/topic", NO_COMMIT, &news).await;
    site.push("refs/heads/gone", &moved, NO_COMMIT).await;
    site.deliver("pull_request", pull("opened", &skipped)).await;

    site.push("refs/heads/topic", &news, &moved).await;
    site.push("refs/heads/forced", &moved, &news).await;
    site.push("refs/heads/unknown", &"1".repeat(40), &news).await;
    site.deliver("pull_request", pull("closed", &moved)).await;
    site.deliver("create", json!({"ref": "topic", "ref_type": "branch"})).await;
    site.deliver("release", json!({"action": "published", "release": {"tag_name": "v1"}})).await;
    site.deliver("issues", json!({"action": "opened"})).await;
    let runs = "SELECT concat_ws(' ', event, ref, sha) FROM legwork.runs ORDER BY id";
    let expected = [
        format!("push refs/heads/topic {moved}"),
        format!("push refs/heads/forced {news}"),
        format!("push refs/heads/unknown {news}"),
        format!("pull_request refs/heads/main {news}"),
        format!("create refs/heads/topic {skipped}"),
        format!("release refs/tags/v1 {moved}"),
        format!("issues refs/heads/main {main}"),
    ];
    assert_eq!(site.list(runs).await, expected);
    assert_eq!(site.list("SELECT error FROM deliveries WHERE error IS NOT NULL").await, [""; 0]);
}
