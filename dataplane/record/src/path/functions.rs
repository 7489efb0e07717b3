//! Calls, and the functions that work on whole values.

use super::walk::Scene;
use super::{Hit, Hits, Term, numbers, text};
use crate::{Field, Record, Type, Value, json};
use penstock_api::expression::java_regex::Regex;
use penstock_api::expression::java_time::{Instant, Pattern, Zone};
use penstock_api::{Error, Result, did_you_mean};
use std::borrow::Cow;
use std::ops::RangeInclusive;

pub struct Call {
    function: &'static Function,
    arguments: Vec<Term>,
    /// What its literal arguments compile to.
    regex: Option<Regex>,
    pattern: Option<Pattern>,
    zone: Option<Zone>,
}

/// Its name, how many arguments it takes, and what it does.
pub struct Function(pub &'static str, pub RangeInclusive<usize>, pub Body);

pub enum Body {
    /// Changes each value of the first argument that is not null. `None` leaves it as it is.
    Each(fn(&Value, Arguments) -> Result<Option<Value>>),
    /// The same, with the nulls.
    EachOrNull(fn(&Value, Arguments) -> Result<Option<Value>>),
    /// Says something of each value of the first argument.
    Test(fn(&Value, Arguments) -> Result<bool>),
    /// Makes one value of all arguments.
    One(fn(Arguments) -> Result<Value>),
    Select(for<'r> fn(Arguments<'r, '_>) -> Result<Hits<'r>>),
}

#[derive(Clone, Copy)]
pub struct Arguments<'r, 'h> {
    call: &'r Call,
    scene: Scene<'r, 'h>,
}

pub const MANY: usize = usize::MAX;

const FUNCTIONS: &[Function] = &[
    Function("not", 1..=1, Body::Test(|verdict, _| Ok(*verdict == Value::Boolean(false)))),
    Function("count", 1..=1, Body::One(|call| Ok(Value::Long(call.hits(0)?.len() as i64)))),
    Function("replaceNull", 2..=2, Body::EachOrNull(replace_null)),
    Function("coalesce", 1..=MANY, Body::Select(coalesce)),
    Function("fieldName", 1..=1, Body::Select(field_name)),
    Function("anchored", 2..=2, Body::Select(anchored)),
    Function("arrayOf", 1..=MANY, Body::One(|call| Ok(Value::Array(call.all(0)?.map(Hit::into_value).collect())))),
    Function("mapOf", 2..=MANY, Body::One(map_of)),
    Function("recordOf", 2..=MANY, Body::One(record_of)),
    Function("escapeJson", 1..=1, Body::Each(|value, _| Ok(Some(Value::Text(json::to_text(value)?))))),
    Function("unescapeJson", 1..=3, Body::Each(unescape_json)),
    Function("toDate", 2..=3, Body::Each(to_date)),
    Function("format", 2..=3, Body::Each(format)),
];

impl Call {
    pub(super) fn new(name: &str, arguments: Vec<Term>) -> Result<Call, String> {
        let all = || [FUNCTIONS, text::FUNCTIONS, numbers::FUNCTIONS].into_iter().flatten();
        let function = all().find(|function| function.0 == name);
        let function = function
            .ok_or_else(|| format!("there is no function `{name}`{}", did_you_mean(name, all().map(|it| it.0))))?;
        let (least, most) = (*function.1.start(), *function.1.end());
        if !function.1.contains(&arguments.len()) {
            let upper = if most == MANY {
                " or more".into()
            } else if most > least {
                format!(" to {most}")
            } else {
                String::new()
            };
            return Err(format!("`{name}` takes {least}{upper} arguments"));
        }
        if matches!(name, "mapOf" | "recordOf") && arguments.len() % 2 == 1 {
            return Err(format!("`{name}` takes pairs of a name and a value"));
        }
        if name == "not" && !arguments[0].is_test() {
            return Err("`not` takes a comparison, or a function such as `contains`".into());
        }
        let literal = |place: usize, applies: bool| match arguments.get(place) {
            Some(Term::Literal(Value::Text(text))) if applies => Some(text.as_str()),
            _ => None,
        };
        let is_temporal = matches!(name, "toDate" | "format");
        let regex =
            literal(1, name.ends_with("Regex")).map(Regex::new).transpose().map_err(|error| error.to_string())?;
        let pattern = literal(1, is_temporal).and_then(|text| Pattern::new(text).ok());
        let zone =
            if arguments.len() == 2 && is_temporal { Some(Zone::system()) } else { literal(2, is_temporal).map(zone) };
        Ok(Call { function, arguments, regex, pattern, zone })
    }

    pub fn is_test(&self) -> bool {
        matches!(self.function.2, Body::Test(_))
    }

    pub fn evaluate<'r>(&'r self, scene: Scene<'r, '_>) -> Result<Hits<'r>> {
        let (call, name) = (Arguments { call: self, scene }, self.function.0);
        let hits = match self.function.2 {
            Body::Each(change) | Body::EachOrNull(change) => {
                let keeps_nulls = matches!(self.function.2, Body::EachOrNull(_));
                let change = |hit: Hit<'r>| {
                    let changed = change(&hit.value(), call)?;
                    Ok(if let Some(value) = changed { hit.with(value) } else { hit })
                };
                call.hits(0)?.into_iter().filter(|hit| keeps_nulls || !hit.is_null()).map(change).collect()
            }
            Body::Test(test) => {
                let test = |hit: Hit| Ok(Hit::computed(name, Value::Boolean(test(&hit.value(), call)?)));
                call.hits(0)?.into_iter().map(test).collect()
            }
            Body::One(make) => make(call).map(|value| [Hit::computed(name, value)].into()),
            Body::Select(select) => select(call),
        };
        hits.map_err(|error: Error| error.context(name))
    }
}

impl<'r> Arguments<'r, '_> {
    /// An argument that was left out has none.
    pub fn hits(self, place: usize) -> Result<Hits<'r>> {
        self.call.arguments.get(place).map_or(Ok(Hits::new()), |term| self.scene.evaluate(term))
    }

    /// Those of all arguments from that one on.
    pub fn all(self, first: usize) -> Result<impl Iterator<Item = Hit<'r>>> {
        let each = (first..self.call.arguments.len()).map(|place| self.hits(place));
        Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten())
    }

    pub fn first(self, place: usize) -> Result<Option<Hit<'r>>> {
        Ok(self.hits(place)?.into_iter().next().filter(|hit| !hit.is_null()))
    }

    pub fn text(self, place: usize) -> Result<Option<Cow<'r, str>>> {
        let text = |hit: Hit<'r>| hit.part().map_or_else(|| hit.value().text().into_owned().into(), Value::text);
        Ok(self.first(place)?.map(text))
    }

    pub fn whole(self, place: usize) -> Result<Option<i64>> {
        Ok(self.first(place)?.and_then(|hit| numbers::number(&hit.value())?.as_i64()))
    }

    pub fn regex(self) -> Result<Option<Cow<'r, Regex>>> {
        match &self.call.regex {
            Some(regex) => Ok(Some(Cow::Borrowed(regex))),
            None => Ok(self.text(1)?.map(|text| Regex::new(&text)).transpose()?.map(Cow::Owned)),
        }
    }

    /// As in NiFi, a pattern that is not valid leaves the value as it is.
    fn calendar(self) -> Result<Option<(Cow<'r, Pattern>, Cow<'r, Zone>)>> {
        let pattern = match &self.call.pattern {
            Some(pattern) => Some(Cow::Borrowed(pattern)),
            None => self.text(1)?.and_then(|text| Pattern::new(&text).ok()).map(Cow::Owned),
        };
        let zone = match &self.call.zone {
            Some(zone) => Cow::Borrowed(zone),
            None => Cow::Owned(self.text(2)?.map_or_else(Zone::system, |name| zone(&name))),
        };
        Ok(pattern.map(|pattern| (pattern, zone)))
    }

    fn pairs(self) -> impl Iterator<Item = Result<(String, Option<Hit<'r>>)>> {
        (0..self.call.arguments.len()).step_by(2).map(move |place| {
            let name = self.text(place)?.ok_or_else(|| Error::data("a name is null"))?;
            Ok((name.into_owned(), self.hits(place + 1)?.into_iter().next()))
        })
    }
}

/// Java takes a zone that it does not know for UTC.
fn zone(name: &str) -> Zone {
    Zone::new(name).unwrap_or_else(|_| Zone::utc())
}

fn replace_null(value: &Value, call: Arguments) -> Result<Option<Value>> {
    Ok(if value.is_null() { call.first(1)?.map(Hit::into_value) } else { None })
}

fn coalesce<'r>(call: Arguments<'r, '_>) -> Result<Hits<'r>> {
    (0..call.call.arguments.len()).filter_map(|place| call.first(place).transpose()).take(1).collect()
}

fn field_name<'r>(call: Arguments<'r, '_>) -> Result<Hits<'r>> {
    Ok(call
        .hits(0)?
        .into_iter()
        .map(|hit| Hit { trail: hit.trail, ..Hit::computed(hit.name, hit.name.into()) })
        .collect())
}

fn anchored<'r>(call: Arguments<'r, '_>) -> Result<Hits<'r>> {
    let mut hits = Hits::new();
    for anchor in call.hits(0)?.into_iter().flat_map(Hit::flatten) {
        let Some(root) = anchor.record() else { continue };
        for hit in (Scene { root, here: &Hit::root(root) }).evaluate(&call.call.arguments[1])? {
            let trail = hit.trail.as_ref().zip(anchor.trail.as_ref()).map(|(trail, start)| trail.after(start));
            hits.push(Hit { trail, ..hit });
        }
    }
    Ok(hits)
}

fn map_of(call: Arguments) -> Result<Value> {
    let mut entries: Vec<(String, Value)> = vec![];
    for pair in call.pairs() {
        let (key, hit) = pair?;
        entries.retain(|entry| entry.0 != key);
        entries.push((key, hit.filter(|hit| !hit.is_null()).map(|hit| Value::from(&*hit.value().text())).into()));
    }
    Ok(Value::Map(entries))
}

fn record_of(call: Arguments) -> Result<Value> {
    let member = |(name, hit): (String, Option<Hit>)| {
        (Field::new(name, hit.as_ref().map_or(Type::String, Hit::kind)), hit.map(Hit::into_value).into())
    };
    Ok(Record::of(call.pairs().map(|pair| pair.map(member)).collect::<Result<Vec<_>>>()?).into())
}

/// Objects always become records, whatever the further arguments say, since writers treat records and maps alike.
fn unescape_json(value: &Value, _: Arguments) -> Result<Option<Value>> {
    let Value::Text(text) = value else { return Err(Error::data("it takes a string")) };
    let parsed = json::from_text(text, &Type::Any)?;
    Ok(Some(parsed.conform(&Type::of(&parsed), &crate::TimeFormats::NONE)?))
}

fn to_date(value: &Value, call: Arguments) -> Result<Option<Value>> {
    let (Value::Text(text), Some((pattern, zone))) = (value, call.calendar()?) else { return Ok(None) };
    Ok(pattern.parse(text).and_then(|parsed| parsed.instant_or_epoch(&zone)).ok().map(Value::Timestamp))
}

fn format(value: &Value, call: Arguments) -> Result<Option<Value>> {
    let instant = value.instant().or_else(|| value.as_i64().map(Instant::from_millis));
    let (Some(instant), Some((pattern, zone))) = (instant, call.calendar()?) else { return Ok(None) };
    Ok(Some(Value::Text(pattern.format(instant, &zone)?)))
}
