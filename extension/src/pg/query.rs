//! Runs the named queries of `sql/queries`, each with one generic plan kept for the backend's life.
//!
//! A query takes a few values as `$1`, `$2`; or one row's columns as `:name`; or many rows as
//! `unnest($1) AS t (name type, …)`.

use std::ffi::{CStr, CString};
use std::ops::ControlFlow::{self, Continue};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use pgrx::pg_sys::{self, Datum, Oid};

use super::columns::{Columns, Row, Wanted};
use super::planner::Planner;
use super::text;
use super::value::{Bind, Parameters, Read};

macro_rules! query {
    ($name:expr) => {{
        static QUERY: $crate::pg::Query = $crate::pg::Query::new(include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../sql/queries/",
            $name,
            ".sql"
        )));
        &QUERY
    }};
}

/// `NAME.sql`, which takes one row, and `NAME_many.sql`, which takes many.
macro_rules! one_or_many {
    ($name:literal) => {
        $crate::pg::OneOrMany(
            $crate::pg::query!($name),
            $crate::pg::query!(concat!($name, "_many")),
        )
    };
}
pub(crate) use {one_or_many, query};

pub struct Query {
    text: &'static str,
    /// The text that Postgres gets, and the columns that it takes from a row.
    input: OnceLock<(String, Vec<&'static str>)>,
    plan: OnceLock<Plan>,
}

struct Plan {
    pointer: AtomicPtr<pg_sys::_SPI_plan>,
    parameter_types: Vec<Oid>,
    /// See `Row::order`.
    order: Vec<usize>,
}

/// Where a query's rows go. Without `names`, columns are read in the order that the query gives them.
struct Reader<'a> {
    names: Option<fn() -> Vec<&'static str>>,
    each: &'a mut dyn FnMut(&mut Row) -> ControlFlow<()>,
}

impl Query {
    pub const fn new(text: &'static str) -> Self {
        Self { text, input: OnceLock::new(), plan: OnceLock::new() }
    }

    /// Returns how many rows it changed.
    pub fn run(&self, values: &[&dyn Bind]) -> u64 {
        self.with_values(values, None)
    }

    /// For a few columns, read by their place. A struct is read with `load`.
    pub fn rows<T>(&self, values: &[&dyn Bind], mut read: impl FnMut(&mut Row) -> T) -> Vec<T> {
        let mut rows = Vec::new();
        let each = &mut |row: &mut Row| {
            rows.push(read(row));
            Continue(())
        };
        self.with_values(values, Some(Reader { names: None, each }));
        rows
    }

    pub fn first<T>(&self, values: &[&dyn Bind], read: impl FnMut(&mut Row) -> T) -> Option<T> {
        self.rows(values, read).into_iter().next()
    }

    pub fn column<T: Read>(&self, values: &[&dyn Bind]) -> Vec<T> {
        self.rows(values, |row| row.next())
    }

    pub fn value<T: Read>(&self, values: &[&dyn Bind]) -> Option<T> {
        self.first(values, |row| row.next())
    }

    pub fn is_true(&self, values: &[&dyn Bind]) -> bool {
        self.value(values) == Some(true)
    }

    pub fn load<T: Columns>(&self, values: &[&dyn Bind]) -> Vec<T> {
        collect(|reader| _ = self.with_values(values, Some(reader)))
    }

    /// Like `load`, but the long texts of the rows after a `Break` are never fetched.
    pub fn visit<T: Columns>(
        &self,
        values: &[&dyn Bind],
        mut visit: impl FnMut(T) -> ControlFlow<()>,
    ) {
        let each = &mut |row: &mut Row| visit(T::read(row));
        self.with_values(values, Some(Reader { names: Some(T::names), each }));
    }

    /// Runs a query that takes one row. Returns how many rows it changed.
    pub fn write(&self, give: impl Fn(&mut Wanted)) -> u64 {
        self.with_row(&give, None)
    }

    /// Like `write`, and loads what the query gives back.
    pub fn exchange<T: Columns>(&self, give: impl Fn(&mut Wanted)) -> Vec<T> {
        collect(|reader| _ = self.with_row(&give, Some(reader)))
    }

    /// Runs a query that takes many rows, a few hundred at a time.
    pub fn write_many<R>(&self, rows: &[R], give: impl Fn(&R, &mut Wanted)) {
        chunks(rows).for_each(|rows| self.with_rows(rows, &give, None));
    }

    /// Like `write_many`, and loads what the query gives back.
    pub fn exchange_many<R, T: Columns>(
        &self,
        rows: &[R],
        give: impl Fn(&R, &mut Wanted),
    ) -> Vec<T> {
        chunks(rows).flat_map(|rows| collect(|to| self.with_rows(rows, &give, Some(to)))).collect()
    }

    fn with_values(&self, values: &[&dyn Bind], reader: Option<Reader>) -> u64 {
        self.execute(self.text, reader, &|| {
            let mut parameters = Parameters::with_capacity(values.len());
            values.iter().for_each(|value| value.bind(&mut parameters));
            parameters
        })
    }

    fn with_row(&self, give: &dyn Fn(&mut Wanted), reader: Option<Reader>) -> u64 {
        let (text, names) = self.input.get_or_init(|| text::number_parameters(self.text));
        self.execute(text, reader, &|| Wanted::gather(names, give))
    }

    fn with_rows<R>(&self, rows: &[R], give: &dyn Fn(&R, &mut Wanted), reader: Option<Reader>) {
        let (text, names) =
            self.input.get_or_init(|| (self.text.to_owned(), text::record_columns(self.text)));
        self.execute(text, reader, &|| {
            records(rows.iter().map(|row| Wanted::gather(names, |wanted| give(row, wanted))))
        });
    }

    /// Each query runs read-write, so on a fresh snapshot, yet assigns no transaction id by itself.
    /// Its parameters and results live in a connection of its own, and are freed with it.
    fn execute(&self, text: &str, reader: Option<Reader>, bind: &dyn Fn() -> Parameters) -> u64 {
        let latest = LATEST_SNAPSHOT.swap(false, Relaxed);
        // SAFETY: SPI is connected throughout, and an error leaves its clean-up to the transaction's
        // abort. The parameters are checked to have the types that the plan was prepared with.
        unsafe {
            pg_sys::SPI_connect();
            let Parameters { types, mut values, nulls } = bind();
            let planner = Planner::by_index();
            let is_valid = |plan: &Plan| pg_sys::SPI_plan_is_valid(plan.pointer.load(Relaxed));
            check_version(self.plan.get().is_some_and(|plan| !is_valid(plan)));
            let names = reader.as_ref().and_then(|reader| reader.names);
            let plan = self.plan.get_or_init(|| Plan::prepare(text, types.clone(), names));
            if types != plan.parameter_types {
                pgrx::error!("this query was given parameters of other types than before: {text}");
            }
            let nulls: Vec<_> = nulls.iter().map(|&null| if null { b'n' } else { b' ' }).collect();
            let (pointer, values, nulls) =
                (plan.pointer.load(Relaxed), values.as_mut_ptr(), nulls.as_ptr().cast());
            let status = if latest {
                let (snapshot, none) = (pg_sys::GetLatestSnapshot(), std::ptr::null_mut());
                pg_sys::SPI_execute_snapshot(
                    pointer, values, nulls, snapshot, none, false, false, 0,
                )
            } else {
                pg_sys::SPI_execute_plan(pointer, values, nulls, false, 0)
            };
            drop(planner);
            if status < 0 {
                pgrx::error!("a query failed with SPI status {status}");
            }
            let count = pg_sys::SPI_processed;
            if let Some((table, reader)) = pg_sys::SPI_tuptable.as_ref().zip(reader) {
                read(table, &plan.order, reader);
            }
            pg_sys::SPI_finish();
            count
        }
    }
}

/// Starting a statement is most of its cost, and one with `unnest` costs the most to start. So the
/// first query runs for each of a few rows, and the second for more.
pub struct OneOrMany(pub &'static Query, pub &'static Query);

impl OneOrMany {
    const FEW: usize = 2;

    pub fn write<R>(self, rows: &[R], give: impl Fn(&R, &mut Wanted)) {
        if rows.len() <= Self::FEW {
            rows.iter().for_each(|row| _ = self.0.write(|wanted| give(row, wanted)));
        } else {
            self.1.write_many(rows, give);
        }
    }

    pub fn exchange<R, T: Columns>(self, rows: &[R], give: impl Fn(&R, &mut Wanted)) -> Vec<T> {
        if rows.len() <= Self::FEW {
            return rows.iter().flat_map(|row| self.0.exchange(|it| give(row, it))).collect();
        }
        self.1.exchange_many(rows, give)
    }
}

static LATEST_SNAPSHOT: AtomicBool = AtomicBool::new(false);

/// The one query that `read` runs sees all that has committed, at any isolation level.
pub fn in_latest_snapshot<T>(read: impl FnOnce() -> T) -> T {
    LATEST_SNAPSHOT.store(true, Relaxed);
    read()
}

fn collect<T: Columns>(run: impl FnOnce(Reader)) -> Vec<T> {
    let mut rows = Vec::new();
    let each = &mut |row: &mut Row| {
        rows.push(T::read(row));
        Continue(())
    };
    run(Reader { names: Some(T::names), each });
    rows
}

/// The most rows that go into one statement.
pub const MOST_ROWS: usize = 500;

fn chunks<T>(rows: &[T]) -> impl Iterator<Item = &[T]> {
    rows.chunks(MOST_ROWS)
}

/// Slices of rows that may be long, each small enough to be copied into one statement.
pub fn light_chunks<T>(rows: &[T], bytes: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    const CHUNK_BYTES: usize = 4 << 20;
    chunks(rows).flat_map(move |rows| {
        let longest = rows.iter().map(&bytes).max().unwrap_or_default();
        rows.chunks(1 + CHUNK_BYTES / (1 + longest))
    })
}

impl Plan {
    /// # Safety
    /// SPI must be connected.
    unsafe fn prepare(
        text: &str,
        mut types: Vec<Oid>,
        names: Option<fn() -> Vec<&'static str>>,
    ) -> Self {
        let source = CString::new(text).unwrap_or_default();
        let generic = pg_sys::CURSOR_OPT_GENERIC_PLAN as i32;
        // SAFETY: the text is one statement, so the plan has one source.
        unsafe {
            let count = types.len() as i32;
            let plan =
                pg_sys::SPI_prepare_cursor(source.as_ptr(), count, types.as_mut_ptr(), generic);
            let source = (*(*pg_sys::SPI_plan_get_plan_sources(plan)).elements).ptr_value;
            let result = (*source.cast::<pg_sys::CachedPlanSource>()).resultDesc;
            let mut found = Vec::new();
            if !result.is_null() {
                let shape = pgrx::PgTupleDesc::from_pg_unchecked(result);
                found.extend(shape.iter().map(|column| column.name().to_owned()));
            }
            let place = |name: &str| {
                let place = found.iter().position(|found| found == name);
                place.unwrap_or_else(|| pgrx::error!("no column {name} in this query: {text}"))
            };
            let order = match names {
                Some(names) => names().into_iter().map(place).collect(),
                None => (0..found.len()).collect(),
            };
            pg_sys::SPI_keepplan(plan);
            Self { pointer: AtomicPtr::new(plan), parameter_types: types, order }
        }
    }
}

/// Refuses to run on the tables of another version. It looks once, and again whenever Postgres has
/// outdated a plan, as creating or updating the extension does.
///
/// # Safety
/// SPI must be connected.
pub(super) unsafe fn check_version(plan_is_outdated: bool) {
    const VERSION: &CStr = c"SELECT extversion FROM pg_catalog.pg_extension \
        WHERE extname OPERATOR(pg_catalog.=) 'legwork'";
    static CHECKED: AtomicBool = AtomicBool::new(false);
    if CHECKED.load(Relaxed) && !plan_is_outdated {
        return;
    }
    // SAFETY: the one column is a text, which `SPI_getvalue` gives as a C string.
    let installed = unsafe {
        pg_sys::SPI_execute(VERSION.as_ptr(), false, 1);
        let table = pg_sys::SPI_tuptable.as_ref().filter(|table| table.numvals > 0);
        table.map(|table| CStr::from_ptr(pg_sys::SPI_getvalue(*table.vals, table.tupdesc, 1)))
    };
    let installed = installed.unwrap_or_default().to_string_lossy();
    CHECKED.store(installed == env!("CARGO_PKG_VERSION"), Relaxed);
    if !CHECKED.load(Relaxed) {
        crate::refusal::raise(crate::refusal::Refusal::needs_update(&installed));
    }
}

/// # Safety
/// `table` must be a result of the present SPI connection.
unsafe fn read(table: &pg_sys::SPITupleTable, order: &[usize], reader: Reader) {
    // SAFETY: both arrays have room for every column.
    unsafe {
        let shape = pgrx::PgTupleDesc::from_pg_unchecked(table.tupdesc);
        let types: Vec<Oid> = shape.iter().map(|column| column.atttypid).collect();
        let (mut values, mut nulls) = (vec![Datum::null(); types.len()], vec![true; types.len()]);
        for index in 0..table.numvals as usize {
            let tuple = *table.vals.add(index);
            pg_sys::heap_deform_tuple(
                tuple,
                table.tupdesc,
                values.as_mut_ptr(),
                nulls.as_mut_ptr(),
            );
            let mut row =
                Row { types: &types, values: &values, nulls: &nulls, order: order.iter() };
            if (reader.each)(&mut row).is_break() {
                break;
            }
        }
    }
}

/// Rows as one `record[]` parameter. Postgres checks their types against the query's list.
fn records(rows: impl Iterator<Item = Parameters>) -> Parameters {
    let (mut first, mut tuples) = (None, Vec::new());
    // SAFETY: each row is checked to have the types of the descriptor that it is formed with.
    let array = unsafe {
        for Parameters { types, mut values, mut nulls } in rows {
            let (shape, expected) = first.get_or_insert_with(|| (describe(&types), types.clone()));
            if types != *expected {
                pgrx::error!("the rows of one query differ in their types");
            }
            let tuple = pg_sys::heap_form_tuple(*shape, values.as_mut_ptr(), nulls.as_mut_ptr());
            tuples.push(pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data));
        }
        let (count, align) = (tuples.len() as i32, pg_sys::TYPALIGN_DOUBLE as std::ffi::c_char);
        pg_sys::construct_array(tuples.as_mut_ptr(), count, pg_sys::RECORDOID, -1, false, align)
    };
    let mut parameters = Parameters::with_capacity(1);
    parameters.push(pg_sys::RECORDARRAYOID, Some(array.into()));
    parameters
}

fn describe(types: &[Oid]) -> pg_sys::TupleDesc {
    // SAFETY: each of the descriptor's columns is filled before it is registered.
    unsafe {
        let shape = pg_sys::CreateTemplateTupleDesc(types.len() as i32);
        for (column, &oid) in (1..).zip(types) {
            pg_sys::TupleDescInitEntry(shape, column, std::ptr::null(), oid, -1, 0);
        }
        pg_sys::BlessTupleDesc(shape)
    }
}
