//! Shows other people's text without letting it steer the terminal.

use std::fmt::Display;
use std::io::Write;

use legwork_core::error::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Writes to stderr. Losing stderr is no reason to stop.
pub fn note(message: impl Display) {
    let lines: String = message.to_string().lines().map(|line| printable(line) + "\n").collect();
    let _ = std::io::stderr().write_all(lines.as_bytes());
}

/// The same JSON, with escapes for the characters that JSON allows but a terminal would obey.
pub fn json(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c > '~' && printable(c.encode_utf8(&mut [0; 4])).is_ascii() {
            shown += &format!("\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// As much of a line as fits in so many columns.
pub fn fit(line: &str, columns: usize) -> String {
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or_default();
        used <= columns
    };
    line.chars().take_while(fits).collect()
}

/// Aligned lines. A very wide cell pushes only its own line along.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    const WIDEST: usize = 80;
    let rows: Vec<[String; N]> =
        rows.into_iter().map(|row| row.map(|cell| printable(&cell))).collect();
    let mut widths = [0; N];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().clamp(*width, WIDEST);
        }
    }
    let pad = |(cell, width): (&String, usize)| {
        cell.clone() + &" ".repeat(width.saturating_sub(cell.width()) + 2)
    };
    rows.iter()
        .map(|row| row.iter().zip(widths).map(pad).collect::<String>().trim_end().to_owned())
        .collect()
}
