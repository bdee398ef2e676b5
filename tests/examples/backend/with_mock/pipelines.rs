//! A repository with a `.gitlab-ci.yml`, and no gateway.

use legwork_tests::{WorkTree, eventually};
use serde_json::json;

use super::{NO_COMMIT, Site};

const FILE: &str = ".gitlab-ci.yml";

impl Site {
    /// The jobs of the newest run, by name.
    async fn newest_jobs(&self) -> Vec<String> {
        self.list(
            "SELECT name FROM legwork.jobs WHERE run = (SELECT max(id) FROM legwork.runs) ORDER BY 1",
        )
        .await
    }

    async fn description(&self, sha: &str, name: &str) -> String {
        let last = || self.forge.history(sha).into_iter().rfind(|it| it.context == name);
        eventually("it is red", async || last().is_some_and(|it| it.state == "failure")).await;
        last().unwrap().description
    }

    async fn wait_for_runs(&self, count: usize) -> Vec<i64> {
        let sql = "SELECT ARRAY(SELECT id FROM legwork.runs ORDER BY id)";
        let runs = async || self.backend.conn.value::<Vec<i64>>(sql, &[]).await;
        eventually("the child starts", async || runs().await.len() == count).await;
        self.backend.settle().await;
        runs().await
    }
}

#[tokio::test]
async fn a_pipeline_gets_its_includes_and_its_mistakes_lead_to_their_line() {
    let site = Site::new("includes").await;
    for name in ["templates", "private"] {
        let other = WorkTree::new(&site.folder.path().join(format!("acme/{name}.git")));
        other.commit("Begin", &[("a.yml", "include: b.yml"), ("b.yml", "old: {script: x}")]);
        other.git(&["tag", "v1"]);
        other.commit("Change", &[("b.yml", "new: {script: x}")]);
    }
    let file = "\u{feff}include:\r
      - ci/*.yml\r
      - {local: extra.yml, rules: [exists: [Dockerfile]]}\r
      - {project: acme/templates, file: a.yml}\r
      - {project: acme/templates, file: a.yml, ref: v1}\r\n";
    let files = [
        (FILE, file),
        ("ci/lint.yml", "lint: {script: x}"),
        ("ci/deeper/unused.yml", "unused: {script: x}"),
        ("extra.yml", "extra: {script: x}"),
        ("Dockerfile", ""),
    ];
    site.push_files(&files).await;
    assert_eq!(site.newest_jobs().await, ["extra", "lint", "new", "old"]);

    let sha = site.push_files(&[("ci/lint.yml", "lint:\n  script: x\n  retry: 9\n")]).await;
    let [status] = &site.forge.history(&sha)[..] else { panic!("expected one status") };
    assert_eq!([&status.context, &status.state], [".gitlab-ci.yml (push)", "failure"]);
    let line = format!("{}/acme/web/src/commit/{sha}/ci/lint.yml#L3", site.forge.url);
    assert_eq!(status.target_url, line);

    let sha = site.push_files(&[(FILE, "include: {project: acme/private, file: b.yml}")]).await;
    assert!(site.description(&sha, ".gitlab-ci.yml (push)").await.contains("acme/private"));
}

#[tokio::test]
async fn each_event_has_its_predefined_variables() {
    let site = Site::new("predefined").await;
    let file = "
        branch: {script: x, rules: [if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH]}
        source: {script: x, rules: [{if: $CI_COMMIT_BRANCH == 'main', changes: [src/*]}]}
        optional: {script: x, when: manual, only: [main]}
        tag: {script: x, rules: [if: $CI_COMMIT_TAG == 'v1']}
        review: {script: x, rules: [if: $CI_MERGE_REQUEST_IID == '7' && $CI_COMMIT_BRANCH == null]}
        by hand: {script: x, rules: [if: $CI_PIPELINE_SOURCE == 'web']}";
    let first = site.push_files(&[(FILE, file)]).await;
    assert_eq!(site.newest_jobs().await, ["branch", "optional", "source"]);
    site.backend.conn.drain().await;
    site.backend.settle().await;
    let green = ["", " / branch", " / source"].map(|job| format!("{FILE}{job} (push): success"));
    assert_eq!(site.forge.shown(&first), green);

    let news = site.tree.commit("News", &[("NEWS", "1")]);
    site.push("refs/heads/main", &first, &news).await;
    assert_eq!(site.newest_jobs().await, ["branch", "optional"]);
    site.push("refs/tags/v1", NO_COMMIT, &news).await;
    assert_eq!(site.newest_jobs().await, ["tag"]);
    site.call("SELECT dispatch('acme/web', '.gitlab-ci.yml', 'main')").await;
    assert!(site.newest_jobs().await.contains(&"by hand".into()));

    // No rule holds for this branch, and no pipeline starts for that message.
    let topic = site.tree.commit("Topic", &[]);
    site.push("refs/heads/topic", NO_COMMIT, &topic).await;
    let skipped = site.tree.commit("Rest [Skip CI]", &[]);
    site.push("refs/heads/main", &topic, &skipped).await;
    assert_eq!([site.forge.shown(&topic), site.forge.shown(&skipped)].concat(), [""; 0]);

    // The fork's branch is called main too.
    let pull = json!({"number": 7, "head": {"ref": "main", "sha": topic, "repo_id": 2},
                      "base": {"ref": "main", "sha": news, "repo_id": 1},
                      "merge_base": news, "merged": false});
    site.deliver("pull_request", json!({"action": "opened", "pull_request": pull})).await;
    assert!(site.newest_jobs().await.contains(&"review".into()));
    assert_eq!(site.forge.shown(&topic), [".gitlab-ci.yml (pull_request): pending"]);
    assert_eq!(site.list("SELECT error FROM deliveries WHERE error IS NOT NULL").await, [""; 0]);
}

#[tokio::test]
async fn the_bridge_starts_children_and_says_why_it_cannot() {
    let site = Site::new("bridged").await;
    let file = "
        child: {variables: {PART: api}, trigger: {include: ci/$PART.yml, strategy: depend}}
        wrong: {trigger: {include: [local: ci/wrong.yml]}}
        unmade: {trigger: {include: [{artifact: a.yml, job: nobody}]}}
        foreign: {trigger: acme/private}";
    let files = [
        (FILE, file),
        ("ci/api.yml", "include: ci/$PART-test.yml"),
        ("ci/api-test.yml", "test: {script: x}"),
        ("ci/wrong.yml", "test: {script: x, needs: [biuld]}"),
    ];
    let sha = site.push_files(&files).await;
    for (job, word) in [("wrong", "biuld"), ("unmade", "nobody"), ("foreign", "only child")] {
        let description = site.description(&sha, &format!("{FILE} / {job} (push)")).await;
        assert!(description.contains(word), "{description}");
    }
    let runs = site.wait_for_runs(2).await;
    site.finish(runs[1], "test", "failure", json!({})).await;

    let trigger = site.backend.conn.job(runs[0], "child").await.id;
    site.call(&format!("SELECT legwork.rerun_job({trigger})")).await;
    let runs = site.wait_for_runs(3).await;
    site.finish(runs[2], "test", "success", json!({})).await;
    for name in ["child", "child / test"] {
        let states = site.states(&sha, &format!("{FILE} / {name} (push)"));
        assert!(
            states.ends_with(&["failure", "pending", "success"].map(String::from)),
            "{states:?}"
        );
    }
}
