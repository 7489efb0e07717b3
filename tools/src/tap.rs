//! `penstock tap`.

use crate::client::{Client, field, printable};
use crate::settings::Settings;
use crate::{Failure, Outcome};
use serde_json::Value;
use std::io::{Write, stdout};
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Args {
    /// A connection's id, name or path, such as `Receive/success/Triage`, or a part of the path that only one has
    connection: String,
    /// End after this many FlowFiles
    #[arg(long, short = 'n')]
    count: Option<usize>,
    /// The most FlowFiles to show in a second
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=1000))]
    rate: u16,
    /// How much of each content to show
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u32).range(..=65536))]
    bytes: u32,
    /// Write each FlowFile as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(args: Args) -> Outcome {
    let node = Client::new(&args.settings.complete()?)?;
    let (id, mut left) = (find(&node, &args.connection)?, args.count.unwrap_or(usize::MAX));
    while left > 0 {
        let (began, most) = (Instant::now(), left.min(args.rate.into()));
        let reply = node.get(&format!("/penstock/connections/{id}/sample?count={most}&bytes={}", args.bytes))?;
        for file in reply["flowFiles"].as_array().into_iter().flatten() {
            if args.json { writeln!(stdout(), "{file}") } else { show(file) }?;
            left -= 1;
        }
        std::thread::sleep(Duration::from_secs((left > 0).into()).saturating_sub(began.elapsed()));
    }
    Ok(())
}

fn find(node: &Client, wanted: &str) -> Outcome<String> {
    let reply = node.get("/penstock/connections")?;
    let all: Vec<_> = reply["connections"].as_array().into_iter().flatten().collect();
    let mut found: Vec<_> =
        all.iter().filter(|it| ["id", "name", "path"].iter().any(|key| it[key] == wanted)).collect();
    if found.is_empty() {
        found.extend(all.iter().filter(|it| it["path"].as_str().is_some_and(|path| path.contains(wanted))));
    }
    let (cause, choices) = match found[..] {
        [only] => return Ok(field(&only["id"])),
        [] => ("no connection", all.iter().collect()),
        _ => ("more than one connection", found),
    };
    let list: String = choices.iter().map(|it| format!("\n  {}  {}", field(&it["id"]), field(&it["path"]))).collect();
    Err(Failure::usage(format_args!("{cause} matches `{wanted}`; choose from:{list}")))
}

fn show(file: &Value) -> std::io::Result<()> {
    let mut out = stdout().lock();
    writeln!(out, "{}  {} bytes", field(&file["uuid"]), file["size"])?;
    for (name, value) in file["attributes"].as_object().into_iter().flatten().filter(|it| it.0 != "uuid") {
        writeln!(out, "  {}: {}", printable(name), field(value))?;
    }
    file["content"].as_str().unwrap_or_default().lines().try_for_each(|line| writeln!(out, "  | {}", printable(line)))
}
