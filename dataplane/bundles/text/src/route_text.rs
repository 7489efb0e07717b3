use crate::lines::{self, Line, Lines};
use crate::patterns::Patterns;
use penstock_api::expression::java_regex::{Flags, Regex};
use penstock_api::expression::trim;
use penstock_api::expression::{Found, Name, Scope};
use penstock_api::{
    Attribute, Charset, Choice, Component, Condition, Context, Error, Event, Expr, Fault, FlowFile, Pattern, Processor,
    Property, Relationship, Result, Rules, Source, ValueSpec, Writer,
};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Sorts the lines of text into new FlowFiles, by the conditions that each line meets.
///
/// Content of any size streams, with a write buffer for each new FlowFile. A FlowFile is penalized and stays queued
/// if a line is longer than 16 million characters, or if it would make more than 100,000 FlowFiles.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.RouteText", routing, check = RouteText::prepare)]
pub struct RouteText {
    /// How the conditions decide the relationship.
    #[property("Routing Strategy", default = "Route to each matching Property Name")]
    routing: Routing,
    /// What the values of the conditions mean.
    #[property("Matching Strategy")]
    matching: Matching,
    /// The character set of the content.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// Whether white space at the ends of a line is passed over in matching. The line is written as it was.
    #[property("Ignore Leading/Trailing Whitespace", default = "true")]
    trims: bool,
    /// Whether case is passed over in matching. It does not apply to `Satisfies Expression`.
    #[property("Ignore Case", default = "false")]
    ignores_case: bool,
    /// A pattern for whole lines. Lines share a FlowFile only if its groups are the same for them.
    #[property("Grouping Regular Expression")]
    grouping: Option<Pattern>,
    /// A condition. With `Route to each matching Property Name`, its name is a relationship.
    #[dynamic(relationships_when = routing == Routing::Each)]
    rules: Rules<Value>,
    /// Lines that meet all of the conditions, or any, as the strategy says.
    #[relationship(when = routing != Routing::Each)]
    matched: Relationship,
    /// All other lines.
    unmatched: Relationship,
    /// The FlowFile that the lines came from.
    original: Relationship,
    /// The relationship that it took.
    #[writes("RouteText.Route")]
    route: Attribute,
    /// The groups of Grouping Regular Expression, between commas.
    #[writes("RouteText.Group")]
    group: Attribute,
    #[state]
    patterns: Patterns,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Routing {
    /// To each condition that the line meets.
    #[choice("Route to each matching Property Name", "Dynamic Routing")]
    Each,
    /// To `matched` if it meets every condition.
    #[choice("Route to 'matched' if line matches all conditions", "Route On All")]
    All,
    /// To `matched` if it meets at least one.
    #[choice("Route to 'matched' if lines matches any condition", "Route On Any")]
    Any,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Matching {
    /// An expression that gives true. It can use `line`, which has its ending, and `lineNo`, from 1.
    #[choice("Satisfies Expression")]
    Expression,
    /// The start of the line.
    #[choice("Starts With")]
    Start,
    /// The end of the line.
    #[choice("Ends With")]
    End,
    /// Any part of the line.
    Contains,
    /// All of the line.
    Equals,
    /// A pattern for all of the line.
    #[choice("Matches Regular Expression", "Matches Regex")]
    WholePattern,
    /// A pattern for any part of the line.
    #[choice("Contains Regular Expression", "Contains Regex")]
    PartPattern,
}

/// A rule's value, which only the strategy can tell the meaning of.
struct Value {
    text: Expr,
    condition: Result<Condition, Fault>,
}

/// A rule, made ready for one FlowFile.
enum Test<'r> {
    Text(Cow<'r, str>),
    Pattern(Cow<'r, Regex>),
    Condition(&'r Condition),
}

type Group = Vec<Option<String>>;

const MAX_OUTPUTS: usize = 100_000;

impl Processor for RouteText {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let tests = (0..self.rules.len()).map(|place| self.test(place, file)).collect::<Result<Vec<_>>>()?;
        let mut lines = Lines::new(file.content(), self.charset, lines::MAX_LINE_LENGTH);
        let (mut outputs, mut targets) = (BTreeMap::<(Relationship, Group), Writer>::new(), vec![]);
        while let Some(line) = lines.next().await? {
            let subject = self.subject(line.text);
            self.choose(&tests, subject, &WithLine(file, line), &mut targets)?;
            for to in targets
                .drain(..)
                .filter(|to| self.routing == Routing::Each && *to != self.unmatched || cx.is_connected(*to))
            {
                let writer = outputs.entry((to, self.group_of(subject)?)).or_insert_with(|| cx.writer());
                writer.write(&self.charset.encode(line.text)).await?;
            }
            if outputs.len() > MAX_OUTPUTS {
                return Err(Error::data(format_args!("its lines fall into more than {MAX_OUTPUTS} groups")));
            }
            cx.breathe().await;
        }
        drop(tests);
        for ((to, group), writer) in outputs {
            let (name, group) =
                (cx.relationship_name(to), Vec::from_iter(group.into_iter().map(Option::unwrap_or_default)));
            let child = file.child(to, writer.finish().await?).await?;
            child.set(self.route, name).set(self.group, group.join(", ")).report(Event::Route, name);
        }
        file.set(self.route, "original");
        Ok(self.original)
    }
}

impl RouteText {
    fn prepare(&mut self) -> Result<(), Fault> {
        if self.rules.is_empty() {
            return Err(Fault::invalid("it needs at least one condition, as a property of your own"));
        }
        if self.grouping.as_ref().is_some_and(|pattern| pattern.group_count() == 0) {
            return Err(Fault::invalid("`Grouping Regular Expression` needs at least one group"));
        }
        if matches!(self.matching, Matching::WholePattern | Matching::PartPattern) {
            let flags = Flags { case_insensitive: self.ignores_case, ..Flags::default() };
            self.patterns = Patterns::new(self.rules.iter().map(|rule| (&*rule.name, &rule.value.text)), flags, false)?;
        }
        self.rules.iter().try_for_each(|rule| match &rule.value.condition {
            Err(fault) if self.matching == Matching::Expression => {
                Err(Fault::invalid(format_args!("`{}`: {}", rule.name, fault.message)))
            }
            _ if rule.value.text.source().is_empty() => Err(Fault::invalid(format_args!("`{}` is empty", rule.name))),
            _ => Ok(()),
        })
    }

    fn test(&self, place: usize, file: &FlowFile) -> Result<Test<'_>> {
        let Value { text, condition } = &self.rules[place].value;
        Ok(match (self.matching, text.constant()) {
            (Matching::Expression, _) => Test::Condition(condition.as_ref().expect("checked")),
            (Matching::WholePattern | Matching::PartPattern, _) => Test::Pattern(self.patterns.get(place, text, file)?),
            _ if self.ignores_case => Test::Text(text.text(file)?.to_lowercase().into()),
            (_, Some(constant)) => Test::Text(constant.into()),
            (_, None) => Test::Text(text.eval(file)?.into()),
        })
    }

    /// What is matched. As in NiFi, an empty line that is not trimmed keeps the first character of its ending.
    fn subject<'t>(&self, line: &'t str) -> &'t str {
        if self.trims { trim(line) } else { &line[..line.trim_end_matches(['\r', '\n']).len().max(1)] }
    }

    fn choose(&self, tests: &[Test], subject: &str, scope: &WithLine, targets: &mut Vec<Relationship>) -> Result<()> {
        let folds = self.ignores_case && matches!(tests[0], Test::Text(_));
        let subject = if folds { Cow::Owned(subject.to_lowercase()) } else { subject.into() };
        for (test, rule) in tests.iter().zip(&self.rules) {
            let is_met = match (test, self.matching) {
                (Test::Condition(condition), _) => condition.test(scope)?,
                (Test::Pattern(regex), Matching::WholePattern) => regex.matches(&subject)?,
                (Test::Pattern(regex), _) => regex.is_found(&subject)?,
                (Test::Text(text), Matching::Start) => subject.starts_with(&**text),
                (Test::Text(text), Matching::End) => subject.ends_with(&**text),
                (Test::Text(text), Matching::Contains) => subject.contains(&**text),
                (Test::Text(text), _) => subject == *text,
            };
            match (self.routing, is_met) {
                (Routing::Each, true) => targets.push(rule.relationship),
                (Routing::Any, true) | (Routing::All, false) => {
                    targets.push(if is_met { self.matched } else { self.unmatched });
                    break;
                }
                _ => {}
            }
        }
        if targets.is_empty() {
            targets.push(if self.routing == Routing::All { self.matched } else { self.unmatched });
        }
        Ok(())
    }

    fn group_of(&self, subject: &str) -> Result<Group> {
        let Some(pattern) = &self.grouping else { return Ok(vec![]) };
        let Some(captures) = pattern.full_captures(subject)? else { return Ok(vec![]) };
        Ok((1..=pattern.group_count()).map(|group| captures.get(group).map(str::to_owned)).collect())
    }
}

impl Property for Value {
    const VALUE: ValueSpec = <Expr>::VALUE;

    fn parse(source: &Source<'_>) -> Result<Value, Fault> {
        Ok(Value { text: Expr::parse(source)?, condition: Condition::parse(source) })
    }
}

struct WithLine<'a>(&'a FlowFile, Line<'a>);

impl Scope for WithLine<'_> {
    fn get(&self, name: &Name) -> Option<Found<'_>> {
        match name.text() {
            "line" => Some(Found::Text(self.1.text)),
            "lineNo" => Some(Found::Number(self.1.number as i64)),
            _ => Scope::get(self.0, name),
        }
    }

    fn each(&self, visit: &mut dyn FnMut(&str, &str)) {
        self.0.each(visit);
    }
}
