use crate::*;
use penstock_api::Event;
use std::time::Duration;

#[test]
fn jolt_makes_any_number_of_records_and_loses_no_field() {
    let spec = r#"{"rows": {"*": "[&]"}}"#;
    let jolt = [("jolt-record-transform", "jolt-transform-shift"), ("jolt-record-spec", spec)];
    let mut runner = setup(("JoltTransformRecord", &jolt), JSON, TO_JSON, &[]).start();
    runner.enqueue(r#"[{"rows":[]},{"x":1}]"#, &[]).enqueue(r#"{"rows":[1]}"#, &[]).run();
    assert_eq!(runner.assert_routed(&[("success", 1), ("original", 1), ("failure", 1)]).texts("success"), ["[]"]);

    let jolt = [("Jolt Specification", r#"[{"operation":"shift","spec":{"v":"@(1,k)"}}]"#)];
    let mut runner = setup(("JoltTransformRecord", &jolt), CSV, TO_JSON, &[]).start();
    assert_eq!(
        runner.enqueue("k,v\na,1\nb,2\n", &[]).run().texts("success"),
        [r#"[{"a":1,"b":null},{"a":null,"b":2}]"#]
    );
}

#[test]
fn partitions_that_outgrow_the_memory_stay_whole_and_in_order() {
    let row = |n: usize| format!("{},{n:01000}\n", n % 3);
    let strings = ("CSVReader", &[("Schema Access Strategy", "csv-header-derived")][..]);
    let mut runner = setup(("PartitionRecord", &[("k", "/k")]), strings, ("CSVRecordSetWriter", &[]), &[]).start();
    runner.enqueue(format!("k,v\n{}", String::from_iter((0..9000).map(row))), &[]).run();
    for (place, group) in runner.assert_routed(&[("success", 3), ("original", 1)]).files("success").iter().enumerate() {
        assert_eq!(group.attributes["k"], place.to_string());
        assert!(group.text() == format!("k,v\n{}", String::from_iter((place..9000).step_by(3).map(row))));
    }
}

#[test]
fn a_bad_record_takes_back_the_splits_before_it() {
    let typed = given(r#"{"type":"record","name":"r","fields":[{"name":"a","type":"int"}]}"#);
    let mut runner =
        setup(("SplitRecord", &[("Records Per Split", "1")]), ("CSVReader", &typed), TO_JSON, &[]).tiny().start();
    runner.enqueue(format!("{}x", "1\n".repeat(500)), &[]).run().assert_routed(&[("failure", 1)]);
    assert!(runner.bulletins()[0].contains("line 501"));
}

#[test]
fn a_merge_gathers_its_records_from_all_shards_and_survives_a_power_cut() {
    let merge = [("Minimum Number of Records", "6"), ("Maximum Number of Records", "6")];
    let mut runner = setup(("MergeRecord", &merge), JSON, TO_JSON, &[]).shards(2).start();
    runner.enqueue(r#"[{"a":1},{"a":1}]"#, &[]).enqueue(r#"[{"a":1},{"a":1},{"a":1}]"#, &[]).enqueue("{", &[]);
    runner.advance(Duration::from_secs(2)).assert_routed(&[("failure", 1)]).restart(2).clear();
    runner.enqueue(r#"{"a":1}"#, &[]).advance(Duration::from_secs(2)).assert_routed(&[("merged", 1), ("original", 3)]);
    assert_eq!(runner.file("merged", 0).get("record.count"), Some("6"));
    assert!(runner.events().iter().any(|event| event.0 == Event::Join));
}

#[test]
fn a_merge_keeps_to_its_sizes_and_its_number_of_bins() {
    let merge = [("Minimum Bin Size", "14 B"), ("Maximum Bin Size", "14 B"), ("Maximum Number of Bins", "1")];
    let mut runner = setup(("MergeRecord", &merge), JSON, TO_JSON, &[]).start();
    for content in [r#"{"a":1}"#, r#"{"a":2}"#, r#"{"a":3}"#, r#"{"b":4}"#] {
        runner.enqueue(content, &[]).advance(Duration::from_secs(1));
    }
    assert_eq!(runner.texts("merged"), [r#"[{"a":1},{"a":2}]"#, r#"[{"a":3}]"#]);

    let mut runner = setup(("MergeRecord", &merge), JSON, TO_JSON, &[]).start();
    runner.enqueue(r#"{"a":1}"#, &[]).enqueue(r#"{"a":2}"#, &[]).enqueue(r#"{"a":3}"#, &[]);
    assert_eq!(runner.advance(Duration::from_secs(1)).texts("merged"), [r#"[{"a":1},{"a":2}]"#]);
}

#[test]
fn fragments_are_merged_in_order_with_the_fields_of_all() {
    let mut runner = setup(("MergeRecord", &[("Merge Strategy", "Defragment")]), JSON, TO_JSON, &[]).start();
    for (content, index) in [(r#"{"b":2}"#, "1"), (r#"{"a":1}"#, "0")] {
        runner.enqueue(content, &[("fragment.identifier", "f"), ("fragment.index", index), ("fragment.count", "2")]);
    }
    assert_eq!(runner.run().texts("merged"), [r#"[{"a":1,"b":null},{"a":null,"b":2}]"#]);
}

#[test]
fn validation_says_which_fields_were_at_fault() {
    let schema = r#"{"type":"record","name":"r","fields":[{"name":"a","type":"int"},
        {"name":"p","type":["null",{"type":"record","name":"q","fields":[{"name":"x","type":"string"}]}]}]}"#;
    let validate = |more: Pairs, content: &str| {
        let own = [&[("Validation Details Attribute Name", "why"), ("Allow Extra Fields", "false")], more].concat();
        let others = [("CSVRecordSetWriter", &[][..])];
        let mut runner = setup(("ValidateRecord", &own), ("JsonTreeReader", &given(schema)), TO_JSON, &others).start();
        runner.enqueue(content, &[]).run();
        runner
    };
    let mut runner = validate(&[], r#"[{"a":1},{"p":{"x":1,"y":2}}]"#);
    assert_eq!(
        runner.file("invalid", 0).get("why"),
        Some("missing: /a; not in the schema: /p/y; of the wrong type: /p/x")
    );
    assert_eq!(runner.events().iter().filter(|event| event.0 == Event::Route).count(), 2);
    assert_eq!(runner.counter("Records Validated"), 2);

    let more =
        [("Record Writer for Invalid Records", "CSVRecordSetWriter"), ("Maximum Validation Details Length", "2")];
    let invalid = validate(&more, r#"{"a":"1"}"#).file("invalid", 0);
    assert_eq!((&*invalid.text(), invalid.get("why")), ("a,p\n1,\n", Some("of")));
    validate(&[("Force Types From Reader Schema", "true")], r#"{"a":"1"}"#).assert_routed(&[("valid", 1)]);
}

#[test]
fn record_paths_compute_and_are_checked_beforehand() {
    let update = |path: &str| {
        setup(
            ("UpdateRecord", &[("Replacement Value Strategy", "record-path-value"), ("/r", path)]),
            JSON,
            TO_JSON,
            &[],
        )
    };
    for (path, expected) in [
        ("add(/n, multiply(/n, 2))", "9"),
        ("unescapeJson(/j)", r#"{"k":[1]}"#),
        ("arrayOf(/n, 'x')", r#"[3,"x"]"#),
        ("recordOf('k', /n)", r#"{"k":3}"#),
        ("mapOf('k', /n)", r#"{"k":"3"}"#),
        ("/l[*][not(isEmpty(./a))][./a != 'x']/a", r#""y""#),
        ("${none:replaceNull('/n')}", "3"),
    ] {
        let json =
            outcome(update(path).start().enqueue(r#"{"n":3,"j":"{\"k\":[1]}","l":[{"a":"x"},{"a":"y"},{}]}"#, &[]));
        let json = String::from_utf8(json.unwrap()).unwrap();
        assert!(json.ends_with(&format!(r#""r":{expected}}}]"#)), "{path}: {json}");
    }
    assert!(update("concta(/a)").problems()[0].contains("`concat`"));
    assert!(
        outcome(update("divide(/n, 0)").start().enqueue(r#"{"n":3}"#, &[])).unwrap_err().starts_with("record 1: `/r`")
    );
}

#[test]
fn jolt_takes_only_its_own_classes_and_keeps_as_many_specifications_as_it_is_told() {
    let directory = tempfile::tempdir().unwrap();
    let custom = [
        ("Jolt Transform", "jolt-transform-custom"),
        ("Custom Transformation Class Name", "com.bazaarvoice.jolt.Defaultr"),
        ("Jolt Specification", "${spec}"),
        ("Transform Cache Size", "2"),
    ];
    let mut runner = setup(("JoltTransformRecord", &custom), JSON, TO_JSON, &[]).start();
    for (name, value) in [("a", 1), ("b", 2), ("a", 3)] {
        let path = directory.path().join(name);
        std::fs::write(&path, format!("{{\"v\":{value}}}")).unwrap();
        runner.enqueue("{}", &[("spec", path.to_str().unwrap())]).run();
    }
    assert_eq!(runner.texts("success"), [r#"[{"v":1}]"#, r#"[{"v":2}]"#, r#"[{"v":1}]"#]);
    let foreign = [&custom[..], &[("Custom Module Directory", "/jars")]].concat();
    assert!(setup(("JoltTransformRecord", &foreign), JSON, TO_JSON, &[]).problems()[0].starts_with("Unsupported"));
}
