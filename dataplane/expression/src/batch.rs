//! The line protocol of `penstock expr --batch`.

use crate::{Expression, Options};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Answers a line of `{"expression", "attributes"}` with `{"value"}` or `{"error"}`, without a line end.
pub fn answer(line: &str) -> String {
    answer_with(line, &Options::default())
}

/// [`answer`], with a choice of time zone and parameters.
pub fn answer_with(line: &str, options: &Options) -> String {
    match evaluate(line, options) {
        Ok(value) => json!({ "value": value }),
        Err(error) => json!({ "error": error.to_string() }),
    }
    .to_string()
}

fn evaluate(line: &str, options: &Options) -> Result<String, Box<dyn std::error::Error>> {
    let request: Value = serde_json::from_str(line).map_err(|error| format!("the line is not JSON: {error}"))?;
    let text = request["expression"].as_str().ok_or("the line needs an \"expression\" that is a string")?;
    let attributes: Option<BTreeMap<String, String>> = serde_json::from_value(request["attributes"].clone())
        .map_err(|error| format!("\"attributes\" must be an object of strings: {error}"))?;
    Ok(Expression::compile(text, options)?.evaluate(&attributes.unwrap_or_default())?.into_owned())
}
