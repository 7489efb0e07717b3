//! The crate through its public API. Every test fixes the zone, so that none depends on the host's.

mod api;
mod dialects;
mod functions;
mod limits;
mod recorded;

use penstock_expression::java_time::Zone;
use penstock_expression::{Expression, Options};
use std::collections::BTreeMap;

fn options() -> Options<'static> {
    Options { zone: Some(Zone::utc()), ..Options::default() }
}

fn compile(text: &str) -> Expression {
    Expression::compile(text, &options()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn scope(attributes: &[(&str, &str)]) -> BTreeMap<String, String> {
    attributes.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

/// The value with the attribute `v` set, or the message of whichever step failed.
fn evaluate(text: &str, v: &str) -> Result<String, String> {
    let expression = Expression::compile(text, &options()).map_err(|error| error.to_string())?;
    expression.evaluate(&scope(&[("v", v)])).map(String::from).map_err(|error| error.to_string())
}
