//! The lines that wait to be written. Past a limit they are counted and dropped, since whoever logs must not wait.

use std::io::Write;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub struct Backlog {
    most_bytes: usize,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    lines: Vec<u8>,
    dropped: u64,
    is_writing: bool,
}

impl Backlog {
    pub const fn new(most_bytes: usize) -> Backlog {
        let state = Mutex::new(State { lines: vec![], dropped: 0, is_writing: false });
        Backlog { most_bytes, state, changed: Condvar::new() }
    }

    pub fn add(&self, line: &[u8], is_vital: bool) {
        let mut state = self.state();
        if state.lines.len() >= self.most_bytes && !is_vital {
            state.dropped += 1;
            return;
        }
        if state.lines.is_empty() && !state.is_writing {
            self.changed.notify_all();
        }
        state.lines.extend_from_slice(line);
    }

    /// Waits for lines and writes them. Once a write has worked, it gives how many were lost before it.
    pub fn write_next(&self, sink: &mut impl Write) -> u64 {
        let waited = self.changed.wait_while(self.state(), |state| state.lines.is_empty());
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let lines = std::mem::take(&mut state.lines);
        state.is_writing = true;
        drop(state);
        let written = sink.write_all(&lines);
        let lost = written.is_err().then(|| lines.iter().filter(|byte| **byte == b'\n').count() as u64);
        let mut state = self.state();
        state.is_writing = false;
        state.dropped += lost.unwrap_or(0);
        self.changed.notify_all();
        if lost.is_none() { std::mem::take(&mut state.dropped) } else { 0 }
    }

    pub fn wait_until_written(&self, patience: Duration) {
        drop(self.changed.wait_timeout_while(self.state(), patience, |it| it.is_writing || !it.lines.is_empty()));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_find_no_room_or_no_disk_are_counted() {
        let (backlog, mut sink) = (Backlog::new(4), vec![]);
        ["a\n", "b\n", "c\n", "d\n"].iter().for_each(|line| backlog.add(line.as_bytes(), false));
        backlog.add(b"last\n", true);
        assert_eq!((backlog.write_next(&mut sink), &sink[..]), (2, &b"a\nb\nlast\n"[..]));

        backlog.add(b"e\n", false);
        assert_eq!(backlog.write_next(&mut &mut [0; 0][..]), 0);
        backlog.add(b"f\n", false);
        assert_eq!(backlog.write_next(&mut sink), 1);
    }
}
