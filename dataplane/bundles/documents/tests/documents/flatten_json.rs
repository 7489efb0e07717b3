use crate::{Pairs, fails, one, refused};
use penstock_documents::FlattenJson;

const BACK: (&str, &str) = ("Return Type", "unflatten");

#[track_caller]
fn convert(properties: Pairs, content: &str) -> String {
    one::<FlattenJson>(properties, content, &[("s", "_")], "success").text()
}

#[test]
fn each_mode_flattens_and_comes_back() {
    let nested = r#"{"a":{"b":[1,{"c":{"d":null}}],"e":[true],"f":{},"g":[]}}"#;
    for (mode, flat) in [
        ("keep arrays", r#"{"a.b":[1,{"c.d":null}],"a.e":[true],"a.f":{},"a.g":[]}"#),
        ("normal", r#"{"a.b[0]":1,"a.b[1].c.d":null,"a.e[0]":true,"a.f":{},"a.g":[]}"#),
        ("dot notation", r#"{"a.b.0":1,"a.b.1.c.d":null,"a.e.0":true,"a.f":{},"a.g":[]}"#),
        ("keep primitive arrays", r#"{"a.b[0]":1,"a.b[1].c.d":null,"a.e":[true],"a.f":{},"a.g":[]}"#),
    ] {
        assert_eq!(convert(&[("Flatten Mode", mode)], nested), flat);
        assert_eq!(convert(&[("flatten-mode", mode), BACK], flat), nested);
    }
    assert_eq!(convert(&[], r#"[{"a":{"b":1}}]"#), r#"[{"a.b":1}]"#);
    assert_eq!(convert(&[("Flatten Mode", "normal"), BACK], r#"{"[1].a":1}"#), r#"[null,{"a":1}]"#);
}

#[test]
fn reserved_characters_are_bracketed_unless_they_are_ignored() {
    let (nested, flat) = (r#"{"a":{"b.c":{"d":1}}}"#, r#"{"a[\"b.c\"].d":1}"#);
    assert_eq!([convert(&[], nested), convert(&[BACK], flat)], [flat, nested]);
    assert_eq!(convert(&[("Ignore Reserved Characters", "true")], nested), r#"{"a.b.c.d":1}"#);
    assert_eq!(convert(&[("Separator", "${s}")], nested), r#"{"a_b.c_d":1}"#);
    fails::<FlattenJson>(&[("Flatten Mode", "dot notation")], nested, "holds the separator");
    refused::<FlattenJson>(&[("Separator", "::")], "one character");
}

#[test]
fn the_text_is_written_as_in_nifi() {
    assert_eq!(
        convert(&[], "\u{feff}{\"é\":\"/\",\"l\":[\"é/\"],\"n\":1e10}"),
        r#"{"\u00E9":"\/","l":["é/"],"n":10000000000}"#
    );
    let pretty = convert(&[("Pretty Print JSON", "true")], r#"{"a":{"b":[1,2]},"c":"{\",:"}"#);
    assert_eq!(pretty, "{\n  \"a.b\" : [ 1, 2 ],\n  \"c\" : \"{\\\",:\"\n}");
    let latin = one::<FlattenJson>(&[("Character Set", "ISO-8859-1"), BACK], b"{\"a.b\":\"\xe9\"}", &[], "success");
    assert_eq!(latin.content, b"{\"a\":{\"b\":\"\xe9\"}}");
}

#[test]
fn contradictions_and_huge_results_fail() {
    fails::<FlattenJson>(&[], "{", "cannot be read");
    fails::<FlattenJson>(&[BACK], r#"{"a":1,"a.b":2}"#, "contradicts");
    fails::<FlattenJson>(&[BACK], r#"{"a[2000000000]":1}"#, "past the limit");
    fails::<FlattenJson>(&[BACK], format!(r#"{{"{}":1}}"#, "a.".repeat(50_000)), "127 deep");
    let repeated = format!(r#"{{"{}":[{}0]}}"#, "k".repeat(20_000), "0,".repeat(20_000));
    fails::<FlattenJson>(&[("Flatten Mode", "normal")], repeated, "past the limit");
}
