//! The properties that many services share have their effect in each of them.

use crate::*;

const SCHEMA: &str =
    r#"{"type":"record","name":"r","fields":[{"name":"a","type":"string"},{"name":"z","type":"int","default":9}]}"#;
const BY_NAME: Pairs =
    &[("Schema Access Strategy", "schema-name"), ("Schema Registry", "AvroSchemaRegistry"), ("Schema Name", "s")];
const SERVICES: &[Kind] =
    &[("AvroSchemaRegistry", &[("s", SCHEMA)]), ("VolatileSchemaCache", &[("Maximum Cache Size", "1")])];
const XML_TAGS: Pairs = &[("Name of Record Tag", "r"), ("Omit XML Declaration", "true")];
const TIMES: Pairs =
    &[("Date Format", "dd.MM.yyyy"), ("Time Format", "HH'h'mm"), ("Timestamp Format", "yyyy/MM/dd HH:mm")];

fn runner(reader: Kind, writer: Kind) -> Runner {
    setup(("ConvertRecord", &[]), reader, writer, SERVICES).start()
}

fn text(reader: Kind, writer: Kind, content: impl AsRef<[u8]>) -> String {
    outcome(runner(reader, writer).enqueue(content, &[]))
        .map_or_else(|error| error, |bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn each_reader_takes_a_schema_by_name_or_as_text() {
    let writer: Kind = ("JsonRecordSetWriter", &[("Serialized JSON Input Handling", "DISABLED")]);
    for (name, own, content) in [
        ("CSVReader", &[][..], "1"),
        ("JsonTreeReader", &[], r#"{"a":1,"n":null}"#),
        ("JsonPathReader", &[("a", "$.b")], r#"{"b":1}"#),
        ("XMLReader", &[], "<r><a>1</a></r>"),
        ("GrokReader", &[("Grok Expressions", "%{DIGIT:a}"), ("Grok Patterns", "DIGIT [0-9]")], "1"),
        ("AvroReader", &[], "\x021\x12"),
    ] {
        for schema in [BY_NAME, &given(SCHEMA)] {
            assert_eq!(text((name, &[own, schema].concat()), writer, content), r#"[{"a":"1","z":9}]"#, "{name}");
        }
    }
}

#[test]
fn xml_refers_to_what_its_character_set_lacks() {
    let writer = [XML_TAGS, &[("Character Set", "US-ASCII")]].concat();
    assert_eq!(text(JSON, ("XMLRecordSetWriter", &writer), r#"{"a":"é"}"#).trim(), "<r><a>&#xe9;</a></r>");
}

#[test]
fn validation_takes_a_schema_by_name() {
    let mut runner = setup(("ValidateRecord", BY_NAME), JSON, TO_JSON, SERVICES).start();
    runner.enqueue(r#"[{"a":"x"},{"b":1}]"#, &[]).run().assert_routed(&[("valid", 1), ("invalid", 1)]);
}

#[test]
fn each_writer_takes_a_schema_and_passes_it_on() {
    let labels = [("Schema Write Strategy", "full-schema-attribute"), ("Schema Cache", "VolatileSchemaCache")];
    for (name, own, expected) in [
        ("CSVRecordSetWriter", &[][..], "a,z\n1,9\n"),
        ("JsonRecordSetWriter", &[], r#"[{"a":"1","z":9}]"#),
        ("XMLRecordSetWriter", XML_TAGS, "<r><a>1</a><z>9</z></r>"),
        ("AvroRecordSetWriter", &[], "\x021\x12"),
    ] {
        for schema in [BY_NAME, &given(SCHEMA)] {
            let file = runner(JSON, (name, &[own, schema, &labels].concat()))
                .enqueue(r#"{"a":1}"#, &[])
                .run()
                .file("success", 0);
            assert_eq!((&*file.text(), file.get("avro.schema")), (expected, Some(SCHEMA)));
            assert!(file.get("schema.cache.identifier").is_some());
        }
    }
}

#[test]
fn a_cached_schema_spares_the_inference_until_it_is_pushed_out() {
    let writer = ("CSVRecordSetWriter", &[("Schema Cache", "VolatileSchemaCache")][..]);
    for (name, [both, one]) in
        [("JsonTreeReader", [r#"{"a":1,"b":2}"#, r#"{"b":3}"#]), ("XMLReader", ["<r a='1' b='2'/>", "<r b='3'/>"])]
    {
        let mut runner = runner((name, &[("Schema Inference Cache", "VolatileSchemaCache")]), writer);
        let first = runner.enqueue(both, &[]).run().file("success", 0);
        let named = [("schema.cache.identifier", first.get("schema.cache.identifier").unwrap())];
        runner.clear().enqueue(one, &named).enqueue(one, &[]).enqueue(one, &named).run();
        assert_eq!(runner.texts("success"), ["a,b\n,3\n", "b\n3\n", "b\n3\n"]);
    }
}

#[test]
fn dates_and_times_go_by_their_formats() {
    let json = r#"[{"d":"04.03.2020","t":"01h02","s":"2020/03/04 01:02"}]"#;
    let (csv, xml) =
        ("d,t,s\n04.03.2020,01h02,2020/03/04 01:02\n", "<r><d>04.03.2020</d><t>01h02</t><s>2020/03/04 01:02</s></r>");
    let iso = (
        "CSVRecordSetWriter",
        &[("Date Format", "yyyy-MM-dd"), ("Time Format", "HH:mm"), ("Timestamp Format", "MMM HH")][..],
    );
    for (name, own, content) in [
        ("CSVReader", &[][..], csv),
        ("JsonTreeReader", &[], json),
        ("JsonPathReader", &[("d", "$.d"), ("t", "$.t"), ("s", "$.s")], json),
        ("XMLReader", &[], xml),
    ] {
        assert_eq!(text((name, &[own, TIMES].concat()), iso, content), "d,t,s\n2020-03-04,01:02,Mar 01\n", "{name}");
    }
    for (name, own, expected) in [("JsonRecordSetWriter", &[][..], json), ("XMLRecordSetWriter", XML_TAGS, xml)] {
        assert_eq!(text(("CSVReader", TIMES), (name, &[own, TIMES].concat()), csv), expected);
    }
}

#[test]
fn the_rarer_properties() {
    let path = |more: (&'static str, &'static str)| vec![("a", "$.a"), more];
    for (reader, content, expected) in [
        (("JsonPathReader", &*path(("Allow Comments", "true"))), &br#"/**/{"a":1}"#[..], r#"[{"a":1}]"#),
        (("JsonPathReader", &path(("Parsing Strategy", "LENIENT"))), b"{a:1}", r#"[{"a":1}]"#),
        (("JsonPathReader", &path(("Max String Length", "1 B"))), br#"{"a":"xy"}"#, "`Max String Length`"),
        (("XMLReader", &[("Attribute Prefix", "@")]), b"<r a='1'><a>2</a></r>", r#"[{"@a":1,"a":2}]"#),
        (("SyslogReader", &[("Character Set", "ISO-8859-1")]), b"<1>- h \xe9", r#""body":"é""#),
        (
            ("Syslog5424Reader", &[("Character Set", "ISO-8859-1"), ("Raw Message", "true")]),
            b"<1>1 - - - - - - \xe9",
            "- é\"}]",
        ),
    ] {
        let found = text(reader, TO_JSON, content);
        assert!(found.contains(expected), "{found}");
    }
    for (writer, expected) in [
        (("FreeFormTextRecordSetWriter", &[("Text", "${a}"), ("Character Set", "US-ASCII")][..]), ";?\n"),
        (("CSVRecordSetWriter", &[("Comment Marker", ";")]), "a\n\";é\"\n"),
    ] {
        assert_eq!(text(JSON, writer, r#"{"a":";é"}"#), expected);
    }
    let level = |level| {
        let writer = ("JsonRecordSetWriter", &[("Compression Format", "gzip"), ("Compression Level", level)][..]);
        convert(JSON, writer, "{}".repeat(1000)).unwrap().len()
    };
    assert!(level("0") > 3000);
}

#[test]
fn the_common_conversions_allocate_nothing_for_a_record() {
    let csv = |rows| format!("n,s,d,b\n{}", "12345678901,\"some, \"\"text\"\"\",-2.5,true\n".repeat(rows));
    let writers = [TO_JSON, ("CSVRecordSetWriter", &[]), ("AvroRecordSetWriter", &[])];
    for (writer, reader) in writers.into_iter().zip([JSON, CSV, ("AvroReader", &[])]) {
        let content = convert(CSV, writer, csv(20_000)).unwrap();
        for writer in writers {
            let mut runner = runner(reader, writer);
            runner.enqueue(&content, &[]);
            let allocations = allocation_counter::measure(|| _ = runner.run()).count_total;
            assert_eq!(runner.file("success", 0).get("record.count"), Some("20000"));
            assert!(allocations < 10_000, "{} to {}: {allocations}", reader.0, writer.0);
        }
    }
}
