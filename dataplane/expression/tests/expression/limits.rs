//! No input may panic, overflow the stack or take all the memory.

use crate::recorded::{CORNERS, RECORDED};
use crate::{evaluate, options};
use penstock_expression::{MAX_DEPTH, MAX_NESTING, batch};
use serde_json::Value;

#[test]
fn the_deepest_allowed_expressions_fit_a_default_stack() {
    let nested = |depth: usize| format!("{}'x'{}", "${v:replaceAll('x',".repeat(depth), ")}".repeat(depth));
    assert_eq!(evaluate(&nested(MAX_NESTING), "x").unwrap(), "x");
    assert!(evaluate(&nested(MAX_NESTING + 1), "x").unwrap_err().contains("nested more than"));
    let chained = |depth: usize| format!("${{v{}}}", ":jsonPathSet('$.a',1)".repeat(depth));
    assert_eq!(evaluate(&chained(MAX_DEPTH - 1), "{}").unwrap(), "{}");
    assert!(evaluate(&chained(100_000), "{}").unwrap_err().contains("passes through more than"));
}

#[test]
fn nesting_is_limited_in_every_dialect() {
    for (text, v) in [
        ("${v:evaluateELString()}", "${v:evaluateELString()}".to_owned()),
        ("${v:find(${v})}", "(".repeat(100_000)),
        ("${v:find(${v})}", "[".repeat(100_000)),
        ("${now():format(${v})}", "[".repeat(100_000)),
        ("${literal(1):jsonPath(${v})}", format!("${}", "[?(@".repeat(100_000))),
        ("${literal(1):jsonPath(${v})}", format!("$[?({}", "!".repeat(100_000))),
    ] {
        assert!(evaluate(text, &v).unwrap_err().contains("nested"), "{text}");
    }
}

#[test]
fn results_are_limited_in_size() {
    for calls in [
        "repeat(9223372036854775807)",
        "padLeft(2000000000)",
        "length():toRadix(2,2000000000)",
        "replace('',${v:repeat(10000)})",
        "replaceAll('.',${v:repeat(10000)})",
        "repeat(60000):append(${v:repeat(60000)})",
    ] {
        assert!(evaluate(&format!("${{v:{calls}}}"), &"x".repeat(1000)).unwrap_err().contains("64 MiB"), "{calls}");
    }
}

#[test]
fn runaway_searches_give_up() {
    assert!(evaluate(r"${v:find('(a+)+\1b')}", &"a".repeat(60)).unwrap_err().contains("backtracks too much"));
    let deep = format!("{}{}", "[".repeat(100), "]".repeat(100));
    assert!(evaluate("${v:jsonPathDelete('$..*..*..*..*..*..*')}", &deep).unwrap_err().contains("too much work"));
}

#[test]
fn damaged_cases_are_answered() {
    const SPLICES: [&str; 24] = [
        "",
        "é",
        "😀",
        "\\",
        "'",
        "\"",
        "$",
        "${",
        "}",
        "{",
        "(",
        ")",
        "[",
        "]",
        "-",
        "+",
        ".",
        ":",
        "#",
        "%",
        "0",
        "\n",
        "9223372036854775807",
        "-99999999999",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut damage = |value: &mut Value| {
        let mut chars: Vec<char> = value.as_str().unwrap().chars().collect();
        if random.bool() {
            let start = random.usize(..=chars.len());
            let end = chars.len().min(start + random.usize(..3));
            chars.splice(start..end, SPLICES[random.usize(..SPLICES.len())].chars());
        }
        *value = String::from_iter(chars).into();
    };
    for line in RECORDED.lines().chain(CORNERS.lines()).flat_map(|line| [line; 12]) {
        let mut case: Value = line.parse().unwrap();
        damage(&mut case["expression"]);
        case["attributes"].as_object_mut().unwrap().values_mut().for_each(&mut damage);
        let answer: Value = batch::answer_with(&case.to_string(), &options()).parse().unwrap();
        assert!(answer["value"].is_string() || answer["error"].is_string(), "{case}");
    }
}
