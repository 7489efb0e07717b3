//! Any key and any right side are compiled or refused by each operation, and what is compiled gives a result or an
//! error.

#![no_main]

use penstock_documents::jolt::{Kind, Transform};
use penstock_expression::json_path;

libfuzzer_sys::fuzz_target!(|text: &str| {
    const DOCUMENT: &str = r#"{"a": [1, {"b": null, "c": "x-é"}, 2.5], "a-b": {"0": true, "d": "2024-02-29"}}"#;
    let (key, right) = text.split_once('\n').unwrap_or(("*", text));
    let mut rule = json_path::parse("{}").unwrap();
    rule[key] = json_path::parse(right).unwrap_or_else(|_| right.into());
    let mut nested = json_path::parse("{}").unwrap();
    nested["*"] = rule.clone();
    for kind in [Kind::Shift, Kind::Default, Kind::Remove, Kind::Cardinality, Kind::ModifyOverwrite, Kind::ModifyDefine]
    {
        for transform in [&rule, &nested].into_iter().filter_map(|spec| Transform::new(kind, spec).ok()) {
            let _ = transform.apply(json_path::parse(DOCUMENT).unwrap(), DOCUMENT.len());
        }
    }
});
