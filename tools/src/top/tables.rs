//! Two overviews, as tables of levels and rates.

use crate::client::printable;
use bytesize::ByteSize;
use penstock_control::overview::Overview;
use std::cmp::Reverse;
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Busiest,
    Name,
}

pub struct Line {
    pub text: String,
    pub is_heading: bool,
}

/// `size` is the columns and rows that the lines must fit.
pub fn draw(before: &Overview, now: &Overview, order: Order, size: Option<(usize, usize)>) -> Vec<Line> {
    // After a restart the counters begin again, and there is no rate until the next overview.
    let elapsed_ms = now.uptime_ms.saturating_sub(before.uptime_ms);
    let rate =
        |now: u64, before: u64| now.saturating_sub(before).saturating_mul(1000).checked_div(elapsed_ms).unwrap_or(0);
    let tables = [components(before, now, &rate), queues(now), shards(before, now, &rate)];

    let (state, uptime) = (now.health["status"].as_str().unwrap_or_default(), (now.uptime_ms / 1000) as i64);
    let uptime = jiff::SignedDuration::from_secs(uptime);
    let summary = format!("{}: {state}, up {uptime:#}, {} on disk", printable(&now.flow), bytes(now.disk_bytes));
    let mut lines = vec![Line { text: summary, is_heading: false }];
    let (columns, rows) = size.unwrap_or((usize::MAX, usize::MAX));
    // The tables get the same number of rows, and one that needs fewer leaves them to the others.
    let needed = |each: usize| 1 + tables.iter().map(|table| 2 + table.rows.len().min(each)).sum::<usize>();
    let longest = tables.iter().map(|table| table.rows.len()).max().unwrap_or(0);
    let each = (1..=longest).rfind(|each| needed(*each) <= rows).unwrap_or(1);
    for table in tables {
        lines.push(Line { text: String::new(), is_heading: false });
        lines.extend(table.lines(order, columns, each));
    }
    lines
}

type Rate<'a> = &'a dyn Fn(u64, u64) -> u64;

struct Table {
    headings: &'static [&'static str],
    /// Each with its load. The first cell is a name.
    rows: Vec<(u64, Vec<String>)>,
}

fn components(before: &Overview, now: &Overview, rate: Rate<'_>) -> Table {
    let earlier: HashMap<_, _> = before.components.iter().map(|it| (&it.id, it)).collect();
    let rows = now.components.iter().map(|it| {
        let was = earlier.get(&it.id).copied().unwrap_or(it);
        let (taken, given) = (rate(it.files_in, was.files_in), rate(it.files_out, was.files_out));
        let (read, written) = (bytes(rate(it.bytes_in, was.bytes_in)), bytes(rate(it.bytes_out, was.bytes_out)));
        let [name, state] = [&it.name, &it.state].map(|text| printable(text));
        (
            taken.max(given),
            vec![name, state, taken.to_string(), read, given.to_string(), written, it.errors.to_string()],
        )
    });
    Table { headings: &["COMPONENT", "STATE", "IN/S", "BYTES/S", "OUT/S", "BYTES/S", "ERRORS"], rows: rows.collect() }
}

fn queues(now: &Overview) -> Table {
    let rows = now.queues.iter().map(|it| {
        let [count, swapped, expired] = [it.count, it.swapped, it.expired].map(|number| number.to_string());
        (it.count, vec![printable(&it.name), count, bytes(it.bytes), format!("{}%", it.percent_full), swapped, expired])
    });
    Table { headings: &["QUEUE", "FLOWFILES", "BYTES", "FULL", "SWAPPED", "EXPIRED"], rows: rows.collect() }
}

fn shards(before: &Overview, now: &Overview, rate: Rate<'_>) -> Table {
    let rows = now.shards.iter().enumerate().map(|(index, it)| {
        let was = before.shards.get(index).unwrap_or(it);
        let (journal, handed) = (rate(it.journal_bytes, was.journal_bytes), rate(it.handed_over, was.handed_over));
        let [flush, ack] = [it.flush_p99_us, it.acknowledge_p99_us].map(|us| format!("{:.1} ms", us as f64 / 1000.0));
        (0, vec![format!("{index:>3}"), bytes(journal), bytes(it.resident_bytes), handed.to_string(), flush, ack])
    });
    Table { headings: &["SHARD", "JOURNAL/S", "MEMORY", "HANDED/S", "FLUSH P99", "ACK P99"], rows: rows.collect() }
}

impl Table {
    fn lines(mut self, order: Order, columns: usize, most_rows: usize) -> Vec<Line> {
        const CELL: usize = 10;
        self.rows.sort_by_cached_key(|(load, cells)| {
            (Reverse(*load * u64::from(order == Order::Busiest)), cells[0].clone())
        });
        let mut headings: Vec<String> = self.headings.iter().map(|it| it.to_string()).collect();
        if self.rows.len() > most_rows {
            headings[0] += &format!(" ({most_rows} of {})", self.rows.len());
        }
        let rows: Vec<_> =
            [headings].into_iter().chain(self.rows.into_iter().take(most_rows).map(|row| row.1)).collect();
        let room = columns.saturating_sub(CELL * (self.headings.len() - 1)).max(8);
        let width = rows.iter().map(|cells| cells[0].chars().count()).max().unwrap_or(0).min(room);
        let line = |(place, cells): (usize, &Vec<String>)| {
            let numbers = cells[1..].iter().map(|cell| format!(" {cell:>0$}", CELL - 1));
            Line { text: format!("{:width$.width$}", cells[0]) + &numbers.collect::<String>(), is_heading: place == 0 }
        };
        rows.iter().enumerate().map(line).collect()
    }
}

fn bytes(count: u64) -> String {
    ByteSize(count).display().iec_short().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use penstock_control::overview::Component;

    #[test]
    fn the_busiest_come_first_and_all_fits_the_screen_whatever_the_names() {
        let at = |seconds: u64| {
            let name = |n| format!("\x1b[2J{n} {}", "long ".repeat(30));
            let component =
                |n: u64| Component { id: n.to_string(), name: name(n), files_in: n * seconds, ..Default::default() };
            Overview { uptime_ms: seconds * 1000, components: (0..50).map(component).collect(), ..Default::default() }
        };
        let lines = draw(&at(10), &at(12), Order::Busiest, Some((80, 24)));
        assert_eq!(lines.len(), 24);
        assert!(lines.iter().all(|line| line.text.chars().count() <= 80 && !line.text.contains('\x1b')));
        assert!(lines[2].text.starts_with("COMPONENT (17 of 50)") && lines[3].text.contains("        49 "));
        assert_eq!(draw(&at(12), &at(1), Order::Name, None).len(), 57);
    }
}
