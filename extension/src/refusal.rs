//! Errors that a caller can act on, and their SQLSTATEs.

use legwork_core::error::{Error, Kind};
use legwork_core::mistakes;
use pgrx::PgSqlErrorCode::{self, *};

#[derive(Clone)]
pub struct Refusal {
    pub code: PgSqlErrorCode,
    pub message: String,
    /// The JSON for DETAIL, if a file is to blame.
    pub mistakes: Option<String>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match error.kind {
            Kind::Invalid => ERRCODE_INVALID_PARAMETER_VALUE,
            Kind::Limit => ERRCODE_PROGRAM_LIMIT_EXCEEDED,
            Kind::NotFound => ERRCODE_NO_DATA_FOUND,
            Kind::Conflict => ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            Kind::Damaged => ERRCODE_DATA_CORRUPTED,
        };
        Self { code, message: error.to_string(), mistakes: mistakes::of(&error) }
    }
}

impl Refusal {
    pub fn new(code: PgSqlErrorCode, message: String) -> Self {
        Self { code, message, mistakes: None }
    }

    pub fn null(argument: &str) -> Self {
        Self::new(ERRCODE_NULL_VALUE_NOT_ALLOWED, format!("{argument} must not be null"))
    }

    /// For one member of a call that serves many, which the others were not to wait for.
    pub fn deferred() -> Self {
        Self::new(ERRCODE_LOCK_NOT_AVAILABLE, "this member must ask again".to_owned())
    }

    /// Says which part of the call this is about.
    pub fn about(self, part: &str) -> Self {
        Self { message: format!("{part}: {}", self.message), ..self }
    }

    /// The library is of one version, and the extension's tables and functions of another.
    pub fn needs_update(installed: &str) -> Self {
        let library = env!("CARGO_PKG_VERSION");
        Self::new(
            ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            format!(
                "the extension legwork is at version {installed}, and this connection has the library \
                 of {library}; as a superuser, run ALTER EXTENSION legwork UPDATE, then connect again"
            ),
        )
    }

    /// As a row's `sqlstate` and `message`.
    pub fn into_columns(self) -> (String, String) {
        (self.sqlstate(), self.message)
    }

    /// Postgres packs the five characters into six bits each.
    pub fn sqlstate(&self) -> String {
        (0..5)
            .map(|place| char::from(((self.code as i32 >> (6 * place)) & 0x3f) as u8 + b'0'))
            .collect()
    }
}

pub fn raise(refusal: impl Into<Refusal>) -> ! {
    let Refusal { code, message, mistakes } = refusal.into();
    if let Some(mistakes) = mistakes {
        pgrx::ereport!(ERROR, code, message, mistakes);
    }
    pgrx::ereport!(ERROR, code, message);
}

pub trait OrRaise<T> {
    fn or_raise(self) -> T;
}

impl<T, E: Into<Refusal>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> T {
        self.unwrap_or_else(|error| raise(error))
    }
}

/// Functions that write are not STRICT, which would make a null argument a silent no-op.
pub fn required<T>(argument: &str, value: Option<T>) -> T {
    value.unwrap_or_else(|| raise(Refusal::null(argument)))
}

/// A name that goes into an index.
pub fn name(argument: &str, value: Option<String>) -> String {
    checked_name(argument, required(argument, value)).or_raise()
}

pub fn checked_name(argument: &str, value: String) -> Result<String, Error> {
    const LONGEST: usize = 255;
    if value.is_empty() {
        return Err(Error::invalid(format!("{argument} must not be empty")));
    }
    let what = format!("characters in {argument}");
    legwork_core::budget::within(&what, value.chars().count(), LONGEST).map(|()| value)
}

pub fn not_found(what: &str, id: i64) -> Error {
    Error::new(Kind::NotFound, format!("there is no {what} {id}"))
}
