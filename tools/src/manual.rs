//! `penstock manual` and `penstock completions`: the command line's own description, for `man` and for shells.

use crate::{Cli, Failure, Outcome};
use clap::CommandFactory;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Manual {
    /// Where to write them, such as ~/.local/share/man/man1
    directory: PathBuf,
}

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

pub fn manual(Manual { directory }: &Manual) -> Outcome {
    let written = std::fs::create_dir_all(directory).and_then(|()| clap_mangen::generate_to(Cli::command(), directory));
    written.map_err(|error| Failure::new(format_args!("cannot write to {}: {error}", directory.display())))
}

pub fn completions(args: &Completions) -> Outcome {
    // The generator panics if its output is closed.
    let mut script = vec![];
    clap_complete::generate(args.shell, &mut Cli::command(), "penstock", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
