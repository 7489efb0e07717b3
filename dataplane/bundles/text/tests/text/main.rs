//! Each component in the real engine, on a simulated disk.

mod characters;
mod extract_grok;
mod extract_text;
mod replace_text;
mod route_text;
mod searches;

use penstock_api::{Component, Entry, Output, Processor, Runner, Setup};

type Pairs<'a> = &'a [(&'a str, &'a str)];

/// What becomes of one FlowFile, which must come out of that relationship and no other.
#[track_caller]
fn one<T: Component + Processor>(properties: Pairs, content: impl AsRef<[u8]>, attributes: Pairs, to: &str) -> Output {
    Runner::processor::<T>(properties).enqueue(content, attributes).run().assert_routed(&[(to, 1)]).file(to, 0)
}

/// Checks that the FlowFile stays queued, and that a bulletin says why.
#[track_caller]
fn held<T: Component + Processor>(properties: Pairs, content: impl AsRef<[u8]>, attributes: Pairs, cause: &str) {
    let mut runner = Runner::processor::<T>(properties);
    runner.enqueue(content, attributes).run().assert_routed(&[]);
    assert_eq!(runner.queued(), 1);
    assert!(runner.bulletins().concat().contains(cause), "{:?}", runner.bulletins());
}

#[track_caller]
fn refused<T: Component + Processor>(properties: Pairs, cause: &str) {
    let problems = Setup::new(Entry::processor::<T>(), properties).problems();
    assert!(problems.concat().contains(cause), "{problems:?}");
}

/// The attributes whose names start with the prefix, as `name=value` between spaces.
fn listed(file: &Output, prefix: &str) -> String {
    let own = file.attributes.iter().filter(|(name, _)| name.starts_with(prefix));
    own.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

fn file_with(bytes: impl AsRef<[u8]>) -> (tempfile::NamedTempFile, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let path = file.path().to_str().unwrap().to_owned();
    (file, path)
}
