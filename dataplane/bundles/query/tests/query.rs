//! QueryRecord in the real engine. What NiFi can answer is in the differential suite.

use penstock_api::{Registry, Runner, Setup};

fn setup(reader: &[(&str, &str)], sql: &str) -> Setup {
    let registry =
        Registry { bundles: vec![&penstock_query::BUNDLE, &penstock_records::BUNDLE], ..Registry::default() };
    let entry = |name| *registry.find(name).unwrap();
    Setup::new(entry("QueryRecord"), &[("Record Reader", "R"), ("Record Writer", "W"), ("q", sql)])
        .service("R", entry("JsonTreeReader"), reader)
        .service("W", entry("JsonRecordSetWriter"), &[])
}

fn run(reader: &[(&str, &str)], sql: &str, content: &str) -> Runner {
    let mut runner = setup(reader, sql).start();
    runner.enqueue(content, &[("sql", "DELETE FROM flowfile")]);
    runner.run_until(|runner| runner.files("original").len() + runner.files("failure").len() > 0).run();
    runner
}

#[test]
fn large_input_and_results_cross_in_batches() {
    let content: String = (0..30_000).map(|n| format!("{{\"n\":{n},\"s\":\"{n:0100}\"}}")).collect();
    let result = run(&[], "SELECT n, s FROM flowfile WHERE MOD(n, 2) = 1 ORDER BY n DESC", &content).file("q", 0);
    assert_eq!(result.get("record.count"), Some("15000"));
    assert!(result.text().starts_with("[{\"n\":29999,") && result.text().ends_with("001\"}]"));
}

#[test]
fn names_and_values_stay_text() {
    let content = r#"[{"a\"); DROP TABLE flowfile; --":"'; x","b":true},{"b":"007"},{"b":[1]}]"#;
    assert_eq!(
        run(&[], "SELECT * FROM flowfile", content).texts("q")[0].replace(r#"a\"); DROP TABLE flowfile; --"#, "a"),
        r#"[{"a":"'; x","b":true},{"a":null,"b":"007"},{"a":null,"b":[1]}]"#
    );
}

#[test]
fn decimals_keep_their_digits_and_sort_as_numbers() {
    let schema = r#"{"type":"record","name":"r","fields":[
        {"name":"d","type":{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}}]}"#;
    let reader = [("Schema Access Strategy", "schema-text-property"), ("Schema Text", schema)];
    let runner = run(
        &reader,
        "SELECT d FROM flowfile WHERE d > 2 ORDER BY d",
        r#"[{"d":10000000000000000000.01},{"d":9.50},{"d":1.00}]"#,
    );
    assert_eq!(runner.texts("q"), [r#"[{"d":9.50},{"d":10000000000000000000.01}]"#]);
}

#[test]
fn a_union_widens_its_columns() {
    let runner = run(&[], "SELECT a FROM flowfile UNION ALL SELECT b FROM flowfile", r#"{"a":1,"b":2.5}"#);
    assert_eq!(runner.texts("q"), [r#"[{"a":1.0},{"a":2.5}]"#]);
}

#[test]
fn only_a_select_runs() {
    let directory = std::env::temp_dir().join(format!("penstock-query-{}", std::process::id()));
    for sql in ["${sql}", &format!("${{none}}ATTACH '{}' AS x", directory.display()), "${none}SELECT 1; SELECT 2"] {
        let mut runner = run(&[], sql, r#"{"a":1}"#);
        assert_eq!(
            runner.assert_routed(&[("failure", 1)]).file("failure", 0).get("QueryRecord.Route"),
            Some("failure")
        );
    }
    assert!(!directory.exists());
    assert!(setup(&[], "SELEC 1").problems()[0].contains("syntax error"));
}
