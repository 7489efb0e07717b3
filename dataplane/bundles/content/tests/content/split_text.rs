use penstock_api::{Entry, Event, Runner, Setup};
use penstock_content::SplitText;

const KEEP: (&str, &str) = ("Remove Trailing Newlines", "false");

fn split(text: &str, lines: &str, more: &[(&str, &str)]) -> Runner {
    let mut runner = Runner::processor::<SplitText>(&[&[("Line Split Count", lines)], more].concat());
    runner.enqueue(text, &[("filename", "a.txt")]).run();
    runner
}

fn splits(text: &str, lines: &str, more: &[(&str, &str)]) -> Vec<String> {
    split(text, lines, more).texts("splits")
}

#[test]
fn labels_splits_and_their_original() {
    let mut runner = split("a\n\nb\r\nc\rdd", "3", &[]);
    assert_eq!(runner.texts("splits"), ["a\n\nb", "c\rdd"]);
    let (first, original) = (runner.file("splits", 0), runner.file("original", 0));
    let names = ["text.line.count", "fragment.size", "fragment.index", "fragment.count", "segment.original.filename"];
    assert_eq!(names.map(|name| first.get(name).unwrap()), ["2", "4", "1", "2", "a.txt"]);
    assert_eq!(first.get("fragment.identifier").unwrap().len(), 36);
    assert_eq!(first.get("fragment.identifier"), original.get("fragment.identifier"));
    assert_eq!((original.get("fragment.count"), original.get("segment.original.filename")), (Some("2"), None));
    assert!(runner.events().iter().any(|event| event.0 == Event::Fork));
}

#[test]
fn trims_line_endings_and_nothing_else() {
    assert_eq!(splits("a\n\n\nb\n", "1", &[]), ["a", "b"]);
    assert_eq!(splits("a\n\n\nb\n", "1", &[KEEP]), ["a\n", "\n", "\n", "b\n"]);
    assert_eq!(splits("a\n\r\n", "2", &[]), ["a"]);
    split("", "1", &[]).assert_routed(&[("original", 1)]);
}

#[test]
fn repeats_the_header() {
    let header = ("Header Line Count", "2");
    assert_eq!(splits("h\ni\na\n\nb", "1", &[header]), ["h\ni\na", "h\ni", "h\ni\nb"]);
    assert_eq!(splits("h\ni\n", "1", &[header, KEEP]), ["h\ni"]);
    split("h\n", "1", &[header]).assert_routed(&[("failure", 1)]);
    let marker = ("Header Line Marker Characters", "##");
    assert_eq!(splits("##h\n#a\nb\n##c", "2", &[marker]), ["##h\n#a\nb", "##h\n##c"]);
    assert_eq!(splits("a\nb", "1", &[marker]), ["a", "b"]);
}

#[test]
fn keeps_to_a_size_without_cutting_lines() {
    let size = ("Maximum Fragment Size", "6 B");
    assert_eq!(
        splits("aa\nbb\ncc\nlonger line\nd\n", "0", &[size, KEEP]),
        ["aa\nbb\n", "cc\n", "longer line\n", "d\n"]
    );
    assert_eq!(splits("h\naa\nbb\n", "0", &[size, KEEP, ("Header Line Count", "1")]), ["h\naa\n", "h\nbb\n"]);
    split("a long header\n", "0", &[size, ("Header Line Count", "1")]).assert_routed(&[("failure", 1)]);
    let problems = Setup::new(Entry::processor::<SplitText>(), &[("Line Split Count", "0")]).problems();
    assert!(problems[0].contains("Maximum Fragment Size"), "{problems:?}");
}

#[test]
fn children_that_outgrow_memory_keep_their_order_and_count() {
    // Lines of seven bytes put a CR LF across the end of a piece.
    let lines: Vec<String> = (0..5000).map(|n| format!("{n:05}")).collect();
    let mut runner = Setup::new(Entry::processor::<SplitText>(), &[("Line Split Count", "1"), KEEP]).tiny().start();
    runner.enqueue(lines.join("\r\n") + "\r\n", &[]).run();
    assert!(runner.texts("splits") == lines.iter().map(|line| format!("{line}\r\n")).collect::<Vec<_>>());
    assert!(runner.files("splits").iter().all(|split| split.get("fragment.count") == Some("5000")));
}
