//! Tells a file's format from its content, and hands it to that format's reader.

use crate::document::{self, Node, Unreadable};
use crate::problem::Report;
use crate::{Flow, Place, Problem, integrity, nifi, yaml};

/// The largest flow that is read, before and after gzip is unpacked.
pub const MAX_FILE_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub struct Reading {
    /// As much as could be read. It must not run unless `problems` is empty.
    pub flow: Option<Flow>,
    pub problems: Vec<Problem>,
    /// What was accepted but has no effect here. Notes do not stop a flow.
    pub notes: Vec<Problem>,
    /// `None` if the file is not a flow at all.
    pub format: Option<Format>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Penstock's own YAML.
    Native,
    FlowDefinition,
    RegistrySnapshot,
    FlowJson,
    Template,
    FlowXml,
    MinifiJava,
    MinifiCpp,
    /// The C++ agent's `config.json`, which is laid out as `flow.json` is.
    MinifiCppJson,
}

impl Format {
    pub(crate) fn is_minifi_cpp(self) -> bool {
        matches!(self, Format::MinifiCpp | Format::MinifiCppJson)
    }
}

/// Reads a flow in any [`Format`], gzipped or not. What the flow needs from outside is left to [`crate::scopes`].
pub fn read(bytes: &[u8]) -> Reading {
    let report = Report::default();
    let read = read_flow(bytes, &report).inspect_err(|error| report.invalid("", error.at, &error.message));
    let (mut flow, format) = read.ok().unzip();
    if let Some(flow) = &mut flow {
        integrity::settle(flow, &report);
    }
    let (problems, notes) = report.finish();
    Reading { flow, problems, notes, format }
}

fn read_flow(bytes: &[u8], report: &Report) -> Result<(Flow, Format), Unreadable> {
    let source = document::decode(bytes)?;
    if source.trim_start().starts_with('<') && !source.trim_start().starts_with("<<") {
        return nifi::read_xml(&document::xml::parse(&source)?, report);
    }
    let root = parse(&source, report)?;
    if root.entries().is_empty() {
        let cause = if root.is_blank() { "the file is empty" } else { "the file is not a flow" };
        return Err(Unreadable::new(root.at, format!("{cause}: a flow is a map with the key `processors`")));
    }
    let imported = nifi::read_json(&root, report).or_else(|| nifi::read_minifi(&root, report));
    Ok(imported.unwrap_or_else(|| (yaml::read(&root, report), Format::Native)))
}

fn parse(source: &str, report: &Report) -> Result<Node, Unreadable> {
    match source.trim_start().as_bytes() {
        // YAML can start with a brace too, but then seldom with a quoted key.
        [b'{', rest @ ..] if matches!(rest.trim_ascii_start(), [b'"' | b'/', ..]) => {
            document::json::parse(source, report)
        }
        [b'/', b'/', ..] => {
            Err(Unreadable::new(Place::new(1, 1), "neither JSON nor YAML has `//` comments; remove it"))
        }
        _ => document::yaml::parse(source, report),
    }
}
