//! Rust values as query parameters and result columns.

use std::rc::Rc;

use legwork_core::engine::state::Time;
use legwork_core::stored;
use legwork_core::submission::to_json;
use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::{FromDatum, IntoDatum};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};

use crate::refusal::{OrRaise, raise};

pub trait Typed {
    const OID: Oid;
}

pub trait Bind {
    /// The SQL type and the value, allocated in the current memory context.
    fn bind(&self) -> (Oid, Option<Datum>);
}

pub trait Read: Typed + Sized {
    /// # Safety
    /// `datum` must be of the type `Self::OID`.
    unsafe fn read(datum: Datum) -> Self;

    fn null() -> Self {
        pgrx::error!("stored state is damaged: a column is null")
    }
}

/// A plain enum, stored as its name.
pub struct Word<T>(pub T);
/// A structure, stored as JSON text.
pub struct AsJson<T>(pub T);

macro_rules! typed {
    ($($type:ty => $oid:ident),*) => { $(impl Typed for $type { const OID: Oid = pg_sys::$oid; })* };
}
typed!(bool => BOOLOID, i32 => INT4OID, i64 => INT8OID, f64 => FLOAT8OID, Time => TIMESTAMPTZOID, [u8] => BYTEAOID);
typed!(str => TEXTOID, String => TEXTOID, Rc<str> => TEXTOID);
typed!([i32] => INT4ARRAYOID, [i64] => INT8ARRAYOID, [String] => TEXTARRAYOID);
typed!(Vec<i32> => INT4ARRAYOID, Vec<i64> => INT8ARRAYOID, Vec<String> => TEXTARRAYOID);

impl<T> Typed for Word<T> {
    const OID: Oid = pg_sys::TEXTOID;
}

impl<T> Typed for AsJson<T> {
    const OID: Oid = pg_sys::TEXTOID;
}

impl<T: Typed> Typed for Option<T> {
    const OID: Oid = T::OID;
}

impl<T: Typed + ?Sized> Typed for &T {
    const OID: Oid = T::OID;
}

macro_rules! bind {
    ($($($type:ty),+ => |$value:ident| $datum:expr;)*) => {
        $($(impl Bind for $type {
            fn bind(&self) -> (Oid, Option<Datum>) {
                let $value = self;
                (Self::OID, $datum.into_datum())
            }
        })+)*
    };
}
bind! {
    bool, i32, i64, f64 => |value| *value;
    Time => |time| time.0;
    str, [u8], [i32], [i64] => |value| value;
    String, Rc<str>, Vec<i32>, Vec<i64> => |value| &value[..];
    [String], Vec<String> => |texts| texts.iter().map(String::as_str).collect::<Vec<_>>();
}

impl<T: Serialize> Bind for Word<T> {
    fn bind(&self) -> (Oid, Option<Datum>) {
        to_json(&self.0).trim_matches('"').bind()
    }
}

impl<T: Serialize> Bind for AsJson<T> {
    fn bind(&self) -> (Oid, Option<Datum>) {
        to_json(&self.0).bind()
    }
}

impl<T: Bind + Typed> Bind for Option<T> {
    fn bind(&self) -> (Oid, Option<Datum>) {
        self.as_ref().map_or((T::OID, None), Bind::bind)
    }
}

impl<T: Bind + ?Sized> Bind for &T {
    fn bind(&self) -> (Oid, Option<Datum>) {
        (**self).bind()
    }
}

macro_rules! read {
    ($($type:ty),*) => {
        $(impl Read for $type {
            unsafe fn read(datum: Datum) -> Self {
                // SAFETY: the caller has checked the type.
                unsafe { Self::from_datum(datum, false) }.unwrap_or_else(Self::null)
            }
        })*
    };
}
read!(bool, i32, i64, f64, String, Vec<i32>, Vec<i64>, Vec<String>);

// SAFETY, for the rest: each is read as the type that it is stored as.
impl Read for Time {
    unsafe fn read(datum: Datum) -> Self {
        Self(unsafe { i64::read(datum) })
    }
}

impl Read for Rc<str> {
    unsafe fn read(datum: Datum) -> Self {
        unsafe { String::read(datum) }.into()
    }
}

impl<T: DeserializeOwned> Read for Word<T> {
    unsafe fn read(datum: Datum) -> Self {
        let word = T::deserialize(unsafe { String::read(datum) }.into_deserializer());
        Self(word.unwrap_or_else(|error: serde::de::value::Error| {
            raise(legwork_core::error::Error::invalid(error.to_string()))
        }))
    }
}

impl<T: DeserializeOwned> Read for AsJson<T> {
    unsafe fn read(datum: Datum) -> Self {
        Self(stored::read(&unsafe { String::read(datum) }).or_raise())
    }
}

impl<T: Read> Read for Option<T> {
    unsafe fn read(datum: Datum) -> Self {
        Some(unsafe { T::read(datum) })
    }

    fn null() -> Self {
        None
    }
}
