//! `penstock convert`.

use crate::flow_file::FlowFile;
use crate::{Failure, Outcome};
use penstock_api::Registry;
use penstock_flow::{Environment, amend, decrypt, nifi_type, read, write_definition, write_yaml};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: FlowFile,
    #[arg(long, default_value = "yaml")]
    to: Target,
    /// Write this file in place of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Target {
    /// Penstock's own
    Yaml,
    /// A flow definition for NiFi 2
    Nifi,
}

pub fn run(args: &Args, registry: &Registry) -> Outcome {
    if !args.file.parameters.is_empty() {
        return Err(Failure::usage("convert keeps parameters as they are; give --param to `run` or `validate`"));
    }
    let mut reading = read(&args.file.read()?);
    if let (Some(flow), Some(key)) = (&mut reading.flow, &args.file.sensitive_key) {
        reading.problems.extend(decrypt(flow, key));
    }
    if let (Some(flow), Some(format)) = (&mut reading.flow, reading.format) {
        reading.notes.extend(amend(flow, format, Environment { registry, overrides: &[], key: None }));
    }
    let mut flow =
        reading.flow.filter(|_| reading.problems.is_empty()).ok_or_else(|| args.file.refuse(&reading.problems))?;
    flow.record_bundles(registry);
    let (text, lost) = match args.to {
        Target::Yaml => (write_yaml(&flow), vec![]),
        Target::Nifi => write_definition(&flow, &|name| nifi_type(registry, name)),
    };
    reading.notes.iter().for_each(|note| eprintln!("{}", args.file.describe(note, "note")));
    if !lost.is_empty() {
        return Err(args.file.refuse(&lost));
    }
    match &args.output {
        Some(path) => std::fs::write(path, text)
            .map_err(|error| Failure::new(format_args!("cannot write {}: {error}", path.display()))),
        None => Ok(std::io::stdout().write_all(text.as_bytes())?),
    }
}
