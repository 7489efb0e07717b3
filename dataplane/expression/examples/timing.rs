//! Prints how long common expressions take to evaluate. Run it with `--release`.

use penstock_expression::{Expression, Found, Name, Options, Scope};
use std::hint::black_box;
use std::time::Instant;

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

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const CALLS: u32 = 20_000;
    let tag = |name: &str| ATTRIBUTES.iter().take_while(|(known, _)| *known != name).count() as u32;
    for text in EXPRESSIONS {
        let expression = Expression::compile(text, &Options { tag, ..Options::default() })?;
        expression.evaluate(&Tagged)?;
        let round = |_| {
            let start = Instant::now();
            (0..CALLS).for_each(|_| drop(black_box(expression.evaluate(black_box(&Tagged)))));
            start.elapsed() / CALLS
        };
        // The best of many short rounds, which other work on the machine disturbs least.
        println!("{:>5} ns  {text}", (0..100).map(round).min().unwrap_or_default().as_nanos());
    }
    Ok(())
}
