//! `penstock flow`.

use crate::Outcome;
use crate::client::{Client, field};
use crate::run::Choice;
use crate::settings::Settings;
use hyper::Method;
use serde_json::{Value, json};
use std::io::{Write, stdout};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the running flow as YAML, without its secrets
    Show,
    /// Apply the flow's file, as SIGHUP does, and say what came of it
    Reload {
        /// Which to keep if the file and the running flow have both changed
        #[arg(long)]
        take: Option<Choice>,
    },
    /// List who changed what
    History {
        /// How many of the latest changes to list
        #[arg(long, short = 'n', default_value_t = 50)]
        count: usize,
    },
    /// Take back the last edit, or bring back a version of the history
    Undo { version: Option<u64> },
}

pub fn run(args: Args) -> Outcome {
    let node = Client::new(&args.settings.complete()?)?;
    match args.action {
        Action::Show => node.copy(Method::GET, "/penstock/flow", &Value::Null, &mut stdout()),
        Action::Reload { take } => {
            let reply = node.post("/penstock/reload", &json!({ "take": take.map(penstock_control::Take::from) }))?;
            Ok(writeln!(stdout(), "reloaded; changed: {}", reply["changed"])?)
        }
        Action::History { count } => history(&node, count),
        Action::Undo { version } => {
            let reply = node.post("/penstock/undo", &json!({ "version": version }))?;
            Ok(writeln!(stdout(), "the flow is as it was at version {}", reply["restored"])?)
        }
    }
}

fn history(node: &Client, count: usize) -> Outcome {
    let (reply, mut out) = (node.get(&format!("/flow/history?count={count}"))?, stdout().lock());
    writeln!(out, "{:>7}  {:23}  {:16}  CHANGE", "VERSION", "TIME", "USER")?;
    for action in reply["history"]["actions"].as_array().into_iter().flatten().rev().map(|entity| &entity["action"]) {
        let [version, time, user, operation, name] =
            ["flowVersion", "timestamp", "userIdentity", "operation", "sourceName"].map(|key| field(&action[key]));
        write!(out, "{:>7}  {time}  {user:16}  {operation} {name}", version.trim_start_matches('0'))?;
        if let details @ Value::Object(_) = &action["actionDetails"] {
            let [before, after] = ["previousValue", "value"].map(|key| &details[key]);
            let shown = |value: &Value| if value.is_null() { "(unset)".into() } else { field(value) };
            write!(out, ": {}: {} -> {}", field(&details["name"]), shown(before), shown(after))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
