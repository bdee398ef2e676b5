//! Reads ids, queries and JSON bodies, and refuses wrong ones as problems.

mod query;
mod wording;

use std::marker::PhantomData;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use jiff::Timestamp;
use legwork_core::error::quote;
use legwork_core::exit_code;
use legwork_core::wording::syntax;
use serde::de::{self, DeserializeOwned, IgnoredAny, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_postgres::types::Type;
use utoipa::ToSchema;

use super::database::Parameter;
use super::problem::Problem;
pub use query::Query;

/// A larger body is parsed on another thread, so that other requests go on meanwhile.
const QUICK_BYTES: usize = 256 << 10;

/// A JSON object. No body at all, or `null`, is read as `{}`.
pub struct Object<T>(pub T);

impl<S: Sync, T: DeserializeOwned + Send + 'static> FromRequest<S> for Object<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        if request.uri().query().is_some_and(|query| !query.is_empty()) {
            return Err(Problem::invalid(
                "found a query string; this route reads a JSON body".to_owned(),
            ));
        }
        // `guard` has bounded it.
        let bytes = axum::body::to_bytes(request.into_body(), usize::MAX).await;
        let bytes = bytes.map_err(|error| Problem::internal(error.to_string()))?;
        if bytes.len() <= QUICK_BYTES {
            return parse(&bytes).map(Self);
        }
        static ONE_AT_A_TIME: Semaphore = Semaphore::const_new(1);
        let turn = ONE_AT_A_TIME.acquire().await;
        let parsed = tokio::task::spawn_blocking(move || (parse(&bytes), turn)).await;
        parsed.map_err(|error| Problem::internal(error.to_string()))?.0.map(Self)
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    let malformed = |detail| Problem::new(StatusCode::BAD_REQUEST, detail);
    let text = str::from_utf8(bytes).map_err(|error| {
        malformed(format!("the body is not UTF-8 from byte {} on", error.valid_up_to() + 1))
    })?;
    let text = text.trim_start_matches('\u{feff}');
    let text = if matches!(text.trim(), "" | "null") { "{}" } else { text };
    if !text.trim_start().starts_with('{') {
        let start = quote(&String::from_iter(text.trim_start().chars().take(20)));
        return Err(malformed(format!("the body must be a JSON object; it starts with {start}")));
    }
    match serde_json::from_str(text) {
        Ok(value) => return Ok(value),
        Err(error) if error.is_data() => {}
        Err(error) => {
            return Err(malformed(format!("the body is not valid JSON: {}", syntax(&error))));
        }
    }
    // Keeping track of the keys costs time, so only a wrong body is read that way.
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
        .map_err(|error| Problem::invalid(wording::of_body(&error)))
}

/// A list of which only the first `MOST` items are kept, since they take more room than their text.
pub struct List<T, const MOST: usize> {
    pub items: Vec<T>,
    pub length: usize,
}

impl<'de, T: Deserialize<'de>, const MOST: usize> Deserialize<'de> for List<T, MOST> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(ListReader(PhantomData))
    }
}

struct ListReader<T, const MOST: usize>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const MOST: usize> Visitor<'de> for ListReader<T, MOST> {
    type Value = List<T, MOST>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while items.len() < MOST {
            match list.next_element()? {
                Some(item) => items.push(item),
                None => return Ok(List { length: items.len(), items }),
            }
        }
        let mut length = MOST;
        while list.next_element::<IgnoredAny>()?.is_some() {
            length += 1;
        }
        Ok(List { items, length })
    }
}

/// The body of a route that takes no arguments.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

/// The run or job that a path names.
#[derive(utoipa::IntoParams)]
#[into_params(names("id"), parameter_in = Path)]
pub struct Id(i64);

impl Id {
    pub fn parameter(&self) -> Parameter<'_> {
        (&self.0, Type::INT8)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let id = Path::from_request_parts(parts, state).await;
        id.map(|Path(id)| Self(id))
            .map_err(|_| Problem::new(StatusCode::NOT_FOUND, "an id is a whole number"))
    }
}

/// Text without NUL.
#[derive(Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Text(String);

impl Text {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.0
    }
}

impl TryFrom<String> for Text {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains('\0') {
            Err("a string holds \\u0000, which Postgres cannot store")
        } else {
            Ok(Self(text))
        }
    }
}

/// A list in a query, with commas between its items.
#[derive(Deserialize)]
#[serde(try_from = "Text", bound = "T: FromStr")]
pub struct Commas<T>(pub Vec<T>);

impl<T: FromStr> TryFrom<Text> for Commas<T> {
    type Error = String;

    fn try_from(text: Text) -> Result<Self, String> {
        // Any text is a name, so only a list of ids can be wrong.
        let wrong =
            |item| format!("found the text {}; expected ids with commas between them", quote(item));
        let items = text.0.split(',').map(|item| item.parse().map_err(|_| wrong(item)));
        items.collect::<Result<_, _>>().map(Self)
    }
}

/// An integer. As in JSON Schema, `3.0` is one too.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Whole(i32);

impl From<Whole> for i32 {
    fn from(whole: Whole) -> Self {
        whole.0
    }
}

impl TryFrom<f64> for Whole {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        match number as i32 {
            whole if f64::from(whole) == number => Ok(Self(whole)),
            _ => Err(wording::of_number(number, wording::WHOLE)),
        }
    }
}

/// In its signed or its unsigned spelling.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct ExitCode(i32);

impl From<ExitCode> for i32 {
    fn from(code: ExitCode) -> Self {
        code.0
    }
}

impl TryFrom<f64> for ExitCode {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let code = exit_code::signed(number as i64).filter(|_| number.fract() == 0.0);
        code.map(Self).ok_or_else(|| wording::of_number(number, exit_code::EXPECTED))
    }
}

/// A time with its offset from UTC.
#[derive(Clone, Copy)]
pub struct Time(pub Timestamp);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(TimeReader)
    }
}

struct TimeReader;

impl Visitor<'_> for TimeReader {
    type Value = Time;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a time such as \"2030-01-01T00:00:00Z\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
        text.parse().map(Time).map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }
}

/// A JSON object, passed on as it was written, so that its keys keep their order.
#[derive(Deserialize, ToSchema)]
#[schema(value_type = Object)]
pub struct Raw(Box<RawValue>);

impl Raw {
    pub fn as_str(&self) -> &str {
        self.0.get()
    }
}

impl From<Raw> for String {
    fn from(raw: Raw) -> Self {
        Box::<str>::from(raw.0).into()
    }
}

/// Seconds to wait for something to answer with, from 0 to 60.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Option<f64>")]
pub struct Wait(Duration);

impl Wait {
    /// A long wait ends on the next quarter second. An idle fleet then renews its polls in bursts,
    /// which costs far less than waking up for each.
    pub fn deadline(self) -> Instant {
        const LONG: Duration = Duration::from_secs(5);
        const BEAT_NANOS: u128 = 250_000_000;
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        let deadline = Instant::now() + self.0;
        if self.0 < LONG {
            return deadline;
        }
        *ORIGIN
            + Duration::from_nanos_u128(
                (deadline - *ORIGIN).as_nanos().next_multiple_of(BEAT_NANOS),
            )
    }
}

impl TryFrom<Option<f64>> for Wait {
    type Error = String;

    fn try_from(seconds: Option<f64>) -> Result<Self, String> {
        match seconds.unwrap_or_default() {
            seconds @ 0.0..=60.0 => Ok(Self(Duration::from_secs_f64(seconds))),
            seconds => Err(wording::of_number(seconds, "seconds from 0 to 60")),
        }
    }
}
