//! What MergeContent makes of a bin.

use crate::{prose, tool};
use penstock_api::{Entry, Output, Runner, Setup};
use penstock_content::MergeContent;
use std::time::Duration;

pub type File<'a> = (&'a [u8], &'a [(&'a str, &'a str)]);

pub fn merge(properties: &[(&str, &str)], files: &[File]) -> Runner {
    let mut runner = Runner::driver::<MergeContent>(properties);
    files.iter().for_each(|(content, attributes)| _ = runner.enqueue(content, attributes));
    runner.advance(Duration::from_secs(1));
    runner
}

fn merged(properties: &[(&str, &str)], files: &[File]) -> Output {
    merge(properties, files).file("merged", 0)
}

const PAIR: [File; 2] = [
    (b"a", &[("same", "1"), ("differs", "a"), ("mime.type", "text/plain"), ("filename", "a"), ("path", "./x/")]),
    (b"b", &[("same", "1"), ("differs", "b"), ("mime.type", "text/plain"), ("filename", "../b"), ("own", "2")]),
];

#[test]
fn keeps_common_or_unique_attributes() {
    let names = ["same", "differs", "own", "mime.type"];
    let common = merged(&[], &PAIR);
    assert_eq!(names.map(|name| common.get(name)), [Some("1"), None, None, Some("text/plain")]);
    let unique = merged(&[("Attribute Strategy", "Keep All Unique Attributes")], &PAIR);
    assert_eq!(names.map(|name| unique.get(name)), [Some("1"), None, Some("2"), Some("text/plain")]);
    assert_eq!(merged(&[], &[PAIR[0], (b"", &[])]).get("mime.type"), Some("application/octet-stream"));
}

#[test]
fn delimits_with_text_or_files() {
    let text = [("Delimiter Strategy", "Text"), ("Header", "${differs}["), ("Demarcator File", ","), ("Footer", "]")];
    assert_eq!(merged(&text, &PAIR).text(), "a[a,b]");
    assert_eq!(merged(&text[1..], &PAIR).text(), "ab");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "|").unwrap();
    let by_file = |path| [("Delimiter Strategy", "Filename"), ("Demarcator", path)];
    assert_eq!(merged(&by_file(file.path().to_str().unwrap()), &PAIR).text(), "a|b");
    merge(&by_file("${differs}.missing"), &PAIR).assert_routed(&[("failure", 2)]);
    assert!(Setup::new(Entry::driver::<MergeContent>(), &by_file("missing")).problems()[0].starts_with("Environment"));
}

#[test]
fn writes_tar() {
    let long = "n".repeat(200);
    let third = [("filename", &*long), ("tar.permissions", "750"), ("when", "2020-01-02T03:04:05+0100")];
    let properties = [("Merge Format", "TAR"), ("Keep Path", "true"), ("Tar Modified Time", "${when}")];
    let archive = merged(&properties, &[PAIR[0], PAIR[1], (b"third", &third)]);
    assert!(archive.get("filename").unwrap().ends_with(".tar"));
    let Some(listing) = tool(&["tar", "--utc", "-tvf", "-"], &archive.content) else { return };
    let listing = String::from_utf8(listing).unwrap();
    let lines: Vec<&str> = listing.lines().collect();
    assert!(lines[0].starts_with("-rw-r--r--") && lines[0].ends_with(" x/a") && lines[1].ends_with(" b"), "{listing}");
    assert!(lines[2].starts_with("-rwxr-x---") && lines[2].ends_with(&format!("2020-01-02 02:04 {long}")), "{listing}");
    assert_eq!(tool(&["tar", "-xOf", "-"], &archive.content).unwrap(), b"abthird");
}

#[test]
fn writes_zip_at_each_level_and_leaves_out_repeated_names() {
    let large = prose(200_000);
    let sizes = ["0", "9"].map(|level| {
        let files = [PAIR[0], (&large, &[("filename", "größe")]), PAIR[0]];
        let mut runner = merge(&[("Merge Format", "ZIP"), ("Compression Level", level)], &files);
        let archive = runner.assert_routed(&[("merged", 1), ("original", 3), ("failure", 1)]).file("merged", 0).content;
        assert!(tool(&["unzip", "-p", "FILE"], &archive).is_none_or(|all| all == [b"a", &large[..]].concat()));
        archive.len()
    });
    assert!(sizes[0] > 200_000 && sizes[1] < 60_000, "{sizes:?}");
}

/// A container with one block, whose sync marker is that byte sixteen times.
fn avro(schema: &str, metadata: &[(&str, &str)], blocks: &[u8], sync: u8) -> Vec<u8> {
    let usual = [("avro.codec", "null"), ("avro.schema", schema)];
    let metadata: std::collections::BTreeMap<_, _> = usual.iter().chain(metadata).copied().collect();
    let mut bytes = [&b"Obj\x01"[..], &[2 * metadata.len() as u8]].concat();
    for field in metadata.into_iter().flat_map(|(key, value)| [key, value]) {
        bytes.extend([&[2 * field.len() as u8], field.as_bytes()].concat());
    }
    bytes.extend([&[0][..], &[sync; 16]].concat());
    blocks.iter().for_each(|record| bytes.extend([&[2, 2, *record][..], &[sync; 16]].concat()));
    bytes
}

#[test]
fn joins_avro_blocks_as_the_metadata_allows() {
    let (int, k) = (r#"{"type":"int"}"#, ("k", "1"));
    let inputs = [
        avro(int, &[k], &[10], 1),
        avro(r#"{ "type": "int" }"#, &[k], &[20, 22], 2),
        avro(int, &[k, ("more", "1")], &[30], 3),
        avro(int, &[("k", "2")], &[40], 4),
        avro(r#""long""#, &[k], &[50], 5),
        avro(int, &[k, ("avro.codec", "deflate")], &[60], 6),
    ];
    let files = inputs.each_ref().map(|input| (&input[..], &[][..]));
    for (strategy, expected, left_out) in [
        ("Do Not Merge Uncommon Metadata", avro(int, &[k], &[10, 20, 22], 1), 4),
        ("Keep Only Common Metadata", avro(int, &[k], &[10, 20, 22, 30], 1), 3),
        ("Use First Metadata", avro(int, &[k], &[10, 20, 22, 30, 40], 1), 2),
        ("Ignore Metadata", avro(int, &[], &[10, 20, 22, 30, 40], 1), 2),
    ] {
        let runner = merge(&[("Merge Format", "Avro"), ("Metadata Strategy", strategy)], &files);
        assert_eq!((runner.file("merged", 0).content, runner.files("failure").len()), (expected, left_out));
    }
    let cut = &inputs[1][..inputs[1].len() - 1];
    merge(&[("Merge Format", "Avro")], &[files[0], (cut, &[])]).assert_routed(&[("failure", 2)]);
}
