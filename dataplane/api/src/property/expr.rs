//! Properties in Expression Language.

use crate::{Error, Evaluation, Fault, FromText, Property, Result, Source, ValueKind, ValueSpec};
use penstock_engine::expression_tag;
use penstock_expression::{Expression, Found, Name, Options, ResultType, Scope};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Compiled once, and evaluated for each FlowFile. A value with no expression in it is parsed only once.
///
/// A scope is a [`FlowFile`](crate::FlowFile), `&()` where there is none, or anything that wraps one.
#[derive(Clone)]
pub struct Expr<T = String> {
    expression: Expression,
    constant: Option<T>,
    variables: Option<Arc<BTreeMap<String, String>>>,
}

impl<T> Expr<T> {
    /// The value as text, before it is parsed.
    #[inline]
    pub fn text<'a>(&'a self, scope: &'a dyn Scope) -> Result<Cow<'a, str>> {
        match &self.variables {
            None => Ok(self.expression.evaluate(scope)?),
            Some(variables) => Ok(self.expression.evaluate(&WithVariables(scope, variables))?.into_owned().into()),
        }
    }

    /// Appends the text, which spares an allocation.
    #[inline]
    pub fn write(&self, scope: &dyn Scope, out: &mut String) -> Result<()> {
        Ok(self.within(scope, |scope| self.expression.write(scope, out))?)
    }

    /// The text, with the result of each `${...}` passed through a function.
    pub fn text_with(&self, scope: &dyn Scope, decorate: &dyn Fn(&str) -> String) -> Result<String> {
        Ok(self.within(scope, |scope| self.expression.evaluate_with(scope, decorate))?)
    }

    /// The value, if it is the same for every FlowFile.
    #[inline]
    pub fn constant(&self) -> Option<&T> {
        self.constant.as_ref()
    }

    /// As it was typed.
    pub fn source(&self) -> &str {
        self.expression.source()
    }

    #[inline]
    fn within<R>(&self, scope: &dyn Scope, evaluate: impl FnOnce(&dyn Scope) -> R) -> R {
        match &self.variables {
            None => evaluate(scope),
            Some(variables) => evaluate(&WithVariables(scope, variables)),
        }
    }
}

impl<T: FromText + Clone> Expr<T> {
    #[inline]
    pub fn eval(&self, scope: &dyn Scope) -> Result<T> {
        match &self.constant {
            Some(constant) => Ok(constant.clone()),
            None => T::from_text(&self.text(scope)?)
                .map_err(|cause| Error::data(cause).context(format_args!("`{}`", self.source()))),
        }
    }
}

impl<T: FromText> Property for Expr<T> {
    const VALUE: ValueSpec = ValueSpec { evaluation: Evaluation::PerFlowFile, ..ValueSpec::plain(T::KIND) };

    fn parse(source: &Source<'_>) -> Result<Self, Fault> {
        let settings = source.settings;
        let parameter = |name: &str| settings.parameters.get(name).map(|value| value.clone().unwrap_or_default());
        let options =
            Options { tag: expression_tag, parameters: Some(&parameter), expressions_in_parameters: true, zone: None };
        let expression = Expression::compile(source.raw, &options).map_err(Fault::invalid)?;
        let constant = expression.literal().map(T::from_text).transpose().map_err(Fault::invalid)?;
        Ok(Expr {
            expression,
            constant,
            variables: Some(settings.variables.clone()).filter(|variables| !variables.is_empty()),
        })
    }
}

/// An expression that gives true or false.
#[derive(Clone)]
pub struct Condition(Expr<String>);

impl Condition {
    #[inline]
    pub fn test(&self, scope: &dyn Scope) -> Result<bool> {
        Ok(self.0.within(scope, |scope| self.0.expression.test(scope))?)
    }
}

impl Property for Condition {
    const VALUE: ValueSpec = ValueSpec { evaluation: Evaluation::PerFlowFile, ..ValueSpec::plain(ValueKind::Boolean) };

    fn parse(source: &Source<'_>) -> Result<Self, Fault> {
        // Editors leave a line break after the expression.
        let expr: Expr = source.parse_part(source.raw.trim())?;
        if expr.expression.result_type() != ResultType::Boolean {
            let advice = "it must be one expression that gives true or false, such as `${size:gt(10)}`";
            return Err(Fault::invalid(advice));
        }
        Ok(Condition(expr))
    }
}

impl Source<'_> {
    /// The text after evaluating it with no FlowFile.
    pub(crate) fn evaluate(&self) -> Result<String, Fault> {
        <Expr as Property>::parse(self)?.eval(&()).map_err(Fault::invalid)
    }
}

/// NiFi 1's variables, which attributes hide.
struct WithVariables<'a>(&'a dyn Scope, &'a BTreeMap<String, String>);

impl Scope for WithVariables<'_> {
    fn get(&self, name: &Name) -> Option<Found<'_>> {
        self.0.get(name).or_else(|| Scope::get(self.1, name))
    }

    fn each(&self, visit: &mut dyn FnMut(&str, &str)) {
        self.0.each(visit);
    }

    fn state(&self, name: &str) -> Option<String> {
        self.0.state(name)
    }
}
