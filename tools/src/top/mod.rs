//! `penstock top`.

mod screen;
mod tables;

use crate::Outcome;
use crate::client::Client;
use crate::settings::{Spelled, Whereabouts};
use screen::{Key, Screen};
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};
use tables::Order;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Whereabouts,
    /// The time over which rates are measured
    #[arg(long, value_name = "TIME", default_value = "1 sec")]
    interval: Spelled<Duration>,
    /// Print the tables once, as when the output is not a terminal
    #[arg(long)]
    once: bool,
}

pub fn run(args: Args) -> Outcome {
    let (node, interval) = (Client::new(&args.place.settings()?)?, args.interval.0.max(Duration::from_millis(50)));
    let mut now = node.overview()?;
    if args.once || !io::stdout().is_terminal() || !io::stdin().is_terminal() {
        std::thread::sleep(interval);
        let lines = tables::draw(&now, &node.overview()?, Order::Busiest, None);
        return Ok(lines.iter().try_for_each(|line| writeln!(io::stdout(), "{}", line.text))?);
    }
    let (screen, mut before, mut order) = (Screen::enter()?, now.clone(), Order::Busiest);
    let (mut taken_at, mut trouble) = (Instant::now(), None);
    loop {
        let (columns, rows) = screen.size();
        let lines = tables::draw(&before, &now, order, Some((columns, rows.saturating_sub(1))));
        screen.show(&lines, trouble.as_deref().unwrap_or("q: quit   s: sort by name or by load"))?;
        match screen.key(interval.saturating_sub(taken_at.elapsed()))? {
            Some(Key::Quit) => return Ok(()),
            Some(Key::Sort) => order = if order == Order::Name { Order::Busiest } else { Order::Name },
            Some(Key::Other) => {}
            None => {
                // A node that is being restarted comes back.
                let taken = node.overview().map(|next| before = std::mem::replace(&mut now, next));
                (taken_at, trouble) = (Instant::now(), taken.err().map(|failure| failure.message));
            }
        }
    }
}
