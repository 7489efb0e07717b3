//! A compiled property value.

use crate::error::check_size;
use crate::java_time::Zone;
use crate::node::{Env, Settings};
use crate::syntax::{self, Part, Template};
use crate::{EvalError, ResultType, Scope, SyntaxError, java_string};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// Literal text mixed with `${...}`. Clones share the compiled form.
#[derive(Clone)]
pub struct Expression(Arc<Compiled>);

/// What compiling needs to know about the place where an expression will run.
#[derive(Clone)]
pub struct Options<'a> {
    /// Gives each attribute name the number that [`Scope::get`] will see. A name that is itself computed, as in
    /// `${${key}}` or `evaluateELString`, is tagged during evaluation.
    pub tag: fn(&str) -> u32,
    /// Without a lookup, `#{name}` is plain text outside `${}` and null inside it.
    pub parameters: Option<Parameters<'a>>,
    /// Whether a `${...}` in the value of a parameter that is used outside `${}` is evaluated, as NiFi does for a
    /// component's properties. Otherwise the value is literal text.
    pub expressions_in_parameters: bool,
    /// The zone of dates that name none. The default is the host's.
    pub zone: Option<Zone>,
}

/// Gives a parameter's value. A name that it lacks is a [`SyntaxError`].
pub type Parameters<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Default for Options<'_> {
    fn default() -> Self {
        Self { tag: |_| 0, parameters: None, expressions_in_parameters: false, zone: None }
    }
}

impl Expression {
    pub fn compile(text: &str, options: &Options) -> Result<Self, SyntaxError> {
        let template = syntax::parse(text, options)?;
        let settings = Settings { tag: options.tag, zone: options.zone.clone().unwrap_or_else(Zone::system) };
        Ok(Self(Arc::new(Compiled { source: text.into(), template, settings })))
    }

    /// The value as text, in which null is empty.
    #[inline]
    pub fn evaluate<'a>(&'a self, scope: &'a dyn Scope) -> Result<Cow<'a, str>, EvalError> {
        let env = self.env(scope);
        match self.0.template.parts.as_slice() {
            [] => Ok(Cow::Borrowed("")),
            [Part::Literal(text)] => Ok(Cow::Borrowed(text)),
            [Part::Expression(node)] => Ok(node.text(&env)?.unwrap_or_default()),
            _ => {
                let mut out = String::with_capacity(self.0.source.len());
                self.0.template.write(&env, &mut out)?;
                Ok(Cow::Owned(out))
            }
        }
    }

    /// Appends the value to `out`, which is left as it was if evaluation fails.
    #[inline]
    pub fn write(&self, scope: &dyn Scope, out: &mut String) -> Result<(), EvalError> {
        let start = out.len();
        self.0.template.write(&self.env(scope), out).inspect_err(|_| out.truncate(start))
    }

    /// Whether the value is true. Text is true if it reads `true` in any case; null is false.
    #[inline]
    pub fn test(&self, scope: &dyn Scope) -> Result<bool, EvalError> {
        match self.0.template.parts.as_slice() {
            [Part::Expression(node)] => Ok(node.boolean(&self.env(scope))? == Some(true)),
            _ => Ok(java_string::is_true(&self.evaluate(scope)?)),
        }
    }

    /// Evaluates, passing the result of each `${...}` that is not null through `decorate`.
    pub fn evaluate_with(&self, scope: &dyn Scope, decorate: &dyn Fn(&str) -> String) -> Result<String, EvalError> {
        let env = self.env(scope);
        let mut out = String::new();
        for part in &self.0.template.parts {
            match part {
                Part::Literal(text) => out.push_str(text),
                Part::Expression(node) => out.extend(node.text(&env)?.map(|text| decorate(&text))),
            }
            check_size(out.len())?;
        }
        Ok(out)
    }

    /// The value, if it holds no `${...}`.
    pub fn literal(&self) -> Option<&str> {
        match self.0.template.parts.as_slice() {
            [] => Some(""),
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// The type of a value that is exactly one `${...}`. Any other value is a `String`.
    pub fn result_type(&self) -> ResultType {
        self.0.template.result
    }

    /// The text that was compiled.
    pub fn source(&self) -> &str {
        &self.0.source
    }

    #[inline]
    fn env<'a>(&'a self, scope: &'a dyn Scope) -> Env<'a> {
        Env { scope, settings: &self.0.settings, member: None, depth: self.0.template.depth }
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Expression").field(&self.source()).finish()
    }
}

struct Compiled {
    source: Box<str>,
    template: Template,
    settings: Settings,
}

impl Template {
    pub(crate) fn write<'a>(&'a self, env: &Env<'a>, out: &mut String) -> Result<(), EvalError> {
        let start = out.len();
        for part in &self.parts {
            match part {
                Part::Literal(text) => out.push_str(text),
                Part::Expression(node) => node.write(env, out)?,
            }
            check_size(out.len() - start)?;
        }
        Ok(())
    }
}
