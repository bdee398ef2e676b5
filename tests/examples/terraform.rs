//! `examples/terraform` with a real OpenTofu, by the commands of docs/batching.md.

use std::path::Path;

use legwork_tests::shorthand::{assert_sound, fresh};
use legwork_tests::{Guide, Service, Shell, skip};

#[tokio::test]
async fn the_guide_plans_approves_applies_fails_reruns_and_overlaps_as_it_says() {
    let Some(tofu) = std::env::var_os("LEGWORK_TOFU") else {
        return skip(
            "LEGWORK_TOFU is unset; `scripts/conda.sh tofu` installs one and prints the value",
        );
    };
    let (db, conn) = fresh().await;
    let (service, mut shell) = (Service::start(db.url(), &[]).await, Shell::start(db.url()).await);
    let (folder, url) = (Path::new(&tofu).parent().unwrap().display(), service.url());
    shell.run(&format!(r#"PATH="{folder}:$PATH" LEGWORK_URL={url}; cd "$CHECKOUT""#)).await;
    shell.follow(&Guide::read("docs/batching.md")).await;
    let log = shell.run("cat runner.log").await;
    assert_eq!(
        log.matches("Apply complete!").count(),
        9,
        "three runs apply three workspaces once each: {log}"
    );

    let overlaps = "WITH applies AS (
            SELECT run, started_at, finished_at FROM legwork.jobs WHERE key = '2-apply'
            UNION ALL SELECT run, started_at, finished_at FROM legwork.past_attempts WHERE key = '2-apply')
        SELECT count(*) FROM applies a JOIN applies b
        ON a.run < b.run AND a.started_at < b.finished_at AND b.started_at < a.finished_at";
    assert_eq!(conn.value::<i64>(overlaps, &[]).await, 0);
    assert_sound(&conn).await;
}
