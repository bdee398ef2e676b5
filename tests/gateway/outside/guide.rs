//! The commands of docs/gitlab-runner.md, with the runner that can be installed.

use legwork_tests::{Db, Guide, PythonRunner, Shell, WorkTree};

#[tokio::test]
async fn the_guide_leads_from_a_key_to_a_log() {
    let Some(runner) = PythonRunner::program() else { return };
    let db = Db::new().await;
    let mut shell = Shell::start(db.url()).await;
    let origin = WorkTree::new(&shell.folder().join("origin"));
    let sha = origin.commit("Begin", &[("README", "")]);
    let runners = runner.parent().unwrap().display();
    shell.run(&format!("git clone origin clone; cd clone; PATH=$PATH:'{runners}'")).await;

    // The shell has a free port stand in for the service's.
    let guide = Guide::read("docs/gitlab-runner.md")
        .replace("127.0.0.1:7421", "127.0.0.1:7420")
        .replace("localhost/ci", db.url().split_once('@').unwrap().1);
    for heading in [
        "1. Start the gateway",
        "2. Make a key for the runner",
        "With gitlab-python-runner",
        "4. Submit a pipeline",
        "5. Read the log",
    ] {
        shell.follow(&guide.section(heading)).await;
    }
    let unpacked = shell.run("python3 -m zipfile --extract ~/hello.zip ~; cat ~/hello.txt").await;
    assert!(unpacked.contains(&format!("hello from {}", &sha[..7])), "{unpacked}");
}
