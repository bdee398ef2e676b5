//! Postgres's password file, whose lines are `host:port:database:user:password`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The password of the first line that matches. As in libpq, a missing file has none, and neither
/// has one that others may read.
pub fn password(file: &Path, wanted: [&str; 4]) -> Option<String> {
    if file.metadata().ok()?.permissions().mode() & 0o077 != 0 {
        tracing::warn!(file = %file.display(), "ignoring a passfile that others may read; chmod it to 600");
        return None;
    }
    let text = std::fs::read_to_string(file).ok()?;
    text.lines().filter(|line| !line.starts_with('#')).find_map(|mut line| {
        for wanted in wanted {
            line = match line.strip_prefix("*:") {
                Some(rest) => rest,
                None => Some(field(line)).filter(|(found, _)| found == wanted)?.1?,
            };
        }
        Some(field(line).0)
    })
}

/// A line's first field without its escapes, and what follows that field's colon.
fn field(line: &str) -> (String, Option<&str>) {
    let (mut characters, mut field) = (line.chars(), String::new());
    loop {
        match characters.next() {
            Some('\\') => field.push(characters.next().unwrap_or('\\')),
            Some(':') => return (field, Some(characters.as_str())),
            Some(c) => field.push(c),
            None => return (field, None),
        }
    }
}
