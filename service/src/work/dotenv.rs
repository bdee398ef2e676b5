//! `artifacts:reports:dotenv`: finds a job's files and reads their variables, as strictly as GitLab.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail, ensure};
use globset::GlobBuilder;
use ignore::WalkBuilder;
use legwork_core::error::quote;
use serde_json::{Map, Value};

use super::Job;

/// Of all the job's files together.
const BYTES: usize = 5 << 10;
/// The most that any plan of GitLab.com allows.
const VARIABLES: usize = 150;
const NAME_CHARS: usize = 255;
const OUTSIDE: &str = "it leads out of the job's folder; expected a path inside it";

/// `root` has no links in it. The files are read in the order of their names, and a later value wins.
pub fn read(job: &Job, root: &Path, paths: &[String]) -> anyhow::Result<Map<String, Value>> {
    let mut names = BTreeSet::new();
    for path in paths {
        let found = find(root, path).with_context(|| format!("dotenv {}", quote(path)))?;
        if found.is_empty() {
            job.note(format_args!("dotenv {} matches no file", quote(path)));
        }
        names.extend(found.into_iter().map(PathBuf::into_os_string));
    }
    let (mut variables, mut room) = (Map::new(), BYTES);
    for name in names {
        load(root, Path::new(&name), &mut room)
            .and_then(|text| parse(&text, &mut variables))
            .with_context(|| format!("dotenv {}", quote(&name.to_string_lossy())))?;
    }
    let count = variables.len();
    ensure!(count <= VARIABLES, "dotenv: found {count} variables; the limit is {VARIABLES}");
    Ok(variables)
}

/// What a path or a pattern names, from the root.
fn find(root: &Path, path: &str) -> anyhow::Result<Vec<PathBuf>> {
    let mut name = PathBuf::new();
    for part in Path::new(path).strip_prefix(root).unwrap_or(Path::new(path)).components() {
        match part {
            Component::Normal(part) => name.push(part),
            Component::CurDir => {}
            Component::ParentDir if name.pop() => {}
            _ => bail!(OUTSIDE),
        }
    }
    if root.join(&name).exists() {
        return Ok(if path.is_empty() { Vec::new() } else { vec![name] });
    }
    let is_plain = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '[', '{']);
    let folder = PathBuf::from_iter(name.iter().take_while(is_plain));
    if !root.join(&folder).is_dir() {
        return Ok(Vec::new());
    }
    resolve(root, &folder)?;
    let glob = GlobBuilder::new(&name.to_string_lossy()).literal_separator(true).build()?;
    let glob = glob.compile_matcher();
    let depth = (!path.contains("**")).then(|| name.iter().count() - folder.iter().count());
    let walk = WalkBuilder::new(root.join(folder)).standard_filters(false).max_depth(depth).build();
    let files = walk.flatten().filter(|entry| !entry.path().is_dir());
    let names = files.filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_owned()));
    Ok(names.filter(|name| glob.is_match(name)).collect())
}

/// Follows links, but not out of the root.
fn resolve(root: &Path, name: &Path) -> anyhow::Result<PathBuf> {
    let path = root.join(name).canonicalize()?;
    ensure!(path.starts_with(root), OUTSIDE);
    Ok(path)
}

fn load(root: &Path, name: &Path, room: &mut usize) -> anyhow::Result<String> {
    let (path, mut bytes) = (resolve(root, name)?, Vec::new());
    // Opening a pipe would wait for ever.
    ensure!(path.is_file(), "it is not a file; name a file, or a pattern such as out/*.env");
    std::fs::File::open(path)?.take(*room as u64 + 1).read_to_end(&mut bytes)?;
    *room = room
        .checked_sub(bytes.len())
        .with_context(|| format!("the job's dotenv files pass the limit of {BYTES} bytes"))?;
    // A byte order mark is dropped, and may say UTF-16, which is what PowerShell writes.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed && !text.contains('\0'), "it is not UTF-8 text; save it as UTF-8");
    Ok(text.into_owned())
}

fn parse(text: &str, variables: &mut Map<String, Value>) -> anyhow::Result<()> {
    for (number, line) in (1..).zip(text.lines()) {
        let (name, value) =
            variable(line.trim_ascii()).with_context(|| format!("line {number}"))?;
        variables.insert(name.to_owned(), value.into());
    }
    Ok(())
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
        (1..=NAME_CHARS).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'),
        "the name is {}; expected 1 to {NAME_CHARS} ASCII letters, digits and \"_\"",
        quote(name)
    );
    Ok((name, value.trim_ascii()))
}
