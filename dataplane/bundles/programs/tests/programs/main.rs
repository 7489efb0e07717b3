//! The bundle's components, with real programs.

mod execute_process;
mod execute_stream_command;
mod lifetimes;

use penstock_api::{Registry, Setup};

type Pairs<'a> = &'a [(&'a str, &'a str)];

fn setup(name: &str, properties: Pairs) -> Setup {
    Setup::new(
        *Registry { bundles: vec![&penstock_programs::BUNDLE], ..Registry::default() }.find(name).unwrap(),
        properties,
    )
}

fn stream_script(script: &str, more: Pairs) -> Setup {
    let shell = [
        ("Command Path", "sh"),
        ("argumentsStrategy", "Dynamic Property Arguments"),
        ("command.argument.1", "-c"),
        ("command.argument.2", "eval \"$SCRIPT\""),
        ("SCRIPT", script),
    ];
    setup("ExecuteStreamCommand", &[&shell, more].concat())
}

fn process_script(script: &str, more: Pairs) -> Setup {
    let shell =
        [("Command", "sh"), ("Command Arguments", "-c|eval $SCRIPT"), ("Argument Delimiter", "|"), ("SCRIPT", script)];
    setup("ExecuteProcess", &[&shell, more].concat())
}
