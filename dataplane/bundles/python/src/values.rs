//! The values of a Python component's properties.

use indexmap::IndexMap;
use penstock_api::expression::{Expression, Options, Scope};
use penstock_api::{Expr, Fault, Property, Service, Source, ValueSpec};
use penstock_record::Lookup;
use serde_json::Value;
use std::sync::Arc;

/// A value in each form that Python may ask for.
#[derive(Clone)]
pub struct Given {
    pub text: String,
    pub expr: Result<Expr, Fault>,
    pub lookup: Result<Service<dyn Lookup>, Fault>,
    pub is_secret: bool,
}

impl Property for Given {
    const VALUE: ValueSpec = <Expr>::VALUE;

    fn parse(source: &Source<'_>) -> Result<Given, Fault> {
        let (expr, lookup) = (Expr::parse(source), Service::parse(source));
        Ok(Given { text: source.text.into(), expr, lookup, is_secret: source.is_secret() })
    }
}

impl Given {
    /// A message may quote the value.
    pub fn discreet(&self, fault: Fault) -> Fault {
        if self.is_secret { Fault { message: "the secret is not valid here".into(), ..fault } } else { fault }
    }
}

/// The properties that count, whether or not they are set.
#[derive(Clone, Default)]
pub struct Values(pub IndexMap<String, Option<Given>>);

impl Values {
    pub fn get(&self, name: &str) -> Option<&Given> {
        self.0.get(name)?.as_ref()
    }

    pub fn to_json(&self) -> Value {
        self.0.iter().map(|(name, given)| (name, given.as_ref().map(|given| given.text.as_str()))).collect()
    }

    /// Evaluates a property, or else the text.
    pub fn evaluate(&self, property: Option<&str>, text: &str, scope: &dyn Scope) -> Result<Value, String> {
        let compile = || Expression::compile(text, &Options::default()).map_err(|error| error.to_string());
        match property.and_then(|name| self.get(name)).map(|given| &given.expr) {
            Some(Ok(expr)) => expr.text(scope).map(Value::from).map_err(|error| error.to_string()),
            Some(Err(fault)) => Err(fault.message.clone()),
            None => compile()?.evaluate(scope).map(Value::from).map_err(|error| error.to_string()),
        }
    }

    pub fn secrets(&self) -> Secrets {
        let secret = self.0.values().flatten().filter(|given| given.is_secret);
        // Output is masked a line at a time.
        let mut lines = Vec::from_iter(secret.flat_map(|given| given.text.lines()).map(|line| line.trim().to_owned()));
        lines.retain(|line| !line.is_empty());
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        Secrets(lines.into())
    }
}

/// What must not get from Python's messages into the log.
#[derive(Clone, Default)]
pub struct Secrets(Arc<[String]>);

impl Secrets {
    pub fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| text.replace(secret, "********"))
    }
}
