//! `--extensions`, for the subcommands that read flows without running a node.

use crate::{Failure, Outcome};
use penstock_api::Registry;
use std::path::PathBuf;

/// A subcommand's own arguments, and the directories.
#[derive(clap::Args)]
pub struct Extended<A: clap::Args> {
    #[command(flatten)]
    args: A,
    /// A directory of Python processors; repeat it for more
    #[arg(long, value_name = "DIR")]
    extensions: Vec<PathBuf>,
}

impl<A: clap::Args> Extended<A> {
    /// For a subcommand that compiles a flow, which loads the types that it names.
    pub fn run(self, registry: &Registry, run: impl FnOnce(A, &Registry) -> Outcome) -> Outcome {
        let directories = crate::settings::paths(self.extensions, "PENSTOCK_EXTENSIONS", vec![]);
        let registry = registry.clone().with_extensions(&directories).map_err(Failure::usage)?;
        let outcome = run(self.args, &registry);
        let broken = registry.extensions.setbacks().into_iter().filter(|setback| setback.cause.is_some());
        broken.for_each(|setback| eprintln!("penstock: warning: {setback}"));
        outcome
    }

    pub fn run_with_all(self, registry: &Registry, run: impl FnOnce(A, &Registry) -> Outcome) -> Outcome {
        self.run(registry, |args, registry| {
            registry.loader.iter().for_each(|loader| loader.load(Box::new(|_| true)));
            run(args, registry)
        })
    }
}
