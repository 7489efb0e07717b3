use crate::*;
use std::time::{Duration, SystemTime};

fn file_with(text: &str) -> (tempfile::NamedTempFile, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let path = file.path().to_str().unwrap().to_owned();
    (file, path)
}

#[test]
fn a_row_of_csv_goes_into_a_record_whole_or_field_by_field() {
    let (_file, path) = file_with("\u{feff}city;id;zip\r\n\r\nOslo;1;0150\r\n");
    let table = [("CSV File", &*path), ("Lookup Key Column", "id"), ("CSV Format", "custom"), ("Value Separator", ";")];
    for (contents, result, expected) in [
        ("insert-entire-record", "/at", r#"[{"k":2,"at":null},{"k":1,"at":{"city":"Oslo","zip":"0150"}}]"#),
        ("record-fields", "/", r#"[{"k":2,"city":null,"zip":null},{"k":1,"city":"Oslo","zip":"0150"}]"#),
    ] {
        let lookup = [
            ("Lookup Service", "CSVRecordLookupService"),
            ("key", "/k"),
            ("Result RecordPath", result),
            ("Record Result Contents", contents),
        ];
        let mut runner = setup(("LookupRecord", &lookup), CSV, TO_JSON, &[("CSVRecordLookupService", &table)]).start();
        assert_eq!(runner.enqueue("k\n2\n1\n", &[]).run().texts("success"), [expected]);
    }
}

#[test]
fn a_changed_file_is_read_again_and_a_broken_one_is_not() {
    let (file, path) = file_with("k,v\na,old\n");
    let table = [("CSV File", &*path), ("Lookup Key Column", "k"), ("Lookup Value Column", "v")];
    let setup = Setup::new(entry("LookupAttribute"), &[("Lookup Service", "T"), ("found", "a")]);
    let mut runner = setup.service("T", entry("SimpleCsvFileLookupService"), &table).start();
    for (text, seconds) in [("k,v\na,new\n", 1), ("k,v\n\"", 2)] {
        std::fs::write(&file, text).unwrap();
        file.as_file().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        runner.clear().advance(Duration::from_secs(31)).enqueue("", &[]).run();
        assert_eq!(runner.file("matched", 0).get("found"), Some("new"));
    }
    assert!(runner.bulletins()[0].contains("line 2: a quote is not closed"));
}

#[test]
fn a_bad_table_is_named_beforehand() {
    for (text, cause) in
        [("k;v\n", "no column `k`"), ("k,v\na,1\na,2\n", "line 3: the key `a` comes twice"), ("k,v\n,1", "no key")]
    {
        let (_file, path) = file_with(text);
        let table = [("CSV File", &*path), ("Lookup Key Column", "k"), ("Ignore Duplicates", "false")];
        let problems = Setup::new(entry("CSVRecordLookupService"), &table).problems();
        assert!(problems[0].starts_with("Environment") && problems[0].contains(cause), "{problems:?}");
    }
}

#[test]
fn each_table_reads_its_own_kind_of_csv() {
    let (file, path) = file_with("");
    std::fs::write(&file, b"!note\nk|v\n'a|b'| \xe9~|\n").unwrap();
    let table = [
        ("CSV File", &*path),
        ("Lookup Key Column", "k"),
        ("Character Set", "ISO-8859-1"),
        ("CSV Format", "custom"),
        ("Value Separator", "|"),
        ("Quote Character", "'"),
        ("Escape Character", "~"),
        ("Comment Marker", "!"),
        ("Trim Fields", "false"),
    ];
    for (name, own, expected) in [
        ("CSVRecordLookupService", &[][..], r#"{"v":" é|"}"#),
        ("SimpleCsvFileLookupService", &[("Lookup Value Column", "v")], r#"" é|""#),
    ] {
        let lookup = [("Lookup Service", name), ("key", "/k"), ("Result RecordPath", "/r")];
        let mut runner = setup(("LookupRecord", &lookup), JSON, TO_JSON, &[(name, &[&table, own].concat())]).start();
        assert_eq!(
            runner.enqueue(r#"{"k":"a|b"}"#, &[]).run().texts("success"),
            [format!(r#"[{{"k":"a|b","r":{expected}}}]"#)]
        );
    }
    std::fs::write(&file, "k\na\na").unwrap();
    let strict = [
        ("CSV File", &*path),
        ("Lookup Key Column", "k"),
        ("Lookup Value Column", "k"),
        ("Ignore Duplicates", "false"),
    ];
    assert!(Setup::new(entry("SimpleCsvFileLookupService"), &strict).problems()[0].contains("twice"));
}
