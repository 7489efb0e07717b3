//! The terminal, taken over and given back.

use super::tables::Line;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr};
use std::io::{self, Write, stdin, stdout};
use std::time::Duration;

pub struct Screen {
    usual: Termios,
}

pub enum Key {
    Quit,
    Sort,
    Other,
}

impl Screen {
    /// Ctrl-C then comes as a key and not as a signal, so the terminal is put right after it too.
    pub fn enter() -> io::Result<Screen> {
        let screen = Screen { usual: tcgetattr(stdin())? };
        let mut raw = screen.usual.clone();
        raw.make_raw();
        tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        send(ENTER).map(|()| screen)
    }

    /// Columns and rows.
    pub fn size(&self) -> (usize, usize) {
        let size = tcgetwinsize(stdout()).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
        size.map_or((80, 24), |size| (size.ws_col.into(), size.ws_row.into()))
    }

    pub fn show(&self, lines: &[Line], footer: &str) -> io::Result<()> {
        let (mut frame, rows) = (String::new(), self.size().1);
        for row in 0..rows {
            let line = lines.get(row).map_or(("", false), |line| (&*line.text, line.is_heading));
            let (text, is_heading) = if row + 1 == rows { (footer, false) } else { line };
            frame += &format!("\x1b[{}H\x1b[K\x1b[{}m{text}\x1b[m", row + 1, if is_heading { 7 } else { 0 });
        }
        send(&frame)
    }

    /// `None` if none is pressed in that time.
    pub fn key(&self, patience: Duration) -> io::Result<Option<Key>> {
        let (input, mut byte) = (stdin(), [0]);
        if poll(&mut [PollFd::new(&input, PollFlags::IN)], patience.try_into().ok().as_ref()).unwrap_or(0) == 0 {
            return Ok(None);
        }
        rustix::io::read(&input, &mut byte)?;
        Ok(Some(match byte[0] {
            // The end of input, Ctrl-C and Ctrl-D.
            b'q' | 0 | 3 | 4 => Key::Quit,
            b's' => Key::Sort,
            _ => Key::Other,
        }))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = send(LEAVE);
        let _ = tcsetattr(stdin(), OptionalActions::Now, &self.usual);
    }
}

/// The alternate screen, with no cursor and no wrapping.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";

fn send(text: &str) -> io::Result<()> {
    stdout().write_all(text.as_bytes()).and_then(|()| stdout().flush())
}
