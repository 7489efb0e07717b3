//! `penstock convert`.

use crate::flow_file::FlowFile;
use crate::{Failure, Outcome};
use penstock_api::{Registry, Spec, ValueKind};
use penstock_flow::model::Bundle;
use penstock_flow::{Environment, NifiType, amend, decrypt, read, write_definition, write_yaml};
use std::collections::HashMap;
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
    let flow =
        reading.flow.filter(|_| reading.problems.is_empty()).ok_or_else(|| args.file.refuse(&reading.problems))?;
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

/// NiFi takes the one bundle that has a class, if the coordinates are not its own.
fn nifi_type(registry: &Registry, name: &str) -> Option<NifiType> {
    let spec = registry.find(name).map(|entry| entry.spec).filter(|spec| !spec.nifi.is_empty())?;
    // A class name keeps its own bundle, unless it is MiNiFi's or NiFi has moved the class since.
    if name.contains('.') && (name == spec.nifi || name.rsplit('.').next() != spec.nifi.rsplit('.').next()) {
        return None;
    }
    let home =
        registry.bundles.iter().find(|bundle| bundle.components.iter().any(|entry| entry.spec.name == spec.name))?;
    let (group, artifact) = home.replaces.first()?.split_once(':')?;
    let services = spec.properties.iter().filter(|property| matches!(property.value.kind, ValueKind::Service));
    Some(NifiType {
        class: spec.nifi.into(),
        bundle: Bundle { group: group.into(), artifact: artifact.into(), version: "2.3.0".into() },
        service_properties: services
            .flat_map(|it| it.was.iter().chain([&it.name]))
            .map(|name| name.to_string())
            .collect(),
        keys: early_keys(spec),
    })
}

/// NiFi renamed most properties in 2.7. It migrates the earlier key, which a declaration lists first, so every
/// version 2 knows that one.
fn early_keys(spec: &Spec) -> HashMap<String, String> {
    const RENAMED_BEFORE_2: [&str; 2] = ["InvokeHTTP", "JoltTransformJSON"];
    let mut keys = HashMap::new();
    for property in spec.properties.iter().filter(|_| !RENAMED_BEFORE_2.contains(&spec.name)) {
        // The other name of `Port` is MiNiFi's.
        let key = property.was.first().filter(|_| property.name != "Port").unwrap_or(&property.name);
        keys.extend(property.was.iter().chain([&property.name]).map(|name| (name.to_string(), key.to_string())));
    }
    keys
}
