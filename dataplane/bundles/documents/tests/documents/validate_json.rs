use crate::{fails, file_with, one, refused};
use penstock_api::{Entry, Event, Runner, Setup};
use penstock_documents::{StandardJsonSchemaRegistry, ValidateJson};

const SCHEMA: (&str, &str) = (
    "JSON Schema",
    r##"{"required": ["id"], "properties": {"n": {"$ref": "#/$defs/count"}}, "$defs": {"count": {"type": "integer"}}}"##,
);

#[test]
fn a_document_is_valid_invalid_or_no_json() {
    let mut runner = Runner::processor::<ValidateJson>(&[SCHEMA]);
    runner.enqueue("\u{feff}{\"id\": 1, /* fine */ \"n\": 2}", &[]).enqueue(r#"{"n": "x"}"#, &[]).run();
    runner.assert_routed(&[("valid", 1), ("invalid", 1)]);
    let errors = &runner.file("invalid", 0).attributes["json.validation.errors"];
    assert!(errors.contains("$/n: ") && errors.contains("'id'"), "{errors}");
    assert!(runner.events().iter().all(|event| event.0 == Event::Route));
    fails::<ValidateJson>(&[SCHEMA], "{", "cannot be read");
    fails::<ValidateJson>(&[SCHEMA], b"\"\xff\"", "not valid UTF-8");
    fails::<ValidateJson>(&[SCHEMA, ("Max String Length", "2 B")], r#"{"id": "long"}"#, "limit of 2");
}

#[test]
fn the_version_counts_unless_the_schema_names_one() {
    for (version, keyword, to) in [
        ("DRAFT_4", r#""const": 1"#, "valid"),
        ("DRAFT_6", r#""const": 1"#, "invalid"),
        ("DRAFT_6", r#""if": true, "then": false"#, "valid"),
        ("DRAFT_7", r#""if": true, "then": false"#, "invalid"),
        ("DRAFT_2019_09", r#""unevaluatedItems": false"#, "invalid"),
        ("DRAFT_2019_09", r#""prefixItems": [false]"#, "valid"),
        ("DRAFT_2020_12", r#""prefixItems": [false]"#, "invalid"),
        ("DRAFT_4", r#""$schema": "http://json-schema.org/draft-07/schema#", "const": 1"#, "invalid"),
    ] {
        one::<ValidateJson>(&[("JSON Schema", &format!("{{{keyword}}}")), ("Schema Version", version)], "[2]", &[], to);
    }
}

#[test]
fn each_line_is_a_document() {
    let properties = [SCHEMA, ("Input Format", "JSON_LINES")];
    one::<ValidateJson>(&properties, "{\"id\": 1}\r\n\r\n{\"id\": 2}", &[], "valid");
    let file = one::<ValidateJson>(&properties, "{\"id\": 1}\n\n{}\n", &[], "invalid");
    assert!(file.attributes["json.validation.errors"].starts_with("JSON at line 3 is invalid: ["));
    fails::<ValidateJson>(&properties, "{\"id\": 1}\n{", "line 2");
}

#[test]
fn a_schema_may_be_in_a_file_or_a_registry() {
    let (_file, path) = file_with("\u{feff}{\r\n\"type\": \"array\"}");
    one::<ValidateJson>(&[("JSON Schema", &path)], "{}", &[], "invalid");
    let by_name =
        [("Schema Access Strategy", "SCHEMA_NAME_PROPERTY"), ("JSON Schema Registry", "all"), ("Schema Name", "${s}")];
    let setup = |schemas: &[_]| {
        Setup::new(Entry::processor::<ValidateJson>(), &by_name).service(
            "all",
            Entry::service::<StandardJsonSchemaRegistry>(),
            schemas,
        )
    };
    let mut runner =
        setup(&[("JSON Schema Version", "DRAFT_4"), ("one", r#"{"const": 1}"#), ("list", r#"{"type": "array"}"#)])
            .start();
    for (name, to) in [("one", "valid"), ("list", "invalid"), ("other", "failure")] {
        runner.clear().enqueue("2", &[("s", name)]).run().assert_routed(&[(to, 1)]);
    }
    assert!(setup(&[]).problems().concat().contains("at least one schema"));
    assert!(setup(&[("bad", "[]")]).problems().concat().contains("`bad`"));
}

#[test]
fn a_schema_is_checked_and_loads_nothing() {
    let (_file, path) = file_with("{}");
    refused::<ValidateJson>(&[("JSON Schema", &format!(r#"{{"$ref": "file://{path}"}}"#))], "is not loaded");
    refused::<ValidateJson>(&[("JSON Schema", r#"{"$ref": "other.json"}"#)], "is not loaded");
    refused::<ValidateJson>(&[("JSON Schema", r#"{"type": "whole"}"#)], "Invalid: the schema is not valid");
    refused::<ValidateJson>(&[("JSON Schema", r#"{"pattern": "(?=a)"}"#)], "Unsupported");
    refused::<ValidateJson>(&[], "JSON Schema: it is required");
    one::<ValidateJson>(&[("JSON Schema", r##"{"$ref": "#"}"##)], "1", &[], "invalid");
    let deep = "[".repeat(127) + &"]".repeat(127);
    one::<ValidateJson>(&[("JSON Schema", r##"{"items": {"$ref": "#"}}"##)], deep, &[], "valid");
}
