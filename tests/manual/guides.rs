//! The README and the guides, followed as they are written.

use legwork_tests::{Cluster, Db, Guide, Shell, checkout};

/// A shell on a machine where the service's package is installed, with stand-ins for sudo and
/// systemd. It has followed the guide to starting the service, which is `~/bin/legwork`.
async fn operator(url: &str, program: &str) -> Shell {
    let guide = Guide::read("docs/operations.md").section("The service");
    let settings = guide.replace("localhost/ci", url.split_once('@').unwrap().1).blocks("ini");
    let mut shell = Shell::start(url).await;
    std::fs::write(shell.folder().join("settings"), settings).unwrap();
    shell.run(&format!(r#"mkdir bin; ln -s "{program}" bin/legwork"#)).await;
    let stand_ins = r#"
        sudo() { "$@"; }
        systemctl() {
          case $* in
            'enable --now legwork' | 'start legwork') env $(<settings) bin/legwork serve &>>log & unit=$! ;;
            'stop legwork') kill $unit; wait $unit ;;
            *) false ;;
          esac
        }"#;
    shell.run(stand_ins).await;
    shell.follow(&guide).await;
    shell
}

#[tokio::test]
async fn the_transcripts_are_what_psql_prints() {
    for page in ["README.md", "docs/install.md"] {
        Guide::read(page).assert_transcript(Db::empty("").await.url()).await;
    }
    for page in ["docs/batching.md", "docs/fleet.md", "docs/pages.md"] {
        Guide::read(page).assert_transcript(Db::new().await.url()).await;
    }
}

#[tokio::test]
async fn a_backend_gets_from_a_webhook_to_a_status() {
    // Another test's open transaction would hold back the events.
    let cluster = Cluster::start(&["fsync=off", "autovacuum=off"]).await;
    Guide::read("docs/backend.md").assert_transcript(cluster.url()).await;
}

#[tokio::test]
async fn a_first_run_fails_and_is_run_again() {
    let db = Db::new().await;
    let mut shell = Shell::start(db.url()).await;
    // The real `make db` would make a release build.
    shell.run(r#"make() { echo "$DATABASE_URL"; }"#).await;
    shell.follow(&Guide::read("docs/first-run.md")).await;
}

#[tokio::test]
async fn an_operator_starts_the_service_and_does_the_chores() {
    let cluster = Cluster::start(&["fsync=off"]).await;
    let conn = cluster.connect().await;
    conn.submit("jobs: {a: {runs-on: linux}}").await;
    conn.drain().await;
    let mut shell = operator(cluster.url(), "$(command -v legwork)").await;
    let guide = Guide::read("docs/operations.md");
    for heading in ["Sweeping", "Pruning", "Backup and restore", "Metrics and logs"] {
        shell.follow(&guide.section(heading)).await;
    }
    assert_eq!(
        shell.run("psql restored -Atc 'SELECT status FROM legwork.runs'").await,
        "success\n"
    );
}

#[tokio::test]
#[ignore = "needs the last release, so tests/upgrade/previous.sh runs it"]
async fn an_operator_upgrades_the_last_release_while_a_job_runs() {
    let [url, extension, program, stage] = ["OLD_URL", "OLD_EXTENSION", "OLD_PROGRAM", "STAGE"]
        .map(|name| std::env::var(format!("LEGWORK_{name}")).unwrap());
    let mut shell = operator(&url, &program).await;
    let workflow = "
        first: {stage: build, script: 'echo first >>ran; until [ -e go ]; do sleep 0.1; done'}
        second: {script: 'echo second >>ran'}";
    std::fs::write(shell.folder().join(".gitlab-ci.yml"), workflow).unwrap();
    let start_a_job = r#"
        LEGWORK_KEY=$(psql -Atc "SELECT legwork.add_runner('old', '{}')") bin/legwork work --shell &>>log &
        export LEGWORK_KEY=$(psql -Atc "SELECT legwork.add_client('me')")
        run=$(bin/legwork submit .gitlab-ci.yml --project acme/web)
        until [ -e ran ]; do sleep 0.1; done"#;
    shell.run(start_a_job).await;

    let install = format!(r#"cp -a --remove-destination "{stage}/extension/." "{extension}""#);
    shell.run(&format!(r#"apt() {{ {install}; ln -sf "{stage}/legwork" bin; }}"#)).await;
    let steps = Guide::read("docs/operations.md").section("Upgrades");
    shell.follow(&steps.replace("/usr/bin/", "bin/")).await;

    shell.run("touch go; legwork watch $run").await;
    assert_eq!(shell.run("cat ran").await, "first\nsecond\n");
}

#[tokio::test]
async fn the_picture_is_drawn_from_a_real_run() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut script = tokio::process::Command::new(checkout().join("scripts/picture.sh"));
    let output = script.arg(file.path()).env("BUILD_SECONDS", "0").output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let jobs = |path: &std::path::Path| {
        let picture = std::fs::read_to_string(path).unwrap();
        let rows = picture.lines().filter(|line| line.starts_with(r#"<text x="14""#)).skip(2);
        let mut names: Vec<_> =
            rows.map(|row| row.split(['>', '<']).nth(2).unwrap().to_owned()).collect();
        names.sort();
        names
    };
    let drawn = jobs(file.path());
    assert_eq!(drawn.len(), 8);
    assert_eq!(drawn, jobs(&checkout().join("docs/run.svg")), "run scripts/picture.sh");
}
