//! The mistakes that an error found in a file, as JSON that a backend can show to the file's author.

use serde_json::json;

use crate::budget::{self, MESSAGE_CHARS, MISTAKES_BYTES};
use crate::error::{Blame, Error, Kind, Problem};

/// `[{file, line, column, job, message}]`, or `None` if no file is to blame.
pub fn of(error: &Error) -> Option<String> {
    if !matches!(error.kind, Kind::Invalid | Kind::Limit) {
        return None;
    }
    let in_files = error.problems.iter().filter(|problem| problem.blame == Some(Blame::File));
    let mut bytes = "[".len();
    // Its texts are cut, so the first one always fits.
    let fitting = in_files.map(to_json).take_while(|mistake| {
        bytes += mistake.len() + ",".len();
        bytes <= MISTAKES_BYTES
    });
    let mistakes = Vec::from_iter(fitting);
    (!mistakes.is_empty()).then(|| format!("[{}]", mistakes.join(",")))
}

fn to_json(problem: &Problem) -> String {
    let cut = |text: &String| budget::shortened(text, MESSAGE_CHARS);
    let mistake = json!({
        "file": problem.file.as_ref().map(cut),
        "line": problem.at.map(|at| at.line),
        "column": problem.at.map(|at| at.column),
        "job": problem.job.as_ref().map(cut),
        "message": cut(&problem.message),
    });
    mistake.to_string()
}
