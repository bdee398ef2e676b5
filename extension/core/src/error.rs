//! The one error type: what kind of refusal it is, and each problem with its place.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// What a caller can do about an error. The extension maps each kind to a SQLSTATE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The input is wrong.
    Invalid,
    /// The input is past a limit of `budget`.
    Limit,
    /// No such run, job or key.
    NotFound,
    /// The call does not fit the present state of the run or job.
    Conflict,
    /// Something that legwork stored cannot be read back. It is nobody's mistake in the input.
    Damaged,
}

/// A place in a file. Both parts count from 1; the column counts characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// Who has to put a problem right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// The author of a workflow, of a file that it calls or includes, or of a spec of steps.
    File,
    /// Whoever gave the other arguments, such as the context.
    Caller,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The name in the context's `files`; `None` is the submitted file.
    pub file: Option<String>,
    pub at: Option<Position>,
    pub job: Option<String>,
    /// What was found and what would do.
    pub message: String,
    pub blame: Option<Blame>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .problems.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Error {
    pub kind: Kind,
    pub problems: Vec<Problem>,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        let problem =
            Problem { file: None, at: None, job: None, message: message.into(), blame: None };
        Self { kind, problems: vec![problem] }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, message)
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(Kind::Limit, message)
    }

    pub fn damaged(cause: impl fmt::Display) -> Self {
        let cause = printable(&cause.to_string());
        Self::new(Kind::Damaged, format!("stored state is damaged: {cause}"))
    }

    /// Places the problems that have no position yet. `in_job` and `in_file` work alike.
    pub fn at(mut self, at: Position) -> Self {
        for problem in &mut self.problems {
            problem.at.get_or_insert(at);
        }
        self
    }

    pub fn in_job(mut self, job: &str) -> Self {
        for problem in &mut self.problems {
            problem.job.get_or_insert_with(|| job.to_owned());
        }
        self
    }

    pub fn in_file(mut self, file: &str) -> Self {
        for problem in &mut self.problems {
            problem.file.get_or_insert_with(|| file.to_owned());
        }
        self
    }

    /// Blames the file for all that came up while it was read, except what `of_caller` has marked.
    pub fn of_file(self) -> Self {
        self.blaming(Blame::File)
    }

    /// For a fault of the context that is found while a file is read.
    pub fn of_caller(self) -> Self {
        self.blaming(Blame::Caller)
    }

    fn blaming(mut self, blame: Blame) -> Self {
        for problem in &mut self.problems {
            problem.blame.get_or_insert(blame);
        }
        self
    }
}

impl serde::Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{}: ", printable(file))?;
        }
        if let Some(at) = self.at {
            write!(f, "line {}, column {}: ", at.line, at.column)?;
        }
        if let Some(job) = &self.job {
            write!(f, "job {}: ", quote(job))?;
        }
        f.write_str(&self.message)
    }
}

/// One line, with control characters and changes of writing direction spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A user's text as a message shows it: printable, quoted and cut short.
pub fn quote(text: &str) -> String {
    const SHOWN: usize = 260;
    let more = if text.chars().nth(SHOWN).is_some() { "..." } else { "" };
    format!("\"{}{more}\"", printable(&text.chars().take(SHOWN).collect::<String>()))
}

/// The end of a message about an unknown word: the nearest choice, or else the choices.
pub fn suggest<'a>(found: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    const COMPARED: usize = 200;
    const LISTED: usize = 40;
    let fold = |word: &str| word.chars().take(64).collect::<String>().to_lowercase();
    let choices: Vec<&str> = choices.into_iter().take(COMPARED).collect();
    let found = fold(found);
    let length = found.chars().count();
    let distances =
        choices.iter().map(|choice| (strsim::osa_distance(&found, &fold(choice)), *choice));
    match distances.min_by_key(|(distance, _)| *distance) {
        None => "there is none to choose from".to_owned(),
        Some((distance, nearest)) if distance <= length.div_ceil(4) && distance < length => {
            format!("did you mean {}?", quote(nearest))
        }
        Some(_) => {
            let listed: Vec<String> =
                choices.iter().take(LISTED).map(|choice| quote(choice)).collect();
            let more = if choices.len() > LISTED { ", ..." } else { "" };
            format!("expected one of {}{more}", listed.join(", "))
        }
    }
}
