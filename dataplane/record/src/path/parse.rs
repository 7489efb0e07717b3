//! RecordPath's grammar.

use super::functions::Call;
use super::{Operator, Step, Term};
use crate::Value;
use penstock_api::expression::MAX_NESTING;
use std::sync::Arc;

type Parsed<T> = Result<T, String>;

pub fn parse(text: &str) -> Parsed<Term> {
    let mut parser = Parser { rest: text, depth: 0 };
    let term = parser.operation()?;
    if parser.rest.trim().is_empty() { Ok(term) } else { Err(parser.expected("its end")) }
}

struct Parser<'t> {
    rest: &'t str,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn operation(&mut self) -> Parsed<Term> {
        use Operator::*;
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(format!("it nests more than {MAX_NESTING} deep"));
        }
        let mut term = self.operand()?;
        let operators = [("<=", AtMost), (">=", AtLeast), ("!=", NotEqual), ("<", Less), (">", Greater), ("=", Equal)];
        if let Some((_, operator)) = operators.into_iter().find(|(sign, _)| self.take(sign)) {
            term = Term::Compare(term.into(), operator, self.operand()?.into());
        }
        self.depth -= 1;
        Ok(term)
    }

    fn operand(&mut self) -> Parsed<Term> {
        if let Some(text) = self.string()? {
            return Ok(Term::Literal(Value::Text(text)));
        }
        if let Some(number) = self.number()? {
            return Ok(Term::Literal(i32::try_from(number).map_or(Value::Long(number), Value::Int)));
        }
        if self.rest.starts_with(['/', '.', '[']) {
            return self.path();
        }
        let name = self.identifier().ok_or_else(|| self.expected("a path, a function or a literal"))?;
        if !self.take("(") {
            return Err(format!("a path starts with `/` or `.`, as in `/{name:.50}`, and text is in quotes"));
        }
        let arguments = if self.take(")") { vec![] } else { self.list(")", Parser::operation)? };
        Call::new(name, arguments).map(Term::Call)
    }

    fn path(&mut self) -> Parsed<Term> {
        let (is_absolute, mut steps) = (!self.rest.starts_with('.'), vec![]);
        if self.take("..") {
            steps.push(Step::Parent);
        } else {
            self.take(".");
        }
        loop {
            let step = if self.take("//") {
                Step::Descendants(if self.take("*") {
                    None
                } else {
                    Some(self.name()?.ok_or_else(|| self.expected("a name"))?)
                })
            } else if self.take("[") {
                self.bracket()?
            } else if !self.take("/") {
                return Ok(Term::Path { is_absolute, steps });
            } else if self.take("..") {
                Step::Parent
            } else if self.take(".") {
                continue;
            } else if self.take("*") {
                Step::Children
            } else if let Some(name) = self.name()? {
                Step::Child(name)
            } else if is_absolute && steps.is_empty() {
                return Ok(Term::Path { is_absolute, steps });
            } else {
                return Err(self.expected("a name, in quotes if it starts with a digit,"));
            };
            steps.push(step);
        }
    }

    fn bracket(&mut self) -> Parsed<Step> {
        if self.take("*") {
            return self.need("]").map(|()| Step::Everything);
        }
        // A literal may also start a comparison.
        let start = self.rest;
        let key = |parser: &mut Parser| parser.string()?.map(Arc::from).ok_or_else(String::new);
        let range = |parser: &mut Parser| {
            let first = parser.number()?.ok_or_else(String::new)?;
            Ok((first, if parser.take("..") { parser.number()?.ok_or_else(String::new)? } else { first }))
        };
        if let Ok(keys) = self.list("]", key) {
            return Ok(Step::Keys(keys));
        }
        self.rest = start;
        if let Ok(ranges) = self.list("]", range) {
            return Ok(Step::Items(ranges));
        }
        self.rest = start;
        let filter = self.operation()?;
        if !filter.is_test() {
            return Err("a predicate needs a comparison, or a function such as `contains`".into());
        }
        self.need("]").map(|()| Step::Filter(filter))
    }

    fn list<T>(&mut self, end: &str, item: impl Fn(&mut Parser<'t>) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(",") {
            items.push(item(self)?);
        }
        self.need(end).map(|()| items)
    }

    fn name(&mut self) -> Parsed<Option<Arc<str>>> {
        Ok(self.string()?.map(Arc::from).or_else(|| self.identifier().map(Arc::from)))
    }

    fn identifier(&mut self) -> Option<&'t str> {
        let ends = |(at, c): &(usize, char)| "/[]*\"',\t\r\n =?<>()".contains(*c) || self.rest[*at..].starts_with("!=");
        let length = self.rest.char_indices().find(ends).map_or(self.rest.len(), |(at, _)| at);
        let is_name = length > 0 && !self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
        is_name.then(|| self.advance(length))
    }

    fn number(&mut self) -> Parsed<Option<i64>> {
        self.rest = self.rest.trim_start();
        let sign = usize::from(self.rest.starts_with('-'));
        let digits = self.rest.bytes().skip(sign).take_while(u8::is_ascii_digit).count();
        (digits > 0)
            .then(|| self.advance(sign + digits).parse().map_err(|_| "a number is too large".into()))
            .transpose()
    }

    /// As in NiFi, a backslash stays unless it comes before a quote, `n`, `r` or `t`, so that patterns need no doubling.
    fn string(&mut self) -> Parsed<Option<String>> {
        let Some(quote) = ['\'', '"'].into_iter().find(|quote| self.take(quote.encode_utf8(&mut [0]))) else {
            return Ok(None);
        };
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        loop {
            let mut next = || characters.next().ok_or("a string is not closed");
            match next()? {
                '\\' => match next()? {
                    'n' => text.push('\n'),
                    'r' => text.push('\r'),
                    't' => text.push('\t'),
                    quote @ ('\'' | '"') => text.push(quote),
                    other => text.extend(['\\', other]),
                },
                end if end == quote => break,
                other => text.push(other),
            }
        }
        self.rest = characters.as_str();
        Ok(Some(text))
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn need(&mut self, token: &str) -> Parsed<()> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn advance(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("it needs {what} at its end"),
            rest => format!("it needs {what} at `{rest:.20}`"),
        }
    }
}

impl Term {
    pub(super) fn is_test(&self) -> bool {
        matches!(self, Term::Compare(..)) || matches!(self, Term::Call(call) if call.is_test())
    }
}
