//! What could not be recorded: functions newer than NiFi 2.8.0, and those whose answer changes.

use crate::{compile, evaluate};
use std::collections::HashSet;

#[test]
fn newer_functions() {
    for (calls, v, wanted) in [
        ("compactDelimitedList('|')", "|a||b|", "a|b"),
        ("trimDelimitedList('|')", "||a||b|", "a||b"),
        ("trimDelimitedList('|')", "||", ""),
        ("unique(', ')", "b, a, b, , a", "b, a, "),
        ("isValidInstant()", " 2021-03-09T08:00:00+05:30", "true"),
        ("isValidInstant()", "Tue, 9 Mar 2021 08:00:00 GMT", "true"),
        ("isValidInstant()", "2021-03-09T08:00:00", "false"),
        ("isValidDate('dd.MM.yyyy')", "29.02.2024", "true"),
        ("isValidDate('dd.MM.yyyy')", "29.02.2023", "false"),
        ("isValidDate('dd.MM')", "29.02", "true"),
        ("isValidDate('yyyy-MM-dd HH:mm','America/Chicago')", "2024-03-10 02:30", "false"),
        ("isValidDate(${v})", "{", "false"),
        ("toDate('yyyy-MM-dd'):plusDuration('1 month'):format('MM-dd')", "2024-01-31", "02-29"),
        ("toDate('yyyy-MM-dd'):minusDuration(' 2 WEEKS'):format('MM-dd')", "2024-01-31", "01-17"),
        ("plusDuration('1 day','America/Chicago'):minus(${v}):divide(3600000)", "1710050400000", "23"),
        ("plusDuration('24 hours','America/Chicago'):minus(${v}):divide(3600000)", "1710050400000", "24"),
        ("plusInstantDuration('5 nanoseconds')", "0", "1970-01-01T00:00:00.000000005Z"),
        ("minusInstantDuration('1 year')", "2024-02-29T01:00:00Z", "2023-02-28T01:00:00Z"),
    ] {
        assert_eq!(evaluate(&format!("${{v:{calls}}}"), v).as_deref(), Ok(wanted), "{calls} on {v}");
    }
    assert!(evaluate("${v:plusDuration('1 fortnight')}", "0").unwrap_err().contains("not an amount"));
}

#[test]
fn a_quoted_name_does_not_hide_the_next_expression() {
    assert_eq!(evaluate("${'v'}${v}", "x").unwrap(), "xx");
}

#[test]
fn uuids_are_version_4_and_distinct() {
    let expression = compile("${UUID()}");
    let uuids: HashSet<_> = (0..1000).map(|_| expression.evaluate(&()).unwrap()).collect();
    assert_eq!(uuids.len(), 1000);
    let well_formed = "${UUID():matches('[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}')}";
    assert_eq!(compile(well_formed).test(&()), Ok(true));
}

#[test]
fn generated_values_are_in_range() {
    for text in [
        "${nextInt():lt(${nextInt()})}",
        "${random():ge(0)}",
        "${math('random'):lt(1)}",
        "${now():gt(1700000000000)}",
        "${hostname():isEmpty():not()}",
        "${literal('ab'):repeat(2,3):in('abab','ababab')}",
    ] {
        assert_eq!(compile(text).test(&()), Ok(true), "{text}");
    }
}
