//! A job's log as a person reads it. A log holds whatever the job printed, so no escape code gets
//! through but those for colours.

use legwork_core::error::printable;

/// A longer line is shown in pieces.
const LINE_BYTES: usize = 64 << 10;
const ESCAPE: char = '\x1b';

pub struct LogText {
    has_colours: bool,
    line: Vec<u8>,
}

impl LogText {
    pub fn with_colours() -> Self {
        Self { has_colours: true, line: Vec::new() }
    }

    pub fn without_colours() -> Self {
        Self { has_colours: false, line: Vec::new() }
    }

    /// Gives the lines that these bytes end.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        let mut shown = String::new();
        for &byte in bytes {
            if byte == b'\n' {
                self.show_line(&mut shown);
                shown.push('\n');
                continue;
            }
            if self.line.len() >= LINE_BYTES && byte.is_ascii() || self.line.len() >= 2 * LINE_BYTES
            {
                self.show_line(&mut shown);
            }
            self.line.push(byte);
        }
        shown
    }

    /// Gives what is left of a last line that has no end.
    pub fn finish(&mut self) -> String {
        let mut shown = String::new();
        self.show_line(&mut shown);
        if self.has_colours {
            shown.push_str("\x1b[0m");
        }
        shown
    }

    /// A carriage return starts a line afresh. That is how progress bars and a runner's section marks vanish.
    fn show_line(&mut self, shown: &mut String) {
        let line = String::from_utf8_lossy(&self.line);
        let last = line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default();
        for (index, mut text) in last.split(ESCAPE).enumerate() {
            if let Some(code) = text.strip_prefix('[').filter(|_| index > 0) {
                let rest = code.trim_start_matches(|c| matches!(c, '0'..='?'));
                let numbers = &code[..code.len() - rest.len()];
                let is_colour = rest.starts_with('m') && !numbers.contains(['<', '=', '>', '?']);
                if self.has_colours && is_colour {
                    shown.push_str(&format!("{ESCAPE}[{numbers}m"));
                }
                text = rest.strip_prefix(|c| matches!(c, '@'..='~')).unwrap_or(rest);
            }
            shown.push_str(&Vec::from_iter(text.split('\t').map(printable)).join("\t"));
        }
        self.line.clear();
    }
}
