//! FlowFiles that cannot go on yet, set aside by key so that others can pass.
//!
//! Releasing them puts them back in their places in the queue, where they are taken and judged afresh.

use futures_lite::future::or;
use penstock_api::{Context, FlowFile, Parked, Session};
use std::collections::HashMap;
use std::time::Duration;

#[derive(Default)]
pub struct Held {
    lines: HashMap<String, Line>,
    next_due: Option<Duration>,
    count: usize,
    /// The highest count since it was last zero.
    peak: usize,
}

struct Line {
    tickets: Vec<Parked>,
    due: Duration,
    /// The least of its FlowFiles' marks. A barred line has none, and only time releases it.
    mark: Option<i64>,
}

/// How long a FlowFile rests between the laps of a `wait` loop, which would otherwise fill the journal at full speed.
pub const REST: Duration = Duration::from_secs(1);

pub fn needs_rest(file: &FlowFile, wall_ms: i64) -> bool {
    (0..REST.as_millis() as i64 / 2).contains(&(wall_ms - file.queued_wall_ms()))
}

impl Held {
    /// Holds a FlowFile until a time at the latest. The mark says what it waits for.
    pub fn hold(&mut self, key: &str, ticket: Parked, due: Duration, mark: i64) {
        let line = self.line(key, due, Some(mark));
        if let Some(least) = &mut line.mark {
            (*least, line.due) = (mark.min(*least), due.min(line.due));
        }
        self.join(key, ticket);
    }

    /// Has a key's FlowFiles wait until a time, whatever happens.
    pub fn bar(&mut self, key: &str, due: Duration) {
        let line = self.line(key, due, None);
        (line.due, line.mark) = (due, None);
    }

    pub fn is_barred(&self, key: &str) -> bool {
        self.lines.get(key).is_some_and(|line| line.mark.is_none())
    }

    /// Adds a FlowFile to the line of a key that is barred.
    pub fn join(&mut self, key: &str, ticket: Parked) {
        self.lines.get_mut(key).expect("the key has a line").tickets.push(ticket);
        self.count += 1;
        self.peak = self.peak.max(self.count);
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Releases a key's line if its mark is at most `reached`.
    pub fn release_up_to(&mut self, key: &str, reached: i64) {
        if self.lines.get(key).and_then(|line| line.mark).is_some_and(|mark| mark <= reached) {
            self.count -= self.lines.remove(key).map_or(0, |line| line.tickets.len());
        }
    }

    /// Releases the lines whose marks are no longer the current ones.
    pub fn release_changed(&mut self, current: impl Fn(&str) -> i64) {
        self.release(|key, line| line.mark.is_some_and(|mark| mark != current(key)));
    }

    /// A session with input. `None` after a stop, `news` or the end of a line's time, when the caller looks again.
    pub async fn input(&mut self, cx: &Context, news: impl Future<Output = ()>) -> Option<Session> {
        /// This many may be held however short memory is.
        const ALWAYS_HELD: usize = 1024;
        const RECHECK: Duration = Duration::from_millis(100);
        let now = cx.now();
        if self.next_due.is_some_and(|due| due <= now) {
            self.release(|_, line| line.due <= now);
        }
        self.peak = if self.count == 0 { 0 } else { self.peak };
        // Held FlowFiles cannot be swapped out. Those that were released are still looked at.
        let is_full = self.count >= self.peak.max(ALWAYS_HELD) && cx.is_short_of_memory();
        let input =
            async { if is_full { cx.unless_stopped(cx.sleep(RECHECK)).await.and(None) } else { cx.input(None).await } };
        let time = async {
            match self.next_due {
                Some(due) => cx.sleep(due.saturating_sub(now)).await,
                None => std::future::pending().await,
            }
        };
        or(input, async {
            or(news, time).await;
            None
        })
        .await
    }

    fn line(&mut self, key: &str, due: Duration, mark: Option<i64>) -> &mut Line {
        self.next_due = Some(self.next_due.map_or(due, |next| next.min(due)));
        if !self.lines.contains_key(key) {
            self.lines.insert(key.into(), Line { tickets: vec![], due, mark });
        }
        self.lines.get_mut(key).expect("just added")
    }

    fn release(&mut self, goes: impl Fn(&str, &Line) -> bool) {
        self.count -=
            self.lines.extract_if(|key, line| goes(key, line)).map(|(_, line)| line.tickets.len()).sum::<usize>();
        self.next_due = self.lines.values().map(|line| line.due).min();
    }
}
