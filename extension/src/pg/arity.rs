//! A guard for functions that gain arguments from one version to the next.

use pgrx::callconv::{Arg, ArgAbi};
use pgrx::pg_sys::{self, FunctionCallInfo};
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};

/// A function's first parameter, which SQL does not see. `N` counts those that follow it.
///
/// Until the extension is updated, the old SQL declares the function with fewer arguments. pgrx would
/// report that as an internal error before the function's body runs.
pub struct Arity<const N: i16>;

// SAFETY: it reads no argument.
unsafe impl<'call, const N: i16> ArgAbi<'call> for Arity<N> {
    unsafe fn unbox_arg_unchecked(arg: Arg<'_, 'call>) -> Self {
        // SAFETY: the pointer is that of the call in progress, and SPI is connected for the check.
        unsafe {
            if (*FunctionCallInfo::unbox_arg_unchecked(arg)).nargs < N {
                pg_sys::SPI_connect();
                super::query::check_version(true);
                pg_sys::SPI_finish();
            }
        }
        Self
    }

    fn is_virtual_arg() -> bool {
        true
    }
}

// SAFETY: it has no SQL type, and is left out of the declaration.
unsafe impl<const N: i16> SqlTranslatable for Arity<N> {
    const TYPE_IDENT: &'static str = "Arity";
    const TYPE_ORIGIN: TypeOrigin = TypeOrigin::External;
    const ARGUMENT_SQL: Result<SqlMappingRef, ArgumentError> = Ok(SqlMappingRef::Skip);
    const RETURN_SQL: Result<ReturnsRef, ReturnsError> = Ok(ReturnsRef::One(SqlMappingRef::Skip));
}
