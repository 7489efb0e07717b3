//! `penstock validate`.

use crate::flow_file::FlowFile;
use crate::{Failure, Outcome};
use penstock_api::Registry;
use penstock_flow::{Compiled, Kind, Place, Problem};
use serde_json::{Value, json};
use std::io::Write;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: FlowFile,
    /// Write the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, registry: &Registry) -> Outcome {
    let Compiled { plan, problems, notes, .. } = match args.file.read() {
        Ok(bytes) => args.file.compile(&bytes, registry),
        Err(failure) if args.json => {
            let problem = Problem::new("", Kind::Environment, failure.message, Place::default());
            Compiled { problems: vec![problem], ..Compiled::default() }
        }
        Err(failure) => return Err(failure),
    };
    // One with placeholders would start, but not all of it.
    let plan = plan.filter(|_| problems.is_empty());
    if args.json {
        let list = |problems: &[Problem]| problems.iter().map(as_json).collect::<Value>();
        writeln!(
            std::io::stdout(),
            "{}",
            json!({ "valid": plan.is_some(), "problems": list(&problems), "notes": list(&notes) })
        )?;
        return plan.map(drop).ok_or(Failure::REPORTED);
    }
    notes.iter().for_each(|note| eprintln!("{}", args.file.describe(note, "note")));
    let plan = plan.ok_or_else(|| args.file.refuse(&problems))?;
    let (flow, components, connections) = (args.file.flow.display(), plan.components.len(), plan.connections.len());
    Ok(writeln!(std::io::stdout(), "{flow} is valid: {components} components, {connections} connections")?)
}

fn as_json(problem: &Problem) -> Value {
    json!({
        "component": problem.component,
        "kind": problem.kind.as_str(),
        "message": problem.message,
        "line": problem.at.map(|at| at.line),
        "column": problem.at.map(|at| at.column),
    })
}
