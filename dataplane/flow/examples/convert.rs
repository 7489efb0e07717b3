//! Reads a flow in any format and prints it as native YAML or, after `--nifi`, as a NiFi flow definition.

use std::process::ExitCode;

fn main() -> std::io::Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (file, for_nifi) = match &arguments[..] {
        [file] => (file, false),
        [flag, file] if flag == "--nifi" => (file, true),
        _ => {
            eprintln!("usage: convert [--nifi] FLOW");
            return Ok(ExitCode::from(2));
        }
    };
    let mut reading = penstock_flow::read(&std::fs::read(file)?);
    match &reading.flow {
        Some(flow) if for_nifi => {
            let (definition, problems) = penstock_flow::write_definition(flow, &|_| None);
            print!("{definition}");
            reading.problems.extend(problems);
        }
        Some(flow) => print!("{}", penstock_flow::write_yaml(flow)),
        None => {}
    }
    reading.problems.iter().for_each(|problem| eprintln!("{file}:{problem}"));
    reading.notes.iter().for_each(|note| eprintln!("{file}:{note} (note)"));
    Ok(if reading.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
