//! Evaluates paths and comparisons.

use super::{Hit, Hits, Node, Operator, Step, Term, Turn, numbers};
use crate::{Record, Type, Value};
use penstock_api::{Error, Result};
use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Scene<'r, 'h> {
    pub root: &'r Record,
    pub here: &'h Hit<'r>,
}

impl<'r> Scene<'r, '_> {
    pub(super) fn evaluate(self, term: &'r Term) -> Result<Hits<'r>> {
        /// Repeated descents would otherwise multiply without bound.
        const MAX_HITS: usize = 4 << 20;
        match term {
            Term::Literal(value) => {
                Ok([Hit { node: Node::Value(Cow::Borrowed(value)), name: "value", declared: None, trail: None }].into())
            }
            Term::Path { is_absolute, steps } => {
                let mut hits = Hits::from([if *is_absolute { Hit::root(self.root) } else { self.here.clone() }]);
                for step in steps {
                    for hit in std::mem::take(&mut hits) {
                        self.step(step, hit, &mut hits)?;
                        if hits.len() > MAX_HITS {
                            return Err(Error::data(format_args!("a RecordPath selects more than {MAX_HITS} values")));
                        }
                    }
                }
                Ok(hits)
            }
            Term::Call(call) => call.evaluate(self),
            Term::Compare(left, operator, right) => {
                let Some(right) = self.evaluate(right)?.into_iter().find(|hit| !hit.is_null()) else {
                    return Ok(Hits::new());
                };
                let test =
                    |left: Hit| Hit::computed("test", Value::Boolean(operator.holds(&left.value(), &right.value())));
                Ok(self.evaluate(left)?.into_iter().map(test).collect())
            }
        }
    }

    fn step(self, step: &'r Step, hit: Hit<'r>, out: &mut Hits<'r>) -> Result<()> {
        match (step, hit.part()) {
            (Step::Child(name), _) => out.push(hit.member(name)),
            (Step::Children, _) => out.extend(hit.fields()),
            (Step::Descendants(name), _) => descend(&hit, name.as_deref(), out),
            (Step::Parent, _) => {
                let turns = hit.trail.as_ref().and_then(|trail| trail.0.split_last()).map(|(_, before)| before);
                let follow = |turns: &[Turn]| turns.iter().try_fold(Hit::root(self.root), |at, it| at.turn(it.clone()));
                out.extend(turns.and_then(follow));
            }
            (Step::Items(ranges), Some(Value::Array(items))) => {
                let count = items.len() as i64;
                let place = |index: i64| if index < 0 { index + count } else { index };
                let places = ranges.iter().flat_map(|range| place(range.0).max(0)..=place(range.1).min(count - 1));
                out.extend(places.filter_map(|place| hit.turn(Turn::Item(place as usize))));
            }
            (Step::Keys(keys), Some(Value::Map(_) | Value::Record(_))) => {
                out.extend(keys.iter().map(|it| hit.member(it)))
            }
            (Step::Everything, Some(Value::Array(_))) => out.extend(hit.flatten()),
            (Step::Everything, Some(Value::Map(_))) => out.extend(hit.entries()),
            (Step::Filter(test), _) => {
                let verdicts = Scene { here: &hit, ..self }.evaluate(test)?;
                if verdicts.iter().any(|verdict| *verdict.value() == Value::Boolean(true)) {
                    out.push(hit);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl<'r> Hit<'r> {
    pub(super) fn turn(&self, turn: Turn) -> Option<Hit<'r>> {
        let inner = self.declared.into_iter().flat_map(Type::options).find_map(|kind| match kind {
            Type::Array(inner, _) | Type::Map(inner, _) => Some(&**inner),
            _ => None,
        });
        let (name, declared, value) = match (&turn, self.record(), self.part()) {
            (Turn::Field(place), Some(record), _) => {
                let field = &record.schema().fields()[*place];
                (&*field.name, Some(&field.kind), record.at(*place))
            }
            (Turn::Named(name), Some(record), _) => {
                let (name, value) = record.extras.iter().rfind(|extra| extra.0 == *name)?;
                (&**name, None, value)
            }
            (Turn::Named(key), _, Some(Value::Map(entries))) => {
                (self.name, inner, &entries.iter().rfind(|it| it.0 == **key)?.1)
            }
            (Turn::Item(place), _, Some(Value::Array(items))) => (self.name, inner, items.get(*place)?),
            _ => return None,
        };
        Some(self.at(turn, name, declared, value))
    }

    /// One that is not there is a null, which can be set.
    fn member(&self, name: &'r Arc<str>) -> Hit<'r> {
        let place = self.record().and_then(|record| record.schema().place(name));
        let turn = place.map_or_else(|| Turn::Named(name.clone()), Turn::Field);
        self.turn(turn).unwrap_or_else(|| self.at(Turn::Named(name.clone()), name, None, &Value::Missing))
    }

    /// Those of its schema that are not null.
    fn fields(&self) -> impl Iterator<Item = Hit<'r>> {
        let count = self.record().map_or(0, |record| record.values.len());
        (0..count).filter_map(|place| self.turn(Turn::Field(place))).filter(|hit| !hit.is_null())
    }

    fn entries(&self) -> impl Iterator<Item = Hit<'r>> {
        let entries = if let Some(Value::Map(entries)) = self.part() { &entries[..] } else { &[] };
        let declared = if let Some(Type::Map(inner, _)) = self.declared { Some(&**inner) } else { None };
        entries.iter().map(move |(key, value)| self.at(Turn::Named((**key).into()), self.name, declared, value))
    }

    fn at(&self, turn: Turn, name: &'r str, declared: Option<&'r Type>, value: &'r Value) -> Hit<'r> {
        let trail = self.trail.as_ref().map(|trail| trail.then(turn));
        Hit { node: Node::Value(Cow::Borrowed(value)), name, declared, trail }
    }
}

impl Operator {
    fn holds(self, left: &Value, right: &Value) -> bool {
        let order = || numbers::compare(left, right);
        let is_equal = || match left.is_number() && right.is_number() {
            true => order() == Some(Ordering::Equal),
            false => !left.is_null() && left.text() == right.text(),
        };
        match self {
            Operator::Equal => is_equal(),
            Operator::NotEqual => !is_equal(),
            Operator::Less => order().is_some_and(Ordering::is_lt),
            Operator::AtMost => order().is_some_and(Ordering::is_le),
            Operator::Greater => order().is_some_and(Ordering::is_gt),
            Operator::AtLeast => order().is_some_and(Ordering::is_ge),
        }
    }
}

fn descend<'r>(hit: &Hit<'r>, name: Option<&str>, out: &mut Hits<'r>) {
    let place = name.map(|name| hit.record().and_then(|record| record.schema().place(name)));
    for field in hit.fields() {
        let last = field.trail.as_ref().and_then(|trail| trail.0.last());
        if place.is_none_or(|place| matches!(last, Some(Turn::Field(at)) if Some(*at) == place)) {
            out.push(field.clone());
        }
        field.entries().for_each(|entry| descend(&entry, name, out));
        field.flatten().iter().for_each(|inner| descend(inner, name, out));
    }
}
