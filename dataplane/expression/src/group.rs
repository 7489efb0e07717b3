//! Subjects that stand for several values, such as `allAttributes`, and the ways to reduce them to one.

use crate::EvalError;
use crate::error::check_size;
use crate::java_regex::Regex;
use crate::node::{Attribute, Env, Node};
use crate::value::{Outcome, Value};
use std::borrow::Cow;

/// Evaluates `body` once for each member of `group`.
pub(crate) struct Reduction {
    pub group: Group,
    pub body: Node,
    pub reducer: Reducer,
}

pub(crate) enum Group {
    Named(Vec<Attribute>),
    Matching(Vec<Regex>),
    Delineated {
        text: Node,
        delimiter: Node,
    },
    /// `join` and `count` also accept an ordinary subject, which is then the body and runs once.
    Single,
}

pub(crate) enum Reducer {
    Any,
    All,
    Count,
    Join(Node),
}

impl Reduction {
    pub(crate) fn value(&self, env: &Env) -> Outcome<'static> {
        match &self.reducer {
            Reducer::Any | Reducer::All => {
                let decisive = matches!(self.reducer, Reducer::Any);
                let mut verdict = !decisive;
                self.each(env, &mut |value| {
                    verdict = value.boolean() == Some(true);
                    Ok(verdict != decisive)
                })?;
                Ok(Value::Boolean(verdict))
            }
            Reducer::Count => {
                let mut count = 0;
                self.each(env, &mut |value| {
                    count += i64::from(!matches!(value, Value::Null | Value::Boolean(false)));
                    Ok(true)
                })?;
                Ok(Value::Whole(count))
            }
            Reducer::Join(delimiter) => {
                let delimiter = delimiter.text(env)?.unwrap_or(Cow::Borrowed("null"));
                let (mut out, mut separator) = (String::new(), "");
                self.each(env, &mut |value| {
                    out.push_str(std::mem::replace(&mut separator, &delimiter));
                    value.write(&env.settings.zone, &mut out)?;
                    check_size(out.len()).map(|()| true)
                })?;
                Value::built(out)
            }
        }
    }

    /// Goes on while `visit` returns true. As in NiFi, an empty group is evaluated once, with null.
    fn each(&self, env: &Env, visit: &mut dyn FnMut(Value) -> Result<bool, EvalError>) -> Result<(), EvalError> {
        let mut step = |member: Option<&str>| visit(self.body.value(&Env { member, ..*env })?);
        let mut walk = |members: &[&str]| {
            for member in members.iter().map(|member| Some(*member)).chain(members.is_empty().then_some(None)) {
                if !step(member)? {
                    break;
                }
            }
            Ok(())
        };
        match &self.group {
            Group::Single => walk(&[]),
            Group::Named(attributes) => {
                for attribute in attributes {
                    if !step(attribute.value(env.scope).into_text(&env.settings.zone)?.as_deref())? {
                        break;
                    }
                }
                Ok(())
            }
            Group::Matching(patterns) => {
                walk(&matching_values(patterns, env)?.iter().map(String::as_str).collect::<Vec<_>>())
            }
            Group::Delineated { text, delimiter } => match (text.text(env)?, delimiter.prepared::<Regex>(env)?) {
                (Some(text), Some(delimiter)) => walk(&delimiter.split(&text).map_err(EvalError::new)?),
                _ => walk(&[]),
            },
        }
    }
}

fn matching_values(patterns: &[Regex], env: &Env) -> Result<Vec<String>, EvalError> {
    let (mut values, mut failure) = (Vec::new(), None);
    for pattern in patterns {
        env.scope.each(&mut |name, value| match pattern.matches(name) {
            Ok(true) => values.push(value.to_owned()),
            Ok(false) => {}
            Err(error) => failure = Some(EvalError::new(error)),
        });
    }
    failure.map_or(Ok(values), Err)
}
