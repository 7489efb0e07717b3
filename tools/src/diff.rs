//! `penstock diff`.

use crate::client::printable;
use crate::flow_file::FlowFile;
use crate::{Failure, Outcome};
use penstock_api::Registry;
use penstock_flow::{Aspects, Change, Environment, Flow, What, amend, compare};
use serde_json::{Value, json};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A flow in any format
    before: PathBuf,
    /// Another, in the same format or not
    after: PathBuf,
    /// Also compare positions, bends, labels and comments
    #[arg(long)]
    layout: bool,
    /// Write the changes as a JSON array
    #[arg(long)]
    json: bool,
}

/// It fails if they differ.
pub fn run(args: Args, registry: &Registry) -> Outcome {
    let (before, after) = (load(args.before, registry)?, load(args.after, registry)?);
    let changes = compare(&before, &after, registry, Aspects { layout: args.layout, parameters: true });
    let text = match args.json {
        true => format!("{:#}\n", Value::from_iter(changes.iter().map(|found| as_json(&found.1)))),
        false => changes.iter().map(|found| describe(&found.1)).collect(),
    };
    std::io::stdout().write_all(text.as_bytes())?;
    if changes.is_empty() { Ok(()) } else { Err(Failure::REPORTED) }
}

fn load(flow: PathBuf, registry: &Registry) -> Outcome<Flow> {
    let file = FlowFile { flow, parameters: vec![], sensitive_key: None };
    let reading = penstock_flow::read(&file.read()?);
    let (Some(mut flow), Some(format), []) = (reading.flow, reading.format, &reading.problems[..]) else {
        return Err(file.refuse(&reading.problems));
    };
    amend(&mut flow, format, Environment { registry, overrides: &[], key: None });
    Ok(flow)
}

fn describe(change: &Change) -> String {
    let head = |sign| format!("{sign} {} {}\n", json!(change.role).as_str().unwrap_or_default(), printable(&change.id));
    let shown = |value: &Option<String>| value.as_deref().map_or("(default)".into(), printable);
    match &change.what {
        What::Added => head('+'),
        What::Removed => head('-'),
        What::Changed(differences) => differences.iter().fold(head('~'), |text, it| {
            format!("{text}    {}: {} -> {}\n", printable(&it.setting), shown(&it.before), shown(&it.after))
        }),
    }
}

fn as_json(change: &Change) -> Value {
    let (what, differences) = match &change.what {
        What::Added => ("added", &[][..]),
        What::Removed => ("removed", &[][..]),
        What::Changed(differences) => ("changed", &differences[..]),
    };
    json!({ "path": change.id, "kind": change.role, "change": what, "differences": differences })
}
