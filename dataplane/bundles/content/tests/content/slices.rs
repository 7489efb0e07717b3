//! SplitContent, SegmentContent and ModifyBytes.

use penstock_api::{Entry, Runner, Setup};
use penstock_content::{ModifyBytes, SegmentContent, SplitContent};

const TEXT: (&str, &str) = ("Byte Sequence Format", "Text");

#[test]
fn splits_at_a_sequence_and_keeps_it_on_either_side() {
    let split = |text: &str, more: &[(&str, &str)]| {
        let mut runner = Runner::processor::<SplitContent>(&[&[("Byte Sequence", "2d2D")], more].concat());
        runner.enqueue(text, &[]).run().texts("splits")
    };
    let keep = ("Keep Byte Sequence", "true");
    assert_eq!(split("--a----b---", &[]), ["a", "b", "-"]);
    assert_eq!(split("--a----b", &[keep]), ["--", "a--", "--", "b"]);
    assert_eq!(split("a----b--", &[keep, ("Byte Sequence Location", "Leading")]), ["a", "--", "--b", "--"]);
    assert_eq!([split("whole", &[]), split("", &[]), split("a2d2D", &[TEXT])], [["whole"], [""], ["a"]]);
    assert_eq!(Setup::new(Entry::processor::<SplitContent>(), &[("Byte Sequence", "2")]).problems().len(), 1);
}

#[test]
fn finds_a_sequence_across_pieces() {
    let parts: Vec<String> = (0..2000).map(|n| n.to_string()).collect();
    let mut runner =
        Setup::new(Entry::processor::<SplitContent>(), &[TEXT, ("Byte Sequence", "<-- cut -->")]).tiny().start();
    assert!(runner.enqueue(parts.join("<-- cut -->"), &[("filename", "a")]).run().texts("splits") == parts);
    let last = runner.file("splits", 1999);
    let values = ["fragment.index", "fragment.count", "segment.original.filename"].map(|name| last.get(name).unwrap());
    assert_eq!(values, ["2000", "2000", "a"]);
}

#[test]
fn cuts_segments() {
    let mut runner = Runner::processor::<SegmentContent>(&[("Segment Size", "${n} B")]);
    runner.enqueue("abcde", &[("n", "2")]).enqueue("", &[("n", "2")]).enqueue("stays", &[("n", "0")]).run();
    assert_eq!((runner.texts("segments"), runner.queued()), (["ab", "cd", "e", ""].map(String::from).into(), 1));
    let third = runner.file("segments", 2);
    assert_eq!((third.get("fragment.index"), third.get("fragment.count")), (Some("3"), Some("3")));
    assert_eq!(third.get("fragment.identifier"), runner.file("original", 0).get("fragment.identifier"));
    assert_eq!(Setup::new(Entry::processor::<SegmentContent>(), &[("Segment Size", "0 B")]).problems().len(), 1);
}

#[test]
fn drops_bytes_from_both_ends() {
    let mut runner = Runner::processor::<ModifyBytes>(&[("Start Offset", "1 B"), ("End Offset", "${n} B")]);
    assert_eq!(
        runner.enqueue("abcde", &[("n", "2")]).enqueue("abcde", &[("n", "9")]).run().texts("success"),
        ["bc", ""]
    );
    let mut runner = Runner::processor::<ModifyBytes>(&[("Remove All Content", "true")]);
    assert_eq!(runner.enqueue("abcde", &[]).run().texts("success"), [""]);
}
