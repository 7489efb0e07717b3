//! The compiled tree and the walk that evaluates it.

use crate::error::check_size;
use crate::functions::Function;
use crate::group::Reduction;
use crate::java_number::Number;
use crate::java_time::Zone;
use crate::value::{Outcome, Value};
use crate::{EvalError, Name, Scope, scope};
use std::any::Any;
use std::borrow::Cow;

pub(crate) enum Node {
    Constant(Value<'static>),
    Attribute(Attribute),
    Call(Box<Call>),
    /// Pieces of text in order, in which null is empty. Chains of `append` and `prepend` flatten to one of these.
    Concat(Vec<Node>),
    /// The attribute whose name is the inner value.
    Indirect(Box<Node>),
    Reduction(Box<Reduction>),
    /// The value that the enclosing [`Reduction`] has come to.
    Member,
    /// A literal argument in the form that its function needs, such as a compiled regex.
    Prepared(Box<dyn Any + Send + Sync>),
}

pub(crate) struct Attribute {
    name: Name,
    fallback: Option<&'static str>,
}

pub(crate) struct Call {
    pub function: &'static Function,
    pub subject: Node,
    pub arguments: Box<[Node]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Env<'a> {
    pub scope: &'a dyn Scope,
    pub settings: &'a Settings,
    pub member: Option<&'a str>,
    /// The depth of the trees being walked, which `evaluateELString` adds to.
    pub depth: usize,
}

pub(crate) struct Settings {
    pub tag: fn(&str) -> u32,
    pub zone: Zone,
}

impl Node {
    pub(crate) const NULL: Self = Self::Constant(Value::Null);

    pub(crate) fn literal(text: String) -> Self {
        Self::Constant(Value::Text(Cow::Owned(text)))
    }

    pub(crate) fn as_literal(&self) -> Option<&str> {
        match self {
            Self::Constant(Value::Text(text)) => Some(text),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn value<'a>(&'a self, env: &Env<'a>) -> Outcome<'a> {
        match self {
            Self::Call(call) => (call.function.run)(call, env),
            Self::Attribute(attribute) => Ok(attribute.value(env.scope)),
            Self::Constant(Value::Text(text)) => Ok(Value::borrowed(text)),
            _ => self.rarer_value(env),
        }
    }

    #[inline]
    pub(crate) fn text<'a>(&'a self, env: &Env<'a>) -> Result<Option<Cow<'a, str>>, EvalError> {
        match self.as_literal() {
            Some(text) => Ok(Some(Cow::Borrowed(text))),
            None => self.value(env)?.into_text(&env.settings.zone),
        }
    }

    #[inline]
    pub(crate) fn number(&self, env: &Env) -> Result<Option<Number>, EvalError> {
        match self {
            Self::Constant(Value::Whole(whole)) => Ok(Some(Number::Whole(*whole))),
            _ => self.value(env)?.number(),
        }
    }

    #[inline]
    pub(crate) fn whole(&self, env: &Env) -> Result<Option<i64>, EvalError> {
        Ok(self.number(env)?.map(Number::whole))
    }

    #[inline]
    pub(crate) fn boolean(&self, env: &Env) -> Result<Option<bool>, EvalError> {
        Ok(self.value(env)?.boolean())
    }

    pub(crate) fn write(&self, env: &Env, out: &mut String) -> Result<(), EvalError> {
        let Self::Concat(pieces) = self else { return self.value(env)?.write(&env.settings.zone, out) };
        let start = out.len();
        for piece in pieces {
            piece.value(env)?.write(&env.settings.zone, out)?;
            check_size(out.len() - start)?;
        }
        Ok(())
    }

    fn rarer_value<'a>(&'a self, env: &Env<'a>) -> Outcome<'a> {
        Ok(match self {
            Self::Constant(value) => value.clone(),
            Self::Concat(_) => {
                let mut out = String::with_capacity(48);
                self.write(env, &mut out)?;
                Value::Text(Cow::Owned(out))
            }
            Self::Indirect(name) => match name.text(env)? {
                Some(name) => Attribute::new(&name, env.settings.tag).value(env.scope),
                None => Value::Null,
            },
            Self::Reduction(reduction) => reduction.value(env)?,
            Self::Member => env.member.map_or(Value::Null, Value::borrowed),
            Self::Call(_) | Self::Attribute(_) => self.value(env)?,
            Self::Prepared(_) => unreachable!("a prepared argument is read only through Node::prepared"),
        })
    }
}

impl Attribute {
    pub(crate) fn new(name: &str, tag: fn(&str) -> u32) -> Self {
        Self { name: Name::new(name, tag(name)), fallback: scope::environment(name) }
    }

    #[inline]
    pub(crate) fn value<'a>(&self, scope: &'a dyn Scope) -> Value<'a> {
        match scope.get(&self.name) {
            Some(found) => found.into(),
            None => self.fallback.map_or(Value::Null, Value::borrowed),
        }
    }
}

impl Call {
    /// An argument that was left out is null.
    #[inline]
    pub(crate) fn argument(&self, index: usize) -> &Node {
        static ABSENT: Node = Node::NULL;
        self.arguments.get(index).unwrap_or(&ABSENT)
    }

    /// Insists on an argument that the function cannot do without.
    #[inline]
    pub(crate) fn need<T>(&self, argument: Option<T>, what: &str) -> Result<T, EvalError> {
        argument
            .ok_or_else(|| self.error(format_args!("{what} has no usable value; check the attribute it comes from")))
    }

    #[cold]
    pub(crate) fn error(&self, message: impl std::fmt::Display) -> EvalError {
        EvalError::new(format_args!("{}: {message}", self.function.name))
    }
}
