//! Reads a query string, so that a wrong one is refused in the same words as a wrong body.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::de::value::{Error, MapDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use super::wording;
use crate::serve::problem::Problem;

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        // As in `?after=&wait=`, a key with no value is one that was left out.
        let pairs = parts.uri.query().unwrap_or_default().split('&');
        let given: Vec<&str> =
            pairs.filter(|pair| !matches!(pair.split_once('='), Some((_, "")))).collect();
        let uri = format!("/?{}", given.join("&")).parse().unwrap_or_default();
        let given = axum::extract::Query::<Vec<(String, String)>>::try_from_uri(&uri)
            .map_err(|rejection| Problem::invalid(rejection.body_text()))?;
        let reader = MapDeserializer::new(given.0.into_iter().map(|(key, it)| (key, Word(it))));
        serde_path_to_error::deserialize(reader)
            .map(Self)
            .map_err(|error| Problem::invalid(wording::of_query(&error)))
    }
}

/// A value, which is a number or a boolean where one is wanted and it looks like one.
struct Word(String);

macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match (self.0.parse(), self.0.parse()) {
                (Ok(whole), _) => visitor.visit_i64(whole),
                (_, Ok(number)) => visitor.visit_f64(number),
                _ => visitor.visit_string(self.0),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Word {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_string(self.0)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.parse() {
            Ok(flag) => visitor.visit_bool(flag),
            Err(_) => visitor.visit_string(self.0),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    numbers!(deserialize_i32 deserialize_i64 deserialize_f64);

    serde::forward_to_deserialize_any! {
        i8 i16 u8 u16 u32 u64 f32 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_> for Word {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
