//! The life of one private repository on a real Gitea, with `legwork work --shell` as the runner.

mod pipelines;

use std::process::Stdio;
use std::time::{Duration, Instant};

use legwork_tests::{Service, WorkTree, eventually, legwork};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Child;

use super::gitea::Gitea;
use super::{Backend, SECRET};

const REPOSITORY: &str = "/repos/acme/web";

macro_rules! workflow {
    ($name:literal) => {
        (concat!(".gitea/workflows/", $name), include_str!(concat!("workflows/", $name)))
    };
}

/// Fields are dropped in this order, so nothing outlives what it talks to.
struct Site {
    backend: Backend,
    gitea: Gitea,
    /// The tokens of the repository's owner, and of a user who may only read it.
    owner: String,
    reader: String,
    tree: WorkTree,
    /// Jobs find it in `$NOTES`, and leave files in it.
    notes: TempDir,
}

#[tokio::test]
async fn a_real_gitea_shows_the_right_statuses() {
    let Some(gitea) = Gitea::start().await else { return };
    let mut site = Site::new(gitea, "gitea").await;
    let _runner = site.shell_runner().await;
    let first = site.first_push_with_a_computed_matrix().await;
    site.tag(&first).await;
    site.dispatch(&first).await;
    site.schedule(&first).await;
    site.path_filters().await;
    site.failure_and_rerun().await;
    site.pull_request().await;
    site.pull_requests_of_a_reader().await;

    let sql = "SELECT ARRAY(SELECT event || ': ' || error FROM deliveries WHERE error IS NOT NULL)";
    assert_eq!(site.backend.conn.value::<Vec<String>>(sql, &[]).await, [""; 0]);
}

impl Site {
    async fn first_push_with_a_computed_matrix(&self) -> String {
        let files = [
            workflow!("ci.yml"),
            workflow!("docs.yml"),
            workflow!("release.yml"),
            workflow!("publish.yml"),
            workflow!("deploy.yml"),
            workflow!("yearly.yml"),
            ("src/systems.json", r#"["alpine", "debian"]"#),
            ("src/test.sh", "true"),
            ("docs/index.md", "Hello"),
        ];
        let sha = self.tree.commit("Begin", &files);
        self.push(&self.owner, "acme", &["main"]);
        let docs = ["Docs (push): success", "Docs / build (push): success"].map(String::from);
        self.shows(&sha, "push", &[&all_of_ci("push", "success")[..], &docs].concat()).await;
        assert_eq!(self.overall(&sha).await, "success");
        sha
    }

    /// An annotated one, whose workflow calls another.
    async fn tag(&self, sha: &str) {
        self.tree.git(&["tag", "--annotate", "--message", "The first", "v1.0"]);
        self.push(&self.owner, "acme", &["v1.0"]);
        let release = ["Release (push): success", "Release / publish / upload (push): success"];
        self.shows(sha, "Release", &release).await;
        assert_eq!(self.note("published"), format!("v1.0 {sha}\n"));
        assert_eq!(self.backend.runs("CI", sha).await.len(), 1);
    }

    async fn dispatch(&self, sha: &str) {
        let sql =
            "SELECT dispatch('acme/web', '.gitea/workflows/deploy.yml', 'main', $1::text::json)";
        let dispatch = async |inputs: Value| -> String {
            self.backend.conn.value(sql, &[&inputs.to_string()]).await
        };
        let green = ["", " / apply", " / plan"]
            .map(|job| format!("Deploy{job} (workflow_dispatch): success"));

        dispatch(json!({"target": "moon"})).await;
        self.backend.settle().await;
        let reason = self.backend.reason("workflow_dispatch", "deploy.yml", sha).await;
        assert!(reason.contains("moon") && reason.contains("staging"), "{reason}");

        dispatch(json!({"target": "staging"})).await;
        self.shows(sha, "workflow_dispatch", &green).await;
        assert_eq!(self.note("deploys"), "plan staging\n");

        dispatch(json!({"target": "production", "dry_run": "false"})).await;
        let all = "plan staging\nplan production\napply production\n";
        eventually("it is applied", async || self.note("deploys") == all).await;
    }

    async fn schedule(&mut self, sha: &str) {
        self.backend.kill().await;
        self.backend.conn.run("UPDATE schedules SET next_at = next_at - interval '3 years'").await;
        self.backend.start().await;
        let green = ["Yearly (schedule): success", "Yearly / tidy (schedule): success"];
        self.shows(sha, "schedule", &green).await;

        self.backend.kill().await;
        self.backend.start().await;
        self.backend.settle().await;
        assert_eq!(self.backend.runs("Yearly", sha).await.len(), 1);
        assert_eq!(self.note("tidied"), "0 0 1 1 *\n");
    }

    /// The path that counts is in the oldest of more commits than the webhook lists.
    async fn path_filters(&self) {
        self.tree.commit("Reword", &[("docs/index.md", "Welcome")]);
        let shas =
            ["1", "2", "3", "4", "5", "6"].map(|text| self.tree.commit(text, &[("NEWS", text)]));
        self.push(&self.owner, "acme", &["main"]);
        self.shows(&shas[5], "", &["Docs (push): success", "Docs / build (push): success"]).await;
        let reason = self.backend.reason("push", "ci.yml", &shas[5]).await;
        assert!(reason.contains("path"), "{reason}");
    }

    async fn failure_and_rerun(&self) {
        let flaky = r#"test "$1" = alpine || test -e "$NOTES/mended""#;
        let sha = self.tree.commit("Test more", &[("src/test.sh", flaky)]);
        self.push(&self.owner, "acme", &["main"]);
        let red = [
            "CI (push): failure",
            "CI / setup (push): success",
            "CI / test (alpine) (push): success",
            "CI / test (debian) (push): failure",
        ];
        self.shows(&sha, "", &red).await;
        assert_eq!(self.overall(&sha).await, "failure");

        std::fs::write(self.notes.path().join("mended"), "").unwrap();
        let run = self.backend.runs("CI", &sha).await[0];
        self.backend.conn.run(&format!("SELECT legwork.rerun({run})")).await;
        self.shows(&sha, "", &all_of_ci("push", "success")).await;
        assert_eq!(self.overall(&sha).await, "success");
    }

    /// The branch filter keeps the push from starting anything.
    async fn pull_request(&self) {
        self.tree.git(&["switch", "--create", "feature"]);
        let test = r#"echo "$GITHUB_REF" >> "$NOTES/feature""#;
        let first = self.tree.commit("Add a feature", &[("src/test.sh", test)]);
        self.push(&self.owner, "acme", &["feature"]);
        let decided = "SELECT EXISTS (SELECT FROM decisions JOIN deliveries ON id = delivery
                                      WHERE sha = $1 AND event = 'push' AND due_at IS NULL)";
        eventually("the push arrives", async || self.backend.conn.value(decided, &[&first]).await)
            .await;
        let reason = self.backend.reason("push", "ci.yml", &first).await;
        assert!(reason.contains("feature"), "{reason}");

        self.open_pull_request(&self.owner, "feature").await;
        self.shows(&first, "", &all_of_ci("pull_request", "success")).await;
        assert_eq!(self.note("feature"), "refs/pull/1/head\n".repeat(2));

        // What counts is all that the pull request changes, and not its last push.
        let second = self.tree.commit("Announce it", &[("NEWS", "A feature")]);
        self.push(&self.owner, "acme", &["feature"]);
        self.shows(&second, "", &all_of_ci("pull_request", "success")).await;
    }

    /// One comes from a fork, and one from a push to `refs/for/main`, which needs none.
    async fn pull_requests_of_a_reader(&self) {
        let change = |branch: &str| {
            self.tree.git(&["switch", "--create", branch, "main"]);
            let test = format!(r#"echo ran >> "$NOTES/{branch}""#);
            self.tree.commit(branch, &[("src/test.sh", &test)])
        };
        let (forked, pushed) = (change("forked"), change("pushed"));
        self.gitea
            .call(&self.reader, Method::POST, &format!("{REPOSITORY}/forks"), json!({}))
            .await;
        self.push(&self.reader, "reader", &["forked"]);
        self.push(&self.reader, "acme", &["pushed:refs/for/main/pushed"]);
        // Gitea digests a push later, and would announce it to a pull request opened just after it.
        self.shows(&pushed, "", &["CI (pull_request): pending"]).await;
        self.open_pull_request(&self.reader, "reader:forked").await;
        self.shows(&forked, "", &["CI (pull_request): pending"]).await;

        let mut runs = Vec::new();
        for sha in [&forked, &pushed] {
            runs.extend(self.backend.runs("CI", sha).await);
            assert_eq!(self.backend.conn.run_status(*runs.last().unwrap()).await, "manual");
        }
        self.backend.conn.run(&format!("SELECT legwork.approve({})", runs[0])).await;
        self.backend.conn.cancel(runs[1]).await;
        self.shows(&forked, "", &all_of_ci("pull_request", "success")).await;
        let rejected = ["CI (pull_request): error", "CI / setup (pull_request): error"];
        self.shows(&pushed, "", &rejected).await;
        assert_eq!([self.note("forked"), self.note("pushed")], ["ran\nran\n", ""]);
    }
}

fn all_of_ci(event: &str, state: &str) -> [String; 4] {
    ["", " / setup", " / test (alpine)", " / test (debian)"]
        .map(|job| format!("CI{job} ({event}): {state}"))
}

impl Site {
    async fn new(gitea: Gitea, role: &str) -> Self {
        let owner = gitea.add_user("owner", "all").await;
        let reader = gitea.add_user("reader", "all").await;
        let bot = gitea.add_user("ci", "write:repository").await;
        let backend = Backend::new(role, &[("FORGE_URL", &gitea.url), ("FORGE_TOKEN", &bot)]).await;

        let url = format!("http://{}", backend.address);
        let hook = json!({"type": "gitea", "active": true,
                          "events": ["create", "push", "pull_request", "status"],
                          "config": {"url": url, "content_type": "json", "secret": SECRET}});
        for (method, path, body) in [
            (Method::POST, "/orgs", json!({"username": "acme"})),
            (Method::POST, "/orgs/acme/repos", json!({"name": "web", "private": true})),
            (Method::POST, "/orgs/acme/hooks", hook),
            (Method::PUT, "/repos/acme/web/collaborators/ci", json!({"permission": "write"})),
            (Method::PUT, "/repos/acme/web/collaborators/reader", json!({"permission": "read"})),
        ] {
            gitea.call(&owner, method, path, body).await;
        }

        let notes = tempfile::tempdir().unwrap();
        let tree = WorkTree::new(&notes.path().join("tree"));
        Self { backend, gitea, owner, reader, tree, notes }
    }

    async fn shell_runner(&self) -> (Child, Service) {
        let Self { backend, reader, notes, .. } = self;
        let service = Service::start(backend.db.url(), &[]).await;
        let admin = backend.db.connect().await;
        let key: String = admin.value("SELECT legwork.add_runner('shell', '{linux}')", &[]).await;
        let runner = legwork()
            .args(["work", "--shell"])
            .envs([("LEGWORK_URL", service.url()), ("LEGWORK_KEY", &key), ("no_proxy", "*")])
            .envs([("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "http.extraHeader")])
            .env("GIT_CONFIG_VALUE_0", format!("Authorization: token {reader}"))
            .env("NOTES", notes.path())
            .current_dir(notes)
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(notes.path().join("runner.log")).unwrap())
            .spawn()
            .unwrap();
        (runner, service)
    }

    fn push(&self, token: &str, owner: &str, refs: &[&str]) {
        let header = format!("http.extraHeader=Authorization: token {token}");
        let url = format!("{}/{owner}/web.git", self.gitea.url);
        self.tree.git(&[&["-c", &header, "push", &url], refs].concat());
    }

    async fn open_pull_request(&self, token: &str, head: &str) {
        let body = json!({"head": head, "base": "main", "title": head});
        self.gitea.call(token, Method::POST, &format!("{REPOSITORY}/pulls"), body).await;
    }

    fn note(&self, name: &str) -> String {
        std::fs::read_to_string(self.notes.path().join(name)).unwrap_or_default()
    }

    async fn combined_status(&self, sha: &str) -> Value {
        let path = format!("{REPOSITORY}/commits/{sha}/status?limit=50");
        self.gitea.call(&self.owner, Method::GET, &path, Value::Null).await
    }

    /// The one state that Gitea gives the commit.
    async fn overall(&self, sha: &str) -> Value {
        self.combined_status(sha).await["state"].clone()
    }

    /// Waits until these, as `NAME: STATE`, are all of the commit's statuses that have `part` in their name.
    async fn shows(&self, sha: &str, part: &str, expected: &[impl AsRef<str>]) {
        let expected: Vec<&str> = expected.iter().map(AsRef::as_ref).collect();
        let started = Instant::now();
        loop {
            let combined = self.combined_status(sha).await;
            let statuses = combined["statuses"].as_array().into_iter().flatten();
            let line =
                |it: &Value| ["context", "status"].map(|key| it[key].as_str().unwrap()).join(": ");
            let mut shown: Vec<String> =
                statuses.map(line).filter(|it| it.contains(part)).collect();
            shown.sort();
            if shown == expected {
                return;
            }
            let log = self.note("runner.log");
            assert!(
                started.elapsed().as_secs() < 60,
                "expected {expected:#?}, found {shown:#?}\n{log}"
            );
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}
