//! UnpackContent, and PackageFlowFile, whose packages it reads.

use crate::merge_formats::{File, merge};
use crate::prose;
use penstock_api::{Entry, Runner, Setup};
use penstock_content::{PackageFlowFile, UnpackContent};
use std::io::{Cursor, Write};
use zip::write::SimpleFileOptions;

fn unpack(format: &str, more: &[(&str, &str)], content: &[u8]) -> Runner {
    let mut runner = Runner::processor::<UnpackContent>(&[&[("Packaging Format", format)], more].concat());
    runner.enqueue(content, &[("filename", "all.zip")]).run();
    runner
}

fn paths(runner: &Runner) -> Vec<String> {
    runner
        .files("success")
        .iter()
        .map(|file| format!("{} {}", file.attributes["path"], file.attributes["filename"]))
        .collect()
}

fn zip_of(entries: &[(&str, &[u8])], options: zip::write::FileOptions<'_, '_, ()>) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(vec![]));
    for (name, content) in entries {
        writer.start_file(name, options).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// The names go in as they are.
fn tar_of(names: &[&str]) -> Vec<u8> {
    let mut builder = tar::Builder::new(vec![]);
    for name in names {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(4);
        header.set_mode(0o640);
        header.set_mtime(1_600_000_000);
        header.set_username("ann").unwrap();
        header.set_cksum();
        builder.append(&header, &b"text"[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

#[test]
fn unpacks_what_merging_packs_and_refuses_it_cut_short() {
    let large = prose(700_000);
    let files: [File; 3] =
        [(b"", &[("filename", "a")]), (&large, &[("filename", "b"), ("own", "<&\n\">")]), (b"c", &[("filename", "é")])];
    for format in ["TAR", "ZIP", "FlowFile Stream, v3", "FlowFile Stream, v2", "FlowFile Tar, v1"] {
        let packed = merge(&[("Merge Format", format)], &files).file("merged", 0);
        let attributes = [("mime.type", packed.get("mime.type").unwrap()), ("filename", "all.tar")];
        let mut runner = Runner::processor::<UnpackContent>(&[]);
        runner.enqueue(&packed.content, &attributes).enqueue(&packed.content[..packed.content.len() / 2], &attributes);
        runner.run().assert_routed(&[("success", 3), ("original", 1), ("failure", 1)]);
        for (file, (content, attributes)) in runner.files("success").iter().zip(files) {
            assert!(file.content == content && file.get("filename") == Some(attributes[0].1), "{format}");
        }
        let second = runner.file("success", 1);
        let names = ["fragment.index", "fragment.count", "segment.original.filename", "mime.type"];
        assert_eq!(names.map(|name| second.get(name).unwrap()), ["2", "3", "all", "application/octet-stream"]);
        assert_eq!(second.get("own"), format.starts_with("FlowFile").then_some("<&\n\">"));
    }
}

#[test]
fn other_types_pass_and_a_missing_one_fails() {
    let mut runner = Runner::processor::<UnpackContent>(&[]);
    runner
        .enqueue("", &[("mime.type", "text/plain")])
        .enqueue("", &[])
        .enqueue("", &[("mime.type", "application/x-tar")]);
    runner.run().assert_routed(&[("success", 1), ("failure", 2)]);
}

#[test]
fn describes_and_filters_entries() {
    let runner = unpack("tar", &[("File Filter", r"\.csv")], &tar_of(&["a.csv", "b.txt", "./x/y/c.csv", "d.csv/"]));
    assert_eq!(paths(&runner), ["/ a.csv", "./x/y/ c.csv"]);
    let file = runner.file("success", 0);
    assert_eq!(
        ["file.permissions", "file.owner", "file.size"].map(|name| file.get(name).unwrap()),
        ["rw-r-----", "ann", "4"]
    );
    assert!(file.get("file.lastModifiedTime").unwrap().starts_with("2020-09-1"));
}

#[test]
fn no_name_leaves_its_directory() {
    let names = ["../../a", "/etc/b", r"x\..\..\c", "x/../y/d"];
    assert_eq!(paths(&unpack("tar", &[], &tar_of(&names))), ["/ a", "etc/ b", "/ c", "y/ d"]);
    let archive = zip_of(&names.map(|name| (name, &b""[..])), SimpleFileOptions::default());
    assert_eq!(paths(&unpack("zip", &[], &archive)), ["/ a", "etc b", "/ c", "y d"]);
    let package =
        merge(&[("Merge Format", "FlowFile Stream, v3")], &[(b"", &[("path", "../x"), ("filename", "../a")])]);
    assert_eq!(paths(&unpack("flowfile-stream-v3", &[], &package.file("merged", 0).content)), ["x/ a"]);
}

#[test]
fn decrypts_with_the_right_password() {
    let archive =
        zip_of(&[("a", b"text")], SimpleFileOptions::default().with_aes_encryption(zip::AesMode::Aes256, "key"));
    let file = unpack("zip", &[("Password", "key")], &archive).file("success", 0);
    assert_eq!((&*file.text(), file.get("file.encryptionMethod")), ("text", Some("AES")));
    unpack("zip", &[("Password", "other")], &archive).assert_routed(&[("failure", 1)]);
    unpack("zip", &[], &archive).assert_routed(&[("failure", 1)]);
}

#[test]
fn reads_names_in_another_character_set() {
    let mut archive = zip_of(&[("caf?", b"")], SimpleFileOptions::default());
    let places: Vec<usize> = memchr::memmem::find_iter(&archive, b"caf?").collect();
    places.into_iter().for_each(|place| archive[place + 3] = 0xe9);
    for (charset, name) in [("ISO-8859-1", "/ café"), ("IBM437", "/ cafΘ")] {
        assert_eq!(paths(&unpack("zip", &[("Filename Character Set", charset)], &archive)), [name]);
    }
}

#[test]
fn expansion_and_headers_are_limited() {
    let zeros = vec![0; 33 << 20];
    let options = SimpleFileOptions::default().compression_level(Some(1));
    let mut runner =
        unpack("zip", &[("Maximum Expansion Ratio", "10")], &zip_of(&[("a", &zeros), ("b", &zeros)], options));
    assert!(runner.assert_routed(&[("failure", 1)]).bulletins()[0].contains("Maximum Expansion Ratio"));
    let (mut builder, mut header) = (tar::Builder::new(vec![]), tar::Header::new_gnu());
    header.set_size(0);
    builder.append_data(&mut header, "n".repeat(2 << 20), &b""[..]).unwrap();
    assert!(unpack("tar", &[], &builder.into_inner().unwrap()).bulletins()[0].contains("1 MB"));
}

#[test]
fn packages_by_count_and_size_and_fragments_keep_their_attributes() {
    let mut runner =
        Runner::driver::<PackageFlowFile>(&[("Maximum Batch Size", "3"), ("Maximum Batch Content Size", "5 B")]);
    for content in ["a", "b", "c", "dd", "toolarge", "e"] {
        runner.enqueue(content, &[("fragment.identifier", "id"), ("fragment.index", content)]);
    }
    runner.run().assert_routed(&[("success", 4), ("original", 6)]);
    let first = runner.file("success", 0);
    assert_eq!(first.get("mime.type"), Some("application/flowfile-v3"));
    let unpacked = unpack("flowfile-stream-v3", &[], &first.content);
    assert_eq!(unpacked.texts("success"), ["a", "b", "c"]);
    assert_eq!(unpacked.file("success", 2).get("fragment.index"), Some("c"));
    assert_eq!(unpacked.file("original", 0).get("fragment.identifier"), Some("id"));
    assert_eq!(Setup::new(Entry::driver::<PackageFlowFile>(), &[("max-batch-size", "0")]).problems().len(), 1);
}
