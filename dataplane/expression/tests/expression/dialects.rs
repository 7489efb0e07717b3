//! The parts of the Java dialects that only processors use.

use penstock_expression::java_regex::{Flags, Regex, Replacement};
use penstock_expression::java_time::{Instant, Pattern, Zone};
use penstock_expression::json_path::{JsonPath, PathError};
use serde_json::json;

#[test]
fn groups_have_numbers_and_names_on_both_engines() {
    for pattern in [r"(?<key>\w+)=(x)?(\d)", r"(?<key>\w+)(?==)=(x)?(\d)"] {
        let regex = Regex::new(pattern).unwrap();
        let found = regex.captures("é ab=1 c=2").unwrap().unwrap();
        assert_eq!((found.range(), found.name("key"), found.get(2), found.get(3)), (3..7, Some("ab"), None, Some("1")));
        assert_eq!((regex.group_count(), regex.captures_iter("ab=1 c=2").count()), (3, 2));
        assert!(regex.full_captures("ab=1 ").unwrap().is_none());
        assert_eq!(regex.full_captures("ab=1").unwrap().unwrap().get(0), Some("ab=1"));
    }
}

#[test]
fn flags_change_what_matches() {
    let none = Flags::default();
    for (pattern, flags, text) in [
        ("a", Flags { case_insensitive: true, ..none }, "A"),
        ("é", Flags { case_insensitive: true, unicode_case: true, ..none }, "É"),
        (r"\w", Flags { unicode_classes: true, ..none }, "é"),
        ("^b", Flags { multiline: true, ..none }, "a\u{2028}b"),
        ("a.b", Flags { dot_all: true, ..none }, "a\nb"),
        ("a.b", Flags { unix_lines: true, ..none }, "a\rb"),
        ("a b # c", Flags { comments: true, ..none }, "ab"),
        ("a+b", Flags { literal: true, ..none }, "a+b"),
    ] {
        assert_eq!(Regex::new(pattern).unwrap().is_found(text), Ok(false), "{pattern}");
        assert_eq!(Regex::with_flags(pattern, flags).unwrap().is_found(text), Ok(true), "{pattern}");
    }
}

#[test]
fn a_quoted_replacement_is_literal() {
    for replacement in [Replacement::new(&Replacement::quote(r"$1\")), Replacement::literal(r"$1\")] {
        assert_eq!(Regex::new("(a)").unwrap().replace_first("aa", &replacement).unwrap(), r"$1\a");
    }
}

#[test]
fn simple_date_format_keeps_its_own_letters() {
    let (utc, instant) = (Zone::utc(), Instant::from_millis(1_735_566_307_045));
    assert_eq!(Pattern::simple_date_format("u S ddd [a]").unwrap().format(instant, &utc).unwrap(), "1 45 030 [PM]");
    let parsed = Pattern::simple_date_format("yyyyMMdd hh:mm:ss.S").unwrap().parse("19700101 01:00:00.6").unwrap();
    assert_eq!(parsed.instant(&utc).unwrap().millis(), 3_600_006);
}

#[test]
fn a_path_knows_whether_it_is_definite() {
    for path in ["$", "a.b[0]", "$['a','b']", "$.a.length()", "$..a.sum()"] {
        assert!(JsonPath::new(path).unwrap().is_definite(), "{path}");
    }
    for path in ["$..a", "$.*", "$[0,1]", "$[1:]", "$[?(@.a)]", "$['a','b'].c"] {
        assert!(!JsonPath::new(path).unwrap().is_definite(), "{path}");
    }
}

#[test]
fn missing_is_told_apart_from_null_and_from_no_matches() {
    let read = |path| JsonPath::new(path).unwrap().read(&json!({"a": null, "b": []})).map(|found| found.into_owned());
    assert_eq!(read("$.a"), Ok(json!(null)));
    assert_eq!(read("$.b[*].c"), Ok(json!([])));
    assert_eq!(read("$.c"), Err(PathError::NotFound));
}

#[test]
fn a_closing_dollar_needs_no_backtracking_on_long_content() {
    let content = "x".repeat(1_100_000) + "\n";
    assert_eq!(Regex::new("(?s)(^.*$)").unwrap().find(&content), Ok(Some(0..content.len())));
    assert_eq!(Regex::new("^.*$").unwrap().find(&content), Ok(Some(0..content.len() - 1)));
}
