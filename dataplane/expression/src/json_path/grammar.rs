//! The text of a path and of its filters.

use super::aggregate::Aggregate;
use super::filter::{Filter, OPERATORS, Operand};
use crate::MAX_NESTING;
use crate::java_regex::Regex;
use serde_json::Value;

#[derive(Clone, Debug)]
pub(super) struct Path {
    pub segments: Vec<Segment>,
    /// A closing call such as `.length()`, with its arguments.
    pub function: Option<(Aggregate, Vec<Operand>)>,
}

#[derive(Clone, Debug)]
pub(super) enum Segment {
    Members(Vec<String>),
    Indexes(Vec<i64>),
    Slice(Option<i64>, Option<i64>),
    Wildcard,
    Filter(Filter),
    /// `..`: the next segment applies at every depth.
    Scan,
}

impl Path {
    pub(super) fn is_definite(&self) -> bool {
        let one_value = |(index, segment): (usize, &Segment)| match segment {
            // Several members at the end are merged into one object.
            Segment::Members(names) => names.len() == 1 || index + 1 == self.segments.len(),
            Segment::Indexes(indexes) => indexes.len() == 1,
            _ => false,
        };
        self.aggregates_scan() || self.segments.iter().enumerate().all(one_value)
    }

    /// In `$..price.sum()` the function takes all the matches at once; elsewhere it takes each in turn.
    pub(super) fn aggregates_scan(&self) -> bool {
        self.function.is_some() && matches!(self.segments.first(), Some(Segment::Scan))
    }
}

pub(super) fn parse(text: &str) -> Result<Path, String> {
    let text = text.trim();
    let rooted = text.strip_prefix(['$', '@']).map_or_else(|| format!(".{text}"), str::to_owned);
    let mut parser = Parser { rest: &rooted, depth: 0 };
    let path = parser.path(false)?;
    if parser.rest.is_empty() { Ok(path) } else { Err(parser.unexpected("'.' or '['")) }
}

struct Parser<'t> {
    rest: &'t str,
    depth: usize,
}

impl<'t> Parser<'t> {
    /// What follows a `$` or `@`. Inside a filter or a call, operators end a name too.
    fn path(&mut self, inner: bool) -> Result<Path, String> {
        let mut segments = Vec::new();
        loop {
            if segments.len() > MAX_NESTING {
                return Err(format!("it has more than {MAX_NESTING} steps"));
            }
            let dots = self.take_while(|c| c == '.').len();
            match dots {
                0 | 1 => {}
                2 => segments.push(Segment::Scan),
                _ => return Err("it has three dots in a row".into()),
            }
            if self.rest.starts_with('[') {
                segments.push(self.bracket()?);
            } else if dots == 0 {
                return Ok(Path { segments, function: None });
            } else {
                match self.take_while(|c| !(".[( ".contains(c) || (inner && ")<>=!~&|,".contains(c)))) {
                    "" => return Err(self.unexpected("a name")),
                    "*" => segments.push(Segment::Wildcard),
                    name if self.rest.starts_with('(') => {
                        return Ok(Path { segments, function: Some(self.call(name)?) });
                    }
                    name => segments.push(Segment::Members(vec![name.to_owned()])),
                }
            }
        }
    }

    fn call(&mut self, name: &str) -> Result<(Aggregate, Vec<Operand>), String> {
        let function = Aggregate::named(name).ok_or_else(|| format!("there is no function {name}()"))?;
        self.expect("(")?;
        Ok((function, if self.eat(")") { Vec::new() } else { self.nested(|parser| parser.list(")", Self::operand))? }))
    }

    fn bracket(&mut self) -> Result<Segment, String> {
        self.expect("[")?;
        let segment = if self.eat("*") {
            Segment::Wildcard
        } else if self.eat("?") {
            self.expect("(")?;
            Segment::Filter(self.group()?)
        } else if self.rest.starts_with(['\'', '"']) {
            return self.list("]", Self::string).map(Segment::Members);
        } else if self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || "- ".contains(c)).starts_with(':') {
            let from = self.integer().ok();
            self.expect(":")?;
            Segment::Slice(from, self.integer().ok())
        } else {
            return self.list("]", Self::integer).map(Segment::Indexes);
        };
        self.expect("]").map(|()| segment)
    }

    /// A condition and the parenthesis that closes it.
    fn group(&mut self) -> Result<Filter, String> {
        let all = |parser: &mut Self| parser.separated("&&", Self::condition).map(Filter::All);
        let any = self.nested(|parser| parser.separated("||", all))?;
        self.expect(")").map(|()| Filter::Any(any))
    }

    fn condition(&mut self) -> Result<Filter, String> {
        if self.eat("!") {
            return self.nested(Self::condition).map(|filter| Filter::Not(Box::new(filter)));
        }
        if self.eat("(") {
            return self.group();
        }
        let left = self.operand()?;
        if self.eat("=~") {
            return Ok(Filter::Matches(left, self.regex()?));
        }
        match OPERATORS.iter().find(|(text, _)| self.eat(text)) {
            Some((_, operator)) => Ok(Filter::Compare(left, *operator, self.operand()?)),
            None if matches!(left, Operand::Literal(_)) => Err(self.unexpected("an operator")),
            None => Ok(Filter::Exists(left)),
        }
    }

    fn operand(&mut self) -> Result<Operand, String> {
        if self.eat("@") {
            self.path(true).map(Operand::Relative)
        } else if self.eat("$") {
            self.path(true).map(Operand::Absolute)
        } else {
            self.literal().map(Operand::Literal)
        }
    }

    /// JSON, in which strings may have single quotes.
    fn literal(&mut self) -> Result<Value, String> {
        if self.eat("[") {
            let items = if self.eat("]") { Vec::new() } else { self.nested(|parser| parser.list("]", Self::literal))? };
            Ok(items.into())
        } else if self.eat("{") {
            let member =
                |parser: &mut Self| Ok((parser.string()?, parser.expect(":").and_then(|()| parser.literal())?));
            let members = if self.eat("}") { Vec::new() } else { self.nested(|parser| parser.list("}", member))? };
            Ok(Value::Object(members.into_iter().collect()))
        } else if self.rest.starts_with(['\'', '"']) {
            self.string().map(Value::from)
        } else {
            let unexpected = self.unexpected("a value or a path");
            self.take_while(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)).parse().map_err(|_| unexpected)
        }
    }

    fn string(&mut self) -> Result<String, String> {
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote)).ok_or_else(|| self.unexpected("a quote"))?;
        let (mut out, mut chars) = (String::new(), self.delimited(quote)?.chars());
        while let Some(c) = chars.next() {
            out.push(match if c == '\\' { chars.next() } else { None } {
                Some('b') => '\u{8}',
                Some('f') => '\u{c}',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some('u') => {
                    let point = u32::from_str_radix(&chars.by_ref().take(4).collect::<String>(), 16);
                    point.ok().and_then(char::from_u32).ok_or(r"a \u escape is not a character")?
                }
                escaped => escaped.unwrap_or(c),
            });
        }
        Ok(out)
    }

    fn regex(&mut self) -> Result<Regex, String> {
        self.expect("/")?;
        let pattern = self.delimited("/")?;
        let flags = self.take_while(|c| c.is_ascii_alphabetic());
        Regex::new(&format!("(?{flags}){pattern}")).map_err(|error| error.to_string())
    }

    fn integer(&mut self) -> Result<i64, String> {
        self.rest = self.rest.trim_start();
        let digits = self.take_while(|c| c.is_ascii_digit() || c == '-');
        digits.parse::<i32>().map(i64::from).map_err(|_| self.unexpected("an index, a quoted name, '*' or '?'"))
    }

    /// The text up to the next `close` that has no backslash before it.
    fn delimited(&mut self, close: &str) -> Result<&'t str, String> {
        let unescaped =
            |(at, _): &(usize, &str)| (at - self.rest[..*at].trim_end_matches('\\').len()).is_multiple_of(2);
        let (end, _) =
            self.rest.match_indices(close).find(unescaped).ok_or_else(|| format!("a {close} is not closed"))?;
        let inside = &self.rest[..end];
        self.rest = &self.rest[end + close.len()..];
        Ok(inside)
    }

    fn list<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let items = self.separated(",", item)?;
        self.expect(close).map(|()| items)
    }

    fn separated<T>(&mut self, by: &str, item: impl Fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = vec![item(self)?];
        while self.eat(by) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        self.depth += 1;
        let result = if self.depth > MAX_NESTING { Err("it is nested too deeply".into()) } else { inside(self) };
        self.depth -= 1;
        result
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'t str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// Skips spaces whether or not `token` follows them.
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        let found = self.rest.split_at_checked(token.len()).filter(|(start, _)| start.eq_ignore_ascii_case(token));
        found.map(|(_, rest)| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("'{token}'"))) }
    }

    fn unexpected(&self, wanted: &str) -> String {
        let found = if self.rest.is_empty() { "the end".into() } else { crate::error::excerpt(self.rest) };
        format!("expected {wanted} but found {found}")
    }
}
