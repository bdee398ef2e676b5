//! Runs the commands of a page of the manual, as a reader would.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::{NamedTempFile, TempDir};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;
use tokio_postgres::config::{Config, Host};

use crate::{Cluster, PATIENCE, checkout, stage};

/// Where the manual's service listens.
const DEFAULT_ADDRESS: &str = "127.0.0.1:7420";
/// Printed after each command, to mark the end of its output.
const DONE: &str = "-- the command has ended --\n";

/// A page, or a part of one.
pub struct Guide {
    path: String,
    text: String,
}

impl Guide {
    /// `path` is relative to the checkout.
    pub fn read(path: &str) -> Self {
        Self { path: path.into(), text: std::fs::read_to_string(checkout().join(path)).unwrap() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// From this heading to the next one that is not beneath it.
    pub fn section(&self, heading: &str) -> Self {
        let mut in_block = false;
        let mut lines = self.text.lines().map(|line| {
            in_block ^= line.starts_with("```");
            let level = line.len() - line.trim_start_matches('#').len();
            (if in_block { 0 } else { level }, line)
        });
        let (top, _) = lines
            .find(|&(level, line)| level > 0 && line[level..].trim() == heading)
            .unwrap_or_else(|| panic!("{} has no heading {heading:?}", self.path));
        let inside = lines.take_while(|(level, _)| !(1..=top).contains(level));
        let text = inside.map(|(_, line)| format!("{line}\n")).collect();
        Self { path: format!("{}, {heading}", self.path), text }
    }

    /// Fills in something that the reader is meant to choose, such as a URL.
    pub fn replace(&self, placeholder: &str, value: &str) -> Self {
        assert!(self.text.contains(placeholder), "{} has no {placeholder:?}", self.path);
        Self { path: self.path.clone(), text: self.text.replace(placeholder, value) }
    }

    /// The language and the body of each fenced block.
    fn fenced(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
    }

    /// The bodies of the fenced blocks of one language, joined.
    pub fn blocks(&self, language: &str) -> String {
        let bodies: String =
            self.fenced().filter(|block| block.0 == language).map(|block| block.1).collect();
        assert!(!bodies.is_empty(), "{} has no {language} block", self.path);
        bodies
    }

    /// Runs the `sql` blocks as one psql session, and gives what it printed.
    pub async fn run_sql(&self, url: &str) -> String {
        self.psql(url, &self.blocks("sql")).await
    }

    /// Types the `psql` blocks into one session, which must print just what they show.
    pub async fn assert_transcript(&self, url: &str) {
        let transcript = self.blocks("psql");
        let (mut typed, mut shown) = (String::new(), Vec::new());
        for line in transcript.lines().filter(|line| !line.is_empty()) {
            match ["=# ", "-# ", "$# "].iter().find_map(|prompt| line.strip_prefix(prompt)) {
                Some(sql) => typed += &format!("{sql}\n"),
                None => shown.push(line),
            }
        }
        let output = self.psql(url, &format!("\\pset footer off\n{typed}")).await;
        let printed = output.lines().map(str::trim_end).filter(|line| !line.is_empty());
        assert!(printed.eq(shown), "{}: psql printed\n{output}", self.path);
    }

    async fn psql(&self, url: &str, script: &str) -> String {
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, script).unwrap();
        let mut psql = Cluster::program("psql");
        psql.args(["-Xq", "-v", "ON_ERROR_STOP=1", url, "-f"]).arg(file.path());
        let output = psql.stdin(Stdio::null()).output().await.unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{}: {complaint}", self.path);
        String::from_utf8(output.stdout).unwrap()
    }
}

/// A reader's bash, in a folder of its own. Dropping it ends all that it started.
pub struct Shell {
    bash: Child,
    group: Pid,
    output: BufReader<ChildStdout>,
    folder: TempDir,
    /// A free port, which stands in for the service's default.
    address: String,
}

impl Shell {
    /// The built programs and Postgres's own are on its `PATH`, and they find this database by default.
    pub async fn start(database_url: &str) -> Self {
        let database: Config = database_url.parse().unwrap();
        let Host::Tcp(host) = &database.get_hosts()[0] else { panic!("expected a TCP address") };
        let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let (folder, address) = (tempfile::tempdir().unwrap(), free.to_string());
        let postgres = Cluster::program("psql").as_std().get_program().to_owned();
        let postgres = std::path::Path::new(&postgres).parent().unwrap().display();
        let path = format!("{}:{postgres}:{}", stage().display(), std::env::var("PATH").unwrap());
        let mut bash = Command::new("bash")
            .env_clear()
            .envs([
                ("PATH", path.as_str()),
                ("DATABASE_URL", database_url),
                ("PGHOST", host),
                ("PGPORT", &database.get_ports()[0].to_string()),
                ("PGUSER", database.get_user().unwrap()),
                ("PGPASSWORD", str::from_utf8(database.get_password().unwrap()).unwrap()),
                ("PGDATABASE", database.get_dbname().unwrap()),
                ("LEGWORK_LISTEN", &address),
                ("LEGWORK_URL", &format!("http://{address}")),
            ])
            .envs([("HOME", folder.path()), ("TMPDIR", folder.path()), ("CHECKOUT", checkout())])
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let group = Pid::from_raw(bash.id().unwrap().try_into().unwrap()).unwrap();
        let output = BufReader::new(bash.stdout.take().unwrap());
        let mut shell = Self { bash, group, output, folder, address };
        shell.run("set -eo pipefail").await;
        shell
    }

    /// The folder that it started in.
    pub fn folder(&self) -> &std::path::Path {
        self.folder.path()
    }

    /// Runs commands that must succeed, and gives what they printed on either stream.
    pub async fn run(&mut self, commands: &str) -> String {
        let commands = commands.replace(DEFAULT_ADDRESS, &self.address);
        // Without the second test, a failure on the left of `&&` would pass.
        let typed = format!("{{\n{commands}\n}} </dev/null 2>&1\n[ $? = 0 ]\nprintf %s '{DONE}'\n");
        self.bash.stdin.as_mut().unwrap().write_all(typed.as_bytes()).await.unwrap();
        let mut printed = String::new();
        while !printed.ends_with(DONE) {
            let read = timeout(PATIENCE, self.output.read_line(&mut printed)).await;
            assert!(matches!(read, Ok(Ok(1..))), "this failed or hung:\n{commands}\n{printed}");
        }
        printed.replace(DONE, "").replace(&self.address, DEFAULT_ADDRESS)
    }

    /// Runs the `sh` and `console` blocks in order. In a `console` block, each command follows `$ `,
    /// and must print the lines that are shown under it, among any others.
    pub async fn follow(&mut self, guide: &Guide) {
        let is_shell = |block: &(&str, &str)| matches!(block.0, "sh" | "console");
        let blocks: Vec<_> = guide.fenced().filter(is_shell).collect();
        assert!(!blocks.is_empty(), "{} has no commands", guide.path);
        for (language, body) in blocks {
            if language == "sh" {
                self.run(body).await;
                continue;
            }
            for step in format!("\n{}", body.replace("\\\n", "")).split("\n$ ").skip(1) {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                let output = self.run(command).await;
                let mut printed = output.lines();
                for line in shown.lines().filter(|line| !line.is_empty()) {
                    let is_printed = printed.any(|printed| fits(line, printed.trim_end()));
                    assert!(is_printed, "{}: no {line:?} from\n$ {command}\n{output}", guide.path);
                }
            }
        }
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        kill_process_group(self.group, Signal::KILL).ok();
    }
}

/// In `pattern`, `…` stands for any text.
fn fits(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return pattern == line };
    line.strip_prefix(start).is_some_and(|line| {
        (0..=line.len()).filter_map(|skipped| line.get(skipped..)).any(|end| fits(rest, end))
    })
}
