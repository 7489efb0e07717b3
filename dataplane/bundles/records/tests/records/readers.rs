use crate::*;

const XML: Kind = ("XMLReader", &[("Expect Records as Array", "true")]);

#[test]
fn a_field_that_is_one_quote() {
    for format in ["custom", "rfc-4180", "excel"] {
        let json = json_of(("CSVReader", &[("CSV Format", format)]), "k,v\n1,\"\"\"\"\n2,\"\"\"hi\"\"\"\n");
        assert_eq!(json, r#"[{"k":1,"v":"\""},{"k":2,"v":"\"hi\""}]"#);
    }
    let trimming = [("CSV Format", "rfc-4180"), ("Trim Double Quote", "true")];
    assert_eq!(json_of(("CSVReader", &trimming), "v\n\"\"\"hi\"\"\"\n\"\"\"\""), r#"[{"v":"hi"},{"v":"\""}]"#);
}

#[test]
fn a_short_row_has_nulls() {
    assert_eq!(json_of(CSV, "x,y,z\n1,2\n3,4,5\n"), r#"[{"x":1,"y":2,"z":null},{"x":3,"y":4,"z":5}]"#);
}

#[test]
fn a_line_of_spaces_is_empty() {
    assert_eq!(json_of(CSV, "x,y\n  \n1,2\n\t"), r#"[{"x":1,"y":2}]"#);
}

#[test]
fn a_later_shape_loses_no_field() {
    let by_schema = ("JsonRecordSetWriter", &[("Serialized JSON Input Handling", "DISABLED")][..]);
    let content = r#"[{"p":{"a":1}},{"p":{"a":2,"b":3}}]"#;
    assert_eq!(json_of(JSON, content), content);
    assert_eq!(convert(JSON, by_schema, content).unwrap(), br#"[{"p":{"a":1,"b":null}},{"p":{"a":2,"b":3}}]"#);
}

#[test]
fn an_error_names_its_line_and_its_cause() {
    let typed = given(r#"{"type":"record","name":"r","fields":[{"name":"a","type":"int"}]}"#);
    let far = |start: &str, line: &str, end: &str| format!("{start}{}{end}", line.repeat(40_000));
    for (reader, content, message) in [
        (("CSVReader", &typed[..]), far("", "1\r\n", "x\n"), "line 40001: `a`: `x` is not of the type int"),
        (CSV, far("a\n", "\"\n\"\n", "\"x"), "line 80002: a quote is not closed"),
        (CSV, "a,b\r1,2\r1,2,3".into(), "line 3: the row has 3 values, and the header 2"),
        (CSV, "Title,,\na,b,c\n".into(), "line 2: several columns have no name"),
        (JSON, far("", "{}\n", "{\"a\" 1}"), "line 40001: JSON needs `:`"),
        (JSON, "[{},\n{}".into(), "line 2: the JSON ends in the middle"),
        (XML, far("<all>", "<r/>\n", "<r></q></all>"), "line 40001: the XML is not well-formed"),
        (("SyslogReader", &[]), "<1>- h x\n\nno".into(), "line 3: `no` is not a syslog message"),
    ] {
        let error = convert(reader, TO_JSON, content).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let many = |part: fn(usize) -> String| String::from_iter((0..10_000).map(part));
    let sparse_json = format!("{{\"l\":[{{{}\"z\":1}}{}]}}", many(|n| format!("\"f{n}\":1,")), ",{}".repeat(1000));
    let sparse_xml = format!("<a><r><l {}/>{}</r></a>", many(|n| format!("f{n}='1' ")), "<l z='1'/>".repeat(1000));
    for (reader, content, message) in [
        (JSON, sparse_json, "more than 8000000 values"),
        (XML, sparse_xml, "more than 8000000 values"),
        (JSON, "[".repeat(100_000), "nests more than 127"),
        (JSON, "{\"a\":".repeat(100_000), "nests more than 127"),
        (XML, "<a>".repeat(100_000), "nests more than 63"),
        (CSV, ",".repeat(200_000), "more than 100000 values"),
        (CSV, format!("a\n\"{}", "x".repeat(65 << 20)), "line 2: a record is longer than 64 MB"),
    ] {
        let error = convert(reader, TO_JSON, content).unwrap_err();
        assert!(error.contains(message), "{error:.300}");
    }
}

/// With tiny pieces of content, the ends of the pieces fall in every kind of token.
#[test]
fn every_format_gives_back_what_was_written() {
    let mut random = fastrand::Rng::with_seed(7);
    let alphabet = ['a', ' ', ',', '"', '\\', '\n', '\r', '<', '&', 'é', '😀', ']', '}', '\u{feff}'];
    let mut record = |n: i64| {
        let text: String = (0..random.usize(..40)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
        serde_json::json!({ "n": n * 1_000_003, "s": format!("x{text}x"), "d": -0.25 - n as f64, "b": n % 3 == 0 })
    };
    let records = serde_json::Value::from_iter((0..3000).map(&mut record)).to_string();
    for (writer, reader) in [
        (("JsonRecordSetWriter", &[("Pretty Print JSON", "true")][..]), JSON),
        (("CSVRecordSetWriter", &[]), CSV),
        (
            ("CSVRecordSetWriter", &[("Character Set", "UTF-16"), ("Escape Character", "")]),
            ("CSVReader", &[("Escape Character", "")]),
        ),
        (("CSVRecordSetWriter", &[("CSV Format", "mysql")]), ("CSVReader", &[("CSV Format", "mysql")])),
        (
            (
                "XMLRecordSetWriter",
                &[("Name of Root Tag", "a"), ("Name of Record Tag", "r"), ("Character Set", "ISO-8859-1")],
            ),
            XML,
        ),
        (("AvroRecordSetWriter", &[]), ("AvroReader", &[])),
    ] {
        let written = convert(JSON, writer, &records).unwrap();
        let read = outcome(setup(("ConvertRecord", &[]), reader, TO_JSON, &[]).tiny().start().enqueue(written, &[]));
        assert!(read.unwrap() == records.as_bytes(), "{writer:?}");
    }
}

#[test]
fn no_damage_makes_a_reader_panic() {
    let sample = r#"[{"a":1,"b":["é\u00e9",2.5],"c":{"d":null}},{"a":"x,y"}]"#;
    let mut random = fastrand::Rng::with_seed(3);
    for (writer, reader) in [
        (TO_JSON, ("JsonTreeReader", &[("Parsing Strategy", "LENIENT")][..])),
        (("CSVRecordSetWriter", &[]), CSV),
        (("XMLRecordSetWriter", &[("Name of Root Tag", "a"), ("Name of Record Tag", "r")]), XML),
        (("AvroRecordSetWriter", &[]), ("AvroReader", &[])),
    ] {
        let whole = convert(JSON, writer, sample).unwrap();
        let mut runner = setup(("ConvertRecord", &[]), reader, ("AvroRecordSetWriter", &[]), &[]).start();
        for _ in 0..500 {
            let mut damaged = whole.clone();
            damaged[random.usize(..whole.len())] =
                if random.bool() { random.u8(..) } else { whole[random.usize(..whole.len())] };
            runner.enqueue(&damaged[..if random.bool() { whole.len() } else { random.usize(..whole.len()) }], &[]);
        }
        let counts = [runner.run().files("success").len(), runner.files("failure").len()];
        assert!(counts[0] + counts[1] == 500 && !counts.contains(&0), "{reader:?}: {counts:?}");
    }
}

#[test]
fn lenient_json_and_timestamps_in_seconds() {
    let reader = ("JsonTreeReader", &[("Parsing Strategy", "LENIENT"), ("Timestamp Format", "yyyy-MM-dd HH:mmX")][..]);
    let writer = ("JsonRecordSetWriter", &[("Timestamp Representation", "EPOCH_SECONDS")][..]);
    assert_eq!(
        convert(reader, writer, "{a: +1, 't': '1970-01-01 00:01Z',} # end").unwrap(),
        br#"[{"a":1,"t":60.000}]"#
    );
}

#[test]
fn a_registry_gives_schemas_by_name() {
    let schema = r#"{"type":"record","name":"r","fields":[{"name":"a b","type":"string"}]}"#;
    let reader =
        ("CSVReader", &[("Schema Access Strategy", "schema-name"), ("Schema Registry", "AvroSchemaRegistry")][..]);
    let writer = ("JsonRecordSetWriter", &[("Schema Write Strategy", "schema-name")][..]);
    let with = |validates| {
        let registry = [("avro-reg-validated-field-names", validates), ("people", schema)];
        setup(("ConvertRecord", &[]), reader, writer, &[("AvroSchemaRegistry", &registry)])
    };
    assert!(with("true").problems()[0].contains("`a b`"));
    let mut runner = with("false").start();
    assert_eq!(outcome(runner.enqueue("1", &[("schema.name", "people")])).unwrap(), br#"[{"a b":"1"}]"#);
    assert!(outcome(runner.enqueue("1", &[("schema.name", "peple")])).unwrap_err().contains("`people`"));
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    for (name, value) in
        [("Schema Access Strategy", "confluent-encoded"), ("Schema Write Strategy", "hwx-content-encoded-schema")]
    {
        let problems = Setup::new(entry("AvroRecordSetWriter"), &[(name, value)]).problems();
        assert!(problems[0].starts_with("Unsupported") && problems[0].contains(name), "{problems:?}");
    }
    assert!(Setup::new(entry("CSVReader"), &[("Value Separator", "\"")]).problems()[0].contains("must differ"));
}
