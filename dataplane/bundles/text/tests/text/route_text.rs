use crate::{Pairs, refused};
use penstock_api::{Entry, Event, Runner, Setup};
use penstock_text::RouteText;

#[track_caller]
fn route(matching: &str, properties: Pairs, content: impl AsRef<[u8]>) -> Runner {
    let mut runner = Runner::processor::<RouteText>(&[properties, &[("Matching Strategy", matching)]].concat());
    runner.enqueue(&content, &[("word", "ab")]).run();
    assert_eq!(runner.file("original", 0).content, content.as_ref());
    runner
}

#[test]
fn each_matching_strategy_picks_its_lines() {
    for (matching, condition, expected) in [
        ("Starts With", "${word}", "ab\n abc \r\n"),
        ("Ends With", "ab", "ab\ncab\n"),
        ("Contains", "ab", "ab\n abc \r\ncab\n"),
        ("Equals", "ab", "ab\n"),
        ("Matches Regular Expression", ".${word}", "cab\n"),
        ("Contains Regular Expression", "b.", " abc \r\n"),
        ("Satisfies Expression", "${lineNo:gt(2):and(${line:contains('a')})}", "cab\n"),
    ] {
        assert_eq!(
            route(matching, &[("hit", condition)], "ab\n abc \r\ncab\nAB").texts("hit"),
            [expected],
            "{matching}"
        );
    }
}

#[test]
fn a_line_goes_to_each_condition_or_by_all_or_any() {
    let run = |strategy| route("Contains", &[("Routing Strategy", strategy), ("a", "a"), ("b", "b")], "a\nab\nc\n");
    let mut each = run("Route to each matching Property Name");
    assert_eq!(["a", "b", "unmatched"].map(|to| each.texts(to)), [["a\nab\n"], ["ab\n"], ["c\n"]]);
    assert_eq!(["b", "original"].map(|to| each.file(to, 0).attributes["RouteText.Route"].clone()), ["b", "original"]);
    assert!(each.events().contains(&(Event::Route, "b".into())));
    let all = run("Route to 'matched' if line matches all conditions");
    assert_eq!([all.texts("matched"), all.texts("unmatched")], [["ab\n"], ["a\nc\n"]]);
    let any = run("Route to 'matched' if lines matches any condition");
    assert_eq!([any.texts("matched"), any.texts("unmatched")], [["a\nab\n"], ["c\n"]]);
}

#[test]
fn case_white_space_and_the_character_set_count_as_set() {
    for matching in ["Equals", "Matches Regular Expression"] {
        assert_eq!(route(matching, &[("hit", "aB"), ("Ignore Case", "true")], "Ab\nc").texts("hit"), ["Ab\n"]);
    }
    let exact = [("hit", "a"), ("Ignore Leading/Trailing Whitespace", "false")];
    assert_eq!(route("Equals", &exact, " a\na\r\n").texts("hit"), ["a\r\n"]);
    let latin = route("Equals", &[("hit", "é"), ("Character Set", "ISO-8859-1")], b"e\n\xe9\n");
    assert_eq!(latin.file("hit", 0).content, b"\xe9\n");
}

#[test]
fn lines_are_grouped_by_what_a_pattern_captures() {
    let properties = [("hit", ","), ("Grouping Regular Expression", r"(\w),(\w).*")];
    let files = route("Contains", &properties, "a,b 1\nc,d 2\na,b 3\n,\n").files("hit");
    let groups: Vec<_> =
        files.iter().map(|file| format!("{}|{}", file.attributes["RouteText.Group"], file.text())).collect();
    assert_eq!(groups, ["|,\n", "a, b|a,b 1\na,b 3\n", "c, d|c,d 2\n"]);
}

#[test]
fn large_content_streams() {
    let properties = [("Matching Strategy", "Starts With"), ("hit", "é")];
    let mut runner = Setup::new(Entry::processor::<RouteText>(), &properties).tiny().start();
    runner.enqueue("é1\r\nb\n".repeat(10_000), &[]).run();
    assert_eq!([runner.texts("hit"), runner.texts("unmatched")], [["é1\r\n".repeat(10_000)], ["b\n".repeat(10_000)]]);
}

#[test]
fn conditions_that_cannot_work_are_refused_or_hold_the_flowfile() {
    let with = |matching, condition| [("Matching Strategy", matching), ("hit", condition)];
    refused::<RouteText>(&[("Matching Strategy", "Equals")], "at least one condition");
    refused::<RouteText>(&with("Satisfies Expression", "${line}"), "true or false");
    refused::<RouteText>(&with("Contains Regular Expression", "("), "`hit`");
    refused::<RouteText>(&[&with("Equals", "a")[..], &[("Grouping Regular Expression", "a")]].concat(), "one group");
    crate::held::<RouteText>(&with("Contains Regular Expression", "${p}"), "a", &[("p", "[")], "[");
}
