//! The file of a flow's test cases.

use crate::document::{self, Entry, Fields, Node, Value};
use crate::problem::Report;
use crate::{Problem, Text};
use penstock_api::FromText;
use std::time::Duration;

pub struct Case {
    pub name: Text,
    pub parameters: Vec<(String, String)>,
    pub inputs: Vec<Input>,
    /// How much time passes after the last input.
    pub wait: Duration,
    /// Components that run as they are, though they may reach outside.
    pub real: Vec<Text>,
    pub stand_ins: Vec<(Text, StandIn)>,
    /// By a component, for what reaches it, or by a relationship.
    pub expected: Vec<(Text, Vec<Sample>)>,
}

pub struct Input {
    /// A component's path, or else that and a relationship.
    pub place: Text,
    pub is_from_relationship: bool,
    /// How much time passes before it.
    pub after: Duration,
    pub sample: Sample,
}

/// What takes a component's place. It sends each FlowFile to a relationship, with the sample's edits.
pub struct StandIn {
    pub relationship: Option<Text>,
    pub sample: Sample,
}

/// What a FlowFile has. Whatever is left out does not matter.
#[derive(Clone, Default)]
pub struct Sample {
    pub content: Option<Content>,
    /// `None` is absent.
    pub attributes: Vec<(String, Option<String>)>,
    pub is_gzipped: bool,
}

#[derive(Clone)]
pub enum Content {
    Text(Text),
    /// A path from the directory of the cases.
    File(Text),
    /// JSON with the same values.
    Json(Text),
    /// A regular expression that all of it matches.
    Pattern(Text),
}

pub fn read(bytes: &[u8]) -> Result<Vec<Case>, Vec<Problem>> {
    let report = Report::default();
    let cases = match document::decode(bytes).and_then(|source| document::yaml::parse(&source, &report)) {
        Ok(root) if root.entries().is_empty() => {
            report.invalid(
                "",
                root.at,
                "there are no cases: the file is a map from each one's name to its `send` and `expect`",
            );
            vec![]
        }
        Ok(root) => {
            root.entries().iter().filter(|entry| entry.0 != "definitions").map(|it| case(it, &report)).collect()
        }
        Err(error) => {
            report.invalid("", error.at, error.message);
            vec![]
        }
    };
    let problems = report.finish().0;
    if problems.is_empty() { Ok(cases) } else { Err(problems) }
}

fn case((name, node): &Entry, report: &Report) -> Case {
    let mut fields = Fields::new(node, name, report);
    let (inputs, stand_ins, expected) = (fields.each("send"), fields.entries("stand-ins"), fields.entries("expect"));
    if expected.is_empty() {
        fields.invalid(name.at, "it expects nothing; add `expect`");
    }
    let case = Case {
        name: name.clone(),
        parameters: pairs(&mut fields, "parameters").into_iter().map(|it| (it.0, it.1.unwrap_or_default())).collect(),
        wait: time(&mut fields, "wait").unwrap_or(Duration::from_secs(60)),
        real: fields.texts("real"),
        inputs: inputs.into_iter().map(|node| input(fields.nested(node))).collect(),
        stand_ins: stand_ins.iter().map(|(name, node)| (name.clone(), stand_in(fields.nested(node)))).collect(),
        expected: expected.iter().map(|(place, node)| (place.clone(), samples(node, &fields))).collect(),
    };
    fields.refuse_unknown();
    case
}

fn input(mut fields: Fields<'_>) -> Input {
    let (to, from) = (fields.filled("to"), fields.filled("from"));
    if to.is_some() == from.is_some() {
        fields.invalid(fields.at, "an input has either `to`, a component, or `from`, such as `Receive/success`");
    }
    let (is_from_relationship, after) = (from.is_some(), time(&mut fields, "after").unwrap_or_default());
    Input { place: to.or(from).unwrap_or_default(), is_from_relationship, after, sample: sample(fields, false) }
}

fn stand_in(mut fields: Fields<'_>) -> StandIn {
    StandIn { relationship: fields.filled("relationship"), sample: sample(fields, false) }
}

/// A count, or a list in which a text is short for its `content`.
fn samples(node: &Node, outer: &Fields<'_>) -> Vec<Sample> {
    const MOST: usize = 1_000_000;
    let one = |node: &Node| match node.text() {
        Some(text) => Sample { content: Some(Content::Text(text)), ..Sample::default() },
        None => sample(Fields::new(node, &outer.component, outer.report), true),
    };
    match &node.value {
        Value::Scalar(count) => {
            let count = count.trim().parse().ok().filter(|count| *count <= MOST);
            count.is_none().then(|| outer.invalid(node.at, "expected a number of FlowFiles, or a list of them"));
            vec![Sample::default(); count.unwrap_or_default()]
        }
        _ => node.items().iter().map(one).collect(),
    }
}

fn sample(mut fields: Fields<'_>, is_expected: bool) -> Sample {
    let mut contents = vec![fields.text("content").map(Content::Text), fields.filled("file").map(Content::File)];
    if is_expected {
        contents.extend([fields.filled("json").map(Content::Json), fields.filled("matches").map(Content::Pattern)]);
    }
    let mut contents = contents.into_iter().flatten();
    let (content, attributes) = (contents.next(), pairs(&mut fields, "attributes"));
    if contents.next().is_some() {
        fields.invalid(fields.at, "the content is given in two ways; keep one");
    }
    let sample = Sample { content, attributes, is_gzipped: is_expected && fields.flag("gzip") == Some(true) };
    fields.refuse_unknown();
    sample
}

fn pairs(fields: &mut Fields<'_>, key: &'static str) -> Vec<(String, Option<String>)> {
    let entries = fields.entries(key).iter();
    entries.map(|(name, node)| (name.to_string(), fields.scalar(name, node).map(|text| text.value))).collect()
}

fn time(fields: &mut Fields<'_>, key: &'static str) -> Option<Duration> {
    let text = fields.filled(key)?;
    Duration::from_text(&text).map_err(|cause| fields.invalid(text.at, format!("`{key}`: {cause}"))).ok()
}
