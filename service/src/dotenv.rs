//! The files of a dotenv report, read as strictly as GitLab reads them.

use std::io::Read;

use anyhow::{Context, bail, ensure};
use legwork_core::error::quote;
use legwork_core::gitlab::{VARIABLE_NAME_CHARS, is_variable_name};
use serde_json::{Map, Value};

/// Of all the job's files together.
const BYTES: usize = 5 << 10;
/// The most that any plan of GitLab.com allows.
const VARIABLES: usize = 150;

#[derive(Default)]
pub struct Dotenv {
    variables: Map<String, Value>,
    bytes: usize,
}

impl Dotenv {
    /// A later value wins.
    pub fn add(&mut self, file: impl Read) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        self.bytes += file.take(BYTES as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(self.bytes <= BYTES, "the job's dotenv files pass the limit of {BYTES} bytes");
        // A byte order mark is dropped, and may say UTF-16, which is what PowerShell writes.
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_malformed && !text.contains('\0'), "it is not UTF-8 text; save it as UTF-8");
        for (number, line) in (1..).zip(text.lines()) {
            let (name, value) =
                variable(line.trim_ascii()).with_context(|| format!("line {number}"))?;
            self.variables.insert(name.to_owned(), value.into());
        }
        Ok(())
    }

    pub fn finish(self) -> anyhow::Result<Map<String, Value>> {
        let count = self.variables.len();
        ensure!(count <= VARIABLES, "found {count} variables; the limit is {VARIABLES}");
        Ok(self.variables)
    }
}

/// Quotes, `#` and `$` are part of a value. A message shows no value, which may be a secret.
fn variable(line: &str) -> anyhow::Result<(&str, &str)> {
    const EXPECTED: &str = "expected NAME=value on every line";
    ensure!(!line.is_empty(), "it is empty, which GitLab does not allow; {EXPECTED}");
    ensure!(!line.starts_with('#'), "it is a comment, which GitLab does not allow; {EXPECTED}");
    ensure!(!line.contains('\r'), "it holds a carriage return; end lines with LF or CRLF");
    let Some((name, value)) = line.split_once('=') else {
        bail!("it has no \"=\"; {EXPECTED}, and a value cannot span lines");
    };
    let name = name.trim_ascii();
    ensure!(!name.starts_with("export "), "it starts with \"export\"; {EXPECTED}");
    ensure!(
        is_variable_name(name),
        "the name is {}; expected 1 to {VARIABLE_NAME_CHARS} ASCII letters, digits and \"_\"",
        quote(name)
    );
    Ok((name, value.trim_ascii()))
}
