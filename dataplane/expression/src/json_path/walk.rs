//! Follows a path through a document.

use super::grammar::{Path, Segment};
use super::{MAX_STEPS, PathError};
use crate::MAX_DEPTH;
use serde_json::Value;
use std::borrow::Cow;
use std::cell::Cell;

/// One operation on one document, with what is left of its allowance.
pub(super) struct Context<'d> {
    pub root: &'d Value,
    steps_left: Cell<usize>,
    depth: Cell<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Step<'d> {
    Member(&'d str),
    Index(usize),
}

/// Is given each match and the way to it.
pub(super) type Visit<'v, 'd> = &'v mut dyn FnMut(&'d Value, &[Step<'d>]) -> Result<(), PathError>;

impl<'d> Context<'d> {
    pub(super) fn new(root: &'d Value) -> Self {
        Self { root, steps_left: Cell::new(MAX_STEPS), depth: Cell::new(0) }
    }

    pub(super) fn read(&self, path: &Path, start: &'d Value) -> Result<Cow<'d, Value>, PathError> {
        let mut found = self.matches(path, start)?;
        if let Some((function, operands)) = &path.function {
            let mut arguments = Vec::new();
            for operand in operands {
                arguments.extend(operand.value(self, start)?);
            }
            if path.aggregates_scan() {
                return function.apply_to_matches(self.array(found)?, &arguments).map(Cow::Owned);
            }
            let results = found.iter().map(|value| self.copy(&function.apply(value, &arguments)?).map(Cow::Owned));
            found = results.collect::<Result<_, _>>()?;
        }
        if path.is_definite() {
            found.pop().ok_or(PathError::NotFound)
        } else {
            Ok(Cow::Owned(self.array(found)?.into()))
        }
    }

    /// What the path leads to, before any function.
    pub(super) fn matches(&self, path: &Path, start: &'d Value) -> Result<Vec<Cow<'d, Value>>, PathError> {
        let mut found = Vec::new();
        match path.segments.split_last() {
            Some((Segment::Members(names), parents)) if names.len() > 1 => {
                let scanned = matches!(parents.last(), Some(Segment::Scan));
                self.each(parents, start, &mut |parent, _| {
                    let members = names.iter().filter_map(|name| Some((name, parent.get(name)?)));
                    if parent.is_object() && (!scanned || members.clone().count() == names.len()) {
                        let copies = members.map(|(name, value)| Ok((name.clone(), self.copy(value)?)));
                        found.push(Cow::Owned(Value::Object(copies.collect::<Result<_, _>>()?)));
                    }
                    Ok(())
                })?;
            }
            _ => self.each(&path.segments, start, &mut |value, _| {
                found.push(Cow::Borrowed(value));
                Ok(())
            })?,
        }
        Ok(found)
    }

    pub(super) fn each(&self, segments: &[Segment], start: &'d Value, visit: Visit<'_, 'd>) -> Result<(), PathError> {
        Walk { context: self, trail: Vec::new(), visit }.follow(segments, start, true)
    }

    pub(super) fn spend(&self, steps: usize) -> Result<(), PathError> {
        self.steps_left.set(self.steps_left.get().checked_sub(steps).ok_or(PathError::TooComplex)?);
        Ok(())
    }

    pub(super) fn copy(&self, value: &Value) -> Result<Value, PathError> {
        self.spend(weight(value)).map(|()| value.clone())
    }

    fn array(&self, values: Vec<Cow<Value>>) -> Result<Vec<Value>, PathError> {
        let own = |value| match value {
            Cow::Borrowed(value) => self.copy(value),
            Cow::Owned(value) => Ok(value),
        };
        values.into_iter().map(own).collect()
    }
}

struct Walk<'w, 'd> {
    context: &'w Context<'d>,
    trail: Vec<Step<'d>>,
    visit: Visit<'w, 'd>,
}

impl<'d> Walk<'_, 'd> {
    /// While the path is `definite`, a step that leads nowhere is an error.
    fn follow(&mut self, segments: &[Segment], value: &'d Value, definite: bool) -> Result<(), PathError> {
        let depth = self.context.depth.get();
        self.context.spend(if depth < MAX_DEPTH { 1 } else { usize::MAX })?;
        self.context.depth.set(depth + 1);
        let result = self.step(segments, value, definite);
        self.context.depth.set(depth);
        result
    }

    fn step(&mut self, segments: &[Segment], value: &'d Value, definite: bool) -> Result<(), PathError> {
        let Some((segment, rest)) = segments.split_first() else { return (self.visit)(value, &self.trail) };
        match (segment, value) {
            (Segment::Members(names), Value::Object(members)) => {
                let definite = definite && names.len() == 1;
                names.iter().try_for_each(|name| match members.get_key_value(name) {
                    Some((name, member)) => self.enter(Step::Member(name), rest, member, definite),
                    None if definite => Err(PathError::NotFound),
                    None => Ok(()),
                })
            }
            (Segment::Indexes(indexes), Value::Array(items)) => indexes.iter().try_for_each(|index| {
                let index = usize::try_from(from_either_end(*index, items)).ok().filter(|index| *index < items.len());
                let definite = definite && indexes.len() == 1;
                index.map_or(Ok(()), |index| self.enter(Step::Index(index), rest, &items[index], definite))
            }),
            (Segment::Slice(from, to), Value::Array(items)) => {
                let bound = |index| from_either_end(index, items).clamp(0, items.len() as i64) as usize;
                (from.map_or(0, bound)..to.map_or(items.len(), bound))
                    .try_for_each(|index| self.enter(Step::Index(index), rest, &items[index], false))
            }
            (Segment::Wildcard, _) => {
                children(value).try_for_each(|(step, child)| self.enter(step, rest, child, false))
            }
            (Segment::Filter(filter), Value::Object(_)) => {
                if filter.accepts(self.context, value)? {
                    self.follow(rest, value, false)
                } else {
                    Ok(())
                }
            }
            (Segment::Filter(filter), Value::Array(_)) => children(value).try_for_each(|(step, child)| {
                if filter.accepts(self.context, child)? { self.enter(step, rest, child, false) } else { Ok(()) }
            }),
            (Segment::Scan, _) => {
                // The scan reaches an array's objects by itself, so a filter here would find them twice.
                if !(value.is_array() && matches!(rest.first(), Some(Segment::Filter(_)))) {
                    self.follow(rest, value, false)?;
                }
                let mut containers = children(value).filter(|(_, child)| child.is_array() || child.is_object());
                containers.try_for_each(|(step, child)| self.enter(step, segments, child, false))
            }
            _ if definite => Err(PathError::NotFound),
            _ => Ok(()),
        }
    }

    fn enter(&mut self, step: Step<'d>, rest: &[Segment], value: &'d Value, definite: bool) -> Result<(), PathError> {
        self.trail.push(step);
        let result = self.follow(rest, value, definite);
        self.trail.pop();
        result
    }
}

fn children(value: &Value) -> impl Iterator<Item = (Step<'_>, &Value)> {
    let members = value.as_object().into_iter().flatten().map(|(name, member)| (Step::Member(name), member));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (Step::Index(index), item));
    members.chain(items)
}

fn from_either_end(index: i64, items: &[Value]) -> i64 {
    if index < 0 { index + items.len() as i64 } else { index }
}

/// The cost of a copy, in steps of roughly 16 bytes.
fn weight(value: &Value) -> usize {
    let name = |step| if let Step::Member(name) = step { 2 + name.len() / 16 } else { 0 };
    let inside: usize = children(value).map(|(step, child)| name(step) + weight(child)).sum();
    4 + value.as_str().map_or(0, |text| text.len() / 16) + inside
}
