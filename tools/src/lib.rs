//! Penstock's command line, one module a subcommand. A binary with other bundles needs only a `main` that calls this.

mod access;
mod bundles;
mod client;
mod cluster;
mod components;
mod convert;
mod diff;
mod doctor;
mod expr;
mod extensions;
mod flow;
mod flow_file;
mod inspect;
mod lifecycle;
mod logging;
mod manual;
mod provenance;
mod run;
mod settings;
mod site_to_site;
pub mod stateless;
mod tap;
mod test;
mod top;
mod validate;
mod versions;

pub use components::absent_bundle;

use clap::{Parser, Subcommand};
use extensions::Extended;
use penstock_api::Registry;
use std::fmt::Display;
use std::io::ErrorKind;
use std::path::Path;
use std::process::ExitCode;

/// Exit codes: 0 for success, 1 for a failed check or run, 2 for wrong usage.
pub fn main(registry: &Registry) -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(*args, registry),
        Command::Flow(args) => flow::run(*args),
        Command::Cluster(args) => cluster::run(*args),
        Command::Tap(args) => tap::run(*args),
        Command::Start(args) => lifecycle::start::start(*args),
        Command::Supervise(args) => lifecycle::supervisor::run(*args),
        Command::Stop(args) => lifecycle::stop::run(args),
        Command::Restart(place) => lifecycle::start::restart(place),
        Command::Status(args) => lifecycle::status::run(args),
        Command::Diagnostics(place) => lifecycle::diagnostics::run(place),
        Command::Top(args) => top::run(args),
        Command::Password(args) => access::password::run(args),
        Command::Validate(args) => args.run(registry, |args, registry| validate::run(&args, registry)),
        Command::Convert(args) => args.run_with_all(registry, |args, registry| convert::run(&args, registry)),
        Command::Test(args) => args.run(registry, test::run),
        Command::Diff(args) => args.run_with_all(registry, diff::run),
        Command::Versions(args) => versions::versions(*args),
        Command::Templates(args) => versions::templates(*args),
        Command::Expr(args) => expr::run(&args),
        Command::Components(args) => args.run_with_all(registry, |args, registry| components::run(&args, registry)),
        Command::Bundles(args) => args.run_with_all(registry, bundles::run),
        Command::Provenance(args) => provenance::run(*args),
        Command::Inspect(args) => inspect::run(*args),
        Command::Doctor(args) => doctor::run(*args),
        Command::Certs(args) => site_to_site::certs::run(&args),
        Command::Send(args) => site_to_site::send::run(&args),
        Command::Receive(args) => site_to_site::receive::run(&args),
        Command::Manual(args) => manual::manual(&args),
        Command::Completions(args) => manual::completions(&args),
        Command::Bench(args) => match penstock_load::run(*args) {
            Ok(outcome) => return outcome.exit_code().into(),
            Err(error) => Err(Failure { code: error.exit_code(), message: error.to_string() }),
        },
    };
    logging::flush();
    let Err(Failure { code, message }) = outcome else { return ExitCode::SUCCESS };
    if !message.is_empty() {
        eprintln!("penstock: {message}");
    }
    code.into()
}

/// Runs Apache NiFi dataflows, durably, on a thread-per-core io_uring engine.
#[derive(Parser)]
#[command(name = "penstock", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a flow in the foreground, until SIGTERM or Ctrl-C
    Run(Box<run::Args>),
    /// Show, reload or undo the flow of a running node, or list its history
    Flow(Box<flow::Args>),
    /// List the nodes of a running node's cluster, or disconnect, offload or remove one
    Cluster(Box<cluster::Args>),
    /// Show FlowFiles as they enter a connection of a running node
    Tap(Box<tap::Args>),
    /// Run a flow in the background, and again after a crash. It takes the arguments of `run`
    Start(Box<run::Args>),
    #[command(hide = true)]
    Supervise(Box<run::Args>),
    /// Stop a node, and kill it if that takes too long
    Stop(lifecycle::stop::Args),
    /// Stop a node that `start` started, and start it as before
    Restart(settings::Whereabouts),
    /// Say whether a node is running, and how it is
    Status(lifecycle::status::Args),
    /// Write all that helps to find what is wrong with a node, as JSON
    Diagnostics(settings::Whereabouts),
    /// Watch the components, queues and shards of a running node
    Top(top::Args),
    /// Make, set or remove a password for the API
    Password(access::password::Args),
    /// Check a flow without running it, and report every problem
    Validate(Extended<validate::Args>),
    /// Write a flow as Penstock's YAML, or as a flow definition that NiFi imports
    Convert(Extended<convert::Args>),
    /// Run the cases beside a flow, with its sources silent and its sinks stood in for
    Test(Extended<test::Args>),
    /// Compare what two flows do. It exits with 1 if they differ
    Diff(Extended<diff::Args>),
    /// Commit a running node's groups to a git repository, and move them between versions
    Versions(Box<versions::Args<versions::Versions>>),
    /// Save a running node's groups, and place copies of them
    Templates(Box<versions::Args<versions::Templates>>),
    /// Evaluate NiFi Expression Language
    Expr(expr::Args),
    /// List the component types, or describe one
    Components(Extended<components::Args>),
    /// List the bundles of this build, or the features that a flow needs
    Bundles(Extended<bundles::Args>),
    /// Search what happened to FlowFiles, follow their lineage, read their content, and replay them
    Provenance(Box<provenance::Args>),
    /// Look into, verify, repair or export the data of a stopped node
    Inspect(Box<inspect::Args>),
    /// Check that this machine suits Penstock, and say what to change
    Doctor(Box<doctor::Args>),
    /// Make a CA and node certificates for site-to-site
    Certs(site_to_site::certs::Args),
    /// Send files to a public input port of Penstock or NiFi
    Send(Box<site_to_site::send::Args>),
    /// Receive files from a public output port of Penstock or NiFi
    Receive(Box<site_to_site::receive::Args>),
    /// Send load to an HTTP, TCP, syslog or site-to-site listener, and measure it
    Bench(Box<penstock_load::Args>),
    /// Write a man page for each command
    Manual(manual::Manual),
    /// Write a shell's completion script
    Completions(manual::Completions),
}

type Outcome<T = ()> = Result<T, Failure>;

struct Failure {
    code: u8,
    /// Empty if the output has said it all.
    message: String,
}

impl Failure {
    const REPORTED: Failure = Failure { code: 1, message: String::new() };

    fn new(message: impl Display) -> Failure {
        Failure { code: 1, message: message.to_string() }
    }

    fn taken(flag: &str, address: std::net::SocketAddr, error: std::io::Error) -> Failure {
        Failure::new(format_args!("cannot listen on {address}: {error}; choose another with {flag}"))
    }

    fn usage(message: impl Display) -> Failure {
        Failure { code: 2, message: message.to_string() }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Failure {
        // A reader such as `head` has had enough.
        if error.kind() == ErrorKind::BrokenPipe {
            Failure { code: 0, message: String::new() }
        } else {
            Failure::new(error)
        }
    }
}

impl From<penstock_engine::Error> for Failure {
    fn from(error: penstock_engine::Error) -> Failure {
        Failure::new(error)
    }
}

impl From<penstock_control::Refusal> for Failure {
    fn from(refusal: penstock_control::Refusal) -> Failure {
        if refusal.is_usage() { Failure::usage(refusal) } else { Failure::new(refusal) }
    }
}

impl From<penstock_storage::Error> for Failure {
    fn from(error: penstock_storage::Error) -> Failure {
        Failure::new(error)
    }
}

/// Durably, since one may be a volume, and storage takes a directory that it finds for one that outlives a power cut.
fn make_directories(path: &Path) -> std::io::Result<()> {
    let path = std::path::absolute(path.join("."))?;
    let missing = path.ancestors().take_while(|directory| !directory.is_dir()).count();
    std::fs::create_dir_all(&path)?;
    path.ancestors().skip(1).take(missing).try_for_each(|parent| std::fs::File::open(parent)?.sync_all())
}

fn name_and_value(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
