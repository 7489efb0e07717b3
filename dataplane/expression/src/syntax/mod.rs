//! From a property's text to a checked tree.

mod boundaries;
mod lexer;
mod parameters;
mod parser;
mod typing;

pub(crate) use parser::{GROUPS, REDUCERS};

use crate::node::Node;
use crate::{Options, ResultType, SyntaxError};
use std::ops::Range;

pub(crate) struct Template {
    /// No two literals are adjacent and none is empty.
    pub parts: Vec<Part>,
    pub result: ResultType,
    pub depth: usize,
}

pub(crate) enum Part {
    Literal(String),
    Expression(Node),
}

pub(crate) fn parse(text: &str, options: &Options) -> Result<Template, SyntaxError> {
    let locate = |text: &str, fault: Fault| SyntaxError {
        column: text.char_indices().take_while(|(offset, _)| *offset < fault.offset).count() + 1,
        message: fault.message,
    };
    if options.expressions_in_parameters && options.parameters.is_some() {
        let expanded = expand_parameters(text, options).map_err(|fault| locate(text, fault))?;
        return template(&expanded, options, false).map_err(|fault| locate(&expanded, fault));
    }
    template(text, options, true).map_err(|fault| locate(text, fault))
}

/// A [`SyntaxError`] whose place is still an offset in bytes.
struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    fn new(offset: usize, message: impl ToString) -> Self {
        Self { offset, message: message.to_string() }
    }
}

fn expand_parameters(text: &str, options: &Options) -> Result<String, Fault> {
    let (mut out, mut done) = (String::new(), 0);
    for Range { start, end } in boundaries::expressions(text).into_iter().chain(std::iter::once(text.len()..text.len()))
    {
        out += &parameters::substitute(&text[done..start], done, options.parameters)?;
        out += &text[start..end];
        done = end;
    }
    Ok(out)
}

fn template(text: &str, options: &Options, substitute: bool) -> Result<Template, Fault> {
    let mut template = Template { parts: Vec::new(), result: ResultType::String, depth: 0 };
    let add_literal = |parts: &mut Vec<Part>, literal: &str, offset| {
        let literal = parameters::substitute(literal, offset, options.parameters.filter(|_| substitute))?;
        parts.extend((!literal.is_empty()).then_some(Part::Literal(literal)));
        Ok(())
    };
    let expressions = boundaries::expressions(text);
    if expressions.is_empty() {
        add_literal(&mut template.parts, &boundaries::unescape_plain_value(text), 0)?;
        return Ok(template);
    }
    let mut done = 0;
    for Range { start, end } in expressions {
        let typed = parser::parse(&text[start..end], start, 0, options)?;
        let mut literal = boundaries::halve_leading_dollars(&text[done..start]);
        if typed.is_bare_attribute() && literal.contains(|c| c != '$') {
            literal.truncate(boundaries::halve_trailing_dollars(&literal).len());
        }
        add_literal(&mut template.parts, &literal, done)?;
        template.parts.push(Part::Expression(typed.node));
        template.result = typed.result;
        template.depth = template.depth.max(typed.depth);
        done = end;
    }
    add_literal(&mut template.parts, &boundaries::halve_leading_dollars(&text[done..]), done)?;
    if template.parts.len() > 1 {
        template.result = ResultType::String;
    }
    Ok(template)
}
