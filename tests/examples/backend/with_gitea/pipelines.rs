//! A push to a private repository, built by `gitlab-python-runner` through the gateway.

use legwork_tests::{Gateway, PythonRunner, Reply};
use serde_json::json;

use super::{Gitea, Site};

const BUILD: &str = "
build:
  stage: build
  script: [mkdir out, echo made for $DB > out/$DB]
  parallel: {matrix: [{DB: [maria, pg]}]}
  artifacts: {paths: [out]}";

#[tokio::test]
async fn a_push_is_built_through_the_gateway_and_its_statuses_lead_to_logs() {
    let Some(program) = PythonRunner::program() else { return };
    let Some(gitea) = Gitea::start().await else { return };
    let mut site = Site::new(gitea, "gitea_for_gitlab").await;
    let (gateway, key) = site.gateway().await;
    let _runner = PythonRunner::start(&program, gateway.url(), &key).await;

    let files = [
        (".gitlab-ci.yml", include_str!("pipeline.yml")),
        ("ci/build.yml", BUILD),
        ("ci/template.yml", "NAME: {script: echo the $SUITE suite}"),
    ];
    let sha = site.tree.commit("Begin", &files);
    site.push(&site.owner, "acme", &["main"]);
    let statuses = |test: &str| {
        let jobs = ["build: [maria]", "build: [pg]", "generate", "more", "more / deep"];
        let mut all = vec![format!(".gitlab-ci.yml (push): {test}")];
        all.extend(jobs.map(|job| format!(".gitlab-ci.yml / {job} (push): success")));
        all.push(format!(".gitlab-ci.yml / test (push): {test}"));
        all
    };
    site.shows(&sha, "", &statuses("success")).await;
    assert_eq!(site.overall(&sha).await, "success");

    let link = site.link(&sha, " / test (push)").await;
    let log = browse(&link).await.text;
    assert!(log.contains("made for maria\nmade for pg\nBegin on main\n"), "{log}");
    assert!(!log.contains(['\x1b', '\r']) && !log.contains(&site.reader), "{log:?}");
    assert!(browse(&site.link(&sha, " (push)").await).await.text.contains(&link));
    let deep = site.link(&sha, " / more / deep (push)").await;
    assert!(browse(&deep).await.text.contains("the full suite"));
    assert!(browse(&site.link(&sha, " / more (push)").await).await.text.contains(&deep));
    let unsigned =
        format!("{}/{}", deep.rsplit_once('/').unwrap().0, link.rsplit('/').next().unwrap());
    assert_eq!(browse(&unsigned).await.status, 404);

    // Another branch gets no token, and neither does its pull request.
    site.tree.git(&["switch", "--create", "topic"]);
    let sha = site.tree.commit("Try", &[]);
    site.push(&site.owner, "acme", &["topic"]);
    site.shows(&sha, "", &statuses("failure")).await;
    site.open_pull_request(&site.owner, "topic").await;
    let green = ["", " / review"].map(|job| format!(".gitlab-ci.yml{job} (pull_request): success"));
    site.shows(&sha, "pull_request", &green).await;
    let log = browse(&site.link(&sha, " / review (pull_request)").await).await.text;
    assert!(log.contains("request 1 has the token none"), "{log}");
}

async fn browse(link: &str) -> Reply {
    Reply::of(reqwest::Client::builder().no_proxy().build().unwrap().get(link)).await
}

impl Site {
    /// Starts it, tells the backend of it, and also returns a runner's key.
    async fn gateway(&mut self) -> (Gateway, String) {
        let [store, secrets] = ["store", "secrets.json"]
            .map(|name| self.notes.path().join(name).display().to_string());
        let rules = json!({"acme/*": [
            {"repository": format!("{}/acme/", self.gitea.url),
             "clone": {"username": "reader", "password": self.reader}},
            {"refs": ["refs/heads/main"], "variables": {"DEPLOY_TOKEN": "only-for-main"}},
        ]});
        std::fs::write(&secrets, rules.to_string()).unwrap();
        let admin = self.backend.db.connect().await;
        let url = Gateway::role(&admin, self.backend.db.url()).await;
        let arguments = [["--secrets", &secrets], PythonRunner::POLL_TIMEOUT].concat();
        let gateway = Gateway::start(&url, &store, &arguments).await;

        let client = admin.value("SELECT legwork.add_client('ci', owners => '{acme}')", &[]).await;
        self.backend.kill().await;
        self.backend.settings.extend([
            ("GATEWAY_URL", gateway.url().into()),
            ("GATEWAY_KEY", client),
            ("PUBLIC_URL", format!("http://{}", self.backend.address)),
        ]);
        self.backend.start().await;
        (gateway, admin.value("SELECT legwork.add_runner('python', '{}')", &[]).await)
    }

    /// Where the status leads whose name is the file's and then `rest`.
    async fn link(&self, sha: &str, rest: &str) -> String {
        let combined = self.combined_status(sha).await;
        let mut statuses = combined["statuses"].as_array().unwrap().iter();
        let status = statuses.find(|it| it["context"] == format!(".gitlab-ci.yml{rest}"));
        status.unwrap()["target_url"].as_str().unwrap().to_owned()
    }
}
