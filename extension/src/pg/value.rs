//! Rust values as query parameters and result columns.

use std::rc::Rc;

use legwork_core::engine::state::Time;
use legwork_core::stored::Account;
use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::{FromDatum, IntoDatum};

/// The values of one execution of a query. Only this module can put a datum in, always with its
/// true type, and a `Parameters` never outlives the memory that they point to.
pub struct Parameters {
    pub(super) types: Vec<Oid>,
    pub(super) values: Vec<Datum>,
    pub(super) nulls: Vec<bool>,
}

impl Parameters {
    pub(super) fn with_capacity(count: usize) -> Self {
        Self {
            types: Vec::with_capacity(count),
            values: Vec::with_capacity(count),
            nulls: Vec::with_capacity(count),
        }
    }

    pub(super) fn push(&mut self, oid: Oid, datum: Option<Datum>) {
        self.types.push(oid);
        self.values.push(datum.unwrap_or(Datum::null()));
        self.nulls.push(datum.is_none());
    }
}

pub trait Typed {
    const OID: Oid;
}

pub trait Bind {
    fn bind(&self, to: &mut Parameters);
}

pub trait Read: Typed + Sized {
    /// # Safety
    /// `datum` must be of the type `Self::OID`.
    unsafe fn read(datum: Datum) -> Self;

    fn null() -> Self {
        crate::refusal::raise(legwork_core::error::Error::damaged("a column is null"))
    }
}

/// A value that is stored as text.
pub trait AsText: Sized {
    fn to_text(&self) -> String;
    fn from_text(text: &str) -> Self;
}

macro_rules! typed {
    ($($type:ty => $oid:ident),*) => { $(impl Typed for $type { const OID: Oid = pg_sys::$oid; })* };
}
typed!(bool => BOOLOID, i32 => INT4OID, i64 => INT8OID, f64 => FLOAT8OID, Time => TIMESTAMPTZOID);
typed!(Account => INT8OID, &[u8] => BYTEAOID, &str => TEXTOID, String => TEXTOID, Rc<str> => TEXTOID);
typed!(&[i32] => INT4ARRAYOID, &[i64] => INT8ARRAYOID, &[String] => TEXTARRAYOID);
typed!(Vec<i32> => INT4ARRAYOID, Vec<i64> => INT8ARRAYOID, Vec<String> => TEXTARRAYOID);

impl<T: AsText> Typed for T {
    const OID: Oid = pg_sys::TEXTOID;
}

impl<T: Typed> Typed for Option<T> {
    const OID: Oid = T::OID;
}

macro_rules! bind {
    ($($($type:ty),+ => |$value:ident| $datum:expr;)*) => {
        $($(impl Bind for $type {
            fn bind(&self, to: &mut Parameters) {
                let $value = self;
                to.push(Self::OID, $datum.into_datum());
            }
        })+)*
    };
}
bind! {
    bool, i32, i64, f64, &str, &[u8], &[i32], &[i64] => |value| *value;
    Time, Account => |value| value.0;
    String, Rc<str>, Vec<i32>, Vec<i64> => |value| &value[..];
    &[String], Vec<String> => |texts| texts.iter().map(String::as_str).collect::<Vec<_>>();
}

impl<T: AsText> Bind for T {
    fn bind(&self, to: &mut Parameters) {
        self.to_text().bind(to);
    }
}

impl<T: Bind + Typed> Bind for Option<T> {
    fn bind(&self, to: &mut Parameters) {
        match self {
            Some(value) => value.bind(to),
            None => to.push(T::OID, None),
        }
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

impl Read for Account {
    unsafe fn read(datum: Datum) -> Self {
        Self(unsafe { i64::read(datum) })
    }
}

impl Read for Rc<str> {
    unsafe fn read(datum: Datum) -> Self {
        unsafe { String::read(datum) }.into()
    }
}

impl<T: AsText> Read for T {
    unsafe fn read(datum: Datum) -> Self {
        Self::from_text(&unsafe { String::read(datum) })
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
