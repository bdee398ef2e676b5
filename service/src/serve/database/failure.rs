//! Why a call gave no rows.

use std::error::Error;
use std::fmt;

use tokio_postgres::error::DbError;

use crate::serve::limits::NoRoom;

#[derive(Debug)]
pub enum Failure {
    PoolIsFull,
    NoConnection(String),
    ReadOnly,
    NoRoom(NoRoom),
    TimedOut,
    Closed,
    Call(tokio_postgres::Error),
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Call(error)
    }
}

impl Failure {
    fn reported(&self) -> Option<&DbError> {
        match self {
            Self::Call(error) => error.as_db_error(),
            _ => None,
        }
    }

    pub fn sqlstate(&self) -> Option<&str> {
        self.reported().map(|error| error.code().code())
    }

    /// Postgres names the source file that raised each error.
    fn came_from(&self, files: &[&str]) -> bool {
        self.reported().and_then(DbError::file).is_some_and(|file| files.contains(&file))
    }

    /// Ours come from Rust or from a RAISE.
    pub fn raised_by_extension(&self) -> Option<&DbError> {
        let error = self.reported().filter(|_| !self.is_passing())?;
        let from_rust = error.file().is_some_and(|file| file.ends_with(".rs"));
        (from_rust || error.routine() == Some("exec_stmt_raise")).then_some(error)
    }

    /// Postgres could not turn a text into `json` or `jsonb`.
    pub fn refused_json(&self) -> bool {
        const TOO_DEEP: &str = "54001";
        let parsers = ["json.c", "jsonb.c", "jsonb_util.c", "jsonfuncs.c", "numeric.c"];
        !self.is_passing() && (self.sqlstate() == Some(TOO_DEEP) || self.came_from(&parsers))
    }

    pub fn lost_a_race(&self) -> bool {
        matches!(self.sqlstate(), Some("40001" | "40P01"))
    }

    /// It gave up waiting for a lock.
    pub fn met_a_lock(&self) -> bool {
        self.sqlstate() == Some("55P03")
    }

    /// Postgres stopped it and rolled it back, as `statement_timeout` does.
    pub fn was_cancelled(&self) -> bool {
        self.sqlstate() == Some("57014")
    }

    pub fn met_a_standby(&self) -> bool {
        matches!(self, Self::ReadOnly) || self.sqlstate() == Some("25006")
    }

    /// A prepared statement is missing or is there already, so the session is shared with others.
    pub fn met_a_pooler(&self) -> bool {
        matches!(self.sqlstate(), Some("26000" | "42P05"))
    }

    /// The same call may work later.
    pub fn is_passing(&self) -> bool {
        // A broken connection, a standby, a transaction's timeouts, a lost race, a lack of
        // resources, a lock timeout, a shutdown, a fault of the disk.
        const PASSING: [&str; 9] =
            ["08", "25006", "25P03", "25P04", "40", "53", "55P03", "57", "58"];
        // Postgres calls these limits: a full NOTIFY queue, and transaction ids that run out.
        let is_used_up = || self.came_from(&["async.c", "varsup.c", "multixact.c"]);
        self.sqlstate().is_none_or(|sqlstate| {
            PASSING.iter().any(|class| sqlstate.starts_with(class))
                || (sqlstate == "54000" && is_used_up())
        })
    }
}

/// For the log. DETAIL is left out, since it may quote a row that holds a token.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PoolIsFull => f.write_str("no connection of the pool came free; see --pool-size"),
            Self::NoConnection(cause) => f.write_str(cause),
            Self::ReadOnly => f.write_str("the server is a standby, or is read-only"),
            Self::NoRoom(_) => f.write_str("there was no room for the answer; see --buffer-size"),
            Self::TimedOut => f.write_str("the call timed out"),
            Self::Closed => f.write_str("the connection closed"),
            Self::Call(error) => match (error.as_db_error(), error.source()) {
                (Some(error), _) => write!(f, "{}: {}", error.code().code(), error.message()),
                (None, Some(source)) => write!(f, "{error}: {source}"),
                (None, None) => error.fmt(f),
            },
        }
    }
}

impl Error for Failure {}
