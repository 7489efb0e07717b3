//! Comparing the FlowFiles that passed a place with those that a case expects there.

use super::stage::Fault;
use crate::stateless::Message;
use async_channel::Receiver;
use penstock_flow::cases::{Content, Sample};
use regex::bytes::Regex;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use std::io::Read;

pub struct Watch {
    pub place: String,
    pub expected: Vec<Expected>,
    pub seen: Receiver<Message>,
}

pub struct Expected {
    content: Option<Wanted>,
    attributes: Vec<(String, Option<String>)>,
    is_gzipped: bool,
}

enum Wanted {
    Bytes(Vec<u8>),
    Json(Value),
    Pattern(Regex),
}

/// Of each kind of line, so that a large difference stays readable.
const MOST_SHOWN: usize = 20;

impl Watch {
    /// The order does not count, since routes that meet have none.
    pub fn faults(&self) -> Vec<String> {
        let seen: Vec<Message> = std::iter::from_fn(|| self.seen.try_recv().ok()).collect();
        let mut partners = vec![None; seen.len()];
        let is_unmet = |place: &usize| !self.pair(*place, &seen, &mut partners, &mut vec![false; seen.len()]);
        let unmet: Vec<usize> = (0..self.expected.len()).filter(is_unmet).collect();
        let mut strays = seen.iter().zip(&partners).filter(|it| it.1.is_none()).map(|it| it.0);
        let (place, mut lines) = (&self.place, vec![]);
        if seen.len() != self.expected.len() {
            lines.push(format!("{place}: expected {} FlowFiles, and got {}", self.expected.len(), seen.len()));
        }
        for (wanted, got) in unmet.into_iter().zip(&mut strays).take(MOST_SHOWN) {
            lines.push(format!("{place}: FlowFile {} differs (- expected, + got)", wanted + 1));
            lines.extend(self.expected[wanted].differences(got).into_iter().map(|line| format!("  {line}")));
        }
        let unexpected =
            |got: &Message| format!("{place}: did not expect `{:.200}`", String::from_utf8_lossy(&got.content));
        lines.extend(strays.take(MOST_SHOWN).map(unexpected));
        lines
    }

    /// Finds a FlowFile for an expectation, if need be by finding another for the one that has it.
    fn pair(&self, wanted: usize, seen: &[Message], partners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
        let fits = |place: usize| self.expected[wanted].differences(&seen[place]).is_empty();
        let free = (0..seen.len()).find(|place| partners[*place].is_none() && fits(*place));
        let found = free.or_else(|| {
            (0..seen.len()).find(|place| {
                let Some(other) = partners[*place].filter(|_| !tried[*place] && fits(*place)) else { return false };
                tried[*place] = true;
                partners.contains(&None) && self.pair(other, seen, partners, tried)
            })
        });
        found.inspect(|place| partners[*place] = Some(wanted)).is_some()
    }
}

impl Expected {
    pub fn new(sample: &Sample, bytes: Option<Vec<u8>>) -> Result<Expected, Fault> {
        let content = match &sample.content {
            Some(Content::Json(text)) => Some(Wanted::Json(
                serde_json::from_str(text).map_err(|error| (text.clone(), format!("`json`: {error}")))?,
            )),
            Some(Content::Pattern(text)) => {
                let pattern = Regex::new(&format!(r"\A(?s:{text})\z"));
                Some(Wanted::Pattern(pattern.map_err(|error| (text.clone(), format!("`matches`: {error}")))?))
            }
            _ => bytes.map(Wanted::Bytes),
        };
        Ok(Expected { content, attributes: sample.attributes.clone(), is_gzipped: sample.is_gzipped })
    }

    fn differences(&self, got: &Message) -> Vec<String> {
        let (mut lines, mut unpacked) = (vec![], vec![]);
        for (name, wanted) in
            self.attributes.iter().filter(|(name, wanted)| wanted.as_ref() != got.attributes.get(name))
        {
            let line = |sign, value: Option<&String>| format!("{sign} {name}: {}", value.map_or("(absent)", |it| it));
            lines.extend([line('-', wanted.as_ref()), line('+', got.attributes.get(name))]);
        }
        if self.is_gzipped && flate2::read::MultiGzDecoder::new(&got.content[..]).read_to_end(&mut unpacked).is_err() {
            lines.push("the content is not gzip".into());
            return lines;
        }
        let content = if self.is_gzipped { &unpacked } else { &got.content };
        let text = String::from_utf8_lossy(content);
        lines.extend(match &self.content {
            Some(Wanted::Bytes(wanted)) if wanted != content => unlike(&String::from_utf8_lossy(wanted), &text),
            Some(Wanted::Pattern(pattern)) if !pattern.is_match(content) => {
                vec![format!("- content that matches {pattern}"), format!("+ {text:.200}")]
            }
            Some(Wanted::Json(wanted)) => match serde_json::from_slice::<Value>(content) {
                Ok(value) if value == *wanted => vec![],
                Ok(value) => unlike(&sorted(wanted.clone()), &sorted(value)),
                Err(error) => vec![format!("the content is not JSON: {error}")],
            },
            _ => vec![],
        });
        lines
    }
}

fn sorted(mut value: Value) -> String {
    value.sort_all_objects();
    format!("{value:#}\n")
}

/// The lines that differ, with one on either side. Each keeps its line break, so that a missing one shows.
fn unlike(wanted: &str, got: &str) -> Vec<String> {
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(wanted, got);
    let changes = diff.grouped_ops(1).into_iter().flatten().flat_map(|run| diff.iter_changes(&run).collect::<Vec<_>>());
    let lines = changes.map(|change| {
        let sign = match change.tag() {
            ChangeTag::Equal => ' ',
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
        };
        format!("{sign} {:.200}", change.value())
    });
    let lines: Vec<String> = lines.take(MOST_SHOWN).collect();
    if lines.is_empty() { vec!["the content differs in bytes that are not text".into()] } else { lines }
}
