use crate::*;

const AVRO: Kind = ("AvroReader", &[]);
const RECORDS: &str = r#"[{"a":1,"b":"x"},{"a":2,"b":"y"},{"a":3,"b":"z"}]"#;

fn container(codec: &str) -> Vec<u8> {
    convert(JSON, ("AvroRecordSetWriter", &[("Compression Format", codec)]), RECORDS).unwrap()
}

#[test]
fn each_codec_is_read_back_and_a_cut_container_fails() {
    for codec in ["NONE", "DEFLATE", "SNAPPY", "BZIP2", "LZO"] {
        let bytes = container(codec);
        assert_eq!(json_of(AVRO, &bytes), RECORDS);
        assert_eq!(String::from_utf8_lossy(&bytes).contains("codec\x08null"), codec == "NONE");
        assert!(
            convert(AVRO, TO_JSON, &bytes[..bytes.len() - 1]).unwrap_err().starts_with("record 1: the Avro is damaged")
        );
    }
}

#[test]
fn a_container_is_converted_to_a_given_schema() {
    let schema =
        r#"{"type":"record","name":"r","fields":[{"name":"a","type":"string"},{"name":"c","type":"int","default":9}]}"#;
    assert!(json_of(("AvroReader", &given(schema)), container("NONE")).starts_with(r#"[{"a":"1","c":9},"#));
}

#[test]
fn a_few_bytes_cannot_claim_endless_records() {
    let empty = convert(JSON, ("AvroRecordSetWriter", &[]), "[]").unwrap();
    let block = [&[0xfe, 0xff, 0xff, 0xff, 0x7f, 0][..], &empty[empty.len() - 16..]].concat();
    assert!(convert(AVRO, TO_JSON, [empty, block].concat()).unwrap_err().contains("claims more records"));
}

#[test]
fn splits_are_containers_or_bare_records() {
    let mut runner = Setup::new(entry("SplitAvro"), &[("Output Size", "2")]).start();
    runner.enqueue(container("DEFLATE"), &[]).enqueue("x", &[]).run();
    let splits = runner.assert_routed(&[("split", 2), ("original", 1), ("failure", 1)]).files("split");
    assert_eq!(json_of(AVRO, &splits[1].content), r#"[{"a":3,"b":"z"}]"#);
    assert_eq!([splits[1].get("fragment.index"), splits[1].get("fragment.count")], [Some("1"), Some("2")]);

    let mut runner = Setup::new(entry("SplitAvro"), &[("Output Strategy", "Bare Record")]).start();
    let bare = runner.enqueue(container("SNAPPY"), &[]).run().file("split", 2);
    assert_eq!(json_of(("AvroReader", &given(&bare.attributes["avro.schema"])), &bare.content), r#"[{"a":3,"b":"z"}]"#);
    let mut runner =
        Setup::new(entry("SplitAvro"), &[("Output Strategy", "Bare Record"), ("Transfer Metadata", "false")]).start();
    assert_eq!(runner.enqueue(container("NONE"), &[]).run().file("split", 0).get("avro.schema"), None);
}

#[test]
fn the_old_conversion_to_json() {
    let run = |properties: Pairs, content: &[u8]| {
        Setup::new(entry("ConvertAvroToJSON"), properties).start().enqueue(content, &[]).run().file("success", 0).text()
    };
    assert_eq!(run(&[], &container("NONE")), r#"[{"a": 1, "b": "x"},{"a": 2, "b": "y"},{"a": 3, "b": "z"}]"#);
    assert_eq!(run(&[("JSON container options", "none")], &container("NONE")).lines().count(), 3);
    let schema = ("Avro schema", r#"{"type":"record","name":"r","fields":[{"name":"a","type":"int"}]}"#);
    assert_eq!(run(&[schema], &[2]), r#"{"a": 1}"#);
    assert_eq!(run(&[schema, ("Wrap Single Record", "true")], &[]), "[{}]");
}
