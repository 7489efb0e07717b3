//! Evaluating common expressions.

use criterion::{Criterion, criterion_group, criterion_main};
use penstock_expression::{Expression, Found, Name, Options, Scope};
use std::hint::black_box;

const EXPRESSIONS: &[&str] = &[
    "${fileSize:gt(512):ifElse('large','small')}",
    "${fragment.index:mod(2)}",
    "${parity:equals('0')}",
    "${syslog.severity:le(3)}",
    "line-${parity:append('-'):append(${fragment.index})}",
    r"${filename:matches('.*\.csv')}",
    "${UUID()}",
    "${now():format('yyyy-MM-dd HH:mm:ss')}",
];

const ATTRIBUTES: &[(&str, Found)] = &[
    ("fileSize", Found::Number(1024)),
    ("fragment.index", Found::Text("12345")),
    ("parity", Found::Text("1")),
    ("syslog.severity", Found::Text("4")),
    ("filename", Found::Text("orders.csv")),
];

/// Looks attributes up by tag, as the engine does.
struct Tagged;

impl Scope for Tagged {
    fn get(&self, name: &Name) -> Option<Found<'_>> {
        ATTRIBUTES.get(name.tag() as usize).map(|(_, value)| *value)
    }

    fn each(&self, _: &mut dyn FnMut(&str, &str)) {}
}

fn benchmarks(criterion: &mut Criterion) {
    let tag = |name: &str| ATTRIBUTES.iter().take_while(|(known, _)| *known != name).count() as u32;
    for text in EXPRESSIONS {
        let expression = Expression::compile(text, &Options { tag, ..Options::default() }).unwrap();
        criterion.bench_function(text, |timer| timer.iter(|| expression.evaluate(black_box(&Tagged)).unwrap()));
    }
}

criterion_group!(all, benchmarks);
criterion_main!(all);
