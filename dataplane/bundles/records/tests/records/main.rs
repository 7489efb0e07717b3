//! Each component in the real engine, on a simulated disk. What NiFi can answer is in the differential suite.

mod avro;
mod lookups;
mod processors;
mod properties;
mod readers;

use penstock_api::{Entry, Registry, Runner, Setup};

type Pairs<'a> = &'a [(&'a str, &'a str)];
/// A type's name, and its properties.
type Kind<'a> = (&'a str, Pairs<'a>);

const JSON: Kind = ("JsonTreeReader", &[]);
const CSV: Kind = ("CSVReader", &[]);
const TO_JSON: Kind = ("JsonRecordSetWriter", &[]);

fn entry(name: &str) -> Entry {
    *Registry { bundles: vec![&penstock_records::BUNDLE], ..Registry::default() }.find(name).expect(name)
}

/// `others` are further services, which go by the names of their types.
fn setup(processor: Kind, reader: Kind, writer: Kind, others: &[Kind]) -> Setup {
    let setup =
        Setup::new(entry(processor.0), &[&[("Record Reader", "R"), ("Record Writer", "W")], processor.1].concat());
    let setup = others.iter().fold(setup, |setup, other| setup.service(other.0, entry(other.0), other.1));
    setup.service("R", entry(reader.0), reader.1).service("W", entry(writer.0), writer.1)
}

/// The content that comes out, or else the message of the failure.
fn convert(reader: Kind, writer: Kind, content: impl AsRef<[u8]>) -> Result<Vec<u8>, String> {
    outcome(setup(("ConvertRecord", &[]), reader, writer, &[]).start().enqueue(content, &[]))
}

fn outcome(runner: &mut Runner) -> Result<Vec<u8>, String> {
    let outcome = match runner.run().files("failure").first() {
        Some(failed) => Err(failed.attributes["record.error.message"].clone()),
        None => Ok(runner.file("success", 0).content),
    };
    runner.clear();
    outcome
}

#[track_caller]
fn json_of(reader: Kind, content: impl AsRef<[u8]>) -> String {
    String::from_utf8(convert(reader, TO_JSON, content).unwrap()).unwrap()
}

fn given(schema: &str) -> [(&str, &str); 2] {
    [("Schema Access Strategy", "schema-text-property"), ("Schema Text", schema)]
}
