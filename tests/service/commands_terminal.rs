//! `watch` and `plan` on a terminal of 60 columns and 8 rows.

use std::process::Stdio;
use std::time::Duration;

use legwork_tests::legwork;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::commands_plan::folder_of;
use crate::http_fixture::{ONE_JOB, Stack, matrix_of};

const LEAVE_SCREEN: &str = "\x1b[?1049l";

struct Terminal {
    child: Child,
    written: Vec<u8>,
}

impl Terminal {
    fn run(arguments: &str, variables: &[(&str, &str)]) -> Self {
        let line = format!("stty rows 8 cols 60; exec \"$LEGWORK\" {arguments}");
        let child = Command::new("script")
            .args(["--quiet", "--return", "--command", &line, "/dev/null"])
            .envs([("SHELL", "/bin/sh"), ("TERM", "xterm"), ("NO_COLOR", "")])
            .envs(variables.iter().copied())
            .env("LEGWORK", legwork().as_std().get_program())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn();
        Self { child: child.unwrap(), written: Vec::new() }
    }

    fn watch(stack: &Stack, run: i64) -> Self {
        let service = [("LEGWORK_URL", stack.service.url()), ("LEGWORK_KEY", &stack.client)];
        Self::run(&format!("watch {run}"), &service)
    }

    /// All that was written, once it has these words.
    async fn until(&mut self, words: &str) -> String {
        // One deadline for all reads, since a board that redraws is never silent for long.
        let deadline = tokio::time::Instant::now() + Duration::from_secs(60);
        loop {
            let written = String::from_utf8_lossy(&self.written).into_owned();
            if written.contains(words) {
                return written;
            }
            let more = self.child.stdout.as_mut().unwrap().read_buf(&mut self.written);
            let more = tokio::time::timeout_at(deadline, more).await;
            assert!(matches!(more, Ok(Ok(1..))), "no {words:?} in {written:?}");
        }
    }
}

#[tokio::test]
async fn the_board_gives_reasons_and_times_and_scrolls_nothing_until_the_run_ends() {
    let stack = Stack::start(&[]).await;
    let run = stack.submit(&matrix_of(9, "")).await;
    let mut terminal = Terminal::watch(&stack, run);
    terminal.until("waits for a runner").await;
    terminal.until("4 more do not fit: 4 queued").await;
    stack.sql.drain().await;
    let written = terminal.until(&format!("run {run}: success\r\n")).await;
    let (live, last) = written.split_once(LEAVE_SCREEN).unwrap();
    assert!(!live.contains('\n') && !live.contains("\x1b[9H"), "{live:?}");
    assert!(live.contains("WAITED  RAN"), "{live:?}");
    assert_eq!(last.matches("\x1b[32msuccess").count(), 9, "{last:?}");
    assert!(terminal.child.wait().await.unwrap().success());
}

#[tokio::test]
async fn the_board_tells_of_a_hold_and_gives_the_screen_back_when_interrupted() {
    let stack = Stack::start(&[]).await;
    let sql = "SELECT legwork.submit('p', $1, hold => true)";
    let run = stack.sql.value(sql, &[&ONE_JOB]).await;
    let mut terminal = Terminal::watch(&stack, run);
    terminal.until(&format!("held for approval: legwork approve {run}")).await;
    terminal.child.stdin.as_mut().unwrap().write_all(b"\x03").await.unwrap();
    terminal.until(LEAVE_SCREEN).await;
    assert_eq!(terminal.child.wait().await.unwrap().code(), Some(130));
}

#[tokio::test]
async fn a_plan_is_cut_to_the_terminals_width() {
    let pipeline = format!("{}: {{script: x, tags: [{}]}}", "n".repeat(90), "t".repeat(90));
    let folder = folder_of(&[("ci.yml", &pipeline)]);
    let file = folder.path().join("ci.yml");
    let mut terminal = Terminal::run("plan \"$FILE\"", &[("FILE", file.to_str().unwrap())]);
    let written = terminal.until("t…\r\n").await;
    assert!(written.contains("n…  test   on_success  ttt"), "{written}");
    assert!(written.lines().all(|line| line.chars().count() <= 60), "{written}");
}

#[tokio::test]
async fn watch_gives_usual_times_and_an_expected_end() {
    let stack = Stack::start(&[]).await;
    let context = serde_json::json!({"durations": {"build": 125}});
    let run = stack.sql.submit_with(ONE_JOB, "github", &context).await;
    let mut board = Terminal::watch(&stack, run);
    board.until("expected to end in").await;
    board.until("RAN  USUAL").await;

    let job = stack.sql.claim_all().await.remove(0);
    let service = [("LEGWORK_URL", stack.service.url()), ("LEGWORK_KEY", &stack.client)];
    let mut pipe = Terminal::run(&format!("watch {run} | cat"), &service);
    pipe.until("usually takes 2m05s").await;
    pipe.until(&format!("run {run} is expected to end in")).await;

    stack.sql.complete(&job.token, "success").await;
    Terminal::watch(&stack, run).until("2m05s").await;
}
