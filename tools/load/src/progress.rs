//! The one line on standard error that shows a run under way.

use std::io::{self, IsTerminal, Write};

use tokio::time::Instant;

use crate::schedule::Schedule;
use crate::worker::SharedTally;

pub(crate) struct Progress {
    measured_from: Instant,
    tallies: Vec<SharedTally>,
    drawn_at: Instant,
    drawn_accepted: u64,
}

impl Progress {
    pub(crate) fn on_terminal(schedule: &Schedule, tallies: Vec<SharedTally>) -> Option<Self> {
        let measured_from = schedule.measured_from();
        io::stderr().is_terminal().then(|| Self { measured_from, tallies, drawn_at: measured_from, drawn_accepted: 0 })
    }

    pub(crate) fn draw(&mut self) {
        let now = Instant::now();
        if now <= self.measured_from {
            return replace_line(&format!("warming up, {:.0} s left", (self.measured_from - now).as_secs_f64()));
        }
        let (mut accepted, mut refused, mut errors) = (0, 0, 0);
        for tally in self.tallies.iter().map(SharedTally::lock) {
            accepted += tally.accepted;
            refused += tally.refused.values().sum::<u64>();
            errors += tally.errors.values().chain(tally.connection_errors.values()).sum::<u64>();
        }
        let rate = (accepted - self.drawn_accepted) as f64 / (now - self.drawn_at).as_secs_f64();
        let seconds = (now - self.measured_from).as_secs();
        replace_line(&format!("{seconds} s  {rate:.0}/s  {accepted} accepted  {refused} refused  {errors} errors"));
        (self.drawn_at, self.drawn_accepted) = (now, accepted);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        replace_line("");
    }
}

fn replace_line(text: &str) {
    // A terminal that has gone away is no reason to lose the run.
    _ = io::stderr().write_all(format!("\r{text}\x1b[K").as_bytes());
}
