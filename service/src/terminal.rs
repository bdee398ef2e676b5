//! Shows other people's text without letting it steer the terminal.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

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

#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub rows: usize,
    pub columns: usize,
}

pub fn size() -> Size {
    match rustix::termios::tcgetwinsize(std::io::stdout()) {
        Ok(size) if size.ws_row > 0 && size.ws_col > 0 => {
            Size { rows: size.ws_row.into(), columns: size.ws_col.into() }
        }
        _ => Size { rows: 24, columns: 80 },
    }
}

/// As much of a line as fits in so many columns, with a mark where it was cut.
pub fn fit(line: &str, columns: usize) -> String {
    if line.width() <= columns {
        return line.to_owned();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or_default();
        used < columns
    };
    line.chars().take_while(fits).chain(['…']).collect()
}

/// Stdout's width, if it is a terminal.
fn columns() -> Option<usize> {
    std::io::stdout().is_terminal().then(|| size().columns)
}

/// Writes a sentence to stdout. On a terminal its lines break between words.
pub fn print_sentence(sentence: &str) -> std::io::Result<()> {
    let (sentence, mut lines) = (printable(sentence), Vec::<String>::new());
    let columns = columns().unwrap_or(usize::MAX);
    for word in sentence.split(' ') {
        match lines.last_mut().filter(|line| line.width() + word.width() < columns) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    writeln!(std::io::stdout(), "{}", lines.join("\n"))
}

/// Writes a table to stdout. On a terminal it is cut to fit, and in a pipe it is whole.
pub fn print_table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{}", table(heading, rows, columns()).join("\n"))
}

/// Aligned lines, without the columns whose heading is empty. To fit in `columns`, the widest
/// cells are cut. With no such bound, a very wide cell pushes only its own line along.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    columns: Option<usize>,
) -> Vec<String> {
    const WIDEST: usize = 80;
    const GAP: usize = 2;
    let kept = |row: [String; N]| {
        let cells = row.iter().zip(heading).filter(|(_, title)| !title.is_empty());
        Vec::from_iter(cells.map(|(cell, _)| printable(cell)))
    };
    let rows = Vec::from_iter([heading.map(str::to_owned)].into_iter().chain(rows).map(kept));
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().clamp(*width, columns.unwrap_or(WIDEST));
        }
    }
    let room = columns.map_or(usize::MAX, |all| (all + GAP).saturating_sub(GAP * widths.len()));
    while widths.iter().sum::<usize>() > room.max(widths.len()) {
        widths.iter_mut().max().into_iter().for_each(|widest| *widest -= 1);
    }
    let cut = |text: &str, width| columns.map_or(text.to_owned(), |_| fit(text, width));
    let pad = |(cell, &width): (&String, &usize)| {
        let cell = cut(cell, width);
        let spaces = width.saturating_sub(cell.width()) + GAP;
        cell + &" ".repeat(spaces)
    };
    let line = |row: &Vec<String>| row.iter().zip(&widths).map(pad).collect::<String>();
    rows.iter().map(|row| cut(line(row).trim_end(), columns.unwrap_or_default())).collect()
}
