//! Answers of any size. Postgres sends one in slices that each state the whole length, so the
//! service finds room for it before reading it, and holds it only once.

use std::pin::pin;

use futures_util::TryStreamExt;
use tokio_postgres::types::FromSql;
use tokio_postgres::{Row, RowStream};

use super::{Database, Failure, Parameter};
use crate::serve::limits::Caller;

/// Wraps a query for `Database::answer`. The query gives at most one row, of two columns: the
/// answer as `bytea`, and a note of any type for the service's own use.
macro_rules! sliced {
    ($($query:literal),+) => {
        concat!(
            "SELECT length(whole), substr(whole, at, 65536), CASE WHEN at = 1 THEN note END FROM (",
            "SELECT whole, note, generate_series(1, length(whole), 65536) AS at FROM (",
            $($query),+,
            " OFFSET 0) answer (whole, note)) slices"
        )
    };
}
pub(crate) use sliced;

pub struct Answer {
    pub bytes: Vec<u8>,
    first_slice: Row,
}

impl Answer {
    pub fn note<'a, T: FromSql<'a>>(&'a self) -> Result<T, Failure> {
        Ok(self.first_slice.try_get(2)?)
    }
}

impl Database {
    /// Runs a `sliced!` query, and puts its answer between the two texts of `frame`.
    pub async fn answer(
        &self,
        caller: &Caller,
        sql: &'static str,
        parameters: &[Parameter<'_>],
        frame: [&str; 2],
    ) -> Result<Option<Answer>, Failure> {
        self.run(caller, sql, parameters, |slices| gather(caller, slices, frame)).await
    }
}

async fn gather(
    caller: &Caller,
    slices: RowStream,
    [before, after]: [&str; 2],
) -> Result<Option<Answer>, Failure> {
    let mut slices = pin!(slices);
    let Some(first_slice) = slices.try_next().await? else { return Ok(None) };
    let length = before.len() + first_slice.try_get::<_, i32>(0)? as usize + after.len();
    caller.make_room_for_answer(length).await.map_err(Failure::NoRoom)?;
    let mut bytes = Vec::with_capacity(length);
    bytes.extend_from_slice(before.as_bytes());
    bytes.extend_from_slice(first_slice.try_get(1)?);
    while let Some(slice) = slices.try_next().await? {
        bytes.extend_from_slice(slice.try_get(1)?);
    }
    bytes.extend_from_slice(after.as_bytes());
    Ok(Some(Answer { bytes, first_slice }))
}
