use crate::{Pairs, file_with, listed, one, refused};
use penstock_text::ExtractGrok;
use penstock_text::grok::Library;

const NAMED: (&str, &str) = ("Named Captures Only", "true");
const CONTENT: (&str, &str) = ("Destination", "flowfile-content");

#[track_caller]
fn grok(expression: &str, properties: Pairs, content: impl AsRef<[u8]>) -> penstock_api::Output {
    one::<ExtractGrok>(&[properties, &[("Grok Expression", expression)]].concat(), content, &[], "matched")
}

#[test]
fn an_access_log_becomes_attributes() {
    let line = r#"10.0.0.7 - ann [04/Mar/2031:01:02:03 +0100] "GET /a?b=1 HTTP/1.1" 200 512 "-" "curl/8 (x)""#;
    assert_eq!(
        listed(&grok("%{COMBINEDAPACHELOG}", &[NAMED], line), "grok."),
        "grok.agent=curl/8 (x) grok.auth=ann grok.bytes=512 grok.clientip=10.0.0.7 grok.httpversion=1.1 grok.ident=- \
         grok.referrer=- grok.request=/a?b=1 grok.response=200 grok.timestamp=04/Mar/2031:01:02:03 +0100 grok.verb=GET"
    );
    one::<ExtractGrok>(&[("Grok Expression", "%{COMBINEDAPACHELOG}")], "hello", &[], "unmatched");
}

#[test]
fn unnamed_patterns_are_fields_unless_they_are_left_out() {
    let expression = "%{WORD:w} %{INT} %{INT}";
    assert_eq!(listed(&grok(expression, &[], "a 1 2"), "grok."), "grok.INT=[1, 2] grok.w=a");
    assert_eq!(listed(&grok(expression, &[("Named captures only", "true")], "a 1 2"), "grok."), "grok.w=a");
}

#[test]
fn fields_go_to_the_content_with_their_types() {
    let expression = "%{INT:n:int} %{NUMBER:d:double} %{WORD:b:boolean}(?: %{WORD:rest})?";
    let file = grok(expression, &[NAMED, CONTENT], "7 1.5 TRUE");
    assert_eq!(
        (&*file.text(), file.get("mime.type")),
        (r#"{"n":7,"d":1.5,"b":true,"rest":null}"#, Some("application/json"))
    );
    let properties = [NAMED, CONTENT, ("Keep Empty Captures", "false")];
    assert_eq!(grok(expression, &properties, "7 1.5 no").text(), r#"{"n":7,"d":1.5,"b":false}"#);
    assert!(grok("%{WORD:n:int}", &[], "x").get("grok.n_grokfailure").is_some());
}

#[test]
fn patterns_come_as_text_or_from_a_file_however_it_was_saved() {
    let (_file, path) = file_with("\u{feff}CODE [A-Z]%{INT}\r\n# a comment\r\n");
    for patterns in [("Grok Patterns", "CODE [A-Z]%{INT}"), ("Grok Pattern file", &path)] {
        assert_eq!(listed(&grok("%{CODE:c}", &[NAMED, patterns], "see X12"), "grok."), "grok.c=X12");
    }
}

#[test]
fn only_the_buffer_is_read_and_in_its_character_set() {
    let properties = [("Maximum Buffer Size", "4 B"), ("Character Set", "UTF-16LE")];
    assert_eq!(grok("%{GREEDYDATA:all}", &properties, b"a\0b\0c\0").get("grok.all"), Some("ab"));
}

#[test]
fn every_standard_pattern_compiles_and_the_intricate_ones_match() {
    let definitions = include_str!("../../src/grok/standard.grok").lines().filter(|line| !line.starts_with('#'));
    for (name, _) in definitions.filter_map(|line| line.split_once(' ')) {
        assert_eq!(Library::standard().compile(&format!("%{{{name}}}"), true).err(), None, "{name}");
    }
    for (name, text) in [
        ("IPV6", "2001:db8::7"),
        ("IPV6", "::ffff:10.0.0.7"),
        ("MAC", "00:1a:2b:3c:4d:5e"),
        ("TIMESTAMP_ISO8601", "2031-03-04T01:02:03.5+01:00"),
        ("URI", "https://ann@host.example:8443/a/b?c=d"),
        ("SYSLOGBASE", "Mar  4 01:02:03 host app[7]:"),
    ] {
        assert_eq!(grok(&format!("^%{{{name}:all}}$"), &[NAMED], text).get("grok.all"), Some(text));
    }
}

#[test]
fn what_cannot_be_compiled_or_found_is_refused() {
    let with = |patterns| [("Grok Expression", "%{A}"), ("Grok Patterns", patterns)];
    refused::<ExtractGrok>(&[("Grok Expression", "%{NUMBR}")], "NUMBER");
    refused::<ExtractGrok>(&[("Grok Expression", "%{INT:n:huge}")], "not a Grok type");
    refused::<ExtractGrok>(&with("A x%{A}"), "refer to itself");
    refused::<ExtractGrok>(&with("/no/such/patterns"), "Environment");
    refused::<ExtractGrok>(&with("http://127.0.0.1/patterns"), "Unsupported");
}
