//! `penstock test`: a flow's cases, in the real engine, on a simulated disk and a virtual clock.

mod doubles;
mod judge;
mod stage;

use crate::client::printable;
use crate::flow_file::FlowFile;
use crate::{Failure, Outcome};
use penstock_api::{Registry, Runner};
use penstock_flow::cases::{self, Case};
use stage::Stage;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: FlowFile,
    /// The file of cases [default: the flow's, with `.test.yaml` in place of its ending]
    cases: Option<PathBuf>,
    /// Run only the cases with this in their names
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    let source = args.file.read()?;
    let path = args.cases.unwrap_or_else(|| args.file.flow.with_extension("test.yaml"));
    let file = FlowFile { flow: path, parameters: vec![], sensitive_key: None };
    let mut cases = cases::read(&file.read()?).map_err(|problems| file.refuse(&problems))?;
    cases.retain(|case| args.only.as_ref().is_none_or(|text| case.name.contains(text.as_str())));
    if cases.is_empty() {
        return Err(Failure::usage("no case has such a name"));
    }
    let (mut failed, mut out) = (0, std::io::stdout());
    for case in &cases {
        let parameters = args.file.parameters.iter().filter(|given| case.parameters.iter().all(|own| own.0 != given.0));
        let flow = FlowFile { parameters: parameters.chain(&case.parameters).cloned().collect(), ..args.file.clone() };
        let compiled = flow.compile(&source, registry);
        if !compiled.problems.is_empty() {
            return Err(flow.refuse(&compiled.problems));
        }
        let directory = file.flow.parent().unwrap_or(Path::new(""));
        let stage = Stage::set(compiled, case, directory).map_err(|problem| file.refuse(&[problem]))?;
        let faults = catch_unwind(AssertUnwindSafe(|| perform(stage, case)));
        let faults = faults.unwrap_or_else(|_| vec!["a component panicked, or the flow never came to rest".into()]);
        writeln!(out, "{} {}", if faults.is_empty() { "ok    " } else { "FAILED" }, printable(&case.name))?;
        faults.iter().try_for_each(|line| writeln!(out, "    {}", printable(line)))?;
        failed += usize::from(!faults.is_empty());
    }
    writeln!(out, "{} passed, {failed} failed", cases.len() - failed)?;
    if failed == 0 { Ok(()) } else { Err(Failure::REPORTED) }
}

/// Gives the lines that say what went wrong.
fn perform(stage: Stage, case: &Case) -> Vec<String> {
    let mut runner = Runner::of_plan(stage.plan.clone());
    for (input, (feeder, message)) in case.inputs.iter().zip(stage.inputs) {
        runner.advance(input.after);
        feeder.try_send(message).expect("it is unbounded, and the plan holds the other end");
    }
    runner.advance(case.wait);
    let mut faults: Vec<String> = stage.watches.iter().flat_map(judge::Watch::faults).collect();
    if !faults.is_empty() {
        let engine = runner.engine();
        for (connection, place) in stage.plan.connections.iter().zip(0..) {
            let count = engine.queue(place).count;
            faults.extend((count > 0).then(|| format!("note: {count} still queued in {}", connection.name)));
        }
        for (component, place) in stage.plan.components.iter().zip(0..) {
            let last = engine.component(place).bulletins.pop();
            faults.extend(last.map(|bulletin| format!("note: {}: {}", component.name, bulletin.message)));
        }
        faults
            .extend((!stage.stood_in.is_empty()).then(|| format!("note: stood in for {}", stage.stood_in.join(", "))));
    }
    faults
}
