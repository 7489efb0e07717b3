use penstock_api::{Entry, Runner, Setup};
use penstock_content::IdentifyMimeType;

/// The type, the extension and the charset.
fn identify(runner: &mut Runner, content: &[u8], filename: &str) -> String {
    let file = runner.clear().enqueue(content, &[("filename", filename)]).run().file("success", 0);
    ["mime.type", "mime.extension", "mime.charset"].map(|name| file.get(name).unwrap_or("-")).join(" ")
}

#[test]
fn content_decides_and_a_name_only_refines() {
    let mut runner = Runner::processor::<IdentifyMimeType>(&[]);
    let cases: [(&[u8], &str, &str); 13] = [
        (b"\x1f\x8b\x08\0", "a.csv", "application/gzip .gz -"),
        (b"\x89PNG\r\n\x1a\n", "a", "image/png .png -"),
        (b"NiFiFF3<html>", "a", "application/flowfile-v3  -"),
        (b"PK\x03\x04", "a.zip", "application/zip .zip -"),
        (b"PK\x03\x04", "a.jar", "application/java-archive .jar -"),
        (b"a,b\n", "a.CSV", "text/csv .csv ISO-8859-1"),
        (b"a,b\r\n", "a.png", "text/plain .txt windows-1252"),
        ("größe".as_bytes(), "a", "text/plain .txt UTF-8"),
        (b"{}", "a.json", "application/json .json -"),
        (b"<?xml version='1.0'?><a/>", "a", "application/xml .xml -"),
        (b"<?xml version='1.0'?><html xmlns='http://www.w3.org/1999/xhtml'>", "a", "application/xhtml+xml .xhtml -"),
        (b"\n<!DOCTYPE HTML><p>", "a", "text/html .html ISO-8859-1"),
        (b"\x01\x02\x03", "a", "application/octet-stream .bin -"),
    ];
    for (content, filename, expected) in cases {
        assert_eq!(identify(&mut runner, content, filename), expected);
    }
    let mut runner = Runner::processor::<IdentifyMimeType>(&[("use-filename-in-detection", "false")]);
    assert_eq!(identify(&mut runner, b"a,b\n", "a.csv"), "text/plain .txt ISO-8859-1");
}

const CUSTOM: &str = r#"<mime-info>
  <mime-type type="my/nested"><glob pattern="*.nest"/>
    <magic><match value="\x01A\102" offset="1:3">
      <match type="big16" value="0x4300" mask="0xff00" offset="6"/></match></magic>
  </mime-type>
  <mime-type type="my/numbered"><magic><match type="regex" value="N\d+;" offset="0"/></magic></mime-type>
  <mime-type type="my/report"><sub-class-of type="text/plain"/><glob pattern="report-?.*"/></mime-type>
</mime-info>"#;

#[test]
fn custom_types_replace_or_join_the_preset() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, CUSTOM).unwrap();
    let merged = [("Config Strategy", "Merge"), ("Custom MIME Configuration", file.path().to_str().unwrap())];
    let replaced = [("config-body", CUSTOM)];
    for (properties, gzip) in [(&merged[..], "application/gzip .gz -"), (&replaced, "application/octet-stream  -")] {
        let mut runner = Runner::processor::<IdentifyMimeType>(properties);
        assert_eq!(identify(&mut runner, b"..\x01AB.Cx", "a"), "my/nested .nest -");
        assert!(!identify(&mut runner, b"..\x01AB.Dx", "a").starts_with("my/"));
        assert_eq!(identify(&mut runner, b"N12;", "a"), "my/numbered  -");
        assert_eq!(identify(&mut runner, b" N12;", "report-1.x"), "my/report  -");
        assert_eq!(identify(&mut runner, b"\x1f\x8b\x08\0", "a"), gzip);
    }
    for (custom, kind) in [("<a/>", "Invalid"), ("missing.xml", "Environment")] {
        let problems = Setup::new(Entry::processor::<IdentifyMimeType>(), &[("config-file", custom)]).problems();
        assert!(problems[0].starts_with(kind), "{problems:?}");
    }
}
