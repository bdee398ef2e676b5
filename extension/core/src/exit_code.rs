//! An exit code has 32 bits and two spellings: Windows says 3221225477 where others say -1073741819.

/// What a message says would do.
pub const EXPECTED: &str = "a whole number from -2147483648 to 4294967295";

/// The signed spelling, which is the one that is stored and compared.
pub fn signed(code: i64) -> Option<i32> {
    i32::try_from(code).ok().or_else(|| u32::try_from(code).ok().map(u32::cast_signed))
}
