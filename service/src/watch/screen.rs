//! The terminal's alternate screen, which has no scrollback. Only lines that changed are written.

use std::io::{Result, Write, stdout};

use futures_util::FutureExt;
use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind};

use crate::terminal::Size;

const ENTER: &str = "\x1b[?1049h";
const LEAVE: &str = "\x1b[?1049l";
const CLEAR: &str = "\x1b[2J";
const CLEAR_LINE: &str = "\x1b[2K";

pub struct Screen {
    lines: Vec<String>,
    /// `None` until the first drawing.
    size: Option<Size>,
    /// After Ctrl-Z and `fg`, the shell has written over the screen.
    continued: unix::Signal,
}

impl Screen {
    pub fn new() -> Result<Self> {
        let continued = unix::signal(SignalKind::from_raw(Signal::CONT.as_raw()))?;
        Ok(Self { lines: Vec::new(), size: None, continued })
    }

    pub fn draw(&mut self, lines: Vec<String>, size: Size) -> Result<()> {
        let mut text = String::from(if self.size.is_none() { ENTER } else { "" });
        if self.size.replace(size) != Some(size) || self.continued.recv().now_or_never().is_some() {
            self.lines.clear();
            text += CLEAR;
        }
        for row in 0..lines.len().max(self.lines.len()) {
            if lines.get(row) != self.lines.get(row) {
                let line = lines.get(row).map_or("", String::as_str);
                text += &format!("\x1b[{}H{CLEAR_LINE}{line}", row + 1);
            }
        }
        self.lines = lines;
        if !text.is_empty() {
            // At the top, a press of Enter scrolls nothing.
            write!(stdout(), "{text}\x1b[1;{}H", size.columns)?;
        }
        stdout().flush()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if self.size.is_some() {
            let _ = write!(stdout(), "{LEAVE}").and_then(|()| stdout().flush());
        }
    }
}
