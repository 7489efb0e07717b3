//! `penstock provenance`.

mod print;
mod search;
mod source;

use crate::settings::Settings;
use crate::{Failure, Outcome};
use penstock_control::Side;
use source::Source;
use std::io::{BufWriter, Write, stdout};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Write each event as a line of JSON, in NiFi's shape
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten, next_help_heading = "The node")]
    settings: Settings,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the newest events that meet all conditions
    Search(Box<search::Args>),
    /// List the events of a FlowFile, its ancestors and its descendants, oldest first
    Lineage {
        uuid: String,
        /// Only towards its ancestors, or only towards its descendants
        #[arg(long, default_value = "both", value_parser = ["up", "down", "both"])]
        direction: String,
        #[arg(long, short = 'n', default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..=10_000))]
        limit: u16,
    },
    /// Show one event, with the attributes before and after it
    Show { event: u64 },
    /// Write the content that a FlowFile had after an event
    Content {
        event: u64,
        /// The content before it instead
        #[arg(long)]
        input: bool,
    },
    /// Queue what a component took at an event again, as a new FlowFile
    Replay { event: u64 },
}

pub fn run(args: Args) -> Outcome {
    let (source, mut out) = (Source::open(args.settings.complete()?)?, BufWriter::new(stdout().lock()));
    match args.action {
        Action::Search(search) => {
            let results = source.search(&search.request()?)?;
            let has_more = results["total"].as_str().is_some_and(|total| total.ends_with('+'));
            print::list(&mut out, &results["provenanceEvents"], args.json, has_more)?;
        }
        Action::Lineage { uuid, direction, limit } => {
            let lineage = source.lineage(uuid.trim(), &direction, limit.into())?;
            if lineage["provenanceEvents"][0].is_null() {
                return Err(Failure::new("provenance no longer keeps any event of that FlowFile"));
            }
            print::list(&mut out, &lineage["provenanceEvents"], args.json, lineage["isCut"] == true)?;
        }
        Action::Show { event } => print::one(&mut out, &source.show(event)?, args.json)?,
        Action::Content { event, input } => {
            source.content(event, if input { Side::Input } else { Side::Output }, &mut out)?
        }
        Action::Replay { event } => print::list(&mut out, &vec![source.replay(event)?].into(), args.json, false)?,
    }
    Ok(out.flush()?)
}
