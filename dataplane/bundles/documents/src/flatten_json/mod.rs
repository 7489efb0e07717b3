mod flatten;
mod print;
mod unflatten;

use crate::allowance::Allowance;
use crate::{json, whole};
use penstock_api::expression::json_path::{self, Reading};
use penstock_api::{Charset, Choice, Component, Context, Expr, FlowFile, FromText, Processor, Relationship, Result};
use std::sync::Arc;

/// Turns nested JSON into one object whose keys are paths, or the reverse.
///
/// A document is at most 64 MB, and it and its result nest at most 127 deep. The result is at most 16 MB and 32 times
/// the size of the document. Unlike NiFi, it accepts a byte order mark, and unflattening in `dot notation` keeps the
/// spaces and symbols in keys. Empty content goes to `failure`, where NiFi writes `null`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.FlattenJson")]
pub struct FlattenJson {
    /// The character between the names of a path.
    #[property("Separator", was = "flatten-json-separator", default = ".")]
    separator: Expr<Separator>,
    /// What becomes of arrays.
    #[property("Flatten Mode", was = "flatten-mode", default = "keep arrays")]
    mode: Mode,
    /// Whether a name with the separator or a bracket in it is written as it is, and not as `["a.b"]`.
    #[property("Ignore Reserved Characters", was = "ignore-reserved-characters", default = "false")]
    ignores_reserved: bool,
    /// Which way it goes.
    #[property("Return Type", was = "flatten-json-return-type", default = "flatten")]
    direction: Direction,
    /// The character set of the content.
    #[property("Character Set", was = "flatten-json-character-set", default = "UTF-8")]
    charset: Charset,
    /// Whether the result has a line for each member.
    #[property("Pretty Print JSON", was = "flatten-json-pretty-print-json", default = "false")]
    is_pretty: bool,
    /// FlowFiles that were converted.
    success: Relationship,
    /// FlowFiles that are not JSON, whose keys contradict each other, or that pass a limit.
    #[relationship("failure", failure)]
    _failure: Relationship,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Mode {
    /// They are flattened, as in `a[0].b`.
    #[choice("normal")]
    Normal,
    /// They stay, and the objects in them are flattened.
    #[choice("keep arrays")]
    KeepArrays,
    /// They are flattened, as in `a.0.b`. A name cannot hold the separator.
    #[choice("dot notation")]
    Dots,
    /// They stay if they hold no object or array.
    #[choice("keep primitive arrays")]
    KeepPrimitiveArrays,
}

#[derive(Choice, Clone, Copy)]
enum Direction {
    /// From nested to flat.
    #[choice("flatten")]
    Flatten,
    /// From flat to nested.
    #[choice("unflatten")]
    Unflatten,
}

#[derive(Clone, Copy)]
struct Separator(char);

/// How paths are spelled.
struct Notation {
    separator: char,
    mode: Mode,
    ignores_reserved: bool,
}

impl Processor for FlattenJson {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let Self { mode, ignores_reserved, direction, charset, is_pretty, .. } = *self;
        let convert = move |notation: &Notation, bytes: &[u8]| {
            let document = json::parse(&charset.decode(bytes), &Reading::default())?;
            let mut allowance = Allowance::for_input(bytes.len());
            let text = match direction {
                Direction::Flatten => print::compact(&notation.flatten(document, &mut allowance)?),
                Direction::Unflatten => json_path::to_json(&notation.unflatten(document, 0, &mut allowance)?),
            };
            if is_pretty { print::pretty(&text, &mut allowance) } else { Ok(text) }
        };
        let notation = Arc::new(Notation { separator: self.separator.eval(file)?.0, mode, ignores_reserved });
        let text = whole::run(file, cx, &notation, convert).await?;
        file.set_content(cx.content(&charset.encode(&text)).await?);
        Ok(self.success)
    }
}

impl FromText for Separator {
    fn from_text(text: &str) -> Result<Separator, String> {
        let separator = text.parse::<char>().ok().filter(|c| !c.is_whitespace() && !matches!(c, '"' | '[' | ']'));
        separator
            .map(Separator)
            .ok_or_else(|| format!("`{text}` must be one character, but no quote, bracket or space"))
    }
}
