//! The commands on one run or job.

use legwork_tests::{PROJECT, checkout};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::commands_plan::folder_of;
use crate::http_fixture::{Stack, matrix_of};

impl Stack {
    /// What a command that must succeed printed.
    async fn printed(&self, line: &str) -> String {
        let ran = self.client_command(checkout(), &Vec::from_iter(line.split(' '))).await;
        assert_eq!(ran.code, Some(0), "{line}: {ran:?}");
        ran.stdout
    }
}

#[tokio::test]
async fn watch_and_why_give_the_commands_that_take_a_held_run_to_its_end() {
    let pipeline = "\"de\\eploy\": {script: x, when: manual, allow_failure: false}";
    let (stack, folder) = (Stack::start(&[]).await, folder_of(&[("ci.yml", pipeline)]));
    let submit = ["submit", "ci.yml", "--project", PROJECT, "--hold", "--watch"];
    let mut watch = stack.command(&stack.client, folder.path(), &submit).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let run = lines.next_line().await.unwrap().unwrap();
    for verb in ["approve", "play"] {
        let advice = loop {
            let line = lines.next_line().await.unwrap().unwrap();
            assert!(!line.contains('\x1b'), "{line:?}");
            if let Some((_, advice)) = line.split_once("legwork ") {
                break advice.strip_suffix(" starts it").unwrap().to_owned();
            }
        };
        let why = stack.printed(&format!("why --run {run}")).await;
        assert!(advice.starts_with(verb) && why.contains(&advice), "{advice}: {why}");
        assert!(!why.contains('\x1b'), "{why:?}");
        stack.printed(&advice).await;
    }
    while !lines.next_line().await.unwrap().unwrap().contains("waits for a runner") {}
    stack.sql.drain().await;
    assert!(watch.wait().await.unwrap().success());
}

#[tokio::test]
async fn play_gives_a_job_its_variables() {
    let stack = Stack::start(&[]).await;
    let run = stack.sql.submit_with("a: {script: x, when: manual}", "gitlab", &json!({})).await;
    let job = stack.sql.jobs(run).await[0].id.to_string();
    let refused = stack.client_command(checkout(), &["play", &job, "--var", "A-B=1"]).await;
    assert!(refused.code == Some(1) && refused.stderr.contains("\"A-B\""), "{refused:?}");
    stack.printed(&format!("play {job} --var A=x=y --var B=")).await;
    let variables = &stack.sql.drain().await[0].payload["variables"];
    assert_eq!([&variables["A"], &variables["B"]], ["x=y", ""]);
}

#[tokio::test]
async fn runs_and_single_jobs_are_cancelled_and_run_again() {
    let stack = Stack::start(&[]).await;
    let run = stack.submit(&matrix_of(3, "fail-fast: false")).await;
    let first = stack.claim(1).await.remove(0);
    stack.complete(&first, "success").await;
    let second = stack.sql.jobs(run).await[1].id;
    for (line, expected) in [
        (format!("cancel --job {second}"), ["success", "cancelled", "queued"]),
        (format!("cancel {run}"), ["success", "cancelled", "cancelled"]),
        (format!("rerun {run}"), ["success", "queued", "queued"]),
        (format!("cancel {run}"), ["success", "cancelled", "cancelled"]),
        (format!("rerun --job {second}"), ["success", "queued", "cancelled"]),
        (format!("cancel {run}"), ["success", "cancelled", "cancelled"]),
        (format!("rerun {run} --all"), ["queued", "queued", "queued"]),
    ] {
        assert_eq!(stack.printed(&line).await, "");
        let statuses = stack.sql.statuses(run).await;
        assert_eq!(json!(Vec::from_iter(statuses.values())), json!(expected), "{line}");
    }
    assert!(stack.printed(&format!("why {second}")).await.starts_with("\"build (2)\" waits"));
    let refused = stack.client_command(checkout(), &["approve", &run.to_string()]).await;
    assert!(refused.code == Some(1) && refused.stderr.contains("does not wait"), "{refused:?}");
}

#[tokio::test]
async fn runs_lists_the_latest_with_their_text_made_harmless() {
    let stack = Stack::start(&[]).await;
    let workflow = format!("name: \"C\\eI\"\n{}", matrix_of(1, ""));
    for name in ["a&b#c", "main", "main"] {
        let context = json!({"github": {"ref": name, "sha": "0123456789"}});
        stack.sql.try_submit(PROJECT, &workflow, "github", &context).await.unwrap();
    }
    let table = stack.printed("runs --ref a&b#c --status queued").await;
    let cells = Vec::from_iter(table.lines().skip(1).flat_map(str::split_whitespace));
    assert_eq!(cells[..cells.len() - 1], ["1", "queued", PROJECT, r"C\u{1b}I", "a&b#c", "0123456"]);
    let page = stack.printed("runs --json --limit 1 --before 3").await;
    let page: Vec<serde_json::Value> = serde_json::from_str(&page).unwrap();
    assert!(page.len() == 1 && page[0]["id"] == 2, "{page:?}");
}
