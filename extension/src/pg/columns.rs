//! Structs as rows. Their fields meet a query's columns by name, so order cannot matter.

use pgrx::pg_sys::{Datum, Oid};

use super::value::{Bind, Parameters, Read};

/// A struct that is read from, and written to, the columns that its fields are named after.
pub trait Columns: Sized {
    fn names() -> Vec<&'static str>;
    /// Reads one column for each of `names`, in that order.
    fn read(row: &mut Row) -> Self;
    fn give(&self, wanted: &mut Wanted);
}

/// Implements `Columns`. A field after `..` stands for the columns of its own type.
macro_rules! columns {
    ($type:ty { $($field:ident),* $(,)? $(..$part:ident: $part_type:ty),* }) => {
        impl $crate::pg::Columns for $type {
            fn names() -> Vec<&'static str> {
                [vec![$(stringify!($field)),*] $(, <$part_type>::names())*].concat()
            }

            fn read(row: &mut $crate::pg::Row) -> Self {
                Self { $($field: row.next(),)* $($part: <$part_type>::read(row),)* }
            }

            fn give(&self, wanted: &mut $crate::pg::Wanted) {
                $crate::pg::give!(wanted; $($field: self.$field),*);
                $(self.$part.give(wanted);)*
            }
        }
    };
}

/// Answers a `Wanted` from a list of `name: value`, and returns from the function if one matches.
macro_rules! give {
    ($wanted:ident; $($name:ident: $value:expr),* $(,)?) => {
        match $wanted.name() {
            $(Some(stringify!($name)) => return $wanted.set(&$value),)*
            _ => {}
        }
    };
}
pub(crate) use {columns, give};

/// A query's request for the value of one column.
pub struct Wanted<'a> {
    name: Option<&'a str>,
    parameters: &'a mut Parameters,
}

impl<'a> Wanted<'a> {
    /// Asks `give` for each name in turn.
    pub(super) fn gather(names: &[&str], give: impl Fn(&mut Wanted)) -> Parameters {
        let mut parameters = Parameters::with_capacity(names.len());
        for name in names {
            let mut wanted = Wanted { name: Some(name), parameters: &mut parameters };
            give(&mut wanted);
            if wanted.name.is_some() {
                pgrx::error!("a query asks for the unknown column {name}");
            }
        }
        parameters
    }

    /// `None` once it has been answered.
    pub fn name(&self) -> Option<&'a str> {
        self.name
    }

    pub fn set(&mut self, value: &dyn Bind) {
        self.name = None;
        value.bind(self.parameters);
    }
}

/// One row of a result, read column by column.
pub struct Row<'a> {
    pub(super) types: &'a [Oid],
    pub(super) values: &'a [Datum],
    pub(super) nulls: &'a [bool],
    /// The columns to read, by their place in the result.
    pub(super) order: std::slice::Iter<'a, usize>,
}

impl Row<'_> {
    pub fn next<T: Read>(&mut self) -> T {
        let column = self.order.next().copied().unwrap_or(usize::MAX);
        match (self.types.get(column), self.values.get(column), self.nulls.get(column)) {
            (Some(&oid), _, Some(true)) if oid == T::OID => T::null(),
            // SAFETY: the column has the type that `T` reads.
            (Some(&oid), Some(&datum), _) if oid == T::OID => unsafe { T::read(datum) },
            _ => pgrx::error!("column {column} of a query is no {}", std::any::type_name::<T>()),
        }
    }
}
