//! The grammar of one `${subject:function(arguments):...}`.

use super::lexer::{self, Token};
use super::typing::{self, Typed};
use super::{Fault, boundaries, parameters};
use crate::functions::{self, Input};
use crate::group::{Group, Reducer};
use crate::java_regex::Regex;
use crate::node::{Attribute, Node};
use crate::value::Value;
use crate::{MAX_DEPTH, MAX_NESTING, Options, ResultType};
use std::ops::Range;

/// Parses an expression that starts at offset `base` of the value, inside `nesting` others.
pub(super) fn parse(text: &str, base: usize, nesting: usize, options: &Options) -> Result<Typed, Fault> {
    let mut tokens = lexer::tokens(text, base)?;
    tokens.reverse();
    let mut parser = Parser { tokens, end: base + text.len(), nesting, options };
    let typed = parser.expression()?;
    parser.expect(Token::End)?;
    Ok(typed)
}

pub(crate) const GROUPS: [&str; 6] = [
    "anyAttribute",
    "allAttributes",
    "anyMatchingAttribute",
    "allMatchingAttributes",
    "anyDelineatedValue",
    "allDelineatedValues",
];
pub(crate) const REDUCERS: [&str; 2] = ["join", "count"];

struct Parser<'t> {
    /// The next token is the last.
    tokens: Vec<(usize, Token<'t>)>,
    end: usize,
    nesting: usize,
    options: &'t Options<'t>,
}

impl<'t> Parser<'t> {
    fn expression(&mut self) -> Result<Typed, Fault> {
        let start = self.offset();
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(Fault::new(start, format_args!("expressions are nested more than {MAX_NESTING} deep")));
        }
        self.expect(Token::Symbol('$'))?;
        self.expect(Token::Symbol('{'))?;
        let typed = match self.peek() {
            Token::Word(name) if GROUPS.contains(name) => self.group_chain(name)?,
            _ => {
                let subject = self.subject()?;
                match self.chain(subject)? {
                    (body, Some(reducer)) => typing::reduce(Group::Single, 0, body, reducer),
                    (typed, None) => typed,
                }
            }
        };
        self.expect(Token::Symbol('}'))?;
        self.nesting -= 1;
        within_depth(typed, start)
    }

    fn subject(&mut self) -> Result<Typed, Fault> {
        if self.peek() == &Token::Symbol('$') {
            let name = self.expression()?;
            return Ok(self.attribute(name));
        }
        match self.next() {
            (offset, Token::Word(name)) if self.peek() == &Token::Symbol('(') => {
                let function = functions::subjectless(name).ok_or_else(|| unknown(name, offset))?;
                typing::call(function, Typed::text(Node::NULL), self.arguments()?, offset)
            }
            (offset, Token::Word(name)) if is_reserved(name) => {
                Err(Fault::new(offset, format_args!("{name} is a reserved word; for the attribute, write '{name}'")))
            }
            (_, Token::Word(name)) => Ok(self.attribute(Typed::text(Node::literal(unescape(name))))),
            (offset, Token::Quoted(name)) => self.quoted(&name, offset).map(|name| self.attribute(name)),
            (offset, Token::Parameter(name)) => self.parameter(name, offset),
            (offset, other) => Err(Fault::new(offset, format_args!("expected an attribute's name but found {other}"))),
        }
    }

    /// The calls after a subject. A reducer can only be the last, and is returned apart.
    fn chain(&mut self, mut subject: Typed) -> Result<(Typed, Option<Reducer>), Fault> {
        while self.eat(':') {
            let (offset, name) = match self.next() {
                (offset, Token::Word(name)) => (offset, name),
                (offset, other) => {
                    return Err(Fault::new(offset, format_args!("expected a function but found {other}")));
                }
            };
            if REDUCERS.contains(&name) {
                let reducer = self.reducer(name, offset, &mut subject.depth)?;
                return Ok((subject, Some(reducer)));
            }
            let function = functions::chained(name).ok_or_else(|| unknown(name, offset))?;
            subject = within_depth(typing::call(function, subject, self.arguments()?, offset)?, offset)?;
        }
        Ok((subject, None))
    }

    fn reducer(&mut self, name: &str, offset: usize, depth: &mut usize) -> Result<Reducer, Fault> {
        let mut arguments = self.arguments()?;
        let count = usize::from(name == "join");
        typing::check_count(name, count..=count, arguments.len(), offset)?;
        if self.peek() == &Token::Symbol(':') {
            let message = format!("nothing can follow {name}(); wrap the expression in ${{literal(...)}} to go on");
            return Err(Fault::new(self.offset(), message));
        }
        Ok(arguments.pop().map_or(Reducer::Count, |(_, delimiter)| {
            *depth = delimiter.depth.max(*depth);
            Reducer::Join(delimiter.node)
        }))
    }

    fn group_chain(&mut self, name: &str) -> Result<Typed, Fault> {
        let (offset, _) = self.next();
        let arguments = self.arguments()?;
        let depth = arguments.iter().map(|(_, argument)| argument.depth).max().unwrap_or(0);
        let group = self.group(name, arguments, offset)?;
        let (body, reducer) = self.chain(Typed::text(Node::Member))?;
        let reducer = match (name.starts_with("any"), reducer, body.result) {
            (true, None, ResultType::Boolean) => Reducer::Any,
            (false, None, ResultType::Boolean) => Reducer::All,
            (false, Some(reducer), _) => reducer,
            (true, ..) => return Err(Fault::new(offset, format_args!("{name} must end in a true-or-false function"))),
            (false, ..) => {
                let message = format!("{name} must end in join(), count() or a true-or-false function");
                return Err(Fault::new(offset, message));
            }
        };
        Ok(typing::reduce(group, depth, body, reducer))
    }

    fn group(&self, name: &str, arguments: Vec<(usize, Typed)>, offset: usize) -> Result<Group, Fault> {
        if name.contains("Delineated") {
            typing::check_count(name, 2..=2, arguments.len(), offset)?;
            let inputs = [Input::Text, Input::prepared::<Regex>()];
            let mut nodes =
                arguments.into_iter().zip(inputs).map(|((at, typed), input)| typed.convert(input, name, at));
            let mut next = || nodes.next().unwrap_or(Ok(Node::NULL));
            return Ok(Group::Delineated { text: next()?, delimiter: next()? });
        }
        typing::check_count(name, 1..=usize::MAX, arguments.len(), offset)?;
        let literals = arguments.iter().map(|(at, typed)| match typed.node.as_literal() {
            Some(text) => Ok((*at, text)),
            None => Err(Fault::new(*at, format_args!("{name} takes only quoted strings with no expression inside"))),
        });
        let literals = literals.collect::<Result<Vec<_>, _>>()?.into_iter();
        if name.contains("Matching") {
            let patterns = literals.map(|(at, text)| Regex::new(text).map_err(|error| Fault::new(at, error)));
            return patterns.collect::<Result<_, _>>().map(Group::Matching);
        }
        Ok(Group::Named(literals.map(|(_, text)| Attribute::new(text, self.options.tag)).collect()))
    }

    fn arguments(&mut self) -> Result<Vec<(usize, Typed)>, Fault> {
        self.expect(Token::Symbol('('))?;
        let mut arguments = Vec::new();
        while !self.eat(')') {
            if !arguments.is_empty() && !self.eat(',') {
                return Err(Fault::new(self.offset(), format_args!("expected ',' or ')' but found {}", self.peek())));
            }
            arguments.push((self.offset(), self.argument()?));
        }
        Ok(arguments)
    }

    fn argument(&mut self) -> Result<Typed, Fault> {
        if self.peek() == &Token::Symbol('$') {
            return self.expression();
        }
        let constant = |value, result| Ok(Typed { node: Node::Constant(value), result, depth: 1 });
        match self.next() {
            (_, Token::Whole(whole)) => constant(Value::Whole(whole), ResultType::WholeNumber),
            (_, Token::Decimal(decimal)) => constant(Value::Decimal(decimal), ResultType::Decimal),
            (_, Token::Word(word @ ("true" | "false"))) => {
                constant(Value::Boolean(word == "true"), ResultType::Boolean)
            }
            (_, Token::Word("null")) => constant(Value::Null, ResultType::String),
            (offset, Token::Quoted(text)) => self.quoted(&text, offset),
            (offset, Token::Parameter(name)) => self.parameter(name, offset),
            (offset, Token::Word(word)) => {
                Err(Fault::new(offset, format_args!("write '{word}' for text, or ${{{word}}} for an attribute")))
            }
            (offset, other) => Err(Fault::new(offset, format_args!("expected an argument but found {other}"))),
        }
    }

    /// A quoted string, which may have expressions inside.
    fn quoted(&self, text: &str, offset: usize) -> Result<Typed, Fault> {
        let literal = |text: &str| Typed::text(Node::literal(unescape(&boundaries::unescape_quoted(text))));
        let (mut pieces, mut done) = (Vec::new(), 0);
        for Range { start, end } in boundaries::expressions(text) {
            let inner = parse(&text[start..end], offset + 1 + start, self.nesting, self.options)?;
            let before = &text[done..start];
            let before = if inner.is_bare_attribute() { boundaries::halve_trailing_dollars(before) } else { before };
            pieces.extend((!before.is_empty()).then(|| literal(before)));
            pieces.push(inner);
            done = end;
        }
        pieces.extend((done < text.len() || pieces.is_empty()).then(|| literal(&text[done..])));
        match <[Typed; 1]>::try_from(pieces) {
            Ok([only]) => only.into_text(offset),
            Err(pieces) => Ok(typing::concat(pieces)),
        }
    }

    fn attribute(&self, name: Typed) -> Typed {
        match name.node.as_literal() {
            Some(name) => Typed::text(Node::Attribute(Attribute::new(name, self.options.tag))),
            None => Typed { depth: name.depth + 1, ..Typed::text(Node::Indirect(Box::new(name.node))) },
        }
    }

    fn parameter(&self, name: &str, offset: usize) -> Result<Typed, Fault> {
        let value = self.options.parameters.map(|lookup| parameters::value(name, offset, lookup)).transpose()?;
        Ok(Typed::text(value.map_or(Node::NULL, Node::literal)))
    }

    fn peek(&self) -> &Token<'t> {
        self.tokens.last().map_or(&Token::End, |(_, token)| token)
    }

    fn offset(&self) -> usize {
        self.tokens.last().map_or(self.end, |(offset, _)| *offset)
    }

    fn next(&mut self) -> (usize, Token<'t>) {
        self.tokens.pop().unwrap_or((self.end, Token::End))
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.tokens.pop_if(|(_, token)| *token == Token::Symbol(symbol)).is_some()
    }

    fn expect(&mut self, wanted: Token) -> Result<(), Fault> {
        match self.next() {
            (_, token) if token == wanted => Ok(()),
            (offset, token) => Err(Fault::new(offset, format_args!("expected {wanted} but found {token}"))),
        }
    }
}

fn unescape(text: &str) -> String {
    text.replace(r"\\", r"\")
}

fn within_depth(typed: Typed, offset: usize) -> Result<Typed, Fault> {
    if typed.depth > MAX_DEPTH {
        return Err(Fault::new(
            offset,
            format_args!("a value passes through more than {MAX_DEPTH} calls; split it up"),
        ));
    }
    Ok(typed)
}

fn known_names() -> impl Iterator<Item = &'static str> {
    functions::names().chain(GROUPS).chain(REDUCERS)
}

/// `unique` became a function late, so flows may use it as an attribute's name.
fn is_reserved(name: &str) -> bool {
    name != "unique" && known_names().chain(["true", "false", "null"]).any(|known| known == name)
}

fn unknown(name: &str, offset: usize) -> Fault {
    let lower = name.to_lowercase();
    let distance = |known: &str| {
        let known = known.to_lowercase();
        let edits = strsim::osa_distance(&known, &lower);
        // Catches names from other languages, such as toUpperCase.
        if known.len() > 3 && lower.starts_with(&known) { edits.min(2) } else { edits }
    };
    let nearest = known_names().map(|known| (distance(known), known)).min();
    let message = match nearest.filter(|(edits, _)| *edits <= 2.max(name.len() / 3)) {
        Some((_, known)) if known != name => format!("there is no function {name}(); did you mean {known}()?"),
        Some(_) if functions::chained(name).is_some() || REDUCERS.contains(&name) => {
            format!("{name}() needs a subject, as in ${{filename:{name}(...)}}")
        }
        Some(_) => format!("{name}() takes no subject; put it first, as in ${{{name}(...)}}"),
        None => format!("there is no function {name}()"),
    };
    Fault::new(offset, message)
}
