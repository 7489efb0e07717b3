//! The function library. Each file has a table, and a row gives a function's signature and its code.

mod arithmetic;
mod dates;
mod encodings;
mod entities;
mod escaping;
mod generators;
mod hashes;
mod json;
mod lists;
mod logic;
mod math;
mod searching;
mod text;
mod uri;

pub use hashes::{digest, uuid5};

use crate::node::{Call, Env, Node};
use crate::prepared::{self, Prepare};
use crate::value::{Outcome, Value};
use crate::{EvalError, ResultType};
use std::borrow::Cow;

pub(crate) use text::TO_STRING;

pub(crate) struct Function {
    pub name: &'static str,
    pub subject: Input,
    pub inputs: &'static [Input],
    pub required: usize,
    pub allowed: usize,
    pub result: ResultType,
    pub run: Run,
}

/// What a function accepts as its subject or as an argument.
#[derive(Clone, Copy)]
pub(crate) enum Input {
    Any,
    Text,
    Boolean,
    Number,
    /// Anything that can be read as a date or an instant.
    Time,
    /// An instant and nothing else.
    Instant,
    /// Anything that JSON has a type for.
    Scalar,
    /// Text that is read with [`Node::prepared`].
    Prepared(fn(&str) -> Result<Node, EvalError>),
}

/// A function that follows a colon.
pub(crate) fn chained(name: &str) -> Option<&'static Function> {
    CHAINED.iter().copied().flatten().find(|function| function.name == name)
}

/// A function that starts an expression.
pub(crate) fn subjectless(name: &str) -> Option<&'static Function> {
    generators::FUNCTIONS.iter().find(|function| function.name == name)
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    CHAINED.iter().copied().flatten().chain(generators::FUNCTIONS).map(|function| function.name)
}

impl Input {
    pub(crate) const fn prepared<T: Prepare>() -> Self {
        Self::Prepared(prepared::literal::<T>)
    }
}

const CHAINED: &[&[Function]] = &[
    arithmetic::FUNCTIONS,
    dates::FUNCTIONS,
    encodings::FUNCTIONS,
    escaping::FUNCTIONS,
    hashes::FUNCTIONS,
    json::FUNCTIONS,
    lists::FUNCTIONS,
    logic::FUNCTIONS,
    math::FUNCTIONS,
    searching::FUNCTIONS,
    text::FUNCTIONS,
];

type Run = for<'a> fn(&'a Call, &Env<'a>) -> Outcome<'a>;

const fn function(
    name: &'static str,
    subject: Input,
    inputs: &'static [Input],
    result: ResultType,
    run: Run,
) -> Function {
    Function { name, subject, inputs, required: inputs.len(), allowed: inputs.len(), result, run }
}

/// A function from text to text.
const fn on_text(name: &'static str, inputs: &'static [Input], run: Run) -> Function {
    function(name, Input::Text, inputs, ResultType::String, run)
}

/// A function from text to true or false.
const fn predicate(name: &'static str, inputs: &'static [Input], run: Run) -> Function {
    function(name, Input::Text, inputs, ResultType::Boolean, run)
}

impl Function {
    /// Makes the arguments after the first `required` optional.
    const fn requiring(self, required: usize) -> Self {
        Self { required, ..self }
    }

    const fn variadic(self) -> Self {
        Self { allowed: usize::MAX, ..self }
    }
}

impl Call {
    /// Applies `change` to the subject as text. What a null subject gives differs from function to function.
    #[inline]
    fn map_text<'a>(
        &'a self,
        env: &Env<'a>,
        if_null: Value<'a>,
        change: impl FnOnce(Cow<'a, str>) -> Outcome<'a>,
    ) -> Outcome<'a> {
        self.subject.text(env)?.map_or(Ok(if_null), change)
    }
}
