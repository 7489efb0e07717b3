//! Any text is compiled or refused, and what is compiled gives a value or an error.

#![no_main]

use penstock_expression::{Expression, Options};
use std::collections::BTreeMap;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let attributes = [("n", "42"), ("s", "Größe, a=b"), ("d", "2024-02-29"), ("json", r#"{"a":[1,{"b":null}]}"#)];
    let attributes: BTreeMap<String, String> = attributes.map(|(name, value)| (name.into(), value.into())).into();
    // These two ask the system's resolver.
    if !["hostname", "ip"].iter().any(|function| text.contains(function))
        && let Ok(expression) = Expression::compile(text, &Options::default())
    {
        let _ = expression.evaluate(&attributes);
    }
});
