//! `penstock password`.

use crate::settings::Whereabouts;
use crate::{Failure, Outcome};
use penstock_access::{ADMIN, Passwords};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use std::io::{self, BufRead, IsTerminal, Read, Write};

#[derive(clap::Args)]
pub struct Args {
    /// Whose password it is. Anyone but `admin` has only the rights that policies give
    #[arg(default_value = ADMIN)]
    user: String,
    /// Read the password from standard input. Without this, one is made and printed
    #[arg(long)]
    stdin: bool,
    /// Take the password away
    #[arg(long, conflicts_with = "stdin")]
    remove: bool,
    #[command(flatten)]
    place: Whereabouts,
}

pub fn run(Args { user, stdin, remove, place }: Args) -> Outcome {
    let data = place.settings()?.first_volume()?;
    if !data.is_dir() {
        return Err(Failure::new(format_args!(
            "there is no directory {}; name the node's with --data",
            data.display()
        )));
    }
    let passwords = Passwords::in_directory(&penstock_access::directory(&data));
    if remove {
        let had_one = passwords.remove(&user).map_err(Failure::new)?;
        return had_one.then_some(()).ok_or_else(|| Failure::new(format_args!("{user:?} has no password")));
    }
    let password = if stdin { ask()? } else { Passwords::generate() };
    passwords.set(&user, &password).map_err(Failure::new)?;
    if !stdin {
        writeln!(io::stdout(), "{password}")?;
    }
    Ok(())
}

fn ask() -> Outcome<String> {
    let input = io::stdin();
    let line = |prompt: &str| {
        let mut line = String::new();
        eprint!("{prompt}");
        input
            .lock()
            .take(4096)
            .read_line(&mut line)
            .map(|_| line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
    };
    if !input.is_terminal() {
        return Ok(line("")?);
    }
    let usual = tcgetattr(&input).map_err(io::Error::from)?;
    let mut quiet = usual.clone();
    quiet.local_modes = (usual.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(&input, OptionalActions::Flush, &quiet).map_err(io::Error::from)?;
    let (first, second) = (line("Password: "), line("Again: "));
    tcsetattr(&input, OptionalActions::Now, &usual).map_err(io::Error::from)?;
    let password = first?;
    if password == second? { Ok(password) } else { Err(Failure::new("the two differ; nothing was changed")) }
}
