//! The crate as its callers see it.

mod changes;
mod cron;
mod damage;
mod importers;
mod minifi_cpp;
mod native;
mod parameters;
mod public_flows;
mod remote;
mod writers;

use penstock_flow::model::{Processor, Text};
use penstock_flow::{Flow, Problem, read};

const EVERYTHING: &str = include_str!("samples/everything.yaml");
const DEFINITION: &str = include_str!("samples/definition.json");
const TEMPLATE: &str = include_str!("samples/template.xml");
const FLOW_XML: &str = include_str!("samples/flow.xml");
const MINIFI: &str = include_str!("samples/config.yml");
const SAMPLES: [&str; 5] = [EVERYTHING, DEFINITION, TEMPLATE, FLOW_XML, MINIFI];

/// Reads a flow that must have no problems.
#[track_caller]
fn flow(source: impl AsRef<[u8]>) -> Flow {
    let reading = read(source.as_ref());
    assert_eq!(reading.problems, [], "{}", String::from_utf8_lossy(source.as_ref()));
    reading.flow.unwrap()
}

fn lines(problems: &[Problem]) -> Vec<String> {
    problems.iter().map(|problem| format!("{} {problem}", problem.kind.as_str())).collect()
}

#[track_caller]
fn assert_refused(source: impl AsRef<[u8]>, cause: &str) {
    let problems = lines(&read(source.as_ref()).problems);
    assert!(problems.iter().any(|line| line.contains(cause)), "no `{cause}` in {problems:#?}");
}

fn properties(processor: &Processor) -> Vec<(&str, Option<&str>)> {
    processor.extension.properties.iter().map(|p| (p.name.as_str(), p.value.as_deref())).collect()
}

fn words(texts: &[Text]) -> Vec<&str> {
    texts.iter().map(Text::as_str).collect()
}
