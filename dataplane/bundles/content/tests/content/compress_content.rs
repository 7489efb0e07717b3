use crate::{prose, tool};
use penstock_api::{Entry, Output, Runner, Setup};
use penstock_content::CompressContent;

const FORMATS: [&str; 9] =
    ["gzip", "deflate", "bzip2", "xz-lzma2", "lzma", "snappy", "snappy framed", "lz4-framed", "zstd"];

fn start(mode: &str, format: &str, more: &[(&str, &str)]) -> Runner {
    Runner::processor::<CompressContent>(&[&[("Mode", mode), ("Compression Format", format)], more].concat())
}

fn apply(mode: &str, format: &str, more: &[(&str, &str)], content: &[u8]) -> Output {
    start(mode, format, more).enqueue(content, &[("filename", "a")]).run().file("success", 0)
}

#[test]
fn every_format_restores_content_of_any_size_and_its_name() {
    let inputs = [vec![], prose(100), prose(600_000)];
    for format in FORMATS.into_iter().chain(["brotli"]) {
        let [mut there, mut back] =
            ["compress", "decompress"].map(|mode| start(mode, format, &[("Update Filename", "true")]));
        for input in &inputs {
            let packed = there.clear().enqueue(input, &[("filename", "a")]).run().file("success", 0);
            let attributes = ["filename", "mime.type"].map(|name| (name, packed.get(name).unwrap()));
            assert!(attributes[0].1.starts_with("a.") && packed.content.len() < input.len() / 2 + 200, "{format}");
            let restored = back.clear().enqueue(&packed.content, &attributes).run().file("success", 0);
            assert!(restored.content == *input, "{format}");
            assert_eq!((restored.get("filename"), restored.get("mime.type")), (Some("a"), None));
        }
    }
}

#[test]
fn other_programs_agree_and_their_streams_may_follow_each_other() {
    let text = prose(50_000);
    let programs = [("gzip", "gzip"), ("bzip2", "bzip2"), ("xz-lzma2", "xz"), ("lzma", "lzma"), ("lz4-framed", "lz4")];
    for (format, program) in programs.into_iter().chain([("zstd", "zstd")]) {
        let Some(theirs) = tool(&[program, "-c"], &text) else { continue };
        let copies = if format == "lzma" { 1 } else { 2 };
        assert!(apply("decompress", format, &[], &theirs.repeat(copies)).content == text.repeat(copies), "{format}");
        assert!(tool(&[program, "-dc"], &apply("compress", format, &[], &text).content).unwrap() == text, "{format}");
    }
}

#[test]
fn cut_or_foreign_data_fails_untouched() {
    for format in FORMATS.into_iter().chain(["brotli"]) {
        let whole = apply("compress", format, &[], &prose(5000)).content;
        let bad = [&whole[..whole.len() / 2], &whole[..whole.len() - 8], b"plain text that is not compressed", b""];
        let mut runner = start("decompress", format, &[]);
        bad.iter().for_each(|input| _ = runner.enqueue(input, &[]));
        let failed: Vec<_> = runner.run().files("failure").into_iter().map(|file| file.content).collect();
        assert!(failed == bad, "{format}: {} failed", failed.len());
    }
}

#[test]
fn a_level_changes_the_size_and_gzip_is_one_member() {
    let text = prose(300_000);
    let [stored, best] =
        ["0", "9"].map(|level| apply("compress", "gzip", &[("Compression Level", level)], &text).content);
    assert!(stored.len() > text.len() && best.len() < text.len() / 3);
    assert_eq!(best[best.len() - 4..], 300_000u32.to_le_bytes());
    assert!(apply("decompress", "gzip", &[], &stored).content == text);
}

#[test]
fn the_mime_type_can_choose_the_format() {
    let packed = apply("compress", "xz-lzma2", &[], b"text");
    let mut runner = Runner::processor::<CompressContent>(&[("Mode", "decompress")]);
    runner.enqueue(&packed.content, &[("mime.type", packed.get("mime.type").unwrap())]);
    runner.enqueue("as it is", &[("mime.type", "text/plain")]).enqueue("no type", &[]).run();
    assert_eq!([runner.texts("success"), runner.texts("failure")], [vec!["text", "as it is"], vec!["no type"]]);
}

#[test]
fn expansion_is_limited() {
    let bomb = zstd::encode_all(&vec![0; 65 << 20][..], 1).unwrap();
    let mut runner = start("decompress", "zstd", &[]);
    runner.enqueue(&bomb, &[]).run().assert_routed(&[("failure", 1)]);
    assert!(runner.bulletins()[0].contains("Maximum Expansion Ratio"));
    assert_eq!(apply("decompress", "zstd", &[("Maximum Expansion Ratio", "1000000")], &bomb).content.len(), 65 << 20);
}

#[test]
fn writes_and_reads_the_snappy_of_java() {
    assert_eq!(apply("compress", "snappy-hadoop", &[], b"hi").content, b"\0\0\0\x02\0\0\0\x04\x02\x04hi");
    let stream = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01\0\0\0\x04\x02\x04hi";
    assert_eq!(apply("compress", "snappy", &[], b"hi").content, stream);
    assert_eq!(apply("decompress", "snappy", &[], &stream.repeat(2)).text(), "hihi");
    assert_eq!(apply("decompress", "snappy", &[], b"\x02\x04hi").text(), "hi");
    let reading = [("Mode", "decompress"), ("Compression Format", "snappy-hadoop")];
    assert_eq!(Setup::new(Entry::processor::<CompressContent>(), &reading).problems().len(), 1);
}

#[test]
fn wraps_content_in_tar_as_minifi_does() {
    let properties = [("Encapsulate in TAR", "true"), ("Update Filename", "true")];
    let packed = apply("compress", "gzip", &properties, b"text");
    assert_eq!(packed.get("filename"), Some("a.tar.gz"));
    assert!(tool(&["tar", "-xzOf", "-", "a"], &packed.content).is_none_or(|text| text == b"text"));
    let mut runner = start("decompress", "gzip", &properties);
    let restored = runner.enqueue(&packed.content, &[("filename", "a.tar.gz")]).run().file("success", 0);
    assert_eq!((&*restored.text(), restored.get("filename")), ("text", Some("a")));
}
