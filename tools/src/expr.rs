//! `penstock expr`.

use crate::{Failure, Outcome, name_and_value};
use penstock_expression::{Expression, Options, batch};
use std::collections::BTreeMap;
use std::io::{BufRead, Write};

#[derive(clap::Args)]
pub struct Args {
    /// Text with `${...}` in it
    #[arg(required_unless_present = "batch", allow_hyphen_values = true)]
    expression: Option<String>,
    /// Set an attribute
    #[arg(long = "attr", value_name = "NAME=VALUE", value_parser = name_and_value)]
    attributes: Vec<(String, String)>,
    /// Read lines of {"expression", "attributes"}, and answer each with {"value"} or {"error"}
    #[arg(long, conflicts_with_all = ["expression", "attributes"])]
    batch: bool,
}

pub fn run(args: &Args) -> Outcome {
    let mut out = std::io::stdout().lock();
    let Some(text) = &args.expression else {
        for line in std::io::stdin().lock().split(b'\n') {
            let line = line?;
            let line = String::from_utf8_lossy(&line);
            let line = line.trim_start_matches('\u{feff}').trim();
            if !line.is_empty() {
                writeln!(out, "{}", batch::answer(line))?;
            }
        }
        return Ok(());
    };
    let attributes: BTreeMap<String, String> = args.attributes.iter().cloned().collect();
    let expression = Expression::compile(text, &Options::default()).map_err(Failure::new)?;
    Ok(writeln!(out, "{}", expression.evaluate(&attributes).map_err(Failure::new)?)?)
}
