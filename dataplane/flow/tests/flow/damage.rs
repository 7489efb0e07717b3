//! Files as people save them, and files that are broken or too large.

use std::io::Write;

use penstock_flow::{MAX_FILE_BYTES, read, scopes, write_definition, write_yaml};

use crate::{EVERYTHING, SAMPLES, assert_refused, flow};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    for sample in SAMPLES {
        let marked = format!("\u{feff}{sample}");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(marked.encode_utf16().flat_map(bytes));
        let crlf = sample.replace('\n', "\r\n").into_bytes();
        for saved in
            [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), crlf, gzip(sample.as_bytes()), marked.clone().into()]
        {
            assert_eq!(flow(saved), flow(sample));
        }
    }
    assert_eq!(flow(format!("---\n{EVERYTHING}...\n---\n")), flow(EVERYTHING));
}

#[test]
fn an_unreadable_file_is_explained() {
    assert_refused("# nothing\n", "the file is empty");
    assert_refused("just words", "not a flow");
    assert_refused("// mine\n{}", "`//` comments");
    assert_refused("<html/>", "<html> is not a flow");
    assert_refused("<template><snippet>", "ends before");
    assert_refused(b"name: a\ncomments: caf\xe9", "2:14: flow: this is not UTF-8 text");
    assert_refused("processors:\n\tA: {}", "not tabs");
    assert_refused("name:\u{a0}a\nprocessors: {}", "line 1 has a no-break space");
    assert_refused("{\"a\": 1,}", "cannot read the JSON: trailing comma");
    assert_refused(&gzip(EVERYTHING.as_bytes())[..100], "gzip file is damaged");
}

#[test]
fn limits_hold() {
    assert_refused(gzip(&vec![b' '; 1 << 20]).repeat((MAX_FILE_BYTES >> 20) + 1), "larger than the limit of 64 MiB");
    for deep in ["- ".repeat(20_000), "{\"a\":".repeat(20_000), "<a>".repeat(20_000)] {
        assert_refused(deep, "more than 100 levels");
    }
    let groups = |depth| format!("{}{{}}{}", "{groups: {g: ".repeat(depth), "}}".repeat(depth));
    assert_eq!(flow(write_yaml(&flow(groups(40)))).root.descendants().len(), 41);
    assert_refused(groups(41), "groups are nested more than 40 deep");
    let doubling: String = (0..40).map(|n| format!("k{}: &a{0} [*a{n}, *a{n}]\n", n + 1)).collect();
    assert_refused(format!("k0: &a0 x\n{doubling}"), "aliases expand to more than");
    assert_refused("a: &a [*a]", "inside its own anchor");
    assert_refused("<!DOCTYPE template [<!ENTITY e SYSTEM 'other.txt'>]><template>&e;</template>", "DOCTYPE");
}

#[test]
fn a_mangled_file_is_refused_or_survives_conversion() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..2000 {
        let mut bytes = SAMPLES[round % SAMPLES.len()].as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len() - 40);
            match random.u8(..3) {
                0 => bytes[at] = *random.choice(b" \n\t:,#{}[]<>/&*!|\"'-?0\xc3").unwrap(),
                1 => drop(bytes.drain(at..at + random.usize(..40))),
                _ => drop(bytes.splice(at..at, bytes[at..at + random.usize(..40)].to_vec())),
            }
        }
        let reading = read(&bytes);
        let Some(read_flow) = reading.flow else {
            assert!(!reading.problems.is_empty());
            continue;
        };
        assert_eq!(scopes(&read_flow, &[]).0.len(), read_flow.root.descendants().len());
        assert!(write_definition(&read_flow, &|_| None).0.contains("flowContents"));
        let yaml = write_yaml(&read_flow);
        if reading.problems.is_empty() {
            assert_eq!(flow(yaml), read_flow, "round {round}");
        }
    }
}
