//! `json` and `jsonb` as text. pgrx's own types parse them, which loses spelling and can panic.

use std::ffi::CStr;

use legwork_core::budget;
use pgrx::callconv::{Arg, ArgAbi, BoxRet, FcInfo};
use pgrx::datum::{Datum, UnboxDatum};
use pgrx::{FromDatum, IntoDatum, direct_function_call, impl_sql_translatable, pg_sys};

use crate::refusal::OrRaise;

pub struct Json(pub String);
pub struct Jsonb(pub String);

impl FromDatum for Json {
    unsafe fn from_polymorphic_datum(
        datum: pg_sys::Datum,
        is_null: bool,
        _: pg_sys::Oid,
    ) -> Option<Self> {
        // SAFETY: json is stored as text is.
        unsafe { String::from_datum(datum, is_null) }.map(Self)
    }
}

impl FromDatum for Jsonb {
    unsafe fn from_polymorphic_datum(
        datum: pg_sys::Datum,
        is_null: bool,
        _: pg_sys::Oid,
    ) -> Option<Self> {
        // SAFETY: the caller gives a jsonb, which jsonb_out turns into a C string.
        let text = (!is_null).then(|| unsafe {
            let datum = pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).into();
            refuse_long_numbers(datum);
            direct_function_call::<&CStr>(pg_sys::jsonb_out, &[Some(datum)])
        })??;
        let owned = text.to_string_lossy().into_owned();
        // SAFETY: jsonb_out allocated the text, and nothing else points to it.
        unsafe { pg_sys::pfree(text.as_ptr().cast_mut().cast()) };
        Some(Self(owned))
    }
}

/// Written out, a few kilobytes of `1e131071` would be a gigabyte of text.
///
/// # Safety
/// `jsonb` must be one, and not toasted.
unsafe fn refuse_long_numbers(jsonb: pg_sys::Datum) {
    use pg_sys::JsonbIteratorToken::{WJB_DONE, WJB_ELEM, WJB_VALUE};
    unsafe {
        let root = &raw mut (*jsonb.cast_mut_ptr::<pg_sys::Jsonb>()).root;
        let (mut walk, mut value) = (pg_sys::JsonbIteratorInit(root), Default::default());
        loop {
            super::interrupt();
            match pg_sys::JsonbIteratorNext(&mut walk, &mut value, false) {
                WJB_DONE => return,
                WJB_ELEM | WJB_VALUE if value.type_ == pg_sys::jbvType::jbvNumeric => {
                    let number = [Some(value.val.numeric.into())];
                    let text = direct_function_call::<&CStr>(pg_sys::numeric_out, &number);
                    let length = text.map_or(0, CStr::count_bytes);
                    text.inspect(|text| pg_sys::pfree(text.as_ptr().cast_mut().cast()));
                    budget::within("characters in a number", length, budget::NUMBER_CHARS)
                        .or_raise();
                }
                _ => {}
            }
        }
    }
}

impl IntoDatum for Json {
    fn into_datum(self) -> Option<pg_sys::Datum> {
        self.0.into_datum()
    }

    fn type_oid() -> pg_sys::Oid {
        pg_sys::JSONOID
    }
}

impl IntoDatum for Jsonb {
    fn into_datum(self) -> Option<pg_sys::Datum> {
        let text = std::ffi::CString::new(self.0).ok()?;
        // SAFETY: jsonb_in takes a C string, which outlives the call.
        unsafe {
            pgrx::direct_function_call_as_datum(pg_sys::jsonb_in, &[Some(text.as_ptr().into())])
        }
    }

    fn type_oid() -> pg_sys::Oid {
        pg_sys::JSONBOID
    }
}

macro_rules! sql_type {
    ($type:ident, $sql:literal) => {
        impl_sql_translatable!($type, $sql);

        // SAFETY: these only forward to the conversions above, for the SQL type just declared.
        unsafe impl<'fcx> ArgAbi<'fcx> for $type {
            unsafe fn unbox_arg_unchecked(arg: Arg<'_, 'fcx>) -> Self {
                unsafe { arg.unbox_arg_using_from_datum() }
                    .unwrap_or_else(|| Self("null".to_owned()))
            }
        }

        unsafe impl UnboxDatum for $type {
            type As<'src> = Self;

            unsafe fn unbox<'src>(datum: Datum<'src>) -> Self::As<'src>
            where
                Self: 'src,
            {
                unsafe { Self::from_datum(datum.sans_lifetime(), false) }
                    .unwrap_or_else(|| Self("null".to_owned()))
            }
        }

        unsafe impl BoxRet for $type {
            unsafe fn box_into<'fcx>(self, fcinfo: &mut FcInfo<'fcx>) -> Datum<'fcx> {
                match self.into_datum() {
                    Some(datum) => unsafe { fcinfo.return_raw_datum(datum) },
                    None => fcinfo.return_null(),
                }
            }
        }
    };
}

sql_type!(Json, "json");
sql_type!(Jsonb, "jsonb");
