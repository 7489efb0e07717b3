//! Each component in the real engine, on a simulated disk.

mod attributes;
mod flatten_json;
mod jolt;
mod jolt_transform_json;
mod json_paths;
mod validate_json;
mod xml;

use penstock_api::{Component, Entry, Output, Processor, Runner, Setup};

type Pairs<'a> = &'a [(&'a str, &'a str)];

const TO_ATTRIBUTES: (&str, &str) = ("Destination", "flowfile-attribute");
const TO_CONTENT: (&str, &str) = ("Destination", "flowfile-content");

/// What becomes of one FlowFile, which must come out of that relationship and no other.
#[track_caller]
fn one<T: Component + Processor>(properties: Pairs, content: impl AsRef<[u8]>, attributes: Pairs, to: &str) -> Output {
    Runner::processor::<T>(properties).enqueue(content, attributes).run().assert_routed(&[(to, 1)]).file(to, 0)
}

/// Checks that the FlowFile goes to `failure` as it was, and that a bulletin says why.
#[track_caller]
fn fails<T: Component + Processor>(properties: Pairs, content: impl AsRef<[u8]>, cause: &str) {
    let mut runner = Runner::processor::<T>(properties);
    runner.enqueue(&content, &[]).run().assert_routed(&[("failure", 1)]);
    assert!(runner.file("failure", 0).content == content.as_ref());
    assert!(runner.bulletins().concat().contains(cause), "{:?}", runner.bulletins());
}

#[track_caller]
fn refused<T: Component + Processor>(properties: Pairs, cause: &str) {
    let problems = Setup::new(Entry::processor::<T>(), properties).problems();
    assert!(problems.concat().contains(cause), "{problems:?}");
}

/// Checks the attributes that let a merge put the splits of `in.txt` together again.
#[track_caller]
fn assert_fragments(runner: &Runner, count: usize) {
    let (original, splits) = (runner.file("original", 0), runner.files("split"));
    assert_eq!((splits.len(), &original.attributes["fragment.count"]), (count, &count.to_string()));
    for (index, split) in splits.iter().enumerate() {
        assert_eq!(split.attributes["fragment.index"], index.to_string());
        assert_eq!(split.get("segment.original.filename"), Some("in.txt"));
        for shared in ["fragment.identifier", "fragment.count"] {
            assert_eq!(split.attributes[shared], original.attributes[shared]);
        }
    }
}

fn file_with(text: &str) -> (tempfile::NamedTempFile, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let path = file.path().to_str().unwrap().to_owned();
    (file, path)
}
